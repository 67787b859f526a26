package e2e

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

// failingAfter adds a resource that is created after those, runs before, and then fails.
func (s *scenario) failingAfter(template *stackrig.Template, ids []string, before func()) *stackrig.Template {
	template.Resources["Fails"] = &stackrig.Resource{Type: "Custom::Fails", DependsOn: ids, Properties: map[string]any{
		"ServiceToken": rig.StandInProvider(s.name+"-fails", func(_ context.Context, event cfn.Event) error {
			if event.RequestType != cfn.RequestCreate {
				return nil
			}
			before()
			return errors.New("no")
		}),
	}}
	return template
}

func (s *scenario) failingLast(template *stackrig.Template) *stackrig.Template {
	return s.failingAfter(template, slices.Collect(maps.Keys(template.Resources)), func() {})
}

// leaveRunning makes what a cluster's controllers would have: a load balancer, and one of Karpenter's instances behind it.
func (s *scenario) leaveRunning(cluster string) (*vpcrig.Scene, []string) {
	scene, group := vpcrig.Around(s.t, rig.Config(), cluster)
	ingress, node := scene.Ingress(cluster, "shop/web"), scene.Instance(vpcrig.KarpenterTags(cluster, "spot"), group)
	scene.Target(ingress.Targets, node)
	return scene, append(ingress.IDs(), node)
}

func TestAClusterThatAnOverrideRetainsLosesOnlyTheStacksOwnReleases(t *testing.T) {
	s := begin(t)
	template := s.template(plain).RetainNetwork().Set("ReleasesIfClusterStays", `[{"name":"own","namespace":"shop","needs":[]}]`)
	template.Resources[template.ID("AWS::EKS::Cluster")].DeletionPolicy = "Retain"
	template.Resources[template.ID("AWS::EC2::SecurityGroup")].DeletionPolicy = "Retain"
	s.deploy(template)
	s.Install("shop/own", "app")
	s.Install("team/theirs", "app")
	assert.Contains(t, s.helmTeardown(0, "status", "--stack", s.name), "Scope=declared Strays=block Data=keep Leftovers=fail")
	assert.NotContains(t, s.helmTeardown(0, "plan", "--stack", s.name), "team/theirs")

	assert.Equal(t, []ident.Release{"shop/own"}, removed(s.destroy()))

	assert.True(t, s.Installed("team/theirs"))
}

func TestAFirstDeployThatFailsBeforeTheTeardownExistsLeavesNothingRunning(t *testing.T) {
	s := begin(t)
	template := s.template(plain)
	var scene *vpcrig.Scene
	var running []string
	s.failingAfter(template, []string{template.ID("AWS::EKS::Cluster")}, func() { scene, running = s.leaveRunning(s.name) })
	teardown := template.Resources[template.ID(stackrig.TeardownType)]
	teardown.DependsOn = append(teardown.DependsOn, "Fails")

	s.create(template, "ROLLBACK_COMPLETE")

	assert.Empty(t, s.teardowns())
	assert.Empty(t, scene.Surviving(append(running, scene.VPC())...))
}

func TestAnUpdateThatReplacesOrRemovesTheClusterIsSwept(t *testing.T) {
	s := begin(t)
	next := s.name + "-next"
	require.NoError(t, rig.ServeCluster(t.Context(), next, s.cluster.Server))
	s.deploy(s.template(plain))
	scene, running := s.leaveRunning(s.name)
	replacing := func() *stackrig.Template { return s.template(plain).RenameCluster(s.name, next) }

	s.update(s.failingLast(replacing()), "UPDATE_ROLLBACK_COMPLETE")
	assert.Equal(t, running, scene.Surviving(running...), "a rollback touches no cluster that stays")

	assert.Empty(t, s.update(replacing(), "UPDATE_COMPLETE"))
	assert.Empty(t, scene.Surviving(running...))

	_, running = s.leaveRunning(next)
	network := s.template(bare)
	delete(network.Resources, network.ID("AWS::EKS::Cluster"))
	assert.Empty(t, s.update(network, "UPDATE_COMPLETE"))
	assert.Empty(t, scene.Surviving(running...))
	assert.Empty(t, s.teardowns())
}

func (s *scenario) physicalID(logicalID string) string {
	input := &cloudformation.DescribeStackResourceInput{StackName: &s.name, LogicalResourceId: &logicalID}
	out, err := cloudformation.NewFromConfig(rig.Config()).DescribeStackResource(s.t.Context(), input)
	require.NoError(s.t, err)
	return *out.StackResourceDetail.PhysicalResourceId
}

func TestTheStacksZoneIsEmptiedAndTheCLIClearsOneThatStays(t *testing.T) {
	s := begin(t)
	template := s.template(zoned)
	s.deploy(template)
	s.installShop()
	scene, _ := vpcrig.Around(t, rig.Config(), s.name)
	own, shared := scene.ZoneOf(s.physicalID(template.ID("AWS::Route53::HostedZone"))), scene.Zone()
	hostname := scene.Hostname(s.inAWS().LoadBalancers[0])
	own.Publish("shop", hostname)
	shared.Publish("shop", hostname)
	shared.Publish("theirs", vpcrig.Unique("theirs")+".us-east-1.elb.amazonaws.com")

	s.destroy()

	assert.Contains(t, s.helmTeardown(0, "status", "--stack", s.name), "DNS record "+shared.ID+"/shop.example.com: for "+hostname)
	s.helmTeardown(0, "leftovers", "--stack", s.name, "--delete", "--yes")
	assert.ElementsMatch(t, []string{"theirs", "cname-theirs"}, shared.Names())
}
