package release

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"io"
	"maps"
	"slices"
	"sort"
	"strings"

	helm "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	"helm.sh/helm/v3/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// maxInflated bounds a record's size once unzipped. Kubernetes stores at most 1 MiB of it, which a chart's
// text inflates to some 15 times that, and repeated bytes to more than the worker's memory.
const maxInflated = 32 << 20

// decoding lets two records be decoded at a time.
var decoding = make(chan struct{}, 2)

// oneRecord feeds Helm's decoder, which is private to its storage drivers.
type oneRecord struct {
	typedcorev1.SecretInterface
	data []byte
}

func (r oneRecord) List(context.Context, metav1.ListOptions) (*corev1.SecretList, error) {
	return &corev1.SecretList{Items: []corev1.Secret{{Data: map[string][]byte{"release": r.data}}}}, nil
}

// decode reads one revision. If any part of it makes no sense, that is an UndecodableError.
func decode(id ident.Release, record *kube.Object) (*Content, error) {
	decoding <- struct{}{}
	defer func() { <-decoding }()

	data := []byte(record.Text("data", "release"))
	if record.ID.Kind == kube.Secret {
		data, _ = base64.StdEncoding.AppendDecode(nil, data) // the API server encoded it
	}
	if tooLarge(data) {
		return nil, UndecodableError{Record: record.ID, TooLarge: true}
	}
	content := parse(id, record, data)
	if content == nil {
		return nil, UndecodableError{Record: record.ID}
	}
	return content, nil
}

// tooLarge measures what Helm's decoder would read into memory whole. Any other fault is that decoder's to find.
func tooLarge(data []byte) bool {
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
	if err != nil {
		return false
	}
	size, _ := io.CopyN(io.Discard, text, maxInflated+1)
	return size > maxInflated
}

func parse(id ident.Release, record *kube.Object, data []byte) *Content {
	// The driver's List skips what it cannot decode, where its Get would panic.
	decoded, err := driver.NewSecrets(oneRecord{data: data}).List(func(*helm.Release) bool { return true })
	if err != nil || len(decoded) != 1 || decoded[0].Info == nil || decoded[0].Name != id.Name() {
		return nil
	}
	stored := decoded[0]
	content := &Content{Namespace: cmp.Or(stored.Namespace, id.Namespace()), status: stored.Info.Status}
	id = ident.NewRelease(content.Namespace, id.Name())
	ok := eachObject(stored.Manifest, func(m kube.Body) {
		// Helm cannot find an object with a generated name again either. Its annotations lead to it.
		if item := newItem(id, m); item.ID.Name != "" {
			content.Items = append(content.Items, item)
		}
	})
	if !ok {
		return nil
	}
	if content.Hooks, ok = decodeHooks(id, record, stored.Hooks); !ok {
		return nil
	}
	if stored.Chart != nil {
		content.Chart = stored.Chart.Name()
		stored.Chart.Files = slices.DeleteFunc(stored.Chart.Files, isNil)
		for _, file := range stored.Chart.CRDObjects() {
			eachObject(string(file.File.Data), func(definition kube.Body) { // only evidence for the order, so a fault is let pass
				content.CRDs = append(content.CRDs, definition.Text("metadata", "name"))
			})
		}
	}
	return content
}

func isNil[T any](p *T) bool { return p == nil }

// eachObject splits a manifest, drops its empty documents and opens its lists. It reports whether all of it made sense.
// Only one document is parsed at a time, since that takes many times the memory of its text.
func eachObject(manifest string, visit func(kube.Body)) (ok bool) {
	documents := releaseutil.SplitManifests(manifest)
	keys := slices.Collect(maps.Keys(documents))
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))
	for _, key := range keys {
		var document map[string]any
		if yaml.Unmarshal([]byte(documents[key]), &document) != nil {
			return false
		}
		for _, body := range flatten(document) {
			if body.Text("kind") == "" {
				return false
			}
			visit(body)
		}
	}
	return true
}

func flatten(body kube.Body) []kube.Body {
	kind := body.Text("kind")
	element, namedList := strings.CutSuffix(kind, "List")
	_, hasItems := body["items"]
	if isList := namedList && (hasItems || element == ""); !isList && len(body) > 0 {
		return []kube.Body{body}
	}
	var bodies []kube.Body
	for _, item := range body.Maps("items") {
		if item.Text("kind") == "" && len(item) > 0 {
			item["kind"], item["apiVersion"] = element, body["apiVersion"]
		}
		bodies = append(bodies, flatten(item)...)
	}
	return bodies
}

func manifestID(id ident.Release, m kube.Body) ident.Object {
	return kube.KindOf(m.Text("apiVersion"), m.Text("kind")).
		Object(cmp.Or(m.Text("metadata", "namespace"), id.Namespace()), m.Text("metadata", "name"))
}

func newItem(id ident.Release, m kube.Body) Item {
	item := Item{ID: manifestID(id, m)}
	_, item.Keep = m.Map("metadata", "annotations")[PolicyAnnotation]
	switch kind := item.ID.Kind; {
	case kind == kube.Ingress || kind == kube.Gateway:
		item.LoadBalancer = true
	case kind == kube.Service:
		item.LoadBalancer = m.Text("spec", "type") == string(corev1.ServiceTypeLoadBalancer)
	case kind == kube.ClusterRole:
		item.Aggregated = m.Map("aggregationRule") != nil
	case kind.Group == kube.Deployment.Group || kind == ident.ParseKind("ReplicationController"):
		item.Images, item.ClaimTemplates = m.Images(), m.ClaimTemplates()
		if selector := m.Selector(); selector != nil {
			item.Selector = selector.String()
		}
	}
	return item
}
