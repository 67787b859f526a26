package helm

import (
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Item is one object in a manifest.
type Item struct {
	// ID has no namespace if the manifest gave none.
	ID ident.Object
	// Current is set if the object should exist now: it is in the last deployed revision or a later one.
	Current bool
	// Newest is set if the newest of those has it. Those are the objects that Helm itself would delete.
	Newest bool
	Keep   bool
	// LoadBalancer is set for an Ingress, a Gateway and a Service of that type.
	LoadBalancer bool
	// Aggregated is set for a ClusterRole that the controller manager fills in, and may re-create.
	Aggregated bool
	// ClaimTemplates and Replicas are a StatefulSet's.
	ClaimTemplates []string
	Replicas       int64
}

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

// maxValues bounds the lines and commas of a document that has to be parsed whole. Each value takes some 300 bytes
// while that lasts. The largest CRDs have under 50,000.
const maxValues = 400_000

// objects parses one document, and opens it if it is a list. It reports whether all of it made sense.
func objects(document string) (bodies []object.Body, ok bool) {
	var body map[string]any
	if strings.Count(document, ",")+strings.Count(document, "\n") > maxValues || yaml.Unmarshal([]byte(document), &body) != nil {
		return nil, false
	}
	bodies = flatten(body)
	return bodies, !slices.ContainsFunc(bodies, func(b object.Body) bool { return b.Text("kind") == "" })
}

// items lists a manifest's objects, as far as it makes sense.
func items(manifest string) (items []Item, ok bool) {
	for document := range documents(manifest) {
		bodies, ok := heads(document)
		if !ok {
			return items, false
		}
		for _, body := range bodies {
			// Helm cannot find an object with a generated name again either. Its annotations lead to it.
			if item := newItem(body); item.ID.Name != "" {
				items = append(items, item)
			}
		}
	}
	return items, true
}

// largeDocument is the size from which it pays to parse only a document's head.
const largeDocument = 2 << 10

// heads is objects, but parses only the kind and the metadata of a large CRD, ConfigMap or the like.
// Parsing a CRD's schema takes a hundred times as long as finding where it ends.
func heads(document string) ([]object.Body, bool) {
	if len(document) < largeDocument {
		return objects(document)
	}
	var head strings.Builder
	wanted, found := false, 0
	for line := range strings.Lines(document) {
		if key, _, _ := strings.Cut(line, ":"); !strings.ContainsAny(line[:1], " \t\r\n#") {
			if wanted = key == "apiVersion" || key == "kind" || key == "metadata"; wanted {
				found++
			}
		}
		if wanted {
			head.WriteString(line)
		}
	}
	if found != 3 {
		return objects(document)
	}
	if bodies, ok := objects(head.String()); ok && len(bodies) == 1 && !bodyMatters(bodies[0]) {
		return bodies, true
	}
	return objects(document)
}

func bodyMatters(head object.Body) bool {
	kind := manifestID(head).Kind
	return strings.HasSuffix(kind.Kind, "List") || slices.Contains([]ident.Kind{object.Service, object.StatefulSet, object.ClusterRole}, kind)
}

func flatten(body object.Body) []object.Body {
	kind := body.Text("kind")
	element, namedList := strings.CutSuffix(kind, "List")
	_, hasItems := body["items"]
	switch {
	case len(body) == 0:
		return nil
	case kind == "List", namedList && hasItems:
	default:
		return []object.Body{body}
	}
	var bodies []object.Body
	for _, item := range body.Maps("items") {
		if item.Text("kind") == "" && len(item) > 0 {
			item["kind"], item["apiVersion"] = element, body["apiVersion"]
		}
		bodies = append(bodies, flatten(item)...)
	}
	return bodies
}

func manifestID(m object.Body) ident.Object {
	return object.KindOf(m.Text("apiVersion"), m.Text("kind")).Object(m.Text("metadata", "namespace"), m.Text("metadata", "name"))
}

func newItem(m object.Body) Item {
	item := Item{ID: manifestID(m)}
	_, item.Keep = m.Map("metadata", "annotations")[object.PolicyAnnotation]
	switch item.ID.Kind {
	case object.Ingress, object.Gateway:
		item.LoadBalancer = true
	case object.Service:
		item.LoadBalancer = m.Text("spec", "type") == string(corev1.ServiceTypeLoadBalancer)
	case object.ClusterRole:
		item.Aggregated = m.Map("aggregationRule") != nil
	case object.StatefulSet:
		item.ClaimTemplates, item.Replicas = m.ClaimTemplates(), max(m.Number("spec", "replicas"), 1)
	}
	return item
}
