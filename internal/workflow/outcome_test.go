package workflow_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/golden"
)

var started = time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC)

func state(releases ...workflow.Release) *workflow.State {
	s := workflow.NewState(workflow.Target{
		Run: "helm-delete-0123", ClusterName: "shop", Started: started,
		StackID: "arn:aws:cloudformation:us-east-1:123456789012:stack/shop/7f1c2e40",
	})
	s.Releases = releases
	return s
}

func gone(id ident.Release, from, to workflow.Offset) workflow.Release {
	return workflow.Release{ID: id, Phase: workflow.Removed, Started: from, Ended: to}
}

func stuckIngress(name string) *report.Cause {
	return &report.Cause{
		Code: report.FinalizerStuck, Object: "Ingress shop/" + name, Exact: "Ingress.networking.k8s.io/shop/" + name, Detail: "has been deleting for 9m",
		Finalizers: []string{"ingress.k8s.aws/resources"}, ServedBy: "kube-system/aws-load-balancer-controller", Ready: "0/2",
		Next:  "repair that controller, or strip the finalizer,",
		Event: "FailedDeployModel: AccessDenied: not authorized to perform elasticloadbalancing:DeleteLoadBalancer",
	}
}

func TestWhatPeopleRead(t *testing.T) {
	success := state(gone("kube-system/aws-load-balancer-controller", 14_000, 17_500), gone("shop/store", 1, 14_000), gone(ident.Cluster, 1, 900))
	success.Clear = true
	success.Note(
		report.Note{Kind: report.Kept, Object: "PersistentVolume pvc-1", Text: "volume vol-0abc of claim shop/data-db-0"},
		report.Note{Kind: report.Changed, Object: "Ingress shop/by-hand", Text: "in no release; deleted with kube-system/aws-load-balancer-controller"},
		report.Note{Kind: report.Unchecked, Object: "API group metrics.k8s.io", Text: "APIService v1beta1.metrics.k8s.io is unavailable"},
		report.Note{Kind: report.Overridden, Release: "shop/store", Text: "its hooks are skipped"},
		report.Note{Kind: report.Warning, Release: "shop/old", Text: "not installed"})

	failure := state(
		workflow.Release{ID: "jobs/worker", Failed: true, Cause: &report.Cause{
			Code: report.HookFailed, Object: "Job jobs/cleanup", Detail: "is a pre-delete hook and failed: BackoffLimitExceeded; pods: 0 active, 0 succeeded, 3 failed",
		}},
		workflow.Release{ID: "shop/store", Failed: true, Cause: stuckIngress("web")},
		workflow.Release{ID: "shop/admin", Failed: true, Cause: stuckIngress("admin")},
		workflow.Release{ID: "kube-system/aws-load-balancer-controller", After: []ident.Release{"shop/store", "shop/admin"}},
		workflow.Release{ID: "cert-manager/cert-manager", After: []ident.Release{"shop/store"}},
		workflow.Release{ID: "kube-system/karpenter", After: []ident.Release{"kube-system/aws-load-balancer-controller", "cert-manager/cert-manager"}},
		gone("monitoring/prometheus", 1, 42_000))

	failure.Target.Region, failure.Target.Settings.Scope = "us-east-1", settings.ScopeAll
	for _, o := range []report.Stuck{
		{Object: "Ingress shop/web", Release: "shop/store", Deleting: true, Finalizer: "ingress.k8s.aws/resources"},
		{Object: "Ingress shop/admin", Release: "shop/admin", Deleting: true, Finalizer: "ingress.k8s.aws/resources"},
		{Object: "Service shop/by-hand", Finalizer: "service.k8s.aws/resources"},
	} {
		o.Exact = strings.NewReplacer("Ingress ", "Ingress.networking.k8s.io/", " ", "/").Replace(o.Object)
		o.Controller, o.Ready, o.Down = "kube-system/aws-load-balancer-controller", "0/2", true
		failure.Stuck = append(failure.Stuck, o)
	}

	crashed := state(workflow.Release{ID: "shop/store"})
	crashed.Error = &workflow.TaskError{Error: "Runtime.OutOfMemory", Cause: `{"errorMessage":"Runtime exited with error: signal: killed"}`}

	installing := state()
	installing.Installs.OutOfTime = true

	for name, s := range map[string]*workflow.State{"success": success, "failure": failure, "crashed": crashed, "installing": installing} {
		out := workflow.Event{State: s}.Outcome(started.Add(11 * time.Minute))
		assert.Equal(t, name == "success", out.Succeeded)
		golden.Assert(t, "testdata/"+name+".txt", out.Cause+"\n\n-----\n\n"+out.Report.Text())
	}
	data, err := json.MarshalIndent(failure.Report(started.Add(11*time.Minute)), "", "  ")
	require.NoError(t, err)
	golden.Assert(t, "testdata/failure.json", string(data)+"\n")
}

func TestSuccessNeedsTheClosingLook(t *testing.T) {
	s := state(gone("shop/store", 1, 2))
	assert.False(t, s.Report(started).Succeeded)
	assert.False(t, workflow.Event{}.Outcome(started).Succeeded)

	s.Clear = true
	assert.True(t, s.Report(started).Succeeded)

	s.Releases = append(s.Releases, workflow.Release{ID: "shop/open"})
	assert.False(t, s.Report(started).Succeeded)
}

func TestTheReasonFitsWhateverTheClusterSaid(t *testing.T) {
	for _, hostile := range []string{"x", `"`, "<", "日", "😀", "\x1b[2J\n", "\u202e", "\xff"} {
		long := strings.Repeat(hostile, 1000)
		var releases []workflow.Release
		for i := range 300 {
			releases = append(releases, workflow.Release{ID: ident.NewRelease("shop", fmt.Sprint(i)), Failed: true, Cause: &report.Cause{
				Code: report.FinalizerStuck, Object: "Pod " + long, Detail: long, Event: long, Next: long, Finalizers: []string{long}, Others: []string{long},
			}})
		}
		s := state(releases...)
		s.Target.StackID = "arn/" + strings.Repeat("s", 128) + "/id"
		r := s.Report(started)

		reason := r.Reason()
		assert.LessOrEqual(t, report.JSONSize(reason), report.MaxReason)
		assert.True(t, strings.HasPrefix(reason, "FinalizerStuck: Pod"))
		assert.Contains(t, reason, "more causes.\n0 of 300 releases removed.\nNext:")
		assert.False(t, strings.ContainsAny(reason+r.Text(), "\x1b\u202e"))
	}
}

func TestAShareOfTheTimeoutIsHeldBackForTheReport(t *testing.T) {
	assert.Equal(t, started.Add(54*time.Minute), state().Target.Deadline)
	short := workflow.NewState(workflow.Target{Started: started, Settings: settings.Settings{Timeout: settings.Duration(5 * time.Second)}})
	assert.Equal(t, started.Add(4500*time.Millisecond), short.Target.Deadline)
}
