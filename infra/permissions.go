package infra

import (
	"fmt"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/jsii-runtime-go"
)

// Patterns for cdk-nag's description of a wildcard.
const (
	anyResource    = `^Resource::\*$`
	anyWithinScope = `^Resource::arn:.*\*`
)

// statement allows actions on resources. Its sid is the key to docs/security.md.
type statement struct {
	sid        string
	actions    []string
	resources  []string
	conditions map[string]any
	// wildcard says why the resources cannot be named exactly.
	wildcard string
}

func (s statement) render() awsiam.PolicyStatement {
	props := &awsiam.PolicyStatementProps{Sid: &s.sid, Actions: jsii.Strings(s.actions...), Resources: jsii.Strings(s.resources...)}
	if s.conditions != nil {
		props.Conditions = &s.conditions
	}
	return awsiam.NewPolicyStatement(props)
}

func (f *function) allow(statements ...statement) {
	for _, s := range statements {
		f.policy.AddStatements(s.render())
		if s.wildcard == "" {
			continue
		}
		pattern := anyWithinScope
		if s.resources[0] == "*" {
			pattern = anyResource
		}
		f.accepted = append(f.accepted, finding{rule: "IAM5", reason: s.sid + ": " + s.wildcard, patterns: []string{pattern}})
		suppress(resourcesUnder(f.policy)[0], f.accepted...)
	}
}

// grant gives each function what it calls. The install machine's share is in SetInstallStateMachine.
func (t *HelmTeardown) grant(machine awsstepfunctions.StateMachine, reports awslogs.LogGroup) {
	fence := []string{t.parameterArn(*t.stack.Region(), t.fence().Name())}
	stack := []string{*t.stack.StackId()}
	describeCluster := statement{
		sid: "DescribeCluster", actions: []string{"eks:DescribeCluster"},
		resources: []string{t.arn("eks", "cluster/"+*t.cluster.ClusterName())},
	}

	t.onEvent.allow(
		t.describeStackAndRoot(),
		statement{sid: "RaiseFence", actions: []string{"ssm:PutParameter"}, resources: fence},
		statement{sid: "StartTeardown", actions: []string{"states:StartExecution", "states:ListExecutions"}, resources: []string{*machine.StateMachineArn()}},
		onExecutions("StopEarlierTeardown", *machine.StateMachineArn(), "states:StopExecution", "states:DescribeExecution"),
	)
	t.isComplete.allow(onExecutions("ReadTeardown", *machine.StateMachineArn(), "states:DescribeExecution"))
	t.preflight.allow(
		// It reads the stack so as not to fail an update's rollback.
		statement{sid: "DescribeStack", actions: []string{"cloudformation:DescribeStacks"}, resources: stack},
		statement{sid: "LiftFence", actions: []string{"ssm:DeleteParameter"}, resources: fence},
		invoke("AskWorker", t.worker),
	)
	t.worker.allow(describeCluster)
	t.cloud.allow(describeCluster, writeLogs("WriteReport", reports))
	t.cloud.allow(statement{sid: "ReadFence", actions: []string{"ssm:GetParameterHistory"}, resources: fence})
	t.cloud.allow(t.cloudStatements()...)
}

// describeStackAndRoot cannot name a nested stack's root, which a template has no way to refer to.
func (t *HelmTeardown) describeStackAndRoot() statement {
	s := statement{
		sid: "DescribeStackAndRoot", actions: []string{"cloudformation:DescribeStacks", "cloudformation:DescribeStackEvents"},
		resources: []string{*t.stack.StackId()},
	}
	if *t.stack.Nested() {
		s.resources, s.wildcard = []string{t.arn("cloudformation", "stack/*")}, "A nested stack cannot know the id of its root."
	}
	return s
}

// writeLogs does not allow creating the group, so that one which has been deleted stays deleted.
func writeLogs(sid string, group awslogs.LogGroup) statement {
	return statement{sid: sid, actions: []string{"logs:CreateLogStream", "logs:PutLogEvents"}, resources: []string{*group.LogGroupArn()}}
}

func invoke(sid string, functions ...*function) statement {
	s := statement{sid: sid, actions: []string{"lambda:InvokeFunction"}}
	for _, f := range functions {
		s.resources = append(s.resources, *f.FunctionArn())
	}
	return s
}

func networkInterfaces() statement {
	return statement{
		sid: "JoinVpc",
		actions: []string{
			"ec2:CreateNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
			"ec2:DeleteNetworkInterface", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses",
		},
		resources: []string{"*"},
		wildcard:  "Lambda requires these on every resource for a function in a VPC.",
	}
}

// machinePart is an ARN like the machine's with another resource. It drops any version or alias, and works on a token.
func machinePart(machineArn, format string) string {
	parts := awscdk.Arn_Split(&machineArn, awscdk.ArnFormat_COLON_RESOURCE_NAME)
	name := *parts.ResourceName
	if !isToken(name) {
		name, _, _ = strings.Cut(name, ":")
	}
	return fmt.Sprintf("arn:%s:states:%s:%s:"+format, *parts.Partition, *parts.Region, *parts.Account, name)
}

func onExecutions(sid, machineArn string, actions ...string) statement {
	return statement{
		sid: sid, actions: actions, resources: []string{machinePart(machineArn, "execution:%s:*")},
		wildcard: "Executions of this one state machine get their names at run time.",
	}
}

// arn names a resource in the stack's own account and region.
func (t *HelmTeardown) arn(service, resource string) string {
	return *t.stack.FormatArn(&awscdk.ArnComponents{Service: &service, Resource: &resource})
}

func (t *HelmTeardown) parameterArn(region, name string) string {
	return *t.stack.FormatArn(&awscdk.ArnComponents{Service: new("ssm"), Region: &region, Resource: new("parameter" + name)})
}
