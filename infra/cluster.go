package infra

import (
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/jsii-runtime-go"
)

// The resource types that awseksv2 and awseks create a cluster with.
var clusterTypes = []string{"AWS::EKS::Cluster", "Custom::AWSCDK-EKS-Cluster"}

// cluster is what synthesis can tell about the user's cluster.
type cluster struct {
	Cluster
	// resource is nil if the cluster is imported.
	resource awscdk.CfnResource
}

func inspectCluster(stack awscdk.Stack, c Cluster) (cluster, error) {
	for _, pair := range [][2]*string{{c.Env().Account, stack.Account()}, {c.Env().Region, stack.Region()}} {
		if theirs, ours := *pair[0], *pair[1]; theirs != ours && !isToken(theirs) && !isToken(ours) {
			return cluster{}, fmt.Errorf("property Cluster: it is in %s, but this stack is in %s", theirs, ours)
		}
	}
	for _, resource := range resourcesUnder(c) {
		if slices.Contains(clusterTypes, *resource.CfnResourceType()) {
			return cluster{c, resource}, nil
		}
	}
	return cluster{Cluster: c}, nil
}

// goesWith reports whether deleting the stack deletes the cluster.
func (c cluster) goesWith(stack awscdk.Stack) bool {
	for resource := c.resource; resource != nil; resource = resource.Stack().NestedStackResource() {
		if policy := resource.CfnOptions().DeletionPolicy(); policy != "" && policy != awscdk.CfnDeletionPolicy_DELETE {
			return false
		}
		if path(resource.Stack()) == path(stack) {
			return true
		}
	}
	return false
}

// needsVpc reports whether the cluster is known to turn away a function outside its VPC.
func (c cluster) needsVpc() bool {
	if c.resource == nil {
		return false
	}
	config, _ := resolvedProperties(c.resource).(map[string]any)
	if inner, ok := config["Config"].(map[string]any); ok { // awseks wraps it
		config = inner
	}
	endpoint, _ := config["resourcesVpcConfig"].(map[string]any)
	cidrs, _ := endpoint["publicAccessCidrs"].([]any)
	return endpoint["endpointPublicAccess"] == false || len(cidrs) > 0 && !slices.Contains(cidrs, any("0.0.0.0/0"))
}

// awsAuthOnly is the cluster, if it is known to take no access entries.
func (c cluster) awsAuthOnly() (awseks.Cluster, bool) {
	if c.resource == nil || *c.resource.CfnResourceType() != clusterTypes[1] {
		return nil, false
	}
	created := as[awseks.Cluster](c.Cluster)
	mode := created.AuthenticationMode()
	return created, mode == "" || mode == awseks.AuthenticationMode_CONFIG_MAP
}

func (t *HelmTeardown) grantClusterAccess() error {
	if t.props.WorkerRole != nil {
		return nil
	}
	if created, ok := t.cluster.awsAuthOnly(); ok {
		if path(created.Stack()) != path(t.stack) {
			return errors.New("property Cluster: it takes no access entries, and its aws-auth belongs to another stack. " +
				"Set its AuthenticationMode to API_AND_CONFIG_MAP, or pass a WorkerRole that its stack maps to system:masters")
		}
		created.AwsAuth().AddMastersRole(t.worker.role, nil)
		t.worker.access = resourcesUnder(created.AwsAuth())
		return nil
	}
	awseks.NewCfnAccessEntry(t, new("Access"), &awseks.CfnAccessEntryProps{
		ClusterName:  t.cluster.ClusterName(),
		PrincipalArn: t.worker.role.RoleArn(),
		AccessPolicies: []any{&awseks.CfnAccessEntry_AccessPolicyProperty{
			PolicyArn:   jsii.Sprintf("arn:%s:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy", *t.stack.Partition()),
			AccessScope: &awseks.CfnAccessEntry_AccessScopeProperty{Type: new("cluster")},
		}},
	})
	return nil
}
