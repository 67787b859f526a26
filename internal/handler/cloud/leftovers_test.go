package cloud

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

func TestNoLeftoversMeansNoWait(t *testing.T) {
	w := newWorld(t)
	start := w.now

	assert.True(t, w.settle(w.state()).Succeeded)
	assert.Equal(t, start, w.now)
}

func TestLeftoversFailAfterAWaitWithIdsAndCommands(t *testing.T) {
	w := newWorld(t)
	web := w.Ingress(w.cluster, "shop/web")
	nodes := w.SecurityGroup(tags{"aws:eks:cluster-name": w.cluster})
	rule := w.Rule(nodes, web.Group, false)
	node := w.Instance(vpcrig.KarpenterTags(w.cluster, "spot"))
	start := w.now

	r := w.settle(w.state())

	var commands []string
	for _, cause := range r.Causes {
		assert.Equal(t, report.CloudLeftovers, cause.Code)
		commands = append(commands, cause.Next)
	}
	assert.Equal(t, []string{
		"run `aws ec2 terminate-instances --instance-ids " + node + " --region us-east-1`",
		"run `aws elbv2 delete-load-balancer --load-balancer-arn " + web.Balancer + " --region us-east-1`",
		"run `aws elbv2 delete-target-group --target-group-arn " + web.Targets + " --region us-east-1`",
		"run `aws ec2 revoke-security-group-ingress --group-id " + nodes + " --security-group-rule-ids " + rule + " --region us-east-1`",
		"run `aws ec2 delete-security-group --group-id " + web.Group + " --region us-east-1`",
	}, commands)
	assert.Contains(t, r.Reason(), "CloudLeftovers: Instance "+node+" of NodePool spot is still there.")
	assert.GreaterOrEqual(t, w.now.Sub(start), 2*time.Minute)
	assert.Empty(t, w.Changes())
}

func TestLeftoverThatGoesDuringTheWaitIsNoFault(t *testing.T) {
	w := newWorld(t)
	balancer := w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/web"))
	state := w.state()
	require.NoError(t, w.steps.CheckLeftovers(t.Context(), state))
	require.Equal(t, workflow.CheckLeftovers, state.Next)
	assert.Equal(t, 1, state.Cloud.Sweep.Remaining)

	must(w.ELB.DeleteLoadBalancer(t.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: &balancer}))

	assert.True(t, w.settle(state).Succeeded)
}

func TestReportedLeftoversSucceedAndStay(t *testing.T) {
	w := newWorld(t)
	group := w.SecurityGroup(vpcrig.IngressTags(w.cluster, "shop/web"))

	r := w.settle(w.state("Leftovers=report", "ReleaseTimeout=1s"))

	assert.True(t, r.Succeeded)
	assert.Equal(t, []report.Note{{
		Kind: report.Warning, Object: "Security group " + group,
		Text: "of shop/web is still there. To remove it: aws ec2 delete-security-group --group-id " + group + " --region us-east-1",
	}}, r.Notes)
	assert.Empty(t, w.Changes())
}

func TestNothingIsLookedAtUnlessTheWholeClusterIsClear(t *testing.T) {
	w := newWorld(t)
	declared, unclear, failed := w.state("Scope=declared", "Leftovers=delete"), w.state("Leftovers=delete"), w.state("Leftovers=delete")
	unclear.Clear = false
	failed.Releases = []workflow.Release{{ID: "shop/web", Failed: true}}

	for _, state := range []*workflow.State{declared, unclear, failed} {
		w.settle(state)
	}

	assert.Empty(t, w.Calls)
}

func TestClusterNameThatCouldMatchOthersIsRefused(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"", "*", "shop?"} {
		state := w.state("Leftovers=delete")
		state.Target.ClusterName = name
		assert.Equal(t, report.BadInput, w.settle(state).Causes[0].Code)
		_, err := w.steps.account(state).Find(t.Context(), search(state), controllerKinds...)
		assert.Error(t, err)
	}
	assert.Empty(t, w.Calls)
}

func TestFailedListingIsNeverAnEmptyOne(t *testing.T) {
	for _, operation := range []string{"DescribeInstances", "DescribeLoadBalancers", "DescribeTags", "DescribeTargetGroups", "DescribeSecurityGroups"} {
		t.Run(operation, func(t *testing.T) {
			w := newWorld(t)
			w.TargetGroup(vpcrig.IngressTags(w.cluster, "shop/web"))
			w.Refuse(operation, "AccessDenied", -1)

			r := w.deleteLeftovers()
			require.Len(t, r.Causes, 1)
			assert.Equal(t, "AccessDenied: Could not look for leftovers in AWS: "+operation+" answered AccessDenied: injected.", r.Causes[0].Headline())
			assert.Empty(t, w.Changes())

			r = w.settle(w.state("Leftovers=report"))
			assert.True(t, r.Succeeded)
			assert.Equal(t, report.Unchecked, r.Notes[0].Kind)
		})
	}
}

func TestThrottledListingIsRepeatedABoundedNumberOfTimes(t *testing.T) {
	w := newWorld(t)
	w.Refuse("DescribeInstances", "RequestLimitExceeded", 2)
	assert.True(t, w.settle(w.state()).Succeeded)

	w.Refuse("DescribeInstances", "RequestLimitExceeded", -1)
	assert.Equal(t, report.CloudError, w.settle(w.state()).Causes[0].Code)
}

func TestCancelledStepConcludesNothing(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	state := w.state()
	state.Next = workflow.CheckLeftovers

	require.ErrorIs(t, w.steps.CheckLeftovers(ctx, state), context.Canceled)
	assert.Equal(t, workflow.CheckLeftovers, state.Next)
	assert.Empty(t, state.Causes)
}

func TestListingReadsEveryPage(t *testing.T) {
	w := newWorld(t)
	group := w.SecurityGroup(vpcrig.IngressTags(w.cluster, "shop/web"))
	want := []string{
		group, w.Rule(w.SecurityGroup(nil), group, false), w.Instance(vpcrig.KarpenterTags(w.cluster, "spot")),
		w.Volume(tags{"ebs.csi.aws.com/cluster-name": w.cluster, "kubernetes.io/created-for/pvc/name": "data"}),
	}
	for i := range 23 {
		want = append(want, w.TargetGroup(vpcrig.IngressTags(w.cluster, fmt.Sprint("shop/web", i))))
		if i < 3 {
			want = append(want, w.LoadBalancer(tags{"elbv2.k8s.aws/cluster": w.cluster, "gateway.k8s.aws.alb/stack": "shop/gate"}))
		}
	}
	// The emulator pages only Elastic Load Balancing. Each of EC2's listings gets an empty first page.
	emptyFirst := func(token **string, page any) (any, error) {
		if *token == nil {
			return page, nil
		}
		*token = nil
		return nil, nil
	}
	more := new("more")
	w.Intercept = func(_ string, input any) (any, error) {
		switch in := input.(type) {
		case *elb.DescribeLoadBalancersInput:
			in.PageSize = new(int32(2))
		case *elb.DescribeTargetGroupsInput:
			in.PageSize = new(int32(7))
		case *elb.DescribeTagsInput:
			assert.LessOrEqual(t, len(in.ResourceArns), 20)
		case *ec2.DescribeInstancesInput:
			return emptyFirst(&in.NextToken, &ec2.DescribeInstancesOutput{NextToken: more})
		case *ec2.DescribeSecurityGroupsInput:
			return emptyFirst(&in.NextToken, &ec2.DescribeSecurityGroupsOutput{NextToken: more})
		case *ec2.DescribeSecurityGroupRulesInput:
			return emptyFirst(&in.NextToken, &ec2.DescribeSecurityGroupRulesOutput{NextToken: more})
		case *ec2.DescribeVolumesInput:
			return emptyFirst(&in.NextToken, &ec2.DescribeVolumesOutput{NextToken: more})
		}
		return nil, nil
	}

	assert.ElementsMatch(t, want, w.tagged())
}

func TestResourceThatVanishesDuringAListingHidesNoOther(t *testing.T) {
	w := newWorld(t)
	vanishing, staying := w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/a")), w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/b"))
	w.Intercept = func(_ string, input any) (any, error) {
		if in, ok := input.(*elb.DescribeTagsInput); ok && slices.Contains(in.ResourceArns, vanishing) {
			return nil, vpcrig.Error("LoadBalancerNotFound")
		}
		return nil, nil
	}

	assert.Equal(t, []string{staying}, w.tagged())
}

// tagged lists the ids of what the cluster's controllers have made, and of its volumes.
func (w *world) tagged() []string {
	state := w.state()
	found := must(w.steps.account(state).Find(w.t.Context(), search(state), slices.Concat(controllerKinds, []leftover.Kind{leftover.Volume})...))
	assert.Empty(w.t, found.Unchecked)
	return leftover.IDs(found.Resources)
}

// listing makes DescribeInstances answer with whatever the function returns.
func (w *world) listing(instances func() []ec2types.Instance) {
	w.Intercept = func(operation string, _ any) (any, error) {
		if operation != "DescribeInstances" {
			return nil, nil
		}
		return &ec2.DescribeInstancesOutput{Reservations: []ec2types.Reservation{{Instances: instances()}}}, nil
	}
}

func (w *world) listed(id string, state ec2types.InstanceStateName) ec2types.Instance {
	return ec2types.Instance{InstanceId: &id, State: &ec2types.InstanceState{Name: state}, Tags: vpcrig.KarpenterTags(w.cluster, "spot").EC2("")[0].Tags}
}

func TestInstanceThatIsShuttingDownIsAwaitedUntilTheDeadline(t *testing.T) {
	w := newWorld(t)
	ends := w.now.Add(6 * time.Minute)
	w.listing(func() []ec2types.Instance {
		if w.now.Before(ends) {
			return []ec2types.Instance{w.listed("i-1", ec2types.InstanceStateNameShuttingDown)}
		}
		return []ec2types.Instance{w.listed("i-1", ec2types.InstanceStateNameTerminated)}
	})
	assert.True(t, w.settle(w.state()).Succeeded)

	ends = ends.Add(time.Hour)
	assert.Contains(t, w.settle(w.state("Timeout=30s")).Reason(), "Instance i-1 is still shutting down")
}

func TestInstanceThatAWSManagesIsNoLeftover(t *testing.T) {
	w := newWorld(t)
	managed := w.listed("i-1", ec2types.InstanceStateNameRunning)
	managed.Operator = &ec2types.OperatorResponse{Managed: new(true)}
	w.listing(func() []ec2types.Instance { return []ec2types.Instance{managed} })

	assert.True(t, w.deleteLeftovers().Succeeded)
	assert.Empty(t, w.Changes())
}

func TestThousandsOfLeftoversKeepTheStateSmall(t *testing.T) {
	w := newWorld(t)
	instances := make([]ec2types.Instance, 2000)
	for i := range instances {
		instances[i] = w.listed(fmt.Sprintf("i-%017d", i), ec2types.InstanceStateNameRunning)
	}
	w.listing(func() []ec2types.Instance { return instances })
	w.Refuse("TerminateInstances", "UnauthorizedOperation", -1)
	state := w.state("Leftovers=delete", "ReleaseTimeout=1s")

	r := w.settle(state)

	assert.Len(t, r.Causes, 20)
	assert.Equal(t, 1980, r.Causes[19].More)
	assert.Less(t, len(must(json.Marshal(state))), 16<<10)
}
