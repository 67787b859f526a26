package leftover

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// serviceOfGroup finds the Service in the description of a k8s-elb-* group, which has no tag that names it.
var serviceOfGroup = regexp.MustCompile(`^Security group for Kubernetes ELB \S+ \((\S+/\S+)\)`)

// groupListing is the security groups of the VPCs that the cluster has used.
type groupListing struct {
	vpcs []string
	all  []ec2types.SecurityGroup
	// ours holds, by id, those that count as the cluster's, whether or not they are in use.
	ours map[string]Resource
	// vpcIsOurs is set if the VPC goes and holds no other cluster, so that what is tied only to the VPC may go too.
	vpcIsOurs bool
}

func (f *finder) groups(ctx context.Context) (_ *groupListing, err error) {
	if f.listedGroups != nil {
		return f.listedGroups, nil
	}
	listing := &groupListing{ours: map[string]Resource{}}
	if listing.vpcs, err = f.vpcs(ctx); err != nil {
		return nil, err
	}
	if listing.all, err = inBatches(ctx, f.listGroups, "vpc-id", listing.vpcs); err != nil {
		return nil, err
	}
	if f.VPCGoes && f.VPC != "" {
		shared, err := f.holdsAnotherCluster(ctx, listing.all)
		if err != nil {
			return nil, err
		}
		listing.vpcIsOurs = !shared
	}
	for _, group := range listing.all {
		if r, ours := f.describeGroup(group, listing.vpcIsOurs); ours {
			r.VPC = aws.ToString(group.VpcId)
			listing.ours[r.ID] = r
		}
	}
	f.listedGroups = listing
	return listing, nil
}

// vpcs is the cluster's VPC. If that is not known, it is every VPC in which something has a tag of the cluster.
func (f *finder) vpcs(ctx context.Context) ([]string, error) {
	if f.VPC != "" {
		return []string{f.VPC}, nil
	}
	found := map[string]bool{}
	owned := where("tag:"+tagOwnedPrefix+f.Name, "owned")
	for _, filter := range []ec2types.Filter{owned, where("tag:"+tagController, f.Name), where("tag:"+tagClusterGroup, f.Name)} {
		groups, err := f.listGroups(ctx, filter)
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			found[aws.ToString(group.VpcId)] = true
		}
	}
	if slices.Contains(f.kinds, Interface) {
		for _, filter := range []ec2types.Filter{owned, where("tag:"+tagCNIName, f.Name), where("tag:"+tagEKSName, f.Name)} {
			interfaces, err := f.listInterfaces(ctx, filter)
			if err != nil {
				return nil, err
			}
			for _, eni := range interfaces {
				found[aws.ToString(eni.VpcId)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// holdsAnotherCluster reports whether one of the groups is that of another cluster which still exists.
func (f *finder) holdsAnotherCluster(ctx context.Context, groups []ec2types.SecurityGroup) (bool, error) {
	for _, group := range groups {
		name := ec2Tags(group.Tags)[tagClusterGroup]
		if name == "" || name == f.Name {
			continue
		}
		if other, err := f.DescribeCluster(ctx, name); other != nil || err != nil {
			return true, err
		}
	}
	return false, nil
}

// describeGroup reports whether a security group is the cluster's, and if so who made it.
func (f *finder) describeGroup(group ec2types.SecurityGroup, vpcIsOurs bool) (Resource, bool) {
	id, name, t := aws.ToString(group.GroupId), aws.ToString(group.GroupName), ec2Tags(group.Tags)
	madeBy := func(maker string) Resource { return Resource{Kind: SecurityGroup, ID: id, origin: "of " + maker} }
	switch {
	case f.isClusterGroup(group):
		return madeBy("the cluster itself"), f.Gone
	case t.ofAStack():
		return Resource{}, false
	case t.byController(f.Name), f.Gone && t.byAutoMode(f.Name):
		return f.madeFor(SecurityGroup, id, t.servedObject(f.Name)), true
	case strings.HasPrefix(name, "k8s-elb-") && t.ownedBy(f.Name):
		if service := serviceOfGroup.FindStringSubmatch(aws.ToString(group.Description)); service != nil {
			return f.madeFor(SecurityGroup, id, service[1]), true
		}
		return madeBy("the built-in service controller"), true
	case name == "GuardDutyManagedSecurityGroup-"+f.VPC && t.is(tagGuardDuty, "true"):
		return madeBy("GuardDuty"), vpcIsOurs
	case name == "GlobalAccelerator":
		return madeBy("Global Accelerator"), vpcIsOurs
	}
	return Resource{}, false
}

// isClusterGroup reports whether this is the group that EKS made for the cluster.
func (f *finder) isClusterGroup(group ec2types.SecurityGroup) bool {
	return ec2Tags(group.Tags).is(tagClusterGroup, f.Name) || aws.ToString(group.GroupId) == f.SecurityGroup
}

// securityGroups also names any other unused group that will keep the stack from deleting the VPC.
func (f *finder) securityGroups(ctx context.Context) error {
	groups, err := f.groups(ctx)
	if err != nil {
		return err
	}
	for _, group := range groups.all {
		id, name := aws.ToString(group.GroupId), aws.ToString(group.GroupName)
		if r, ours := groups.ours[id]; ours {
			f.add(r)
		} else if groups.vpcIsOurs && name != "default" && f.inUse[id] == "" && !ec2Tags(group.Tags).ofAStack() {
			f.add(Resource{Kind: SecurityGroup, ID: id, VPC: f.VPC, Foreign: true, origin: fmt.Sprintf("%q %s", name, ofNoKnownOwner)})
		}
	}
	return nil
}

// rules lists the rules of other groups that refer to a leftover one, and so prevent its deletion.
func (f *finder) rules(ctx context.Context) error {
	groups, err := f.groups(ctx)
	if err != nil {
		return err
	}
	isLeftover := func(id string) bool {
		r, ours := groups.ours[id]
		return ours && !r.Held && f.inUse[id] == ""
	}
	referring := map[string]ec2types.SecurityGroup{}
	for _, group := range groups.all {
		if slices.ContainsFunc(referredGroups(group), isLeftover) {
			referring[aws.ToString(group.GroupId)] = group
		}
	}
	rules, err := inBatches(ctx, f.listRules, "group-id", slices.Sorted(maps.Keys(referring)))
	// Only a listing of interfaces shows that a group is unused, and so that a rule which names it carries no traffic.
	seenUnused := slices.Contains(f.kinds, Interface)
	for _, rule := range rules {
		parent := aws.ToString(rule.GroupId)
		referred := aws.ToString(cmp.Or(rule.ReferencedGroupInfo, &ec2types.ReferencedSecurityGroup{}).GroupId)
		group, listed := referring[parent]
		if !listed || referred == parent || !isLeftover(referred) {
			continue
		}
		f.add(Resource{
			Kind: Rule, ID: aws.ToString(rule.SecurityGroupRuleId), For: referred, VPC: aws.ToString(group.VpcId),
			Foreign: !seenUnused && !ec2Tags(group.Tags).clusterGroup(f.Name),
			origin:  fmt.Sprintf("in %s, for %s", parent, referred),
			uses:    []string{referred}, parent: parent, egress: aws.ToBool(rule.IsEgress),
		})
	}
	return err
}

func referredGroups(group ec2types.SecurityGroup) (ids []string) {
	for _, permission := range slices.Concat(group.IpPermissions, group.IpPermissionsEgress) {
		for _, pair := range permission.UserIdGroupPairs {
			ids = append(ids, aws.ToString(pair.GroupId))
		}
	}
	return ids
}

func groupIDs(groups []ec2types.GroupIdentifier) (ids []string) {
	for _, group := range groups {
		ids = append(ids, aws.ToString(group.GroupId))
	}
	return ids
}

func (a *Account) listGroups(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.SecurityGroup, error) {
	pages := ec2.NewDescribeSecurityGroupsPaginator(a.ec2, &ec2.DescribeSecurityGroupsInput{Filters: filters, MaxResults: new(ec2Page)})
	return collect(ctx, pages, func(page *ec2.DescribeSecurityGroupsOutput) []ec2types.SecurityGroup { return page.SecurityGroups })
}

func (a *Account) listRules(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.SecurityGroupRule, error) {
	pages := ec2.NewDescribeSecurityGroupRulesPaginator(a.ec2, &ec2.DescribeSecurityGroupRulesInput{Filters: filters, MaxResults: new(ec2Page)})
	return collect(ctx, pages, func(page *ec2.DescribeSecurityGroupRulesOutput) []ec2types.SecurityGroupRule {
		return page.SecurityGroupRules
	})
}

func (a *Account) deleteSecurityGroup(ctx context.Context, r Resource) error {
	_, err := a.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &r.ID})
	return err
}

func (a *Account) revoke(ctx context.Context, r Resource) (err error) {
	if r.egress {
		_, err = a.ec2.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{GroupId: &r.parent, SecurityGroupRuleIds: []string{r.ID}})
	} else {
		_, err = a.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &r.parent, SecurityGroupRuleIds: []string{r.ID}})
	}
	return err
}

func revokeCommand(r Resource) []string {
	direction := "ingress"
	if r.egress {
		direction = "egress"
	}
	return []string{fmt.Sprintf("ec2 revoke-security-group-%s --group-id %s --security-group-rule-ids %s", direction, r.parent, r.ID)}
}
