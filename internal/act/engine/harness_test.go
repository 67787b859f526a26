package engine_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/act/engine"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/decide/plan"
	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/override"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
	rig "github.com/helmteardown/helm-teardown/internal/rig/kuberig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type cluster struct{ *rig.Fixture }

func lease(t *testing.T) cluster {
	t.Parallel()
	return cluster{rig.Lease(t)}
}

// attempt is one run of the engine. Its timeouts are the real defaults: the clock skips instead.
type attempt struct {
	target   workflow.Target
	declared []chartlist.Entry
	config   *rest.Config
	cloud    engine.CloudSteps
	clock    *skippingClock
	stuck    map[ident.Release]string
	watchers []func(engine.Event)
	stop     context.CancelFunc
}

type option func(*attempt)

// all is scope all, and only selects releases without declaring an order.
var all = set("Scope", "all")

func only(ids ...ident.Release) option {
	return func(a *attempt) {
		for _, id := range ids {
			a.declared = append(a.declared, chartlist.Entry{Name: id.Name(), Namespace: id.Namespace(), Needs: []string{}})
		}
	}
}

func list(entries ...chartlist.Entry) option { return func(a *attempt) { a.declared = entries } }

func set(name, value string) option {
	return func(a *attempt) {
		if err := a.target.Settings.Set(name, value); err != nil {
			panic(err)
		}
	}
}

func overriding(o override.Set) option { return func(a *attempt) { a.target.Overrides = o } }

func as(config *rest.Config) option { return func(a *attempt) { a.config = rest.CopyConfig(config) } }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// through puts a function between the engine and the API server.
func through(intercept func(r *http.Request, next http.RoundTripper) (*http.Response, error)) option {
	return func(a *attempt) {
		a.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) { return intercept(r, next) })
		})
	}
}

func answer(r *http.Request, code int) (*http.Response, error) {
	return &http.Response{StatusCode: code, Header: http.Header{}, Body: http.NoBody, Request: r}, nil
}

// stuck lets a release's time run out, once it is held up by something that matches and nothing else can move.
func stuck(id ident.Release, on string) option { return func(a *attempt) { a.stuck[id] = on } }

// when calls do once, at the first event of a release that mentions something.
func when(id ident.Release, mentions string, do func(*attempt)) option {
	return func(a *attempt) {
		once := sync.OnceFunc(func() { do(a) })
		a.watchers = append(a.watchers, func(e engine.Event) {
			if e.Release == id && strings.Contains(describe(e), mentions) {
				once()
			}
		})
	}
}

func describe(e engine.Event) string {
	text := fmt.Sprintf("%s: %s", e.Phase, strings.Join(e.Waiting, ", "))
	if e.Cause != nil {
		text += e.Cause.Headline()
	}
	return text
}

func (c cluster) attempt(options []option) *attempt {
	a := &attempt{config: rest.CopyConfig(c.Config), clock: &skippingClock{}, stuck: map[ident.Release]string{}}
	for _, apply := range options {
		apply(a)
	}
	a.target.Run, a.target.Started = rand.Text(), a.clock.Now()
	return a
}

func (a *attempt) engine(observe func(engine.Event)) *engine.Engine {
	return engine.New(engine.Options{
		Connect: func(context.Context) (*kube.Client, error) { return kube.New(a.config) },
		Bounded: true, Clock: a.clock, Observe: observe,
	})
}

func (c cluster) plan(options ...option) plan.Plan {
	c.T.Helper()
	a := c.attempt(options)
	p, err := a.engine(nil).Preview(c.T.Context(), workflow.NewState(a.target).Target, a.declared)
	require.NoError(c.T, err)
	return p
}

func (c cluster) teardown(options ...option) report.Report {
	c.T.Helper()
	a := c.attempt(options)
	ctx, cancel := context.WithTimeout(c.T.Context(), 2*time.Minute)
	defer cancel()
	a.stop = cancel

	var mu sync.Mutex
	// A skip ends the engine's round, and with it any look under way. So each skip that brings no event
	// doubles the time to the next, until the slowest look fits.
	const leastQuiet = 300 * time.Millisecond
	latest, changed, quiet := map[ident.Release]string{}, time.Now(), leastQuiet
	observe := func(e engine.Event) {
		for _, watch := range a.watchers {
			watch(e)
		}
		mu.Lock()
		defer mu.Unlock()
		quiet = leastQuiet
		if text := describe(e); len(e.Notes) == 0 && latest[e.Release] != text {
			c.T.Log(e.Release, text)
			latest[e.Release], changed = text, time.Now()
			if e.Failed || e.Phase == workflow.Removed {
				delete(latest, e.Release)
			}
		}
	}
	go func() {
		for len(a.stuck) > 0 && kube.Sleep(ctx, 50*time.Millisecond) {
			mu.Lock()
			idle := len(latest) > 0 && time.Since(changed) > quiet
			for id, text := range latest {
				idle = idle && a.stuck[id] != "" && strings.Contains(text, a.stuck[id])
			}
			if idle {
				a.clock.skip(10 * time.Minute)
				changed, quiet = time.Now(), 2*quiet
			}
			mu.Unlock()
		}
	}()
	r := a.engine(observe).Run(ctx, workflow.NewState(a.target), a.declared, a.cloud)
	c.T.Log(r.Text())
	require.NotErrorIs(c.T, ctx.Err(), context.DeadlineExceeded, "the run did not end")
	return r
}

// succeeds tears down and requires success.
func (c cluster) succeeds(options ...option) report.Report {
	c.T.Helper()
	r := c.teardown(options...)
	require.True(c.T, r.Succeeded, r.Text())
	return r
}

// fails tears down and requires that the first cause has the code.
func (c cluster) fails(code report.Code, options ...option) report.Report {
	c.T.Helper()
	r := c.teardown(options...)
	require.False(c.T, r.Succeeded, r.Text())
	require.Equal(c.T, code, r.Causes[0].Code, r.Text())
	return r
}

// refuses is fails, and also requires that nothing but reads were sent.
func (c cluster) refuses(code report.Code, options ...option) report.Report {
	c.T.Helper()
	return c.fails(code, append(options, through(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		assert.Equal(c.T, http.MethodGet, r.Method, r.URL.Path)
		return next.RoundTrip(r)
	}))...)
}

// assertLeft checks what is in the cluster, apart from Namespaces and CRDs.
func (c cluster) assertLeft(objects ...string) {
	c.T.Helper()
	var left []string
	for _, name := range c.Contents().Names() {
		if !strings.HasPrefix(name, "Namespace/") && !strings.HasPrefix(name, "CustomResourceDefinition.") {
			left = append(left, name)
		}
	}
	assert.ElementsMatch(c.T, objects, left)
}

func removed(r report.Report) (ids []ident.Release) {
	for _, removal := range r.Removed {
		ids = append(ids, removal.Release)
	}
	return ids
}

func assertNote(t *testing.T, notes []report.Note, kind report.NoteKind, object, mentions string) {
	t.Helper()
	for _, n := range notes {
		if n.Kind == kind && strings.HasPrefix(n.String(), object) && strings.Contains(n.Text, mentions) {
			return
		}
	}
	t.Errorf("no %s note on %q that mentions %q in:%s", kind, object, mentions, report.NotesText(notes))
}

func record(id ident.Release, revision int) string {
	return fmt.Sprintf("Secret/%s/sh.helm.release.v1.%s.v%d", id.Namespace(), id.Name(), revision)
}

// skippingClock runs in real time, and can jump ahead.
type skippingClock struct {
	mu      sync.Mutex
	offset  time.Duration
	skipped chan struct{}
}

func (c *skippingClock) read() (time.Time, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.skipped == nil {
		c.skipped = make(chan struct{})
	}
	return time.Now().Add(c.offset), c.skipped
}

func (c *skippingClock) Now() time.Time {
	now, _ := c.read()
	return now
}

func (c *skippingClock) After(d time.Duration) <-chan time.Time {
	fired, due := make(chan time.Time, 1), c.Now().Add(d)
	go func() {
		for now, skipped := c.read(); now.Before(due); now, skipped = c.read() {
			select {
			case <-skipped:
			case <-time.After(due.Sub(now)):
			}
		}
		fired <- due
	}()
	return fired
}

func (c *skippingClock) skip(d time.Duration) {
	c.read()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offset += d
	close(c.skipped)
	c.skipped = make(chan struct{})
}
