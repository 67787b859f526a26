package release

import (
	"cmp"
	"context"
	"encoding/base64"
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

// decoding lets two records be decoded at a time. One can inflate to tens of megabytes.
var decoding = make(chan struct{}, 2)

// oneRecord feeds Helm's decoder, which is private to its storage drivers.
type oneRecord struct {
	typedcorev1.SecretInterface
	data []byte
}

func (r oneRecord) List(context.Context, metav1.ListOptions) (*corev1.SecretList, error) {
	return &corev1.SecretList{Items: []corev1.Secret{{Data: map[string][]byte{"release": r.data}}}}, nil
}

// decode reads one revision. It gives nil if any part of it makes no sense.
func decode(id ident.Release, record *kube.Object) *Content {
	decoding <- struct{}{}
	defer func() { <-decoding }()

	data := []byte(record.Text("data", "release"))
	if record.ID.Kind == kube.Secret {
		data, _ = base64.StdEncoding.AppendDecode(nil, data) // the API server encoded it
	}
	// The driver's List skips what it cannot decode, where its Get would panic.
	decoded, err := driver.NewSecrets(oneRecord{data: data}).List(func(*helm.Release) bool { return true })
	if err != nil || len(decoded) != 1 || decoded[0].Info == nil || decoded[0].Name != id.Name() {
		return nil
	}
	stored := decoded[0]
	content := &Content{Namespace: cmp.Or(stored.Namespace, id.Namespace()), status: stored.Info.Status}
	id = ident.NewRelease(content.Namespace, id.Name())
	manifests, ok := objects(stored.Manifest)
	if !ok {
		return nil
	}
	for _, m := range manifests {
		// Helm cannot find an object with a generated name again either. Its annotations lead to it.
		if item := newItem(id, m); item.ID.Name != "" {
			content.Items = append(content.Items, item)
		}
	}
	if content.Hooks, ok = decodeHooks(id, record, stored.Hooks); !ok {
		return nil
	}
	if stored.Chart != nil {
		content.Chart = stored.Chart.Name()
		stored.Chart.Files = slices.DeleteFunc(stored.Chart.Files, isNil)
		for _, file := range stored.Chart.CRDObjects() {
			definitions, _ := objects(string(file.File.Data)) // they are only evidence for the order
			for _, definition := range definitions {
				content.CRDs = append(content.CRDs, definition.Text("metadata", "name"))
			}
		}
	}
	return content
}

func isNil[T any](p *T) bool { return p == nil }

// objects splits a manifest, drops its empty documents and opens its lists.
func objects(manifest string) (bodies []kube.Body, ok bool) {
	documents := releaseutil.SplitManifests(manifest)
	keys := slices.Collect(maps.Keys(documents))
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))
	for _, key := range keys {
		var body map[string]any
		if yaml.Unmarshal([]byte(documents[key]), &body) != nil {
			return nil, false
		}
		bodies = append(bodies, flatten(body)...)
	}
	return bodies, !slices.ContainsFunc(bodies, func(b kube.Body) bool { return b.Text("kind") == "" })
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
