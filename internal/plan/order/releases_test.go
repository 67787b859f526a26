package order

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// edges reads pairs of letters: "ab" means that a needs b.
func edges(pairs string) (list []Edge) {
	for pair := range strings.FieldsSeq(pairs) {
		list = append(list, Edge{From: ident.Release(pair[:1]), To: ident.Release(pair[1:])})
	}
	return list
}

func TestALayerIsOneMoreThanTheLatestThatItWaitsFor(t *testing.T) {
	layers := Layers([]ident.Release{"a", "b", "c", "d"}, edges("ac ab bc"))
	assert.Equal(t, map[ident.Release]int{"a": 1, "b": 2, "c": 3, "d": 1}, layers)
}

func TestReduceLeavesOutOnlyWhatFollowsFromOtherEdges(t *testing.T) {
	assert.Equal(t, edges("ab bc cd ae ed"), Reduce(edges("ab ad bc ac cd ae ed")))
}

func TestAStrengthSurvivesJSON(t *testing.T) {
	all := []Strength{Evidence, ListOrder, Needs, LastOut, Finalizer}
	text, err := json.Marshal(all)
	require.NoError(t, err)
	assert.JSONEq(t, `["evidence", "list-order", "needs", "last-out", "finalizer"]`, string(text))

	var read []Strength
	require.NoError(t, json.Unmarshal(text, &read))
	assert.Equal(t, all, read)
	require.NoError(t, json.Unmarshal([]byte(`["from a later version"]`), &read))
	assert.Equal(t, []Strength{Evidence}, read)
}

func TestFromList(t *testing.T) {
	entry := func(name string, needs ...string) chartlist.Entry { return chartlist.Entry{Name: name, Needs: needs} }
	for name, c := range map[string]struct {
		entries []chartlist.Entry
		want    []string
	}{
		"a plain list goes in reverse": {
			[]chartlist.Entry{entry("a"), entry("b"), entry("c")}, []string{"b default/a list-order", "c default/b list-order"},
		},
		"an absent entry does not break the chain": {
			[]chartlist.Entry{entry("a"), entry("absent"), entry("c")}, []string{"c default/a list-order"},
		},
		"any needs make the order of the list mean nothing": {
			[]chartlist.Entry{entry("a", "c"), entry("b"), entry("c")}, []string{"a default/c needs"},
		},
		"empty needs do too": {
			[]chartlist.Entry{{Name: "a", Needs: []string{}}, entry("b")}, nil,
		},
		"an absent entry passes on its needs, once": {
			[]chartlist.Entry{entry("a", "absent", "c"), entry("absent", "c"), entry("c")}, []string{"a default/c needs"},
		},
		"a namespace tells namesakes apart": {
			[]chartlist.Entry{entry("a", "shop/b"), entry("b"), {Name: "b", Namespace: "shop"}}, []string{"a shop/b needs"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, e := range FromList(c.entries, func(id ident.Release) bool { return id.Name() != "absent" }) {
				got = append(got, fmt.Sprint(e.From.Name(), " ", e.To, " ", e.Strength))
			}
			assert.Equal(t, c.want, got)
		})
	}
}
