package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// Text is the report for a terminal, with repeated notes folded.
func (r Report) Text() string {
	folded := Fold(r.Notes)
	if len(folded) < len(r.Notes) {
		return r.text(folded, "\nRepeated notes are folded. --verbose names every object.\n")
	}
	return r.Verbose()
}

// Verbose is Text with a line for every note.
func (r Report) Verbose() string { return r.text(r.Notes, "") }

func (r Report) text(notes []Note, afterNotes string) string {
	var b strings.Builder
	verdict := "failed after"
	if r.Succeeded {
		verdict = "succeeded in"
	}
	fmt.Fprintf(&b, "Teardown %s %s. %s\n", verdict, Span(r.Finished.Sub(r.Started)), Plain(r.tally()))
	for _, cause := range fold(r.Causes) {
		fmt.Fprintf(&b, "\n%s\n", cause.Headline())
		for _, line := range r.withoutListed(cause).Evidence() {
			fmt.Fprintf(&b, "  %s\n", line)
		}
		if len(cause.HoldsBack) > 0 {
			fmt.Fprintf(&b, "  It holds back %s.\n", Plain(Some(cause.HoldsBack, 0)))
		}
		if cause.Exact != "" && len(cause.Finalizers) > 0 {
			fmt.Fprintf(&b, "  Exact name: %s\n", Plain(cause.Exact))
		}
		fmt.Fprintf(&b, "  %s\n", r.next(cause))
	}
	b.WriteString(r.stuckText())
	if len(r.Removed) > 0 {
		b.WriteString("\nRemoved\n")
		table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		for _, gone := range r.Removed {
			fmt.Fprintf(table, "  %s\t%s\n", Plain(string(gone.Release)), Span(time.Duration(gone.Seconds*float64(time.Second))))
		}
		table.Flush()
	}
	writeReleases(&b, "Left running", r.LeftRunning)
	writeReleases(&b, "Remaining", r.Remaining)
	writeReleases(&b, "Held back", r.HeldBack)
	b.WriteString(NotesText(notes) + afterNotes)
	if r.OmittedNotes > 0 {
		fmt.Fprintf(&b, "\n%s did not fit here: see the worker's log.\n", Count(r.OmittedNotes, "more note"))
	}
	return b.String() + r.bypassText()
}

func writeReleases(b *strings.Builder, title string, releases []ident.Release) {
	if len(releases) > 0 {
		fmt.Fprintf(b, "\n%s\n", title)
	}
	for _, release := range releases {
		fmt.Fprintf(b, "  %s\n", Plain(ReleaseName(release)))
	}
}

// ReleaseName is a release's id, or says what ident.Cluster stands for.
func ReleaseName(release ident.Release) string {
	if release == ident.Cluster {
		return "objects in no release"
	}
	return string(release)
}

// subjectOf names an object with its release. Either may be empty.
func subjectOf(object string, release ident.Release) string {
	switch {
	case release == "":
		return object
	case object == "":
		return "Release " + string(release)
	case release == ident.Cluster:
		return object + " (in no release)"
	}
	return object + " (release " + string(release) + ")"
}
