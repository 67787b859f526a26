package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// MaxReason bounds Reason after JSON escaping. With what iscomplete adds, that stays under 2,000 bytes,
// and with the Provider framework's stack trace under CloudFormation's 4,096.
const MaxReason = 1700

const (
	maxLine    = 330
	maxOpening = 450
)

// Reason is the report for CloudFormation: the first cause in full, what else is stuck and the other causes
// as far as they fit, the tally, the next step, and the command that bypasses the causes.
func (r Report) Reason() string {
	if r.Succeeded {
		return r.tally()
	}
	causes := fold(r.Causes)
	closing := []string{Clip(r.tally(), maxLine), Clip(r.next(causes[0]), maxLine) + r.pointer()}
	closing = append(closing, r.bypassLines()...)
	room := MaxReason - JSONSize("\n"+strings.Join(closing, "\n")+"\nAnd 1000 more causes.")

	var lines []string
	add := func(line string) bool {
		size := JSONSize(line + "\n")
		if size > room {
			return false
		}
		lines, room = append(lines, line), room-size
		return true
	}
	add(Clip(causes[0].Headline(), min(maxOpening, room-JSONSize("\n"))))
	for _, line := range r.withoutListed(causes[0]).Evidence() {
		add(Clip(line, maxLine))
	}
	if len(r.Stuck) > 1 || len(r.Stuck) == 1 && r.Stuck[0].Object != causes[0].Object {
		for _, line := range r.stuckLines() {
			add(Clip(line, 2*maxLine))
		}
	}
	for i, cause := range causes[1:] {
		if !add(Clip("Also "+cause.Headline(), maxLine)) {
			lines = append(lines, "And "+Count(len(causes)-1-i, "more cause")+".")
			break
		}
	}
	return strings.Join(append(lines, closing...), "\n")
}

// fold merges the causes that share a root: the same code, the same controller at fault and the same advice.
func fold(causes []Cause) []Cause {
	var roots []Cause
	for _, c := range causes {
		i := slices.IndexFunc(roots, func(root Cause) bool {
			return c.ServedBy != "" && root.Code == c.Code && root.ServedBy == c.ServedBy && root.Next == c.Next
		})
		if i < 0 {
			roots = append(roots, c)
			continue
		}
		root := &roots[i]
		root.Others = slices.Concat(root.Others, []string{cmp.Or(c.Object, string(c.Release))}, c.Others)
		root.More += c.More
		root.HoldsBack = slices.Concat(root.HoldsBack, c.HoldsBack)
	}
	return roots
}

// Headline is the cause in one sentence, code first.
func (c Cause) Headline() string {
	subject := subjectOf(c.Object, c.Release)
	if c.Release != "" && c.Object == "" {
		subject += ":"
	}
	return Plain(fmt.Sprintf("%s: %s.", c.Code, strings.TrimRight(strings.TrimSpace(subject+" "+c.Detail), ".:")))
}

// Evidence is what else is known about the cause, a sentence each.
func (c Cause) Evidence() []string {
	var lines []string
	if len(c.Finalizers) > 0 {
		line := "It is held by " + Some(c.Finalizers, 0)
		if c.ServedBy != "" {
			line += ", served by " + string(c.ServedBy)
		}
		if c.Ready != "" {
			line += " (" + c.Ready + " ready)"
		}
		lines = append(lines, Plain(line)+".")
	}
	if c.Event != "" {
		lines = append(lines, "Latest warning: "+Plain(c.Event))
	}
	if len(c.Others)+c.More > 0 {
		lines = append(lines, "Likewise: "+Plain(Some(c.Others, c.More))+".")
	}
	return lines
}

// Advice is what to do about the cause, worded to go before "and try again".
func (c Cause) Advice() string {
	return Plain(cmp.Or(c.Next, advice[c.Code], "look the code up in the runbook"))
}

func (r Report) tally() string {
	total := len(r.Removed) + len(r.LeftRunning) + len(r.Remaining) + len(r.HeldBack)
	if slices.Contains(r.Remaining, ident.Cluster) { // which is no release
		total--
	}
	line := fmt.Sprintf("%d of %s removed.", len(r.Removed), Count(total, "release"))
	if total == 0 && r.Succeeded {
		line = "There was no release to remove."
	} else if total == 0 {
		line = "No release was removed."
	}
	if len(r.LeftRunning) > 0 {
		line += fmt.Sprintf(" %d left running.", len(r.LeftRunning))
	}
	if len(r.HeldBack) > 0 {
		names := make([]string, len(r.HeldBack))
		for i, release := range r.HeldBack {
			names[i] = release.Name()
		}
		line += " Held back: " + Some(names, 0) + "."
	}
	return line
}

func (r Report) next(c Cause) string {
	if c.Code == NotAStackDelete { // which is not to be tried again
		return "Next: " + c.Advice() + "."
	}
	if r.StackID == "" {
		return "Next: " + c.Advice() + " and run this again."
	}
	return "Next: " + c.Advice() + " and delete the stack again."
}

func (r Report) pointer() string {
	if r.StackID == "" {
		return ""
	}
	return " More: helm-teardown status --stack " + Clip(StackName(r.StackID), 128)
}

// StackName takes the name out of a stack's id, which is arn:...:stack/NAME/UUID.
func StackName(id string) string {
	if parts := strings.Split(id, "/"); len(parts) > 1 {
		return parts[1]
	}
	return id
}
