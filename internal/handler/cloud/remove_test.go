package cloud

import (
	"slices"
	"strings"
	"testing"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

func TestDeletingGoesInOrderAndSparesLookAlikes(t *testing.T) {
	w := newWorld(t)
	owned := tags{"kubernetes.io/cluster/" + w.cluster: "owned"}
	clusterGroup := w.SecurityGroup(owned.With("aws:eks:cluster-name", w.cluster))
	backend := w.SecurityGroup(tags{"elbv2.k8s.aws/cluster": w.cluster, "elbv2.k8s.aws/resource": "backend-sg"})
	web := w.Ingress(w.cluster, "shop/web", backend)
	leftovers := append(web.IDs(), backend,
		w.Instance(vpcrig.KarpenterTags(w.cluster, "spot"), clusterGroup),
		w.Rule(clusterGroup, backend, false), w.Rule(web.Group, backend, true), w.Rule(backend, web.Group, false))

	longer := w.Ingress(w.cluster+"-prod", "shop/web")
	volume := w.Volume(owned.With("kubernetes.io/created-for/pvc/namespace", "shop").With("kubernetes.io/created-for/pvc/name", "data"))
	lookAlikes := append(longer.IDs(), clusterGroup, volume,
		w.Rule(clusterGroup, longer.Group, false),
		w.SecurityGroup(vpcrig.IngressTags(strings.ToUpper(w.cluster), "shop/web")),
		w.Instance(vpcrig.KarpenterTags(w.cluster+"-prod", "spot")),
		w.Instance(owned.With("eks:nodegroup-name", "system")),
		w.Instance(owned),
		w.Instance(vpcrig.KarpenterTags(w.cluster, "general-purpose").With("eks:kubernetes-node-pool-name", "general-purpose")),
		w.Instance(vpcrig.KarpenterTags(w.cluster, "spot").With("aws:autoscaling:groupName", "nodes")),
		w.TargetGroup(vpcrig.IngressTags(w.cluster, "shop/web").With("aws:cloudformation:stack-id", "arn")),
		w.LoadBalancer(tags{"eks:eks-cluster-name": w.cluster, "ingress.eks.amazonaws.com/stack": "shop/auto"}),
		w.LoadBalancer(nil),
		w.Volume(vpcrig.KarpenterTags(w.cluster, "spot")))

	r := w.deleteLeftovers()

	require.True(t, r.Succeeded, r.Text())
	assert.Empty(t, w.Surviving(leftovers...))
	assert.Equal(t, lookAlikes, w.Surviving(lookAlikes...))
	order := w.Changes()
	for i, call := range order {
		order[i] = strings.TrimSuffix(strings.TrimSuffix(call, "Ingress"), "Egress")
	}
	assert.Equal(t, []string{"TerminateInstances", "DeleteLoadBalancer", "DeleteTargetGroup", "RevokeSecurityGroup", "DeleteSecurityGroup"}, slices.Compact(order))
	assert.Contains(t, r.Text(), "Deleted 1 leftover load balancer: "+web.Balancer)
	assert.Contains(t, r.Text(), "Deleted 3 leftover security group rules: ")
	assert.Contains(t, r.Text(), "Kept on purpose\n  Volume "+volume+": of claim shop/data (20 GiB) is still there. To remove it: aws ec2 delete-volume --volume-id "+volume)
	assert.Equal(t, 1, strings.Count(r.Text(), "Volume "), "a node's disk is no claim's volume")
}

func TestDeletingSparesWhatKeptObjectsAndOtherLoadBalancersUse(t *testing.T) {
	w := newWorld(t)
	backend := w.SecurityGroup(tags{"elbv2.k8s.aws/cluster": w.cluster, "elbv2.k8s.aws/resource": "backend-sg"})
	kept, gone := w.Ingress(w.cluster, "shop/kept", backend), w.Ingress(w.cluster, "shop/gone", backend)
	borrowedGroup := w.SecurityGroup(vpcrig.IngressTags(w.cluster, "shop/gone"))
	borrowedTargets := w.TargetGroup(vpcrig.IngressTags(w.cluster, "shop/gone"), w.LoadBalancer(nil, borrowedGroup))
	staying := append(kept.IDs(), backend, borrowedGroup, borrowedTargets,
		w.Instance(vpcrig.KarpenterTags(w.cluster, "kept")), w.Rule(w.SecurityGroup(tags{"aws:eks:cluster-name": w.cluster}), backend, false))
	state := w.state("Leftovers=delete", "ReleaseTimeout=1s")
	state.Cloud.Held, state.Cloud.HeldNodePools = []string{"shop/kept"}, []string{"kept"}

	r := w.settle(state)

	require.True(t, r.Succeeded, r.Text())
	assert.Empty(t, w.Surviving(gone.IDs()...))
	assert.Equal(t, staying, w.Surviving(staying...))
	assert.Contains(t, r.Text(), "in use by something that stays")
}

func TestOneFailureHoldsBackOnlyWhatItUses(t *testing.T) {
	w := newWorld(t)
	stuck, free := w.Ingress(w.cluster, "shop/stuck"), w.Ingress(w.cluster, "shop/free")
	nodes := w.SecurityGroup(tags{"aws:eks:cluster-name": w.cluster})
	stuckRule, freeRule := w.Rule(nodes, stuck.Group, false), w.Rule(nodes, free.Group, false)
	node := w.Instance(vpcrig.KarpenterTags(w.cluster, "spot"))
	w.Intercept = func(_ string, input any) (any, error) {
		if in, ok := input.(*elb.DeleteLoadBalancerInput); ok && *in.LoadBalancerArn == stuck.Balancer {
			return nil, vpcrig.Error("OperationNotPermitted")
		}
		return nil, nil
	}
	w.Refuse("TerminateInstances", "UnauthorizedOperation", -1)

	r := w.deleteLeftovers()

	assert.Empty(t, w.Surviving(append(free.IDs(), freeRule)...))
	staying := append(stuck.IDs(), stuckRule, node)
	assert.Equal(t, staying, w.Surviving(staying...))
	require.Len(t, r.Causes, 5)
	assert.Contains(t, r.Causes[0].Detail, "TerminateInstances answered UnauthorizedOperation")
	assert.Contains(t, r.Causes[1].Detail, "DeleteLoadBalancer answered OperationNotPermitted")
	for _, held := range r.Causes[2:] {
		assert.Contains(t, held.Detail, "load balancer "+stuck.Balancer+" needs it")
	}
}

func TestRuleInAGroupOfNoClusterIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	group := w.SecurityGroup(vpcrig.IngressTags(w.cluster, "shop/web"))
	rule := w.Rule(w.SecurityGroup(nil), group, false)

	r := w.deleteLeftovers()

	assert.Equal(t, []string{"Security group rule " + rule, "Security group " + group}, objects(r.Causes))
	assert.Contains(t, r.Reason(), "that group has no tag of the cluster")
	assert.Empty(t, w.Changes())
}

func TestBusySecurityGroupIsRetried(t *testing.T) {
	w := newWorld(t)
	group := w.SecurityGroup(vpcrig.IngressTags(w.cluster, "shop/web"))
	w.Refuse("DeleteSecurityGroup", "DependencyViolation", 3)

	assert.True(t, w.deleteLeftovers().Succeeded)
	assert.Empty(t, w.Surviving(group))
}

func TestRetriesAreBounded(t *testing.T) {
	w := newWorld(t)
	w.listing(func() []ec2types.Instance {
		return []ec2types.Instance{w.listed("i-1", ec2types.InstanceStateNameRunning)}
	})
	w.Refuse("TerminateInstances", "RequestLimitExceeded", -1)
	state := w.state("Leftovers=delete", "ReleaseTimeout=1s")
	state.Cloud.Sweep.Deleting, state.Cloud.Sweep.Tries = string(leftover.Instance), maxTries-3

	r := w.settle(state)

	assert.Len(t, w.Changes(), 3)
	assert.Contains(t, r.Reason(), "RequestLimitExceeded")
}

func TestAlreadyGoneIsDone(t *testing.T) {
	w := newWorld(t)
	w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/web"))
	w.Intercept = func(_ string, input any) (any, error) {
		if in, ok := input.(*elb.DeleteLoadBalancerInput); ok {
			must(w.ELB.DeleteLoadBalancer(t.Context(), in))
			return nil, vpcrig.Error("LoadBalancerNotFound")
		}
		return nil, nil
	}

	r := w.deleteLeftovers()

	assert.True(t, r.Succeeded)
	assert.Empty(t, r.Notes, "someone else deleted it")
}

func TestAcceptedDeleteIsNotGone(t *testing.T) {
	w := newWorld(t)
	balancer := w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/web"))
	w.Intercept = func(operation string, _ any) (any, error) {
		if operation == "DeleteLoadBalancer" {
			return &elb.DeleteLoadBalancerOutput{}, nil
		}
		return nil, nil
	}

	assert.Equal(t, []string{"Load balancer " + balancer}, objects(w.deleteLeftovers("Timeout=30s").Causes))
}

func TestSlowInstanceIsAwaitedButLeavesTimeForTheRest(t *testing.T) {
	w := newWorld(t)
	balancer := w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/web"))
	start := w.now
	var lastSeen time.Time
	w.listing(func() []ec2types.Instance {
		if !slices.Contains(w.Calls, "DeleteLoadBalancer") {
			lastSeen = w.now
		}
		return []ec2types.Instance{w.listed("i-1", ec2types.InstanceStateNameShuttingDown)}
	})

	r := w.deleteLeftovers("Timeout=100s")

	assert.Greater(t, lastSeen.Sub(start), 40*time.Second, "the load balancer waited for the instance")
	assert.Empty(t, w.Surviving(balancer))
	assert.Equal(t, []string{"Instance i-1"}, objects(r.Causes))
}

func TestPastTheDeadlineLeftoversAreOnlyNamed(t *testing.T) {
	w := newWorld(t)
	w.SecurityGroup(vpcrig.IngressTags(w.cluster, "shop/web"))
	state := w.state("Leftovers=delete")
	w.now = state.Deadline.Add(time.Second)

	assert.Equal(t, report.CloudLeftovers, w.settle(state).Causes[0].Code)
	assert.Empty(t, w.Changes())
}
