package release

import (
	"cmp"
	"crypto/sha256"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// documents splits a manifest exactly as Helm's SplitManifests does, whose regular expression would take
// longer than all the rest of reading an older revision.
func documents(manifest string) iter.Seq[string] {
	const separator, space = "\n---", "\t\n\f\r "
	return func(yield func(string) bool) {
		for rest := "\n" + strings.TrimSpace(manifest); rest != ""; rest = strings.TrimLeft(rest, space) {
			var document string
			document, rest, _ = strings.Cut(rest, separator)
			if document = strings.TrimSpace(document); document != "" && !yield(document) {
				return
			}
		}
	}
}

// objects parses one document, and opens it if it is a list. It reports whether all of it made sense.
func objects(document string) (bodies []kube.Body, ok bool) {
	var body map[string]any
	if yaml.Unmarshal([]byte(document), &body) != nil {
		return nil, false
	}
	bodies = flatten(body)
	return bodies, !slices.ContainsFunc(bodies, func(b kube.Body) bool { return b.Text("kind") == "" })
}

// parsed remembers each document's items by its hash. A release's revisions repeat most of their text,
// and parsing that takes many times its size in memory.
type parsed map[[sha256.Size]byte][]Item

// items lists a manifest's objects, as far as it makes sense.
func (p parsed) items(id ident.Release, manifest string) (items []Item, ok bool) {
	for document := range documents(manifest) {
		key := sha256.Sum256([]byte(id.Namespace() + "\n" + document))
		if _, known := p[key]; !known {
			bodies, ok := objects(document)
			if !ok {
				return items, false
			}
			for _, body := range bodies {
				// Helm cannot find an object with a generated name again either. Its annotations lead to it.
				if item := newItem(id, body); item.ID.Name != "" {
					p[key] = append(p[key], item)
				}
			}
		}
		items = append(items, p[key]...)
	}
	return items, true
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
