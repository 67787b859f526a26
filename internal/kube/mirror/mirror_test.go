package mirror

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

var (
	door   = object.Service.Object("shop", "door")
	widget = widgetKind.Object("shop", "main")
)

// bubble runs a test on a fake clock.
func bubble(t *testing.T, name string, test func(*testing.T, *fake)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, newFake(t)) }) })
}

func following(t *testing.T, f *fake) *Mirror {
	m, err := Load(t.Context(), f, &Records{})
	require.NoError(t, err)
	t.Cleanup(m.Close)
	m.Follow()
	m.Follow()
	return m
}

// after gives the model once some time has passed.
func after(t *testing.T, m *Mirror, d time.Duration) *graph.Model {
	t.Helper()
	time.Sleep(d)
	synctest.Wait()
	built, err := m.Model(graph.Known{})
	require.NoError(t, err)
	return built
}

func changed(m *Mirror) bool {
	synctest.Wait()
	select {
	case <-m.Changed():
		return true
	default:
		return false
	}
}

func TestFollowing(t *testing.T) {
	bubble(t, "only what is awaited is news, even if it changed before that was said", func(t *testing.T, f *fake) {
		m := following(t, f)
		after(t, m, time.Second)
		m.Await(sets.New(widget))
		changed(m)

		f.put(door, "{}")
		assert.False(t, changed(m))
		m.Await(sets.New(door))
		assert.True(t, changed(m))
		assert.NotNil(t, after(t, m, 0).Find(door))
	})
	bubble(t, "one list and one watch keep a kind current", func(t *testing.T, f *fake) {
		f.put(door, "{}")
		m := following(t, f)
		first := after(t, m, 0).Find(door)
		changed(m)

		f.put(door, "{}")
		assert.False(t, changed(m), "nothing that the rules read has changed")
		f.put(door, "spec: {type: LoadBalancer}")
		assert.True(t, changed(m))
		assert.True(t, after(t, m, 0).Find(door).TypeLoadBalancer)
		assert.False(t, first.TypeLoadBalancer, "an earlier model is not changed")

		f.remove(door)
		built := after(t, m, time.Minute)
		assert.Nil(t, built.Find(door))
		assert.True(t, built.SeenGone(first.UID))
		assert.Equal(t, []int{1, 1, 1}, []int{f.count("list Service"), f.count("watch Service"), f.count("discover ")})
	})
	bubble(t, "a list makes up for an expired watch", func(t *testing.T, f *fake) {
		other := object.Service.Object("shop", "other")
		old := f.put(door, "{}")
		f.put(other, "{}")
		m := following(t, f)
		f.fail("watch Service", errExpired)
		synctest.Wait()
		f.remove(other)
		f.remove(door)
		f.put(door, "{}")

		built := after(t, m, time.Second)
		assert.Nil(t, built.Find(other))
		assert.NotEqual(t, old.Metadata.UID, built.Find(door).UID)
		assert.True(t, built.SeenGone(old.Metadata.UID))
	})
	bubble(t, "a kind that may not be watched is polled", func(t *testing.T, f *fake) {
		f.fail("watch Service", errForbidden)
		m := following(t, f)
		time.Sleep(time.Minute)
		f.put(door, "{}")

		assert.NotNil(t, after(t, m, 2*time.Second).Find(door))
		assert.Less(t, f.count("list Service"), 40)
	})
	bubble(t, "an outage is an error and not an old model", func(t *testing.T, f *fake) {
		m := following(t, f)
		f.fail("list Service", errDown)
		f.fail("watch Service", errDown)
		time.Sleep(time.Minute)
		_, err := m.Model(graph.Known{})
		assert.ErrorIs(t, err, errDown)
		assert.Less(t, f.count("list Service"), 12, "it backs off")

		changed(m)
		f.fail("list Service", nil)
		assert.Empty(t, after(t, m, maxPause).Gaps)
		assert.True(t, changed(m))
	})
	bubble(t, "objects without a UID do not hide each other", func(t *testing.T, f *fake) {
		m := following(t, f)
		m.Missing(&object.Object{ID: door})
		m.Wrote(object.Service, &object.Raw{})
		assert.Len(t, after(t, m, 0).Objects, 1)
	})
}

func TestOurOwnWritesShowBeforeTheWatchHasThem(t *testing.T) {
	bubble(t, "", func(t *testing.T, f *fake) {
		stale := f.put(door, "{}")
		f.intercept("watch Service", hang)
		m := following(t, f)
		o := after(t, m, 0).Find(door)

		m.Wrote(object.Service, f.put(door, "metadata: {labels: {a: b}}"))
		m.Deleted(o, time.Now())
		m.Wrote(object.Service, stale)
		now := after(t, m, 0).Find(door)
		assert.Equal(t, "b", now.Labels["a"], "an older version does not replace a newer one")
		assert.True(t, now.Terminating(), "a delete that was accepted is not yet gone")
		assert.False(t, o.Terminating())

		m.Missing(o)
		m.Wrote(object.Service, f.put(door, "{}"))
		assert.Nil(t, after(t, m, 0).Find(door), "what has gone does not come back")
	})
}

func TestAnObjectHasGoneOnceWeHaveRemovedItsLastFinalizer(t *testing.T) {
	bubble(t, "", func(t *testing.T, f *fake) {
		f.put(door, "metadata: {deletionTimestamp: '2000-01-01T00:00:00Z', finalizers: [example.test/cleanup]}")
		f.intercept("watch Service", hang)
		m := following(t, f)
		require.NotNil(t, after(t, m, 0).Find(door))

		m.Wrote(object.Service, f.put(door, "metadata: {deletionTimestamp: '2000-01-01T00:00:00Z'}"))

		assert.Nil(t, after(t, m, 0).Find(door))
	})
}

func TestLoading(t *testing.T) {
	for _, c := range []struct {
		call string
		err  error
		// gap is empty if the load fails.
		gap report.Code
	}{
		{"discover ", errDown, ""},
		{"list Secret", errForbidden, ""},
		{"list Service", errDown, ""},
		{"list Service", errForbidden, report.AccessDenied},
		{"list Widget", errDown, report.ClusterError},
		{"list Widget", apierrors.NewUnauthorized(""), ""},
	} {
		bubble(t, c.call+" "+c.err.Error(), func(t *testing.T, f *fake) {
			f.defineWidgets("v1", "")
			f.discoverWidgets()
			f.put(door, "{}")
			f.fail(c.call, c.err)
			if c.gap == "" {
				_, err := Load(t.Context(), f, &Records{})
				assert.ErrorIs(t, err, c.err)
				return
			}
			built := after(t, following(t, f), 0)
			require.Len(t, built.Gaps, 1)
			assert.Equal(t, c.gap, built.Gaps[0].Cause.Code)
			assert.Empty(t, built.OfKind(built.Gaps[0].Kind), "half a list is not used")
		})
	}
	bubble(t, "a list that broke off leaves no ghost", func(t *testing.T, f *fake) {
		f.put(door, "{}")
		f.intercept("list Service", func(context.Context) error {
			f.remove(door)
			f.fail("list Service", nil)
			return kube.ErrStartOver
		})
		assert.Nil(t, after(t, following(t, f), 0).Find(door))
	})
	bubble(t, "our own deadline is not a sick group", func(t *testing.T, f *fake) {
		f.discoverWidgets()
		f.intercept("list Widget", hang)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := Load(ctx, f, &Records{})
		require.Error(t, err)
		assert.Equal(t, report.ClusterSlow, kube.CauseOf(err).Code)
	})
}

func TestKindsComeAndGo(t *testing.T) {
	bubble(t, "a CRD that discovery leaves out", func(t *testing.T, f *fake) {
		f.defineWidgets("v1", "")
		f.put(widget, "{}")
		assert.NotNil(t, after(t, following(t, f), 0).Find(widget))
	})
	bubble(t, "a new CRD, once it is established", func(t *testing.T, f *fake) {
		m := following(t, f)
		f.put(widgetCRD, "metadata: {generation: 2}")
		assert.NotContains(t, after(t, m, time.Minute).Resources, widgetKind)
		assert.Less(t, f.count("get CustomResourceDefinition"), 40, "it backs off")

		f.defineWidgets("v1", "")
		time.Sleep(3 * time.Second)
		f.put(widget, "{}")
		assert.NotNil(t, after(t, m, 0).Find(widget))
	})
	bubble(t, "a deleted CRD takes its kind along without a request", func(t *testing.T, f *fake) {
		f.defineWidgets("v1", "")
		uid := f.put(widget, "{}").Metadata.UID
		f.intercept("watch Widget", hang)
		m := following(t, f)
		f.remove(widget)
		f.remove(widgetCRD)

		built := after(t, m, time.Minute)
		assert.NotContains(t, built.Resources, widgetKind)
		assert.True(t, built.SeenGone(uid))
		assert.Equal(t, []int{1, 1}, []int{f.count("list Widget"), f.count("list CustomResourceDefinition")})
	})
	bubble(t, "a CRD that went just after discovery", func(t *testing.T, f *fake) {
		f.discoverWidgets()
		f.fail("list Widget", errNoPath)
		assert.Empty(t, after(t, following(t, f), 0).Gaps)
	})
	bubble(t, "an aggregated API's 404 proves nothing", func(t *testing.T, f *fake) {
		f.discoverWidgets()
		f.put(object.APIService.Object("", "v1.example.test"), "spec: {service: {name: api}}")
		f.fail("list Widget", errNoPath)
		assert.NotNil(t, after(t, following(t, f), time.Second).GapFor(widgetKind))
	})
	bubble(t, "the version that was listed is no longer served", func(t *testing.T, f *fake) {
		f.discoverWidgets()
		f.defineWidgets("v2", "")
		f.put(widget, "{}")
		var once sync.Once
		f.intercept("list Widget", func(context.Context) (err error) {
			once.Do(func() { err = errNoPath })
			return err
		})
		built := after(t, following(t, f), 0)
		assert.Equal(t, "v2", built.Resources[widgetKind].Version)
		assert.NotNil(t, built.Find(widget))
	})
	bubble(t, "a group that is down is a gap until it recovers", func(t *testing.T, f *fake) {
		f.catalog.Down = map[string]string{"example.test": "v1.example.test"}
		f.put(widget, "{}")
		m := following(t, f)
		assert.Equal(t, report.APIServiceDown, after(t, m, time.Minute).GapFor(widgetKind).Cause.Code)

		f.discoverWidgets()
		built := after(t, m, 2*rediscoverEvery)
		assert.Empty(t, built.Gaps)
		assert.NotNil(t, built.Find(widget))
	})
}

func TestReadingDefinitions(t *testing.T) {
	const get = "get CustomResourceDefinition"
	bubble(t, "only one that may convert and has objects is read, once", func(t *testing.T, f *fake) {
		f.discoverWidgets()
		f.defineWidgets("v1", `"f:webhook": {}`)
		m := following(t, f)
		assert.Empty(t, after(t, m, time.Second).Find(widgetCRD).Backends)

		f.put(widget, "{}")
		assert.Equal(t, object.Service.Object("ops", "convert"), after(t, m, time.Minute).Find(widgetCRD).Backends[0].Service)
		assert.Equal(t, 1, f.count(get))
	})
	bubble(t, "a failure counts only while the CRD is there", func(t *testing.T, f *fake) {
		m := following(t, f)
		f.fail(get, errDown)
		f.fail("watch CustomResourceDefinition", errExpired)
		f.defineWidgets("v1", "")
		time.Sleep(time.Second)
		_, err := m.Model(graph.Known{})
		assert.ErrorIs(t, err, errDown)

		f.remove(widgetCRD)
		assert.Empty(t, after(t, m, time.Second).Gaps)
	})
	bubble(t, "a kind that RBAC keeps us from learning is a gap", func(t *testing.T, f *fake) {
		f.fail(get, errForbidden)
		f.defineWidgets("v1", "")
		assert.NotNil(t, after(t, following(t, f), time.Minute).GapFor(ident.Kind{Group: "example.test", Kind: "Widget"}))
		assert.Less(t, f.count(get), 12, "it backs off")
	})
}
