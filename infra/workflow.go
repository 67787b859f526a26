package infra

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsssm"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/statemachine"
)

const (
	envReportLogGroup = "REPORT_LOG_GROUP"
	locatorVersion    = 1
)

func (t *HelmTeardown) addWorkflow() awsstepfunctions.StateMachine {
	var definition bytes.Buffer
	t.must(json.Compact(&definition, []byte(statemachine.Definition)))
	arns := strings.NewReplacer(
		"${DrainFunctionArn}", *t.drain.FunctionArn(),
		"${WorkerFunctionArn}", *t.worker.FunctionArn(),
		"${CloudFunctionArn}", *t.cloud.FunctionArn(),
	)
	scope := constructs.NewConstruct(t, new("Workflow"))
	role := newRole(scope, "states.amazonaws.com")
	role.AddToPolicy(invoke("RunTasks", t.drain, t.worker, t.cloud).render())
	// Under this prefix a group takes no room in the account's one, size-limited resource policy for logs.
	logs := t.addLogGroup(scope, "Logs", new("/aws/vendedlogs/states/"+*role.RoleName()), awscdk.RemovalPolicy_DESTROY)
	machine := awsstepfunctions.NewStateMachine(scope, new("Machine"), &awsstepfunctions.StateMachineProps{
		DefinitionBody: awsstepfunctions.DefinitionBody_FromString(new(arns.Replace(definition.String()))),
		Role:           role,
		TracingEnabled: new(true),
		// The execution's data stays out of the log: its input may hold chart values.
		Logs: &awsstepfunctions.LogOptions{Destination: logs, Level: awsstepfunctions.LogLevel_ALL, IncludeExecutionData: new(false)},
	})
	suppress(resourcesUnder(role.Node().FindChild(new("DefaultPolicy")))[0], finding{
		rule: "IAM5", reason: "Log delivery and X-Ray have no resource-level permissions.", patterns: []string{anyResource},
	})
	return machine
}

// addReportLog makes the log group that outlives the stack. The role's generated name keeps it from
// colliding with that of a teardown that this stack had before.
func (t *HelmTeardown) addReportLog() awslogs.LogGroup {
	logs := t.addLogGroup(t, "Reports", new(stackPrefix()+"/"+*t.cloud.role.RoleName()), awscdk.RemovalPolicy_RETAIN)
	t.cloud.setenv(envReportLogGroup, *logs.LogGroupName())
	return logs
}

// addLocator tells the CLI where this teardown's parts are, since a resource's properties cannot be read back.
func (t *HelmTeardown) addLocator(machine awsstepfunctions.StateMachine, reports awslogs.LogGroup) {
	value, err := json.Marshal(map[string]any{
		"version":         locatorVersion,
		"cluster":         t.properties["ClusterName"],
		"region":          t.properties["Region"],
		"project":         t.properties["ProjectName"],
		"stateMachineArn": machine.StateMachineArn(),
		"reportLogGroup":  reports.LogGroupName(),
	})
	t.must(err)
	awsssm.NewCfnParameter(t, new("Locator"), &awsssm.CfnParameterProps{
		Name:        new(stackPrefix() + "/teardowns/" + t.shortAddress()),
		Description: new("Where the helm-teardown CLI finds this stack's teardown"),
		Type:        new("String"),
		Value:       new(string(value)),
	})
}

// stackNamePrefix begins the names of the parameters and the retained log groups of every stack of this name.
func stackNamePrefix() string { return "/helm-teardown/" + *awscdk.Aws_STACK_NAME() }

func stackPrefix() string { return stackNamePrefix() + "/" + stackUUID() }

// stackUUID is the end of the stack's id, which a later stack of the same name does not share.
func stackUUID() string {
	return *awscdk.Fn_Select(new(2.0), awscdk.Fn_Split(new("/"), awscdk.Aws_STACK_ID(), nil))
}

// shortAddress tells this teardown from others in its stack, such as the one it is being renamed from.
func (t *HelmTeardown) shortAddress() string { return (*t.Node().Addr())[:16] }
