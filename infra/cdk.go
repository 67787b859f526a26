package infra

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
)

// This file smooths over CDK's Go bindings.

func duration(d time.Duration) awscdk.Duration { return awscdk.Duration_Seconds(new(d.Seconds())) }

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

// withNestedStacks lists a resource and then the nested stacks that it is in, from the inside out. It takes nil too.
func withNestedStacks(resource awscdk.CfnResource) (resources []awscdk.CfnResource) {
	for ; resource != nil; resource = resource.Stack().NestedStackResource() {
		resources = append(resources, resource)
	}
	return resources
}

// dependsOn lists the resources in a resource's DependsOn.
func dependsOn(resource awscdk.CfnResource) (targets []awscdk.CfnResource) {
	for _, target := range *resource.ObtainDependencies() {
		if *awscdk.CfnResource_IsCfnResource(target) {
			targets = append(targets, as[awscdk.CfnResource](target))
		}
	}
	return targets
}

func isRetained(resource awscdk.CfnResource) bool {
	policy := resource.CfnOptions().DeletionPolicy()
	return policy != "" && policy != awscdk.CfnDeletionPolicy_DELETE
}

func isKind(resource awscdk.CfnResource, kinds ...string) bool {
	return matchesKind(*resource.CfnResourceType(), kinds)
}

func matchesKind(kind string, kinds []string) bool {
	return slices.ContainsFunc(kinds, func(entry string) bool {
		prefix, isPattern := strings.CutSuffix(entry, "*")
		return kind == entry || isPattern && strings.HasPrefix(kind, prefix)
	})
}

// resolvedProperties is a resource's properties as its template will have them, but for raw overrides
// and with CDK's spelling of the keys.
func resolvedProperties(resource awscdk.CfnResource) any {
	return resource.Stack().Resolve(resource.CfnProperties())
}

// lazy is a string that is worked out at synth.
func lazy(produce func() string) *string {
	return lazyOrAbsent(func() *string { return new(produce()) })
}

// lazyOrAbsent is like lazy, but the property that it is given to is left out if produce returns nil.
func lazyOrAbsent(produce func() *string) *string {
	return awscdk.Lazy_UncachedString(&producer{produce}, nil)
}

type producer struct{ produce func() *string }

func (p *producer) Produce(awscdk.IResolveContext) *string { return p.produce() }

// onceTheAppIsBuilt runs as an aspect: after all of the app's own code, and while constructs can still be added.
func onceTheAppIsBuilt(scope constructs.IConstruct, run func()) {
	awscdk.Aspects_Of(scope).Add(&aspect{sync.OnceFunc(run)}, &awscdk.AspectOptions{Priority: awscdk.AspectPriority_MUTATING()})
}

type aspect struct{ run func() }

func (a *aspect) Visit(constructs.IConstruct) { a.run() }

// atSynth runs as a validation: after every aspect, and once CDK has resolved references and dependencies.
type atSynth struct{ run func() error }

func (v *atSynth) Validate() *[]*string {
	if err := v.run(); err != nil {
		return jsii.Strings(err.Error())
	}
	return &[]*string{}
}
