package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/stack"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/handler/worker"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

const shopStack = "arn:aws:cloudformation:us-east-1:123456789012:stack/shop/5f0c1a20-7d3e-11f0-9b1c-0affd1e2c3b4"

func teardownOf(cluster string) stack.Teardown {
	return stack.Teardown{Cluster: cluster, Region: "us-east-1", Project: "shop", StateMachine: "machine", StackID: shopStack}
}

// deployedStack answers with the first release's template, after those replacements in its text.
func deployedStack(t *testing.T, replacements ...string) *awsxtest.Script {
	body, err := os.ReadFile("../../test/e2e/testdata/first-release/upgraded.template.json")
	require.NoError(t, err)
	var compact bytes.Buffer
	require.NoError(t, json.Compact(&compact, body))
	return awsxtest.New(t).
		On("GetTemplate", &cloudformation.GetTemplateOutput{TemplateBody: new(strings.NewReplacer(replacements...).Replace(compact.String()))}).
		On("DescribeStacks", &cloudformation.DescribeStacksOutput{Stacks: []types.Stack{{}}}).
		On("ListStackResources", &cloudformation.ListStackResourcesOutput{StackResourceSummaries: []types.StackResourceSummary{
			{LogicalResourceId: new("TeardownWorkflowMachine3AC9BFCC"), PhysicalResourceId: new("machine")},
		}})
}

func emptyPlan(t *testing.T) *lambda.InvokeOutput {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, "{}")
	require.NoError(t, err)
	require.NoError(t, w.Close())
	payload, err := json.Marshal(worker.Answer{Version: 1, Plan: packed.Bytes()})
	require.NoError(t, err)
	return &lambda.InvokeOutput{Payload: payload}
}

func storedOverrides(members string) *ssm.GetParameterOutput {
	return &ssm.GetParameterOutput{Parameter: &ssmtypes.Parameter{Value: new(`{"version": 1, "stackId": "` + shopStack + `", ` + members + `}`)}}
}

func TestEachTeardownOfAStackIsPlannedWithItsOwnOverrides(t *testing.T) {
	script := deployedStack(t, `"Drain":"observed"`, `"Releases":"[{\"name\":\"web\"}]"`).
		On("GetParameter", storedOverrides(`"settings": {"Scope": "declared"}`), awsxtest.Error("ParameterNotFound"), storedOverrides(`"nonsense": 1`)).
		On("Invoke", emptyPlan(t), &lambda.InvokeOutput{Payload: []byte(`{}`)},
			emptyPlan(t), &lambda.InvokeOutput{Payload: []byte(`{"refusals": [{"code": "DeletionProtected"}]}`)})
	found := stack.Stack{Teardowns: []stack.Teardown{teardownOf("a"), {Cluster: "gone"}, teardownOf("b"), teardownOf("c")}}

	plans, err := previewAll(t.Context(), stack.NewClient(script.Config()), found, "", io.Discard)

	require.NoError(t, err)
	require.Len(t, plans, 3)
	assert.True(t, plans[0].WouldWork())
	assert.Equal(t, report.DeletionProtected, plans[1].Refusals[0].Code)
	assert.Equal(t, report.BadInput, plans[2].Refusals[0].Code)
	assert.Equal(t, settings.ScopeAll, plans[1].Settings.Scope)
	var event workflow.Event
	require.NoError(t, json.Unmarshal(awsxtest.Inputs[lambda.InvokeInput](script)[0].Payload, &event))
	assert.Equal(t, "a", event.Target.ClusterName)
	assert.Equal(t, settings.StraysBlock, event.Target.Settings.Strays, "the default follows the overridden scope")
	assert.Equal(t, "web", event.Input.Releases[0].Name)
}

func TestAStackThatCannotBePreviewedSaysWhatToDo(t *testing.T) {
	for want, script := range map[string]*awsxtest.Script{
		"no State. If an older release deployed the stack, deploy it with this one": deployedStack(t).
			On("GetParameter", awsxtest.Error("ParameterNotFound")).
			On("Invoke", &lambda.InvokeOutput{FunctionError: new("Unhandled"), Payload: []byte(`{"errorMessage": "the event has no State"}`)}),
		"property Exclude uses Fn::ImportValue": deployedStack(t, `"Drain":"observed"`, `"Exclude":{"Fn::ImportValue":"kept"}`),
	} {
		_, err := previewAll(t.Context(), stack.NewClient(script.Config()), stack.Stack{Teardowns: []stack.Teardown{teardownOf("a")}}, "", io.Discard)

		require.ErrorContains(t, err, want)
		assert.Contains(t, err.Error(), "helm-teardown plan --cluster a --region us-east-1")
		assert.Equal(t, cliexit.Failed, cliexit.Code(err))
	}
}
