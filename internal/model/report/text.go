package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

var sections = []struct {
	kind  NoteKind
	title string
}{
	{Overridden, "Overrides"},
	{Changed, "Also changed"},
	{Kept, "Kept on purpose"},
	{Unchecked, "Could not check"},
	{Warning, "Warnings"},
}

// Text is the whole report for a terminal.
func (r Report) Text() string {
	var b strings.Builder
	verdict := "failed after"
	if r.Succeeded {
		verdict = "succeeded in"
	}
	fmt.Fprintf(&b, "Teardown %s %s. %s\n", verdict, Span(r.Finished.Sub(r.Started)), Plain(r.tally()))
	for _, cause := range fold(r.Causes) {
		fmt.Fprintf(&b, "\n%s\n", cause.Headline())
		for _, line := range cause.Evidence() {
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
	if len(r.Removed) > 0 {
		b.WriteString("\nRemoved\n")
		table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		for _, gone := range r.Removed {
			fmt.Fprintf(table, "  %s\t%s\n", Plain(string(gone.Release)), Span(time.Duration(gone.Seconds*float64(time.Second))))
		}
		table.Flush()
	}
	writeReleases(&b, "Remaining", r.Remaining)
	writeReleases(&b, "Held back", r.HeldBack)
	b.WriteString(NotesText(r.Notes))
	if r.OmittedNotes > 0 {
		fmt.Fprintf(&b, "\n%s did not fit here: see the worker's log.\n", Count(r.OmittedNotes, "more note"))
	}
	return b.String()
}

func writeReleases(b *strings.Builder, title string, releases []ident.Release) {
	if len(releases) > 0 {
		fmt.Fprintf(b, "\n%s\n", title)
	}
	for _, release := range releases {
		fmt.Fprintf(b, "  %s\n", Plain(string(release)))
	}
}

// NotesText lists notes under a heading for each kind, each heading after a blank line.
func NotesText(notes []Note) string {
	var b strings.Builder
	for _, section := range sections {
		heading := "\n" + section.title + "\n"
		for _, note := range notes {
			if note.Kind == section.kind {
				fmt.Fprintf(&b, "%s  %s\n", heading, note)
				heading = ""
			}
		}
	}
	return b.String()
}

// String is the note on one line.
func (n Note) String() string {
	subject := n.Object
	switch {
	case n.Release != "" && subject != "":
		subject += " (release " + string(n.Release) + ")"
	case n.Release != "":
		subject = "Release " + string(n.Release)
	case subject == "":
		return Plain(n.Text)
	}
	return Plain(subject + ": " + n.Text)
}
