package blueprint

import (
	"slices"
	"strings"
)

// Tree is the app around a teardown, in the order of the construct tree.
//
// It has the resources of the teardown's top-level stack, with its nested stacks. Once the app is resolved it also
// has the other stacks of the stage. Of their resources it needs only the nested stacks and those that name a cluster.
type Tree struct {
	Stacks    []*Stack
	Resources []*Resource
	// Teardowns has every teardown of those stacks, this one too.
	Teardowns []Teardown

	stacks    map[string]*Stack
	resources map[string]*Resource
}

// Stack is a top-level or a nested stack.
type Stack struct {
	Path, Account, Region string
	// Resource is the path of the resource that stands for a nested stack in its parent.
	Resource string
	// DependsOn has paths of stacks.
	DependsOn []string
}

// Resource is one that is in a template.
type Resource struct {
	Path, Stack, Type string
	// LogicalID may be a token until the app is resolved.
	LogicalID string
	// Retained says that its DeletionPolicy is not Delete.
	Retained bool
	// Condition is a logical id.
	Condition string
	// DependsOn has paths of resources, once the app is resolved.
	DependsOn []string
	// ClusterName is its property of that name.
	ClusterName Text
	// Given has its properties, with their tokens. Only the strings and booleans of a custom resource are read.
	Given map[string]any
	// Resolved is set once the app is resolved. It has the properties, with CDK's spelling of the keys and without
	// raw overrides, and then whatever else in the resource can hold a reference.
	Resolved []any
}

func (t *Tree) index() {
	t.stacks, t.resources = map[string]*Stack{}, map[string]*Resource{}
	for _, s := range t.Stacks {
		t.stacks[s.Path] = s
	}
	for _, r := range t.Resources {
		t.resources[r.Path] = r
	}
}

func (r *Resource) is(kinds ...string) bool { return matchesKind(r.Type, kinds) }

func (r *Resource) text(property string) string {
	text, _ := r.Given[property].(string)
	return text
}

func (r *Resource) resolved(property string) any {
	if len(r.Resolved) == 0 {
		return nil
	}
	properties, _ := r.Resolved[0].(object)
	return properties[property]
}

// isUnder reports whether a path is that of scope, or is below it.
func isUnder(path, scope string) bool {
	rest, ok := strings.CutPrefix(path, scope)
	return ok && (rest == "" || rest[0] == '/')
}

// resourceOf is the resource that stands for a nested stack in its parent. It is nil for a top-level stack.
func (t *Tree) resourceOf(stack string) *Resource {
	if s := t.stacks[stack]; s != nil {
		return t.resources[s.Resource]
	}
	return nil
}

// withNestedStacks lists a resource and then the nested stacks that it is in, from the inside out. It takes nil too.
func (t *Tree) withNestedStacks(r *Resource) (resources []*Resource) {
	for ; r != nil; r = t.resourceOf(r.Stack) {
		resources = append(resources, r)
	}
	return resources
}

// within is what stands for a resource in the stack's template: itself, or a nested stack. It is nil if there is none.
func (t *Tree) within(stack string, r *Resource) *Resource {
	for r != nil && r.Stack != stack {
		r = t.resourceOf(r.Stack)
	}
	return r
}

// goesWith reports whether deleting the stack deletes the resource. It takes nil too.
func (t *Tree) goesWith(stack string, r *Resource) bool {
	for ; r != nil && !r.Retained; r = t.resourceOf(r.Stack) {
		if r.Stack == stack {
			return true
		}
	}
	return false
}

func (t *Tree) topLevel(stack string) string {
	for r := t.resourceOf(stack); r != nil; r = t.resourceOf(stack) {
		stack = r.Stack
	}
	return stack
}

// inStack lists the resources of a stack and of its nested stacks.
func (t *Tree) inStack(stack string) []*Resource {
	return filter(t.Resources, func(r *Resource) bool { return t.within(stack, r) != nil })
}

// teardownsUnder lists the teardowns in a stack and its nested stacks.
func (t *Tree) teardownsUnder(stack string) []Teardown {
	return filter(t.Teardowns, func(other Teardown) bool {
		return other.Stack == stack || t.within(stack, t.resourceOf(other.Stack)) != nil
	})
}

// teardownsOf lists those of them whose cluster a resource names.
func (t *Tree) teardownsOf(r *Resource, stack string) []Teardown {
	return filter(t.teardownsUnder(stack), func(other Teardown) bool { return other.Cluster.isTargetOf(r) })
}

// outlives reports whether a is b, or a stack that b depends on.
func (t *Tree) outlives(a, b string) bool {
	s := t.stacks[b]
	return a == b || s != nil && slices.ContainsFunc(s.DependsOn, func(next string) bool { return t.outlives(a, next) })
}

func filter[S ~[]T, T any](list S, keep func(T) bool) (kept S) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
