package chartlist

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheOutputOfHelmListIsAGraphWithoutEdges(t *testing.T) {
	for _, text := range []string{
		`[{"name":"web","namespace":"shop","revision":"3","updated":"2026-03-01 10:00:00 +0000 UTC","status":"deployed","chart":"web-1.0.0","app_version":"1"},` +
			`{"name":"web","namespace":"staging","revision":"1","status":"failed"}]`,
		"- app_version: \"1\"\n  name: web\n  namespace: shop\n  revision: \"3\"\n- name: web\n  namespace: staging\n  revision: \"1\"\n",
	} {
		entries, warnings, err := Parse("f", []byte(text))
		require.NoError(t, err)
		assert.Equal(t, []Entry{{Name: "web", Namespace: "shop", Needs: []string{}}, {Name: "web", Namespace: "staging", Needs: []string{}}}, entries)
		assert.Empty(t, warnings)
	}
}

func TestAHelmListThatMayBeIncompleteIsAWarning(t *testing.T) {
	for text, want := range map[string]string{
		"[]": "needs -A",
		numbered(helmListMax, "- {name: r%d, namespace: shop, revision: %d}\n"): "--max",
	} {
		_, warnings, err := Parse("f", []byte(text))
		require.NoError(t, err)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], want)
	}
}

func TestAnotherToolsFileIsNamedForWhatItIs(t *testing.T) {
	const releases = "releases:\n  - name: web\n    namespace: shop\n"
	for _, c := range []struct{ file, text, want string }{
		{"f", "repositories: []\n" + releases, "f:2: this is a helmfile"},
		{"f", "environments:\n  prod: {}\n---\n" + releases, "f:4: this is a helmfile"},
		{"f", releases + "{{ if .Values.db }}\n  - name: db\n{{ end }}\n", "f:1: this is a helmfile"},
		{"deploy/helmfile.yaml.gotmpl", "bases: [a.yaml]\n", "helmfile.yaml.gotmpl: this is a helmfile"},
		{"f", releases + "charts:\n  a: {needs: b}\n", `f:5: a needs "b"`},
		{"f", "NAME\tNAMESPACE\tREVISION\nweb \tshop     \t3\n", "f:1: this is the table that `helm list` prints: add `-o json`"},
		{"f", `[{"name": "db"}, {"name": "web"}]`, "The only list that can be read is the output of `helm list"},
		{"f", "- {name: web, revision: 1}", `f:1: "" is not a namespace`},
		{"f", "- {name: a, namespace: b, revision: 1}\n- {name: a, namespace: b, revision: 2}", "f:2: release b/a is listed twice"},
	} {
		_, _, err := Parse(c.file, []byte(c.text))
		assert.ErrorContains(t, err, c.want)
	}
}
