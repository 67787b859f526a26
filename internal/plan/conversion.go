package plan

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
)

// beforeConversionWebhooks has a custom resource go before the webhook without which it cannot even be read.
func beforeConversionWebhooks(b *builder) {
	for _, o := range b.going {
		crd := b.m.Definition(o.ID.Kind)
		if o.Is(object.CRD) && len(b.m.Contents(o)) > 0 {
			crd = o
		}
		if crd == nil {
			continue
		}
		for _, backend := range crd.Backends {
			b.need(o, b.serving(backend.Service), reason{controllerTier, order.Finalizer, func() string {
				return fmt.Sprintf("its %s needs the conversion webhook behind %s", o.ID, backend.Service)
			}})
		}
	}
}

// beforeKindsGoDark keeps a conversion webhook for as long as it can, if some of the resources that it converts stay.
// Without it their kind cannot be listed. That would hold up every release that has such a resource, and every Namespace.
func beforeKindsGoDark(b *builder) {
	for _, crd := range b.m.OfKind(object.CRD) {
		if len(crd.Backends) == 0 || len(b.serving(crd.Backends[0].Service).units) == 0 {
			continue
		}
		staying := slices.DeleteFunc(slices.Clone(b.m.Contents(crd)), b.Goes)
		if len(staying) == 0 {
			continue
		}
		service := crd.Backends[0].Service
		why := reason{referenceTier, order.Finalizer, func() string {
			return fmt.Sprintf("%s stays, and cannot be read without the conversion webhook behind %s", staying[0].ID, service)
		}}
		for _, u := range b.releases() {
			if !slices.ContainsFunc(u.stored.Items, func(item helm.Item) bool {
				return b.m.Definition(item.ID.Kind) == crd || item.ID.Kind == object.Namespace
			}) {
				continue
			}
			for _, o := range b.m.Held(u.ID) {
				if b.toBeDeleted(o) && !slices.Contains(b.serving(service).units, u) {
					b.need(o, b.serving(service), why)
				}
			}
		}
	}
}
