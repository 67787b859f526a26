package object

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// Limits on the search for references in one object. Both are far above what real resources need.
const (
	maxReferences = 256
	maxDepth      = 12
)

// Reference is a name that may stand for another object. Custom resources have no common way to say so,
// so the kind is taken from a "kind" beside the name, or else from the name of the field.
type Reference struct {
	// Field is the field's name in lower case, without an ending such as "Ref" or "Name".
	Field string
	// Explicit is set if the field's name ended in "Ref", or a "key" stands beside the name, as in a reference to a part of a Secret.
	Explicit bool
	// Kind and Namespace are set only if they stand beside the name.
	Kind, Namespace, Name string
	// Observed is set if it is not in the spec. A workload or a claim that is named there is more often a user than a need.
	Observed bool
}

// minField keeps a field such as "to" from matching every kind that ends in it.
const minField = 4

// Fits reports whether the reference can mean an object of this kind. For example, "queueName" can
// mean a LocalQueue, and "passwordSecretRef" a Secret.
func (r Reference) Fits(kind ident.Kind) bool {
	if r.Observed && (kind == PVC || slices.Contains(LongRunning, kind)) {
		return false
	}
	if r.Kind != "" {
		return r.Kind == kind.Kind
	}
	name := strings.ToLower(kind.Kind)
	switch {
	case strings.Contains(r.Field, name):
		return true
	case r.Explicit && kind == Secret:
		return true
	case kind == PVC:
		return strings.HasSuffix(r.Field, "claim")
	case BuiltIn(kind) || len(r.Field) < minField:
		return false
	}
	return strings.HasSuffix(name, r.Field) || strings.HasSuffix(name, strings.TrimSuffix(r.Field, "s"))
}

// Names is what an object's fields say about other objects.
type Names struct {
	// References are the names that may stand for other objects.
	References []Reference
	// Defines lists the kinds that a spec names without naming an object, as a definition of a kind does.
	Defines []string

	claims []string
}

// readNames puts off the search in an object without a finalizer. Most of those are none of a teardown's business.
func readNames(o *Object, raw *Raw, f *Facts) {
	spec := raw.Spec
	f.Names = namesIn(func() any { return decode(spec) })
	if bytes.Contains(spec, []byte(`"claimName"`)) {
		f.NamedClaims = f.Names().claims
	}
	if len(o.Finalizers) > 0 {
		names := f.Names().withObserved(o, decode(raw.Status))
		f.Names = func() Names { return names }
	}
}

// namesIn searches a spec when it is first asked.
func namesIn(spec func() any) func() Names {
	return sync.OnceValue(func() (n Names) {
		n.collect("", spec(), 0)
		return n
	})
}

// withObserved adds the names in the status and the annotations. What a finalizer needs is sometimes named only there.
func (n Names) withObserved(o *Object, status any) Names {
	defines, inSpec := n.Defines, len(n.References)
	n.collect("", status, 0)
	n.Defines = defines
	for _, key := range slices.Sorted(maps.Keys(o.Annotations)) {
		n.refer(strings.ReplaceAll(path.Base(key), "-", ""), Reference{Name: o.Annotations[key]})
	}
	for i := range n.References[inSpec:] {
		n.References[inSpec+i].Observed = true
	}
	return n
}

func (n *Names) collect(field string, value any, depth int) {
	if depth > maxDepth {
		return
	}
	switch value := value.(type) {
	case string:
		n.refer(field, Reference{Name: value})
	case []any:
		for _, item := range value {
			n.collect(field, item, depth+1)
		}
	case map[string]any:
		fields := Body(value)
		kind, name := fields.Text("kind"), fields.Text("name")
		n.refer(field, Reference{Kind: kind, Namespace: fields.Text("namespace"), Name: name, Explicit: fields.Text("key") != ""})
		if claim := fields.Text("persistentVolumeClaim", "claimName"); claim != "" && len(n.claims) < maxReferences {
			n.claims = append(n.claims, claim)
		}
		if kind != "" && name == "" && len(n.Defines) < maxReferences {
			n.Defines = append(n.Defines, kind)
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			switch key {
			case "name", "namespace":
				continue
			case "from": // ACK writes kmsKeyRef: {from: {name: NAME}}
				n.collect(field, value[key], depth+1)
			}
			n.collect(key, value[key], depth+1)
			if name, isText := value[key].(string); isText { // as in secretName and secretNamespace
				if namespace := cmp.Or(fields.Text(strings.TrimSuffix(key, "Name")+"Namespace"), fields.Text("namespace")); namespace != "" {
					n.refer(key, Reference{Namespace: namespace, Name: name})
				}
			}
		}
	}
}

func (n *Names) refer(field string, r Reference) {
	if namespace, name, qualified := strings.Cut(r.Name, "/"); qualified && mayBeName(namespace) && !strings.Contains(namespace, ".") {
		r.Namespace, r.Name = namespace, name
	}
	if !mayBeName(r.Name) || len(n.References) >= maxReferences {
		return
	}
	field = strings.ToLower(field)
	for _, ending := range []string{"refs", "ref", "names", "name"} {
		if stem, ok := strings.CutSuffix(field, ending); ok {
			field, r.Explicit = stem, r.Explicit || strings.HasPrefix(ending, "ref")
			break
		}
	}
	if r.Field = field; cmp.Or(r.Field, r.Kind) != "" && !slices.Contains(n.References, r) {
		n.References = append(n.References, r)
	}
}

// mayBeName is a rough test that is asked of every string in every custom resource. Kubernetes' own takes ten times as long.
func mayBeName(text string) bool {
	return text != "" && len(text) <= validation.DNS1123SubdomainMaxLength && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-.") == ""
}
