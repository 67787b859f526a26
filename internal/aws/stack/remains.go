package stack

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
)

// Search gathers what a stack and its records know of its cluster. The stack must tear down only one, or this is ErrNoMatch.
// It does not ask EKS, so Gone is never set.
func (c *Client) Search(ctx context.Context, s Stack) (leftover.Search, error) {
	names := s.clusterNames()
	search := leftover.Search{Cluster: leftover.Cluster{Name: names[0]}}
	if len(names) > 1 {
		return search, noMatchf("stack %s has teardowns of %s: choose one with --cluster", s.Name, s.clusters())
	}
	for _, t := range s.Teardowns {
		records, err := leftover.Load(ctx, c.logs, t.ReportGroup)
		if err != nil {
			return search, err
		}
		record := records.Of(search.Name)
		search.Cluster, search.VPCGoes = search.Merge(record.Cluster), search.VPCGoes || record.VPCGoes
	}
	// Whatever has outlived a deleted stack was retained, and may serve something else by now.
	if s.Status == types.StackStatusDeleteComplete {
		search.VPCGoes, search.Roles = false, nil
		return search, nil
	}
	// A nested teardown's cluster is usually in the stack around it.
	ids := []string{s.ID}
	for _, t := range s.Teardowns {
		if !slices.Contains(ids, t.StackID) {
			ids = append(ids, t.StackID)
		}
	}
	for _, cluster := range s.Clusters {
		if !slices.Contains(ids, cluster.StackID) {
			ids = append(ids, cluster.StackID)
		}
	}
	for _, id := range ids {
		resources, err := leftover.StackResources(ctx, c.stacks, id)
		if err != nil && !awsx.StackMissing(err) {
			return search, fmt.Errorf("list the resources of stack %s: %w", s.Name, err)
		}
		search.Stack = append(search.Stack, leftover.PhysicalIDs(id, resources)...)
		learnFrom(resources, &search)
	}
	return search, nil
}

// learnFrom adds what a stack's resources show. A failed delete says which VPC, zones and roles are meant to go, also where no sweep has run.
func learnFrom(resources []types.StackResourceSummary, search *leftover.Search) {
	var vpcs []string
	var hasCluster, networkFailed bool
	for _, resource := range resources {
		id, failed := aws.ToString(resource.PhysicalResourceId), resource.ResourceStatus == types.ResourceStatusDeleteFailed
		switch aws.ToString(resource.ResourceType) {
		case "AWS::EKS::Cluster", awsname.CDKCluster:
			hasCluster = hasCluster || id == search.Name
		case "AWS::EC2::VPC":
			if resource.ResourceStatus == types.ResourceStatusDeleteSkipped { // it is retained
				continue
			}
			vpcs, networkFailed = append(vpcs, id), networkFailed || failed
		case "AWS::EC2::Subnet":
			networkFailed = networkFailed || failed
		case "AWS::IAM::InstanceProfile":
			search.InstanceProfiles = append(search.InstanceProfiles, id)
		case "AWS::Route53::HostedZone":
			if failed {
				search.Zones = append(search.Zones, id)
			}
		case "AWS::IAM::Role":
			if failed {
				search.Roles = append(search.Roles, id)
			}
		}
	}
	if hasCluster && networkFailed && len(vpcs) == 1 && (search.VPC == "" || search.VPC == vpcs[0]) {
		search.VPC, search.VPCGoes = vpcs[0], true
	}
}
