package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// webhook is one webhook, or an APIService, whose Service goes.
type webhook struct {
	object.Backend
	registration *object.Object
	serving      *group
}

func (b *builder) webhooks() []webhook {
	var webhooks []webhook
	for _, registration := range b.m.OfKind(object.Registrations...) {
		for _, backend := range registration.Backends {
			if g := b.needed(b.m.Serving(backend.Service)); len(g.releases) > 0 {
				webhooks = append(webhooks, webhook{backend, registration, g})
			}
		}
	}
	return webhooks
}

func (h webhook) passage() string {
	if h.Conditional {
		return "may pass through " + h.registration.ID.String()
	}
	return "passes through " + h.registration.ID.String()
}

// covers reports whether a webhook's rules take in any of the operations on a kind.
func (h webhook) covers(r object.Resource, operations ...string) bool {
	if r.Kind == object.ValidatingWebhooks || r.Kind == object.MutatingWebhooks {
		return false // the API server never sends these to a webhook
	}
	otherScope := "Namespaced"
	if r.Namespaced {
		otherScope = "Cluster"
	}
	return slices.ContainsFunc(h.Rules, func(rule object.Rule) bool {
		otherVersion := len(rule.Versions) > 0 && !slices.Contains(rule.Versions, r.Version)
		return rule.Scope != otherScope && !otherVersion && rule.Covers(r.Kind.Group, r.Plural, operations...)
	})
}

// selects reports whether a webhook's selectors take in an object with these labels.
func (b *builder) selects(h webhook, id ident.Object, objectLabels labels.Set) bool {
	if h.Objects != nil && !h.Objects.Matches(objectLabels) {
		return false
	}
	if id.Kind != object.Namespace {
		id = object.Namespace.Object("", id.Namespace)
	}
	namespace := b.m.Find(id)
	if h.Namespaces == nil || namespace == nil {
		return true
	}
	return h.Namespaces.Matches(labels.Set(namespace.Labels))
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
	for _, h := range b.webhooks() {
		for _, kind := range kinds {
			b.beforeWebhook(h, b.m.Resources[kind], byKind[kind])
		}
	}
}

func (b *builder) beforeWebhook(h webhook, r object.Resource, objects []*object.Object) {
	if !h.FailsClosed || !h.covers(r, "DELETE", "UPDATE") {
		return
	}
	deletes := h.covers(r, "DELETE")
	for _, o := range objects {
		sent := deletes || len(o.Finalizers) > 0
		if sent && b.selects(h, o.ID, o.Labels) {
			b.weaklyBefore(b.removal(o), h.serving, "deleting its %s %s", o.ID, h.passage())
		}
	}
}
