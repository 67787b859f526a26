package blueprint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// node is one resource of a template. A nested stack is one node.
type node struct {
	*Resource
	// contents is the resource and, if that is a nested stack, everything inside.
	contents []*Resource
	// needs is what CloudFormation deletes only after this.
	needs []*node
}

// graph is the resources of one template, in the order of the construct tree.
type graph struct {
	nodes  []*node
	byPath map[string]*node
}

// graphOf finds what CloudFormation will: DependsOn, Ref, Fn::GetAtt and Fn::Sub.
func (t *Tree) graphOf(stack string) *graph {
	g, byID := &graph{byPath: map[string]*node{}}, map[string]*node{}
	for _, r := range t.Resources {
		if r.Stack == stack {
			n := &node{Resource: r}
			g.nodes, g.byPath[r.Path], byID[r.LogicalID] = append(g.nodes, n), n, n
		}
	}
	for _, r := range t.Resources {
		if outer := t.within(stack, r); outer != nil {
			g.at(outer.Path).contents = append(g.at(outer.Path).contents, r)
		}
	}
	for _, n := range g.nodes {
		eachReference(n.Resolved, func(id string) { n.need(byID[id]) })
		for _, path := range n.DependsOn {
			n.need(g.at(path))
		}
	}
	return g
}

var subVariable = regexp.MustCompile(`\$\{(\w+)[.}]`)

// eachReference visits the logical ids that a resolved value refers to.
func eachReference(value any, visit func(id string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachReference(item, visit)
		}
	case object:
		for key, item := range value {
			first := item
			if list, ok := item.([]any); ok && len(list) > 0 {
				first = list[0]
			}
			switch text, _ := first.(string); key {
			case "Ref", "Fn::GetAtt":
				id, _, _ := strings.Cut(text, ".")
				visit(id)
			case "Fn::Sub":
				for _, match := range subVariable.FindAllStringSubmatch(text, -1) {
					visit(match[1])
				}
			}
			eachReference(item, visit)
		}
	}
}

func (g *graph) at(path string) *node { return g.byPath[path] }

// under lists the nodes at or below a path of the construct tree.
func (g *graph) under(scope string) []*node {
	return filter(g.nodes, func(n *node) bool { return isUnder(n.Path, scope) })
}

// holding lists the nodes that are a construct's resources, or are nested stacks with any of them.
func (g *graph) holding(scope string) []*node {
	return filter(g.nodes, func(n *node) bool {
		return slices.ContainsFunc(n.contents, func(r *Resource) bool { return isUnder(r.Path, scope) })
	})
}

func (n *node) need(other *node) {
	if other != nil && !slices.Contains(n.needs, other) {
		n.needs = append(n.needs, other)
	}
}

// holds reports whether the node is of one of these types, or is a nested stack with such a resource.
func (n *node) holds(kinds ...string) bool {
	return slices.ContainsFunc(n.contents, func(r *Resource) bool { return r.is(kinds...) })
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

// conditionalDependencies names the property, or the key of metadata, that refers to resources with a Condition.
const conditionalDependencies = "DependsOnIfCreated"

// dependOn makes n go before other on a delete, unless that would close a cycle. It reports whether it does now.
func (d *drafter) dependOn(n, other *node) bool {
	if other.reach()[n] {
		return false
	}
	n.need(other)
	// A DependsOn that names a resource with another Condition is invalid, so a reference that counts only if that
	// resource is created takes its place. Only this construct's own resources take a property that they do not know.
	reference := object{"Fn::If": []string{other.Condition, ref(other.LogicalID), ""}}
	switch {
	case other.Condition == "" || other.Condition == n.Condition:
		d.edit(Edit{Op: AddDependency, Path: n.Path, Other: other.Path})
	case n.is(properties.TeardownType, properties.PreflightType):
		d.edit(Edit{Op: SetProperty, Path: n.Path, Key: conditionalDependencies + "." + other.LogicalID, Value: reference})
	default:
		d.edit(Edit{Op: SetMetadata, Path: n.Path, Key: conditionalDependencies + other.LogicalID, Value: reference})
	}
	return true
}

// dropDependenciesOn removes from n's DependsOn the other node, and whatever needs it.
func (d *drafter) dropDependenciesOn(n, other *node) {
	n.needs = filter(n.needs, func(needed *node) bool {
		if !slices.Contains(n.DependsOn, needed.Path) || !needed.reach()[other] {
			return true
		}
		d.edit(Edit{Op: RemoveDependency, Path: n.Path, Other: needed.Path})
		return false
	})
}
