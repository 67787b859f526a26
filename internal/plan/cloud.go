package plan

import (
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// cloud is what the steps in AWS need to know about the cluster.
func (b *builder) cloud() workflow.Cloud {
	c := workflow.Cloud{Held: b.keptHandles()}
	for _, o := range b.Volumes {
		switch {
		case b.Goes(o) && (o.Storage.DeletedWithClaim || o.Storage.RetainedByTeardown):
		case o.Is(object.PV):
			c.Volumes = append(c.Volumes, o.Storage.Handle)
		default:
			c.Snapshots = append(c.Snapshots, o.Storage.Handle)
		}
	}
	going, staying := b.balancers()
	c.Going = lists.Union(going)
	if b.all() {
		c.Held = lists.Union(c.Held, staying)
		for _, pool := range lists.Only(b.m.OfKind(controllers.NodePool), b.Keeps) {
			c.HeldNodePools = append(c.HeldNodePools, pool.ID.Name)
		}
	}
	return c
}

// balancers names the load balancers in AWS, as their tags do.
func (b *builder) balancers() (going, staying []string) {
	for _, o := range b.m.Objects {
		switch profile := b.m.Profile(o); {
		case !profile.LoadBalancer, profile.Follows:
		case b.LosesBalancer(b.m, o):
			going = append(going, controllers.BalancerID(o))
		default:
			staying = append(staying, controllers.BalancerID(o))
		}
	}
	return going, staying
}

// Volumes says, for each volume and snapshot in scope, what to report if its object turns out to have gone.
func (p Plan) Volumes() []report.Note {
	var notes []report.Note
	for _, o := range p.b.Volumes {
		note := report.Note{Kind: report.Changed, Object: o.ID.String(), Text: "gone, and so is " + policy.VolumeText(o)}
		switch {
		case !o.Storage.MayBeDeletedWithClaim:
			note.Text = "gone, but " + policy.VolumeText(o) + " is retained"
		case !o.Storage.DeletedWithClaim:
			note.Text = "gone, and its driver may have deleted " + policy.VolumeText(o)
		case len(p.b.toStrip(o)) > 0:
			note.Text = "gone, but " + policy.VolumeText(o) + " may remain, since a finalizer was stripped"
		}
		notes = append(notes, note)
	}
	return notes
}
