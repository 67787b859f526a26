package e2e

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

var errCrashed = &awsrig.FunctionError{Payload: json.RawMessage(`{"errorType": "Runtime.ExitError", "errorMessage": "signal: killed"}`)}

// crashOnce fails the first invocation of each task of the workflow, and of each round. It dies when its work is done,
// so only the answer is lost.
func (s *scenario) crashOnce() *sync.Map {
	type task struct {
		action workflow.Action
		round  int
	}
	var crashed sync.Map
	rig.BeforeInvoke(s.name+"-", func(call awsrig.Call) error {
		event := eventOf[workflow.Event](call)
		if event.Action == "" && !strings.Contains(call.Function, "TeardownDrain") {
			return nil
		}
		if _, again := crashed.LoadOrStore(task{event.Action, cmp.Or(event.State, &workflow.State{}).Rounds}, true); again {
			return nil
		}
		_, err := rig.Invoke(call.Function, call.Event)
		assert.NoError(s.t, err)
		return errCrashed
	})
	return &crashed
}

func TestTheWorkflowSurvivesACrashInEveryTask(t *testing.T) {
	const jobs ident.Release = "shop/jobs"
	s := begin(t)
	s.deploy(s.template(plain))
	s.installShop()
	s.Apply(kuberig.Ingress("shop/by-hand"))
	s.awaitLoadBalancers(2)
	s.InstallYAML(jobs,
		kuberig.Job("before", kuberig.Pod{Image: "hook"}, "annotations: {helm.sh/hook: pre-delete}"),
		kuberig.Job("after", kuberig.Pod{Image: "hook"}, "annotations: {helm.sh/hook: post-delete}"))
	crashed := s.crashOnce()

	result := s.destroy()

	assert.ElementsMatch(t, []ident.Release{shop, jobs, balancer}, removed(result))
	s.assertShopWent()
	crashes := 0
	for range crashed.Range {
		crashes++
	}
	assert.GreaterOrEqual(t, crashes, 9)
	created := slices.DeleteFunc(s.Timeline.Events(), func(e kuberig.Event) bool {
		return e.Change != kuberig.Created || !strings.HasPrefix(e.Object, "Job.batch/")
	})
	assert.Len(t, created, 2, "each hook runs once")
}
