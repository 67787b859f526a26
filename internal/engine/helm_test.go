package engine_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/plan"
	rig "github.com/helmteardown/helm-teardown/test/rig/kuberig"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// The tests in this file use a real API server and real Helm. All others use the simulated cluster.

func TestMain(m *testing.M) { rig.Main(m) }

type realCluster struct{ *rig.Fixture }

func (c realCluster) teardown(t *testing.T, options ...option) outcome {
	connect := func(context.Context) (kube.API, error) { return kube.New(c.Config) }
	return newAttempt(connect, append([]option{set("Timeout", "3m")}, options...)).run(t.Context(), t, cli)
}

func (c realCluster) succeeds(t *testing.T, options ...option) outcome {
	t.Helper()
	r := c.teardown(t, options...)
	require.True(t, r.Succeeded, r.Text())
	return r
}

// left lists what is in the cluster, apart from Namespaces, CRDs and the admission policy.
func (c realCluster) left() []string {
	return slices.DeleteFunc(c.Contents().Names(), func(name string) bool {
		return object.CascadesDelete(sim.ID(name).Kind) || sim.ID(name).Name == plan.PolicyName
	})
}

// created lists, in order, the objects that were created.
func (c realCluster) created() (names []string) {
	events := c.Timeline.Events()
	slices.SortStableFunc(events, func(a, b rig.Event) int { return cmp.Compare(a.Revision, b.Revision) })
	for _, e := range events {
		if e.Change == rig.Created {
			names = append(names, e.Object)
		}
	}
	return names
}

func (c realCluster) helm(t *testing.T, args ...string) {
	t.Helper()
	_, err := c.Command(t.Context(), "helm", nil, args...)
	require.NoError(t, err)
}

// hook writes a hook's annotations. Further ones are given as "weight: '1'" or "delete-policy: hook-failed".
func hook(events string, more ...string) string {
	return fmt.Sprintf("annotations: {%s}", strings.Join(append([]string{fmt.Sprintf("helm.sh/hook: %q", events)}, more...), ", helm.sh/hook-"))
}

func hookJob(name, events string, more ...string) string {
	return rig.Job(name, rig.Pod{Image: "hook"}, hook(events, more...))
}

// chartOfEveryHook has delete hooks of each weight and policy, in the chart and in a subchart.
func (c realCluster) chartOfEveryHook() string {
	documents := []string{
		rig.Deployment("web", rig.Pod{Image: "web"}), rig.Service("web"), rig.ConfigMap("kept", "annotations: {helm.sh/resource-policy: keep}"), rig.Claim("claim"),
		rig.ClusterRole(`"{{ .Release.Namespace }}"`, "[]"), rig.Object("example.org/v1", "Gadget", "gadget", ""),
		rig.ConfigMap("installed", hook("pre-install")), rig.ConfigMap("tested", hook("test")),
		rig.ConfigMap("both-delete", hook("pre-delete,post-delete", "weight: '9'")),
	}
	for _, event := range []string{"pre-delete", "post-delete"} {
		for i, policy := range []string{"", "before-hook-creation", "hook-succeeded", "hook-failed", "before-hook-creation,hook-succeeded"} {
			more := []string{fmt.Sprintf("weight: '%d'", (i*3)%5-2)}
			if policy != "" {
				more = append(more, fmt.Sprintf("delete-policy: %q", policy))
			}
			documents = append(documents, rig.ConfigMap(fmt.Sprint(event, i), hook(event, more...)))
		}
		documents = append(documents, hookJob(event+"-spent", event, "delete-policy: hook-succeeded"), hookJob(event+"-left", event, "weight: '-5'"))
	}
	return c.Chart(map[string]string{
		"templates/all.yaml":            rig.Stream(documents...),
		"crds/gadget.yaml":              rig.CRD("Gadget.example.org", "Namespaced"),
		"charts/sub/Chart.yaml":         "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"charts/sub/crds/gizmo.yaml":    rig.CRD("Gizmo.example.org", "Namespaced"),
		"charts/sub/templates/all.yaml": rig.Stream(rig.ConfigMap("sub"), rig.ConfigMap("sub-delete", hook("pre-delete", "weight: '1'"))),
	})
}

// The documented difference is that a teardown also removes the Jobs and Pods that hooks leave.
func TestHealthyChartsEndAsWithHelmUninstall(t *testing.T) {
	c := realCluster{rig.Lease(t)}
	chart := c.chartOfEveryHook()
	ending := func(namespace string) (left, hooks []string) {
		for _, name := range c.Contents().Names() {
			if strings.Contains(name, "/"+namespace) || strings.HasPrefix(name, "CustomResourceDefinition") {
				left = append(left, strings.ReplaceAll(name, namespace, "NS"))
			}
		}
		for _, name := range c.created() {
			if strings.Contains(name, "/"+namespace+"/") && strings.Contains(name, "-delete") && !strings.HasPrefix(name, "Pod/") {
				hooks = append(hooks, strings.ReplaceAll(name, namespace, "NS"))
			}
		}
		return left, hooks
	}

	c.Install("theirs/app", chart)
	require.NoError(t, c.RestartManager(t.Context())) // Helm's foreground delete waits for the collector to know Gadget
	c.helm(t, "uninstall", "app", "-n", "theirs", "--wait", "--cascade=foreground")
	helmLeft, helmRan := ending("theirs")
	c.Install("ours/app", chart)
	c.succeeds(t, only("ours/app"))
	weLeft, weRan := ending("ours")

	require.Contains(t, helmLeft, "Job.batch/NS/pre-delete-left")
	assert.Equal(t, slices.DeleteFunc(helmLeft, func(name string) bool { return strings.HasPrefix(name, "Job.") || strings.HasPrefix(name, "Pod/") }), weLeft)
	assert.Len(t, helmRan, 17)
	assert.Equal(t, helmRan, weRan, "hooks run in the same order")
}

func TestShapesOfRealCharts(t *testing.T) {
	c := realCluster{rig.Lease(t)}
	require.NoError(t, c.EnsureNamespace(t.Context(), "elsewhere"))
	c.InstallYAML("shop/shapes", "", "# only a comment",
		"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}}\n- {apiVersion: v1, kind: Secret, metadata: {name: listed}}",
		"apiVersion: v1\nkind: ConfigMapList\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: typed}}",
		rig.ConfigMap("elsewhere/far"), rig.ClusterRole("shop/scoped-by-mistake", "[]"),
		// The controller manager puts an aggregated role back if one of its parts goes just after it.
		rig.Object("rbac.authorization.k8s.io/v1", "ClusterRole", "a-whole", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: app}}]}"),
		rig.ClusterRole("part", `[{apiGroups: [""], resources: [pods], verbs: [get]}]`, "labels: {part: app}"))

	noise := make([]byte, 520_000) // it makes a record of 700 kB
	_, _ = rand.Read(noise)
	c.Install("shop/large", c.Chart(map[string]string{"templates/all.yaml": rig.ConfigMap("large"), "noise.bin": string(noise)}))
	revised := c.Chart(map[string]string{"templates/all.yaml": rig.ConfigMap(`"revision-{{ .Release.Revision }}"`)})
	for range 11 {
		require.NoError(t, c.Cluster.Install(t.Context(), rig.Release{ID: "shop/revised", Chart: revised}))
	}
	broken := c.Chart(map[string]string{"templates/all.yaml": rig.Stream(rig.ConfigMap("new"), rig.Object("v1", "Service", "invalid", "spec: {}"))})
	require.Error(t, c.Cluster.Install(t.Context(), rig.Release{ID: "shop/revised", Chart: broken}))
	c.Install("one/twin", "app")
	c.Install("two/twin", "app")
	c.InstallRelease(rig.Release{ID: "shop/plain", Chart: "app", Env: []string{"HELM_DRIVER=configmap"}})
	c.InstallRelease(rig.Release{ID: "shop/four", Chart: "app", Tool: "helm4"})
	c.InstallYAML("shop/history", rig.ConfigMap("history"), hookJob("never", "pre-delete"))
	c.helm(t, "uninstall", "history", "-n", "shop", "--keep-history", "--no-hooks")
	c.Break("hook")

	c.succeeds(t, only("one/twin"))
	assert.True(t, c.Installed("two/twin") && c.Intact("Deployment.apps/two/twin"))

	assert.Len(t, c.succeeds(t, all).Removed, 7)
	assert.Empty(t, c.left())
}

func TestTheAPIServerRefusesNewLoadBalancersUntilThePolicyExpires(t *testing.T) {
	c := realCluster{rig.Lease(t)}
	c.InstallYAML(app, rig.ConfigMap("app"))
	create := func(document string) error { return c.Cluster.Apply(t.Context(), document) }
	tries := 0
	balancer := func() string {
		tries++
		return rig.Object("v1", "Service", fmt.Sprint("default/front-", tries), "spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}")
	}

	c.succeeds(t, all)

	c.Eventually("the policy takes effect", func(context.Context) error {
		if err := create(balancer()); err == nil || !strings.Contains(err.Error(), plan.LiftCommand) {
			return fmt.Errorf("the answer was: %w", err)
		}
		return nil
	})
	require.Error(t, create(rig.Ingress("default/door")))
	require.NoError(t, create(rig.Service("default/plain")))

	live, err := c.Get(t.Context(), admissionPolicy)
	require.NoError(t, err)
	spec, err := json.Marshal(sim.M{"spec": live.Object["spec"]})
	require.NoError(t, err)
	c.Patch(admissionPolicy, strings.ReplaceAll(string(spec), live.GetAnnotations()["helm-teardown/expires"], "2020-01-01T00:00:00Z"))
	c.Eventually("the policy has expired", func(context.Context) error { return create(balancer()) })
}

func TestAHookThatRefusedHelmUninstallRunsAgain(t *testing.T) {
	c := realCluster{rig.Lease(t)}
	c.InstallYAML(app, rig.ConfigMap("app"), hookJob("cleanup", "pre-delete"))
	c.Break("hook")
	_, err := c.Command(t.Context(), "helm", nil, "uninstall", "app", "-n", "shop")
	require.Error(t, err)

	r := c.teardown(t, only(app))
	assert.Contains(t, r.Reason(), "Job shop/cleanup (release shop/app) is a pre-delete hook and failed: BackoffLimitExceeded; pods: 0 active, 0 succeeded, 1 failed")
	assert.True(t, c.Intact("ConfigMap/shop/app"))
	c.helm(t, "get", "manifest", "app", "-n", "shop") // the journal leaves the record readable

	c.Repair("hook")
	c.succeeds(t, only(app))
	assert.Empty(t, c.left())
}

// The annotations are as the first release wrote them, after one hook had passed and while the next one ran.
func TestARunOfTheFirstReleaseIsResumed(t *testing.T) {
	c := realCluster{rig.Lease(t)}
	c.InstallYAML(app, rig.ConfigMap("app"), hookJob("a-passed", "pre-delete"), hookJob("b-running", "pre-delete"), hookJob("c-due", "pre-delete"))
	stored, err := c.Get(t.Context(), record(app, 1))
	require.NoError(t, err)
	const journal = `{"version":1,"phase":"pre-delete hooks","passed":["pre-delete Job.batch/shop/a-passed"]}`
	c.Patch(record(app, 1), fmt.Sprintf(`{"metadata":{"annotations":{"helm-teardown/journal":%q}}}`, journal))
	mark := fmt.Sprintf(`{"version":1,"record":%q,"event":"pre-delete","run":"earlier","until":%q}`, stored.GetUID(), time.Now().Add(time.Hour).UTC().Format(time.RFC3339Nano))
	c.Apply(rig.Job("shop/b-running", rig.Pod{Image: "hook"}, fmt.Sprintf("annotations: {helm.sh/hook: pre-delete, helm-teardown/hook: %q}", mark)))

	c.succeeds(t, only(app))

	jobs := slices.DeleteFunc(c.created(), func(name string) bool { return !strings.HasPrefix(name, "Job.") })
	assert.Equal(t, []string{"Job.batch/shop/b-running", "Job.batch/shop/c-due"}, jobs)
	assert.Empty(t, c.left())
}

func TestADeadConversionWebhookIsNotAnEmptyList(t *testing.T) {
	c := realCluster{rig.Lease(t)}
	c.Install(operator, "operator")
	c.Apply(rig.Object("example.com/v1", "Widget", "ops/hidden", "", "finalizers: ["+cleanup+"]"))
	const schema = `"served":true,"schema":{"openAPIV3Schema":{"type":"object"}}`
	c.Patch(widgetCRD, `{"spec":{
		"versions":[{"name":"v1","storage":false,`+schema+`},{"name":"v2","storage":true,`+schema+`}],
		"conversion":{"strategy":"Webhook","webhook":{"conversionReviewVersions":["v1"],"clientConfig":{"service":{"namespace":"ops","name":"nobody"}}}}}}`)
	c.Eventually("the list to fail", func(ctx context.Context) error {
		if _, err := c.Dynamic.Resource(rig.Resource("example.com", "v2", "widgets")).List(ctx, metav1.ListOptions{}); !strings.Contains(fmt.Sprint(err), "conversion webhook") {
			return fmt.Errorf("the list gave %w", err)
		}
		return nil
	})

	r := c.teardown(t, all, set("ReleaseTimeout", "1s"))

	assert.Contains(t, r.Reason(), "WebhookFailed: ")
	assert.Contains(t, r.Reason(), "the conversion webhook for Widget does not answer")
	assert.True(t, c.Intact(operatorPods))
}

func TestAPolicyThatRefusesIsQuotedButASecretsIsNot(t *testing.T) {
	const marker = "hunter2-marker"
	c := realCluster{rig.Lease(t)}
	c.InstallYAML(app, rig.Service("guarded"))
	c.InstallYAML("shop/secret", rig.Object("v1", "Secret", "guarded", "stringData: {password: "+marker+"}"))
	c.InstallYAML("shop/hooked", rig.ConfigMap("invalid", "labels: {bad: '"+marker+" !'}", hook("pre-delete")))
	c.Apply(rig.Object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "guard", `spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [services, secrets], resourceNames: [guarded]}]}
  validations: [{expression: "false", messageExpression: "has(oldObject.data) ? 'holds `+marker+`' : 'ask the platform team'"}]`),
		rig.Object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "guard", "spec: {policyName: guard, validationActions: [Deny]}"))
	c.Eventually("the policy to apply", func(ctx context.Context) error {
		if c.Client.CoreV1().Services("shop").Delete(ctx, "guarded", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) == nil {
			return errors.New("the delete would be accepted")
		}
		return nil
	})
	var events strings.Builder

	r := c.teardown(t, all, set("ReleaseTimeout", "1s"), watching(func(e engine.Event) { assert.NoError(t, json.NewEncoder(&events).Encode(e)) }))

	require.Len(t, r.Causes, 3, "causes are gathered across releases")
	assert.Contains(t, r.Text(), "ask the platform team")
	assert.Contains(t, r.Text(), "metadata.labels (FieldValueInvalid)")
	assert.NotContains(t, r.Text()+events.String(), marker)
}
