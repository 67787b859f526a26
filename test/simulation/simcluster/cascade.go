package simcluster

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const (
	byCollector = "the garbage collector"
	byManager   = "kube-controller-manager"
	// namespacePause is how long the namespace controller waits before it empties a Namespace.
	namespacePause = 5 * time.Second
)

func (c *Cluster) collectGarbage() {
	all := c.Objects()
	for _, o := range all {
		switch {
		case !o.Terminating():
			c.collect(o)
		case o.Has(metav1.FinalizerOrphanDependents):
			c.orphan(o, all)
		case o.Has(metav1.FinalizerDeleteDependents):
			if !slices.ContainsFunc(all, func(dependent *Object) bool { return blocks(dependent, o) }) {
				c.lift(byCollector, o, metav1.FinalizerDeleteDependents)
			}
		}
	}
}

func blocks(dependent, owner *Object) bool {
	return slices.ContainsFunc(dependent.OwnerReferences, func(r metav1.OwnerReference) bool {
		return r.UID == owner.UID && r.BlockOwnerDeletion != nil && *r.BlockOwnerDeletion
	})
}

// collect deletes an object whose owners have all gone. If only some have, it drops the references to those.
// It leaves alone an object with an owner that it cannot look up.
func (c *Cluster) collect(o *Object) {
	var solid []metav1.OwnerReference
	options := inBackground()
	for _, reference := range o.OwnerReferences {
		owner, known := c.owner(o, reference)
		switch {
		case !known:
			return
		case owner == nil:
		case owner.Terminating() && owner.Has(metav1.FinalizerDeleteDependents):
			options.PropagationPolicy = new(metav1.DeletePropagationForeground)
		default:
			solid = append(solid, reference)
		}
	}
	switch {
	case len(solid) == len(o.OwnerReferences):
	case len(solid) > 0:
		c.update(byCollector, o, func(o *Object) { o.OwnerReferences = solid })
	default:
		options.Preconditions = &metav1.Preconditions{UID: &o.UID, ResourceVersion: &o.ResourceVersion}
		_ = locked(c, func() error { return c.delete(byCollector, o.ID, options) }) // a later pass tries again
	}
}

func (c *Cluster) owner(dependent *Object, reference metav1.OwnerReference) (owner *Object, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := object.KindOf(reference.APIVersion, reference.Kind).Object(dependent.Namespace, reference.Name)
	kind := c.kinds[id.Kind]
	switch {
	case kind == nil, kind.resource.Namespaced && dependent.Namespace == "":
		return nil, false
	case !kind.served:
		return nil, c.gone.Has(reference.UID)
	}
	if owner = c.objects[scoped(kind.resource, id)]; owner != nil && owner.UID == reference.UID {
		return owner, true
	}
	return nil, true
}

func (c *Cluster) orphan(owner *Object, all []*Object) {
	for _, dependent := range all {
		if !dependent.OwnedBy(owner) {
			continue
		}
		if locked(c, func() error { return c.admit("UPDATE", dependent) }) != nil {
			return
		}
		c.update(byCollector, dependent, func(o *Object) {
			o.OwnerReferences = slices.DeleteFunc(slices.Clone(o.OwnerReferences), func(r metav1.OwnerReference) bool { return r.UID == owner.UID })
		})
	}
	c.lift(byCollector, owner, metav1.FinalizerOrphanDependents)
}

// lift removes a finalizer, unless a webhook stops the update.
func (c *Cluster) lift(by string, o *Object, finalizer string) {
	if locked(c, func() error { return c.admit("UPDATE", o) }) == nil {
		c.update(by, o, func(o *Object) { o.Finalizers = without(o.Finalizers, finalizer) })
	}
}

// empty deletes a container's contents, and reports whether there were none.
func (c *Cluster) empty(by string, contents []*Object) bool {
	for _, o := range contents {
		if !o.Terminating() {
			c.remove(by, o, inBackground())
		}
	}
	return len(contents) == 0
}

func (c *Cluster) tendDefinitions() {
	for _, crd := range c.All(object.CRD) {
		if crd.Terminating() && crd.Has(definitionCleanup) && c.empty("its CRD's deletion", c.All(ResourceOf(crd).Kind)) {
			c.lift("kube-apiserver", crd, definitionCleanup)
		}
	}
}

func (c *Cluster) tendNamespaces() {
	for _, namespace := range c.All(object.Namespace) {
		if !namespace.Terminating() {
			c.furnish(namespace.Name)
			continue
		}
		if len(namespace.Body.Texts("spec", "finalizers")) == 0 || !c.Lasted("namespace "+string(namespace.UID), namespacePause) {
			continue
		}
		contents := slices.DeleteFunc(c.Objects(), func(o *Object) bool { return o.Namespace != namespace.Name })
		// While a group is down, the controller cannot know that the Namespace is empty.
		if c.empty("its Namespace's deletion", contents) && len(locked(c, c.down)) == 0 {
			c.update(byManager, namespace, func(o *Object) { o.Body = with(o.Body, L{}, "spec", "finalizers") })
		}
	}
}

// furnish makes what every Namespace has. Both come back when they are deleted.
func (c *Cluster) furnish(namespace string) {
	if c.Get(object.ServiceAccount.Object(namespace, "default")) == nil {
		c.make(NewManifest(object.ServiceAccount, "default").In(namespace))
	}
	if c.Get(object.ConfigMap.Object(namespace, "kube-root-ca.crt")) == nil {
		c.make(ConfigMap("kube-root-ca.crt").In(namespace))
	}
}

// make creates an object as the controller manager. If that fails, a later pass tries again.
func (c *Cluster) make(m Manifest) { _, _ = c.Create(byManager, m) }

// liftProtection lets a claim go once no scheduled pod uses it, and a volume once it is not bound.
func (c *Cluster) liftProtection() {
	for _, claim := range c.All(object.PVC) {
		uses := func(pod *Object) bool {
			return pod.Body.Text("spec", "nodeName") != "" && slices.Contains(ClaimsOf(pod), claim.ID)
		}
		if claim.Terminating() && claim.Has(claimProtection) && !slices.ContainsFunc(c.All(object.Pod), uses) {
			c.lift(byManager, claim, claimProtection)
		}
	}
	for _, volume := range c.All(object.PV) {
		if volume.Terminating() && volume.Has(volumeProtection) && ClaimOf(c, volume) == nil {
			c.lift(byManager, volume, volumeProtection)
		}
	}
}
