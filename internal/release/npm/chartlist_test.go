package npm_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
	"github.com/helmteardown/helm-teardown/test/rig/nodeapp"
)

const (
	secret = "planted-chart-value"
	list   = "charts:\n  lb: {namespace: kube-system, timeout: 1.5H}\n  007:\n  shop:\n    needs: [lb, default/007]\n    timeout: 90s\n"
)

func numbered(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i+1, i)
	}
	return b.String()
}

func chartLists(t *testing.T) []string {
	return append(cdktest.Examples(t, "chart-list.md", "yaml"),
		string(must(os.ReadFile("../../../test/e2e/testdata/reference-charts.yaml"))),
		list, "\uFEFF"+list, strings.ReplaceAll(list, "\n", "\r\n"), strings.ReplaceAll(list, "\n", "\r"), "%YAML 1.1\n---\n"+list+"---\n# end\n",
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)),
		must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(list)),
		"{\"charts\": {\n\t\"a\": null,\n\t\"b\": {\"needs\": [\"default\\/a\"], \"values\": {\"icon\": \"\\ud83d\\ude00\"}}}}",
		"s: &s {namespace: a, timeout: ~}\nx-t: &t {timeout: 15m, namespace: b}\ncharts:\n  <<: {one: *s}\n  two: {<<: [*t, {timeout: 1m}], namespace: c}",
		"charts: {a: {needs: []}, b: {needs: }, c: {needs: a}, no: {values: {x: !Ref y, z: \"\uFFFD\"}}}",
		"owner: me\ncharts:\n  a:\n    description: "+secret, "charts:\n", "charts:\n"+numbered(60, "  r%d: {note: %d}\n"),

		"", "- a", "releases: {}", "Charts: {}", "charts:\n  - name: a", "charts:\n  Shop:", "charts:\n  a:\n  a:", "charts:\n\ta:",
		"```yaml\ncharts:\n```", "{\n// mine\n\"charts\": {}}", "charts:\n  {{ .n }}:", "charts:\n  a: \xe9", "charts:\n---\ncharts:",
		"charts:\n  a: "+secret, "charts:\n  a: {namespace:shop}",
		"charts:\n  a:\n    namepsace: x", "charts:\n  a:\n    depends_on: [b]", "charts:\n  a:\n    timeout: 300",
		"charts:\n  a:\n    namespace: [a]", "charts:\n  a:\n    needs: {b: c}", "charts:\n  a:\n  b:\n    needs: a, b",
		"charts:\n  keda:\n  a:\n    needs:\n      - keda\n      - kdea", "charts:\n  a: {needs: [b]}\n  b: {needs: [c]}\n  c: {needs: b}",
		"charts:\n  a:\n    values:\n      password: *"+secret, "charts:\n  a:\n    values:\n      "+secret+":\n      "+secret+":",

		"charts:\n  r0:\n"+numbered(chartlist.MaxReleases-1, "  r%d: {needs: r%d}\n"),
		"charts:\n  r0:\n"+numbered(chartlist.MaxReleases, "  r%d: {needs: r%d}\n"),
		list+strings.Repeat("#", chartlist.MaxBytes),

		`[{"name":"web","namespace":"shop","revision":"3"},{"name":"web","namespace":"staging","revision":"1"}]`, "[]", "- {name: web, revision: 1}",
		"- {name: a, namespace: b, revision: 1}\n- {name: a, namespace: b, revision: 2}", "NAME\tNAMESPACE\tREVISION\nweb \tshop\t3\n",
	)
}

// inOwnWords is lists that both refuse, each with its YAML parser's words or limits, and what this one says.
var inOwnWords = map[string]string{
	"charts:\n  a:\n    values:\n      password: " + secret + ": x": ":4: not valid YAML or JSON",
	"charts:\n  a: {<<: 1}":                        ":2: what << merges must be a mapping",
	"charts: &c\n  <<: *c":                         ":2: an alias refers to an anchor that contains it",
	"repositories: []\nreleases:\n  - name: web\n": ":2: this is a helmfile",
	strings.Repeat("[", 20000):                     ":1: nested more than 100 levels",
	"a0: &a0 {}\n" + numbered(40, "a%[1]d: &a%[1]d {<<: [*a%[2]d, *a%[2]d, *a%[2]d]}\n") + "charts: *a40": "aliases expand to more than",
}

func TestBothConstructsReadChartListsAlike(t *testing.T) {
	project := nodeapp.New(t, need(t).tarball, nodeapp.OldestCDK)
	var paths []string
	texts := slices.AppendSeq(chartLists(t), maps.Keys(inOwnWords))
	for _, text := range texts {
		paths = append(paths, writeFile(t, text))
	}
	var read []struct {
		Entries  json.RawMessage
		Warnings []string
		Error    string
	}
	require.NoError(t, json.Unmarshal(project.Run(t, "node", append([]string{"chartlists.mts"}, paths...)...), &read))
	require.Len(t, read, len(paths))

	for i, got := range read {
		entries, warnings, err := chartlist.ReadFile(paths[i])
		if err != nil {
			assert.Contains(t, got.Error, cmp.Or(inOwnWords[texts[i]], err.Error()), "list %d", i)
			assert.NotContains(t, got.Error, secret)
		} else if assert.Empty(t, got.Error, "list %d", i) {
			assert.JSONEq(t, encode(entries), string(got.Entries), "list %d", i)
			assert.ElementsMatch(t, warnings, got.Warnings, "list %d", i)
		}
	}
}

func TestAChartListReachesTheTemplate(t *testing.T) {
	need(t)
	a := newApp(t, inTypeScript)
	stack := a.stack("Shop")
	a.add(stack, props{Cluster: importedCluster(stack), ChartList: writeFile(t, "charts:\n  a: {owner: me, values: {x: "+secret+"}}")})

	outcome := encode(synthesize(t, a))

	assert.Contains(t, outcome, `"Releases":"[{\"name\":\"a\"}]"`)
	assert.Contains(t, outcome, `charts.yaml:2: a: unknown key \"owner\" is ignored`)
	assert.NotContains(t, outcome, secret)
}
