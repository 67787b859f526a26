package plan

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/test/graphtest"
)

func TestTables(t *testing.T) {
	for _, table := range graphtest.ReadTables[table](t) {
		for _, c := range table.Cases {
			t.Run(table.Rule+"/"+c.Name, func(t *testing.T) {
				p := c.plan(t, table.Cluster)
				if found := c.differences(t, p); len(found) > 0 {
					t.Errorf("%s\n\nThe first plan:\n%s", strings.Join(found, "\n"), transcript(p))
				}
			})
		}
	}
}

func TestEveryRuleHasACaseThatFailsWithoutIt(t *testing.T) {
	tables, all := graphtest.ReadTables[table](t), orderRules
	t.Cleanup(func() { orderRules = all })
	for i, rule := range all {
		name := strings.TrimPrefix(path.Ext(runtime.FuncForPC(reflect.ValueOf(rule).Pointer()).Name()), ".")
		orderRules = slices.Delete(slices.Clone(all), i, i+1)
		missed := slices.ContainsFunc(tables, func(table table) bool {
			return table.Rule == name && slices.ContainsFunc(table.Cases, func(c testCase) bool {
				return len(c.differences(t, c.plan(t, table.Cluster))) > 0
			})
		})
		assert.True(t, missed, "no case of the rule %s fails without it", name)
	}
}

// differences lists where a plan, and its rehearsal, are not what the case wants.
func (c testCase) differences(t *testing.T, p Plan) (found []string) {
	for what, lists := range map[string][2]*[]string{"edges": {c.Edges, new(edgesOf(p))}, "now": {c.Now, new(readyNow(p))}} {
		if want, got := lists[0], lists[1]; want != nil && !slices.Equal(slices.Sorted(slices.Values(*want)), *got) {
			found = append(found, fmt.Sprintf("%s: want %q, got %q", what, *want, *got))
		}
	}
	text := transcript(p)
	found = append(found, missing(text, c.Says)...)
	for _, part := range c.Omits {
		if strings.Contains(text, part) {
			found = append(found, "it says: "+part)
		}
	}
	return append(found, c.differencesOfRun(rehearse(t, p, c.Holds))...)
}

func missing(text string, parts []string) (found []string) {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			found = append(found, "it does not say: "+part)
		}
	}
	return found
}

func (c testCase) differencesOfRun(r *rehearsal) (found []string) {
	for _, step := range r.unplanned {
		found = append(found, "no action for the step "+step)
	}
	text := transcript(r.last)
	if stuck := len(r.last.Releases) > 0; stuck != (len(c.Stuck) > 0) || len(missing(text, c.Stuck)) > 0 {
		found = append(found, "the last plan:\n"+text)
	}
	for _, event := range c.Never {
		if r.began[event] > 0 {
			found = append(found, "it happened: "+event)
		}
	}
	for _, chain := range c.Order {
		if !r.follows(chain) {
			found = append(found, fmt.Sprintf("not %s\n\tbegan: %v\n\tended: %v", chain, r.began, r.ended))
		}
	}
	return found
}

func (r *rehearsal) follows(chain string) bool {
	var earlier []string
	for stage := range strings.SplitSeq(chain, " < ") {
		events := strings.Split(stage, " = ")
		began := r.began[events[0]]
		if began == 0 || slices.ContainsFunc(events, func(event string) bool { return r.began[event] != began }) {
			return false
		}
		if slices.ContainsFunc(earlier, func(event string) bool { return r.ended[event] == 0 || r.ended[event] >= began }) {
			return false
		}
		earlier = events
	}
	return true
}

func edgesOf(p Plan) (lines []string) {
	for _, e := range p.Edges {
		lines = append(lines, fmt.Sprintf("%s > %s %s", e.From, e.To, e.Strength))
	}
	return slices.Sorted(slices.Values(lines))
}

// readyNow leaves out the admission policy, which every plan for a whole cluster begins with.
func readyNow(p Plan) (lines []string) {
	for _, r := range p.Releases {
		for _, s := range r.Steps {
			name := s.ID.String()
			if target := s.Change().Target; target != nil {
				name = graphtest.Name(p.Model(), target)
			}
			if !s.IsJournal() && s.Verb != Enforce {
				lines = append(lines, string(s.Verb)+" "+name)
			}
		}
		for _, w := range r.Waits {
			lines = append(lines, "wait "+p.Describe(w).For)
		}
	}
	return slices.Sorted(slices.Values(lines))
}

// transcript is all that a plan can tell a user, a line for each thing.
func transcript(p Plan) string {
	var lines []string
	add := func(format string, values ...any) {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf(format, values...)), " "))
	}
	for _, e := range p.Edges {
		add("edge: %s > %s: %s", e.From, e.To, e.Reason)
	}
	for _, c := range p.Refusals {
		add("refusal: %s %s %s; others %v", c.Code, c.Object, c.Detail, c.Others)
	}
	for _, n := range slices.Concat(p.Notes, p.Obstacles) {
		add("%s: %s %s %s", n.Kind, n.Release, n.Object, n.Text)
	}
	for _, n := range p.Volumes() {
		add("volume: %s", n.Text)
	}
	for _, a := range p.Actions {
		add("action: %s %s with %s: %s", a.Verb, a.Object, a.Release, a.Reason)
	}
	for _, r := range p.Removals {
		add("removal: %s", r.Object)
	}
	for _, s := range p.Stuck() {
		add("stuck: %s on %s, deleting %t, down %t", s.Object, s.Finalizer, s.Deleting, s.Down)
	}
	add("cloud: going %v, held %v, pools %v, volumes %v", p.Cloud.Going, p.Cloud.Held, p.Cloud.HeldNodePools, p.Cloud.Volumes)
	for _, r := range p.Releases {
		add("release: %s in phase %q, held by %s", r.ID, r.Phase, r.HeldBy)
		for _, s := range r.Steps {
			add("step: %s %s %s", s.Verb, s.ID, s.Note.Text)
		}
		if len(r.Waits) > 0 {
			c, _ := p.Explain(r)
			worst := p.Ranked(r)[0]
			add("cause: %s %s %s; others %v; next: %s", c.Code, c.Object, c.Detail, c.Others, c.Next)
			add("outlook: %s final %t, hopeless %t", r.ID, worst.Final, p.Hopeless(worst))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}
