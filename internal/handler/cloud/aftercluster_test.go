package cloud

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

func noted(notes []report.Note) (objects []string) {
	for _, note := range notes {
		objects = append(objects, note.Object)
	}
	return objects
}

func TestTheBuiltInControllersLoadBalancersAreLeftovers(t *testing.T) {
	w := newWorld(t)
	classic, group := w.ClassicBalancer(w.cluster, "shop/web")
	service := vpcrig.Owned(w.cluster).With("kubernetes.io/service-name", "shop/tcp")
	network := w.LoadBalancer(service)
	nodes := w.SecurityGroup(vpcrig.Owned(w.cluster))
	leftovers := []string{network, classic, w.TargetGroup(service, network), w.Rule(nodes, group, false), group}

	kept, keptGroup := w.ClassicBalancer(w.cluster, "shop/kept")
	longer, longerGroup := w.ClassicBalancer(w.cluster+"-prod", "shop/web")
	staying := []string{kept, keptGroup, longer, longerGroup, nodes, w.LoadBalancer(vpcrig.Owned(w.cluster))}
	settle := func(mode string) report.Report {
		state := w.state("Leftovers="+mode, "ReleaseTimeout=1s")
		state.Cloud.Held = []string{"shop/kept"}
		return w.settle(state)
	}

	failed := settle("fail")
	require.Len(t, failed.Causes, len(leftovers))
	assert.Equal(t, "CloudLeftovers: Classic load balancer "+classic+" of shop/web is still there.", failed.Causes[1].Headline())
	assert.Equal(t, "run `aws elb delete-load-balancer --load-balancer-name "+classic+" --region us-east-1`", failed.Causes[1].Next)
	assert.Equal(t, "CloudLeftovers: Security group "+group+" of shop/web is still there.", failed.Causes[4].Headline())

	assert.True(t, settle("delete").Succeeded)
	assert.Empty(t, w.Surviving(leftovers...))
	assert.Equal(t, staying, w.Surviving(staying...))
}

func TestTheTeardownDoesNotFailOverWhatTheSweepRemoves(t *testing.T) {
	w := newWorld(t)
	group := w.ServiceGroup(w.cluster, "shop/web")
	w.Rule(w.SecurityGroup(nil), group, false)
	start := w.now

	w.steps.Sweep = Sweep{Mode: settings.SweepDelete, VPC: w.VPC()}
	r := w.settle(w.state())
	assert.True(t, r.Succeeded, r.Text())
	assert.Equal(t, start, w.now, "it did not wait")
	assert.Regexp(t, "left for the sweep after the cluster: .*"+group, r.Text())
	assert.True(t, w.deleteLeftovers().Succeeded, "the rule is one that only the sweep may revoke")

	for _, sweep := range []Sweep{{Mode: settings.SweepReport, VPC: w.VPC()}, {Mode: settings.SweepDelete, VPC: "vpc-another"}} {
		w.steps.Sweep = sweep
		assert.Contains(t, objects(w.settle(w.state("ReleaseTimeout=1s")).Causes), "Security group "+group)
	}

	w.steps.Sweep = Sweep{Mode: settings.SweepDelete, VPC: w.VPC()}
	balancer := w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/web"), group)
	assert.Equal(t, []string{"Load balancer " + balancer}, objects(w.settle(w.state("ReleaseTimeout=1s")).Causes))
}

func TestNothingIsLeftForASweepThatWillNotFollow(t *testing.T) {
	w := newWorld(t)
	w.ServiceGroup(w.cluster, "shop/web")
	w.steps.Sweep = Sweep{Mode: settings.SweepDelete, VPC: w.VPC()}
	for status, succeeds := range map[cfntypes.StackStatus]bool{"DELETE_IN_PROGRESS": true, "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS": false} {
		w.Answer("DescribeStacks", &cloudformation.DescribeStacksOutput{Stacks: []cfntypes.Stack{{StackStatus: status}}}, nil, -1)
		state := w.state("ReleaseTimeout=1s")
		state.Target.StackID, state.Target.Settings.OnRemoval = w.stackID("uuid"), settings.OnRemovalTeardown
		assert.Equal(t, succeeds, w.settle(state).Succeeded, status)
	}
}

func TestWhatStillCostsMoneyIsReported(t *testing.T) {
	w := newWorld(t)
	tagged, recorded := w.Volume(vpcrig.ClaimTags(w.cluster)), w.Volume(tags{"ebs.csi.aws.com/cluster": "true"})
	taggedSnapshot := w.Snapshot(tagged, vpcrig.Owned(w.cluster).With("CSIVolumeSnapshotName", "snapshot-1"))
	recordedSnapshot := w.Snapshot(recorded, nil)
	controlPlane, insights := w.LogGroup("/aws/eks/"+w.cluster+"/cluster"), w.LogGroup("/aws/containerinsights/"+w.cluster+"/host")
	w.Snapshot(w.Volume(vpcrig.ClaimTags(w.cluster+"-prod")), vpcrig.Owned(w.cluster+"-prod").With("CSIVolumeSnapshotName", "snapshot-2"))
	w.LogGroup("/aws/eks/" + w.cluster + "-prod/cluster")
	state := w.state()
	state.Cloud.Volumes = []string{tagged, "aws://us-east-1a/" + recorded, "vol-0123456789abcdef0", "fs-1::fsap-2", "vol-*"}
	state.Cloud.Snapshots = []string{recordedSnapshot}

	r := w.settle(state)

	assert.True(t, r.Succeeded)
	assert.ElementsMatch(t, []string{
		"Volume " + tagged, "Volume " + recorded, "Snapshot " + taggedSnapshot, "Snapshot " + recordedSnapshot,
		"Log group " + controlPlane, "Log group " + insights,
	}, noted(r.Notes))
	assert.Contains(t, r.Text(), "Snapshot "+recordedSnapshot+": of volume "+recorded+" (20 GiB) is still there. To remove it: aws ec2 delete-snapshot")
	assert.Contains(t, r.Text(), "Log group "+controlPlane+": of the control plane (0 B) is still there.")

	w.Refuse("DescribeSnapshots", "UnauthorizedOperation", -1)
	r = w.settle(w.state())
	assert.True(t, r.Succeeded)
	assert.Contains(t, r.Text(), "Could not check\n  Could not look for any snapshot of the cluster")
	assert.Contains(t, r.Text(), tagged)
}

func TestWhatWillBlockTheClustersDeletionIsAWarning(t *testing.T) {
	w := newWorld(t)
	w.Cluster(w.cluster)
	ofStack := func(id, name string) tags {
		return tags{"aws:cloudformation:stack-id": id, "aws:cloudformation:stack-name": name}
	}
	for name, t := range map[string]tags{"by-hand": nil, "own": nil, "nested": ofStack("nested-id", "nested"), "eksctl": ofStack("other-id", "eksctl-nodes")} {
		w.NodeGroup(w.cluster, name, t)
	}
	w.FargateProfile(w.cluster, "pods")
	w.FargateProfile(w.cluster, "own-pods")
	w.Answer("ListCapabilities", &eks.ListCapabilitiesOutput{Capabilities: []ekstypes.CapabilitySummary{
		{CapabilityName: new("argocd"), Arn: new("argocd-arn")}, {CapabilityName: new("ack"), Arn: new("ack-arn")},
	}}, nil, -1)
	w.Answer("DescribeCapability", &eks.DescribeCapabilityOutput{Capability: &ekstypes.Capability{}}, nil, -1)
	var own cloudformation.ListStackResourcesOutput
	for _, id := range []string{w.cluster + "/own", w.cluster + "|own-pods", "nested-id", "ack-arn"} {
		own.StackResourceSummaries = append(own.StackResourceSummaries, cfntypes.StackResourceSummary{PhysicalResourceId: &id})
	}
	w.Answer("ListStackResources", &own, nil, -1)
	state := w.state()
	state.Target.StackID, state.Target.OwnsCluster = w.stackID("uuid"), true

	assert.Empty(t, w.checkProtection(state))

	assert.Equal(t, []string{"Node group by-hand", "Node group eksctl", "Fargate profile pods", "Capability argocd"}, noted(state.Notes))
	assert.Equal(t, "Node group eksctl: of stack eksctl-nodes will keep EKS from deleting the cluster. To remove it: "+
		"aws eks delete-nodegroup --cluster-name "+w.cluster+" --nodegroup-name eksctl --region us-east-1", state.Notes[1].String())

	declared := w.state("Scope=declared")
	w.checkProtection(declared)
	assert.Empty(t, declared.Notes, "that cluster stays")
}

func TestTheTeardownRecordsWhatComesAfterTheClusterNeeds(t *testing.T) {
	w := newWorld(t)
	w.LogGroup(w.reportGroup())
	group := w.Cluster(w.cluster)
	node := w.Instance(vpcrig.Owned(w.cluster))
	state := w.state()

	must(w.invoke(workflow.CheckProtection, nil, state))
	w.Terminate(node)
	state.Cloud.Volumes = []string{"vol-0123", "fs-1::fsap-2"}
	w.report(nil, state)

	record := must(leftover.Load(t.Context(), cloudwatchlogs.NewFromConfig(w.admin()), w.reportGroup()))
	assert.Equal(t, leftover.Records{{Version: 1, Leftovers: settings.LeftoversFail, Ephemeral: new(false), Cluster: leftover.Cluster{
		Name: w.cluster, VPC: w.VPC(), SecurityGroup: group, Instances: []string{node}, Volumes: []string{"vol-0123"},
	}}}, record)
}

func TestPreviewSaysWhatEachPartWillDoAndChangesNothing(t *testing.T) {
	w := newWorld(t)
	group := w.Cluster(w.cluster)
	w.NodeGroup(w.cluster, "by-hand", nil)
	node := w.Instance(vpcrig.Owned(w.cluster), group)
	w.Attach(w.PodInterface(node, group), node)
	leaked := w.PodInterface("i-gone", group)
	endpoint, guardDuty := w.GuardDuty()
	balancer := w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/web"))
	w.Protect(balancer)
	volume := w.Volume(vpcrig.ClaimTags(w.cluster))
	w.steps.Sweep = Sweep{Mode: settings.SweepDelete, VPC: w.VPC(), VPCGoes: true}
	state := w.state()
	state.Cloud.Going = []string{"shop/web"}

	p := must(w.steps.Preview(t.Context(), state))

	require.Len(t, p.Refusals, 1)
	assert.Equal(t, report.DeletionProtected, p.Refusals[0].Code)
	assert.Equal(t, []string{"Node group by-hand"}, noted(p.Notes))
	assert.Equal(t, []string{balancer}, leftover.IDs(p.Controllers))
	assert.ElementsMatch(t, []string{endpoint, leaked, group, guardDuty}, leftover.IDs(p.Sweep))
	assert.Equal(t, []string{volume}, leftover.IDs(p.Costs))
	assert.Empty(t, w.Changes())
	assert.Empty(t, state.Causes)
}
