package stackcmd

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/stack"
)

func TestStatusThroughAFailedDeleteAndASecondOne(t *testing.T) {
	d := deploy(t)
	idle := d.run("status")
	assert.Zero(t, idle.code, idle.errors)
	assert.Contains(t, idle.out, "_teardown in us-east-1 is down")
	assert.Contains(t, idle.out, "no teardown has started")

	endDelete := d.beginDelete()
	d.start("first")(stuck())
	endDelete(errors.New("stuck"))
	failed := d.run("status")
	assert.Equal(t, 1, failed.code)
	assert.Contains(t, failed.out, d.name+", DELETE_FAILED")
	assert.Contains(t, failed.out, "raised for first")
	assert.Contains(t, failed.out, "FinalizerStuck: Ingress shop/web has been deleting for 9m.")
	assert.Contains(t, failed.out, "#/v2/executions/details/arn:aws:states:")

	var parsed stack.Status
	require.NoError(t, json.Unmarshal([]byte(d.run("status -o json").out), &parsed))
	assert.Equal(t, report.FinalizerStuck, parsed.Teardowns[0].Report.Causes[0].Code)

	endDelete = d.beginDelete()
	end := d.start("second")
	running := d.run("status")
	assert.Zero(t, running.code, running.errors)
	assert.Contains(t, running.out, "Step       Advance")
	assert.Contains(t, running.out, "kube-system/lb  waiting for shop/store")
	assert.NotContains(t, running.out, "FinalizerStuck", "that was the first attempt")

	end(removed())
	endDelete(nil)
	for _, name := range []string{d.name, d.id} {
		gone := run(t, "status --stack "+name)
		assert.Zero(t, gone.code, gone.errors)
		assert.Contains(t, gone.out, d.name+", DELETE_COMPLETE")
		assert.Contains(t, gone.out, "Teardown succeeded")
		assert.Contains(t, gone.out, "raised for second")
	}

	again := deployAs(t, d.name, d.project).run("status")
	assert.Contains(t, again.out, "no teardown has started", "a new stack of that name has no past")
}

func TestExecutionWithoutAReportShowsItsCause(t *testing.T) {
	d := deploy(t)
	d.start("first")(stuck())
	d.start("second")(nil)

	got := d.run("status")

	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.out, "the task broke")
	assert.Contains(t, got.out, "shop/store      deleting resources")
	assert.NotContains(t, got.out, "FinalizerStuck")
}

func TestAStoppedExecutionSaysSoAndWhatToDo(t *testing.T) {
	d := deploy(t)
	d.start("now")
	arn := must(awsname.ParseStateMachine(d.machine)).Execution("now")
	must(sfn.NewFromConfig(d.aws.Config()).StopExecution(t.Context(), &sfn.StopExecutionInput{ExecutionArn: &arn}))

	got := d.run("status")

	assert.Equal(t, 1, got.code)
	assert.Regexp(t, `(?s)was stopped before it had finished.*delete the stack again`, got.out)
	assert.Contains(t, got.out, "shop/store", "and how far it had come")
}

// lines passes on each write of the progress.
type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func (d *deployment) watch(ctx context.Context) (awaitLine func(string), outcome chan result) {
	progress, outcome := make(lines, 100), make(chan result, 1)
	go func() {
		defer close(progress)
		outcome <- runTeeing(ctx, "status --watch --stack "+d.name, progress)
	}()
	return func(want string) {
		for line := range progress {
			if strings.Contains(line, want) {
				return
			}
		}
		require.FailNow(d.t, "the watch ended early", "%q never came: %+v", want, <-outcome)
	}, outcome
}

func TestWatchWaitsForThisDeletesTeardownAndFollowsIt(t *testing.T) {
	d := deploy(t)
	d.start("earlier")(stuck())
	assert.Equal(t, 1, d.run("status --watch").code, "with no delete under way it does not wait")

	endDelete := d.beginDelete()
	awaitLine, outcome := d.watch(t.Context())
	awaitLine("DELETE_IN_PROGRESS")
	end := d.start("now")
	awaitLine("shop/store: deleting resources")
	end(removed())
	endDelete(nil)

	got := <-outcome
	assert.Zero(t, got.code, got.errors)
	assert.Contains(t, got.out, "Teardown succeeded")
	assert.Equal(t, 1, strings.Count(got.errors, "step: Advance"))
}

func TestInterruptEndsAWatch(t *testing.T) {
	d := deploy(t)
	defer d.start("now")(nil)
	ctx, cancel := context.WithCancel(t.Context())
	awaitLine, outcome := d.watch(ctx)
	awaitLine("step: Advance")

	cancel()

	assert.Equal(t, 1, (<-outcome).code)
}

// client answers some calls itself, for what the emulator cannot do.
func (d *deployment) client(intercept func(input any) (any, error)) *stack.Client {
	config := d.aws.Config()
	config.APIOptions = append(config.APIOptions, func(s *middleware.Stack) error {
		return s.Initialize.Add(middleware.InitializeMiddlewareFunc("intercept",
			func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
				if result, err := intercept(in.Parameters); result != nil || err != nil {
					return middleware.InitializeOutput{Result: result}, middleware.Metadata{}, err
				}
				return next.HandleInitialize(ctx, in)
			}), middleware.After)
	})
	return stack.NewClient(config)
}

func TestTeardownsInNestedStacksAreFound(t *testing.T) {
	root, child, grandchild := deploy(t), deploy(t), deploy(t)
	nested := map[string]string{root.id: child.id, child.id: grandchild.id}
	client := root.client(func(input any) (any, error) {
		in, ok := input.(*cloudformation.ListStackResourcesInput)
		switch {
		case !ok || nested[*in.StackName] == "":
			return nil, nil
		case in.NextToken == nil:
			return &cloudformation.ListStackResourcesOutput{NextToken: new("more")}, nil
		}
		return &cloudformation.ListStackResourcesOutput{StackResourceSummaries: []types.StackResourceSummary{
			{ResourceType: new("AWS::CloudFormation::Stack")},
			{ResourceType: new("AWS::CloudFormation::Stack"), PhysicalResourceId: new(nested[*in.StackName])},
		}}, nil
	})

	found := must(client.Find(t.Context(), root.name, ""))
	assert.Len(t, found.Teardowns, 3)
	_, _, err := client.Overrides(found)
	assert.ErrorContains(t, err, "choose one with --cluster")

	teardown, store, err := client.Overrides(must(client.Find(t.Context(), root.name, grandchild.name+"-eks")))
	require.NoError(t, err)
	assert.Equal(t, grandchild.id, teardown.StackID)
	assert.Contains(t, store.Name(), "/"+grandchild.name+"/")
}

func TestReportOutlastsCloudFormationsMemory(t *testing.T) {
	d := deploy(t)
	d.start("only")(removed())
	d.beginDelete()(nil)
	client := d.client(func(input any) (any, error) {
		if _, ok := input.(*cloudformation.ListStacksInput); ok {
			return &cloudformation.ListStacksOutput{}, nil
		}
		return nil, nil
	})

	status := client.Status(t.Context(), must(client.Find(t.Context(), d.name, "")))

	assert.Equal(t, "only", status.Teardowns[0].Report.Run)
	_, err := client.Find(t.Context(), "shop", "")
	assert.ErrorIs(t, err, stack.ErrNoMatch, "a prefix of the name is another stack")
}

func TestUnreadableExecutionsAreNotNone(t *testing.T) {
	d := deploy(t)
	defer d.start("now")(nil)
	client := d.client(func(input any) (any, error) {
		if _, ok := input.(*sfn.ListExecutionsInput); ok {
			return nil, &smithy.GenericAPIError{Code: "AccessDeniedException"}
		}
		return nil, nil
	})
	found := must(client.Find(t.Context(), d.name, ""))

	status := client.Status(t.Context(), found)
	assert.True(t, status.Failed())
	assert.Contains(t, status.Text(false), "Could not read\n  list the teardown's executions")
	assert.NotContains(t, status.Text(false), "no teardown has started")

	_, err := client.LiftFences(t.Context(), found)
	assert.ErrorContains(t, err, "AccessDeniedException")
	assert.Contains(t, d.run("fence show").out, "is up")
}
