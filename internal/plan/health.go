package plan

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// health is the state of a finalizer's controller, from the least worrying to the most.
type health int

const (
	// unidentified means that the controller may run outside the cluster, or be any of several with broad grants.
	unidentified health = iota
	running
	stopped
	unserved
)

// finalizerState is one finalizer of an object, and who should remove it.
type finalizerState struct {
	finalizer string
	// known is set if the table knows the finalizer.
	known  bool
	health health
	// controller names the release or the workload, and release is set only if it is a release.
	controller    string
	release       ident.Release
	ready, wanted int64
}

func (s finalizerState) down() bool { return s.health >= stopped }

// hopeless leaves out an unknown finalizer that nothing here serves. Its controller may run outside the cluster.
func (s finalizerState) hopeless() bool {
	return s.health == stopped || s.health == unserved && s.known
}

func (s finalizerState) readiness() string {
	if s.controller == "" {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.ready, s.wanted)
}

// finalizers looks up the controller of each of an object's finalizers, apart from Kubernetes' own and those that are to be stripped.
func (b *builder) finalizers(o *object.Object) []finalizerState {
	var states []finalizerState
	for _, cleanup := range b.m.Profile(o).Cleanups {
		finalizer := cleanup.Finalizer
		if i := slices.IndexFunc(o.Finalizers, controllers.OfDriver); o.Is(object.PV) && finalizer == "" && i >= 0 {
			finalizer = o.Finalizers[i]
		}
		if finalizer != "" && !slices.Contains(b.toStrip(o), finalizer) && finalizer != b.idleFinalizer(o) {
			s := b.stateOf(o, cleanup)
			s.finalizer, s.known = finalizer, cleanup.Controller != nil
			states = append(states, s)
		}
	}
	return states
}

func (b *builder) stateOf(o *object.Object, cleanup controllers.Match) finalizerState {
	sure, possible := b.m.Controllers(o, cleanup)
	if delegates := b.m.Delegates(sure, cleanup); delegates.IsForWorkloads() {
		sure = delegates
	}
	if !sure.IsForWorkloads() {
		external := cleanup.Controller != nil && cleanup.Controller.External
		hidden := slices.ContainsFunc(slices.Concat(object.Passive, object.RunsPods), func(kind ident.Kind) bool { return b.m.GapFor(kind) != nil })
		if external || hidden || len(possible.Workloads) > 0 {
			return finalizerState{}
		}
		return finalizerState{health: unserved}
	}

	first := sure.Workloads[0]
	s := finalizerState{health: stopped, controller: b.m.Name(first), release: b.m.Home(first.Object).OrNone()}
	for _, w := range sure.Workloads {
		if b.m.Name(w) == s.controller {
			s.ready, s.wanted = s.ready+w.Pod.Ready, s.wanted+w.Pod.Wanted
		}
		if w.Pod.Ready > 0 || w.Is(object.CronJob) {
			s.health = running
		}
	}
	return s
}

// likeliestFinalizer is that of the finalizer that is most likely to hold an object.
func (b *builder) likeliestFinalizer(o *object.Object) finalizerState {
	var worst finalizerState
	for _, s := range b.finalizers(o) {
		if worst.finalizer == "" || s.health > worst.health {
			worst = s
		}
	}
	if worst.finalizer == "" && len(o.Finalizers) > 0 {
		worst.finalizer = o.Finalizers[0]
	}
	return worst
}
