package fence_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

var shop = fence.Fence{Project: "shop", Region: "eu-west-1"}

func TestOnlyAMissingParameterIsAFenceThatIsDown(t *testing.T) {
	since := time.Unix(1_700_000_000, 0)
	script := awsxtest.New(t).On("GetParameter",
		&ssm.GetParameterOutput{Parameter: &types.Parameter{Value: new("helm-delete-1"), LastModifiedDate: &since}},
		awsxtest.Error("ParameterNotFound"), awsxtest.Error("AccessDeniedException"))
	api := ssm.NewFromConfig(script.Config())

	raised, err := shop.Read(t.Context(), api)
	require.NoError(t, err)
	assert.Equal(t, &fence.Raised{Execution: "helm-delete-1", Since: since}, raised)
	assert.Equal(t, "eu-west-1", script.Calls()[0].Region)

	raised, err = shop.Read(t.Context(), api)
	require.NoError(t, err)
	assert.Nil(t, raised)

	_, err = shop.Read(t.Context(), api)
	assert.ErrorContains(t, err, "/shop/addons/eu-west-1/_teardown")
}

func TestLiftSaysWhetherTheFenceWasUp(t *testing.T) {
	api := ssm.NewFromConfig(awsxtest.New(t).On("DeleteParameter",
		&ssm.DeleteParameterOutput{}, awsxtest.Error("ParameterNotFound"), awsxtest.Error("InternalServerError")).Config())
	for _, want := range []bool{true, false} {
		wasUp, err := shop.Lift(t.Context(), api)
		require.NoError(t, err)
		assert.Equal(t, want, wasUp)
	}
	_, err := shop.Lift(t.Context(), api)
	assert.ErrorContains(t, err, "InternalServerError")
}
