package infra

import (
	"cmp"
	"fmt"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/internal/handler/preflight"
)

// The worker's memory, in MB. Lambda shares out processor time by memory.
const (
	oneVCPU       = 1769
	largestLambda = 10240
)

// functionSpec is what tells one function from another.
type functionSpec struct {
	id, handler string
	memoryMB    float64
	timeout     time.Duration
	description string
}

// The functions. docs/performance.md has the measurements behind their memory.
// The state machine's task timeouts are ten seconds over these.
var (
	onEventSpec    = functionSpec{"OnEvent", "onevent", 128, 5 * time.Minute, "starts the teardown when the stack is deleted"}
	isCompleteSpec = functionSpec{"IsComplete", "iscomplete", 128, 30 * time.Second, "tells CloudFormation how the teardown ended"}
	drainSpec      = functionSpec{"Drain", "drain", 128, time.Minute, "stops installs and waits out their last task"}
	preflightSpec  = functionSpec{"Check", "preflight", 128, preflight.Timeout, "checks during a deploy that a teardown could work"}
	cloudSpec      = functionSpec{"Cloud", "cloud", 128, 2 * time.Minute, "does the AWS steps and writes the report"}
	workerSpec     = functionSpec{"Worker", "worker", oneVCPU, 2 * time.Minute, "removes Helm releases"}
)

// function is a Lambda function with a role, a policy and a log group of its own.
type function struct {
	awslambda.Function
	role   awsiam.IRole
	policy awsiam.Policy
	// accepted explains each wildcard in the policy.
	accepted []finding
	// subnets and access are the worker's: where it runs, and what outside this construct lets it into the cluster.
	subnets *[]*string
	access  []awscdk.CfnResource
}

func (t *HelmTeardown) addFunctions() error {
	architecture := t.props.Architecture
	if architecture == nil {
		architecture = awslambda.Architecture_ARM_64()
	}
	zips, err := t.zips(architecture)
	if err != nil {
		return err
	}
	t.code = zips
	t.shareLogKey()
	for _, f := range []struct {
		spec functionSpec
		into **function
	}{
		{onEventSpec, &t.onEvent}, {isCompleteSpec, &t.isComplete}, {drainSpec, &t.drain},
		{preflightSpec, &t.preflight}, {cloudSpec, &t.cloud}, {workerSpec, &t.worker},
	} {
		if *f.into, err = t.addFunction(f.spec, architecture, zips[f.spec.handler]); err != nil {
			return err
		}
	}
	return nil
}

func (t *HelmTeardown) addFunction(spec functionSpec, architecture awslambda.Architecture, zip string) (*function, error) {
	scope := constructs.NewConstruct(t, &spec.id)
	f := &function{}
	var policyName *string
	if spec == workerSpec && t.props.WorkerRole != nil {
		// Other stacks may share the role, and under CDK's default name would overwrite this policy.
		f.role, policyName = t.props.WorkerRole, new("helm-teardown-"+stackUUID()+"-"+t.shortAddress())
	} else {
		f.role = newRole(scope, "lambda.amazonaws.com")
	}
	logs := t.addLogGroup(scope, "Logs", nil, awscdk.RemovalPolicy_DESTROY)
	f.policy = awsiam.NewPolicy(scope, new("Policy"), &awsiam.PolicyProps{PolicyName: policyName})
	f.role.AttachInlinePolicy(f.policy)
	f.allow(writeLogs("WriteLogs", logs))
	f.allow(t.useLogKey()...)
	props := &awslambda.FunctionProps{
		Description:  new("Helm teardown: " + spec.description),
		Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
		Handler:      &spec.handler,
		Architecture: architecture,
		Code:         awslambda.Code_FromAsset(&zip, nil),
		MemorySize:   &spec.memoryMB,
		Timeout:      duration(spec.timeout),
		Role:         f.role,
		LogGroup:     logs,
	}
	if spec == workerSpec {
		if err := t.sizeWorker(props); err != nil {
			return nil, err
		}
		if err := t.placeWorker(f, props); err != nil {
			return nil, err
		}
	}
	f.Function = awslambda.NewFunction(scope, new("Function"), props)
	// Lambda needs the role's permissions both to make network interfaces and to remove them.
	f.Node().AddDependency(f.policy)
	return f, nil
}

// sizeWorker sets the worker's memory, and has Go's collector work harder before Lambda would end the process.
func (t *HelmTeardown) sizeWorker(props *awslambda.FunctionProps) error {
	size := cmp.Or(t.props.WorkerMemorySize, oneVCPU)
	if size < oneVCPU || size > largestLambda {
		return fmt.Errorf("property WorkerMemorySize: %d is not from %d to %d MB", size, oneVCPU, largestLambda)
	}
	props.MemorySize = new(float64(size))
	// Lambda's MB is a MiB, so as many million bytes are 95% of it. A template can write that without arithmetic.
	props.Environment = &map[string]*string{"GOMEMLIMIT": new(fmt.Sprintf("%d000000", size))}
	return nil
}

func (f *function) setenv(name, value string) { f.AddEnvironment(&name, &value, nil) }

func newRole(scope constructs.Construct, service string) awsiam.Role {
	return awsiam.NewRole(scope, new("Role"), &awsiam.RoleProps{AssumedBy: awsiam.NewServicePrincipal(&service, nil)})
}

func (t *HelmTeardown) addLogGroup(scope constructs.Construct, id string, name *string, removal awscdk.RemovalPolicy) awslogs.LogGroup {
	return awslogs.NewLogGroup(scope, &id, &awslogs.LogGroupProps{
		LogGroupName:  name,
		Retention:     cmp.Or(t.props.LogRetention, awslogs.RetentionDays_THREE_MONTHS),
		RemovalPolicy: removal,
		EncryptionKey: t.props.LogEncryptionKey,
	})
}
