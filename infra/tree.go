package infra

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
)

// readTree describes the app as blueprint.Tree says, and gives the resources by their paths.
func (t *HelmTeardown) readTree(stage blueprint.Stage) (tree blueprint.Tree, resources map[string]awscdk.CfnResource) {
	resources = map[string]awscdk.CfnResource{}
	root, resolved := topLevel(t.stack), stage == blueprint.Resolved
	scope, ours := constructs.IConstruct(root), path(root)+"/"
	if resolved {
		scope = awscdk.Stage_Of(root)
	}
	for _, c := range *scope.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		switch other, isTeardown := c.(*HelmTeardown); {
		case isTeardown && other.fence != "": // which is set once its props have passed
			peer := other.asPeer()
			if name := peer.Cluster.Name.Value; resolved {
				peer.Cluster.Name = textOf(name, other.stack)
			}
			tree.Teardowns = append(tree.Teardowns, peer)
		case *awscdk.CfnResource_IsCfnResource(c):
			if resource := as[awscdk.CfnResource](c); *resource.ShouldSynthesize() {
				r := describeResource(resource, resolved)
				if resolved && strings.HasPrefix(r.Path, ours) {
					resolve(r, resource)
				}
				tree.Resources, resources[r.Path] = append(tree.Resources, r), resource
			}
		case *awscdk.Stack_IsStack(c):
			tree.Stacks = append(tree.Stacks, describeStack(as[awscdk.Stack](c)))
		}
	}
	return tree, resources
}

func describeStack(stack awscdk.Stack) *blueprint.Stack {
	s := &blueprint.Stack{Path: path(stack), Account: *stack.Account(), Region: *stack.Region()}
	if resource := stack.NestedStackResource(); resource != nil {
		s.Resource = path(resource)
	}
	for _, other := range *stack.Dependencies() {
		s.DependsOn = append(s.DependsOn, path(other))
	}
	return s
}

func describeResource(resource awscdk.CfnResource, resolved bool) *blueprint.Resource {
	stack, options := resource.Stack(), resource.CfnOptions()
	r := &blueprint.Resource{
		Path: path(resource), Stack: path(stack), Type: *resource.CfnResourceType(), LogicalID: *resource.LogicalId(),
		Retained: cmp.Or(options.DeletionPolicy(), awscdk.CfnDeletionPolicy_DELETE) != awscdk.CfnDeletionPolicy_DELETE,
		Given:    *resource.CfnProperties(),
	}
	if condition := options.Condition(); condition != nil {
		r.Condition = fmt.Sprint(stack.Resolve(condition.LogicalId()))
	}
	if !resolved {
		stack = nil
	}
	for _, key := range []string{"ClusterName", "clusterName"} {
		if name, ok := r.Given[key].(string); ok {
			r.ClusterName = textOf(name, stack)
		}
	}
	return r
}

// resolve adds what the order is worked out from.
func resolve(r *blueprint.Resource, resource awscdk.CfnResource) {
	stack := resource.Stack()
	r.LogicalID, r.Resolved = fmt.Sprint(stack.Resolve(r.LogicalID)), []any{stack.Resolve(resource.CfnProperties())}
	if metadata := resource.CfnOptions().Metadata(); metadata != nil {
		r.Resolved = append(r.Resolved, stack.Resolve(metadata))
	}
	// The properties lack the text of a role's policies, because jsii does not bring an object back from inside an untyped one.
	if role, ok := resource.(awsiam.CfnRole); ok && role.Policies() != nil {
		r.Resolved = append(r.Resolved, stack.Resolve(role.Policies()))
	}
	for _, target := range *resource.ObtainDependencies() {
		if *awscdk.CfnResource_IsCfnResource(target) {
			r.DependsOn = append(r.DependsOn, path(as[awscdk.CfnResource](target)))
		}
	}
}

// textOf identifies a token that is no reference by its value in a stack, if there is one to resolve it in.
func textOf(value string, stack awscdk.Stack) blueprint.Text {
	text := blueprint.Text{Value: value}
	for _, token := range *awscdk.Tokenization_ReverseString(&value).Tokens() {
		switch {
		case *awscdk.Reference_IsReference(token):
			reference := as[awscdk.Reference](token)
			text.Tokens = append(text.Tokens, path(reference.Target())+"#"+*reference.DisplayName())
		case stack != nil:
			text.Tokens = append(text.Tokens, fmt.Sprint(stack.Resolve(token)))
		default:
			text.Tokens = append(text.Tokens, value)
		}
	}
	return text
}
