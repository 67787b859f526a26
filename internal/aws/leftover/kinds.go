// Package leftover finds what an EKS cluster leaves behind in AWS, and removes it. The teardown, the sweep
// and the CLI all use it. It imports no Kubernetes client.
//
// A kind of leftover is one entry in the table below. Its permissions are in internal/blueprint.
package leftover

import (
	"context"
	"slices"
)

// Kind is a kind of AWS resource.
type Kind string

// The kinds.
const (
	Instance            Kind = "instance"
	LoadBalancer        Kind = "load balancer"
	ClassicLoadBalancer Kind = "classic load balancer"
	TargetGroup         Kind = "target group"
	Endpoint            Kind = "VPC endpoint"
	Interface           Kind = "network interface"
	Rule                Kind = "security group rule"
	SecurityGroup       Kind = "security group"
	InstanceProfile     Kind = "instance profile"
	LaunchTemplate      Kind = "launch template"
	DNSRecord           Kind = "DNS record"
	Volume              Kind = "volume"
	Snapshot            Kind = "snapshot"
	LogGroup            Kind = "log group"
	NodeGroup           Kind = "node group"
	FargateProfile      Kind = "Fargate profile"
	Capability          Kind = "capability"
)

// Class says what deleting a kind would cost, and so who may delete it.
type Class string

// The classes.
const (
	// Serving kinds run workloads or serve traffic. The teardown and the sweep delete them under Leftovers: delete.
	Serving Class = "serving"
	// Network kinds hold no data and serve no traffic once they are unused. The sweep deletes them.
	Network Class = "network"
	// Launch kinds are what nodes were launched with. The sweep deletes them under Leftovers: delete.
	Launch Class = "launch"
	// Names are DNS records. The sweep deletes those in a zone that goes with the stack.
	Names Class = "names"
	// Data kinds go on costing money. Only Ephemeral, and the CLI with --data delete, deletes them.
	Data Class = "data"
	// Attached kinds are parts of a cluster that keep EKS from deleting it. They are only ever named.
	Attached Class = "attached"
)

// entry is all that is known about one kind.
type entry struct {
	kind  Kind
	class Class
	// blocksVPC is set if a VPC cannot be deleted while it holds one of these.
	blocksVPC bool
	// find adds the cluster's resources of this kind, and notes what other people's resources use.
	find func(*finder, context.Context) error
	// remove asks AWS to delete one. It is gone when a later listing no longer has it.
	remove func(*Account, context.Context, Resource) error
	// command gives the AWS CLI calls that do the same, without "aws" and the region.
	command func(Resource) []string
}

// table has the kinds in the order in which they can be deleted: each comes before those that it uses.
var table = []entry{
	{Instance, Serving, true, (*finder).instances, (*Account).terminate, call("ec2 terminate-instances --instance-ids")},
	{LoadBalancer, Serving, true, (*finder).balancers, (*Account).deleteBalancer, call("elbv2 delete-load-balancer --load-balancer-arn")},
	{ClassicLoadBalancer, Serving, true, (*finder).classicBalancers, (*Account).deleteClassicBalancer, call("elb delete-load-balancer --load-balancer-name")},
	{TargetGroup, Serving, false, (*finder).targetGroups, (*Account).deleteTargetGroup, call("elbv2 delete-target-group --target-group-arn")},
	{Endpoint, Network, true, (*finder).endpoints, (*Account).deleteEndpoint, call("ec2 delete-vpc-endpoints --vpc-endpoint-ids")},
	{Interface, Network, true, (*finder).interfaces, (*Account).deleteInterface, call("ec2 delete-network-interface --network-interface-id")},
	{Rule, Network, true, (*finder).rules, (*Account).revoke, revokeCommand},
	{SecurityGroup, Network, true, (*finder).securityGroups, (*Account).deleteSecurityGroup, call("ec2 delete-security-group --group-id")},
	{InstanceProfile, Launch, false, (*finder).instanceProfiles, (*Account).deleteInstanceProfile, instanceProfileCommand},
	{LaunchTemplate, Launch, false, (*finder).launchTemplates, (*Account).deleteLaunchTemplate, call("ec2 delete-launch-template --launch-template-id")},
	{DNSRecord, Names, false, (*finder).records, (*Account).deleteRecords, recordsCommand},
	{Volume, Data, false, (*finder).volumes, (*Account).deleteVolume, call("ec2 delete-volume --volume-id")},
	{Snapshot, Data, false, (*finder).snapshots, (*Account).deleteSnapshot, call("ec2 delete-snapshot --snapshot-id")},
	{LogGroup, Data, false, (*finder).logGroups, (*Account).deleteLogGroup, call("logs delete-log-group --log-group-name")},
	{NodeGroup, Attached, false, (*finder).nodeGroups, nil, eksCommand("delete-nodegroup", "--nodegroup-name")},
	{FargateProfile, Attached, false, (*finder).fargateProfiles, nil, eksCommand("delete-fargate-profile", "--fargate-profile-name")},
	{Capability, Attached, false, (*finder).capabilities, nil, eksCommand("delete-capability", "--capability-name")},
}

// call is the command of a kind that one call deletes by its id.
func call(prefix string) func(Resource) []string {
	return func(r Resource) []string { return []string{prefix + " " + r.ID} }
}

// rank is the kind's place in the table.
func (k Kind) rank() int {
	return slices.IndexFunc(table, func(e entry) bool { return e.kind == k })
}

func (k Kind) entry() entry { return table[k.rank()] }

// Class is the kind's class.
func (k Kind) Class() Class { return k.entry().class }

// BlocksVPC reports whether a VPC cannot be deleted while it holds a resource of this kind.
func (k Kind) BlocksVPC() bool { return k.entry().blocksVPC }

// Kinds lists the kinds of the given classes, in the order in which they can be deleted.
func Kinds(classes ...Class) (kinds []Kind) {
	for _, e := range table {
		if slices.Contains(classes, e.class) {
			kinds = append(kinds, e.kind)
		}
	}
	return kinds
}
