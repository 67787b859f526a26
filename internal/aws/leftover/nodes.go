package leftover

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
)

// liveStates are those of an instance that is not on its way out.
var liveStates = []string{"pending", "running", "stopping", "stopped"}

// OtherNodes lists the instances that are tagged for a cluster of that name, and that Karpenter did not launch.
// If EKS has no such cluster, they show that the name is that of one which EKS does not run.
func (a *Account) OtherNodes(ctx context.Context, cluster string) ([]string, error) {
	instances, err := a.listInstances(ctx, where("tag:"+tagOwnedPrefix+cluster, "owned"), where("instance-state-name", liveStates...))
	return instanceIDs(slices.DeleteFunc(instances, func(instance ec2types.Instance) bool {
		return ec2Tags(instance.Tags).byKarpenter(cluster)
	})), err
}

// instances finds Karpenter's.
func (f *finder) instances(ctx context.Context) error {
	instances, err := f.listInstances(ctx, where("tag:"+tagOwnedPrefix+f.Name, "owned"))
	for _, instance := range instances {
		status := cmp.Or(instance.State, &ec2types.InstanceState{}).Name
		if status == ec2types.InstanceStateNameTerminated {
			continue
		}
		t := ec2Tags(instance.Tags)
		r := Resource{
			Kind: Instance, ID: aws.ToString(instance.InstanceId), For: t[tagNodePool], VPC: aws.ToString(instance.VpcId),
			Going:  status == ec2types.InstanceStateNameShuttingDown,
			origin: "of NodePool " + t[tagNodePool], uses: groupIDs(instance.SecurityGroups),
		}
		if slices.Contains(f.HeldNodePools, r.For) {
			r.Held, r.HeldBy = true, "NodePool "+r.For
		}
		if profile := instance.IamInstanceProfile; profile != nil {
			r.uses = append(r.uses, path.Base(aws.ToString(profile.Arn)))
		}
		for _, device := range instance.BlockDeviceMappings {
			r.uses = append(r.uses, aws.ToString(cmp.Or(device.Ebs, &ec2types.EbsInstanceBlockDevice{}).VolumeId))
		}
		managed := instance.Operator != nil && aws.ToBool(instance.Operator.Managed)
		// Once the cluster has gone, any node that is shutting down is worth waiting for, whoever launched it.
		f.judge(r, t.byKarpenter(f.Name) && !managed || f.Gone && r.Going)
	}
	return err
}

// instanceProfiles finds Karpenter's, and any other that holds one of the stack's roles. IAM refuses to delete such a role.
func (f *finder) instanceProfiles(ctx context.Context) error {
	pages := iam.NewListInstanceProfilesPaginator(f.iam, &iam.ListInstanceProfilesInput{MaxItems: new(iamPage)})
	profiles, err := collect(ctx, pages, func(page *iam.ListInstanceProfilesOutput) []iamtypes.InstanceProfile { return page.InstanceProfiles })
	if err != nil {
		return err
	}
	for _, profile := range profiles {
		name, role := aws.ToString(profile.InstanceProfileName), ""
		if len(profile.Roles) > 0 { // a profile holds one role at most
			role = aws.ToString(profile.Roles[0].RoleName)
		}
		blocksRole := role != "" && slices.Contains(f.Roles, role)
		if slices.Contains(f.InstanceProfiles, name) || !blocksRole && !strings.HasPrefix(name, f.Name+"_") {
			continue
		}
		// A listing has no tags.
		out, err := f.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
		if AlreadyGone(err) {
			continue
		} else if err != nil {
			return err
		}
		t := tagsOf(out.InstanceProfile.Tags, func(tag iamtypes.Tag) (*string, *string) { return tag.Key, tag.Value })
		r, found := f.describeInstanceProfile(name, role, t, blocksRole)
		if !found {
			continue
		}
		if err := f.keepIfInUse(ctx, name, aws.ToString(profile.Arn)); err != nil {
			return err
		}
		f.add(r)
	}
	return nil
}

// keepIfInUse keeps a profile that an instance which stays was launched with. IAM would delete it, and so take
// the instance's credentials away. A stack's role may well serve the nodes of a second cluster.
func (f *finder) keepIfInUse(ctx context.Context, name, arn string) error {
	instances, err := f.listInstances(ctx, where("iam-instance-profile.arn", arn), where("instance-state-name", liveStates...))
	for _, id := range instanceIDs(instances) {
		if f.byID(id) == nil {
			f.keep("instance "+id, name)
		}
	}
	return err
}

// describeInstanceProfile reports whether a profile concerns the cluster, and if so who made it.
func (f *finder) describeInstanceProfile(name, role string, t tags, blocksRole bool) (r Resource, _ bool) {
	switch {
	// IAM is global, and a cluster in another region may have the same name.
	case t.forNodeClass(f.Name) && t.is(tagRegion, f.region):
		r = f.madeForNodeClass(InstanceProfile, name, t)
	case !blocksRole || !f.Gone:
		return r, false
	// EKS removes Auto Mode's only after the cluster, if at all.
	case f.isOfEKS(name, t):
		r = Resource{Kind: InstanceProfile, ID: name, origin: "of EKS", mayGo: true}
	default:
		r = Resource{Kind: InstanceProfile, ID: name, origin: ofNoKnownOwner, Foreign: true}
	}
	if r.parent = role; role != "" {
		r.origin += " with role " + role
	}
	return r, true
}

// nodeGroupProfile is how EKS names the profile of a managed node group.
var nodeGroupProfile = regexp.MustCompile(`^eks-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// isOfEKS asks for a tag with the cluster's name, or for a name in one of EKS's two forms. A stack's own profile has no tags,
// and its name begins with the stack's, which may well be "eks".
func (f *finder) isOfEKS(name string, t tags) bool {
	tagged := t.is(tagEKSName, f.Name) || t.is("eks:cluster-name", f.Name)
	named := nodeGroupProfile.MatchString(name) || strings.HasPrefix(name, "eks-"+f.region+"-"+f.Name+"-")
	return strings.HasPrefix(name, "eks") && (tagged || named) && !t.ofAnother(f.Name)
}

func (f *finder) madeForNodeClass(kind Kind, id string, t tags) Resource {
	r := f.madeFor(kind, id, t[tagNodeClass])
	r.origin = "of EC2NodeClass " + r.For
	return r
}

// launchTemplates finds Karpenter's.
func (f *finder) launchTemplates(ctx context.Context) error {
	input := &ec2.DescribeLaunchTemplatesInput{Filters: []ec2types.Filter{where("tag:"+tagOwnedPrefix+f.Name, "owned")}, MaxResults: new(templatePage)}
	templates, err := collect(ctx, ec2.NewDescribeLaunchTemplatesPaginator(f.ec2, input), func(page *ec2.DescribeLaunchTemplatesOutput) []ec2types.LaunchTemplate {
		return page.LaunchTemplates
	})
	for _, template := range templates {
		if t := ec2Tags(template.Tags); t.forNodeClass(f.Name) {
			f.add(f.madeForNodeClass(LaunchTemplate, aws.ToString(template.LaunchTemplateId), t))
		}
	}
	return err
}

// listInstances includes Auto Mode's, which an account can hide from listings.
func (a *Account) listInstances(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.Instance, error) {
	input := &ec2.DescribeInstancesInput{Filters: filters, MaxResults: new(ec2Page), IncludeManagedResources: new(true)}
	return collect(ctx, ec2.NewDescribeInstancesPaginator(a.ec2, input), func(page *ec2.DescribeInstancesOutput) (list []ec2types.Instance) {
		for _, reservation := range page.Reservations {
			list = append(list, reservation.Instances...)
		}
		return list
	})
}

func instanceIDs(instances []ec2types.Instance) (ids []string) {
	for _, instance := range instances {
		ids = append(ids, aws.ToString(instance.InstanceId))
	}
	return ids
}

func (a *Account) terminate(ctx context.Context, r Resource) error {
	_, err := a.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{r.ID}})
	return err
}

func (a *Account) deleteInstanceProfile(ctx context.Context, r Resource) error {
	if r.parent != "" {
		_, err := a.iam.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &r.ID, RoleName: &r.parent})
		if err != nil && !AlreadyGone(err) {
			return err
		}
	}
	_, err := a.iam.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &r.ID})
	return err
}

func instanceProfileCommand(r Resource) (calls []string) {
	if r.parent != "" {
		calls = append(calls, fmt.Sprintf("iam remove-role-from-instance-profile --instance-profile-name %s --role-name %s", r.ID, r.parent))
	}
	return append(calls, "iam delete-instance-profile --instance-profile-name "+r.ID)
}

func (a *Account) deleteLaunchTemplate(ctx context.Context, r Resource) error {
	_, err := a.ec2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &r.ID})
	return err
}
