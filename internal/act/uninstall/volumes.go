package uninstall

import (
	"context"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/decide/fate"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// claimStems lists the name stems of the claims that the release's StatefulSets make.
func (p *pass) claimStems() (stems []ident.Object) {
	for _, set := range p.workloads() {
		for _, template := range set.ClaimTemplates {
			if set.Current {
				stems = append(stems, snapshot.ClaimStem(set.ID, template))
			}
		}
	}
	return stems
}

// claims lists the StatefulSets' claims that go: by the Data setting, or by a set's own retention policy.
func (p *pass) claims(ctx context.Context) (claims []*kube.Object, err error) {
	for _, stem := range p.claimStems() {
		err := p.Client.Scan(ctx, kube.Query{Kind: kube.Claim, Namespace: stem.Namespace}, func(o *kube.Object) {
			ownedBySet := slices.ContainsFunc(p.workloads(), func(set release.Item) bool { return descends(o, set.ID) })
			free := len(o.Owners) == 0 && o.Release() == "" && !release.HasPolicy(o) && fate.Untouchable(o) == ""
			if snapshot.StemOf(o.ID) == stem && (ownedBySet || free && p.policy.Data == settings.DataDelete) {
				claims = append(claims, o)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return claims, nil
}

// awaitVolumes waits for the volumes of the claims that went, and reports those that are retained.
func (p *pass) awaitVolumes(ctx context.Context) (*Move, error) {
	stems := p.claimStems()
	if len(stems) == 0 && !slices.ContainsFunc(p.rel.Items, func(item release.Item) bool { return item.ID.Kind == kube.Claim }) {
		return nil, nil
	}
	var volumes []*snapshot.Object
	err := p.Client.Scan(ctx, kube.Query{Kind: kube.Volume, Full: true}, func(o *kube.Object) {
		volume := snapshot.Digest(o)
		if _, listed := p.rel.Item(volume.Bound); listed || slices.Contains(stems, snapshot.StemOf(volume.Bound)) {
			volumes = append(volumes, volume)
		}
	})
	if err != nil {
		return nil, err
	}
	var going []*kube.Object
	for _, volume := range volumes {
		claim, err := p.Client.Get(ctx, volume.Bound)
		switch {
		case err != nil:
			return nil, err
		case claim != nil && (claim.UID == volume.BoundUID || volume.BoundUID == ""):
		case volume.Reclaimed:
			going = append(going, volume.Object)
		default:
			p.kept = append(p.kept, fate.VolumeNote(volume))
		}
	}
	if len(going) == 0 {
		return nil, nil
	}
	return &Move{Phase: workflow.Resources, Objects: going}, nil
}
