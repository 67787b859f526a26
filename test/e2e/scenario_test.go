package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/host"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// patience bounds one stack operation. It is far more than any needs, and far less than a default timeout.
const patience = 5 * time.Minute

var scenarios atomic.Int32

// scenario is one test's stack and its cluster, which has the stack's name unless the test attaches another.
type scenario struct {
	*kuberig.Fixture
	t         *testing.T
	name      string
	cluster   *stackrig.Cluster
	balancers atomic.Pointer[stackrig.LoadBalancers]
	// stack is the outcome of the latest operation, and shown is all the text that operators have been given.
	stack awsrig.Stack
	shown []string
	// credentials, if set, are the variables with which the CLI runs as someone other than the administrator.
	credentials []string
	// denied lists the IAM actions that this test means to be refused.
	denied []string
}

// begin gives a test an empty cluster. When the test ends, what holds for every teardown is checked.
func begin(t *testing.T) *scenario {
	t.Helper()
	t.Parallel()
	return beginAlone(t)
}

// beginAlone is begin for a test that needs the account to itself.
func beginAlone(t *testing.T) *scenario {
	t.Helper()
	host.Need(t, stackrig.Tools...)
	require.NoError(t, startRig())
	synthesized := make(chan error, 1)
	go func() { synthesized <- synthesize() }() // while the first clusters start
	cluster := leaseCluster(t)
	require.NoError(t, <-synthesized)
	s := &scenario{
		Fixture: &kuberig.Fixture{Cluster: cluster.Cluster, T: t},
		t:       t,
		name:    fmt.Sprintf("stack%03d", scenarios.Add(1)),
		cluster: cluster,
	}
	require.NoError(t, s.attach(s.name))
	t.Cleanup(s.audit)
	return s
}

// attach makes the control plane the EKS cluster of that name.
func (s *scenario) attach(name string) error {
	s.balancers.Store(new(rig.LoadBalancers(name)))
	return s.cluster.Attach(s.t.Context(), name)
}

// createClusterElsewhere deploys a stack with a cluster of that name and no teardown.
func (s *scenario) createClusterElsewhere(name string) {
	s.t.Helper()
	template, err := assembly.Template(bare, name)
	require.NoError(s.t, err)
	s.operate("CREATE_COMPLETE", func(ctx context.Context) (awsrig.Stack, error) {
		return rig.CreateStack(ctx, name, template.String(), nil)
	})
}

func leaseCluster(t *testing.T) (c *stackrig.Cluster) {
	idle.Lock()
	if n := len(idle.clusters); n > 0 {
		c, idle.clusters = idle.clusters[n-1], idle.clusters[:n-1]
	}
	idle.Unlock()
	if c == nil {
		var err error
		c, err = rig.StartCluster(t.Context(), kuberig.Options{})
		require.NoError(t, err)
	}
	t.Cleanup(func() {
		// After a failure a teardown may still be running, and must not meet the next test's releases.
		if t.Failed() || !assert.NoError(t, c.Reset(context.Background())) {
			c.Stop()
			return
		}
		idle.Lock()
		defer idle.Unlock()
		idle.clusters = append(idle.clusters, c)
	})
	return c
}

func (s *scenario) template(design string) *stackrig.Template {
	s.t.Helper()
	template, err := assembly.Template(design, s.name)
	require.NoError(s.t, err)
	return template
}

// operate runs one stack operation, which must end in that status, and returns the reasons of its failures.
func (s *scenario) operate(want string, operation func(context.Context) (awsrig.Stack, error)) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	var err error
	s.stack, err = operation(ctx)
	require.NoError(s.t, err)
	s.shown = append(s.shown, s.stack.Reason())
	require.EqualValues(s.t, want, s.stack.Status, s.stack.Reason())
	return s.stack.Reason()
}

func (s *scenario) create(template *stackrig.Template, want string) string {
	s.t.Helper()
	return s.operate(want, func(ctx context.Context) (awsrig.Stack, error) {
		return rig.CreateStack(ctx, s.name, template.String(), nil)
	})
}

func (s *scenario) update(template *stackrig.Template, want string) string {
	s.t.Helper()
	return s.operate(want, func(ctx context.Context) (awsrig.Stack, error) {
		return rig.UpdateStack(ctx, s.name, template.String(), nil)
	})
}

func (s *scenario) delete(want string) string {
	s.t.Helper()
	return s.operate(want, func(ctx context.Context) (awsrig.Stack, error) { return rig.DeleteStack(ctx, s.name) })
}

func (s *scenario) deploy(template *stackrig.Template) {
	s.t.Helper()
	s.create(template, "CREATE_COMPLETE")
}

// destroy deletes the stack, which must succeed, and returns the execution's output.
func (s *scenario) destroy() (r report.Report) {
	s.t.Helper()
	s.delete("DELETE_COMPLETE")
	require.NoError(s.t, json.Unmarshal(s.lastTeardown().Output, &r))
	require.True(s.t, r.Succeeded)
	return r
}

// failToDestroy deletes the stack, which must fail with that code, and returns CloudFormation's reason.
func (s *scenario) failToDestroy(code report.Code) string {
	s.t.Helper()
	reason := s.delete("DELETE_FAILED")
	execution := s.lastTeardown()
	require.Equal(s.t, "FAILED", execution.Status)
	require.EqualValues(s.t, code, execution.Error, execution.Cause)
	assert.Contains(s.t, reason, "Helm teardown execution FAILED: "+execution.Cause)
	assert.Contains(s.t, reason, execution.Name)
	return reason
}

func (s *scenario) teardowns() []awsrig.Execution {
	s.t.Helper()
	executions, err := rig.Teardowns(s.t.Context(), s.name)
	require.NoError(s.t, err)
	return executions
}

func (s *scenario) lastTeardown() awsrig.Execution {
	s.t.Helper()
	executions := s.teardowns()
	require.NotEmpty(s.t, executions)
	return executions[len(executions)-1]
}

func (s *scenario) fence() string {
	s.t.Helper()
	value, err := rig.Fence(s.t.Context(), s.name)
	require.NoError(s.t, err)
	return value
}

// before calls hook ahead of each task of the teardown with that action. An error is the task's.
func (s *scenario) before(action workflow.Action, hook func() error) {
	rig.BeforeInvoke(s.name+"-", func(call awsrig.Call) error {
		if eventOf[workflow.Event](call).Action != action {
			return nil
		}
		return hook()
	})
}

// eventOf reads an invocation's event as a T. A stack's functions take several kinds, so what does not fit stays zero.
func eventOf[T any](call awsrig.Call) (event T) {
	_ = json.Unmarshal(call.Event, &event)
	return event
}

// contents identifies every object that the test has added, and whether its deletion has been asked for.
func (s *scenario) contents() map[string]string {
	s.t.Helper()
	states := map[string]string{}
	for name, o := range s.Contents() {
		states[name] = fmt.Sprint(o.UID, " deleting: ", o.DeletionTimestamp != nil)
	}
	return states
}

// assertClean checks that nothing is left but what Helm too leaves, the admission policy, and objects whose names hold one of except.
func (s *scenario) assertClean(except ...string) {
	s.t.Helper()
	except = append(except, "Namespace/", "CustomResourceDefinition.", "ValidatingAdmissionPolicy")
	assert.Empty(s.t, slices.DeleteFunc(slices.Sorted(maps.Keys(s.Contents())), func(name string) bool {
		return slices.ContainsFunc(except, func(part string) bool { return strings.Contains(name, part) })
	}), "left in the cluster")
}

func removed(r report.Report) (releases []ident.Release) {
	for _, removal := range r.Removed {
		releases = append(releases, removal.Release)
	}
	return releases
}

func count(states []string, name string) (n int) {
	for _, state := range states {
		if state == name {
			n++
		}
	}
	return n
}
