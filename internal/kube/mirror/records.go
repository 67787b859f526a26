package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// recordPatience is how long the request for a record may be silent. It holds up a look at all releases.
const recordPatience = 10 * time.Second

// unreadError is the state of a record that is about to be read.
type unreadError struct{}

func (unreadError) Error() string { return "Its records have not been read yet" }

func (e unreadError) Cause() report.Cause {
	return report.Cause{Code: report.ClusterSlow, Detail: e.Error()}
}

// ErrUnread is the Err of a release whose records are being read.
var ErrUnread error = unreadError{}

// Records decodes each Helm record once. The zero value is ready for use.
type Records struct {
	// Selects reports whether a release may be removed. If it is nil, any may.
	Selects func(ident.Release) bool

	mu      sync.Mutex
	entries map[recordKey]*entry
	unread  int
	// idle is closed when the last read under way has ended.
	idle chan struct{}
}

// recordKey changes whenever Helm rewrites a record, since Helm then changes these labels. Our journal does not.
type recordKey struct {
	uid              types.UID
	status, modified string
}

type entry struct {
	revision *helm.Revision
	err      error
	reading  bool
	pause    time.Duration
	retryAt  time.Time
}

// readRecords gives what has been decoded of each release, and starts to read what is missing. It reads from the
// newest record back to the last one that Helm finished, or all of them for the releases that are named.
func (m *Mirror) readRecords(observed graph.Observation, whole map[ident.Release]bool) map[ident.Release]helm.Stored {
	grouped := map[ident.Release][]*object.Object{}
	for _, o := range observed.Objects {
		if id, ok := helm.RecordOf(o); ok {
			grouped[id] = append(grouped[id], o)
		}
	}
	all := make(map[ident.Release]helm.Stored, len(grouped))
	for id, records := range grouped {
		helm.SortRecords(records)
		stored, settled := helm.Stored{Records: records}, false
		for _, record := range slices.Backward(records) {
			revision, err := m.revision(observed.Resources[record.ID.Kind], record, whole[id] || !settled)
			if revision == nil && err == nil {
				break
			} else if err != nil {
				stored.Err = cmp.Or(stored.Err, err)
				if !whole[id] {
					break
				}
				continue
			}
			if stored.Err == nil {
				stored.Revisions, settled = append(stored.Revisions, revision), settled || revision.Settled()
			}
		}
		if stored.Err != nil && !settled {
			stored.Revisions = nil // what the release holds now is unknown
		}
		all[id] = stored
	}
	return all
}

// revision gives a decoded record. If that is not there yet and is needed, it starts to read it.
func (m *Mirror) revision(resource object.Resource, record *object.Object, needed bool) (*helm.Revision, error) {
	r := m.records
	r.mu.Lock()
	defer r.mu.Unlock()
	key := recordKey{record.UID, record.Labels["status"], record.Labels["modifiedAt"]}
	e := r.entries[key]
	switch {
	case e != nil && e.revision != nil:
		return e.revision, nil
	case !needed:
		return nil, nil
	case e == nil:
		if r.entries == nil {
			r.entries = map[recordKey]*entry{}
		}
		e = &entry{err: ErrUnread}
		r.entries[key] = e
	case e.reading || time.Now().Before(e.retryAt) || errors.As(e.err, &helm.UndecodableError{}):
		return nil, e.err
	}
	if e.reading = true; r.unread == 0 {
		r.idle = make(chan struct{})
	}
	r.unread++
	m.running.Go(func() { m.read(resource, record, e) })
	return nil, e.err
}

func (m *Mirror) read(resource object.Resource, record *object.Object, e *entry) {
	m.reading <- struct{}{}
	raw, err := m.fetch(resource, record)
	var revision *helm.Revision
	if raw != nil {
		m.decoding <- struct{}{}
		revision, err = helm.Decode(record, raw.Body().Text("data", "release"))
		<-m.decoding
	} else if err == nil {
		m.Missing(record)
		err = ErrUnread
	}
	<-m.reading
	rejected := kube.Unauthorized(err)
	if rejected {
		m.mu.Lock()
		m.rejection = err
		m.mu.Unlock()
	}

	r := m.records
	r.mu.Lock()
	e.revision, e.reading = revision, false
	pause := nextPause(max(e.pause, firstPause), false)
	if m.life.Err() == nil && !rejected { // otherwise the next mirror tries at once
		e.err, e.pause, e.retryAt = err, pause, time.Now().Add(pause)
	}
	if r.unread--; r.unread == 0 {
		close(r.idle)
	}
	r.mu.Unlock()
	m.signal()
	if err != nil && kube.Sleep(m.life, pause) {
		m.signal() // the next model tries again
	}
}

// fetch gets a record. On a slow link other records can crowd it out, so it asks again if they were still arriving when it gave up.
func (m *Mirror) fetch(resource object.Resource, record *object.Object) (*object.Raw, error) {
	listening := kube.Listen(m.life, func() { m.heardAt.Store(time.Now().UnixNano()) })
	for {
		ctx, cancel := kube.Patient(listening, recordPatience)
		raw, err := m.api.Get(ctx, resource, record.ID)
		silent := err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded)
		cancel()
		switch {
		case !silent:
			return raw, err
		case time.Since(time.Unix(0, m.heardAt.Load())) > recordPatience/2:
			return nil, &kube.Error{Verb: "get", Object: record.ID, Err: context.DeadlineExceeded}
		}
	}
}

// lacksOlder reports whether any of the named releases has records that have not been decoded.
func lacksOlder(stored map[ident.Release]helm.Stored, named map[ident.Release]bool) bool {
	for id, s := range stored {
		if named[id] && s.Err == nil && len(s.Revisions) < len(s.Records) {
			return true
		}
	}
	return false
}

// anyUnread reports whether a model lacks a record whose first read has not ended.
func anyUnread(built *graph.Model) bool {
	for _, stored := range built.Stored {
		if errors.Is(stored.Err, ErrUnread) {
			return true
		}
	}
	return false
}

// await returns when the reads under way have ended, or ctx has.
func (r *Records) await(ctx context.Context) {
	r.mu.Lock()
	idle := r.idle
	r.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}
