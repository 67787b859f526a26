package uninstall

import (
	"context"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// records is step 6. The records go last, since they are all that a retry has to go by.
// Only the Namespace that holds them goes later, and is then found by its annotation.
func (p *pass) records(ctx context.Context) (*Move, error) {
	namespaces, err := p.unsheltered(ctx, where(p.mine, func(o *kube.Object) bool {
		return o.ID.Kind == kube.Namespace && (o.ID.Name != p.ID.Namespace() || len(p.rel.Records) == 0)
	}))
	if err != nil {
		return nil, err
	}
	if move := p.remove(workflow.Records, namespaces); move != nil {
		return move, nil
	}
	move := p.remove(workflow.Records, p.rel.Records)
	if move == nil || move.Do == nil {
		return move, nil
	}
	move.Sweep, move.Notes = false, p.kept
	move.Do = func(ctx context.Context) error {
		if err := p.pinKept(ctx); err != nil {
			return err
		}
		// Oldest first, so that the journal outlives the rest.
		for _, record := range move.Objects {
			if err := p.Client.Delete(ctx, record, kube.Deletion{}); err != nil {
				return err
			}
		}
		return nil
	}
	return move, nil
}

// pinKept puts the resource policy on objects that have it only in the manifest. Once the records are
// gone they would otherwise look like what an interrupted uninstall left behind.
func (p *pass) pinKept(ctx context.Context) error {
	return kube.Each(p.spared, func(_ int, o *kube.Object) error {
		if !p.rel.Holds(o) || !p.rel.Keeps(o) || release.HasPolicy(o) {
			return nil
		}
		return p.Client.Annotate(ctx, o, release.PolicyAnnotation, "keep")
	})
}
