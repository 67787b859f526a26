package release

import (
	"encoding/base64"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

func stored(payload []byte) *kube.Object {
	return &kube.Object{
		ID:   kube.ConfigMap.Object("shop", recordPrefix+"app.v1"),
		Body: kube.Body{"data": map[string]any{"release": base64.StdEncoding.EncodeToString(payload)}},
	}
}

// The manifest is fuzzed apart from the JSON around it, or the fuzzer would hardly ever reach it.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"name":"app","info":{},"chart":{"files":[null,{"name":"crds/a.yaml","data":"YTogWw=="}]},"hooks":[null,{}]}`), "")
	f.Add([]byte("\x1f\x8b\x08"), "kind: List\nitems: [{kind: Pod, metadata: {name: a}}, 3, {items: []}]")
	f.Add([]byte("null"), "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-, annotations: {a: 1}}\nspec: {ttlSecondsAfterFinished: 0}")
	f.Add([]byte("{}"), "apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: a}\nspec: {selector: {matchLabels: 1}, volumeClaimTemplates: [{}]}")
	f.Fuzz(func(t *testing.T, payload []byte, manifest string) {
		wrapped, err := json.Marshal(map[string]any{
			"name": "app", "info": map[string]any{}, "manifest": manifest,
			"hooks": []any{map[string]any{"manifest": manifest, "events": []string{"pre-delete"}}},
		})
		require.NoError(t, err)
		for _, record := range []*kube.Object{stored(payload), stored(wrapped)} {
			content, err := decode("shop/app", record, parsed{})
			if err != nil {
				continue
			}
			r := &Release{ID: "shop/app", Records: []*kube.Object{record}, Content: unite([]*Content{content, content})}
			for _, item := range r.Items {
				assert.NotEmpty(t, item.ID.Name)
				assert.NotEmpty(t, item.ID.Kind.Kind)
			}
			for _, hook := range r.HooksFor(PreDelete) {
				assert.NotEmpty(t, hook.ID.Name)
				r.Manifest(hook, PreDelete, "run", record.DeletedAt)
			}
		}
	})
}

// These annotations are in users' clusters. Every later release has to read them.
func TestVersion1AnnotationsStillOpen(t *testing.T) {
	record := &kube.Object{UID: "r-1", Annotations: map[string]string{
		journalAnnotation: `{"version":1,"phase":"resources","passed":["pre-delete Job.batch/shop/cleanup"]}`,
	}}
	r := &Release{Records: []*kube.Object{record}, Journal: readJournal(record)}
	job := &kube.Object{Annotations: map[string]string{
		hookMarkAnnotation: `{"version":1,"record":"r-1","event":"pre-delete","run":"helm-delete-1","until":"2026-03-01T02:10:00Z"}`,
	}}

	assert.Equal(t, workflow.Resources, r.Journal.Phase)
	assert.True(t, r.Journal.HasPassed(PreDelete, Hook{ID: kube.Job.Object("shop", "cleanup")}))
	assert.False(t, r.Journal.HasPassed(PostDelete, Hook{ID: kube.Job.Object("shop", "cleanup")}))
	assert.Equal(t, "helm-delete-1", r.MarkOf(job).Run)

	record.Annotations[journalAnnotation] = `{"version":2,"phase":"resources"}`
	assert.Zero(t, readJournal(record), "a format from the future skips nothing")
}
