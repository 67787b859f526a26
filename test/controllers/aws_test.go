//go:build controllers

package controllers

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/podrig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

const clusterName = "shop"

// withAWS runs a test on an EKS cluster in a VPC of the emulator. Its node is an instance in the cluster's security
// group, so the load balancer controller adds a rule to that group, as it does on AWS.
func withAWS(t *testing.T, test func(*world)) {
	podrig.Isolate(t, func() {
		aws, err := awsrig.Start(t.Context())
		require.NoError(t, err)
		t.Cleanup(aws.Stop)
		network := vpcrig.New(t, aws.Config())
		node := network.Instance(nil, network.Cluster(clusterName))
		_, err = network.EC2.CreateTags(t.Context(), &ec2.CreateTagsInput{
			Resources: network.Subnets(), Tags: []ec2types.Tag{{Key: new("kubernetes.io/role/internal-elb"), Value: new("1")}},
		})
		require.NoError(t, err)
		w := startEKS(t, &stackrig.Rig{AWS: aws})
		w.Patch("Node/"+kuberig.NodeName, fmt.Sprintf(`{"spec":{"providerID":"aws:///%sa/%s"}}`, awsrig.Region, node))
		test(w)
	})
}

// startEKS starts the control plane of the EKS cluster, which need not exist yet.
func startEKS(t *testing.T, rig *stackrig.Rig) *world {
	w := &world{t: t, aws: rig.AWS}
	cluster, err := rig.StartCluster(t.Context(), w.clusterOptions())
	require.NoError(t, err)
	w.adopt(cluster.Cluster)
	require.NoError(t, cluster.Attach(t.Context(), clusterName))
	return w
}

func (w *world) vpc() string {
	network, _ := vpcrig.Around(w.t, w.aws.Config(), clusterName)
	return network.VPC()
}

// certificate returns the ARN of a new one for an HTTPS listener. The emulator does not read its contents.
func (w *world) certificate() string {
	w.t.Helper()
	out, err := iam.NewFromConfig(w.aws.Config()).UploadServerCertificate(w.t.Context(), &iam.UploadServerCertificateInput{
		ServerCertificateName: new("store"), CertificateBody: new("certificate"), PrivateKey: new("key"),
	})
	require.NoError(w.t, err)
	return *out.ServerCertificateMetadata.Arn
}

// inAWS names every load balancer and target group of the account, and the security groups that a controller has made.
// It goes by name, where the product goes by tag.
func (w *world) inAWS() (found stackrig.Resources) {
	w.t.Helper()
	ctx, client := w.t.Context(), elb.NewFromConfig(w.aws.Config())
	balancers, err := client.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{})
	require.NoError(w.t, err)
	for _, balancer := range balancers.LoadBalancers {
		found.LoadBalancers = append(found.LoadBalancers, *balancer.LoadBalancerName)
	}
	targets, err := client.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{})
	require.NoError(w.t, err)
	for _, group := range targets.TargetGroups {
		found.TargetGroups = append(found.TargetGroups, *group.TargetGroupName)
	}
	found.SecurityGroups = w.securityGroups("group-name", "k8s-*")
	return found
}

func (w *world) securityGroups(filter, value string) (names []string) {
	w.t.Helper()
	groups, err := ec2.NewFromConfig(w.aws.Config()).DescribeSecurityGroups(w.t.Context(), &ec2.DescribeSecurityGroupsInput{
		Filters: []ec2types.Filter{{Name: &filter, Values: []string{value}}},
	})
	require.NoError(w.t, err)
	for _, group := range groups.SecurityGroups {
		names = append(names, *group.GroupName)
	}
	return names
}

// nodeRules lists the security groups that the controller has let reach the nodes.
func (w *world) nodeRules() (sources []string) {
	w.t.Helper()
	out, err := ec2.NewFromConfig(w.aws.Config()).DescribeSecurityGroups(w.t.Context(), &ec2.DescribeSecurityGroupsInput{})
	require.NoError(w.t, err)
	for _, group := range out.SecurityGroups {
		for _, rule := range group.IpPermissions {
			for _, source := range rule.UserIdGroupPairs {
				if source.Description != nil && strings.HasPrefix(*source.Description, "elbv2.k8s.aws/") {
					sources = append(sources, *source.GroupId)
				}
			}
		}
	}
	return sources
}

// awaitLoadBalancer is awaitTargetGroups, and then waits until the load balancer may reach the node.
func (w *world) awaitLoadBalancer(targetGroups int) {
	w.t.Helper()
	w.awaitTargetGroups(targetGroups)
	w.Eventually("a rule in the node's security group", func(context.Context) error {
		if len(w.nodeRules()) == 0 {
			return errors.New("there is none")
		}
		return nil
	})
}

// awaitTargetGroups waits until AWS has one load balancer, and so many target groups, each with its TargetGroupBinding.
func (w *world) awaitTargetGroups(targetGroups int) {
	w.t.Helper()
	w.Eventually("the load balancer", func(ctx context.Context) error {
		bindings, err := w.Dynamic.Resource(targetGroupBindings).List(ctx, everything)
		if err != nil {
			return err
		}
		held := 0
		for _, binding := range bindings.Items {
			held += len(binding.GetFinalizers())
		}
		if held != targetGroups {
			return fmt.Errorf("%d TargetGroupBindings have their finalizer", held)
		}
		if found := w.inAWS(); len(found.LoadBalancers) != 1 || len(found.TargetGroups) != targetGroups {
			return fmt.Errorf("AWS has %+v", found)
		}
		return nil
	})
}

func (w *world) requireNothingLeft() {
	w.t.Helper()
	require.Zero(w.t, w.inAWS(), "left in AWS")
	require.Empty(w.t, w.nodeRules())
	w.requireEmptyCluster()
}

// awaitProtection waits until the controller has set its one load balancer's deletion protection to "true" or "false".
func (w *world) awaitProtection(want string) {
	w.t.Helper()
	client := elb.NewFromConfig(w.aws.Config())
	balancers, err := client.DescribeLoadBalancers(w.t.Context(), &elb.DescribeLoadBalancersInput{})
	require.NoError(w.t, err)
	w.Eventually("deletion protection to be "+want, func(ctx context.Context) error {
		out, err := client.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: balancers.LoadBalancers[0].LoadBalancerArn})
		if err != nil {
			return err
		}
		for _, attribute := range out.Attributes {
			if *attribute.Key == "deletion_protection.enabled" && *attribute.Value == want {
				return nil
			}
		}
		return errors.New("it is not")
	})
}
