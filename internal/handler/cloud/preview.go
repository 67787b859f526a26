package cloud

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// Preview is the AWS side of a teardown, as things stand before it.
type Preview struct {
	// Refusals is what deletion protection would refuse.
	Refusals []report.Cause `json:"refusals,omitempty"`
	// Notes warns of what would keep EKS from deleting the cluster, and says what could not be looked at.
	Notes []report.Note `json:"notes,omitempty"`
	// Controllers is what the cluster's controllers have made. What is not Held should go with its object.
	Controllers []Resource `json:"controllers,omitempty"`
	// Sweep is what the sweep removes if it is still there, and unused, once the cluster has gone.
	Sweep []Resource `json:"sweep,omitempty"`
	// Costs is the cluster's volumes, snapshots and log groups. Each goes on costing money unless its object is deleted.
	Costs []Resource `json:"costs,omitempty"`
	// Disposable is those of them that Ephemeral deletes. They are not in Costs.
	Disposable []Resource `json:"disposable,omitempty"`
}

// Preview only reads, and leaves the state as it is. The state is one that Plan has filled in.
// It returns an error only if the context has ended.
func (s *Steps) Preview(ctx context.Context, state *workflow.State) (Preview, error) {
	checked := &workflow.State{Target: state.Target, Cloud: state.Cloud}
	if err := s.CheckProtection(ctx, checked); err != nil {
		return Preview{}, err
	}
	p := Preview{Refusals: checked.Causes, Notes: checked.Notes}
	if !clusterGoes(state.Target) {
		return p, nil
	}
	account := s.account(state)
	find := func(what string, wanted leftover.Search, kinds []leftover.Kind) []Resource {
		listing, err := account.Find(ctx, wanted, kinds...)
		if p.Notes = append(p.Notes, listing.Unchecked...); err != nil {
			p.Notes = append(p.Notes, report.Note{Kind: report.Unchecked, Text: awsx.CouldNot("look for "+what, err).Detail})
		}
		return listing.Resources
	}
	p.Controllers = find("what the cluster's controllers have made", search(state), controllerKinds)
	found := s.findData(ctx, state)
	p.Costs, p.Disposable, p.Notes = found.staying, found.disposable, append(p.Notes, found.notes...)
	if s.Sweep.Mode == settings.SweepDelete {
		afterwards, kinds := s.afterwards(ctx, state)
		p.Sweep = slices.DeleteFunc(find("what the sweep would remove", afterwards, kinds), notForTheSweep)
		for i := range p.Sweep {
			p.Sweep[i].Held, p.Sweep[i].HeldBy = false, "" // the cluster that uses it will have gone
		}
	}
	return p, ctx.Err()
}

// afterwards is the search that the sweep will make.
func (s *Steps) afterwards(ctx context.Context, state *workflow.State) (leftover.Search, []leftover.Kind) {
	cluster, _, _ := s.account(state).Observe(ctx, state.Target.ClusterName) // the search meets, and reports, the same failures
	cluster.VPC = cmp.Or(s.Sweep.VPC, cluster.VPC)
	classes := []leftover.Class{leftover.Network}
	if state.Target.Settings.Leftovers == settings.LeftoversDelete {
		classes = append(classes, leftover.Launch)
	}
	return leftover.Search{Cluster: cluster, Gone: true, VPCGoes: s.Sweep.VPCGoes && !s.retainsVPC(ctx, state)}, leftover.Kinds(classes...)
}

// retainsVPC reports whether the deployed stack is known to keep the sweep's VPC, whatever the synth saw.
func (s *Steps) retainsVPC(ctx context.Context, state *workflow.State) bool {
	stack, err := deployed.Read(ctx, cloudformation.NewFromConfig(s.config), state.Target.StackID)
	if err != nil {
		return false
	}
	fate, _ := stack.FateOf(ctx, s.Sweep.VPC, deployed.VPCTypes) // a preview rather shows too much
	return fate == deployed.Stays
}

// notForTheSweep is true of what has no tie to the cluster, and of an interface that goes with its node or its load balancer.
func notForTheSweep(r Resource) bool {
	return r.Foreign || r.Kind == leftover.Interface && (r.Held || r.Going)
}
