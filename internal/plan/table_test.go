package plan

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/test/graphtest"
)

// table is one document of a file in testdata: a cluster, in the form that package graphtest reads, and cases on it.
type table struct {
	// Rule names the entry of orderRules that the table is about, or else its subject.
	Rule    string
	Cluster map[string]any
	Cases   []testCase
}

// testCase is a request and what should come of it. A list that is left out is not checked.
type testCase struct {
	Name string
	// With is merged into the table's cluster.
	With map[string]any
	// Run is read by parseRequest. It is "all" by default.
	Run string
	// Newer lists objects that were made after the rest, oldest first. Resisting lists those whose delete was refused.
	Newer, Resisting []string
	// Holds lists, for an object, those that keep it terminating for as long as they are there.
	Holds map[string][]string

	// Edges and Now are complete lists for the first plan. An edge is "FROM > TO strength". Now has the steps as a
	// verb and an object, but not the writes to a journal, and the waits as "wait" and what Describe says.
	Edges, Now *[]string
	// Says and Omits have parts of lines of the first plan's transcript.
	Says, Omits []string

	// Order has chains of a rehearsal's events, such as "A < B = C": A has ended before B begins, and C begins with B.
	Order []string
	// Never lists events that must not happen.
	Never []string
	// Stuck has parts of the transcript of the plan on which the rehearsal gets stuck. Without it, that has to finish.
	Stuck []string
}

func (c testCase) plan(t *testing.T, cluster map[string]any) Plan {
	m := graphtest.BuildDecoded(t, cluster, c.With)
	return Make(m, c.request(t, m))
}

func (c testCase) request(t *testing.T, m *graph.Model) Request {
	for i, name := range c.Newer {
		o := graphtest.Get(t, m, name)
		o.Created = o.Created.Add(time.Duration(i+1) * time.Second)
	}
	request := parseRequest(t, c.Run)
	for _, name := range c.Resisting {
		request.Resisting.Insert(graphtest.Get(t, m, name).ID)
	}
	return request
}

// parseRequest reads words. "all" is that scope, and NAME=VALUE a setting or one of the overrides skip, skipHooks and
// strip. "accelerator" holds the load balancers. Any other word is a declared release, with its needs after a ">".
func parseRequest(t testing.TB, text string) Request {
	now := graphtest.Now
	r := Request{Run: "this", Started: now, FirstLook: now, Deadline: now.Add(time.Hour), QuiesceEnds: now.Add(time.Minute), Resisting: sets.New[ident.Object]()}
	r.Now = now
	words := strings.Fields(text)
	if len(words) == 0 {
		words = []string{"all"}
	}
	for _, word := range words {
		switch name, value, isSetting := strings.Cut(word, "="); {
		case word == "all":
			require.NoError(t, r.Settings.Set("Scope", word))
		case word == "accelerator":
			r.HoldLoadBalancers = true
		case name == "skip":
			r.Overrides.SkipReleases = append(r.Overrides.SkipReleases, ident.Release(value))
		case name == "skipHooks":
			r.Overrides.SkipHooks = append(r.Overrides.SkipHooks, ident.Release(value))
		case name == "strip":
			strip, err := override.ParseStrip(value)
			require.NoError(t, err)
			r.Overrides.Strip = append(r.Overrides.Strip, strip)
		case isSetting:
			require.NoError(t, r.Settings.Set(name, value))
		default:
			r.ChartList = append(r.ChartList, parseEntry(word))
		}
	}
	r.Settings = r.Settings.WithDefaults()
	return r
}

func parseEntry(word string) chartlist.Entry {
	id, needs, isGraph := strings.Cut(word, ">")
	entry := chartlist.Entry{Namespace: ident.Release(id).Namespace(), Name: ident.Release(id).Name()}
	if isGraph {
		entry.Needs = slices.DeleteFunc(strings.Split(needs, ","), func(need string) bool { return need == "" })
	}
	return entry
}
