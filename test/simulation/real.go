package simulation

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

const passEvery = 200 * time.Millisecond

// realWorld lets the generator and the stand-ins work on a real API server. Only one goroutine may use it at a time.
type realWorld struct {
	ctx       context.Context
	cluster   *kuberig.Cluster
	resources map[ident.Kind]object.Resource
	// listed holds the kinds that have been read since the last write or pass.
	listed       map[ident.Kind][]*sim.Object
	began, asked map[string]time.Time
}

func newRealWorld(ctx context.Context, c *kuberig.Cluster) *realWorld {
	w := &realWorld{
		ctx: ctx, cluster: c, resources: map[ident.Kind]object.Resource{}, listed: map[ident.Kind][]*sim.Object{}, asked: map[string]time.Time{},
	}
	for _, resource := range sim.BuiltIn() {
		w.resources[resource.Kind] = resource
	}
	return w
}

// operate runs stand-ins until a condition holds, or ctx ends.
func (w *realWorld) operate(ctx context.Context, standIns []sim.StandIn, done func() bool) {
	for kube.Sleep(ctx, passEvery) {
		clear(w.listed)
		if done() {
			return
		}
		w.began, w.asked = w.asked, map[string]time.Time{}
		for _, standIn := range standIns {
			standIn.Act(w)
		}
	}
}

func (w *realWorld) client(id ident.Object) dynamic.ResourceInterface {
	r := w.resources[id.Kind]
	if !r.Namespaced {
		id.Namespace = ""
	}
	return w.cluster.Dynamic.Resource(kuberig.Resource(r.Kind.Group, r.Version, r.Plural)).Namespace(id.Namespace)
}

// All gives nothing for a kind whose CRD has gone.
func (w *realWorld) All(kind ident.Kind) []*sim.Object {
	objects, listed := w.listed[kind]
	if listed {
		return objects
	}
	if list, err := w.client(kind.Object("", "")).List(w.ctx, metav1.ListOptions{}); err == nil {
		for _, item := range list.Items {
			o, _ := sim.Decode(item.Object) // the API server wrote it
			objects = append(objects, o)
		}
	}
	w.listed[kind] = objects
	return objects
}

func (w *realWorld) objects() (all []*sim.Object) {
	clear(w.listed)
	for kind := range maps.Keys(w.resources) {
		all = append(all, w.All(kind)...)
	}
	return all
}

func (w *realWorld) Get(id ident.Object) *sim.Object {
	objects := w.All(id.Kind)
	if i := slices.IndexFunc(objects, func(o *sim.Object) bool { return o.ID == id }); i >= 0 {
		return objects[i]
	}
	return nil
}

func (w *realWorld) Resource(kind ident.Kind) (object.Resource, bool) {
	resource, served := w.resources[kind]
	return resource, served
}

// Create returns only once a new CRD is served.
func (w *realWorld) Create(manager string, m sim.Manifest) (*sim.Object, error) {
	delete(w.listed, m.ID().Kind)
	if !w.resources[m.ID().Kind].Namespaced {
		m = m.In("")
	}
	u := &unstructured.Unstructured{}
	data, _ := json.Marshal(m) // plain data
	if err := u.UnmarshalJSON(data); err != nil {
		return nil, err
	}
	created, err := w.client(m.ID()).Create(w.ctx, u, metav1.CreateOptions{FieldManager: manager})
	if err != nil {
		return nil, err
	}
	o, err := sim.Decode(created.Object)
	if err == nil && o.ID.Kind == object.CRD {
		resource := sim.ResourceOf(o)
		w.resources[resource.Kind] = resource
		w.operate(w.ctx, nil, func() bool {
			_, err := w.client(resource.Kind.Object("", "")).List(w.ctx, metav1.ListOptions{})
			return err == nil
		})
	}
	return o, err
}

// Patch sends the status of a built-in kind to its subresource.
func (w *realWorld) Patch(id ident.Object, patch sim.M) error {
	delete(w.listed, id.Kind)
	data, _ := json.Marshal(patch) // plain data
	_, err := w.client(id).Patch(w.ctx, id.Name, types.MergePatchType, data, metav1.PatchOptions{})
	if err == nil && patch["status"] != nil && object.BuiltIn(id.Kind) {
		_, err = w.client(id).Patch(w.ctx, id.Name, types.MergePatchType, data, metav1.PatchOptions{}, "status")
	}
	return err
}

func (w *realWorld) Delete(id ident.Object) error {
	delete(w.listed, id.Kind)
	return w.client(id).Delete(w.ctx, id.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

func (w *realWorld) Lasted(key string, d time.Duration) bool {
	began, known := w.began[key]
	if !known {
		began = time.Now()
	}
	w.asked[key] = began
	return time.Since(began) >= d
}

// Warn does nothing, since no replay compares events.
func (w *realWorld) Warn(*sim.Object, string) {}
