package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

var record = &object.Object{
	ID: object.ConfigMap.Object("shop", recordPrefix+"app.v12"), UID: "r-1", Labels: map[string]string{"owner": "helm", "name": "app"},
}

// content is the JSON of a deployed revision of shop/app, with these fields changed.
func content(t testing.TB, fields map[string]any) []byte {
	all := map[string]any{"name": "app", "namespace": "shop", "info": map[string]any{"status": "deployed"}}
	maps.Copy(all, fields)
	data, err := json.Marshal(all)
	require.NoError(t, err)
	return data
}

func plain(data []byte) string { return base64.StdEncoding.EncodeToString(data) }

func zipped(t testing.TB, data []byte) string {
	var buffer bytes.Buffer
	w, err := gzip.NewWriterLevel(&buffer, gzip.BestSpeed)
	require.NoError(t, err)
	_, err = w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return plain(buffer.Bytes())
}

func TestARecordIsReadFromASecretOrAConfigMap(t *testing.T) {
	definitions := []byte("kind: CustomResourceDefinition\nmetadata: {name: widgets.example.test}")
	field := zipped(t, content(t, map[string]any{"chart": map[string]any{
		"metadata": map[string]any{"name": "shop"},
		"files":    []map[string]any{{"name": "crds/a.yaml", "data": definitions}, {"name": "examples/b.yaml", "data": definitions}},
	}}))
	want := &Revision{Chart: "shop", Namespace: "shop", Status: "deployed", CRDs: []string{"widgets.example.test"}}
	secret := &object.Object{ID: object.Secret.Object("shop", record.ID.Name), Labels: record.Labels}

	for o, field := range map[*object.Object]string{record: field, secret: plain([]byte(field))} {
		got, err := Decode(o, field)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		id, _ := RecordOf(o)
		assert.EqualValues(t, "shop/app", id)
		assert.Equal(t, 12, RevisionOf(o))
	}
	_, isRecord := RecordOf(&object.Object{ID: object.Secret.Object("shop", "copy"), Labels: record.Labels})
	assert.False(t, isRecord)
}

func TestARecordThatMakesNoSenseIsNamedAndNotQuoted(t *testing.T) {
	whole := zipped(t, content(t, nil))
	for name, field := range map[string]string{
		"empty":             "",
		"not base64":        "hunter2!",
		"cut short":         whole[:len(whole)-8],
		"no info":           plain(content(t, map[string]any{"info": nil})),
		"another release's": plain(content(t, map[string]any{"name": "hunter2"})),
		"a broken manifest": plain(content(t, map[string]any{"manifest": "hunter2: ["})),
		"no kind":           plain(content(t, map[string]any{"manifest": "hunter2: 1"})),
		"a broken hook":     plain(content(t, map[string]any{"hooks": []any{map[string]any{"manifest": "hunter2: ["}}})),
		"too dense":         zipped(t, content(t, map[string]any{"manifest": "{kind: A, table: [" + strings.Repeat("1,", maxValues) + "1]}"})),
		"too large":         zipped(t, content(t, map[string]any{"manifest": strings.Repeat(" ", maxInflated)})),
	} {
		_, err := Decode(record, field)
		var undecodable UndecodableError
		require.ErrorAs(t, err, &undecodable, name)
		assert.Equal(t, report.RecordUndecodable, undecodable.Cause().Code)
		assert.Equal(t, name == "too large", strings.Contains(err.Error(), "unzips to more than"))
		assert.Contains(t, err.Error(), record.ID.Name)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// The manifest is fuzzed apart from the JSON around it, or the fuzzer would hardly ever reach it.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"name":"app","info":{},"chart":{"files":[null,{"name":"crds/a.yaml","data":"YTogWw=="}]},"hooks":[null,{}]}`), "")
	f.Add([]byte("\x1f\x8b\x08"), "kind: List\nitems: [{kind: Pod, metadata: {name: a}}, 3, {items: []}]")
	f.Add([]byte("null"), "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-, annotations: {a: 1}}\nspec: {ttlSecondsAfterFinished: 0}")
	f.Add([]byte("{}"), "apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: a}\nspec: {selector: {matchLabels: 1}, volumeClaimTemplates: [{}]}")
	f.Fuzz(func(t *testing.T, payload []byte, manifest string) {
		wrapped := content(t, map[string]any{"manifest": manifest, "hooks": []any{map[string]any{"manifest": manifest, "events": []string{"pre-delete"}}}})
		for _, data := range [][]byte{payload, wrapped} {
			revision, err := Decode(record, plain(data))
			if err != nil {
				continue
			}
			r := New("shop/app", Stored{Records: []*object.Object{record}, Revisions: []*Revision{revision, revision}}, "shop")
			for _, item := range r.Items {
				assert.NotEmpty(t, item.ID.Name)
				assert.NotEmpty(t, item.ID.Kind.Kind)
			}
			for _, hook := range r.HooksDue(PreDelete) {
				assert.NotEmpty(t, hook.ID.Name)
				r.Manifest(hook, PreDelete, "run", time.Time{})
			}
		}
	})
}

// These annotations are in users' clusters. Every later release has to read them.
func TestVersion1AnnotationsStillOpen(t *testing.T) {
	record := &object.Object{UID: "r-1", Annotations: map[string]string{
		journalAnnotation:     `{"version":1,"phase":"resources","passed":["pre-delete Job.batch/shop/cleanup"]}`,
		descendantsAnnotation: `{"version":1,"uids":["u-1"]}`,
	}}
	r := New("shop/app", Stored{Records: []*object.Object{record}}, "shop")
	job := &object.Object{Annotations: map[string]string{
		MarkAnnotation: `{"version":1,"record":"r-1","event":"pre-delete","run":"helm-delete-1","until":"2026-03-01T02:10:00Z"}`,
	}}

	assert.Equal(t, workflow.Resources, r.Journal.Phase)
	assert.Equal(t, Journal{}.With(PreDelete, Hook{ID: object.Job.Object("shop", "cleanup")}).Passed, r.Journal.Passed)
	assert.Equal(t, Descendants{"u-1": false}, r.Journal.Descendants)
	assert.Equal(t, "helm-delete-1", r.MarkOf(job).Run)

	record.Annotations[journalAnnotation] = `{"version":2,"phase":"resources"}`
	record.Annotations[descendantsAnnotation] = `{"version":2,"uids":["u-1"]}`
	assert.Zero(t, readJournal(record), "a format from the future skips nothing")
}
