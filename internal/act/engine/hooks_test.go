package engine_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/override"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	rig "github.com/helmteardown/helm-teardown/internal/rig/kuberig"
)

const cleanupJob = "Job.batch/shop/cleanup"

// hook writes a hook's annotations. Further ones are given as "weight: '1'" or "delete-policy: hook-failed".
func hook(events string, more ...string) string {
	annotations := fmt.Sprintf("helm.sh/hook: %q", events)
	for _, annotation := range more {
		annotations += ", helm.sh/hook-" + annotation
	}
	return "annotations: {" + annotations + "}"
}

// creations lists, in order, the objects that were created and that match.
func (c cluster) creations(prefix string) (names []string) {
	events := c.Timeline.Events()
	slices.SortStableFunc(events, func(a, b rig.Event) int { return int(a.Revision - b.Revision) })
	for _, e := range events {
		if e.Change == rig.Created && strings.HasPrefix(e.Object, prefix) {
			names = append(names, e.Object)
		}
	}
	return names
}

func TestAFailedPreDeleteHookDeletesNothingAndRunsAgainOnRetry(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("app"), rig.Job("cleanup", rig.Pod{Image: "hook"}, hook("pre-delete", "delete-policy: hook-succeeded")))
	c.Break("hook")

	r := c.fails(report.HookFailed, only(app))
	assert.Contains(t, r.Reason(), "Job shop/cleanup (release shop/app) is a pre-delete hook and failed: BackoffLimitExceeded; pods: 0 active, 0 succeeded, 1 failed")
	assert.True(t, c.Intact("ConfigMap/shop/app"))

	c.Repair("hook")
	c.succeeds(only(app))
	assert.Len(t, c.creations(cleanupJob), 2)
	c.assertLeft()
}

func TestAHungHookTimesOutAndARetryReplacesIt(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("app"), rig.Job("cleanup", rig.Pod{Image: "hook"}, hook("pre-delete")))
	c.Hang("hook")

	r := c.fails(report.HookTimedOut, only(app), stuck(app, "Job shop/cleanup"))
	assert.Contains(t, r.Causes[0].Detail, "has not finished: pods:")
	assert.True(t, c.Intact("ConfigMap/shop/app"))

	later := func(a *attempt) { a.clock.skip(11 * time.Minute) }
	c.fails(report.HookTimedOut, only(app), later, stuck(app, "Job shop/cleanup"))
	assert.Len(t, c.creations(cleanupJob), 2)

	c.succeeds(only(app), overriding(override.Set{SkipHooks: []ident.Release{app}}), when(app, "Pod shop/cleanup", func(*attempt) { c.Repair("hook") }))
	assert.Len(t, c.creations(cleanupJob), 2)
}

func TestAHookThatPassedIsNotRunAgainAfterAKill(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.Object("v1", "ServiceAccount", "cleaner", ""), rig.Object("v1", "LimitRange", "later", ""),
		rig.Job("cleanup", rig.Pod{Image: "hook", Spec: "serviceAccountName: cleaner"}, hook("pre-delete", "delete-policy: hook-succeeded")))
	kill := func(a *attempt) {
		through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			response, err := next.RoundTrip(r)
			if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/serviceaccounts/cleaner") {
				a.stop()
			}
			return response, err
		})(a)
	}

	c.fails(report.Interrupted, only(app), kill)
	require.False(t, c.Exists("ServiceAccount/shop/cleaner"))
	require.True(t, c.Exists("LimitRange/shop/later"))

	c.succeeds(only(app))
	assert.Len(t, c.creations(cleanupJob), 1)
	c.assertLeft()
}

func TestHookJobsAndPodsGoAndTheRestIsReported(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("app"),
		rig.Job("migrate", rig.Pod{Image: "hook"}, hook("post-install")),
		rig.Object("v1", "Secret", "bootstrap", "", hook("pre-install")),
		rig.Object("v1", "Pod", "farewell", "spec: {restartPolicy: Never, containers: [{name: c, image: hook}]}", hook("post-delete")),
		strings.Replace(rig.Job("fleeting", rig.Pod{Image: "hook"}, hook("pre-delete")), "backoffLimit: 0", "ttlSecondsAfterFinished: 0", 1))

	r := c.succeeds(only(app))

	c.assertLeft("Secret/shop/bootstrap")
	assertNote(t, r.Notes, report.Kept, "Secret shop/bootstrap", "left by a hook")
	assert.Less(t, c.When(rig.Gone, "ConfigMap/shop/app").Revision, c.When(rig.Created, "Pod/shop/farewell").Revision)
	c.AssertOrder("Pod/shop/farewell", record(app, 1))
	assert.Len(t, c.creations("Job.batch/shop/fleeting"), 1)
}

func TestAFailedPostDeleteHookKeepsTheRecords(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("app"), rig.Job("cleanup", rig.Pod{Image: "hook"}, hook("post-delete", "delete-policy: hook-failed")))
	c.Break("hook")

	c.fails(report.HookFailed, only(app))

	assert.True(t, c.Installed(app))
	assert.False(t, c.Exists(cleanupJob), "its policy deletes it on failure")
}

func TestAHookNeverReplacesAnObjectThatIsNoHook(t *testing.T) {
	c := lease(t)
	c.InstallYAML(app, rig.ConfigMap("taken", hook("pre-delete")))
	c.Apply(rig.ConfigMap("shop/taken"))

	c.refuses(report.HookFailed, only(app))
}

// The documented differences: we also remove the Jobs and Pods that hooks leave.
func TestHealthyChartsEndAsWithHelmUninstall(t *testing.T) {
	c := lease(t)
	documents := []string{
		rig.Deployment("web", rig.Pod{Image: "web"}), rig.Service("web"), rig.ConfigMap("kept", keep), rig.Claim("claim"),
		rig.ClusterRole(`"{{ .Release.Namespace }}"`, "[]"), rig.Object("example.org/v1", "Gadget", "gadget", ""),
		rig.ConfigMap("installed", hook("pre-install")), rig.ConfigMap("tested", hook("test")),
	}
	policies := []string{"", "before-hook-creation", "hook-succeeded", "hook-failed", "before-hook-creation,hook-succeeded"}
	for _, event := range []string{"pre-delete", "post-delete"} {
		for i, policy := range policies {
			more := []string{fmt.Sprintf("weight: '%d'", (i*3)%5-2)}
			if policy != "" {
				more = append(more, fmt.Sprintf("delete-policy: %q", policy))
			}
			documents = append(documents, rig.ConfigMap(fmt.Sprint(event, i), hook(event, more...)))
		}
		documents = append(documents,
			rig.Job(event+"-spent", rig.Pod{Image: "hook"}, hook(event, "delete-policy: hook-succeeded")),
			rig.Job(event+"-left", rig.Pod{Image: "hook"}, hook(event, "weight: '-5'")))
	}
	documents = append(documents, rig.ConfigMap("both", hook("pre-delete,post-delete", "weight: '9'")))
	chart := c.Chart(map[string]string{
		"templates/all.yaml":            rig.Stream(documents...),
		"crds/gadget.yaml":              rig.CRD("Gadget.example.org", "Namespaced"),
		"charts/sub/Chart.yaml":         "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"charts/sub/crds/gizmo.yaml":    rig.CRD("Gizmo.example.org", "Namespaced"),
		"charts/sub/templates/all.yaml": rig.Stream(rig.ConfigMap("sub"), rig.ConfigMap("sub-hook", hook("pre-delete", "weight: '1'"))),
	})
	outcome := func(namespace string) (left, created []string) {
		strip := strings.NewReplacer(namespace, "NS")
		for _, name := range c.Contents().Names() {
			if strings.Contains(name, "/"+namespace) || strings.HasPrefix(name, "CustomResourceDefinition") {
				left = append(left, strip.Replace(name))
			}
		}
		for _, name := range c.creations("") {
			if strings.Contains(name, "/"+namespace+"/") && !strings.HasPrefix(name, "Pod/") &&
				(strings.Contains(name, "-delete") || strings.HasSuffix(name, "both") || strings.HasSuffix(name, "sub-hook")) {
				created = append(created, strip.Replace(name))
			}
		}
		return left, created
	}

	c.Install("theirs/app", chart)
	require.NoError(t, c.RestartManager(t.Context())) // Helm's foreground delete waits for the collector to know Gadget
	_, err := c.Command(t.Context(), "helm", nil, "uninstall", "app", "-n", "theirs", "--wait", "--cascade=foreground")
	require.NoError(t, err)
	helmLeft, helmRan := outcome("theirs")
	c.Install("ours/app", chart)
	c.succeeds(only("ours/app"))
	weLeft, weRan := outcome("ours")

	require.Contains(t, helmLeft, "Job.batch/NS/pre-delete-left")
	assert.Equal(t, slices.DeleteFunc(helmLeft, func(name string) bool { return strings.HasPrefix(name, "Job.") || strings.HasPrefix(name, "Pod/") }), weLeft)
	assert.Len(t, helmRan, 17)
	assert.Equal(t, helmRan, weRan, "hooks run in the same order")
}
