package infra

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
)

// survey is a part of the app, with the constructs that it describes.
type survey struct {
	blueprint.Tree
	resources map[string]awscdk.CfnResource
	teardowns []*HelmTeardown
}

// readTree describes the app as blueprint.Tree says, and gives the resources by their paths.
func (t *HelmTeardown) readTree(stage blueprint.Stage) (blueprint.Tree, map[string]awscdk.CfnResource) {
	root := topLevel(t.stack)
	if stage != blueprint.Resolved {
		s := surveyOf(root, false)
		return s.Tree, s.resources
	}
	prefix := path(root) + "/"
	isOurs := func(r *blueprint.Resource) bool { return strings.HasPrefix(r.Path, prefix) }
	whole, fresh := t.surveyStage(root)
	tree := whole.Tree
	tree.Resources = slices.DeleteFunc(slices.Clone(whole.Resources), isOurs)
	for _, r := range fresh.Resources {
		if isOurs(r) {
			resolve(r, fresh.resources[r.Path])
			tree.Resources = append(tree.Resources, r)
		}
	}
	return tree, fresh.resources
}

// surveyStage gives the whole stage, and a survey with this teardown's top-level stack as it is now.
// Only one teardown reads the stage in each synth. Every call to CDK is slow, so an app of many stacks would otherwise take minutes.
func (t *HelmTeardown) surveyStage(root awscdk.Stack) (whole, fresh *survey) {
	if shared := t.sharedSurvey; shared != nil {
		t.sharedSurvey = nil // the app may change before another synth
		return shared, surveyOf(root, true)
	}
	stage := awscdk.Stage_Of(t)
	whole = surveyOf(stage, true)
	for _, other := range whole.teardowns {
		if other != t && path(awscdk.Stage_Of(other)) == path(stage) { // a stage inside this one is read by itself
			other.sharedSurvey = whole
		}
	}
	return whole, whole
}

func surveyOf(scope constructs.IConstruct, resolved bool) *survey {
	s := &survey{resources: map[string]awscdk.CfnResource{}}
	for _, c := range *scope.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		switch other, isTeardown := c.(*HelmTeardown); {
		case isTeardown && other.fence != "": // which is set once its props have passed
			peer := other.asPeer()
			if name := peer.Cluster.Name.Value; resolved {
				peer.Cluster.Name = textOf(name, other.stack)
			}
			s.Teardowns, s.teardowns = append(s.Teardowns, peer), append(s.teardowns, other)
		case *awscdk.CfnResource_IsCfnResource(c):
			if resource := as[awscdk.CfnResource](c); *resource.ShouldSynthesize() {
				r := describeResource(resource, resolved)
				s.Resources, s.resources[r.Path] = append(s.Resources, r), resource
			}
		case *awscdk.Stack_IsStack(c):
			s.Stacks = append(s.Stacks, describeStack(as[awscdk.Stack](c)))
		}
	}
	return s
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
