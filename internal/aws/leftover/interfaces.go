package leftover

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// How the descriptions of interfaces begin.
const (
	cniInterface          = "aws-K8S-"
	trunkInterface        = "aws-k8s-trunk-eni"
	branchInterface       = "aws-k8s-branch-eni"
	lambdaInterface       = "AWS Lambda VPC ENI"
	controlPlaneInterface = "Amazon EKS "
)

// youngInterface is how long the VPC CNI of a live cluster may need between creating an interface and attaching it.
const youngInterface = 5 * time.Minute

// eni is what is judged of a network interface.
type eni struct {
	id, vpc, description string
	kind                 ec2types.NetworkInterfaceType
	tags                 tags
	groups               []string
	// detached is set if nothing holds it, so that it can be deleted. detaching is set if that is about to be so.
	detached, detaching bool
	// instance is the one that it is attached to, and secondary is set if it would outlive that instance.
	instance  string
	secondary bool
}

func readInterface(in ec2types.NetworkInterface) eni {
	attachment := cmp.Or(in.Attachment, &ec2types.NetworkInterfaceAttachment{})
	return eni{
		id: aws.ToString(in.NetworkInterfaceId), vpc: aws.ToString(in.VpcId), description: aws.ToString(in.Description),
		kind: in.InterfaceType, tags: ec2Tags(in.TagSet), groups: groupIDs(in.Groups),
		detached:  in.Status == ec2types.NetworkInterfaceStatusAvailable,
		detaching: in.Status == ec2types.NetworkInterfaceStatusDetaching || attachment.Status == ec2types.AttachmentStatusDetaching,
		instance:  aws.ToString(attachment.InstanceId),
		secondary: aws.ToInt32(attachment.DeviceIndex) > 0 && !aws.ToBool(attachment.DeleteOnTermination),
	}
}

func (e eni) describedAs(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(e.description, prefix) })
}

func (e eni) resource() Resource {
	origin := "of the cluster's nodes"
	if e.description != "" {
		origin = fmt.Sprintf("%q", e.description)
	}
	return Resource{Kind: Interface, ID: e.id, VPC: e.vpc, origin: origin, uses: e.groups}
}

// interfaceJudge decides what each interface of the cluster's VPCs means for the search.
type interfaceJudge struct {
	*finder
	*groupListing
	// clusterGroups holds the id of the group that EKS made for the cluster, and ending the instances that are shutting down.
	clusterGroups, ending []string
}

func (f *finder) interfaces(ctx context.Context) error {
	groups, err := f.groups(ctx)
	if err != nil || len(groups.vpcs) == 0 {
		return err
	}
	interfaces, err := inBatches(ctx, f.listInterfaces, "vpc-id", groups.vpcs)
	if err != nil {
		return err
	}
	ending, err := f.listInstances(ctx, where("instance-state-name", "shutting-down", "terminated"))
	if err != nil {
		return err
	}
	j := interfaceJudge{finder: f, groupListing: groups, ending: instanceIDs(ending)}
	for _, group := range groups.all {
		if f.isClusterGroup(group) {
			j.clusterGroups = append(j.clusterGroups, aws.ToString(group.GroupId))
		}
	}
	for _, listed := range interfaces {
		j.place(readInterface(listed))
	}
	return nil
}

// place adds an interface that is the cluster's or that has to be waited for. Any other keeps its security groups.
func (j interfaceJudge) place(e eni) {
	r, tied := e.resource(), j.isTied(e)
	if holder := j.byID(cmp.Or(e.instance, j.holders[e.description])); holder != nil && !holder.Held {
		// The interface goes with a leftover, or can be deleted after it.
		holder.uses = slices.Concat(holder.uses, e.groups, []string{e.id})
		if tied && e.secondary {
			j.add(r)
		}
		return
	}
	switch {
	case tied && e.detached && !j.isAboutToBeAttached(e):
		j.add(r)
	case j.isBeingReleased(e, tied):
		if r.Going = true; tied || j.vpcIsOurs || j.usesOurGroup(e) {
			j.add(r)
		}
	case tied && j.Gone:
		r.Held, r.HeldBy = true, "instance "+e.instance
		if e.instance == "" {
			r.HeldBy = "an AWS service"
		}
		j.add(r)
	default:
		j.keep(strings.TrimSpace(fmt.Sprintf("network interface %s %s", e.id, parenthesized(cmp.Or(e.instance, e.description)))), e.groups...)
		if j.vpcIsOurs && e.detached && !e.tags.ofAStack() { // it will keep the stack from deleting its subnet
			j.add(Resource{Kind: Interface, ID: e.id, VPC: e.vpc, Foreign: true, origin: fmt.Sprintf("%q %s", e.description, ofNoKnownOwner)})
		}
	}
}

func parenthesized(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}

// isTied reports whether the interface was made for this cluster. A tag with the cluster's name is enough. Without one,
// it must look like the work of the VPC CNI, EKS or Lambda, and have the security group of the cluster or its worker,
// or come from one of its nodes.
func (j interfaceJudge) isTied(e eni) bool {
	if e.tags.ofAStack() || e.tags.ofAnother(j.Name) {
		return false
	}
	if e.tags.is(tagCNIName, j.Name) || e.tags.is(tagEKSName, j.Name) {
		return true
	}
	hasClusterGroup := slices.ContainsFunc(e.groups, func(id string) bool { return slices.Contains(j.clusterGroups, id) })
	if e.describedAs(lambdaInterface) || j.isControlPlane(e) {
		return j.Gone && (hasClusterGroup || slices.Contains(e.groups, j.WorkerGroup))
	}
	if !e.describedAs(cniInterface, trunkInterface, branchInterface) && !e.tags.has(tagCNINode) {
		return false
	}
	node := cmp.Or(e.tags[tagCNINode], strings.TrimPrefix(e.description, cniInterface))
	return hasClusterGroup || e.tags.ownedBy(j.Name) || slices.Contains(j.Instances, node)
}

func (j interfaceJudge) isControlPlane(e eni) bool {
	return e.description == controlPlaneInterface+j.Name
}

// isAboutToBeAttached spares what a live cluster has only just created, or may have.
func (j interfaceJudge) isAboutToBeAttached(e eni) bool {
	if j.Gone {
		return false
	}
	created, err := time.Parse(time.RFC3339, e.tags[tagCNICreated])
	return err != nil || j.now.Sub(created) < youngInterface
}

// isBeingReleased reports whether AWS will let go of the interface with nobody doing anything.
func (j interfaceJudge) isBeingReleased(e eni, tied bool) bool {
	switch {
	case e.detached:
		return false
	case e.instance != "":
		return e.detaching || slices.Contains(j.ending, e.instance)
	case e.describedAs(balancerInterface, endpointInterface):
		return j.holders[e.description] == "" // its load balancer or endpoint has been deleted
	case e.kind == ec2types.NetworkInterfaceTypeGlobalAcceleratorManaged:
		return j.vpcIsOurs
	}
	// The control plane's, Lambda's and branch interfaces are attached to no instance of this account.
	return j.Gone && (tied || j.isControlPlane(e))
}

func (j interfaceJudge) usesOurGroup(e eni) bool {
	return slices.ContainsFunc(e.groups, func(id string) bool {
		_, ours := j.ours[id]
		return ours
	})
}

// listInterfaces includes Auto Mode's, which an account can hide from listings.
func (a *Account) listInterfaces(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.NetworkInterface, error) {
	input := &ec2.DescribeNetworkInterfacesInput{Filters: filters, MaxResults: new(ec2Page), IncludeManagedResources: new(true)}
	return collect(ctx, ec2.NewDescribeNetworkInterfacesPaginator(a.ec2, input), func(page *ec2.DescribeNetworkInterfacesOutput) []ec2types.NetworkInterface {
		return page.NetworkInterfaces
	})
}

// deleteInterface never detaches: EC2 refuses if the interface has been attached since it was listed.
func (a *Account) deleteInterface(ctx context.Context, r Resource) error {
	_, err := a.ec2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: &r.ID})
	return err
}
