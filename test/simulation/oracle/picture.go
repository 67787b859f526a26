package oracle

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// picture is a cluster at one moment, with the truth about it.
type picture struct {
	*simgen.Scenario
	objects  []*sim.Object
	byID     map[ident.Object]*sim.Object
	byUID    map[types.UID]*sim.Object
	children map[types.UID][]*sim.Object
	// definitions holds each kind's CRD, and deployers the Application that deployed an object.
	definitions map[ident.Kind]*sim.Object
	deployers   map[ident.Object]*sim.Object
}

func newPicture(s *simgen.Scenario, objects []*sim.Object) *picture {
	p := &picture{
		Scenario: s, objects: objects, byID: map[ident.Object]*sim.Object{}, byUID: map[types.UID]*sim.Object{},
		children: map[types.UID][]*sim.Object{}, definitions: map[ident.Kind]*sim.Object{}, deployers: map[ident.Object]*sim.Object{},
	}
	for _, o := range objects {
		p.byID[o.ID], p.byUID[o.UID] = o, o
		if o.ID.Kind == object.CRD {
			p.definitions[sim.ResourceOf(o).Kind] = o
		}
		for _, id := range p.fact(o).Deploys {
			p.deployers[id] = o
		}
	}
	for _, o := range objects {
		if owner := p.owner(o); owner != nil {
			p.children[owner.UID] = append(p.children[owner.UID], o)
		}
	}
	return p
}

// noFact is for what Kubernetes made.
var noFact = &simgen.Fact{}

func (p *picture) fact(o *sim.Object) *simgen.Fact { return cmp.Or(p.Facts[o.ID], noFact) }

func (p *picture) where(matches func(*sim.Object) bool) (found []*sim.Object) {
	for _, o := range p.objects {
		if matches(o) {
			found = append(found, o)
		}
	}
	return found
}

// owner gives an object's owner, or nil. No generated object has two, and a Namespace only anchors what a teardown keeps.
func (p *picture) owner(o *sim.Object) *sim.Object {
	if len(o.OwnerReferences) == 0 || o.OwnerReferences[0].Kind == object.Namespace.Kind {
		return nil
	}
	return p.byUID[o.OwnerReferences[0].UID]
}

// top is the top-most owner of an object, or the first on the way there that a release holds.
func (p *picture) top(o *sim.Object) *sim.Object {
	for p.fact(o).Release == "" && p.owner(o) != nil {
		o = p.owner(o)
	}
	return o
}

// releasesOf lists the releases for whose sake an object is there.
func (p *picture) releasesOf(o *sim.Object) []ident.Release {
	if bound := cmp.Or(p.byID[p.fact(o).Follows], p.claimOf(o)); bound != nil {
		return p.releasesOf(bound)
	}
	releases := []ident.Release{p.fact(p.top(o)).Release}
	if o.ID.Kind == object.PVC {
		for _, pod := range p.users(o) {
			releases = append(releases, p.fact(p.top(pod)).Release)
		}
	}
	return releases
}

// tree lists an object and all that it owns, directly or not.
func (p *picture) tree(o *sim.Object) []*sim.Object {
	tree := []*sim.Object{o}
	for _, child := range p.children[o.UID] {
		tree = append(tree, p.tree(child)...)
	}
	return tree
}

// containers lists the Namespace and the CRD that hold an object, unless Kubernetes puts it in every Namespace.
func (p *picture) containers(o *sim.Object) []*sim.Object {
	containers := []*sim.Object{p.byID[object.Namespace.Object("", o.Namespace)], p.definitions[o.ID.Kind]}
	return slices.DeleteFunc(containers, func(container *sim.Object) bool { return container == nil || isNamespaceDefault(o) })
}

// contents lists what a Namespace or a CRD holds, but for what Kubernetes puts in every Namespace.
func (p *picture) contents(container *sim.Object) []*sim.Object {
	switch container.ID.Kind {
	case object.Namespace:
		return p.where(func(o *sim.Object) bool { return o.Namespace == container.Name && !isNamespaceDefault(o) })
	case object.CRD:
		kind := sim.ResourceOf(container).Kind
		return p.where(func(o *sim.Object) bool { return o.ID.Kind == kind })
	}
	return nil
}

func isNamespaceDefault(o *sim.Object) bool {
	return o.ID.Kind == object.ServiceAccount && o.Name == "default" || o.ID.Kind == object.ConfigMap && o.Name == "kube-root-ca.crt"
}

func (p *picture) mounted(pod *sim.Object) (claims []*sim.Object) {
	if pod.ID.Kind != object.Pod {
		return nil
	}
	for _, id := range sim.ClaimsOf(pod) {
		if claim := p.byID[id]; claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

func (p *picture) users(claim *sim.Object) []*sim.Object {
	return p.where(func(pod *sim.Object) bool { return slices.Contains(p.mounted(pod), claim) })
}

// statefulSetOf gives the StatefulSet from whose template a claim was made, or nil.
func (p *picture) statefulSetOf(claim *sim.Object) *sim.Object {
	name, templated := strings.CutPrefix(claim.Name, "data-")
	if !templated {
		return nil
	}
	return p.byID[object.StatefulSet.Object(claim.Namespace, name[:strings.LastIndex(name, "-")])]
}

func (p *picture) volumeOf(claim *sim.Object) *sim.Object {
	return p.byID[object.PV.Object("", claim.Body.Text("spec", "volumeName"))]
}

func (p *picture) claimOf(volume *sim.Object) *sim.Object {
	return p.byUID[types.UID(volume.Body.Text("spec", "claimRef", "uid"))]
}

// handleOf is the id of a volume or of a snapshot's content in the storage system.
func handleOf(volume *sim.Object) string {
	return cmp.Or(volume.Body.Text("spec", "csi", "volumeHandle"), volume.Body.Text("status", "snapshotHandle"))
}

func isReclaimed(volume *sim.Object) bool {
	return cmp.Or(volume.Body.Text("spec", "persistentVolumeReclaimPolicy"), volume.Body.Text("spec", "deletionPolicy")) == "Delete"
}

// driversOf lists the drivers of a volume, a claim, a snapshot, its content or a pod.
func (p *picture) driversOf(o *sim.Object) []*simgen.Controller {
	var names []string
	volumes := []*sim.Object{o}
	switch o.ID.Kind {
	case object.PV, sim.SnapshotContent.Kind:
	case object.PVC:
		volumes[0] = p.volumeOf(o)
	case sim.Snapshot.Kind:
		volumes = p.where(func(content *sim.Object) bool { return p.fact(content).Follows == o.ID })
	case object.Pod:
		for _, volume := range o.Body.Maps("spec", "volumes") {
			names = append(names, volume.Text("csi", "driver"))
		}
		for _, claim := range p.mounted(o) {
			volumes = append(volumes, p.volumeOf(claim))
		}
	default:
		return nil
	}
	for _, volume := range volumes {
		if volume != nil {
			names = append(names, volume.Body.Text("spec", "csi", "driver"), volume.Body.Text("spec", "driver"))
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Controllers), func(c *simgen.Controller) bool { return c.Driver == "" || !slices.Contains(names, c.Driver) })
}

// candidates lists the controllers that an object may need, as far as anyone can tell from the cluster.
func (p *picture) candidates(o *sim.Object) (candidates []*simgen.Controller) {
	if o.ID.Kind == object.PVC {
		return p.driversOf(o)
	}
	for _, c := range p.Controllers {
		if c.CouldServe(o) {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// sure leaves out the controllers that only a wildcard grant shows.
func sure(controllers []*simgen.Controller) []*simgen.Controller {
	return slices.DeleteFunc(slices.Clone(controllers), func(c *simgen.Controller) bool { return c.Obscure })
}

func (p *picture) hasUnknownFinalizer(o *sim.Object) bool {
	return slices.ContainsFunc(p.candidates(o), func(c *simgen.Controller) bool { return !c.Known })
}

// isHaunted reports whether a Service has a finalizer whose controller went long ago.
func (p *picture) isHaunted(o *sim.Object) bool {
	return o.ID.Kind == object.Service && len(o.Finalizers) > 0 && p.candidates(o) == nil
}

// servers lists what really has to be there for an object's deletion to finish.
func (p *picture) servers(o *sim.Object) (needed []ident.Object) {
	for _, c := range p.Controllers {
		if c.Serves(o) {
			needed = append(needed, c.Support...)
		}
	}
	for _, driver := range p.driversOf(o) {
		switch {
		case o.ID.Kind == object.Pod:
			needed = append(needed, driver.Plugin)
		case o.ID.Kind == object.PV && isReclaimed(o):
			needed = append(needed, driver.Support...)
		}
	}
	return needed
}

func (p *picture) nodeOf(pod *sim.Object) *sim.Object {
	return p.byID[object.Node.Object("", pod.Body.Text("spec", "nodeName"))]
}

func (p *picture) onLostNode(o *sim.Object) bool {
	node := p.nodeOf(o)
	return node != nil && node.Body.Condition("Ready").Text("status") == "Unknown"
}

func (p *picture) records(id ident.Release) []*sim.Object {
	return p.where(func(o *sim.Object) bool { return p.fact(o).Record && p.fact(o).Release == id })
}
