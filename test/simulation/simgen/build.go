package simgen

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// placed is an object to create.
type placed struct {
	manager  string
	manifest sim.Manifest
	owner    ident.Object
	// derive, if set, makes the manifest from the owner, which then does not own it.
	derive func(*sim.Object) sim.Manifest
}

// Fill creates the scenario's objects in any cluster, and gives the stand-ins that have to run there.
func (s *Scenario) Fill(w sim.World) ([]sim.StandIn, error) {
	// Containers come first, owners before what they own, and webhooks last.
	var stages [4][]placed
	for _, p := range s.objects {
		stage := sim.CreationOrder(p.manifest)
		if stage > 1 || p.owner.Name != "" {
			stage++
		}
		stages[stage] = append(stages[stage], p)
	}
	if err := create(w, slices.Concat(stages[:3]...)); err != nil {
		return nil, err
	}
	for _, pair := range s.adoptions {
		if err := sim.Adopt(w, w.Get(pair[0]), w.Get(pair[1])); err != nil {
			return nil, fmt.Errorf("give %s an owner: %w", pair[0], err)
		}
	}
	return s.standIns, create(w, stages[3])
}

func create(w sim.World, objects []placed) error {
	for _, p := range objects {
		m := p.manifest
		if p.derive != nil {
			m = p.derive(w.Get(p.owner))
		} else if p.owner.Name != "" {
			m = m.OwnedBy(w.Get(p.owner))
		}
		if _, err := w.Create(p.manager, m); err != nil {
			return fmt.Errorf("create %s: %w", m.ID(), err)
		}
	}
	return nil
}

// Simulate builds the scenario in a simulated cluster, and lets that settle.
func (s *Scenario) Simulate(t testing.TB) *sim.Cluster {
	c := sim.New(t)
	for _, prepare := range s.before {
		prepare(c)
	}
	standIns, err := s.Fill(c)
	require.NoError(t, err)
	c.Run(standIns...)
	c.Settle()
	for _, finish := range s.after {
		finish(c)
		c.Settle()
	}
	return c
}

// Disturb starts what happens while the teardown runs: late arrivals, and faults of the API.
func (s *Scenario) Disturb(c *sim.Cluster) {
	c.Run(s.arrivals...)
	for _, fault := range s.faults {
		c.Inject(fault)
	}
}
