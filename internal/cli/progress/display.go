// Package progress shows a running teardown: as a live table on a terminal, and otherwise as plain lines.
package progress

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const (
	frameTime = 100 * time.Millisecond
	// repeatAfter is how often an unchanged plain line is written again, to show that the run is alive.
	repeatAfter = time.Minute
	// waitsApart is the least time between plain lines that only say what else a release now waits for.
	waitsApart = 5 * time.Second
	// everything is the row of the steps that cover all releases.
	everything ident.Release = ""
)

type status int

const (
	queued status = iota
	active
	removed
	failed
)

type row struct {
	id     ident.Release
	status status
	text   string
	// waiting names a few of the things that it waits for, and more counts the rest.
	waiting        []workflow.Waiting
	more           int
	after          []*row
	started, ended time.Time
	printed        time.Time
}

// Display is safe for concurrent use.
type Display struct {
	out io.Writer
	// size is nil unless out is a terminal that can be redrawn.
	size   func() (width, height int)
	colour bool
	// strays says what is done about the objects in no release. Start sets it.
	strays string

	mu      sync.Mutex
	rows    []*row
	started time.Time
	drawn   int
	stop    func()
}

// New makes a Display that writes to out. It honours NO_COLOR and TERM=dumb.
func New(out io.Writer) *Display {
	d := &Display{out: out, stop: func() {}}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		d.colour = os.Getenv("NO_COLOR") == ""
		d.size = func() (int, int) {
			if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
				return width, height
			}
			return 80, 24
		}
	}
	return d
}

// Start begins to show a plan's releases. Events before it are not shown.
func (d *Display) Start(p plan.Plan) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.started, d.strays = time.Now(), "taking precautions"
	if p.RemovesStrays() {
		d.strays = "preparing and deleting"
	}
	for _, r := range p.Releases {
		d.row(r.ID)
	}
	for _, edge := range p.Edges {
		d.row(edge.To).after = append(d.row(edge.To).after, d.row(edge.From))
	}
	if d.size == nil {
		return
	}
	ticker, done := time.NewTicker(frameTime), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for {
			select {
			case <-ticker.C:
				d.draw(d.frame(time.Now()))
			case <-done:
				d.draw(nil) // the report that follows says it all
				return
			}
		}
	})
	d.stop = func() {
		ticker.Stop()
		close(done)
		drawing.Wait()
	}
}

// Stop clears the live table, or ends the plain lines.
func (d *Display) Stop() {
	d.stop()
	if d.size == nil {
		fmt.Fprintln(d.out)
	}
}

func (d *Display) row(id ident.Release) *row {
	if i := slices.IndexFunc(d.rows, func(r *row) bool { return r.id == id }); i >= 0 {
		return d.rows[i]
	}
	d.rows = append(d.rows, &row{id: id})
	return d.rows[len(d.rows)-1]
}

// Observe takes an engine's events.
func (d *Display) Observe(e engine.Event) {
	switch {
	case len(e.Notes) > 0:
	case e.Failed:
		d.update(e.Release, failed, "failed: "+e.Cause.Headline())
	case e.Cause != nil:
		d.update(e.Release, active, "retrying: "+e.Cause.Headline())
	case e.LeftRunning:
		d.update(e.Release, removed, "left running")
	case e.Phase == workflow.Removed && e.Release == ident.Cluster:
		d.update(e.Release, removed, "done")
	case e.Phase == workflow.Removed:
		d.update(e.Release, removed, "removed")
	case len(e.Waiting) > 0:
		d.updateWaiting(e.Release, active, "waiting for "+e.WaitingText(), e)
	case e.Phase == workflow.Strays && e.Release == ident.Cluster:
		d.update(e.Release, active, d.strays)
	default:
		d.update(e.Release, active, e.Phase.Doing())
	}
}

// Leftovers shows how far the check in AWS has come.
func (d *Display) Leftovers(sweep workflow.Sweep) {
	switch left := report.Count(sweep.Remaining, "resource") + " left in AWS"; {
	case sweep.Deleting != "":
		d.update(everything, active, left+"; deleting each "+sweep.Deleting)
	case sweep.Remaining > 0:
		d.update(everything, active, left+"; waiting for them to go")
	}
}

func (d *Display) update(id ident.Release, to status, text string) {
	d.updateWaiting(id, to, text, engine.Event{})
}

// updateWaiting also takes from an event what the release waits for.
func (d *Display) updateWaiting(id ident.Release, to status, text string, e engine.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.started.IsZero() {
		return
	}
	now, r := time.Now(), d.row(id)
	if id != everything {
		d.rows = slices.DeleteFunc(d.rows, func(r *row) bool { return r.id == everything })
	}
	if r.status != active {
		r.started = now
	}
	text = report.Plain(text)
	news := text != "" && (text != r.text || now.Sub(r.printed) >= repeatAfter)
	if len(e.Waiting) > 0 && len(r.waiting) > 0 && now.Sub(r.printed) < waitsApart {
		news = false // as many objects go one by one, each would otherwise get its lines
	}
	r.status, r.text, r.ended, r.waiting, r.more = to, text, now, e.Waiting, e.More
	if d.size != nil || !news {
		return
	}
	r.printed = now
	lines := []string{text}
	if len(r.waiting) > 0 {
		lines = nil
		for _, w := range r.waiting {
			lines = append(lines, report.Plain("waiting for "+w.At(now)))
		}
	}
	if r.more > 0 {
		lines[len(lines)-1] += fmt.Sprintf(" and %d more", r.more)
	}
	for _, line := range lines {
		fmt.Fprintf(d.out, "%7s  %s: %s\n", report.Span(now.Sub(d.started)), r.name(), line)
	}
}

func (r *row) name() string {
	if r.id == everything {
		return "all releases"
	}
	return report.Plain(report.ReleaseName(r.id))
}
