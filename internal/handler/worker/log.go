package worker

import (
	"log/slog"
	"sync"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// logger writes a record when a release's situation changes, and not each time that it is looked at.
type logger struct {
	log  *slog.Logger
	mu   sync.Mutex
	last map[ident.Release]string
}

func newLogger(log *slog.Logger) *logger { return &logger{log: log, last: map[ident.Release]string{}} }

func (l *logger) observe(e engine.Event) {
	for _, n := range e.Notes {
		l.log.Info("note", "kind", n.Kind, "release", n.Release, "object", n.Object, "text", n.Text)
	}
	log := l.log.With("release", e.Release, "step", e.Phase)
	switch {
	case len(e.Notes) > 0:
	case e.Failed:
		log.Error("failed", "cause", e.Cause)
	case e.Cause != nil:
		if l.changed(e.Release, e.Cause.Headline()) {
			log.Warn("retrying", "cause", e.Cause)
		}
	case e.LeftRunning:
		log.Info("left running")
	case e.Phase == workflow.Removed:
		log.Info("removed")
	case len(e.Waiting) > 0:
		if objects := e.WaitingText(); l.changed(e.Release, objects) {
			log.Info("waiting", "objects", objects)
		}
	case e.Phase == workflow.Pending:
		log.Info("started")
	default:
		log.Info("step")
	}
}

func (l *logger) changed(id ident.Release, now string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.last[id]
	l.last[id] = now
	return before != now
}
