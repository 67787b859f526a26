package policy

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// stack is what CloudFormation deletes once the teardown has ended, whatever the teardown keeps.
type stack struct {
	// withStack maps each such object to the object of a manifest that takes it along, which may be itself.
	withStack map[*object.Object]*object.Object
	// cannotStay holds those that the teardown deletes even if something needs them: the contents of the stack's Namespaces
	// and CRDs, and its resources that need a controller. The last drain may evict that before CloudFormation's turn.
	cannotStay sets.Set[*object.Object]
}

func (s *scope) readStack() stack {
	found := stack{map[*object.Object]*object.Object{}, sets.New[*object.Object]()}
	for _, manifest := range s.m.Manifests {
		if !s.Selected[manifest.ID()] {
			continue
		}
		for _, o := range s.m.Held(manifest.ID()) {
			if o.Is(object.Namespace) && slices.Contains(clusterNamespaces, o.ID.Name) {
				continue // the API server refuses to delete it
			}
			if o.Custom() && len(s.m.Profile(o).Cleanups) > 0 {
				found.cannotStay.Insert(o)
			}
			contents := s.m.Contents(o)
			for _, inside := range append(slices.Clip(contents), o) {
				found.withStack[inside] = o
			}
			if !slices.ContainsFunc(contents, s.outlastsTeardown) {
				found.cannotStay.Insert(contents...)
			}
		}
	}
	return found
}

// outlastsTeardown reports whether an object must be there until the teardown ends. Its Namespace or CRD is then left to CloudFormation.
// That includes a snapshot's content, which could not be kept and set to Retain otherwise.
func (s *scope) outlastsTeardown(o *object.Object) bool {
	return o.ByEKS || o.Is(controllers.Volumes...) || s.access.Has(o) || s.Staying[s.m.Home(o)].Is(ClusterService, Skipped)
}

func (s *scope) workloadCannotStay(w *graph.Workload) bool {
	return s.cannotStay.HasAny(s.m.Ancestors(w.Object)...)
}

// lossIsRefused reports whether a reason to keep an object is also a reason to refuse, should the stack be about to delete it.
func (d *decider) lossIsRefused(o *object.Object, code Code) bool {
	switch code {
	case Skipped:
		return false
	case DeletesKept, BehindData:
		return true
	case Data, NotSelected:
		return d.m.Profile(o).IsData() && !d.dataSurvivesDelete(o)
	}
	return code.byUser() && !isNamespaceDefault(o)
}

// dataSurvivesDelete holds for a claim or a snapshot whose volume can be retained, and for a claim that has none.
// It also holds for a resource without a finalizer, such as a Velero Backup, whose delete leaves its data in place.
func (d *decider) dataSurvivesDelete(o *object.Object) bool {
	switch {
	case d.m.VolumeOf(o) != nil:
		return true
	case o.Is(object.PVC):
		return d.m.GapFor(object.PV) == nil
	}
	return !d.m.Profile(o).Finalized
}

// blocksStacksDelete reports whether a claim has to go because it is bound to a volume of the stack's manifests.
// CloudFormation's delete of that volume would otherwise wait for ever.
func (d *decider) blocksStacksDelete(claim *object.Object) bool {
	return d.all() && d.mayDeleteStrays() && claim.Is(object.PVC) && d.withStack[d.m.VolumeOf(claim)] != nil
}

// goesOnlyWithNamespace holds for a claim or a snapshot that would stay, were it not in the stack's Namespace.
func (d *decider) goesOnlyWithNamespace(o *object.Object) bool {
	return d.cannotStay.Has(o) && d.Keeps(d.m.VolumeOf(o))
}

// takenByStack is for an object that the teardown leaves in place. It finds the object of a manifest, such as a Namespace,
// with which CloudFormation will delete it or one of its owners. It gives nil if there is none.
func (d *decider) takenByStack(o *object.Object) *object.Object {
	if len(d.withStack) == 0 || d.Goes(o) {
		return nil
	}
	for _, a := range d.m.Ancestors(o) {
		if top := d.withStack[a]; top != nil && !d.Goes(a) {
			return top
		}
	}
	return nil
}

// strongestReasonToKeep is why an object stays. For one of a release that is not selected, that is the user's own choice, if there is one.
func (d *decider) strongestReasonToKeep(o *object.Object) Reason {
	reason := d.keptFor(o)
	switch {
	case reason.Code != NotSelected:
	case d.hasResourcePolicy(o):
		return Reason{Code: ResourcePolicy}
	case d.isOfKeptKind(o):
		return Reason{Code: KeptKind}
	}
	return reason
}

// refuseToLoseWithStack refuses if CloudFormation would delete data that cannot be saved, or something that the user keeps.
func refuseToLoseWithStack(d *decider) {
	for _, o := range d.m.Objects {
		top := d.takenByStack(o)
		if top == nil {
			continue
		}
		reason := d.strongestReasonToKeep(o)
		ownerIsNamed := reason.Code == BehindData && reason.Inherited
		if ownerIsNamed || !d.lossIsRefused(o, reason.Code) {
			continue
		}
		manifest := d.m.Holder(top)
		detail := fmt.Sprintf("goes when the stack deletes %s. It is %s", top.ID, reason)
		cause := causeFor(report.KeptObjectBlocks, d.m.Holder(o), o, detail)
		cause.Next = fmt.Sprintf("retain the stack's resource %s to save it, or give it up with the override --skip-release %s (--exclude, if the stack has no teardown),",
			manifest.LogicalID(), manifest)
		d.refuse(cause)
	}
}

// actsOnCluster lists Kubernetes' own kinds whose deletion stops something, or sets something off.
var actsOnCluster = slices.Concat(object.RunsPods, object.Registrations, []ident.Kind{
	object.Namespace, object.CRD, object.PVC, object.PV, object.Service, object.Ingress,
})

// isLeftToStack reports whether an object of a stack's manifest only holds settings, as aws-auth or an ENIConfig does.
// CloudFormation can delete that at any time, and until then a node or a hook may rely on it unseen.
func (d *decider) isLeftToStack(o *object.Object) bool {
	switch {
	case !d.m.Holder(o).IsManifest(), len(o.Finalizers) > 0, len(d.m.Children(o)) > 0:
		return false
	case o.Custom():
		return len(d.m.Operator(o).Workloads) == 0 && len(d.m.Needs(o)) == 0
	}
	return !o.Is(actsOnCluster...)
}
