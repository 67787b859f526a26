package infra

import (
	"sync"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
)

// This file smooths over CDK's Go bindings.

// as views a construct as T. A type assertion would fail for a class whose Go package is not linked in.
func as[T any](value any) T {
	typed, ok := value.(T)
	if !ok {
		jsii.UnsafeCast(value, &typed)
	}
	return typed
}

func path(c constructs.IConstruct) string { return *c.Node().Path() }

// resourcesUnder lists the CloudFormation resources in and below a construct, nested stacks included.
func resourcesUnder(scope constructs.IConstruct) []awscdk.CfnResource {
	var resources []awscdk.CfnResource
	for _, c := range *scope.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		if *awscdk.CfnResource_IsCfnResource(c) {
			resources = append(resources, as[awscdk.CfnResource](c))
		}
	}
	return resources
}

func topLevel(stack awscdk.Stack) awscdk.Stack {
	for *stack.Nested() {
		stack = stack.NestedStackParent()
	}
	return stack
}

func addDependency(resource, on awscdk.CfnResource) {
	resource.AddResourceDependency(on, new("Helm teardown"))
}

// lazy is a value that is asked for each time that CDK resolves it. Its property is left out if it is nil.
func lazy(produce func() any) awscdk.IResolvable {
	return awscdk.Lazy_UncachedAny(&producer{produce}, nil)
}

type producer struct{ produce func() any }

func (p *producer) Produce(awscdk.IResolveContext) any { return p.produce() }

// onceTheAppIsBuilt runs as an aspect: after all of the app's own code, and while constructs can still be added.
func onceTheAppIsBuilt(scope constructs.IConstruct, run func()) {
	awscdk.Aspects_Of(scope).Add(&aspect{sync.OnceFunc(run)}, &awscdk.AspectOptions{Priority: awscdk.AspectPriority_MUTATING()})
}

type aspect struct{ run func() }

func (a *aspect) Visit(constructs.IConstruct) { a.run() }

// atSynth runs as a validation: after every aspect, and once CDK has resolved references and dependencies.
type atSynth struct{ run func() []string }

func (v *atSynth) Validate() *[]*string { return jsii.Strings(v.run()...) }
