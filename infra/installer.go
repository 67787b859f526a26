package infra

import (
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctionstasks"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	wiring "github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// FenceError is the error with which FenceCheck fails an install.
const FenceError = "HelmTeardownStarted"

// SetInstallStateMachine does what the prop InstallStateMachine does, for a workflow that uses FenceCheck
// and so has to be made after this construct. There can be only one.
func (t *HelmTeardown) SetInstallStateMachine(machine awsstepfunctions.IStateMachine) {
	if err := t.checkInstaller(machine); err != nil {
		t.must(fmt.Errorf("property InstallStateMachine: %w", err))
	}
	t.hasInstaller = true
	arn := *machine.StateMachineArn()
	list := statement{sid: "ListInstalls", actions: []string{"states:ListExecutions"}, resources: []string{machinePart(arn, "stateMachine:%s")}}
	for _, f := range []*function{t.onEvent, t.drain, t.preflight} {
		f.setenv(wiring.EnvInstallMachine, arn)
		f.allow(list)
		if f != t.preflight {
			f.allow(onExecutions("StopInstalls", arn, "states:StopExecution", "states:DescribeExecution"))
		}
	}
	// Preflight does not read this. A change to it makes it check again.
	t.preflightResource.AddPropertyOverride(new("InstallStateMachineArn"), arn)
}

func (t *HelmTeardown) checkInstaller(machine awsstepfunctions.IStateMachine) error {
	switch {
	case machine == nil:
		return errors.New("is nil")
	case t.hasInstaller:
		return errors.New("is already set")
	}
	if created, ok := machine.(awsstepfunctions.StateMachine); ok && created.StateMachineType() == awsstepfunctions.StateMachineType_EXPRESS {
		return errors.New("must be of type Standard: executions of an Express workflow can be neither listed nor stopped")
	}
	if arn := *machine.StateMachineArn(); !isToken(arn) {
		if _, err := awsname.ParseStateMachine(arn); err != nil {
			return err
		}
	}
	request, err := t.properties.decode()
	if err != nil || isToken(t.properties.text("Drain")) {
		return err
	}
	return wiring.CheckDrainFits(request.Input.Settings)
}

// AddInstallTrigger makes whatever starts the install workflow during a deploy wait for the teardown to
// exist. Then a first deploy that fails after installs began still tears them down as it rolls back.
func (t *HelmTeardown) AddInstallTrigger(trigger constructs.IConstruct) {
	if path(topLevel(awscdk.Stack_Of(trigger))) != path(topLevel(t.stack)) {
		trigger.Node().AddDependency(t.resource)
		return
	}
	t.triggers = append(t.triggers, trigger)
	// CDK names a nested template by its hash before the order is added, and does not upload a name again.
	if *t.stack.Nested() {
		t.resource.AddMetadata(new(fmt.Sprintf("InstallTrigger%d", len(t.triggers))), path(trigger))
	}
}

// FenceParameter names the SSM parameter that exists once a teardown has begun, for installers that check it themselves.
func (t *HelmTeardown) FenceParameter() string { return t.fence().Name() }

// FenceCheck is a step for a JSONPath install workflow in this region. It passes its input on unchanged, or
// fails with FenceError once a teardown has begun. Put one before each task that changes the cluster: a
// stopped execution can be redriven from the middle.
func (t *HelmTeardown) FenceCheck(scope constructs.Construct, id string) awsstepfunctions.Chain {
	name := t.FenceParameter()
	read := awsstepfunctionstasks.NewCallAwsService(scope, &id, &awsstepfunctionstasks.CallAwsServiceProps{
		Service:      new("ssm"),
		Action:       new("getParameter"),
		Parameters:   &map[string]any{"Name": name},
		IamResources: jsii.Strings(t.parameterArn(*t.stack.Region(), name)),
	})
	down := awsstepfunctions.NewPass(scope, new(id+": down"), nil)
	up := awsstepfunctions.NewFail(scope, new(id+": up"), &awsstepfunctions.FailProps{
		Error: new(FenceError),
		Cause: new("This stack's Helm teardown has begun, so nothing more may be installed."),
	})
	notFound := jsii.Strings("Ssm.ParameterNotFoundException")
	read.AddRetry(&awsstepfunctions.RetryProps{Errors: notFound, MaxAttempts: new(0.0)})
	read.AddRetry(&awsstepfunctions.RetryProps{Interval: duration(time.Second), MaxAttempts: new(4.0)})
	read.AddCatch(down, &awsstepfunctions.CatchProps{Errors: notFound, ResultPath: awsstepfunctions.JsonPath_DISCARD()})
	read.Next(up)
	return awsstepfunctions.Chain_Custom(read, &[]awsstepfunctions.INextable{down}, down)
}
