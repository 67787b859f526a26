package uninstall

import (
	"context"
	"math"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// client is an object that must be gone before the release's pods are.
type client struct {
	object *kube.Object
	// delete is how to get rid of it. If that is empty, it is already going.
	delete []*kube.Object
	stage  int
	// own is set if it goes by way of the release's own objects, and stray if it is in no release.
	own, stray bool
}

// strays is step 1: what needs this release and is not its own goes while it still runs.
func (p *pass) strays(ctx context.Context) (*Move, error) {
	unforeseen, err := p.findClients(ctx)
	if p.blind = p.ownWebhookGone(err); err != nil && !p.blind {
		return nil, err
	}
	if len(unforeseen) > 0 {
		return &Move{Phase: workflow.Strays, Replan: true, Objects: unforeseen}, nil
	}
	// A stray of a later stage than the release's own objects has to wait for those.
	limit := math.MaxInt
	for _, c := range p.clients {
		if c.own {
			limit = min(limit, c.stage)
		}
	}
	return p.clear(ctx, workflow.Strays, where(p.clients, func(c client) bool { return !c.own && c.stage <= limit }))
}

// findClients fills in p.clients, and gives the objects that are in the way and that it may not remove.
func (p *pass) findClients(ctx context.Context) (unforeseen []*kube.Object, err error) {
	var kinds []ident.Kind
	for _, duty := range p.Brief.Duties {
		if !slices.Contains(kinds, duty.Kind) {
			kinds = append(kinds, duty.Kind)
		}
	}
	if len(kinds) == 0 {
		return nil, nil
	}
	s, err := p.TakePart(ctx, snapshot.Part{
		Kinds: kinds, Known: p.rel, Named: slices.Concat(p.policy.Skipped, p.Brief.Early),
		Matters: func(o *snapshot.Object) bool { return len(fate.Duties(p.Brief, o.Object)) > 0 },
	})
	if err != nil {
		return nil, err
	}
	for _, o := range s.Objects {
		duties := where(fate.Duties(p.Brief, o.Object), func(d workflow.Duty) bool {
			return d.Controller != controllers.CSI.Name || slices.Contains(p.Brief.Drivers, s.DriverOf(o))
		})
		if len(duties) > 0 && !p.admit(s, o, duties) {
			unforeseen = append(unforeseen, o.Object)
		}
	}
	return unforeseen, nil
}

// admit sorts one object, and reports whether this release can deal with it.
func (p *pass) admit(s *snapshot.Snapshot, o *snapshot.Object, duties []workflow.Duty) bool {
	plays := func(part workflow.Part) bool {
		return slices.ContainsFunc(duties, func(d workflow.Duty) bool { return d.Part == part })
	}
	serves := plays(workflow.Serves)
	v := p.policy.Judge(s, o)
	c := client{object: o.Object, stage: controllers.TraitsOf(o.Object).Stage, own: v.Holder == p.ID}
	switch {
	case v.Fate == fate.Blocks || v.Fate == fate.Kept:
		if c.own {
			p.propping[v.Root.UID] = v.Why
		}
		return v.Fate == fate.Kept || !serves
	case v.Fate == fate.Ignored:
		if o.ID.Kind == kube.Volume && o.BoundUID != "" && s.ClaimOf(o) == nil {
			p.kept = append(p.kept, fate.VolumeNote(o))
		}
		return true
	case c.own && goesLate(v.Root.ID.Kind), v.Fate == fate.Held && kube.Container(v.Root.ID.Kind):
		return true
	case v.Fate == fate.Going:
		if v.Holder != "" && !c.own && !serves {
			return true
		}
	case v.Fate == fate.Held && (c.own || serves && slices.Contains(p.Brief.Early, v.Holder) && !goesLate(v.Root.ID.Kind)):
		c.delete = []*kube.Object{v.Root.Object}
	case v.Fate == fate.Held:
		return !serves
	case v.Fate == fate.Stray && !serves && !plays(workflow.Clears):
		return true
	default:
		c.own, c.stray = false, v.Fate == fate.Stray
		for _, doomed := range v.Delete {
			c.delete = append(c.delete, doomed.Object)
		}
	}
	p.clients = append(p.clients, c)
	return true
}

// goesLate reports whether a kind cannot go while the release's pods run, or is what runs them.
func goesLate(kind ident.Kind) bool {
	return kube.Container(kind) || kind == kube.Claim || kind == kube.Volume || slices.Contains(kube.LongRunning, kind)
}

// clear removes the earliest stage of some clients. It gives nil if there are none.
func (p *pass) clear(ctx context.Context, phase workflow.Phase, clients []client) (*Move, error) {
	if len(clients) == 0 {
		return nil, nil
	}
	first := slices.MinFunc(clients, func(a, b client) int { return a.stage - b.stage }).stage
	var doomed, going []*kube.Object
	var notes []report.Note
	seen := map[ident.Object]bool{}
	sweep := false
	for _, c := range where(clients, func(c client) bool { return c.stage == first }) {
		going = append(going, c.object)
		for _, o := range where(c.delete, func(o *kube.Object) bool { return !o.Deleting() && !seen[o.ID] }) {
			seen[o.ID] = true
			doomed = append(doomed, o)
			sweep = sweep || c.stray || c.own
			if _, detached := controllers.GitOps[o.ID.Kind]; c.stray && !detached {
				notes = append(notes, report.Note{Kind: report.Changed, Object: o.ID.String(), Text: "in no release; deleted with " + string(p.ID)})
			}
		}
	}
	if move := p.remove(phase, doomed); move != nil {
		move.Sweep, move.Notes = sweep, append(move.Notes, notes...)
		return move, nil
	}
	if move, err := p.unstallDrain(ctx, phase, going); move != nil || err != nil {
		return move, err
	}
	return &Move{Phase: phase, Objects: going}, nil
}
