package infra

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
)

// node is one resource of a template. A nested stack is one node.
type node struct {
	resource awscdk.CfnResource
	// path is its place in the construct tree, and id its logical id.
	path, id string
	// kind is the resource's type. kinds adds the types of everything inside a nested stack.
	kind       string
	kinds      []string
	properties map[string]any
	// needs is what CloudFormation deletes only after this.
	needs []*node
}

// graph is the resources of one template, in the order of the construct tree.
type graph []*node

// readGraph finds what CloudFormation will: DependsOn, Ref, Fn::GetAtt and Fn::Sub.
func readGraph(stack awscdk.Stack) graph {
	var g graph
	byPath, byID := map[string]*node{}, map[string]*node{}
	inside := map[string][]string{}
	for _, resource := range resourcesUnder(stack) {
		kind := *resource.CfnResourceType()
		outer := within(stack, resource)
		if outer == nil || !*resource.ShouldSynthesize() {
			continue
		}
		inside[path(outer)] = append(inside[path(outer)], kind)
		if n := (&node{resource: resource, path: path(resource), kind: kind}); n.path == path(outer) {
			n.properties, _ = resolvedProperties(resource).(map[string]any)
			n.id = fmt.Sprint(stack.Resolve(resource.LogicalId()))
			g, byPath[n.path], byID[n.id] = append(g, n), n, n
		}
	}
	for _, n := range g {
		n.kinds = inside[n.path]
		for _, id := range references(n.properties) {
			n.need(byID[id])
		}
		for _, target := range *n.resource.ObtainDependencies() {
			if *awscdk.CfnResource_IsCfnResource(target) {
				n.need(byPath[path(as[awscdk.CfnResource](target))])
			}
		}
	}
	return g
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
	n.resource.AddResourceDependency(other.resource, new("Helm teardown"))
	n.need(other)
	return true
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

func (g graph) where(keep func(*node) bool) graph {
	return slices.DeleteFunc(slices.Clone(g), func(n *node) bool { return !keep(n) })
}

func (g graph) of(resource awscdk.CfnResource) *node {
	want := path(resource)
	return g[slices.IndexFunc(g, func(n *node) bool { return n.path == want })]
}
