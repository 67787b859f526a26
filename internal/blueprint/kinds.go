package blueprint

import (
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
)

// This file holds, as plain data, all that the construct knows about resource types and about what EKS installs.
// In a list of types, an entry that ends with "*" matches every type that begins with the rest.

// Single resource types.
const (
	endpointGroupKind   = "AWS::GlobalAccelerator::EndpointGroup"
	vpcKind             = "AWS::EC2::VPC"
	zoneKind            = "AWS::Route53::HostedZone"
	roleKind            = "AWS::IAM::Role"
	instanceProfileKind = "AWS::IAM::InstanceProfile"
)

// eksStorageClass is the one object outside kube-system that EKS makes and users commonly patch.
const eksStorageClass = "gp2"

var (
	// loadBalancerHolderKinds keep a load balancer from being deleted, or from freeing its subnets. They go before the teardown.
	loadBalancerHolderKinds = []string{
		"AWS::EC2::VPCEndpointService",
		"AWS::ApiGateway::VpcLink",
		"AWS::ApiGatewayV2::VpcLink",
		endpointGroupKind,
		"AWS::CloudFront::VpcOrigin",
	}

	// eksObjectNames are the objects in kube-system that EKS makes itself. A patch of one stays until after the
	// teardown, which does not delete the object and may need the patch, as it does CoreDNS's on Fargate.
	eksObjectNames = []string{"amazon-vpc-cni", "aws-auth", "aws-node", "coredns", "kube-dns", "kube-proxy"}

	// clusterKinds are the cluster, its nodes and add-ons, and what lets something into it.
	clusterKinds = []string{
		"AWS::EKS::*",
		"AWS::AutoScaling::AutoScalingGroup",
		awsname.CDKCluster,
		"Custom::AWSCDK-EKS-FargateProfile",
	}

	// inClusterKinds add what the app puts in the cluster. A release may need any of them in order to go.
	inClusterKinds = append([]string{awsname.CDKManifest, awsname.CDKChart}, clusterKinds...)

	// networkKinds are the pieces of a path between the worker, the cluster and AWS. Preflight waits for them.
	networkKinds = []string{
		"AWS::EC2::DHCPOptions*",
		"AWS::EC2::EIP*",
		"AWS::EC2::EgressOnlyInternetGateway",
		"AWS::EC2::InternetGateway",
		"AWS::EC2::NatGateway",
		"AWS::EC2::NetworkAcl*",
		"AWS::EC2::Route*",
		"AWS::EC2::SecurityGroup*",
		"AWS::EC2::Subnet*",
		"AWS::EC2::TransitGateway*",
		"AWS::EC2::VPC*",
	}

	// sweptKinds are the parts of a network that a leftover can keep from being deleted. They go after the sweep.
	sweptKinds = []string{
		"AWS::EC2::SecurityGroup",
		"AWS::EC2::Subnet",
		"AWS::EC2::SubnetCidrBlock",
		vpcKind,
		"AWS::EC2::VPCCidrBlock",
		"AWS::EC2::VPCGatewayAttachment",
	}

	// unorderedKinds stand for nothing in the account, so their order does not matter.
	unorderedKinds = []string{"AWS::CDK::Metadata"}
)

func matchesKind(kind string, kinds []string) bool {
	return slices.ContainsFunc(kinds, func(entry string) bool {
		prefix, isPattern := strings.CutSuffix(entry, "*")
		return kind == entry || isPattern && strings.HasPrefix(kind, prefix)
	})
}
