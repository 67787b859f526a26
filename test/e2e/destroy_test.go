package e2e

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (s *scenario) destroyByCLI(wantExit int, flags ...string) string {
	s.t.Helper()
	return s.helmTeardown(wantExit, append([]string{"destroy", "--stack", s.name, "--yes"}, flags...)...)
}

func TestDestroyEmptiesAndDeletesAStackWithoutATeardown(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(bare))
	s.installShop()
	assert.Contains(t, s.helmTeardown(0, "status", "--stack", s.name), "helm-teardown destroy --stack "+s.name)
	assert.Contains(t, s.helmTeardown(0, "plan", "--stack", s.name), string(shop))
	assert.Contains(t, s.helmTeardown(1, "leftovers", "--stack", s.name, "--exit-code"), "still exists")

	before := s.contents()
	s.protectLoadBalancer(true)
	assert.Contains(t, s.destroyByCLI(1), "DeletionProtected")
	assert.Equal(t, before, s.contents())
	s.protectLoadBalancer(false)

	out := s.destroyByCLI(0)

	assert.Contains(t, out, "DELETE_COMPLETE")
	s.assertShopWent()
	assert.Contains(t, s.destroyByCLI(0), "has been deleted")
}

func TestDestroyUnblocksAStackWhoseClusterHasGone(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(bare))
	scene, running := s.leaveRunning(s.name)
	theirs := scene.Instance(nil)
	s.delete("DELETE_FAILED")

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

	assert.Contains(t, s.destroyByCLI(0), "DELETE_COMPLETE")

	assert.True(t, s.Installed("team/theirs"))
}

func TestDestroyFollowsAStacksOwnTeardown(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain))
	s.installShop()
	s.destroyByCLI(2, "--data", "delete")

	out := s.destroyByCLI(0)

	assert.Contains(t, out, "DELETE_COMPLETE")
	assert.Contains(t, out, s.lastTeardown().Name)
	s.assertShopWent()
}
