package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// Tagged lists what the cluster's load balancer controller, Karpenter and EBS CSI driver have made, in
// the order in which it could be deleted. It changes nothing. Held follows state.Cloud.
func (s *Steps) Tagged(ctx context.Context, state *workflow.State) ([]Resource, error) {
	if err := errors.Join(awsx.CheckClusterName(state.Target.ClusterName), awsx.CheckRegion(state.Target.Region)); err != nil {
		return nil, err
	}
	f := s.finder(state)
	resources, err := f.deletable(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the cluster's resources in AWS: %w", err)
	}
	volumes, err := f.claimVolumes(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the cluster's volumes: %w", err)
	}
	return append(resources, volumes...), nil
}

// finder takes one look. Whatever a server-side filter returns, it judges each resource by its own tags.
type finder struct {
	account
	cluster string
	cloud   workflow.Cloud
	found   []Resource
	// inUse holds the ids that something which stays depends on.
	inUse map[string]bool
}

func (s *Steps) finder(state *workflow.State) *finder {
	return &finder{account: s.account(state.Target.Region), cluster: state.Target.ClusterName, cloud: state.Cloud, inUse: map[string]bool{}}
}

// deletable lists every kind but volumes. Users come first, so each kind knows what is in use.
func (f *finder) deletable(ctx context.Context) ([]Resource, error) {
	for _, find := range []func(context.Context) error{f.findInstances, f.findLoadBalancers, f.findSecurityGroups} {
		if err := find(ctx); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(f.found, func(a, b Resource) int {
		return cmp.Or(slices.Index(deleteOrder, a.Kind)-slices.Index(deleteOrder, b.Kind), cmp.Compare(a.ID, b.ID))
	})
	return f.found, nil
}

// add records a resource if it is ours. If it stays, so does what it uses.
func (f *finder) add(r Resource, ours bool) {
	if ours {
		f.found = append(f.found, r)
	}
	if r.Held || !ours {
		for _, id := range r.uses {
			f.inUse[id] = true
		}
	}
}

// fromController describes what the load balancer controller may have made.
func (f *finder) fromController(kind Kind, id string, t tags) Resource {
	object := t.first(controllerStackTags)
	return Resource{Kind: kind, ID: id, For: object, Held: f.inUse[id] || slices.Contains(f.cloud.Held, object)}
}

func (f *finder) findInstances(ctx context.Context) error {
	instances, err := f.instances(ctx, where("tag:"+tagOwnedPrefix+f.cluster, "owned"))
	for _, instance := range instances {
		status := cmp.Or(instance.State, &ec2types.InstanceState{}).Name
		if status == ec2types.InstanceStateNameTerminated {
			continue
		}
		t := ec2Tags(instance.Tags)
		r := Resource{
			Kind: Instance, ID: aws.ToString(instance.InstanceId), For: t[tagNodePool],
			Held:  slices.Contains(f.cloud.HeldNodePools, t[tagNodePool]),
			going: status == ec2types.InstanceStateNameShuttingDown,
		}
		for _, group := range instance.SecurityGroups {
			r.uses = append(r.uses, aws.ToString(group.GroupId))
		}
		managed := instance.Operator != nil && aws.ToBool(instance.Operator.Managed)
		f.add(r, t.byKarpenter(f.cluster) && !managed)
	}
	return err
}

func (f *finder) findLoadBalancers(ctx context.Context) error {
	balancers, balancerTags, err := f.loadBalancers(ctx)
	if err != nil {
		return err
	}
	groups, groupTags, err := f.targetGroups(ctx)
	if err != nil {
		return err
	}
	forwardsTo := map[string][]string{}
	for _, group := range groups {
		for _, arn := range group.LoadBalancerArns {
			forwardsTo[arn] = append(forwardsTo[arn], aws.ToString(group.TargetGroupArn))
		}
	}
	for _, balancer := range balancers {
		arn := aws.ToString(balancer.LoadBalancerArn)
		// One that vanished after it was listed holds nothing.
		if t, exists := balancerTags[arn]; exists {
			r := f.fromController(LoadBalancer, arn, t)
			r.uses = slices.Concat(balancer.SecurityGroups, forwardsTo[arn])
			f.add(r, t.byController(f.cluster))
		}
	}
	for _, group := range groups {
		arn := aws.ToString(group.TargetGroupArn)
		f.add(f.fromController(TargetGroup, arn, groupTags[arn]), groupTags[arn].byController(f.cluster))
	}
	return nil
}

func (f *finder) findSecurityGroups(ctx context.Context) error {
	groups, err := f.securityGroups(ctx, where("tag:"+tagController, f.cluster))
	if err != nil {
		return err
	}
	leftover := map[string]bool{}
	var vpcs []string
	for _, group := range groups {
		t := ec2Tags(group.Tags)
		r, ours := f.fromController(SecurityGroup, aws.ToString(group.GroupId), t), t.byController(f.cluster)
		if f.add(r, ours); ours && !r.Held {
			leftover[r.ID] = true
			vpcs = append(vpcs, aws.ToString(group.VpcId))
		}
	}
	if len(leftover) == 0 {
		return nil
	}
	slices.Sort(vpcs)
	return f.findRules(ctx, slices.Compact(vpcs), leftover)
}

// findRules lists the rules of other groups that refer to a leftover one, and so prevent its deletion.
func (f *finder) findRules(ctx context.Context, vpcs []string, leftover map[string]bool) error {
	neighbours, err := f.securityGroups(ctx, where("vpc-id", vpcs...))
	if err != nil {
		return err
	}
	var referring []string
	foreign := map[string]bool{}
	for _, group := range neighbours {
		if id := aws.ToString(group.GroupId); refersTo(group, leftover) {
			referring, foreign[id] = append(referring, id), !ec2Tags(group.Tags).clusterGroup(f.cluster)
		}
	}
	for batch := range slices.Chunk(referring, filterValues) {
		rules, err := f.rules(ctx, where("group-id", batch...))
		if err != nil {
			return err
		}
		for _, rule := range rules {
			group := aws.ToString(rule.GroupId)
			referred := aws.ToString(cmp.Or(rule.ReferencedGroupInfo, &ec2types.ReferencedSecurityGroup{}).GroupId)
			if leftover[referred] && referred != group && slices.Contains(batch, group) {
				f.add(Resource{
					Kind: Rule, ID: aws.ToString(rule.SecurityGroupRuleId), For: referred, uses: []string{referred},
					group: group, egress: aws.ToBool(rule.IsEgress), foreign: foreign[group],
				}, true)
			}
		}
	}
	return nil
}

func refersTo(group ec2types.SecurityGroup, ids map[string]bool) bool {
	for _, permission := range slices.Concat(group.IpPermissions, group.IpPermissionsEgress) {
		for _, pair := range permission.UserIdGroupPairs {
			if ids[aws.ToString(pair.GroupId)] {
				return true
			}
		}
	}
	return false
}

// claimVolumes lists the volumes made for the cluster's claims. Nodes' own disks have no claim tag.
func (f *finder) claimVolumes(ctx context.Context) ([]Resource, error) {
	volumes, err := f.volumes(ctx, where("tag-key", tagClaim))
	var found []Resource
	for _, volume := range volumes {
		t := ec2Tags(volume.Tags)
		ours := t.ownedBy(f.cluster) || t.is(tagCSIName, f.cluster) || t.is(tagEKSName, f.cluster)
		gone := volume.State == ec2types.VolumeStateDeleting || volume.State == ec2types.VolumeStateDeleted
		if ours && t.has(tagClaim) && !gone {
			found = append(found, Resource{Kind: Volume, ID: aws.ToString(volume.VolumeId), For: t[tagClaimSpace] + "/" + t[tagClaim]})
		}
	}
	slices.SortFunc(found, func(a, b Resource) int { return cmp.Compare(a.ID, b.ID) })
	return found, err
}
