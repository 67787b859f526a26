// Package graphtest builds a graph.Model from a few lines of YAML. Objects pass through controllers.Digest and
// records through helm.Decode, as they do when they come from a cluster.
//
//	release ops/operator:                  # its objects are in the manifest, and live with Helm's annotations
//	  crds: [Widget]                       # see Release
//	  Deployment ops/operator: {may: [Widget, get Secret], pods: 1}
//	Widget shop/main: {finalizers: [example.test/cleanup]}  # in no release; see Object
//	PVC shop/data: {owners: [Widget shop/main]}
//	manifest Shop:                         # the stack's own. It may have "retained: true"
//	  Namespace shop: {}
//	gaps: {Service: AccessDenied}          # kinds, or "*.group", that could not be listed
//	seenGone: [Job shop/import]            # absent objects whose deletion was observed
//	unserved: [Gadget]                     # kinds that the cluster does not have
//
// An object is named "Kind namespace/name", or "Kind name" at cluster scope. A kind needs its group, as in
// "Bucket.s3.services.k8s.aws", only in the key that defines the object, and only if it is not a well-known
// one. Otherwise it is in example.test. The CRD of a kind is "CRD Widget". Namespaces and CRDs that the
// fixture needs and does not define are added, in no release.
package graphtest

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Now is the present of every fixture. Objects were made an hour before it, and terminating ones deleted a minute before it.
var Now = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

type fields = map[string]any

// Build makes a model. Each part is merged into those before it, mapping by mapping, so that a test can vary a
// shared cluster. A tab counts as two spaces, so a part can be indented like the Go around it.
func Build(t testing.TB, parts ...string) *graph.Model {
	t.Helper()
	return graph.New(Observe(t, parts...))
}

// Observe is Build without the indexes.
func Observe(t testing.TB, parts ...string) graph.Observation {
	t.Helper()
	fixture := fields{}
	for _, part := range parts {
		var next fields
		require.NoError(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(part, "\t", "  ")), &next))
		merge(fixture, next)
	}
	b := &builder{t: t, kinds: maps.Clone(wellKnown), live: map[ident.Object]*object.Object{}}
	b.Stored, b.Resources = map[ident.Release]helm.Stored{}, maps.Clone(builtInResources)
	b.learnKinds(fixture)
	b.build(fixture)
	return b.Observation
}

// Get finds an object by its name in the fixture. The test fails if it is not there.
func Get(t testing.TB, m *graph.Model, name string) *object.Object {
	t.Helper()
	for _, o := range m.Objects {
		if Name(m, o) == name {
			return o
		}
	}
	require.FailNow(t, "the fixture has no "+name)
	return nil
}

// Name is an object's name in the fixture, without its group.
func Name(m *graph.Model, o *object.Object) string {
	if o.Is(object.CRD) {
		for kind, resource := range m.Resources {
			if resource.CRDName() == o.ID.Name {
				return "CRD " + kind.Kind
			}
		}
	}
	for short, kind := range shortNames {
		if o.Is(kind) {
			return short + " " + o.ID.Path()
		}
	}
	return o.ID.String()
}

// Names gives the name of each object.
func Names(m *graph.Model, objects []*object.Object) (names []string) {
	for _, o := range objects {
		names = append(names, Name(m, o))
	}
	return names
}

func merge(into, from fields) {
	for key, value := range from {
		old, _ := into[key].(fields)
		if next, isMap := value.(fields); isMap && old != nil {
			merge(old, next)
		} else {
			into[key] = value
		}
	}
}

type builder struct {
	graph.Observation
	t     testing.TB
	kinds map[string]ident.Kind
	live  map[ident.Object]*object.Object
}

// decode fills a struct, and fails the test on a key that the struct lacks.
func (b *builder) decode(from, into any) {
	decoder := json.NewDecoder(bytes.NewReader(b.marshal(from)))
	decoder.DisallowUnknownFields()
	require.NoError(b.t, decoder.Decode(into))
}

func (b *builder) marshal(value any) []byte {
	data, err := json.Marshal(value)
	require.NoError(b.t, err)
	return data
}

// split tells the keys that name objects, which are a kind and a name, from the others.
func split(mapping fields) (objects []string, rest fields) {
	rest = fields{}
	for key, value := range mapping {
		if strings.Contains(key, " ") && !strings.HasPrefix(key, "release ") && !strings.HasPrefix(key, "manifest ") {
			objects = append(objects, key)
		} else {
			rest[key] = value
		}
	}
	slices.Sort(objects)
	return objects, rest
}

func (b *builder) build(fixture fields) {
	names, rest := split(fixture)
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		if id, isRelease := strings.CutPrefix(key, "release "); isRelease {
			mapping, _ := rest[key].(fields)
			b.addRelease(ident.Release(id), mapping)
			delete(rest, key)
		}
		if name, isManifest := strings.CutPrefix(key, "manifest "); isManifest {
			b.addManifest(name, rest[key].(fields))
			delete(rest, key)
		}
	}
	for _, name := range names {
		for _, o := range b.expand(name, fixture[name]) {
			b.addLive(o)
		}
	}
	var cluster struct {
		Gaps               map[string]report.Code
		SeenGone, Unserved []string
	}
	b.decode(rest, &cluster)
	for _, name := range slices.Sorted(maps.Keys(cluster.Gaps)) {
		kind := b.kind(name)
		kind.Kind = strings.TrimPrefix(kind.Kind, "*")
		b.Gaps = append(b.Gaps, graph.Gap{Kind: kind, Cause: report.Cause{Code: cluster.Gaps[name], Detail: "Could not list " + name}})
	}
	gone := sets.New[types.UID]()
	for _, name := range cluster.SeenGone {
		gone.Insert(UID(b.id(name)))
	}
	b.SeenGone = gone.Has
	for _, name := range cluster.Unserved {
		delete(b.Resources, b.kind(name))
	}
	b.addContainers()
	b.Objects = slices.SortedFunc(maps.Values(b.live), object.Compare)
}

// UID is the UID of the fixture's object of that name.
func UID(id ident.Object) types.UID { return types.UID(id.Exact()) }

func (b *builder) addContainers() {
	var containers []ident.Object
	for id := range b.live {
		if id.Namespace != "" {
			containers = append(containers, object.Namespace.Object("", id.Namespace))
		}
	}
	for kind, resource := range b.Resources {
		if !object.BuiltIn(kind) {
			containers = append(containers, object.CRD.Object("", resource.CRDName()))
		}
	}
	for _, id := range containers {
		if b.live[id] == nil {
			b.addLive(&Object{id: id})
		}
	}
}

// addLive puts an object in the cluster, unless it is absent.
func (b *builder) addLive(o *Object) *object.Object {
	if o.Absent {
		return nil
	}
	raw := &object.Raw{}
	require.NoError(b.t, json.Unmarshal(b.marshal(b.liveBody(o)), raw))
	b.live[o.id] = controllers.Digest(o.id.Kind, raw)
	return b.live[o.id]
}
