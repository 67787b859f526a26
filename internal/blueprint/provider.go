package blueprint

import (
	"fmt"
	"maps"

	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// This file describes CDK's Provider framework, at the paths that CDK's own construct gives its resources.
// The functions run CDK's code, unchanged.

const (
	frameworkOnEventPath = "Provider/framework-onEvent/Resource"
	waiterPath           = "Provider/waiter-state-machine/Resource"
	frameworkRuntime     = "nodejs24.x"
)

// The SDKs make three attempts at a call by default, which a few seconds of throttling use up. Any error in the
// framework or in onevent then fails the delete. Their pauses grow to 20 seconds, so these last about a minute.
const (
	envMaxAttempts = "AWS_MAX_ATTEMPTS"
	maxAttempts    = "12"
)

// waiterDefinition calls iscomplete every five seconds for an hour. The framework's own timeout explains nothing,
// so it comes after iscomplete's.
const waiterDefinition = `{"StartAt":"framework-isComplete-task","States":{` +
	`"framework-isComplete-task":{"End":true,"Retry":[{"ErrorEquals":["States.ALL"],"IntervalSeconds":5,"MaxAttempts":720,"BackoffRate":1}],` +
	`"Catch":[{"ErrorEquals":["States.ALL"],"Next":"framework-onTimeout-task"}],"Type":"Task","Resource":"%s"},` +
	`"framework-onTimeout-task":{"End":true,"Type":"Task","Resource":"%s"}}}`

// addProvider adds onevent and iscomplete, and the framework in front of them. They serve the teardown and its preflight.
func (d *design) addProvider() {
	d.addFunction(onEvent, object{
		properties.EnvTeardownMachine: refOf(machinePath), properties.EnvInstallMachine: orNil(d.installer),
		properties.EnvWorker: worker.arn(), envMaxAttempts: maxAttempts,
	}, d.onEventStatements())
	d.addFunction(isComplete, object{properties.EnvTeardownMachine: refOf(machinePath)}, []statement{
		onExecutions("ReadTeardown", refOf(machinePath), "states:DescribeExecution"),
	})

	poll := d.addFrameworkFunction("isComplete", nil, callHandler(isComplete))
	giveUp := d.addFrameworkFunction("onTimeout", nil)
	const waiterRole = "Provider/waiter-state-machine/Role/Resource"
	d.add(d.roleWith(waiterRole, statesService, []statement{invoke("RunTasks", poll, giveUp)}))
	d.add(Part{
		Path: waiterPath, Type: "AWS::StepFunctions::StateMachine",
		Properties: object{"DefinitionString": fmt.Sprintf(waiterDefinition, poll, giveUp), "RoleArn": arnOf(waiterRole)},
		Accepted: []Finding{
			accept("SF1", "The framework's waiter only polls, and its events hold CloudFormation's presigned response URL."),
			accept("SF2", "CDK's Provider framework offers no tracing for its waiter."),
		},
	})
	d.addFrameworkFunction("onEvent", object{"WAITER_STATE_MACHINE_ARN": refOf(waiterPath)}, callHandler(onEvent),
		statement{sid: "StartWaiter", actions: []string{"states:StartExecution"}, resources: []string{refOf(waiterPath)}})
}

// addFrameworkFunction gives the function's ARN.
func (d *design) addFrameworkFunction(entry string, more object, statements ...statement) string {
	path, role := "Provider/framework-"+entry+"/Resource", "Provider/framework-"+entry+"/ServiceRole/Resource"
	variables := object{"USER_ON_EVENT_FUNCTION_ARN": onEvent.arn(), "USER_IS_COMPLETE_FUNCTION_ARN": isComplete.arn(), envMaxAttempts: maxAttempts}
	maps.Copy(variables, more)
	d.add(d.roleWith(role, lambdaService, append(d.logStatements(), statements...)))
	d.add(Part{
		Path: path, Type: "AWS::Lambda::Function",
		Properties: object{
			"Description": "AWS CDK resource provider framework - " + entry + " (" + d.path + "/Provider)",
			"Runtime":     frameworkRuntime, "Handler": "framework." + entry, "Code": d.framework.location(), "Timeout": 900,
			"Role": arnOf(role), "Environment": object{"Variables": variables},
			// At any other level the framework logs each request.
			"LoggingConfig": object{"LogGroup": refOf(logsPath), "LogFormat": "JSON", "ApplicationLogLevel": "FATAL"},
		},
		Accepted: []Finding{accept("L1", "This is the runtime that CDK chooses for its Provider framework.")},
	})
	return arnOf(path)
}

// callHandler also lets the framework wait until an idle function is active again.
func callHandler(h handler) statement {
	return statement{sid: "CallHandler", actions: []string{"lambda:InvokeFunction", "lambda:GetFunction"}, resources: []string{h.arn()}}
}
