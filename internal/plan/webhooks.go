package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// gate is a webhook or an APIService whose Service goes, and without which the requests that it is sent would fail.
type gate struct {
	object.Backend
	registration *object.Object
	serving      *group
}

func (b *builder) gates() []gate {
	var gates []gate
	for _, registration := range b.m.OfKind(object.Registrations...) {
		for _, backend := range registration.Backends {
			if g := b.serving(backend.Service); backend.FailsClosed && len(g.units) > 0 {
				gates = append(gates, gate{backend, registration, g})
			}
		}
	}
	return gates
}

func (g gate) passage() string {
	if g.Conditional {
		return "may pass through " + g.registration.ID.String()
	}
	return "passes through " + g.registration.ID.String()
}

// covers reports whether a gate's rules take in any of the operations on a kind.
func (g gate) covers(r object.Resource, operations ...string) bool {
	if r.Kind == object.ValidatingWebhooks || r.Kind == object.MutatingWebhooks {
		return false // the API server never sends these to a webhook
	}
	otherScope := "Namespaced"
	if r.Namespaced {
		otherScope = "Cluster"
	}
	return slices.ContainsFunc(g.Rules, func(rule object.Rule) bool {
		otherVersion := len(rule.Versions) > 0 && !slices.Contains(rule.Versions, r.Version)
		return rule.Scope != otherScope && !otherVersion && rule.Covers(r.Kind.Group, r.Plural, operations...)
	})
}

// selects reports whether a gate's selectors take in an object with these labels.
func (b *builder) selects(g gate, id ident.Object, objectLabels labels.Set) bool {
	if g.Objects != nil && !g.Objects.Matches(objectLabels) {
		return false
	}
	if id.Kind != object.Namespace {
		id = object.Namespace.Object("", id.Namespace)
	}
	namespace := b.m.Find(id)
	if g.Namespaces == nil || namespace == nil {
		return true
	}
	return g.Namespaces.Matches(labels.Set(namespace.Labels))
}

// beforeWebhooks has an object go before a webhook or an APIService that its removal would really be sent to, and
// could really fail on. To remove a finalizer is an update.
func beforeWebhooks(b *builder) {
	byKind := map[ident.Kind][]*object.Object{}
	var kinds []ident.Kind
	for _, o := range b.going {
		if byKind[o.ID.Kind] == nil {
			kinds = append(kinds, o.ID.Kind)
		}
		byKind[o.ID.Kind] = append(byKind[o.ID.Kind], o)
	}
	for _, g := range b.gates() {
		for _, kind := range kinds {
			b.beforeGate(g, b.m.Resources[kind], byKind[kind])
		}
	}
}

func (b *builder) beforeGate(g gate, r object.Resource, objects []*object.Object) {
	if !g.covers(r, "DELETE", "UPDATE") {
		return
	}
	deletes := g.covers(r, "DELETE")
	for _, o := range objects {
		sent := deletes || len(o.Finalizers) > 0
		if sent && b.selects(g, o.ID, o.Labels) {
			b.hint(o, g.serving, func() string { return fmt.Sprintf("deleting its %s %s", o.ID, g.passage()) })
		}
	}
}

// hooksBeforeWebhooks has a release go before a webhook that the pod of one of its hooks has to pass. A service mesh,
// for example, would give that pod a sidecar that cannot start once the mesh has gone.
func hooksBeforeWebhooks(b *builder) {
	gates := slices.DeleteFunc(b.gates(), func(g gate) bool { return !g.covers(b.m.Resources[object.Pod], "CREATE") })
	for _, u := range b.releases() {
		for _, hook := range slices.Concat(b.hooksDue(u, helm.PreDelete), b.hooksDue(u, helm.PostDelete)) {
			for _, g := range gates {
				if hook.Runs() && b.selects(g, hook.ID, hook.PodLabels()) {
					b.hookBeforeGate(u, hook, g)
				}
			}
		}
	}
}

func (b *builder) hookBeforeGate(u *unit, hook helm.Hook, g gate) {
	for _, to := range g.serving.units {
		b.edge(u, to, reason{evidenceTier, order.Evidence, func() string {
			return fmt.Sprintf("the pod of its hook %s %s", hook.ID, g.passage())
		}})
	}
}
