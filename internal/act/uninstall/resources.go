package uninstall

import (
	"cmp"
	"context"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// ownResources is step 3: the release's custom resources and load balancers go while its pods still run.
func (p *pass) ownResources(ctx context.Context) (*Move, error) {
	if err := p.readInventory(ctx); err != nil {
		return nil, err
	}
	clients := p.clients
	for _, o := range p.mine {
		item, _ := p.rel.Item(o.ID)
		if traits := controllers.TraitsOf(o); item.LoadBalancer || traits.LoadBalancer || !kube.BuiltIn(o.ID.Kind) {
			clients = append(clients, client{object: o, delete: []*kube.Object{o}, stage: traits.Stage, own: true})
		}
	}
	orphans, err := p.leftByResources(ctx)
	if err != nil {
		return nil, err
	}
	for _, o := range orphans {
		clients = append(clients, client{object: o, delete: []*kube.Object{o}})
	}
	return p.clear(ctx, workflow.OwnResources, clients)
}

// resources is step 4: the rest goes in Helm's order, and is seen gone with its pods and volumes.
func (p *pass) resources(ctx context.Context) (*Move, error) {
	objects, err := p.unsheltered(ctx, where(p.mine, func(o *kube.Object) bool { return o.ID.Kind != kube.Namespace }))
	if err != nil {
		return nil, err
	}
	registered, err := p.registrations(ctx)
	if err != nil {
		return nil, err
	}
	claims, err := p.claims(ctx)
	if err != nil {
		return nil, err
	}
	objects = slices.Concat(objects, registered, claims, p.spentHooks(false))
	slices.SortStableFunc(objects, byKind)

	move := p.remove(workflow.Resources, objects)
	if move != nil && move.Do != nil {
		return p.sweep(move, registered), nil
	}
	// A claim waits for its pods, so those are the better thing to wait for, and to name.
	pods, err := p.awaitPods(ctx, workflow.Resources, append(p.workloads(), p.hookJobs()...))
	if pods != nil && move != nil {
		pods.Objects = append(pods.Objects, move.Objects...)
	}
	if pods != nil || move != nil || err != nil {
		return cmp.Or(pods, move), err
	}
	return p.awaitVolumes(ctx)
}

// sweep completes the move that deletes the manifest.
func (p *pass) sweep(move *Move, registered []*kube.Object) *Move {
	deleteAll := move.Do
	move.Do = func(ctx context.Context) error {
		if err := p.enter(ctx, workflow.Resources); err != nil {
			return err
		}
		return deleteAll(ctx)
	}
	move.Settle = slices.ContainsFunc(p.rel.Items, func(item release.Item) bool { return item.Aggregated })
	for _, o := range registered {
		move.Notes = append(move.Notes, report.Note{
			Kind: report.Changed, Release: p.ID, Object: o.ID.String(), Text: "in no manifest; deleted with the Service that it calls",
		})
	}
	return move
}

// registrations finds the webhook configurations and APIServices that the release made at run time.
// Left behind, they would fail other deletes for ever.
func (p *pass) registrations(ctx context.Context) ([]*kube.Object, error) {
	if !p.Brief.Backend {
		return nil, nil
	}
	foreign := func(backend snapshot.Backend) bool {
		item, listed := p.rel.Item(backend.Service)
		return !listed || !item.Current || slices.ContainsFunc(p.spared, func(o *kube.Object) bool { return o.ID == backend.Service })
	}
	var found []*kube.Object
	for _, kind := range kube.Registrations {
		err := p.Client.Scan(ctx, kube.Query{Kind: kind, Full: true}, func(o *kube.Object) {
			_, listed := p.rel.Item(o.ID)
			backends := snapshot.Digest(o).Backends
			if len(backends) > 0 && !slices.ContainsFunc(backends, foreign) &&
				!listed && o.Release() == "" && !release.HasPolicy(o) && fate.Untouchable(o) == "" {
				found = append(found, o)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
