package mirror

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

func TestMain(m *testing.M) { kuberig.Main(m) }

// await gives the first model for which a condition holds.
func await(t *testing.T, m *Mirror, holds func(*graph.Model) bool) *graph.Model {
	t.Helper()
	for {
		built, err := m.Model(graph.Known{})
		if err == nil && holds(built) {
			return built
		}
		select {
		case <-m.Changed():
		case <-time.After(time.Minute):
			require.FailNow(t, "the mirror did not catch up", "%v", err)
		}
	}
}

func TestOnARealAPIServerWithRealRecords(t *testing.T) {
	c := kuberig.Lease(t)
	c.InstallYAML("shop/web", kuberig.ConfigMap("old", "annotations: {helm.sh/resource-policy: keep}"))
	c.InstallYAML("shop/web", kuberig.ConfigMap("new"), kuberig.Job("goodbye", kuberig.Pod{Image: "goodbye"}, "annotations: {helm.sh/hook: pre-delete}"))
	c.InstallRelease(kuberig.Release{
		ID: "shop/four", Chart: c.Chart(map[string]string{"templates/a.yaml": kuberig.Service("door")}), Tool: "helm4", Env: []string{"HELM_DRIVER=configmap"},
	})
	api, err := kube.New(c.Config)
	require.NoError(t, err)
	ctx := t.Context()
	m, err := Load(ctx, api, &Records{})
	require.NoError(t, err)
	defer m.Close()
	m.Follow()

	built, err := m.Model(graph.Known{})
	require.NoError(t, err)
	assert.Empty(t, built.Gaps)
	old := built.Find(object.ConfigMap.Object("shop", "old"))
	for o, id := range map[*object.Object]ident.Release{old: web, built.Find(door): "shop/four"} {
		_, listed := built.Item(o)
		assert.True(t, listed, o.ID)
		assert.True(t, o.ByHelm, o.ID)
		assert.Equal(t, id, built.Holder(o))
	}

	r := built.Releases[web]
	hook := r.HooksDue(helm.PreDelete)[0]
	_, err = api.Create(ctx, built.Resources[object.Job], hook.ID, r.Manifest(hook, helm.PreDelete, "run", time.Now()))
	require.NoError(t, err)
	patched, err := api.Patch(ctx, built.Resources[object.Secret], r.Newest().ID, r.Journal.With(helm.PreDelete, hook).Patch())
	require.NoError(t, err)
	assert.Nil(t, patched.Data, "the answer has no Secret data")
	await(t, m, func(now *graph.Model) bool {
		return now.HookOf(now.Find(hook.ID)) == web && len(now.Releases[web].HooksDue(helm.PreDelete)) == 0
	})

	configMaps := built.Resources[object.ConfigMap]
	assert.ErrorIs(t, api.Delete(ctx, configMaps, old.ID, *metav1.NewPreconditionDeleteOptions("another")), kube.ErrChanged)
	assert.NoError(t, api.Delete(ctx, configMaps, old.ID, *metav1.NewPreconditionDeleteOptions(string(old.UID))))
	assert.ErrorIs(t, api.Delete(ctx, configMaps, old.ID, metav1.DeleteOptions{}), kube.ErrGone)
	await(t, m, func(now *graph.Model) bool { return now.Find(old.ID) == nil })

	c.Apply(kuberig.CRD(widgetKind.String(), "Namespaced"), kuberig.Object("example.test/v1", "Widget", "shop/main", ""))
	built = await(t, m, func(now *graph.Model) bool { return now.Find(widget) != nil })
	assert.False(t, built.Find(widgetCRD).MayConvert)
	c.Delete(widgetCRD.Exact())
	after := await(t, m, func(now *graph.Model) bool { return now.Find(widgetCRD) == nil })
	assert.Nil(t, after.Find(widget))
	assert.Empty(t, after.Gaps)
	assert.Eventually(t, func() bool {
		_, err := api.Get(ctx, built.Resources[widgetKind], widget)
		return err != nil
	}, time.Minute, 50*time.Millisecond, "a 404 for the path does not say that the object is gone")
}
