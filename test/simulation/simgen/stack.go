package simgen

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// GenerateInStack is Generate, where the stack itself applied some of the objects that are in no release.
func GenerateInStack(seed uint64) *Scenario {
	s, random := Generate(seed), rand.New(rand.NewPCG(seed, 3))
	s.Manifests = []ident.Manifest{{Name: "Applied0"}}
	for _, p := range s.objects {
		if !s.mayBeApplied(p) {
			continue
		}
		// Topics are rare, so the stack has all of them.
		if isTopic := s.Facts[p.manifest.ID()].LivesOn.Name != ""; random.IntN(2) == 0 && !isTopic {
			continue
		}
		if random.IntN(2) == 0 {
			s.Manifests = append(s.Manifests, ident.Manifest{Name: fmt.Sprint("Applied", len(s.Manifests)), Retained: random.IntN(12) == 0})
		}
		last := &s.Manifests[len(s.Manifests)-1]
		last.Objects = append(last.Objects, p.manifest.ID())
		s.Facts[p.manifest.ID()].Kept = last.Retained
	}
	return s
}

// mayBeApplied reports whether a stack could hold an object: a Namespace, or something that was applied with kubectl
// and is a custom resource, a load balancer or one of appliedKinds.
func (s *Scenario) mayBeApplied(p placed) bool {
	if p.owner.Name != "" || !s.StackCreated.IsZero() {
		return false
	}
	id := p.manifest.ID()
	fact := s.Facts[id]
	switch {
	case fact == nil, fact.Release != "", fact.Kept:
		return false
	case slices.ContainsFunc(s.Controllers, func(c *Controller) bool { return c.Driver != "" && slices.Contains(c.Support, id) }):
		return false // nothing would tie it to the rest of its driver
	case id.Kind == object.Namespace:
		return true
	}
	return p.manager == byKubectl && (fact.LoadBalancer || slices.Contains(appliedKinds, id.Kind) || !object.BuiltIn(id.Kind))
}

var appliedKinds = []ident.Kind{object.PV, object.PVC, object.Deployment, object.StatefulSet, object.CRD}
