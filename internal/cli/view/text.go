package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/handler/cloud"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// page is a plan's text as it is being written.
type page struct {
	Plan
	strings.Builder
	verbose bool
	// folded is set once something has been counted and not named.
	folded bool
}

// Text is the plan for a terminal: what cannot be undone, the order, what stays, and last what is in the way.
// Unless it is verbose, it says once what several objects or releases have in common.
func (p Plan) Text(verbose bool) string {
	w := &page{Plan: p, verbose: verbose}
	w.line("Cluster %s (%s)", p.Cluster, p.Where)
	w.line("Scope %s, strays %s, data %s", p.Settings.Scope, p.Settings.Strays, p.Settings.Data)
	if p.Settings.Ephemeral {
		w.line("Ephemeral: its log groups and DNS records go too, once the cluster has gone")
	}
	w.WriteString(report.NotesText(p.Overrides))
	if len(p.Why) > 0 {
		w.section("Why", p.Why)
		return w.String() + p.TroubleText()
	}
	w.section("Data in AWS that is deleted once the cluster has gone", w.resources(p.outliving(p.AWS.Disposable)))
	w.writeActions()
	w.writeOrder()
	w.WriteString(report.NotesText(w.fold(slices.Concat(p.Notes, p.AWS.Notes))))
	atTheEnd := "checked at the end"
	if p.Settings.Leftovers == settings.LeftoversDelete {
		atTheEnd = "deleted at the end if still there"
	}
	w.section("In AWS, to go with their objects ("+atTheEnd+")", w.resources(lists.Only(p.AWS.Controllers, isNotHeld)))
	w.section("In AWS, in use by something that stays", w.resources(lists.Only(p.AWS.Controllers, isHeld)))
	w.section("In AWS, for the sweep to remove once the cluster has gone", w.resources(lists.Only(p.AWS.Sweep, p.isOnlySwept)))
	w.section("In AWS, goes on costing money", w.resources(p.outliving(p.AWS.Costs)))
	if w.folded {
		w.line("")
		w.line("This is a summary. --verbose names everything, and --why OBJECT gives reasons.")
	}
	return w.String() + p.TroubleText()
}

// TroubleText says what is in the way, and what would be refused. It is empty if the teardown would work.
func (p Plan) TroubleText() string {
	w := &page{Plan: p}
	var obstacles, refusals []string
	for _, note := range p.Obstacles {
		obstacles = append(obstacles, note.String())
	}
	for _, cause := range p.Refusals {
		refusals = append(refusals, cause.Headline())
		for _, line := range cause.Evidence() {
			refusals = append(refusals, "  "+line)
		}
		refusals = append(refusals, "  Next: "+strings.TrimSuffix(cause.Advice(), ",")+".")
	}
	w.section("In the way: a teardown would begin, and get stuck on this", obstacles)
	w.section("Refused: a teardown would stop here, before its first change", refusals)
	return w.String()
}

func (w *page) line(format string, args ...any) {
	w.WriteString(report.Plain(fmt.Sprintf(format, args...)) + "\n")
}

// section writes nothing if there are no lines.
func (w *page) section(title string, lines []string) {
	if len(lines) > 0 {
		w.WriteString("\n" + title + "\n")
	}
	for _, line := range lines {
		w.line("  %s", line)
	}
}

func (w *page) fold(notes []report.Note) []report.Note {
	if w.verbose {
		return notes
	}
	folded := report.Fold(notes)
	w.folded = w.folded || len(folded) < len(notes)
	return folded
}

// isOnlySwept is false for what is already listed as going with its object.
func (p Plan) isOnlySwept(r cloud.Resource) bool {
	return !slices.ContainsFunc(p.AWS.Controllers, func(listed cloud.Resource) bool { return listed.ID == r.ID && !listed.Held })
}

func isHeld(r cloud.Resource) bool    { return r.Held }
func isNotHeld(r cloud.Resource) bool { return !r.Held }

// balancerARN finds the name in the ARN of a load balancer or a target group, which no terminal's line would hold.
var balancerARN = regexp.MustCompile(`^arn:.*:elasticloadbalancing:.*/([^/]+)/[^/]+$`)

// resources gives a line for each, or one for a whole kind if that has many.
func (w *page) resources(resources []cloud.Resource) (lines []string) {
	for _, kind := range lists.GroupBy(resources, func(r cloud.Resource) leftover.Kind { return r.Kind }) {
		if !w.verbose && len(kind) > maxApart {
			w.folded = true
			lines = append(lines, report.Count(len(kind), string(kind[0].Kind))+sizeOf(kind...)+namesOf(kind))
			continue
		}
		for _, r := range kind {
			if !w.verbose {
				r.ID = balancerARN.ReplaceAllString(r.ID, "$1")
			}
			line := r.String() + sizeOf(r)
			if r.For != "" {
				line += ", for " + r.For
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// namesOf says what resources were made for, if that is known for all. That tells a reader more than an ARN.
func namesOf(resources []cloud.Resource) string {
	var purposes []string
	for _, r := range resources {
		if r.For == "" {
			return ": " + report.Some(leftover.IDs(resources), 0)
		}
		purposes = append(purposes, r.For)
	}
	slices.Sort(purposes)
	return ", for " + report.Some(slices.Compact(purposes), 0)
}

func sizeOf(resources ...cloud.Resource) string {
	var total int64
	for _, r := range resources {
		if r.SizeBytes != nil {
			total += *r.SizeBytes
		}
	}
	if total <= 0 {
		return ""
	}
	return " (" + humanize.IBytes(uint64(total)) + ")"
}
