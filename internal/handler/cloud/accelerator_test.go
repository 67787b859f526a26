package cloud

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/garig"
)

func (w *world) accelerator(looks int, endpoints ...string) (*garig.Accelerator, *workflow.State) {
	accelerator := garig.New(looks, endpoints...)
	w.aws.Mount(garig.Service, accelerator)
	state := w.state()
	state.Target.EndpointGroupArn = garig.EndpointGroupArn
	return accelerator, state
}

// await counts the looks until the accelerator is no longer pending.
func (w *world) await(state *workflow.State) (looks int) {
	w.t.Helper()
	for ; state.Cloud.AcceleratorPending; looks++ {
		require.Less(w.t, looks, 20)
		require.Equal(w.t, workflow.Advance, state.Next, state.Causes)
		require.NoError(w.t, w.steps.CheckAccelerator(w.t.Context(), state))
	}
	require.Equal(w.t, workflow.Advance, state.Next, state.Causes)
	return looks
}

func TestEndpointsGoAndTheAcceleratorIsAwaited(t *testing.T) {
	w := newWorld(t)
	accelerator, state := w.accelerator(2)
	for i := range 23 {
		accelerator.Add(fmt.Sprint("endpoint-", i))
	}
	state.Cloud.ClusterGone = true

	require.NoError(t, w.steps.Deregister(t.Context(), state))

	assert.Empty(t, accelerator.Endpoints())
	assert.Equal(t, 3, w.await(state))
	assert.True(t, accelerator.Drained())
	assert.Equal(t, report.Changed, state.Notes[0].Kind)
}

func TestSecondDeleteStillWaitsForTheFirstOnesChange(t *testing.T) {
	w := newWorld(t)
	_, first := w.accelerator(2, "endpoint")
	second := *first
	require.NoError(t, w.steps.Deregister(t.Context(), first))

	require.NoError(t, w.steps.Deregister(t.Context(), &second))

	assert.Equal(t, 2, w.await(&second))
}

func TestEndpointThatComesBackIsRemovedAgain(t *testing.T) {
	w := newWorld(t)
	accelerator, state := w.accelerator(0, "endpoint")
	require.NoError(t, w.steps.Deregister(t.Context(), state))

	accelerator.Add("endpoint")

	assert.Equal(t, 2, w.await(state))
	assert.True(t, accelerator.Drained())
}

func TestNothingToDeregisterMeansNoWait(t *testing.T) {
	w := newWorld(t)
	for name, group := range map[string]string{
		"no group given":      "",
		"empty group":         garig.EndpointGroupArn,
		"missing group":       garig.EndpointGroupArn + "0",
		"missing accelerator": strings.Replace(garig.EndpointGroupArn, "accelerator/0", "accelerator/1", 1),
	} {
		_, state := w.accelerator(5)
		state.Target.EndpointGroupArn = group
		require.NoError(t, w.steps.Deregister(t.Context(), state))
		assert.Zero(t, w.await(state), name)
	}
	assert.Empty(t, w.Changes())
}

func TestBusyAcceleratorOnlyDelays(t *testing.T) {
	w := newWorld(t)
	accelerator, state := w.accelerator(0, "endpoint")
	w.Refuse("RemoveEndpoints", "TransactionInProgressException", 2)
	w.Refuse("DescribeAccelerator", "ThrottlingException", 1)

	require.NoError(t, w.steps.Deregister(t.Context(), state))

	assert.Equal(t, 4, w.await(state))
	assert.True(t, accelerator.Drained())
}

func TestDeregisterReportsAllItsFailures(t *testing.T) {
	w := newWorld(t)
	_, state := w.accelerator(0, "endpoint")
	state.Target.RegistryRegion = "eu-west-1"
	w.Refuse("RemoveEndpoints", "AccessDeniedException", -1)
	w.Refuse("DeleteParameter", "AccessDeniedException", -1)

	require.NoError(t, w.steps.Deregister(t.Context(), state))

	assert.Equal(t, workflow.Report, state.Next)
	require.Len(t, state.Causes, 2)
	assert.Contains(t, state.Causes[0].Headline(), "AccessDenied: Could not delete the parameter")
	assert.Contains(t, state.Causes[1].Headline(), "AccessDenied: Could not deregister")
}

func TestHostnameParameterGoesInTheRegistryRegionOnly(t *testing.T) {
	w := newWorld(t)
	name := "/" + w.cluster + "/alb-hostname-us-east-1"
	here, registry := ssm.NewFromConfig(w.admin()), ssm.NewFromConfig(w.admin(), func(o *ssm.Options) { o.Region = "us-east-2" })
	for _, client := range []*ssm.Client{here, registry} {
		must(client.PutParameter(t.Context(), &ssm.PutParameterInput{Name: &name, Value: new("lb.example"), Type: "String"}))
	}

	for _, notes := range []int{1, 0} {
		state := w.state()
		state.Target.RegistryRegion = "us-east-2"
		require.NoError(t, w.steps.Deregister(t.Context(), state))
		assert.Equal(t, workflow.Advance, state.Next)
		assert.Len(t, state.Notes, notes)
	}

	_, err := registry.GetParameter(t.Context(), &ssm.GetParameterInput{Name: &name})
	assert.True(t, awsx.NotFound(err))
	_, err = here.GetParameter(t.Context(), &ssm.GetParameterInput{Name: &name})
	assert.NoError(t, err)
}
