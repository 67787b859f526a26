package stack

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// Text is the status for a terminal. Unless it is verbose, a report's repeated notes are folded.
func (s Status) Text(verbose bool) string {
	var b strings.Builder
	line(&b, "Stack", s.Stack+", "+s.StackStatus)
	for _, f := range s.Fences {
		line(&b, "Fence", f.String())
	}
	for _, t := range s.Teardowns {
		b.WriteString("\n")
		t.write(&b, s, verbose)
	}
	if len(s.Teardowns)+len(s.Failures) == 0 && s.StackStatus != "DELETE_COMPLETE" {
		line(&b, "Teardown", "none. To empty its cluster and delete it, run `helm-teardown destroy --stack "+s.Stack+"`")
	}
	s.writeFailures(&b)
	if len(s.Problems) > 0 {
		b.WriteString("\nCould not read\n")
	}
	for _, problem := range s.Problems {
		fmt.Fprintf(&b, "  %s\n", problem)
	}
	return b.String()
}

func (t TeardownStatus) write(b *strings.Builder, s Status, verbose bool) {
	line(b, "Cluster", t.Cluster)
	t.Setup.write(b)
	e := t.Execution
	switch {
	case e.Running():
		line(b, "Execution", fmt.Sprintf("%s, RUNNING since %s", e.Name, clock(e.Started)))
	case e != nil:
		line(b, "Execution", fmt.Sprintf("%s, %s at %s", e.Name, e.Status, clock(e.Stopped)))
	case t.Report != nil:
		line(b, "Execution", fmt.Sprintf("%s, ended at %s", t.Report.Run, clock(t.Report.Finished)))
	case len(s.Problems) == 0:
		line(b, "Execution", "none: no teardown has started")
	}
	if e != nil {
		line(b, "Step", e.Step)
	}
	if e != nil || t.Report != nil {
		line(b, "Console", t.Console)
	}
	if e != nil {
		e.write(b, s.At)
	}
	if t.Report != nil && verbose {
		b.WriteString("\n" + t.Report.Verbose())
	} else if t.Report != nil {
		b.WriteString("\n" + t.Report.Text())
	}
	if t.Sweep != nil {
		b.WriteString("\n" + t.sweepText())
	}
	if !t.Overrides.Empty() {
		b.WriteString("\nOverrides for the next delete\n")
	}
	for _, note := range t.Overrides.Notes() {
		fmt.Fprintf(b, "  %s\n", note)
	}
}

// sweepText leaves out the notes that the teardown's report has already given.
func (t TeardownStatus) sweepText() string {
	sweep := *t.Sweep
	if t.Report != nil {
		sweep.Notes = slices.DeleteFunc(slices.Clone(sweep.Notes), func(n report.Note) bool { return slices.Contains(t.Report.Notes, n) })
	}
	return sweep.Text()
}

func (e *Execution) write(b *strings.Builder, now time.Time) {
	if !e.Running() {
		now = e.Stopped
	}
	if e.Cause != "" {
		b.WriteString("\n")
	}
	for text := range strings.Lines(e.Cause) {
		b.WriteString(strings.TrimSpace(report.Plain(text)) + "\n")
	}
	if len(e.Releases) > 0 {
		b.WriteString("\nReleases\n")
	}
	width := 0
	for _, r := range e.Releases {
		width = max(width, len(report.ReleaseName(r.Release)))
	}
	for _, r := range e.Releases {
		fmt.Fprintf(b, "  %-*s  %s\n", width, report.Plain(report.ReleaseName(r.Release)), r)
		for _, wait := range r.Waits(now) {
			fmt.Fprintf(b, "    %s\n", wait)
		}
	}
}

// Waits says what the release waits for in the cluster, a line for each object.
func (r Release) Waits(now time.Time) (lines []string) {
	for _, w := range r.Waiting {
		lines = append(lines, report.Plain("waiting for "+w.At(now)))
	}
	if r.MoreWaiting > 0 {
		lines = append(lines, fmt.Sprintf("and for %d more", r.MoreWaiting))
	}
	return lines
}

// String is where the release stands, on one line.
func (r Release) String() string {
	text := workflow.Phase(r.Phase).Doing()
	if r.Release == ident.Cluster && r.Phase == string(workflow.Removed) {
		text = "done"
	}
	var earlier []string
	for _, id := range r.WaitingFor {
		earlier = append(earlier, report.ReleaseName(id))
	}
	if len(earlier) > 0 {
		text += " for " + report.Some(earlier, 0)
	}
	if r.Cause != nil {
		text += " (" + r.Cause.Headline() + ")"
	}
	return report.Plain(text)
}

// String says whether the fence is up, on one line.
func (f Fence) String() string {
	where := f.Parameter + " in " + f.Region
	if !f.Up {
		return report.Plain(where + " is down")
	}
	return report.Plain(fmt.Sprintf("%s is up since %s, raised for %.80s", where, clock(f.Since), f.Execution))
}

func line(b *strings.Builder, label, value string) {
	if value != "" {
		fmt.Fprintf(b, "%-10s %s\n", label, report.Plain(value))
	}
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
