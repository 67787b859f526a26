package simcluster

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// collection is one kind that is served, or once was.
type collection struct {
	resource object.Resource
	served   bool
	// objects is replaced at each change, so that readers can keep it.
	objects []*Object
	changes []Change
	// changed is closed, and replaced, at each change.
	changed chan struct{}
}

// What is the sort of a Change.
type What string

// The sorts of change. An object that goes at once is Doomed and Gone at the same version.
const (
	Created  What = "created"
	Modified What = "modified"
	Doomed   What = "doomed"
	Gone     What = "gone"
)

// ByClient is the author of the changes that came through the API.
const ByClient = "client"

// Change is one entry of the cluster's history.
type Change struct {
	What    What
	Object  *Object
	By      string
	At      time.Time
	Version int
}

func (c Change) String() string {
	return fmt.Sprintf("%s %s %s by %s", c.At.UTC().Format("04:05.000"), c.Object, c.What, c.By)
}

// History lists every change so far, in order.
func (c *Cluster) History() []Change {
	return locked(c, func() []Change { return slices.Clip(c.history) })
}

// Get gives an object, or nil.
func (c *Cluster) Get(id ident.Object) *Object {
	return locked(c, func() *Object { return c.objects[id] })
}

// All lists the objects of a kind, oldest first.
func (c *Cluster) All(kind ident.Kind) []*Object {
	return locked(c, func() []*Object { return c.all(kind) })
}

// Resource says where a kind is served, if it is.
func (c *Cluster) Resource(kind ident.Kind) (object.Resource, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if kinds := c.kinds[kind]; kinds != nil && kinds.served {
		return kinds.resource, true
	}
	return object.Resource{}, false
}

// The caller of each method below holds the lock.

func (c *Cluster) all(kind ident.Kind) []*Object {
	if objects := c.kinds[kind]; objects != nil {
		return objects.objects
	}
	return nil
}

func (c *Cluster) serve(resource object.Resource) {
	if c.kinds[resource.Kind] == nil {
		c.kinds[resource.Kind] = &collection{changed: make(chan struct{})}
		c.order = append(c.order, resource.Kind)
	}
	c.kinds[resource.Kind].resource, c.kinds[resource.Kind].served = resource, true
}

func (kind *collection) announce() {
	close(kind.changed)
	kind.changed = make(chan struct{})
}

// store writes the next version of an object, or removes the object if nothing holds it any longer.
func (c *Cluster) store(by string, o *Object) *Object {
	kind, old := c.kinds[o.ID.Kind], c.objects[o.ID]
	c.version++
	o.ResourceVersion = strconv.Itoa(c.version)
	o.seal()

	change := Change{What: Modified, Object: o, By: by, At: time.Now(), Version: c.version}
	if old == nil {
		change.What = Created
	} else if o.Terminating() && !old.Terminating() {
		change.What = Doomed
	}
	objects, i := slices.Clone(kind.objects), slices.Index(kind.objects, old)
	switch {
	case old == nil:
		c.objects[o.ID], kind.objects = o, append(slices.Clip(kind.objects), o)
	case held(o):
		c.objects[o.ID], objects[i], kind.objects = o, o, objects
	default:
		if change.What == Doomed {
			c.history = append(c.history, change)
		}
		change.What, kind.objects = Gone, slices.Delete(objects, i, i+1)
		delete(c.objects, o.ID)
		c.gone.Insert(o.UID)
	}
	c.history, kind.changes = append(c.history, change), append(kind.changes, change)
	kind.announce()
	if o.ID.Kind == object.CRD {
		c.define(o, change.What != Gone)
	}
	c.wake()
	return o
}

// held reports whether an object stays in storage.
func held(o *Object) bool {
	switch {
	case !o.Terminating() || len(o.Finalizers) > 0:
		return true
	case o.ID.Kind == object.Namespace:
		return len(o.Body.Texts("spec", "finalizers")) > 0
	}
	return *o.DeletionGracePeriodSeconds > 0
}

// ResourceOf says where a CRD serves its kind.
func ResourceOf(crd *Object) object.Resource {
	spec := crd.Body.Map("spec")
	resource := object.Resource{
		Kind:   ident.Kind{Group: spec.Text("group"), Kind: spec.Text("names", "kind")},
		Plural: spec.Text("names", "plural"), Namespaced: spec.Text("scope") == "Namespaced",
	}
	for _, version := range spec.Maps("versions") {
		if version.Field("storage") == true {
			resource.Version = version.Text("name")
		}
	}
	return resource
}

func (c *Cluster) define(crd *Object, served bool) {
	resource := ResourceOf(crd)
	c.serve(resource)
	c.kinds[resource.Kind].served = served
	c.kinds[resource.Kind].announce()
}

// update changes an object as one of Kubernetes' own controllers, unless it has gone or been replaced.
// The function gets a shallow copy, and must replace what it changes. It takes the lock itself.
func (c *Cluster) update(by string, seen *Object, alter func(*Object)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o := c.objects[seen.ID]; o != nil && o.UID == seen.UID {
		next := *o
		alter(&next)
		c.store(by, &next)
	}
}
