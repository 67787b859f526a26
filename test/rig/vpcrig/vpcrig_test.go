package vpcrig

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
)

func TestMain(m *testing.M) { awsrig.Main(m) }

func newScene(t *testing.T) *Scene { return New(t, awsrig.Shared(t).Config()) }

func (s *Scene) deleteGroup(id string) error {
	_, err := s.EC2.DeleteSecurityGroup(s.t.Context(), &ec2.DeleteSecurityGroupInput{GroupId: &id})
	return err
}

func (s *Scene) deleteInterface(id string) error {
	_, err := s.EC2.DeleteNetworkInterface(s.t.Context(), &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: &id})
	return err
}

func TestTheEmulatorRefusesToDeleteANetworkThatHoldsAnything(t *testing.T) {
	for name, c := range map[string]struct {
		fill    func(*Scene)
		refusal string
	}{
		"an interface":            {func(s *Scene) { s.PodInterface("i-1") }, "The subnet"},
		"a load balancer":         {func(s *Scene) { s.LoadBalancer(nil) }, "The subnet"},
		"a classic load balancer": {func(s *Scene) { s.ClassicBalancer("shop", "shop/web") }, "The subnet"},
		"an interface endpoint":   {func(s *Scene) { s.Endpoint("sts", nil) }, "The subnet"},
		"a cluster":               {func(s *Scene) { s.Cluster(Unique("shop")) }, "The subnet"},
		"a security group":        {func(s *Scene) { s.SecurityGroup(nil) }, "The vpc"},
		"a gateway endpoint": {func(s *Scene) {
			must(s.EC2.CreateVpcEndpoint(t.Context(), &ec2.CreateVpcEndpointInput{VpcId: new(s.VPC()), ServiceName: new("com.amazonaws.us-east-1.s3")}))
		}, "The vpc"},
	} {
		s := newScene(t)
		c.fill(s)
		assert.ErrorContains(t, s.DeleteVPC(), "DependencyViolation: "+c.refusal, name)
	}
	assert.NoError(t, newScene(t).DeleteVPC())
}

func TestTheEmulatorRefusesToDeleteAGroupThatIsUsedOrNamed(t *testing.T) {
	s := newScene(t)
	used, named, naming := s.SecurityGroup(nil), s.SecurityGroup(nil), s.SecurityGroup(nil)
	balancer := s.LoadBalancer(nil, used)
	s.Rule(naming, named, true)
	s.Rule(naming, naming, false)

	assert.Equal(t, "DependencyViolation", awsx.Code(s.deleteGroup(used)))
	assert.Equal(t, "DependencyViolation", awsx.Code(s.deleteGroup(named)))

	must(s.ELB.DeleteLoadBalancer(t.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: &balancer}))
	for _, group := range []string{used, naming, named} {
		assert.NoError(t, s.deleteGroup(group))
	}
}

func TestANodesSecondInterfaceOutlivesItAndKeepsTheClustersGroup(t *testing.T) {
	s, tidy, leaky := newScene(t), Unique("tidy"), Unique("leaky")
	tidyGroup, leakyGroup := s.Cluster(tidy), s.Cluster(leaky)
	node := s.Instance(nil, tidyGroup)
	eni := s.PodInterface(node, leakyGroup)
	s.Attach(eni, node)
	assert.Equal(t, "InvalidNetworkInterface.InUse", awsx.Code(s.deleteInterface(eni)))

	s.Terminate(node)
	s.DeleteCluster(tidy)
	s.DeleteCluster(leaky)

	assert.Equal(t, []string{leakyGroup, eni}, s.Surviving(tidyGroup, leakyGroup, eni))
	require.NoError(t, s.deleteInterface(eni))
	require.NoError(t, s.deleteGroup(leakyGroup))
	assert.NoError(t, s.DeleteVPC())
}

func TestAFargateProfileKeepsItsCluster(t *testing.T) {
	s, name := newScene(t), Unique("shop")
	s.Cluster(name)
	s.FargateProfile(name, "pods")

	_, err := s.EKS.DeleteCluster(t.Context(), &eks.DeleteClusterInput{Name: &name})

	assert.Equal(t, "ResourceInUseException", awsx.Code(err))
}
