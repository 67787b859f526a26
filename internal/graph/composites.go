package graph

import (
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// indexComposites relates Crossplane's claims to their composites. A claim has a namespace and its composite has none,
// so no owner reference can tie them. Crossplane deletes the composite with the claim all the same.
func (m *Model) indexComposites() {
	m.composites = map[*object.Object]*object.Object{}
	for _, o := range m.custom {
		if claim := m.ClaimOf(o); claim != nil {
			m.composites[claim] = o
		}
	}
}

// CompositeOf is the resource that a controller deletes with a claim, or nil.
func (m *Model) CompositeOf(claim *object.Object) *object.Object { return m.composites[claim] }

// ClaimOf is the inverse of CompositeOf.
func (m *Model) ClaimOf(composite *object.Object) *object.Object {
	if composite.ClaimedBy.Name == "" {
		return nil
	}
	return m.byID[composite.ClaimedBy]
}

// holderOfClaim is the release that holds a composite's claim. A composite that has outlived its claim is in no release.
func (m *Model) holderOfClaim(composite *object.Object) ident.Release {
	if composite.ClaimedBy.Name != "" && composite.Terminating() {
		return m.ListedBy(composite.ClaimedBy)
	}
	return m.holder[m.ClaimOf(composite)]
}
