package helm

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

func releaseOf(revisions ...*Revision) *Release {
	return New("shop/app", Stored{Records: []*object.Object{record}, Revisions: revisions}, "shop")
}

func TestRevisionsAreMergedBackToTheLastThatHelmFinished(t *testing.T) {
	revision := func(status release.Status, name string) *Revision {
		return &Revision{Status: status, Items: []Item{{ID: object.Secret.Object("", name)}}, CRDs: []string{name}}
	}
	r := releaseOf(revision("failed", "new"), revision("deployed", "good"), revision("superseded", "old"))

	for name, current := range map[string]bool{"new": true, "good": true, "old": false} {
		item, listed := r.Item(object.Secret.Object("shop", name))
		assert.True(t, listed, name)
		assert.Equal(t, current, item.Current, name)
	}
	assert.Equal(t, []string{"new", "good"}, r.CRDs)
	assert.False(t, releaseOf(revision("uninstalled", "a")).Items[0].Current)
}

func TestAKindAtClusterScopeIsFoundWhateverNamespaceItsManifestGave(t *testing.T) {
	r := releaseOf(
		&Revision{Status: "deployed", Items: []Item{{ID: object.ClusterRole.Object("lab", "a"), Keep: true}}},
		&Revision{Items: []Item{{ID: object.ClusterRole.Object("", "a")}}},
	)
	item, _ := r.Item(object.ClusterRole.Object("", "a"))
	assert.True(t, item.Keep, "the newest revision counts")
	assert.True(t, r.Uses("lab"))
	assert.False(t, r.Uses("other"))
}

func TestACopyHasNothingOutsideItsOwnNamespace(t *testing.T) {
	r := releaseOf(&Revision{
		Namespace: "live", Items: []Item{{ID: object.Secret.Object("live", "a")}, {ID: object.Secret.Object("", "b")}},
		Hooks: []Hook{{ID: object.Job.Object("live", "c")}},
	})
	assert.True(t, r.IsCopy())
	assert.Equal(t, []Item{{ID: object.Secret.Object("shop", "b"), Current: true, Newest: true}}, r.Items)
	assert.Empty(t, r.Hooks)
}

func TestTimes(t *testing.T) {
	created, deployed := time.Unix(100, 0), time.Unix(50, 0)
	of := func(labels map[string]string, revisions ...*Revision) *Release {
		return New("shop/app", Stored{Records: []*object.Object{{Created: created, Labels: labels}}, Revisions: revisions}, "shop")
	}
	assert.Equal(t, created, of(map[string]string{"status": "pending-install"}).PendingSince())
	assert.Equal(t, time.Unix(200, 0), of(map[string]string{"status": "pending-upgrade", "modifiedAt": "200"}).PendingSince())
	assert.Zero(t, of(map[string]string{"status": "failed"}).PendingSince())

	assert.Equal(t, deployed, of(nil, &Revision{FirstDeployed: deployed}).Installed())
	assert.Equal(t, created, of(nil).Installed())
	assert.Zero(t, New("shop/app", Stored{}, "shop").Installed())
}

func TestRank(t *testing.T) {
	order := []ident.Kind{object.Gateway, object.MutatingWebhooks, object.Service, object.Deployment, object.Secret, object.Namespace, object.Lease}
	for i, kind := range order[1:] {
		assert.Less(t, Rank(order[i]), Rank(kind), kind)
	}
}

func withHooks(t *testing.T, info map[string]any, hooks ...map[string]any) *Release {
	revision, err := Decode(record, plain(content(t, map[string]any{"info": info, "hooks": hooks})))
	require.NoError(t, err)
	return releaseOf(revision, &Revision{Hooks: []Hook{{ID: object.Job.Object("", "former"), Events: []Event{PreDelete}}}})
}

func job(name string, weight int, events ...string) map[string]any {
	manifest := "{apiVersion: batch/v1, kind: Job, metadata: {name: " + name + "}, spec: {ttlSecondsAfterFinished: 0}}"
	return map[string]any{"name": name, "weight": weight, "events": events, "manifest": manifest}
}

func due(r *Release, event Event) (names []string) {
	for _, hook := range r.HooksDue(event) {
		names = append(names, hook.ID.Name)
	}
	return names
}

func TestHooksAreDueUntilTheJournalSaysOtherwise(t *testing.T) {
	r := withHooks(t, map[string]any{}, job("c", 1, "pre-delete", "post-delete"), job("b", 1, "pre-delete"), job("d", -1, "pre-delete"), job("a", 0, "test"))
	assert.Equal(t, []string{"d", "b", "c"}, due(r, PreDelete))

	r.Journal = r.Journal.With(PreDelete, r.HooksDue(PreDelete)[2])
	assert.Equal(t, []string{"d", "b"}, due(r, PreDelete))
	assert.Equal(t, []string{"c"}, due(r, PostDelete))

	r.Journal.Phase = workflow.Resources
	assert.Empty(t, due(r, PreDelete), "what they need may have gone")
	assert.Empty(t, due(withHooks(t, map[string]any{"status": "uninstalled"}, job("a", 0, "post-delete")), PostDelete))
}

func TestAHookHasPassedInHelmOnlyIfItsOwnRecordSaysSo(t *testing.T) {
	const before, uninstall, since = "2026-01-01T00:00:00Z", "2026-02-01T00:00:00Z", "2026-02-01T00:00:01Z"
	for _, c := range []struct {
		name, status, phase, started string
		passed                       bool
	}{
		{"it passed during the uninstall", "uninstalling", "Succeeded", since, true},
		{"it refused the uninstall", "uninstalling", "Failed", since, false},
		{"Helm was killed while it ran", "uninstalling", "Running", since, false},
		{"it passed at an upgrade", "uninstalling", "Succeeded", before, false},
		{"there was no uninstall", "deployed", "Succeeded", since, false},
	} {
		hook := job("guard", 0, "pre-upgrade", "pre-delete")
		hook["last_run"] = map[string]any{"phase": c.phase, "started_at": c.started}
		r := withHooks(t, map[string]any{"status": c.status, "deleted": uninstall}, hook)
		assert.Equal(t, c.passed, len(due(r, PreDelete)) == 0, c.name)
	}
}

func TestAHooksObjectIsMarkedAsThisAttempts(t *testing.T) {
	r := withHooks(t, map[string]any{}, job("a", 0, "pre-delete"))
	hook := r.HooksDue(PreDelete)[0]

	manifest := r.Manifest(hook, PreDelete, "run-1", time.Unix(0, 0))

	assert.True(t, hook.Runs())
	assert.Equal(t, object.ServiceAccount.Object("shop", "default"), hook.Object().Pod.Account)
	assert.Nil(t, manifest.Field("spec", "ttlSecondsAfterFinished"))
	assert.NotNil(t, hook.manifest.Field("spec", "ttlSecondsAfterFinished"), "the shared revision is not changed")
	live := &object.Object{ID: hook.ID, Annotations: manifest.Strings("metadata", "annotations")}
	assert.Equal(t, "run-1", r.MarkOf(live).Run)
	assert.Zero(t, New(r.ID, Stored{Records: []*object.Object{{UID: "reinstalled"}}}, "shop").MarkOf(live))

	_, ours := r.HookOf(live)
	assert.True(t, ours)
	_, ours = r.HookOf(&object.Object{ID: hook.ID})
	assert.False(t, ours, "a namesake that no hook made")
}

func TestAGeneratedNameIsTheSameOnEveryTry(t *testing.T) {
	hook := map[string]any{"events": []string{"pre-delete"}, "manifest": "{kind: Pod, metadata: {generateName: a-}}"}
	names := due(withHooks(t, map[string]any{}, hook, hook), PreDelete)

	assert.Len(t, slices.Compact(slices.Clone(names)), 2)
	assert.Equal(t, names, due(withHooks(t, map[string]any{}, hook, hook), PreDelete))
}

func TestAJournalReadsBackAsItWasWritten(t *testing.T) {
	journal := Journal{Version: formatVersion, Phase: workflow.Resources, Passed: []string{"a"}, Descendants: Descendants{"u-1": false, "u-2": true}}
	assert.Equal(t, journal, readJournal(&object.Object{Annotations: journal.Patch().Strings("metadata", "annotations")}))
}

func TestAPostDeleteHookThatFailedInHelmIsKnown(t *testing.T) {
	for phase, failed := range map[string]bool{"Failed": true, "Succeeded": false, "": false} {
		hook := job("farewell", 0, "post-delete")
		hook["last_run"] = map[string]any{"phase": phase}
		assert.Equal(t, failed, withHooks(t, map[string]any{"status": "uninstalled"}, hook).Hooks[0].FailedInHelm, phase)
	}
}

func TestTheHistoryThatWasWrittenToLastIsTheNewer(t *testing.T) {
	record := func(kind ident.Kind, revision string, day int) *object.Object {
		id := kind.Object("shop", "sh.helm.release.v1.web.v"+revision)
		return &object.Object{ID: id, Labels: map[string]string{"version": revision}, Created: time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC)}
	}
	first, second, again := record(object.Secret, "1", 1), record(object.Secret, "2", 2), record(object.ConfigMap, "1", 3)
	records := []*object.Object{again, second, first}

	SortRecords(records)

	assert.Equal(t, []*object.Object{first, second, again}, records)
}
