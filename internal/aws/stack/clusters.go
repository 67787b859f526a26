package stack

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// Cluster is an EKS cluster that a stack has created, whether or not that stack has a teardown.
type Cluster struct {
	Name string
	// StackID is the stack that holds the resource, which may be a nested one.
	StackID string
	// Deleted is set once CloudFormation has deleted it. A cluster of that name is then somebody else's.
	Deleted bool
}

// clustersIn lists the clusters of a stack and of those nested in it. It leaves out one that could not be created,
// since that is often because another had its name.
func (c *Client) clustersIn(ctx context.Context, id string) (clusters []Cluster, _ error) {
	resources, err := leftover.StackResources(ctx, c.stacks, id)
	if err != nil && !awsx.StackMissing(err) {
		return nil, fmt.Errorf("list the stack's resources: %w", err)
	}
	for _, r := range resources {
		kind, name := aws.ToString(r.ResourceType), aws.ToString(r.PhysicalResourceId)
		if child, ok := nestedID(r); ok {
			nested, err := c.clustersIn(ctx, child)
			if err != nil {
				return nil, err
			}
			clusters = append(clusters, nested...)
		}
		if slices.Contains(deployed.ClusterTypes, kind) && awsname.CheckClusterName(name) == nil && r.ResourceStatus != types.ResourceStatusCreateFailed {
			clusters = append(clusters, Cluster{name, id, r.ResourceStatus == types.ResourceStatusDeleteComplete})
		}
	}
	return clusters, nil
}

// Deletes reports whether the stack's deletion is sure to delete a resource of one of some types.
func (c *Client) Deletes(ctx context.Context, s Stack, physicalID string, resourceTypes []string) (bool, error) {
	template, err := deployed.Read(ctx, c.stacks, s.ID)
	if err != nil {
		return false, err
	}
	fate, err := template.FateOf(ctx, physicalID, resourceTypes)
	return fate == deployed.Goes, err
}

// Manifests lists the Kubernetes manifests of the stack with this id.
func (c *Client) Manifests(ctx context.Context, id string, search deployed.ManifestSearch) ([]ident.Manifest, error) {
	template, err := deployed.Read(ctx, c.stacks, id)
	if err != nil {
		return nil, err
	}
	return template.Manifests(ctx, search)
}

// configCommand is the output in which CDK names a cluster's masters role.
var configCommand = regexp.MustCompile(`^aws eks update-kubeconfig --name (\S+) .*--role-arn (\S+)`)

// AdminRoles lists the roles that a cluster may admit. CDK's masters role is meant for people, so it is the only one if the stack
// names it. The others are the stack's roles that have an access entry which is not a node's, and the one with which CDK created the cluster.
func (c *Client) AdminRoles(ctx context.Context, s Stack, cluster Cluster) (roles []string) {
	for _, output := range s.described.Outputs {
		if match := configCommand.FindStringSubmatch(aws.ToString(output.OutputValue)); match != nil && match[1] == cluster.Name {
			return match[2:]
		}
	}
	template, err := deployed.Read(ctx, c.stacks, cluster.StackID)
	if err != nil {
		return nil // they are only a hint
	}
	stack, _ := arn.Parse(cluster.StackID) // CloudFormation has just accepted it
	for _, r := range template.Resources {
		var role any
		switch {
		case r.Type == "AWS::EKS::AccessEntry" && (r.Properties["Type"] == nil || r.Properties["Type"] == "STANDARD"):
			role = r.Properties["PrincipalArn"]
		case slices.Contains(deployed.ClusterTypes, r.Type):
			role = r.Properties["AssumeRoleArn"]
		}
		for _, id := range deployed.References(role) {
			if name, exists := template.Values[id].(string); exists && template.Resources[id].Type == "AWS::IAM::Role" {
				roles = append(roles, arn.ARN{Partition: stack.Partition, Service: "iam", AccountID: stack.AccountID, Resource: "role/" + name}.String())
			}
		}
	}
	return lists.Union(roles)
}
