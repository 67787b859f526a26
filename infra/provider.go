package infra

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/customresources"
)

// queryInterval is how often the framework calls iscomplete.
const queryInterval = 5 * time.Second

// The SDKs make three attempts at a call by default, which a few seconds of throttling use up. Any error in the
// framework or in onevent then fails the delete. Their pauses grow to 20 seconds, so these last about a minute.
const (
	envMaxAttempts = "AWS_MAX_ATTEMPTS"
	maxAttempts    = "12"
)

// addProvider puts handlers behind CDK's Provider framework, and returns the service token. isComplete may be nil.
func (t *HelmTeardown) addProvider(id string, onEvent, isComplete *function) *string {
	logs := t.addLogGroup(t, id+"Logs", nil, awscdk.RemovalPolicy_DESTROY)
	props := &customresources.ProviderProps{OnEventHandler: onEvent.Function, LogGroup: logs}
	if isComplete != nil {
		props.IsCompleteHandler = isComplete.Function
		// The framework's own timeout explains nothing, so it is set to come after iscomplete's.
		props.QueryInterval, props.TotalTimeout = duration(queryInterval), duration(time.Hour)
		onEvent.setenv(envMaxAttempts, maxAttempts)
	}
	framework := customresources.NewProvider(t, &id, props)

	for _, resource := range resourcesUnder(framework) {
		if *resource.CfnResourceType() != "AWS::IAM::Role" {
			continue
		}
		// The managed policy would let a function's last words re-create its deleted log group, with no retention.
		if role := as[awsiam.CfnRole](resource); role.ManagedPolicyArns() != nil && *resource.Node().Scope().Node().Id() == "ServiceRole" {
			role.SetManagedPolicyArns(nil)
			for _, s := range append(t.useLogKey(), writeLogs("WriteLogs", logs)) {
				as[awsiam.Role](resource.Node().Scope()).AddToPrincipalPolicy(s.render())
			}
		}
	}
	for _, resource := range resourcesUnder(framework) {
		if *resource.CfnResourceType() == "AWS::Lambda::Function" {
			resource.AddPropertyOverride(new("Environment.Variables."+envMaxAttempts), maxAttempts)
		}
		if accepted := frameworkFindings[*resource.CfnResourceType()]; accepted != nil {
			suppress(resource, accepted...)
		}
	}
	return framework.ServiceToken()
}

var frameworkFindings = map[string][]finding{
	"AWS::IAM::Policy": {{
		rule:     "IAM5",
		reason:   "CDK's Provider framework grants itself every version of the one function that it calls.",
		patterns: []string{`^Resource::<.+\.Arn>:\*$`},
	}},
	"AWS::Lambda::Function": {{rule: "L1", reason: "CDK's Provider framework chooses its own runtime."}},
	"AWS::StepFunctions::StateMachine": {
		{rule: "SF1", reason: "The framework's waiter only polls, and its events hold CloudFormation's presigned response URL."},
		{rule: "SF2", reason: "CDK's Provider framework offers no tracing for its waiter."},
	},
}
