package mirror

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const (
	web       = "shop/web"
	annotated = "metadata: {annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}}"
	garbled   = "{metadata: {labels: {owner: helm, name: web}}, data: {release: nonsense}}"
)

func TestRecords(t *testing.T) {
	old := object.ConfigMap.Object("shop", "old")

	bubble(t, "they are read back to the last that Helm finished", func(t *testing.T, f *fake) {
		f.record(8, "superseded", "old")
		f.record(9, "deployed", "good")
		f.record(10, "failed", "new")
		r := after(t, following(t, f), 0).Releases[web]

		assert.Equal(t, recordID(10), r.Newest().ID)
		assert.Len(t, r.Items, 2)
		assert.Equal(t, 2, f.count("get Secret"))
	})
	bubble(t, "older ones are read for an object that those do not explain", func(t *testing.T, f *fake) {
		f.record(1, "superseded", "old")
		f.record(2, "deployed", "new")
		f.put(old, annotated)
		built := after(t, following(t, f), 0)

		assert.EqualValues(t, web, built.Holder(built.Find(old)))
		assert.NoError(t, built.Releases[web].Err)
	})
	bubble(t, "each is decoded once, whatever the mirror and our own annotations", func(t *testing.T, f *fake) {
		f.record(1, "deployed", "a")
		records := &Records{}
		for range 2 {
			m, err := Load(t.Context(), f, records)
			require.NoError(t, err)
			m.Close()
			f.record(1, "deployed", "a")
		}
		assert.Equal(t, 1, f.count("get Secret"))
	})
	bubble(t, "one that Helm rewrites is read again", func(t *testing.T, f *fake) {
		f.record(1, "pending-install", "a")
		m := following(t, f)
		f.record(1, "deployed", "a")
		assert.ErrorIs(t, after(t, m, 0).Releases[web].Err, ErrUnread)
		assert.Equal(t, report.ClusterSlow, kube.CauseOf(ErrUnread).Code)
		assert.True(t, after(t, m, 0).Releases[web].Revisions[0].Settled())
	})
	bubble(t, "an older one never stands in for the newest", func(t *testing.T, f *fake) {
		f.record(1, "deployed", "a")
		f.put(recordID(2), garbled)
		f.put(old, annotated)
		m := following(t, f)
		after(t, m, time.Minute)
		r := after(t, m, time.Minute).Releases[web]

		assert.ErrorAs(t, r.Err, &helm.UndecodableError{})
		assert.Empty(t, r.Revisions)
		assert.Equal(t, 1, f.count("get Secret"), "it will not get better")
	})
	bubble(t, "an undecodable older one matters only if it is needed", func(t *testing.T, f *fake) {
		f.put(recordID(1), garbled)
		f.record(2, "deployed", "a")
		m := following(t, f)
		assert.NoError(t, after(t, m, 0).Releases[web].Err)

		f.put(old, annotated)
		after(t, m, 0)
		assert.ErrorAs(t, after(t, m, 0).Releases[web].Err, &helm.UndecodableError{})
	})
	bubble(t, "one that hangs holds up nothing else, and is tried again", func(t *testing.T, f *fake) {
		f.record(1, "deployed", "a")
		f.intercept("get Secret", hang)
		m := following(t, f)
		assert.Equal(t, report.ClusterSlow, kube.CauseOf(after(t, m, 0).Releases[web].Err).Code)

		f.fail("get Secret", nil)
		changed(m)
		time.Sleep(time.Second)
		assert.True(t, changed(m), "it is time for the next model to try again")
		after(t, m, 0)
		assert.NoError(t, after(t, m, 0).Releases[web].Err)
	})
	bubble(t, "one that has gone since the list", func(t *testing.T, f *fake) {
		f.record(1, "deployed", "a")
		f.intercept("get Secret", func(context.Context) error {
			f.remove(recordID(1))
			return nil
		})
		assert.Empty(t, after(t, following(t, f), 0).Releases)
	})
	bubble(t, "a load that runs out of time keeps what it has decoded", func(t *testing.T, f *fake) {
		f.record(1, "deployed", "a")
		f.record(2, "failed", "b")
		f.intercept("get Secret", func(ctx context.Context) error {
			kube.Sleep(ctx, 2*time.Second)
			return ctx.Err()
		})
		records := &Records{}
		load := func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
			defer cancel()
			m, err := Load(ctx, f, records)
			if err == nil {
				m.Close()
			}
			return err
		}
		assert.ErrorIs(t, load(), context.DeadlineExceeded)
		assert.NoError(t, load())
	})
}
