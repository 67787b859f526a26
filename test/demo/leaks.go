package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/stack"
)

// leak leaves in the cluster's VPC what a node that died and a restarted controller would. It returns the VPC's id.
func (d *demo) leak(ctx context.Context) (string, error) {
	described, err := eks.NewFromConfig(d.rig.Config()).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: new(stackName)})
	if err != nil {
		return "", err
	}
	client, network := ec2.NewFromConfig(d.rig.Config()), described.Cluster.ResourcesVpcConfig
	eni, err := client.CreateNetworkInterface(ctx, &ec2.CreateNetworkInterfaceInput{
		SubnetId: &network.SubnetIds[0], Description: new("aws-K8S-i-0123456789abcdef0"), Groups: []string{*network.ClusterSecurityGroupId},
	})
	if err != nil {
		return "", err
	}
	group, err := client.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		GroupName: new("k8s-traffic-shopstack-0a1b2c3d4e"), Description: new("shared by the load balancers"), VpcId: network.VpcId,
		TagSpecifications: []ec2types.TagSpecification{{
			ResourceType: ec2types.ResourceTypeSecurityGroup, Tags: []ec2types.Tag{{Key: new("elbv2.k8s.aws/cluster"), Value: new(stackName)}},
		}},
	})
	if err != nil {
		return "", err
	}
	d.say("%-38s%s", "leaked "+*eni.NetworkInterface.NetworkInterfaceId, "a dead node's; it blocks a subnet and the cluster's own group")
	d.say("%-38s%s", "leaked "+*group.GroupId, "a k8s-traffic group that the controller forgot; it blocks the VPC")
	return *network.VpcId, nil
}

// vpcIsGone prints what the sweep's stored report says, and asks EC2 for the VPC.
func (d *demo) vpcIsGone(ctx context.Context, vpc string) error {
	client := stack.NewClient(d.rig.Config())
	deleted, err := client.Find(ctx, stackName, "")
	if err != nil {
		return err
	}
	sweep := client.Status(ctx, deleted).Teardowns[0].Sweep
	if sweep == nil {
		return errors.New("the sweep left no report")
	}
	for _, note := range sweep.Notes {
		d.say("sweep, after the cluster: %s", note)
	}
	if _, err := ec2.NewFromConfig(d.rig.Config()).DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{vpc}}); !awsx.NotFound(err) {
		return errors.Join(fmt.Errorf("%s was not seen to be gone", vpc), err)
	}
	d.good("%s is gone, on the first destroy", vpc)
	return nil
}
