package cloud

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// CheckProtection refuses if a cluster that is going or a load balancer that would go has deletion
// protection, and otherwise goes on to Quiesce. It also warns of what will keep EKS from deleting the cluster.
// It changes nothing.
//
// The load balancer controller switches off a protection that no annotation asked for, and deletes the
// load balancer. So this check is all that upholds one set in the console.
func (s *Steps) CheckProtection(ctx context.Context, state *workflow.State) error {
	return s.run(ctx, state, func(ctx context.Context, state *workflow.State) {
		causes := slices.Concat(s.protectedCluster(ctx, state), s.protectedBalancers(ctx, state))
		state.Note(s.attachedToCluster(ctx, state)...)
		proceed(state, workflow.Quiesce, causes)
	})
}

// clusterGoes reports whether the cluster is emptied in order to be deleted.
func clusterGoes(target workflow.Target) bool {
	return target.Settings.Scope == settings.ScopeAll || target.OwnsCluster
}

func (s *Steps) protectedCluster(ctx context.Context, state *workflow.State) []report.Cause {
	target := state.Target
	if !clusterGoes(target) || state.Cloud.ClusterGone {
		return nil
	}
	cluster, err := s.account(state).DescribeCluster(ctx, target.ClusterName)
	switch {
	case err != nil:
		return []report.Cause{awsx.CouldNot("check the cluster's deletion protection", err)}
	case cluster == nil || !aws.ToBool(cluster.DeletionProtection):
		return nil
	}
	return []report.Cause{{
		Code:   report.DeletionProtected,
		Object: "Cluster " + target.ClusterName,
		Detail: "has deletion protection, so it would be emptied and then stay",
		Next:   fmt.Sprintf("run `aws eks update-cluster-config --name %s --no-deletion-protection --region %s`", target.ClusterName, target.Region),
	}}
}

func (s *Steps) protectedBalancers(ctx context.Context, state *workflow.State) (causes []report.Cause) {
	target := state.Target
	deletesLeftovers := target.Settings.Scope == settings.ScopeAll && target.Settings.Leftovers == settings.LeftoversDelete
	if len(state.Cloud.Going) == 0 && !deletesLeftovers {
		return nil
	}
	const what = "check the load balancers' deletion protection"
	balancers, err := s.account(state).Balancers(ctx, target.ClusterName)
	if err != nil {
		return []report.Cause{awsx.CouldNot(what, err)}
	}
	for _, balancer := range balancers {
		arn, object := balancer.ARN, balancer.For
		goes := slices.Contains(state.Cloud.Going, object) || deletesLeftovers && balancer.Removable
		if !goes || slices.Contains(state.Cloud.Held, object) {
			continue
		}
		protected, err := s.account(state).Protected(ctx, arn)
		if err != nil {
			return append(causes, awsx.CouldNot(what, err))
		}
		if protected {
			causes = append(causes, report.Cause{
				Code:   report.DeletionProtected,
				Object: "Load balancer " + balancer.Name,
				Detail: "has deletion protection, and would go with " + report.Plain(cmp.Or(object, "the cluster's leftovers")),
				Next: fmt.Sprintf("run `aws elbv2 modify-load-balancer-attributes --load-balancer-arn %s --attributes Key=%s,Value=false --region %s`",
					arn, leftover.ProtectionAttribute, target.Region),
			})
		}
	}
	return causes
}
