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
		case b.Goes(o) && (o.Storage.Reclaimed || o.Storage.Retained):
		case o.Is(object.PV):
			c.Volumes = append(c.Volumes, o.Storage.Handle)
		default:
			c.Snapshots = append(c.Snapshots, o.Storage.Handle)
		}
	}
	for _, o := range b.m.Objects {
		profile := b.m.Profile(o)
		switch balancer := profile.LoadBalancer && !profile.Follows; {
		case balancer && b.Goes(o):
			c.Going = append(c.Going, controllers.Stack(o))
		case balancer && b.all():
			c.Held = append(c.Held, controllers.Stack(o))
		case o.Is(controllers.NodePool) && b.all() && b.Keeps(o):
			c.HeldNodePools = append(c.HeldNodePools, o.ID.Name)
		}
	}
	c.Going, c.Held = lists.Union(c.Going), lists.Union(c.Held)
	return c
}

// Volumes says, for each volume and snapshot in scope, what to report if its object turns out to have gone.
func (p Plan) Volumes() []report.Note {
	var notes []report.Note
	for _, o := range p.b.Volumes {
		note := report.Note{Kind: report.Changed, Object: o.ID.String(), Text: "gone, and so is " + policy.VolumeText(o)}
		switch {
		case !o.Storage.MayBeReclaimed:
			note.Text = "gone, but " + policy.VolumeText(o) + " is retained"
		case !o.Storage.Reclaimed:
			note.Text = "gone, and its driver may have deleted " + policy.VolumeText(o)
		case len(p.b.toStrip(o)) > 0:
			note.Text = "gone, but " + policy.VolumeText(o) + " may remain, since a finalizer was stripped"
		}
		notes = append(notes, note)
	}
	return notes
}
