package infra

import (
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctionstasks"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
)

// FenceError is the error with which FenceCheck fails an install.
const FenceError = "HelmTeardownStarted"

// SetInstallStateMachine does what the prop InstallStateMachine does, for a workflow that uses FenceCheck
// and so has to be made after this construct. There can be only one.
func (t *HelmTeardown) SetInstallStateMachine(machine awsstepfunctions.IStateMachine) {
	var installer blueprint.Installer
	if machine != nil {
		created, ok := machine.(awsstepfunctions.StateMachine)
		installer = blueprint.Installer{Arn: *machine.StateMachineArn(), Express: ok && created.StateMachineType() == awsstepfunctions.StateMachineType_EXPRESS}
	}
	t.input.Installers = append(t.input.Installers, installer)
	t.draw(blueprint.Constructing)
}

// AddInstallTrigger makes whatever starts the install workflow during a deploy wait for the teardown to
// exist. Then a first deploy that fails after installs began still tears them down as it rolls back.
func (t *HelmTeardown) AddInstallTrigger(trigger constructs.IConstruct) {
	resource := t.parts[blueprint.TeardownPath].resource
	if path(topLevel(awscdk.Stack_Of(trigger))) != path(topLevel(t.stack)) {
		trigger.Node().AddDependency(resource)
		return
	}
	t.input.Triggers = append(t.input.Triggers, path(trigger))
	// CDK names a nested template by its hash before the order is added, and does not upload a name again.
	if *t.stack.Nested() {
		resource.AddMetadata(new(fmt.Sprintf("InstallTrigger%d", len(t.input.Triggers))), path(trigger))
	}
}

// FenceParameter names the SSM parameter that exists once a teardown has begun, for installers that check it themselves.
func (t *HelmTeardown) FenceParameter() string { return t.fence }

// FenceCheck is a step for a JSONPath install workflow in this region. It passes its input on unchanged, or
// fails with FenceError once a teardown has begun. Put one before each task that changes the cluster: a
// stopped execution can be redriven from the middle.
func (t *HelmTeardown) FenceCheck(scope constructs.Construct, id string) awsstepfunctions.Chain {
	name := t.FenceParameter()
	read := awsstepfunctionstasks.NewCallAwsService(scope, &id, &awsstepfunctionstasks.CallAwsServiceProps{
		Service:      new("ssm"),
		Action:       new("getParameter"),
		Parameters:   &map[string]any{"Name": name},
		IamResources: &[]*string{t.stack.FormatArn(&awscdk.ArnComponents{Service: new("ssm"), Resource: new("parameter" + name)})},
	})
	down := awsstepfunctions.NewPass(scope, new(id+": down"), nil)
	up := awsstepfunctions.NewFail(scope, new(id+": up"), &awsstepfunctions.FailProps{
		Error: new(FenceError),
		Cause: new("This stack's Helm teardown has begun, so nothing more may be installed."),
	})
	notFound := jsii.Strings("Ssm.ParameterNotFoundException")
	read.AddRetry(&awsstepfunctions.RetryProps{Errors: notFound, MaxAttempts: new(0.0)})
	read.AddRetry(&awsstepfunctions.RetryProps{Interval: awscdk.Duration_Seconds(new(1.0)), MaxAttempts: new(4.0)})
	read.AddCatch(down, &awsstepfunctions.CatchProps{Errors: notFound, ResultPath: awsstepfunctions.JsonPath_DISCARD()})
	read.Next(up)
	return awsstepfunctions.Chain_Custom(read, &[]awsstepfunctions.INextable{down}, down)
}
