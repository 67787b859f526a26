package e2e

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

const late ident.Release = "shop/late"

// lingeringInstall starts an install whose task puts a release in the cluster only after its execution
// has been stopped. The channel gives the time of that stop.
func (s *scenario) lingeringInstall(ctx context.Context, machine string, ignoreFence bool, set ...string) (<-chan time.Time, error) {
	running, stopped, done := make(chan struct{}), make(chan time.Time, 1), make(chan struct{})
	started := make(chan func(context.Context) error, 1)
	rig.OnInstall(s.name, func(ctx context.Context) error {
		defer close(done)
		close(running)
		err := (<-started)(ctx)
		assert.NoError(s.t, err)
		return err
	})
	// A task ends within InFlightSeconds. On a slow machine this keeps that true, once the drain has waited them out.
	rig.BeforeInvoke(s.name+"-", func(call awsrig.Call) error {
		if eventOf[workflow.State](call).Installs.WaitSeconds > 0 {
			select {
			case <-done:
			case <-s.t.Context().Done():
			}
		}
		return nil
	})

	install, err := rig.StartInstall(ctx, machine, ignoreFence)
	if err != nil {
		return nil, err
	}
	started <- func(ctx context.Context) error {
		closed, err := install.Await(ctx)
		if err != nil {
			close(stopped)
			return err
		}
		assert.EqualValues(s.t, "ABORTED", closed.Status)
		stopped <- *closed.StopDate
		time.Sleep(inFlight / 2)
		return s.Cluster.Install(ctx, kuberig.Release{ID: late, Chart: "app", Set: set})
	}
	select {
	case <-running:
		return stopped, nil
	case <-time.After(patience):
		return nil, errors.New("the install workflow did not reach its task")
	}
}

// entered is when an execution last entered a state.
func entered(t *testing.T, execution awsrig.Execution, state string) time.Time {
	t.Helper()
	for _, event := range slices.Backward(execution.History) {
		if event.Type == "TaskStateEntered" && event.Details.Name == state {
			return event.Time
		}
	}
	require.Fail(t, "the execution never entered "+state)
	return time.Time{}
}

func TestAStoppedInstallWhoseTaskStillRunsLeavesNoRelease(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(installs))
	s.installShop()
	stopped, err := s.lingeringInstall(t.Context(), s.stack.Outputs["InstallMachine"], false, "ingress=true")
	require.NoError(t, err)

	result := s.destroy()

	assert.ElementsMatch(t, []ident.Release{late, shop, balancer}, removed(result))
	s.AssertOrder("Ingress.networking.k8s.io/shop/late", balancerPods)
	s.assertShopWent()
	execution := s.lastTeardown()
	assert.Equal(t, execution.Name, s.fence())
	assert.Equal(t, 1, count(execution.States(), "Plan"), "the first plan already saw the late release")
	assert.GreaterOrEqual(t, entered(t, execution, "Plan").Sub((<-stopped).Truncate(time.Second)), inFlight)
}

func TestALateExecutionSendsTheDrainRoundAgain(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(installs))
	machine := s.stack.Outputs["InstallMachine"]
	s.installShop()
	s.before(workflow.Quiesce, sync.OnceValue(func() error {
		_, err := s.lingeringInstall(t.Context(), machine, true)
		return err
	}))

	result := s.destroy()

	assert.ElementsMatch(t, []ident.Release{late, shop, balancer}, removed(result))
	s.assertShopWent()
	states := s.lastTeardown().States()
	assert.Greater(t, slices.Index(states, "Wait for installs"), slices.Index(states, workflow.StageOf(workflow.Advance).Name), "an idle stack waits only for the late one")
	assert.Equal(t, 2, count(states, "Plan"))
}

func TestTheFenceStopsInstallsUntilTheStackIsCreatedAgain(t *testing.T) {
	s := begin(t)
	var tasks atomic.Int32
	rig.OnInstall(s.name, func(context.Context) error {
		tasks.Add(1)
		return nil
	})
	install := func(machine string) string {
		execution, err := rig.StartInstall(t.Context(), machine, false)
		if !assert.NoError(t, err) {
			return ""
		}
		closed, err := execution.Await(t.Context())
		if !assert.NoError(t, err) {
			return ""
		}
		return string(closed.Status)
	}
	s.deploy(s.template(installs).Set("InFlightSeconds", 0))
	machine := s.stack.Outputs["InstallMachine"]
	s.before(workflow.Report, sync.OnceValue(func() error {
		assert.Equal(t, "FAILED", install(machine))
		return nil
	}))
	s.destroy()
	assert.Zero(t, tasks.Load())
	require.NotEmpty(t, s.fence())

	s.deploy(s.template(installs))

	assert.Empty(t, s.fence())
	assert.Equal(t, "SUCCEEDED", install(s.stack.Outputs["InstallMachine"]))
	assert.EqualValues(t, 1, tasks.Load())
}

func TestAFailedFirstDeployStillRunsTheTeardown(t *testing.T) {
	s := begin(t)
	rig.StandInProvider(s.name+"-trigger", func(ctx context.Context, event cfn.Event) error {
		if event.RequestType != cfn.RequestCreate {
			return nil
		}
		_, err := s.lingeringInstall(ctx, event.ResourceProperties["InstallMachine"].(string), false)
		return errors.Join(err, errors.New("failed after the install workflow began"))
	})

	reason := s.create(s.template(triggered), "ROLLBACK_COMPLETE")

	assert.Contains(t, reason, "failed after the install workflow began")
	assert.Equal(t, "SUCCEEDED", s.lastTeardown().Status)
	s.When(kuberig.Gone, "Deployment.apps/shop/late")
	s.assertClean()
}
