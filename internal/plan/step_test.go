package plan

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/test/graphtest"
)

// stepsOf gives the steps that are ready in a cluster of one release.
func stepsOf(t *testing.T, request Request, cluster string) []Step {
	p := Next(graphtest.Build(t, cluster), request)
	releases := slices.DeleteFunc(p.Releases, func(r *Release) bool { return r.ID == ident.Cluster })
	require.Len(t, releases, 1)
	return releases[0].Steps
}

func TestTheJournalIsWrittenBeforeTheDeletesGoInHelmsOrder(t *testing.T) {
	steps := stepsOf(t, parseRequest(t, "all"), `
		release shop/app:
			ConfigMap shop/settings: {}
			Deployment shop/web: {pods: 1}
			Service shop/web: {}
			ValidatingWebhookConfiguration guard: {calls: Service shop/web}
	`)

	var kinds []string
	for i, s := range steps[1:] {
		assert.Greater(t, s.Wave, steps[i].Wave)
		kinds = append(kinds, s.ID.Kind.Kind)
	}
	assert.Equal(t, []string{"ValidatingWebhookConfiguration", "Service", "Deployment", "ConfigMap"}, kinds)
	require.True(t, steps[0].IsJournal())
	assert.True(t, steps[0].Change().Unchanged)
	written := steps[0].Change().Patch.Strings("metadata", "annotations")
	assert.Contains(t, written["helm-teardown/journal"], `"phase":"resources"`)
	assert.Contains(t, written["helm-teardown/descendants"], graphtest.UID(object.ReplicaSet.Object("shop", "web")))
}

func TestTheNewestRecordGoesLastOnceDeletesHaveSettled(t *testing.T) {
	steps := stepsOf(t, parseRequest(t, "all"), `
		release shop/app:
			ConfigMap shop/settings: {absent: true}
			older: {ConfigMap shop/old: {absent: true}}
	`)

	require.Len(t, steps, 2)
	assert.Equal(t, "sh.helm.release.v1.app.v2", steps[1].ID.Name)
	assert.Greater(t, steps[1].Wave, steps[0].Wave)
	assert.Positive(t, steps[0].Settle)
}

func TestAHookHasItsReleasesTimeButNoMoreThanTheRuns(t *testing.T) {
	for timeout, want := range map[time.Duration]string{0: "12:10:00", 3 * time.Minute: "12:03:00", 2 * time.Hour: "13:00:00"} {
		request := parseRequest(t, "shop/app")
		request.ChartList[0].Timeout = settings.Duration(timeout)

		steps := stepsOf(t, request, "release shop/app: {Job shop/goodbye: {hook: pre-delete, absent: true}}")

		require.Len(t, steps, 2)
		assert.True(t, steps[0].IsJournal())
		assert.Contains(t, steps[1].Change().Create.Text("metadata", "annotations", helm.MarkAnnotation), want)
	}
}

func TestAnObjectWhoseOwnerHasGoneIsDeletedOnlyIfItIsUnchanged(t *testing.T) {
	steps := stepsOf(t, parseRequest(t, "all"), `
		release shop/app: {Widget shop/main: {absent: true}}
		Gadget shop/part: {owners: [Widget shop/main]}
		seenGone: [Widget shop/main]
	`)

	require.Len(t, steps, 1)
	assert.Equal(t, Delete, steps[0].Verb)
	assert.True(t, steps[0].Change().Unchanged, "it may have been adopted meanwhile")
}
