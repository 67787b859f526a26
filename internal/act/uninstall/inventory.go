package uninstall

import (
	"context"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// readInventory fills in p.mine, p.spared and p.hooks from the live cluster.
func (p *pass) readInventory(ctx context.Context) error {
	var ids []ident.Object
	for _, item := range p.rel.Items {
		ids = append(ids, item.ID)
	}
	for _, hook := range p.rel.Hooks {
		ids = append(ids, hook.ID)
	}
	if len(p.rel.Records) == 0 && p.ID != ident.Cluster {
		ids = append(ids, kube.Namespace.Object("", p.ID.Namespace())) // which outlives the records
	}
	live := make([]*kube.Object, len(ids))
	err := kube.Each(ids, func(i int, id ident.Object) (err error) {
		live[i], err = p.Client.Get(ctx, id)
		if item, _ := p.rel.Item(id); item.Keep && p.ownWebhookGone(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, kind := range p.Brief.Unlisted {
		err := p.Client.Scan(ctx, kube.Query{Kind: kind}, func(o *kube.Object) {
			if p.rel.Holds(o) {
				live = append(live, o)
			}
		})
		if err != nil {
			return err
		}
	}

	seen := map[ident.Object]bool{}
	for _, o := range live {
		if o != nil && !seen[o.ID] {
			seen[o.ID] = true
			p.sort(o)
		}
	}
	slices.SortStableFunc(p.mine, byKind)
	return nil
}

func byKind(a, b *kube.Object) int { return release.CompareKinds(a.ID.Kind, b.ID.Kind) }

func (p *pass) sort(o *kube.Object) {
	_, listed := p.rel.Item(o.ID)
	held := p.rel.Holds(o)
	if !held && p.rel.IsHook(o) {
		p.hooks = append(p.hooks, o)
		return
	} else if !held && !listed {
		return
	}
	why := p.policy.Spares(p.rel, o)
	if traits := controllers.TraitsOf(o); why == "" && !o.Deleting() {
		why = p.propping[o.UID]
		if p.blind && traits.Data && traits.Stage > 0 {
			why = "what needs it could not be checked"
		}
	}
	if why != "" {
		p.spared = append(p.spared, o)
		p.keep(o, why)
		return
	}
	p.mine = append(p.mine, o)
}

// unsheltered drops the Namespaces and CRDs whose deletion would take along something that stays.
func (p *pass) unsheltered(ctx context.Context, objects []*kube.Object) ([]*kube.Object, error) {
	var doomed []*kube.Object
	for _, o := range objects {
		why, err := p.shelters(ctx, o)
		if o.ID.Kind == kube.CRD && p.ownWebhookGone(err) {
			why, err = "its objects can no longer be listed, so some may have to stay", nil
		}
		switch {
		case err != nil:
			return nil, err
		case why != "":
			p.keep(o, why)
		default:
			doomed = append(doomed, o)
		}
	}
	return doomed, nil
}

func (p *pass) shelters(ctx context.Context, o *kube.Object) (string, error) {
	if !kube.Container(o.ID.Kind) || o.Deleting() {
		return "", nil
	}
	s, err := p.contents(ctx, o, p.rel)
	if err != nil {
		return "", err
	}
	return p.policy.Shelters(s, o.ID), nil
}

// contents reads what is in a Namespace, or of a CRD's kind.
func (j *Job) contents(ctx context.Context, container *kube.Object, known *release.Release) (*snapshot.Snapshot, error) {
	if container.ID.Kind == kube.Namespace {
		return j.TakePart(ctx, snapshot.Part{Namespace: container.ID.Name, Known: known})
	}
	crd, err := j.Client.GetFull(ctx, container.ID)
	if err != nil {
		return nil, err
	} else if crd == nil {
		return nil, kube.ErrChanged
	}
	kind := ident.Kind{Group: crd.Text("spec", "group"), Kind: crd.Text("spec", "names", "kind")}
	s, err := j.TakePart(ctx, snapshot.Part{Kinds: []ident.Kind{kind}, Known: known})
	if err != nil {
		return nil, err
	}
	var resource kube.Resource
	resource.Group, resource.Resource = kind.Group, crd.Text("spec", "names", "plural")
	s.Resources = map[ident.Kind]kube.Resource{kind: resource}
	return s, nil
}
