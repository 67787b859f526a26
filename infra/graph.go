package infra

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"
)

// node is one resource of a template. A nested stack is one node.
type node struct {
	resource awscdk.CfnResource
	// path is its place in the construct tree, and id its logical id.
	path, id string
	// kind is the resource's type.
	kind string
	// contents is the resource and, if that is a nested stack, everything inside. kinds has their types.
	contents []awscdk.CfnResource
	kinds    []string
	// needs is what CloudFormation deletes only after this.
	needs []*node
}

// graph is the resources of one template, in the order of the construct tree.
type graph []*node

// readGraph finds what CloudFormation will: DependsOn, Ref, Fn::GetAtt and Fn::Sub.
func readGraph(stack awscdk.Stack) graph {
	var g graph
	byPath, byID := map[string]*node{}, map[string]*node{}
	inside := map[string][]awscdk.CfnResource{}
	for _, resource := range resourcesUnder(stack) {
		outer := within(stack, resource)
		if outer == nil || !*resource.ShouldSynthesize() {
			continue
		}
		inside[path(outer)] = append(inside[path(outer)], resource)
		if n := (&node{resource: resource, path: path(resource), kind: *resource.CfnResourceType()}); n.path == path(outer) {
			n.id = fmt.Sprint(stack.Resolve(resource.LogicalId()))
			g, byPath[n.path], byID[n.id] = append(g, n), n, n
		}
	}
	for _, n := range g {
		n.contents = inside[n.path]
		for _, resource := range n.contents {
			n.kinds = append(n.kinds, *resource.CfnResourceType())
		}
		for _, id := range references([]any{resolvedProperties(n.resource), resolvedMetadata(n.resource), resolvedInlinePolicies(n.resource)}) {
			n.need(byID[id])
		}
		for _, target := range dependsOn(n.resource) {
			n.need(byPath[path(target)])
		}
	}
	return g
}

// resolvedMetadata is nil if there is none.
func resolvedMetadata(resource awscdk.CfnResource) any {
	if metadata := resource.CfnOptions().Metadata(); metadata != nil {
		return resource.Stack().Resolve(metadata)
	}
	return nil
}

// resolvedInlinePolicies is nil unless the resource is a role. resolvedProperties has no policy's text,
// because jsii does not bring an object back to Go from inside an untyped one.
func resolvedInlinePolicies(resource awscdk.CfnResource) any {
	if role, ok := resource.(awsiam.CfnRole); ok && role.Policies() != nil {
		return resource.Stack().Resolve(role.Policies())
	}
	return nil
}

// within is the resource that stands for this one in the stack's template: itself, or a nested stack. It is nil if there is none.
func within(stack awscdk.Stack, resource awscdk.CfnResource) awscdk.CfnResource {
	for resource != nil && path(resource.Stack()) != path(stack) {
		resource = resource.Stack().NestedStackResource()
	}
	return resource
}

var subVariable = regexp.MustCompile(`\$\{(\w+)[.}]`)

// references lists the logical ids that a resolved value refers to.
func references(value any) (ids []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			ids = append(ids, references(item)...)
		}
	case map[string]any:
		for key, item := range value {
			first := item
			if list, ok := item.([]any); ok && len(list) > 0 {
				first = list[0]
			}
			switch text, _ := first.(string); key {
			case "Ref", "Fn::GetAtt":
				id, _, _ := strings.Cut(text, ".")
				ids = append(ids, id)
			case "Fn::Sub":
				for _, match := range subVariable.FindAllStringSubmatch(text, -1) {
					ids = append(ids, match[1])
				}
			}
			ids = append(ids, references(item)...)
		}
	}
	return ids
}

func (n *node) need(other *node) {
	if other != nil && !slices.Contains(n.needs, other) {
		n.needs = append(n.needs, other)
	}
}

// dependOn makes n go before other on a delete, unless that would close a cycle. It reports whether it does now.
func (n *node) dependOn(other *node) bool {
	if other.reach()[n] {
		return false
	}
	if condition := other.resource.CfnOptions().Condition(); condition != nil && !n.hasCondition(condition) {
		n.referIf(condition, other)
	} else {
		n.resource.AddResourceDependency(other.resource, new("Helm teardown"))
	}
	n.need(other)
	return true
}

func (n *node) hasCondition(condition awscdk.CfnCondition) bool {
	own := n.resource.CfnOptions().Condition()
	return own != nil && path(own) == path(condition)
}

// dropCyclicDependencies removes from n's DependsOn whatever itself needs n.
func (n *node) dropCyclicDependencies() {
	for _, target := range dependsOn(n.resource) {
		i := slices.IndexFunc(n.needs, func(other *node) bool { return other.path == path(target) })
		if i >= 0 && n.needs[i].reach()[n] {
			n.resource.RemoveResourceDependency(target)
			n.needs = slices.Delete(n.needs, i, i+1)
		}
	}
}

// conditionalDependencies names the property, or the key of metadata, that refers to resources with a Condition.
const conditionalDependencies = "DependsOnIfCreated"

// referIf orders n by a reference that counts only if the other resource is created. A DependsOn that names a resource
// with another Condition is invalid. Only this construct's own resources take a property that they do not know.
func (n *node) referIf(condition awscdk.CfnCondition, other *node) {
	reference := map[string]any{"Fn::If": []any{condition.LogicalId(), map[string]any{"Ref": other.id}, ""}}
	if n.kind == teardownType || n.kind == preflightType {
		n.resource.AddPropertyOverride(new(conditionalDependencies+"."+other.id), reference)
	} else {
		n.resource.AddMetadata(new(conditionalDependencies+other.id), reference)
	}
}

// holds reports whether the node is of one of these types, or is a nested stack with such a resource.
func (n *node) holds(kinds ...string) bool {
	return slices.ContainsFunc(n.kinds, func(kind string) bool { return matchesKind(kind, kinds) })
}

// reach is n and everything that outlives it.
func (n *node) reach() map[*node]bool {
	seen := map[*node]bool{n: true}
	for queue := []*node{n}; len(queue) > 0; queue = queue[1:] {
		for _, next := range queue[0].needs {
			if !seen[next] {
				seen[next] = true
				queue = append(queue, next)
			}
		}
	}
	return seen
}

// under lists the nodes at or below a path of the construct tree.
func (g graph) under(scope string) graph {
	return g.where(func(n *node) bool { return n.path == scope || strings.HasPrefix(n.path, scope+"/") })
}

// holding lists the nodes that are a construct's resources, or are nested stacks with any of them.
func (g graph) holding(c constructs.IConstruct) graph {
	paths := map[string]bool{}
	for _, resource := range resourcesUnder(c) {
		for _, outer := range withNestedStacks(resource) {
			paths[path(outer)] = true
		}
	}
	return g.where(func(n *node) bool { return paths[n.path] })
}

func (g graph) where(keep func(*node) bool) graph {
	return slices.DeleteFunc(slices.Clone(g), func(n *node) bool { return !keep(n) })
}

func (g graph) of(resource awscdk.CfnResource) *node {
	want := path(resource)
	return g[slices.IndexFunc(g, func(n *node) bool { return n.path == want })]
}
