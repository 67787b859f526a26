package infra

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
)

// cluster is what synthesis can tell about the user's cluster.
type cluster struct {
	Cluster
	// resource is nil if the cluster is imported.
	resource awscdk.CfnResource
}

func inspectCluster(scope constructs.Construct, props *HelmTeardownProps) (cluster, error) {
	c, stack := props.Cluster, awscdk.Stack_Of(scope)
	switch {
	case c != nil && props.CfnCluster != nil:
		return cluster{}, errors.New("properties Cluster and CfnCluster: give only one of them")
	case props.CfnCluster != nil:
		c = newRawCluster(scope, props.CfnCluster)
	case c == nil:
		return cluster{}, errors.New("property Cluster: is required")
	}
	if theirs, ours, differs := elsewhere(c.Env().Account, c.Env().Region, stack); differs {
		return cluster{}, fmt.Errorf("property Cluster: it is in %s, but this stack is in %s", theirs, ours)
	}
	for _, resource := range resourcesUnder(c) {
		if isKind(resource, clusterKinds...) {
			return cluster{c, resource}, nil
		}
	}
	return cluster{Cluster: c}, nil
}

// goesWith reports whether deleting the stack deletes the cluster.
func (c cluster) goesWith(stack awscdk.Stack) bool {
	for _, resource := range withNestedStacks(c.resource) {
		if isRetained(resource) {
			return false
		}
		if path(resource.Stack()) == path(stack) {
			return true
		}
	}
	return false
}

// config is the properties that the cluster is created with. It is nil if the cluster is imported.
func (c cluster) config() map[string]any {
	if c.resource == nil {
		return nil
	}
	config, _ := resolvedProperties(c.resource).(map[string]any)
	if inner, ok := config["Config"].(map[string]any); ok { // awseks wraps it
		return inner
	}
	return config
}

// needsVpc reports whether the cluster is known to turn away a function outside its VPC.
func (c cluster) needsVpc() bool {
	endpoint, _ := c.config()["resourcesVpcConfig"].(map[string]any)
	cidrs, _ := endpoint["publicAccessCidrs"].([]any)
	return endpoint["endpointPublicAccess"] == false || len(cidrs) > 0 && !slices.Contains(cidrs, any("0.0.0.0/0"))
}

// takesNoAccessEntries reports whether the cluster is known to be in mode CONFIG_MAP, which is CloudFormation's default.
func (c cluster) takesNoAccessEntries() bool {
	if c.resource == nil {
		return false
	}
	access, _ := c.config()["accessConfig"].(map[string]any)
	if access["Fn::If"] != nil {
		return false
	}
	mode := access["authenticationMode"]
	return mode == nil || mode == "CONFIG_MAP"
}

// isTargetOf reports whether a resource, such as a chart or an add-on, names this cluster.
func (c cluster) isTargetOf(resource awscdk.CfnResource) bool {
	properties := *resource.CfnProperties()
	name, _ := properties["ClusterName"].(string)
	if name == "" {
		name, _ = properties["clusterName"].(string)
	}
	if name == *c.ClusterName() {
		return true
	}
	if !isToken(name) {
		return name != "" && c.config()["name"] == name
	}
	// Two tokens can stand for one value. But a Ref means another resource in another stack, even if it reads the same.
	stack := resource.Stack()
	return slices.Equal(referredTo(name), referredTo(*c.ClusterName())) && reflect.DeepEqual(stack.Resolve(name), stack.Resolve(c.ClusterName()))
}

// referredTo lists the paths of the resources and parameters that the tokens in a string refer to.
func referredTo(text string) (paths []string) {
	for _, token := range *awscdk.Tokenization_ReverseString(&text).Tokens() {
		if *awscdk.Reference_IsReference(token) {
			paths = append(paths, path(as[awscdk.Reference](token).Target()))
		}
	}
	return paths
}
