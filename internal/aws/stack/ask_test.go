package stack

import (
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

func TestAskWaitsForAnInactiveFunctionAndPassesOnItsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		script := awsxtest.New(t).On("Invoke",
			awsxtest.Error("ResourceNotReadyException"), &lambda.InvokeOutput{Payload: []byte(`"planned"`)},
			&lambda.InvokeOutput{FunctionError: new("Unhandled"), Payload: []byte(`{"errorMessage": "out of memory"}`)})
		client := NewClient(script.Config())
		var answer string
		waits := 0
		ask := func() error {
			return client.Ask(t.Context(), "worker", workflow.Event{Action: workflow.Preview}, &answer, func() { waits++ })
		}

		require.NoError(t, ask())
		assert.Equal(t, "planned", answer)
		assert.Equal(t, 1, waits)
		assert.EqualError(t, ask(), "function worker failed: out of memory")
		assert.Equal(t, "worker:$LATEST", *awsxtest.Inputs[lambda.InvokeInput](script)[0].FunctionName)
	})
}
