package leftover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// StackResources lists a stack's resources.
func StackResources(ctx context.Context, api cloudformation.ListStackResourcesAPIClient, stackID string) ([]cfntypes.StackResourceSummary, error) {
	pages := cloudformation.NewListStackResourcesPaginator(api, &cloudformation.ListStackResourcesInput{StackName: &stackID})
	return collect(ctx, pages, func(page *cloudformation.ListStackResourcesOutput) []cfntypes.StackResourceSummary {
		return page.StackResourceSummaries
	})
}

// PhysicalIDs is the value of Search.Stack: the stack's id, and those of its resources and nested stacks.
func PhysicalIDs(stackID string, resources []cfntypes.StackResourceSummary) []string {
	ids := []string{stackID}
	for _, resource := range resources {
		if id := aws.ToString(resource.PhysicalResourceId); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

func (f *finder) nodeGroups(ctx context.Context) error {
	pages := eks.NewListNodegroupsPaginator(f.eks, &eks.ListNodegroupsInput{ClusterName: &f.Name})
	names, err := collect(ctx, pages, func(page *eks.ListNodegroupsOutput) []string { return page.Nodegroups })
	return f.attached(NodeGroup, names, err, func(name string) (string, tags, error) {
		out, err := f.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &f.Name, NodegroupName: &name})
		if err != nil {
			return "", nil, err
		}
		return string(out.Nodegroup.Status), out.Nodegroup.Tags, nil
	})
}

func (f *finder) fargateProfiles(ctx context.Context) error {
	pages := eks.NewListFargateProfilesPaginator(f.eks, &eks.ListFargateProfilesInput{ClusterName: &f.Name})
	names, err := collect(ctx, pages, func(page *eks.ListFargateProfilesOutput) []string { return page.FargateProfileNames })
	return f.attached(FargateProfile, names, err, func(name string) (string, tags, error) {
		out, err := f.eks.DescribeFargateProfile(ctx, &eks.DescribeFargateProfileInput{ClusterName: &f.Name, FargateProfileName: &name})
		if err != nil {
			return "", nil, err
		}
		return string(out.FargateProfile.Status), out.FargateProfile.Tags, nil
	})
}

func (f *finder) capabilities(ctx context.Context) error {
	pages := eks.NewListCapabilitiesPaginator(f.eks, &eks.ListCapabilitiesInput{ClusterName: &f.Name})
	summaries, err := collect(ctx, pages, func(page *eks.ListCapabilitiesOutput) []ekstypes.CapabilitySummary { return page.Capabilities })
	var names []string
	for _, summary := range summaries {
		if !slices.Contains(f.Stack, aws.ToString(summary.Arn)) {
			names = append(names, aws.ToString(summary.CapabilityName))
		}
	}
	return f.attached(Capability, names, err, func(name string) (string, tags, error) {
		out, err := f.eks.DescribeCapability(ctx, &eks.DescribeCapabilityInput{ClusterName: &f.Name, CapabilityName: &name})
		if err != nil {
			return "", nil, err
		}
		return string(out.Capability.Status), out.Capability.Tags, nil
	})
}

// attached adds those of the listed parts of the cluster that its stack will not delete.
func (f *finder) attached(kind Kind, names []string, listing error, describe func(name string) (status string, _ tags, _ error)) error {
	if listing != nil && !AlreadyGone(listing) {
		return listing
	}
	for _, name := range slices.DeleteFunc(names, f.isInStack) {
		status, t, err := describe(name)
		if err != nil && !AlreadyGone(err) {
			return err
		}
		if err != nil || status == "DELETING" {
			continue
		}
		r := Resource{Kind: kind, ID: name, origin: "of no stack", parent: f.Name}
		switch {
		case !t.ofAStack():
			f.add(r)
		// While the cluster's stack is not known, any stack could be it.
		case len(f.Stack) > 0 && !slices.Contains(f.Stack, t[tagStackID]):
			r.origin = "of stack " + t[tagStackName]
			f.add(r)
		}
	}
	return nil
}

// isInStack knows the physical ids of both of CDK's EKS modules: "name", "cluster/name" and "cluster|name".
func (f *finder) isInStack(name string) bool {
	return slices.ContainsFunc(f.Stack, func(id string) bool {
		return id == name || strings.Replace(id, "|", "/", 1) == f.Name+"/"+name
	})
}

func eksCommand(verb, flag string) func(Resource) []string {
	return func(r Resource) []string {
		return []string{fmt.Sprintf("eks %s --cluster-name %s %s %s", verb, r.parent, flag, r.ID)}
	}
}
