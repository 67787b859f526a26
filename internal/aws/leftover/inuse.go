package leftover

import (
	"context"
	"net/netip"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

// ProtectionAttribute is the attribute that keeps a load balancer from being deleted.
const ProtectionAttribute = "deletion_protection.enabled"

// heldByProtection is the HeldBy of a load balancer that has that attribute.
const heldByProtection = "deletion protection"

// Protected reports whether a load balancer has deletion protection. One that has gone has none.
func (a *Account) Protected(ctx context.Context, arn string) (bool, error) {
	out, err := a.elb.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &arn})
	if err != nil {
		return false, unlessGone(err)
	}
	return slices.ContainsFunc(out.Attributes, func(attribute elbtypes.LoadBalancerAttribute) bool {
		return aws.ToString(attribute.Key) == ProtectionAttribute && aws.ToString(attribute.Value) == "true"
	}), nil
}

func unlessGone(err error) error {
	if awsx.NotFound(err) {
		return nil
	}
	return err
}

// spareBalancer holds a load balancer that is protected, or that something else than the cluster has taken over.
func (f *finder) spareBalancer(ctx context.Context, r *Resource, targetGroups []string) error {
	if protected, err := f.Protected(ctx, r.ID); protected || err != nil {
		r.Held, r.HeldBy = true, heldByProtection
		return err
	}
	var healthy []string
	for _, arn := range targetGroups {
		out, err := f.elb.DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: &arn})
		if awsx.NotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		for _, target := range out.TargetHealthDescriptions {
			if target.Target != nil && target.TargetHealth != nil && target.TargetHealth.State == elbtypes.TargetHealthStateEnumHealthy {
				healthy = append(healthy, aws.ToString(target.Target.Id))
			}
		}
	}
	return f.holdFor(ctx, r, healthy)
}

func (f *finder) spareClassicBalancer(ctx context.Context, r *Resource) error {
	out, err := f.classic.DescribeInstanceHealth(ctx, &classic.DescribeInstanceHealthInput{LoadBalancerName: &r.ID})
	if err != nil {
		return unlessGone(err)
	}
	var healthy []string
	for _, instance := range out.InstanceStates {
		if aws.ToString(instance.State) == "InService" {
			healthy = append(healthy, aws.ToString(instance.InstanceId))
		}
	}
	return f.holdFor(ctx, r, healthy)
}

// holdFor holds a load balancer for a healthy target that is neither one of the cluster's nodes nor a pod on one.
// Those go on answering after their cluster has gone, until they are terminated.
func (f *finder) holdFor(ctx context.Context, r *Resource, healthy []string) (err error) {
	if len(healthy) > 0 && f.listedNodes == nil {
		if f.listedNodes, err = f.listInstances(ctx, where("tag:"+tagOwnedPrefix+f.Name, "owned")); err != nil {
			return err
		}
	}
	for _, target := range healthy {
		isOn := func(node ec2types.Instance) bool {
			return aws.ToString(node.InstanceId) == target || hasAddress(node, target)
		}
		if !slices.ContainsFunc(f.listedNodes, isOn) {
			r.Held, r.HeldBy = true, "healthy target "+target
			break
		}
	}
	return nil
}

// hasAddress also looks in the prefixes that the VPC CNI can delegate to a node.
func hasAddress(node ec2types.Instance, address string) bool {
	var ranges []string
	for _, eni := range node.NetworkInterfaces {
		for _, own := range eni.PrivateIpAddresses {
			ranges = append(ranges, aws.ToString(own.PrivateIpAddress)+"/32")
		}
		for _, prefix := range eni.Ipv4Prefixes {
			ranges = append(ranges, aws.ToString(prefix.Ipv4Prefix))
		}
		for _, prefix := range eni.Ipv6Prefixes {
			ranges = append(ranges, aws.ToString(prefix.Ipv6Prefix))
		}
	}
	parsed, _ := netip.ParseAddr(address) // no prefix contains what is not an address
	return slices.ContainsFunc(ranges, func(text string) bool {
		prefix, err := netip.ParsePrefix(text)
		return err == nil && prefix.Contains(parsed)
	})
}
