package stackcmd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
)

const patience = time.Minute

var serial atomic.Int32

func TestMain(m *testing.M) { awsrig.Main(m) }

// useEmulator replaces all of the user's AWS settings with the rig's.
func useEmulator(t *testing.T) *awsrig.AWS {
	a := awsrig.Shared(t)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for _, variable := range a.Env() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || name == "HOME" {
			t.Setenv(name, value)
		}
	}
	return a
}

type result struct {
	code        int
	out, errors string
}

func run(t *testing.T, line string) result { return runTeeing(t.Context(), line, io.Discard) }

func runTeeing(ctx context.Context, line string, progress io.Writer) result {
	var out, errs bytes.Buffer
	root := &cobra.Command{Use: "helm-teardown", SilenceUsage: true}
	root.AddCommand(Commands()...)
	root.SetArgs(strings.Fields(line))
	root.SetOut(&out)
	root.SetErr(io.MultiWriter(&errs, progress))
	code := cliexit.Code(root.ExecuteContext(ctx))
	return result{code: code, out: out.String(), errors: errs.String()}
}

// deployment is a stack with what the construct leaves for the CLI to find. Its state machine has one
// task, which the test ends.
type deployment struct {
	t                 *testing.T
	aws               *awsrig.AWS
	name, id, project string
	machine, reports  string
	entered           chan struct{}
	verdict           chan error
	deleteAsked       chan struct{}
	deleteAnswer      atomic.Pointer[chan error]
}

const template = `{"Resources": {
	"Reports": {"Type": "AWS::Logs::LogGroup", "DeletionPolicy": "Retain", "Properties": {"LogGroupName": %[1]s}},
	"Locator": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Name": %[2]s, "Value": %[3]s}},
	"Teardown": {"Type": "Custom::HelmTeardown", "DependsOn": ["Locator", "Reports"], "Properties": {"ServiceToken": %[4]q}}
}}`

func deploy(t *testing.T) *deployment {
	name := fmt.Sprint("shop", serial.Add(1))
	return deployAs(t, name, name)
}

func deployAs(t *testing.T, name, project string) *deployment {
	a := useEmulator(t)
	d := &deployment{t: t, aws: a, name: name, project: project, entered: make(chan struct{}, 1), verdict: make(chan error), deleteAsked: make(chan struct{}, 1)}
	unique := fmt.Sprint(name, "-", serial.Add(1))
	task := a.StandIn(unique+"-task", func(ctx context.Context, _ json.RawMessage) (any, error) {
		d.entered <- struct{}{}
		return struct{}{}, await(ctx, d.verdict)
	})
	provider := a.StandInProvider(unique+"-provider", func(ctx context.Context, event cfn.Event) error {
		if answer := d.deleteAnswer.Load(); answer != nil && event.RequestType == cfn.RequestDelete {
			d.deleteAsked <- struct{}{}
			return await(ctx, *answer)
		}
		return nil
	})
	d.machine = *must(sfn.NewFromConfig(a.Config()).CreateStateMachine(t.Context(), &sfn.CreateStateMachineInput{
		Name: &unique, RoleArn: new(d.role(unique, task)),
		Definition: new(fmt.Sprintf(`{"StartAt": "Advance", "States": {"Advance": {"Type": "Task", "Resource": %q, "End": true}}}`, task)),
	})).StateMachineArn

	withUUID := func(before, after string) string {
		return fmt.Sprintf(`{"Fn::Join": ["", [%q, {"Fn::Select": [2, {"Fn::Split": ["/", {"Ref": "AWS::StackId"}]}]}, %q]]}`, before, after)
	}
	prefix := "/helm-teardown/" + name + "/"
	locator := fmt.Sprintf(`{"version":1,"cluster":"%s-eks","region":"us-east-1","project":%q,"stateMachineArn":%q,"reportLogGroup":"%s`, name, project, d.machine, prefix)
	created := must(a.CreateStack(t.Context(), name,
		fmt.Sprintf(template, withUUID(prefix, "/c8a1"), withUUID(prefix, "/teardowns/c8a1"), withUUID(locator, `/c8a1"}`), provider), nil))
	require.EqualValues(t, "CREATE_COMPLETE", created.Status, created.Reason())
	d.id, d.reports = created.ID, prefix+must(awsname.ParseStack(created.ID)).UUID+"/c8a1"
	return d
}

func (d *deployment) role(name, function string) string {
	client := iam.NewFromConfig(d.aws.Config())
	role := must(client.CreateRole(d.t.Context(), &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: new("{}")})).Role
	policy := fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "lambda:InvokeFunction", "Resource": %q}]}`, function)
	must(client.PutRolePolicy(d.t.Context(), &iam.PutRolePolicyInput{RoleName: &name, PolicyName: &name, PolicyDocument: &policy}))
	return *role.Arn
}

func await(ctx context.Context, answer chan error) error {
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *deployment) receive(signal chan struct{}) {
	d.t.Helper()
	select {
	case <-signal:
	case <-time.After(patience):
		require.FailNow(d.t, "waited in vain", d.aws.Log())
	}
}

func (d *deployment) run(command string) result { return run(d.t, command+" --stack "+d.name) }

// start raises the fence and starts an execution, and returns a function that ends it. With a report
// that is stored first; without one the execution fails.
func (d *deployment) start(name string) (end func(*report.Report)) {
	ctx, machines := d.t.Context(), sfn.NewFromConfig(d.aws.Config())
	require.NoError(d.t, fence.Fence{Project: d.project, Region: awsrig.Region}.Write(ctx, ssm.NewFromConfig(d.aws.Config()), name))
	state := workflow.State{Next: workflow.Advance, Progress: workflow.Progress{Releases: []workflow.Release{
		{ID: "kube-system/lb", After: []ident.Release{"shop/store"}}, {ID: "shop/store", Phase: workflow.Resources},
	}}}
	input := &sfn.StartExecutionInput{StateMachineArn: &d.machine, Name: &name, Input: new(string(must(json.Marshal(state))))}
	arn := must(machines.StartExecution(ctx, input)).ExecutionArn
	d.receive(d.entered)

	return func(r *report.Report) {
		verdict := errors.New("the task broke")
		if r != nil {
			r.Version, r.Run, r.StackID, r.Cluster = report.Version, name, d.id, d.name+"-eks"
			record := archive.Record{Report: *r, Project: d.project, Region: awsrig.Region}
			require.NoError(d.t, archive.Write(ctx, cloudwatchlogs.NewFromConfig(d.aws.Config()), d.reports, record))
			if r.Succeeded {
				verdict = nil
			}
		}
		d.verdict <- verdict
		require.Eventually(d.t, func() bool {
			return must(machines.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: arn})).Status != "RUNNING"
		}, patience, 10*time.Millisecond)
	}
}

// beginDelete returns once the stack is DELETE_IN_PROGRESS, with a function that lets the delete end.
func (d *deployment) beginDelete() (end func(error)) {
	answer, done := make(chan error), make(chan struct{})
	d.deleteAnswer.Store(&answer)
	go func() {
		defer close(done)
		_, _ = d.aws.DeleteStack(d.t.Context(), d.name) // the tests read the outcome from status
	}()
	d.receive(d.deleteAsked)
	return func(err error) {
		answer <- err
		d.receive(done)
	}
}

func stuck() *report.Report {
	return &report.Report{Causes: []report.Cause{{Code: report.FinalizerStuck, Object: "Ingress shop/web", Detail: "has been deleting for 9m"}}}
}

func removed() *report.Report {
	return &report.Report{Succeeded: true, Removed: []report.Removal{{Release: "shop/store", Seconds: 2}}}
}

// must is for setting a scene, where an error is the test's own fault.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
