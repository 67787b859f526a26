package stackcmd

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	smithytime "github.com/aws/smithy-go/time"
	"github.com/mitchellh/go-wordwrap"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
)

// leftoversVersion is the format of the command's JSON.
const leftoversVersion = 1

// The text fits a terminal of so many columns, except for ARNs and commands.
const (
	columns      = 80
	continuation = "\n    "
)

// leftoversResult is one look at a cluster's leftovers, before or after deleting.
type leftoversResult struct {
	leftover.Outcome
	subject subject
	// chosen holds the ids that --delete is to remove.
	chosen []string
	// more holds notes that end the text.
	more []report.Note
}

func (r leftoversResult) isChosen(resource leftover.Resource) bool {
	return slices.Contains(r.chosen, resource.ID)
}

func (r leftoversResult) notes() []report.Note {
	if r.subject.unreadable == nil {
		return r.Unchecked
	}
	text := "What the cluster still uses, so some of these may be no leftovers: " + report.Clip(r.subject.unreadable.Error(), report.MaxText)
	return append(slices.Clone(r.Unchecked), report.Note{Kind: report.Unchecked, Text: text})
}

func (r leftoversResult) failed() bool {
	return len(r.notes()) > 0 || slices.ContainsFunc(r.Resources, r.isChosen)
}

// The sections of the text, after those for what was deleted and what was to be.
const (
	sectionLeft     = "Leftovers"
	sectionCosts    = "Still costs money"
	sectionInUse    = "In use, so it stays"
	sectionYourself = "In the way, and for you to remove"
)

func sectionOf(resource leftover.Resource) string {
	switch class := resource.Kind.Class(); {
	case resource.Foreign, class == leftover.Attached:
		return sectionYourself
	case class == leftover.Data:
		return sectionCosts
	case resource.Held:
		return sectionInUse
	}
	return sectionLeft
}

// text lists what was chosen for deletion, and is still there, under that title.
func (r leftoversResult) text(chosenTitle string) string {
	const deleted = "Deleted"
	lines := map[string][]string{}
	for _, resource := range r.Deleted {
		lines[deleted] = append(lines[deleted], entry(resource.String(), resource.Origin()))
	}
	for _, resource := range r.Resources {
		section, line := sectionOf(resource), entry(resource.String(), resource.Origin())
		if resource.Held || resource.Going || r.Failed(resource) {
			line = entry(resource.String(), r.Explain(resource))
		}
		if section == sectionYourself { // a command is never broken, so that it can be pasted
			line += continuation + report.Plain(resource.Command(r.subject.region))
		}
		if r.isChosen(resource) {
			section = chosenTitle
		}
		lines[section] = append(lines[section], line)
	}

	var b strings.Builder
	state := "still exists"
	if r.subject.Gone {
		state = "does not exist"
	}
	fmt.Fprintf(&b, "Cluster %s in %s %s.\n", report.Plain(r.subject.Name), r.subject.region, state)
	for _, title := range []string{deleted, chosenTitle, sectionLeft, sectionCosts, sectionInUse, sectionYourself} {
		if len(lines[title]) > 0 {
			fmt.Fprintf(&b, "\n%s\n", title)
		}
		for _, line := range lines[title] {
			fmt.Fprintln(&b, line)
		}
	}
	notes := slices.Concat(r.notes(), r.more)
	if len(r.Resources)+len(notes) == 0 {
		nothing := "Nothing"
		if len(r.Deleted) > 0 {
			nothing = "Nothing more"
		}
		fmt.Fprintf(&b, "\n%s of it was found in this account and region.\n", nothing)
	}
	return b.String() + report.NotesText(notes)
}

// entry is one resource in a list. If it does not fit on a line, what is said of it goes on lines of its own.
func entry(subject, detail string) string {
	subject, detail = report.Plain(subject), report.Plain(detail)
	if line := "  " + subject + " " + detail; len(line) <= columns {
		return line
	}
	lines := strings.Split(wordwrap.WrapString(detail, uint(columns-len(continuation))), "\n")
	return "  " + subject + continuation + strings.Join(lines, continuation)
}

// deleteProgress says what --delete is doing.
type deleteProgress struct {
	out io.Writer
	// waited is when it last said that it is waiting.
	waited time.Time
}

func (p *deleteProgress) tried(resource leftover.Resource, err error) {
	if err != nil {
		fmt.Fprintln(p.out, entry(resource.String(), "was refused: "+awsx.Explain(err)))
	} else {
		fmt.Fprintln(p.out, entry(resource.String(), "is being deleted"))
	}
}

func (p *deleteProgress) pause(ctx context.Context, d time.Duration) bool {
	if time.Since(p.waited) >= time.Minute {
		p.waited = time.Now()
		fmt.Fprintln(p.out, "  Waiting for AWS")
	}
	return smithytime.SleepWithContext(ctx, d) == nil
}

// listedResource is a resource in JSON.
type listedResource struct {
	leftover.Resource
	Class   leftover.Class `json:"class"`
	State   string         `json:"state"`
	Command string         `json:"command"`
}

func (r leftoversResult) print(w io.Writer, output string) error {
	if output != "json" {
		_, err := io.WriteString(w, r.text("Could not be deleted"))
		return err
	}
	resources := []listedResource{}
	for _, resource := range r.Resources {
		resources = append(resources, listedResource{resource, resource.Kind.Class(), r.Explain(resource), resource.Command(r.subject.region)})
	}
	return terminal.PrintJSON(w, struct {
		Version       int                 `json:"version"`
		Cluster       string              `json:"cluster"`
		Region        string              `json:"region"`
		ClusterExists bool                `json:"clusterExists"`
		Resources     []listedResource    `json:"resources"`
		Deleted       []leftover.Resource `json:"deleted,omitempty"`
		Notes         []report.Note       `json:"notes,omitempty"`
	}{leftoversVersion, r.subject.Name, r.subject.region, !r.subject.Gone, resources, r.Deleted, r.notes()})
}
