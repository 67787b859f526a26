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

	"github.com/helmteardown/helm-teardown/internal/model/report"
)

func TestSweepDeletesInOrderAndSparesLookAlikes(t *testing.T) {
	w := newWorld(t)
	owned := tags{"kubernetes.io/cluster/" + w.cluster: "owned"}
	clusterGroup := w.securityGroup(owned.with("aws:eks:cluster-name", w.cluster))
	backend := w.securityGroup(tags{"elbv2.k8s.aws/cluster": w.cluster, "elbv2.k8s.aws/resource": "backend-sg"})
	web := w.ingress(w.cluster, "shop/web", backend)
	leftovers := append(web.ids(), backend,
		w.instance(karpenterTags(w.cluster, "spot"), clusterGroup),
		w.rule(clusterGroup, backend, false), w.rule(web.group, backend, true), w.rule(backend, web.group, false))

	longer := w.ingress(w.cluster+"-prod", "shop/web")
	volume := w.volume(owned.with("kubernetes.io/created-for/pvc/namespace", "shop").with("kubernetes.io/created-for/pvc/name", "data"))
	lookAlikes := append(longer.ids(), clusterGroup, volume,
		w.rule(clusterGroup, longer.group, false),
		w.securityGroup(ingressTags(strings.ToUpper(w.cluster), "shop/web")),
		w.instance(karpenterTags(w.cluster+"-prod", "spot")),
		w.instance(owned.with("eks:nodegroup-name", "system")),
		w.instance(owned),
		w.instance(karpenterTags(w.cluster, "general-purpose").with("eks:kubernetes-node-pool-name", "general-purpose")),
		w.instance(karpenterTags(w.cluster, "spot").with("aws:autoscaling:groupName", "nodes")),
		w.targetGroup(ingressTags(w.cluster, "shop/web").with("aws:cloudformation:stack-id", "arn")),
		w.loadBalancer(tags{"eks:eks-cluster-name": w.cluster, "ingress.eks.amazonaws.com/stack": "shop/auto"}),
		w.loadBalancer(nil),
		w.volume(karpenterTags(w.cluster, "spot")))

	r := w.sweep()

	require.True(t, r.Succeeded, r.Text())
	assert.Empty(t, w.surviving(leftovers...))
	assert.Equal(t, lookAlikes, w.surviving(lookAlikes...))
	order := w.changes()
	for i, call := range order {
		order[i] = strings.TrimSuffix(strings.TrimSuffix(call, "Ingress"), "Egress")
	}
	assert.Equal(t, []string{"TerminateInstances", "DeleteLoadBalancer", "DeleteTargetGroup", "RevokeSecurityGroup", "DeleteSecurityGroup"}, slices.Compact(order))
	assert.Contains(t, r.Text(), "Deleted 1 leftover load balancer: "+web.balancer)
	assert.Contains(t, r.Text(), "Deleted 3 leftover security group rules: ")
	assert.Contains(t, r.Text(), "Kept on purpose\n  Volume "+volume+": of claim shop/data is still there. To remove it: aws ec2 delete-volume --volume-id "+volume)
	assert.Equal(t, 1, strings.Count(r.Text(), "Volume "), "a node's disk is no claim's volume")
}

func TestSweepSparesWhatKeptObjectsAndOtherLoadBalancersUse(t *testing.T) {
	w := newWorld(t)
	backend := w.securityGroup(tags{"elbv2.k8s.aws/cluster": w.cluster, "elbv2.k8s.aws/resource": "backend-sg"})
	kept, gone := w.ingress(w.cluster, "shop/kept", backend), w.ingress(w.cluster, "shop/gone", backend)
	borrowedGroup := w.securityGroup(ingressTags(w.cluster, "shop/gone"))
	borrowedTargets := w.targetGroup(ingressTags(w.cluster, "shop/gone"), w.loadBalancer(nil, borrowedGroup))
	staying := append(kept.ids(), backend, borrowedGroup, borrowedTargets,
		w.instance(karpenterTags(w.cluster, "kept")), w.rule(w.securityGroup(tags{"aws:eks:cluster-name": w.cluster}), backend, false))
	state := w.state("Leftovers=delete", "ReleaseTimeout=1s")
	state.Cloud.Held, state.Cloud.HeldNodePools = []string{"shop/kept"}, []string{"kept"}

	r := w.settle(state)

	require.True(t, r.Succeeded, r.Text())
	assert.Empty(t, w.surviving(gone.ids()...))
	assert.Equal(t, staying, w.surviving(staying...))
	assert.Contains(t, r.Text(), "in use by something that stays")
}

func TestOneFailureHoldsBackOnlyWhatItUses(t *testing.T) {
	w := newWorld(t)
	stuck, free := w.ingress(w.cluster, "shop/stuck"), w.ingress(w.cluster, "shop/free")
	nodes := w.securityGroup(tags{"aws:eks:cluster-name": w.cluster})
	stuckRule, freeRule := w.rule(nodes, stuck.group, false), w.rule(nodes, free.group, false)
	node := w.instance(karpenterTags(w.cluster, "spot"))
	w.intercept = func(_ string, input any) (any, error) {
		if in, ok := input.(*elb.DeleteLoadBalancerInput); ok && *in.LoadBalancerArn == stuck.balancer {
			return nil, awsError("OperationNotPermitted")
		}
		return nil, nil
	}
	w.refuse("TerminateInstances", "UnauthorizedOperation", -1)

	r := w.sweep()

	assert.Empty(t, w.surviving(append(free.ids(), freeRule)...))
	staying := append(stuck.ids(), stuckRule, node)
	assert.Equal(t, staying, w.surviving(staying...))
	require.Len(t, r.Causes, 5)
	assert.Contains(t, r.Causes[0].Detail, "TerminateInstances answered UnauthorizedOperation")
	assert.Contains(t, r.Causes[1].Detail, "DeleteLoadBalancer answered OperationNotPermitted")
	for _, held := range r.Causes[2:] {
		assert.Contains(t, held.Detail, "load balancer "+stuck.balancer+" needs it")
	}
}

func TestRuleInAGroupOfNoClusterIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	group := w.securityGroup(ingressTags(w.cluster, "shop/web"))
	rule := w.rule(w.securityGroup(nil), group, false)

	r := w.sweep()

	assert.Equal(t, []string{"Security group rule " + rule, "Security group " + group}, objects(r.Causes))
	assert.Contains(t, r.Reason(), "that group has no tag of the cluster")
	assert.Empty(t, w.changes())
}

func TestBusySecurityGroupIsRetried(t *testing.T) {
	w := newWorld(t)
	group := w.securityGroup(ingressTags(w.cluster, "shop/web"))
	w.refuse("DeleteSecurityGroup", "DependencyViolation", 3)

	assert.True(t, w.sweep().Succeeded)
	assert.Empty(t, w.surviving(group))
}

func TestRetriesAreBounded(t *testing.T) {
	w := newWorld(t)
	w.listing(func() []ec2types.Instance {
		return []ec2types.Instance{w.listed("i-1", ec2types.InstanceStateNameRunning)}
	})
	w.refuse("TerminateInstances", "RequestLimitExceeded", -1)
	state := w.state("Leftovers=delete", "ReleaseTimeout=1s")
	state.Cloud.Sweep.Deleting, state.Cloud.Sweep.Tries = string(Instance), maxTries-3

	r := w.settle(state)

	assert.Len(t, w.changes(), 3)
	assert.Contains(t, r.Reason(), "RequestLimitExceeded")
}

func TestAlreadyGoneIsDone(t *testing.T) {
	w := newWorld(t)
	w.loadBalancer(ingressTags(w.cluster, "shop/web"))
	w.intercept = func(_ string, input any) (any, error) {
		if in, ok := input.(*elb.DeleteLoadBalancerInput); ok {
			must(w.elb().DeleteLoadBalancer(t.Context(), in))
			return nil, awsError("LoadBalancerNotFound")
		}
		return nil, nil
	}

	r := w.sweep()

	assert.True(t, r.Succeeded)
	assert.Empty(t, r.Notes, "someone else deleted it")
}

func TestAcceptedDeleteIsNotGone(t *testing.T) {
	w := newWorld(t)
	balancer := w.loadBalancer(ingressTags(w.cluster, "shop/web"))
	w.intercept = func(operation string, _ any) (any, error) {
		if operation == "DeleteLoadBalancer" {
			return &elb.DeleteLoadBalancerOutput{}, nil
		}
		return nil, nil
	}

	assert.Equal(t, []string{"Load balancer " + balancer}, objects(w.sweep("Timeout=30s").Causes))
}

func TestSlowInstanceIsAwaitedButLeavesTimeForTheRest(t *testing.T) {
	w := newWorld(t)
	balancer := w.loadBalancer(ingressTags(w.cluster, "shop/web"))
	start := w.now
	var lastSeen time.Time
	w.listing(func() []ec2types.Instance {
		if !slices.Contains(w.calls, "DeleteLoadBalancer") {
			lastSeen = w.now
		}
		return []ec2types.Instance{w.listed("i-1", ec2types.InstanceStateNameShuttingDown)}
	})

	r := w.sweep("Timeout=100s")

	assert.Greater(t, lastSeen.Sub(start), 40*time.Second, "the load balancer waited for the instance")
	assert.Empty(t, w.surviving(balancer))
	assert.Equal(t, []string{"Instance i-1"}, objects(r.Causes))
}

func TestPastTheDeadlineLeftoversAreOnlyNamed(t *testing.T) {
	w := newWorld(t)
	w.securityGroup(ingressTags(w.cluster, "shop/web"))
	state := w.state("Leftovers=delete")
	w.now = state.Deadline.Add(time.Second)

	assert.Equal(t, report.CloudLeftovers, w.settle(state).Causes[0].Code)
	assert.Empty(t, w.changes())
}
