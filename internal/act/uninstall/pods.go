package uninstall

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

const jobLabel = "job-name"

// workloads lists the manifest's objects that make pods, but for those that stay.
func (p *pass) workloads() []release.Item {
	return where(p.rel.Items, func(item release.Item) bool {
		return (item.Selector != "" || item.ID.Kind == kube.Job || item.ID.Kind == kube.CronJob) &&
			!slices.ContainsFunc(p.spared, func(o *kube.Object) bool { return o.ID == item.ID })
	})
}

// leftByResources lists the pods and load balancers that an operator made for custom resources that are now gone.
// Their controller may be out of scope, and then nobody else would wait for them.
func (p *pass) leftByResources(ctx context.Context) (left []*kube.Object, err error) {
	gone := map[ident.Object]bool{}
	namespaces := map[string]bool{}
	for _, item := range p.rel.Items {
		same := func(o *kube.Object) bool { return o.ID.Kind == item.ID.Kind && o.ID.Name == item.ID.Name }
		if !kube.BuiltIn(item.ID.Kind) && item.Current && !item.Keep && !slices.ContainsFunc(slices.Concat(p.mine, p.spared, p.hooks), same) {
			gone[item.ID], namespaces[item.ID.Namespace] = true, true
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		for _, kind := range []ident.Kind{kube.Ingress, kube.Service, kube.Pod} {
			err := p.Client.Scan(ctx, kube.Query{Kind: kind, Namespace: namespace}, func(o *kube.Object) {
				if len(o.Owners) > 0 && !slices.ContainsFunc(o.Owners, func(owner metav1.OwnerReference) bool {
					return !gone[kube.KindOf(owner.APIVersion, owner.Kind).Object(namespace, owner.Name)]
				}) {
					left = append(left, o)
				}
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return left, nil
}

// awaitPods waits for the pods of deleted workloads, and for their ReplicaSets and Jobs.
// Deleting them is left to the garbage collector. It would be quicker not to, but a controller manager
// whose cache still has the workload would replace them.
func (p *pass) awaitPods(ctx context.Context, phase workflow.Phase, workloads []release.Item) (*Move, error) {
	for _, makers := range []bool{true, false} {
		left, err := p.offspring(ctx, workloads, makers)
		if err != nil {
			return nil, err
		} else if len(left) > 0 {
			return &Move{Phase: phase, Objects: left}, nil
		}
	}
	return nil, nil
}

// offspring lists the workloads' pods or, if makers is set, the ReplicaSets and Jobs that make those.
func (j *Job) offspring(ctx context.Context, workloads []release.Item, makers bool) ([]*kube.Object, error) {
	found := make([][]*kube.Object, len(workloads))
	err := kube.Each(workloads, func(i int, w release.Item) error {
		q := kube.Query{Kind: kube.Pod, Namespace: w.ID.Namespace, Labels: w.Selector}
		switch {
		case makers && w.ID.Kind == kube.Deployment:
			q.Kind = kube.ReplicaSet
		case makers && w.ID.Kind == kube.CronJob:
			q.Kind = kube.Job
		case makers:
			return nil
		case w.ID.Kind == kube.Job || w.ID.Kind == kube.CronJob:
			q.Labels = jobLabel
		}
		return j.Client.Scan(ctx, q, func(o *kube.Object) {
			if descends(o, w.ID) {
				found[i] = append(found[i], o)
			}
		})
	})
	return slices.Concat(found...), err
}

// descends goes by the names in owner references, since the owners themselves are gone.
// A selector alone could match the pods of another release.
func descends(o *kube.Object, workload ident.Object) bool {
	for _, owner := range o.Owners {
		kind := kube.KindOf(owner.APIVersion, owner.Kind)
		suffix, prefixed := strings.CutPrefix(owner.Name, workload.Name+"-")
		switch {
		case kind == workload.Kind && owner.Name == workload.Name,
			prefixed && workload.Kind == kube.Deployment && kind == kube.ReplicaSet && suffix == o.Labels["pod-template-hash"],
			prefixed && workload.Kind == kube.CronJob && kind == kube.Job && len(suffix) >= 8 && strings.Trim(suffix, "0123456789") == "":
			return true
		}
	}
	return false
}
