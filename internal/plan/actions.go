package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/policy"
)

// Action is one thing that a teardown does, or waits for. Every step is one of the actions of its plan.
type Action struct {
	Verb   Verb         `json:"verb"`
	Object ident.Object `json:"object"`
	// Release is the one with which it is done, or ident.Cluster.
	Release ident.Release `json:"release"`
	// Code is the policy's reason for a delete, a detach or a wait. Reason is for people.
	Code   policy.Code `json:"code,omitempty"`
	Reason string      `json:"reason"`
	// Data is set if a volume, a snapshot, a backup or outside infrastructure may go with the object.
	Data bool `json:"data,omitempty"`
	// Volume is the id of the volume or the snapshot that is destroyed with the object.
	Volume string `json:"volume,omitempty"`
}

// Removal is an object whose deletion a user may not expect: data, and all that is in no manifest.
type Removal struct {
	Object ident.Object `json:"object"`
	// Release is the one with which it goes. It is empty for what is detached before any.
	Release ident.Release `json:"release,omitempty"`
	Reason  string        `json:"reason"`
}

func (b *builder) actions() []Action {
	var actions []Action
	add := func(verb Verb, o ident.Object, id ident.Release, reason string) {
		actions = append(actions, Action{Verb: verb, Object: o, Release: id, Reason: reason})
	}
	for _, precaution := range b.precautions() {
		step := precautionStep(precaution)
		add(step.Verb, step.ID, ident.Cluster, step.Note.Text)
	}
	for _, o := range b.quiesced() {
		add(ScaleToZero, o.ID, ident.Cluster, "it is in the Quiesce setting")
	}
	for _, step := range b.admissionSteps {
		add(step.Verb, step.ID, ident.Cluster, cmp.Or(step.Note.Text, "puts that policy into effect"))
	}
	for _, o := range b.Going {
		actions = append(actions, b.actionFor(o))
		if b.getsDeadline(o) {
			add(SetDeadline, o.ID, b.releaseOf(o).ID, "after "+report.Span(b.longestDrain())+", nothing may hold up its drain")
		}
		if why := b.whyStripped(o); why != "" {
			add(StripFinalizer, o.ID, b.releaseOf(o).ID, why)
		}
	}
	b.eachHook(func(rel *release, hook helm.Hook, event helm.Event) {
		add(RunHook, b.scoped(hook.ID), rel.ID, fmt.Sprintf("it is a %s hook", event))
	})
	for _, rel := range b.byName {
		if o := b.toMarkAsLeftRunning(rel); o != nil {
			add(MarkRunning, o.ID, rel.ID, "its release is left running without its records")
		}
		for _, o := range b.toPin(rel) {
			add(Annotate, o.ID, rel.ID, "it has "+object.PolicyAnnotation+" only in the manifest")
		}
		if rel.Records > 0 {
			add(Annotate, rel.stored.Newest().ID, rel.ID, "it holds the journal from which a retry carries on")
		}
	}
	return actions
}

// scoped drops the namespace of an object whose kind is at cluster scope.
func (b *builder) scoped(id ident.Object) ident.Object {
	if resource, served := b.m.Resources[id.Kind]; served && !resource.Namespaced {
		id.Namespace = ""
	}
	return id
}

func (b *builder) actionFor(o *object.Object) Action {
	decision := b.Decisions[o]
	a := Action{Verb: Await, Object: o.ID, Release: decision.Release, Code: decision.Reason.Code, Reason: decision.Reason.String()}
	switch {
	case decision.Detach:
		if a.Verb = Detach; decision.WouldPrune != nil {
			a.Reason += "; it is detached, since its controller would otherwise delete " + decision.WouldPrune.ID.String()
		}
		return a
	case decision.Verb == policy.Delete:
		a.Verb = Delete
	}
	a.Data = b.m.Profile(o).IsData()
	if o.Storage.RetainedByTeardown && b.m.BoundTo(o) == nil { // it has no claim to speak for it
		a.Data, a.Volume = true, o.Storage.Handle
	}
	switch volume := b.m.VolumeOf(o); {
	case volume == nil:
	case b.Keeps(volume), !volume.Storage.GoesWithClaim():
		a.Reason += "; volume " + volume.Storage.Handle + " is retained"
	case volume.Storage.DeletedWithClaim, volume.Storage.RetainedByTeardown:
		a.Volume = volume.Storage.Handle
		a.Reason += "; volume " + a.Volume + " goes with it"
	default:
		a.Volume = volume.Storage.Handle
		a.Reason += "; volume " + a.Volume + " may go with it, since its reclaim policy is Delete"
	}
	if decision.LeavesDataOn != nil {
		a.Data = false
		a.Reason += "; its operator is told to leave its data on " + policy.VolumeText(decision.LeavesDataOn)
	}
	if takesAllWithStack(a) {
		a.Reason += "; all that it holds goes with it"
	}
	if decision.Orphan {
		a.Reason += "; what it owns is orphaned, since some of that may have to stay"
	}
	return a
}

func (b *builder) removals(actions []Action) []Removal {
	var removals []Removal
	for _, a := range actions {
		switch {
		case a.Verb == Detach:
			removals = append(removals, Removal{a.Object, "", a.Reason})
		case a.Data, takesAllWithStack(a), a.Verb == Delete && unexpected(a.Code), a.Verb == Await && b.isLostWithEnclosure(a):
			removals = append(removals, Removal{a.Object, a.Release, a.Reason})
		}
	}
	return removals
}

func takesAllWithStack(a Action) bool {
	return a.Code == policy.InStack && object.CascadesDelete(a.Object.Kind)
}

// isLostWithEnclosure reports whether a Namespace or a CRD takes along an object that somebody made by hand.
func (b *builder) isLostWithEnclosure(a Action) bool {
	o := b.m.Find(a.Object)
	if a.Code != policy.GoesWithHolder || len(o.Owners) > 0 {
		return false
	}
	return o.Applied || o.Custom()
}

// RemovesStrays reports whether anything goes with no release. Otherwise that entry of Releases stands only for precautions.
func (p Plan) RemovesStrays() bool {
	return slices.ContainsFunc(p.Actions, func(a Action) bool { return a.Release == ident.Cluster && a.Code != "" })
}
