package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/test/graphtest"
)

// table is one document of a file in testdata: a cluster, in the form that package graphtest reads, and cases on it.
type table struct {
	// Rule names the rule that the table is about, or else the fault.
	Rule    string
	Cluster map[string]any
	Cases   []testCase
}

type testCase struct {
	Name string
	// With is merged into the table's cluster.
	With map[string]any
	// Run has "all" or the declared releases, and settings as NAME=VALUE. "skip=RELEASE" is that override,
	// and "rollback" keeps the releases that are more than a day old.
	Run      string
	Promised []string
	// Refused lists the objects that could not be patched, and Caller is the caller's user name and groups.
	Refused, Caller []string

	// Want gives decisions as describe words them. Any delete that it leaves out must be of a manifest's object or a record.
	Want map[string]string
	// These are complete lists. A blocker is its code and its object, if it has one. Running has the releases that are left running.
	Blockers, Running, Pause, Anchor, Retain, Unretain []string
	// Says has parts of the blockers' texts.
	Says []string
	// Notes has a part of the note on an object or a release, or "none". The key "-" is for a note on neither.
	Notes map[string]string
	Units map[string]ident.Release
	Via   map[string][]string
}

func (c testCase) build(t *testing.T, cluster map[string]any) (*graph.Model, Request) {
	m := graphtest.BuildDecoded(t, cluster, c.With)
	request := parseRequest(t, c.Run)
	for _, name := range c.Promised {
		request.Promised.Insert(Fingerprint(graphtest.Get(t, m, name)))
	}
	for _, name := range c.Refused {
		request.CannotPatch.Insert(graphtest.Get(t, m, name).ID)
	}
	m.Caller = c.Caller
	return m, request
}

func parseRequest(t testing.TB, text string) Request {
	request := Request{Now: graphtest.Now, Promised: sets.New[string](), CannotPatch: sets.New[ident.Object]()}
	for word := range strings.FieldsSeq(text) {
		switch name, value, isSetting := strings.Cut(word, "="); {
		case word == "all":
			require.NoError(t, request.Settings.Set("Scope", word))
		case word == "rollback":
			request.KeepInstalledBefore = graphtest.Now.AddDate(0, 0, -1)
		case name == "skip":
			request.Overrides.SkipReleases = append(request.Overrides.SkipReleases, ident.Release(value))
		case isSetting:
			require.NoError(t, request.Settings.Set(name, value))
		default:
			id := ident.Release(word)
			request.ChartList = append(request.ChartList, chartlist.Entry{Namespace: id.Namespace(), Name: id.Name()})
		}
	}
	request.Settings = request.Settings.WithDefaults()
	return request
}

// describe gives a decision as, for example, "delete InManifest, orphan, after Widget shop/main", or "nothing".
func describe(m *graph.Model, d *Decision) string {
	if d == nil {
		return "nothing"
	}
	text := map[Verb]string{Keep: "keep ", Delete: "delete ", Await: "await "}[d.Verb] + string(d.Reason.Code)
	if d.Orphan {
		text += ", orphan"
	}
	if d.Detach {
		text += ", detach"
	}
	if d.LeavesDataOn != nil {
		text += ", leave data on " + graphtest.Name(m, d.LeavesDataOn)
	}
	for _, name := range graphtest.Names(m, d.After) {
		text += ", after " + name
	}
	return text
}

// differences lists where a result is not what the case wants.
func (c testCase) differences(t *testing.T, m *graph.Model, r *Result) (found []string) {
	compare := func(what string, want, got any) {
		if fmt.Sprint(want) != fmt.Sprint(got) {
			found = append(found, fmt.Sprintf("%s: want %v, got %v", what, want, got))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Want)) {
		compare(name, c.Want[name], describe(m, r.Decisions[graphtest.Get(t, m, name)]))
	}
	for _, o := range r.Going {
		d, name := r.Decisions[o], graphtest.Name(m, o)
		if d.Verb == Delete && c.Want[name] == "" && d.Reason.Code != InManifest && d.Reason.Code != Record {
			compare(name, "no delete", describe(m, d))
		}
	}
	for name, unit := range c.Units {
		if d := r.Decisions[graphtest.Get(t, m, name)]; d != nil {
			compare("unit of "+name, unit, d.Release)
		}
	}
	for name, via := range c.Via {
		if d := r.Decisions[graphtest.Get(t, m, name)]; d != nil {
			compare("what takes along "+name, via, graphtest.Names(m, d.Via))
		}
	}
	var blockers, said []string
	for _, b := range r.Blockers {
		blockers, said = append(blockers, strings.TrimSpace(string(b.Cause.Code)+" "+b.Cause.Object)), append(said, b.Cause.Detail, b.Cause.Next)
	}
	compare("blockers", c.Blockers, blockers)
	compare("left running", c.Running, slices.Sorted(maps.Keys(r.LeftRunning)))
	taken := map[Measure][]string{}
	for _, precaution := range r.Precautions {
		taken[precaution.Measure] = append(taken[precaution.Measure], graphtest.Name(m, precaution.Object))
	}
	compare("paused", c.Pause, taken[Pause])
	compare("anchored", c.Anchor, taken[Anchor])
	compare("retained", c.Retain, taken[Retain])
	compare("no longer retained", c.Unretain, taken[Unretain])
	for _, part := range c.Says {
		if text := strings.Join(said, "\n"); !strings.Contains(text, part) {
			compare("the blockers' text", part, text)
		}
	}
	for subject, part := range c.Notes {
		if text := notesOn(t, m, r, subject); !strings.Contains(text, part) {
			compare("note on "+subject, part, text)
		}
	}
	return found
}

func notesOn(t *testing.T, m *graph.Model, r *Result, subject string) string {
	if strings.Contains(subject, " ") {
		subject = graphtest.Get(t, m, subject).ID.String()
	}
	var texts []string
	for _, n := range r.Notes {
		if on := slices.DeleteFunc([]string{n.Object, string(n.Release), "-"}, func(s string) bool { return s == "" }); on[0] == subject {
			texts = append(texts, string(n.Kind)+": "+n.Text)
		}
	}
	if len(texts) == 0 {
		return "none"
	}
	return strings.Join(texts, "\n")
}

// assertSound checks what holds for every result: the rules have cut every link to what stays, and every reason can be worded.
func assertSound(t *testing.T, r *Result) {
	for o, d := range r.Decisions {
		assert.NotContains(t, d.Reason.String(), "{", o.ID)
		assert.NotEmpty(t, d.Reason.String(), o.ID)
		if d.Verb != Keep {
			assert.NotEmpty(t, d.Release, o.ID)
		}
	}
	for _, b := range r.Blockers {
		assert.NotContains(t, b.Cause.Detail, "would be deleted with", "only the last check stood between %s and a delete", b.Cause.Object)
	}
}

func TestRules(t *testing.T) {
	for _, table := range graphtest.ReadTables[table](t) {
		for _, c := range table.Cases {
			t.Run(table.Rule+"/"+c.Name, func(t *testing.T) {
				m, request := c.build(t, table.Cluster)
				r := Decide(m, request)
				for _, difference := range c.differences(t, m, r) {
					t.Error(difference)
				}
				assertSound(t, r)
			})
		}
	}
}

// without takes a rule out for the rest of a test.
func without(t *testing.T, name string) {
	whole := Rules
	Rules = slices.DeleteFunc(slices.Clone(whole), func(rule Rule) bool { return rule.Name == name })
	t.Cleanup(func() { Rules = whole })
}

func TestEveryRuleIsNeeded(t *testing.T) {
	tables := graphtest.ReadTables[table](t)
	for _, rule := range Rules {
		t.Run(rule.Name, func(t *testing.T) {
			without(t, rule.Name)
			assert.True(t, slices.ContainsFunc(tables, func(table table) bool {
				return table.Rule == rule.Name && slices.ContainsFunc(table.Cases, func(c testCase) bool {
					m, request := c.build(t, table.Cluster)
					return len(c.differences(t, m, Decide(m, request))) > 0
				})
			}), "no table of its name fails without it")
		})
	}
}

func TestTheLastCheckRefusesWhatAMissingRuleWouldLose(t *testing.T) {
	for rule, cluster := range map[string]string{
		"anchorWhatStays":          "release shop/db: {Widget shop/db: {}}\nPVC shop/rows: {owners: [Widget shop/db]}",
		"keepWhatWouldTakeItAlong": "release shop/db: {Namespace shop: {}}\nPVC shop/rows: {}",
		"retainVolumes":            "release shop/db: {PVC shop/rows: {}}\nPV rows: {claim: PVC shop/rows, driver: disks.test, keep: true}",
	} {
		t.Run(rule, func(t *testing.T) {
			without(t, rule)
			blockers := Decide(graphtest.Build(t, cluster), parseRequest(t, "all")).Blockers
			require.Len(t, blockers, 1)
			assert.Contains(t, blockers[0].Cause.Detail, "would be deleted with")
		})
	}
}
