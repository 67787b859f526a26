// Package fate decides whether an object is deleted, awaited, kept or in the way. Plan and the steps
// ask the same questions here, the one of a whole snapshot and the others of a part. It calls nothing.
package fate

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
)

// Policy is what the user has allowed.
type Policy struct {
	settings.Settings
	// Skipped releases stay, and their objects are in nobody's way.
	Skipped []ident.Release
	// Goes reports whether a release's objects can be counted on to go.
	Goes func(ident.Release) bool
}

// Fate is what becomes of an object that needs a controller.
type Fate int

// The fates.
const (
	// Blocks means that it stays, and so its controller must.
	Blocks Fate = iota
	// Kept means that it stays, and its controller may go.
	Kept
	// Ignored means that it is none of our business.
	Ignored
	// Held means that it goes, or stays, with its release.
	Held
	// Going means that it is on its way out, and only has to be waited for.
	Going
	// Abandoned means that its owners are gone. Deleting it only spares the wait for the garbage collector.
	Abandoned
	// Stray means that it is in no release, and is deleted by way of its top-most owner.
	Stray
)

// Verdict is a Fate and what it rests on.
type Verdict struct {
	Fate Fate
	// Root is the owner by way of which the object would go.
	Root *snapshot.Object
	// Holder is the release that holds Root or, for a claim, that uses it.
	Holder ident.Release
	// Delete is what to delete, in order, for a Stray or an Abandoned object.
	Delete []*snapshot.Object
	// Code and Why explain Blocks and Kept. Why is worded to follow "It is".
	Code report.Code
	Why  string
}

const (
	byPolicy      = "kept by " + release.PolicyAnnotation
	byDataSetting = "data, which the Data setting keeps"
)

// Judge decides about one object.
func (p Policy) Judge(s *snapshot.Snapshot, o *snapshot.Object) Verdict {
	var v Verdict
	v.Root, v.Holder = s.Holding(o)
	user := p.user(s, o, &v)
	if v.Holder == "" && p.LeavesAlone(o.Installs) {
		v.Holder = o.Installs
	}
	if slices.Contains(p.Skipped, v.Holder) {
		v.Fate = Ignored
		return v
	}
	p.judge(s, o, user, &v)
	if o.Deleting() && v.Fate != Stray && (v.Fate != Held || !p.Goes(v.Holder)) {
		v.Fate = Going
	}
	return v
}

// LeavesAlone reports whether the user has asked for a release to stay.
func (p Policy) LeavesAlone(id ident.Release) bool {
	return slices.Contains(p.Exclude, id) || slices.Contains(p.Skipped, id)
}

// user finds what uses a claim that nothing owns, and takes its release as the claim's.
func (p Policy) user(s *snapshot.Snapshot, o *snapshot.Object, v *Verdict) (root *snapshot.Object) {
	if user := s.UserOf(o); user != nil && v.Holder == "" && len(o.Owners) == 0 {
		root, v.Holder = s.Holding(user)
	}
	return root
}

func (p Policy) judge(s *snapshot.Snapshot, o, user *snapshot.Object, v *Verdict) {
	root, traits := v.Root, controllers.TraitsOf(o.Object)
	data := traits.Data || controllers.TraitsOf(root.Object).Data || s.OwnsClaims(root)
	keep := func(why string, harmless bool) {
		v.Fate, v.Code, v.Why = Blocks, report.KeptObjectBlocks, why
		// With the cluster, a kept object merely ceases to be managed. A load balancer would hold up the VPC.
		if harmless && p.Scope == settings.ScopeAll && !traits.LoadBalancer {
			v.Fate = Kept
		}
	}
	switch {
	case root.Deleting():
		v.Fate = Going
	case traits.Follows && v.Holder == "" && root == o:
		v.Fate = Ignored
		if o.Reclaimed && (s.ClaimOf(o) == nil || s.ClaimOf(o).Deleting()) || s.Detaching(o) {
			v.Fate = Going
		}
	case Untouchable(root.Object) != "" || o.ByEKS:
		v.Fate = Ignored
		if s.Abandoned(root) {
			v.Fate = Going
		}
	case slices.Contains(p.Exclude, v.Holder):
		v.Fate = Held
	case s.Abandoned(root) && v.Holder == "":
		v.Fate, v.Delete = Abandoned, []*snapshot.Object{root}
	case s.Release(v.Holder).Keeps(root.Object) || release.HasPolicy(o.Object):
		keep(byPolicy, data)
	case p.propsUp(s, o):
		keep("needed by outside infrastructure that stays", true)
	case v.Holder != "" && user == nil && p.Spares(s.Release(v.Holder), root.Object) == "":
		v.Fate = Held
	case data && p.Data != settings.DataDelete:
		keep(byDataSetting, true)
	case kube.Container(root.ID.Kind):
		keep("never deleted as a stray, since all that it holds would go too", true)
	case user != nil && v.Holder != "" && (user.ID.Kind == kube.StatefulSet || !p.Goes(v.Holder)):
		v.Fate = Held
	case user != nil && v.Holder == "" && (Untouchable(user.Object) != "" || release.HasPolicy(user.Object) || kube.Container(user.ID.Kind)):
		keep("used by "+user.ID.String()+", which stays", true)
	case p.Strays != settings.StraysDelete:
		v.Fate, v.Code, v.Why = Blocks, report.StrayBlocks, "in no release, and the Strays setting is block"
	case user != nil && v.Holder == "":
		v.Fate, v.Delete = Stray, []*snapshot.Object{user, root} // a claim cannot go while a pod mounts it
	default:
		v.Fate, v.Delete = Stray, []*snapshot.Object{root}
	}
}

// propsUp reports whether data of an earlier stage stays, as a managed resource does for its provider.
func (p Policy) propsUp(s *snapshot.Snapshot, o *snapshot.Object) bool {
	for _, later := range controllers.Demands(o.Object) {
		if !later.Need.Data || later.Need.Stage == 0 {
			continue
		}
		for _, other := range s.Objects {
			if len(other.Finalizers) == 0 || controllers.TraitsOf(other.Object).Stage >= later.Need.Stage ||
				!slices.ContainsFunc(controllers.Demands(other.Object), func(d controllers.Demand) bool { return d.Controller == later.Controller }) {
				continue
			}
			v := p.Judge(s, other)
			if v.Fate == Blocks || v.Fate == Kept || v.Holder != "" && v.Fate != Going && !p.Goes(v.Holder) {
				return true
			}
		}
	}
	return false
}

// Note reports an object that stays.
func (v Verdict) Note(o *snapshot.Object) report.Note {
	return report.Note{Kind: report.Kept, Release: v.Holder, Object: o.ID.String(), Text: v.Why}
}
