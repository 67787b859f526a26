package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/lists"
)

// byObstacle groups what is stuck by the finalizer and its controller, or by why a hook cannot run.
func byObstacle(stuck []Stuck) [][]Stuck {
	return lists.GroupBy(stuck, func(s Stuck) Stuck {
		return Stuck{Finalizer: s.Finalizer, Controller: s.Controller, Down: s.Down, Hook: s.Hook}
	})
}

// obstacle says what is in the object's way.
func (s Stuck) obstacle() string {
	switch {
	case s.Hook != "":
		return "A hook cannot run, since " + s.Hook
	case s.Controller != "":
		return fmt.Sprintf("Held by %s (%s has %s pods ready)", s.Finalizer, s.Controller, s.Ready)
	case s.Down:
		return fmt.Sprintf("Held by %s (nothing serves it)", s.Finalizer)
	}
	return "Held by " + s.Finalizer
}

// stuckText lists every object that is stuck or will be.
func (r Report) stuckText() string {
	if len(r.Stuck) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("\nAll that is stuck, or will be\n")
	for _, group := range byObstacle(r.Stuck) {
		fmt.Fprintf(&b, "  %s\n", Plain(group[0].obstacle()))
		for _, s := range group {
			line := subjectOf(s.Object, s.Release)
			if !s.Deleting && s.Hook == "" {
				line += ", when its turn comes"
			}
			fmt.Fprintf(&b, "  - %s\n", Plain(line))
		}
	}
	if r.MoreStuck > 0 {
		fmt.Fprintf(&b, "  And %d more, which did not fit in this report.\n", r.MoreStuck)
	}
	return b.String()
}

// stuckLines is the same in brief, with a line for each obstacle.
func (r Report) stuckLines() []string {
	var lines []string
	for _, group := range byObstacle(r.Stuck) {
		objects := make([]string, len(group))
		for i, s := range group {
			objects[i] = s.Object
		}
		more := 0
		if len(group) == len(r.Stuck) { // with several obstacles it is not known which the rest belong to
			more = r.MoreStuck
		}
		lines = append(lines, fmt.Sprintf("%s: %s.", group[0].obstacle(), Some(objects, more)))
	}
	return lines
}

// withoutListed drops from a cause the other objects that the list of what is stuck names anyway.
func (r Report) withoutListed(c Cause) Cause {
	unlisted := func(object string) bool {
		return !slices.ContainsFunc(r.Stuck, func(s Stuck) bool { return s.Object == object })
	}
	if len(c.Others) > 0 && r.MoreStuck == 0 && !slices.ContainsFunc(c.Others, unlisted) {
		c.Others, c.More = nil, 0
	}
	return c
}
