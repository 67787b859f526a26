package e2e

import (
	"sync/atomic"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

func TestARepeatedDeleteStartsOneExecution(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain))
	s.installShop()
	var deletes atomic.Int32
	rig.BeforeInvoke(s.name+"-TeardownOnEvent", func(call awsrig.Call) error {
		event := eventOf[cfn.Event](call)
		if event.RequestType != cfn.RequestDelete || event.ResourceType != stackrig.TeardownType || deletes.Add(1) > 1 {
			return nil
		}
		_, err := rig.Invoke(call.Function, call.Event)
		return err
	})

	s.destroy()

	assert.EqualValues(t, 2, deletes.Load())
	assert.Len(t, s.teardowns(), 1)
	s.assertShopWent()
}

func TestADeleteWhileTheStackLivesOnTouchesNothing(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain))
	s.installShop()
	before := s.contents()
	assertUntouched := func(why string) {
		t.Helper()
		deletes := 0
		for _, event := range s.stack.Events {
			if aws.ToString(event.ResourceType) == stackrig.TeardownType && event.ResourceStatus == "DELETE_COMPLETE" {
				deletes++
			}
		}
		assert.Equal(t, 1, deletes, why)
		assert.Empty(t, s.teardowns(), why)
		assert.Empty(t, s.fence(), why)
		assert.Equal(t, before, s.contents(), why)
	}

	s.update(s.failingLast(s.template(renamed)), "UPDATE_ROLLBACK_COMPLETE")
	assertUntouched("a rename that rolled back")

	s.update(s.template(renamed), "UPDATE_COMPLETE")
	assertUntouched("a rename")

	s.update(s.template(bare), "UPDATE_COMPLETE")
	assertUntouched("a removal")
}

func TestRemovalTearsDownWhenAskedTo(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain).Set("OnRemoval", "teardown"))
	s.installShop()

	assert.Empty(t, s.update(s.template(bare), "UPDATE_COMPLETE"))

	s.assertShopWent()
}

func TestAnEarlierStacksOverridesDoNotApply(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain))
	s.override("--skip-release", string(shop))
	// The override outlives its stack only if no teardown has succeeded and cleared it.
	s.update(s.template(bare), "UPDATE_COMPLETE")
	s.delete("DELETE_COMPLETE")
	stale, err := ssm.NewFromConfig(rig.Config()).GetParametersByPath(t.Context(),
		&ssm.GetParametersByPathInput{Path: new("/helm-teardown/" + s.name), Recursive: new(true)})
	require.NoError(t, err)
	require.Len(t, stale.Parameters, 1)
	s.deploy(s.template(plain))
	s.installShop()

	result := s.destroy()

	assert.Equal(t, []ident.Release{shop, balancer}, removed(result))
}

func TestTheWorkflowRetriesUntilAnInactiveWorkerWakes(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain))
	s.installShop()
	var plans atomic.Int32
	s.before(workflow.Plan, func() error {
		if plans.Add(1) <= 2 {
			return awsrig.ErrNotReady
		}
		return nil
	})

	s.destroy()

	assert.EqualValues(t, 3, plans.Load())
	s.assertShopWent()
}
