package cloud

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

const protectionAttribute = "deletion_protection.enabled"

// CheckProtection refuses if a cluster that is going or a load balancer that would go has deletion
// protection, and otherwise goes on to Quiesce. It changes nothing.
//
// The load balancer controller switches off a protection that no annotation asked for, and deletes the
// load balancer. So this check is all that upholds one set in the console.
func (s *Steps) CheckProtection(ctx context.Context, state *workflow.State) error {
	return s.run(ctx, state, func(ctx context.Context, state *workflow.State) {
		proceed(state, workflow.Quiesce, slices.Concat(s.protectedCluster(ctx, state), s.protectedBalancers(ctx, state)))
	})
}

func (s *Steps) protectedCluster(ctx context.Context, state *workflow.State) []report.Cause {
	target := state.Target
	if target.Settings.Scope != settings.ScopeAll && !target.OwnsCluster || state.Cloud.ClusterGone {
		return nil
	}
	out, err := eks.NewFromConfig(s.in(target.Region)).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &target.ClusterName})
	switch {
	case unlessMissing(err) != nil:
		return []report.Cause{couldNot("check the cluster's deletion protection", err)}
	case err != nil || out.Cluster == nil || !aws.ToBool(out.Cluster.DeletionProtection):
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
	sweeps := target.Settings.Scope == settings.ScopeAll && target.Settings.Leftovers == settings.LeftoversDelete
	if len(state.Cloud.Going) == 0 && !sweeps {
		return nil
	}
	const what = "check the load balancers' deletion protection"
	region := s.account(target.Region)
	balancers, tagsOf, err := region.loadBalancers(ctx)
	if err != nil {
		return []report.Cause{couldNot(what, err)}
	}
	for _, balancer := range balancers {
		arn := aws.ToString(balancer.LoadBalancerArn)
		object := tagsOf[arn].servedObject(target.ClusterName)
		goes := slices.Contains(state.Cloud.Going, object) || sweeps && tagsOf[arn].byController(target.ClusterName)
		if !goes || slices.Contains(state.Cloud.Held, object) {
			continue
		}
		protected, err := region.protected(ctx, arn)
		if err != nil {
			return append(causes, couldNot(what, err))
		}
		if protected {
			causes = append(causes, report.Cause{
				Code:   report.DeletionProtected,
				Object: "Load balancer " + aws.ToString(balancer.LoadBalancerName),
				Detail: "has deletion protection, and would go with " + report.Plain(cmp.Or(object, "the cluster's leftovers")),
				Next: fmt.Sprintf("run `aws elbv2 modify-load-balancer-attributes --load-balancer-arn %s --attributes Key=%s,Value=false --region %s`",
					arn, protectionAttribute, target.Region),
			})
		}
	}
	return causes
}

func (a account) protected(ctx context.Context, arn string) (bool, error) {
	out, err := a.elb.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &arn})
	if err != nil {
		return false, unlessMissing(err)
	}
	return slices.ContainsFunc(out.Attributes, func(attribute elbtypes.LoadBalancerAttribute) bool {
		return aws.ToString(attribute.Key) == protectionAttribute && aws.ToString(attribute.Value) == "true"
	}), nil
}
