package stackcmd

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

func TestLeftoversOfAClusterThatHasGone(t *testing.T) {
	scene, name := vpcrig.New(t, useEmulator(t).Config()), vpcrig.Unique("gone")+"x"
	group := scene.Cluster(name)
	node := scene.Instance(vpcrig.KarpenterTags(name, "spot"), group)
	second := scene.PodInterface(node, group)
	scene.Attach(second, node)
	classic, classicGroup := scene.ClassicBalancer(name, "shop/old")
	nodeClass := vpcrig.NodeClassTags(name, "us-east-1")
	leftovers := append(scene.Ingress(name, "shop/web").IDs(), group, node, second, classic, classicGroup, scene.Rule(group, classicGroup, false),
		scene.InstanceProfile(name+"_", scene.Role(), nodeClass), scene.LaunchTemplate(nodeClass))
	volume := scene.Volume(vpcrig.ClaimTags(name))
	data := []string{volume, scene.Snapshot(volume, vpcrig.Owned(name).With("CSIVolumeSnapshotName", "s")), scene.LogGroup("/aws/eks/" + name + "/cluster")}
	endpoint, guardDuty := scene.GuardDuty()
	lookAlikes := append(scene.Ingress(name+"-prod", "shop/web").IDs(), endpoint, guardDuty, scene.Volume(vpcrig.ClaimTags(name+"-prod")),
		scene.Volume(vpcrig.ClaimTags(name).With("aws:cloudformation:stack-name", "storage")), scene.LogGroup("/aws/eks/"+name+"-prod/cluster"))
	scene.DeleteCluster(name)
	command := "leftovers --cluster " + name

	listed := run(t, command)
	require.Equal(t, cliexit.Done, listed.code, listed.out+listed.errors)
	for _, id := range append(leftovers, data...) {
		assert.Contains(t, listed.out, id)
	}
	assert.Contains(t, listed.out, "Cluster "+name+" in us-east-1 does not exist.\n\nLeftovers\n  Instance "+node+" of NodePool spot\n")
	assert.Contains(t, listed.out, "Volume "+volume+" of claim shop/data (20 GiB)\n")
	assert.Contains(t, listed.out, "is in use by stack storage")
	assert.Equal(t, leftovers, scene.Surviving(leftovers...))

	deleted := run(t, command+" --delete --yes")
	require.Equal(t, cliexit.Done, deleted.code, deleted.out+deleted.errors)
	assert.Contains(t, deleted.errors, "Will be deleted\n  Instance "+node)
	assert.Contains(t, deleted.out, "Deleted\n")
	assert.Empty(t, scene.Surviving(leftovers...))
	assert.Equal(t, data, scene.Surviving(data...))

	var result struct{ Deleted, Resources []leftover.Resource }
	require.NoError(t, json.Unmarshal([]byte(run(t, command+" --delete --data DELETE -y -o json").out), &result))
	assert.ElementsMatch(t, data, leftover.IDs(result.Deleted))
	assert.Len(t, result.Resources, 1)
	assert.Empty(t, scene.Surviving(data...))
	assert.Equal(t, lookAlikes, scene.Surviving(lookAlikes...))
}

func TestLeftoversFailsIfSomethingIsStillThereWhenTheTimeIsUp(t *testing.T) {
	scene, name := vpcrig.New(t, useEmulator(t).Config()), vpcrig.Unique("slow")
	group := scene.ServiceGroup(name, "shop/web")
	holder := scene.HeldInterface("interface", "ELB a0123", 1000, group)

	r := run(t, "leftovers --delete --yes --timeout 1s --cluster "+name)

	assert.Equal(t, cliexit.Failed, r.code)
	assert.Contains(t, r.errors, "Will be deleted\n  Network interface "+holder+"\n    "+`"ELB a0123" is still being removed by AWS`)
	assert.NotContains(t, r.out, "Deleted\n")
	assert.Equal(t, []string{group}, scene.Surviving(group))
}

func TestLeftoversDeletesNothingForAClusterThatItCannotLookInto(t *testing.T) {
	scene, name := vpcrig.New(t, useEmulator(t).Config()), vpcrig.Unique("live")
	own := scene.Cluster(name) // which has no endpoint
	scene.NodeGroup(name, "by-hand", nil)
	group := scene.ServiceGroup(name, "shop/web")

	refused := run(t, "leftovers --delete --yes --cluster "+name)
	assert.Equal(t, cliexit.Failed, refused.code)
	assert.Contains(t, refused.errors, "nothing was changed")
	assert.Equal(t, []string{group}, scene.Surviving(group))

	listed := run(t, "leftovers --cluster "+name)
	assert.Equal(t, cliexit.Failed, listed.code)
	assert.Contains(t, listed.out, "some of these may be no leftovers")
	assert.Contains(t, listed.out, "Node group by-hand of no stack\n    aws eks delete-nodegroup")
	assert.NotContains(t, listed.out, own)
}

func TestLeftoversDeletesNothingForAClusterThatEKSDoesNotRun(t *testing.T) {
	scene, name := vpcrig.New(t, useEmulator(t).Config()), vpcrig.Unique("selfmanaged")
	node := scene.Instance(vpcrig.Owned(name))
	balancer, _ := scene.ClassicBalancer(name, "shop/web")

	refused := run(t, "leftovers --delete --yes --cluster "+name)

	assert.Equal(t, cliexit.Failed, refused.code)
	assert.Contains(t, refused.errors, node)
	assert.Equal(t, []string{balancer}, scene.Surviving(balancer))
}

func TestAStackThatWasSweptWithNoTeardownIsStillFound(t *testing.T) {
	a := useEmulator(t)
	scene, name, logs := vpcrig.New(t, a.Config()), vpcrig.Unique("rolledback"), cloudwatchlogs.NewFromConfig(a.Config())
	reports := scene.LogGroup("/helm-teardown/" + name + "/uuid/c8a1")
	leaked := scene.PodInterface("i-1")
	endpoint, _ := scene.GuardDuty()
	record := leftover.Record{Cluster: leftover.Cluster{Name: name, VPC: scene.VPC(), Instances: []string{"i-1"}}, VPCGoes: true}
	require.NoError(t, record.Store(t.Context(), logs, reports))
	require.NoError(t, archive.WriteSweep(t.Context(), logs, reports, report.Sweep{
		Version: 1, Mode: "delete", Cluster: name, Region: "us-east-1", Causes: []report.Cause{{Code: report.CloudLeftovers, Object: leaked}},
	}))

	status := run(t, "status --stack "+name)
	assert.Equal(t, cliexit.Failed, status.code)
	assert.Contains(t, status.out, "The sweep after the cluster (delete) failed")
	assert.NotContains(t, status.out, "Could not read")

	listed := run(t, "leftovers --stack "+name)
	assert.Contains(t, listed.out, leaked)
	assert.NotContains(t, listed.out, endpoint, "a VPC that has outlived its stack was retained")
}

func TestLeftoversRefusesBadInput(t *testing.T) {
	useEmulator(t)
	for line, want := range map[string]string{
		"":                                    "give --stack or --cluster",
		"shop":                                "unexpected argument",
		"--cluster shop*":                     "is not an EKS cluster's name",
		"--cluster shop --region Ohio":        "is not a region",
		"--cluster shop --data delete":        "goes with --delete",
		"--cluster shop --delete -y --data x": "is not keep or delete",
		"--cluster shop --timeout 0s":         "leaves no time",
		"--cluster shop -o yaml":              "is not text or json",
		"--stack never-was":                   "there is no stack never-was",
	} {
		r := run(t, "leftovers "+line)
		assert.Equal(t, cliexit.BadUsage, r.code, line)
		assert.Contains(t, r.errors, want)
	}

	cmd := leftoversCommand()
	cmd.SetIn(strings.NewReader("yes\n"))
	cmd.SetArgs([]string{"--cluster", "shop", "--delete"})
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	assert.ErrorContains(t, cmd.ExecuteContext(t.Context()), "there is no terminal to ask on")
}
