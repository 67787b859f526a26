package infra

import (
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

// resolvedProperties is a resource's properties as its template will have them, but for raw overrides
// and with CDK's spelling of the keys.
func resolvedProperties(resource awscdk.CfnResource) any {
	return resource.Stack().Resolve(resource.CfnProperties())
}

// lazy is a string that is worked out at synth.
func lazy(produce func() string) *string {
	return awscdk.Lazy_UncachedString(&producer{produce}, nil)
}

type producer struct{ produce func() string }

func (p *producer) Produce(awscdk.IResolveContext) *string { return new(p.produce()) }

// atSynth runs as a validation: after every aspect, and once CDK has resolved references and dependencies.
type atSynth struct{ run func() error }

func (v *atSynth) Validate() *[]*string {
	if err := v.run(); err != nil {
		return jsii.Strings(err.Error())
	}
	return &[]*string{}
}
