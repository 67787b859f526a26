package e2e

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

func (s *scenario) destroyByCLI(wantExit int, flags ...string) string {
	s.t.Helper()
	return s.helmTeardown(wantExit, append([]string{"destroy", "--stack", s.name, "--yes"}, flags...)...)
}

func TestDestroyEmptiesAndDeletesAStackWithoutATeardown(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(bare))
	assert.Contains(t, s.helmTeardown(1, "leftovers", "--stack", s.name, "--exit-code"), "still exists.\n\nNothing")
	s.installShop()
	assert.Contains(t, s.helmTeardown(0, "status", "--stack", s.name), "helm-teardown destroy --stack "+s.name)
	assert.Contains(t, s.helmTeardown(0, "plan", "--stack", s.name), string(shop))

	before := s.contents()
	s.protectLoadBalancer(true)
	assert.Contains(t, s.destroyByCLI(1), "DeletionProtected")
	assert.Equal(t, before, s.contents())
	s.protectLoadBalancer(false)
	scene := vpcrig.New(t, rig.Config())
	zone, untagged := scene.Zone(), scene.Volume(nil)
	zone.Publish("shop", scene.Hostname(s.inAWS().LoadBalancers[0]))
	s.claim(untagged, "archive", "helm.sh/resource-policy: keep")

	out := s.destroyByCLI(0)

	assert.Contains(t, out, "DELETE_COMPLETE")
	assert.Contains(t, out, "Still costs money\n  Volume "+untagged)
	assert.Contains(t, out, "change-resource-record-sets --hosted-zone-id "+zone.ID)
	assert.Contains(t, zone.Names(), "shop")
	s.AssertOrder(shopIngress, balancerPods)
	s.assertClean("archive")
	assert.Zero(t, s.inAWS())

	// This is what a run leaves that is interrupted after the stack has gone.
	template := scene.LaunchTemplate(vpcrig.NodeClassTags(s.name, awsrig.Region))
	assert.Contains(t, s.destroyByCLI(0), "Deleted\n  Launch template "+template)
	assert.Contains(t, s.destroyByCLI(0), "Nothing of it was found")
}

func TestDestroyFinishesARollbackThatFailed(t *testing.T) {
	s := begin(t)
	template := s.template(bare)
	var scene *vpcrig.Scene
	var running []string
	s.create(s.failingAfter(template, []string{template.ID("AWS::EKS::Cluster")}, func() { scene, running = s.leaveRunning(s.name) }), "ROLLBACK_FAILED")

	assert.Contains(t, s.destroyByCLI(0), "DELETE_COMPLETE")

	assert.Empty(t, scene.Surviving(append(running, scene.VPC())...))
}

func TestDestroyNamesTheRoleThatTheClusterAdmitsAndSignsInAsIt(t *testing.T) {
	s := begin(t)
	type object = map[string]any
	ctx, roles := t.Context(), iam.NewFromConfig(rig.Config())
	caller, err := roles.CreateRole(ctx, &iam.CreateRoleInput{RoleName: new("operator-of-" + s.name), AssumeRolePolicyDocument: new("{}")})
	require.NoError(t, err)
	_, err = roles.PutRolePolicy(ctx, &iam.PutRolePolicyInput{
		RoleName: caller.Role.RoleName, PolicyName: new("all"),
		PolicyDocument: new(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}`),
	})
	require.NoError(t, err)
	template := s.template(bare)
	template.Resources["Admin"] = &stackrig.Resource{Type: "AWS::IAM::Role", Properties: object{"AssumeRolePolicyDocument": object{
		"Version": "2012-10-17", "Statement": []any{object{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": object{"AWS": caller.Role.Arn}}},
	}}}
	template.Resources["AdminAccess"] = &stackrig.Resource{Type: "AWS::EKS::AccessEntry", Properties: object{
		"ClusterName": object{"Ref": template.ID("AWS::EKS::Cluster")}, "PrincipalArn": object{"Fn::GetAtt": []string{"Admin", "Arn"}},
		"KubernetesGroups": []string{"system:masters"},
	}}
	s.deploy(template)
	s.installShop()
	admin := "arn:aws:iam::" + awsrig.Account + ":role/" + s.physicalID("Admin")
	s.credentials, err = rig.EnvOfRole(ctx, *caller.Role.Arn)
	require.NoError(t, err)
	destroy, before := []string{"destroy", "--stack", s.name, "--yes"}, s.contents()

	assert.Contains(t, s.helmTeardown(1, destroy...), "pass --role-arn with a role that the cluster admits, such as the stack's "+admin)
	assert.Contains(t, s.helmTeardown(1, "plan", "--stack", s.name), admin)
	assert.Contains(t, s.helmTeardown(1, append(destroy, "--role-arn", *caller.Role.Arn+"-other")...), "sts:AssumeRole")
	assert.Equal(t, before, s.contents())
	assert.Contains(t, s.helmTeardown(0, "leftovers", "--stack", s.name, "--role-arn", admin), "is in use by shop/store")

	assert.Contains(t, s.helmTeardown(0, append(destroy, "--role-arn", admin)...), "DELETE_COMPLETE")
	s.assertShopWent()
}

func TestDestroyUnblocksAStackWhoseClusterHasGone(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(bare))
	scene, running := s.leaveRunning(s.name)
	theirs := scene.Instance(nil)
	s.delete("DELETE_FAILED")
	s.destroyByCLI(1, "--leftovers", "report")
	assert.Equal(t, running, scene.Surviving(running...))

	assert.Contains(t, s.destroyByCLI(1), "CloudFormation could not delete", "what is not the cluster's still holds the VPC")
	assert.Equal(t, []string{theirs}, scene.Surviving(append(running, theirs)...))

	_, err := ec2.NewFromConfig(rig.Config()).TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{theirs}})
	require.NoError(t, err)
	assert.Contains(t, s.destroyByCLI(0), "DELETE_COMPLETE")
	assert.Empty(t, scene.Surviving(scene.VPC()))
}

func TestDestroyLeavesARetainedClusterAlone(t *testing.T) {
	s := begin(t)
	template := s.template(bare).RetainNetwork()
	template.Resources[template.ID("AWS::EKS::Cluster")].DeletionPolicy = "Retain"
	template.Resources[template.ID("AWS::EC2::SecurityGroup")].DeletionPolicy = "Retain"
	s.deploy(template)
	s.Install("team/theirs", "app")
	s.destroyByCLI(2, "--ephemeral")

	assert.Regexp(t, "DELETE_COMPLETE\n\nCluster .* still runs", s.destroyByCLI(0))

	assert.True(t, s.Installed("team/theirs"))
}

func TestDestroyFollowsAStacksOwnTeardown(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain))
	s.installShop()
	s.destroyByCLI(2, "--data", "delete")
	s.helmTeardown(2, "plan", "--stack", s.name, "--data", "delete")
	s.destroyByCLI(2, "--ephemeral")

	out := s.destroyByCLI(0)

	assert.Contains(t, out, "DELETE_COMPLETE")
	assert.Contains(t, out, s.lastTeardown().Name)
	s.assertShopWent()
}

func TestDestroySparesWhatTheStacksOwnTeardownKeptBeforeTheStackGotStuck(t *testing.T) {
	s := begin(t)
	var repaired atomic.Bool
	template := s.template(plain).Set("Exclude", "team/theirs")
	template.Resources["Bucket"] = &stackrig.Resource{Type: "Custom::Bucket", DependsOn: []string{template.ID("AWS::EKS::Cluster")}, Properties: map[string]any{
		"ServiceToken": rig.StandInProvider(s.name+"-bucket", func(_ context.Context, event cfn.Event) error {
			if event.RequestType == cfn.RequestDelete && !repaired.Load() {
				return errors.New("the bucket is not empty")
			}
			return nil
		}),
	}}
	teardown := template.Resources[template.ID(stackrig.TeardownType)]
	teardown.DependsOn = append(teardown.DependsOn, "Bucket")
	s.deploy(template)
	s.Install("team/theirs", "app")
	s.delete("DELETE_FAILED")
	assert.Contains(t, s.destroyByCLI(1), "the bucket is not empty")
	repaired.Store(true)

	assert.Contains(t, s.destroyByCLI(0), "DELETE_COMPLETE")

	assert.True(t, s.Installed("team/theirs"))
}

func TestOnlyANodeGroupThatTheStackDidNotMakeIsInTheWayOfDestroy(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(bare))
	scene, _ := vpcrig.Around(t, rig.Config(), s.name)
	scene.NodeGroup(s.name, "own", vpcrig.Tags{"aws:cloudformation:stack-id": s.stack.ID})
	s.helmTeardown(0, "plan", "--stack", s.name)

	scene.NodeGroup(s.name, "by-hand", nil)

	assert.Regexp(t, "In the way.*\n  Node group by-hand", s.helmTeardown(1, "plan", "--stack", s.name))
}

func TestDestroyShowsHowTheStackEndedAlthoughItMayNotSweep(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(bare))
	node := vpcrig.New(t, rig.Config()).Instance(vpcrig.Owned(s.name))

	assert.Contains(t, s.destroyByCLI(1), "DELETE_COMPLETE")

	assert.Contains(t, s.shown[len(s.shown)-1], node+"), so its leftovers stay")
}
