package chartlist

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

func TestDecode(t *testing.T) {
	entries, err := Decode(`[{"name":"a","namespace":"x","needs":["appended"],"timeout":"90s","later":1},{"name":"a"}]`)
	require.NoError(t, err)
	assert.Equal(t, []Entry{{Name: "a", Namespace: "x", Needs: []string{"appended"}, Timeout: settings.Duration(90 * time.Second)}, {Name: "a"}}, entries)

	for _, empty := range []string{"", " ", "null", "[]"} {
		entries, err := Decode(empty)
		require.NoError(t, err)
		assert.Equal(t, []Entry{}, entries)
	}
	for text, want := range map[string]string{
		`[{"name":` + secret + `}]`:       "property Releases: not valid JSON at byte 10",
		`[] []`:                           "not valid JSON",
		`{"a":{}}`:                        "must be a JSON array",
		`["` + secret + `"]`:              "entry 1 must be a mapping",
		`[{"name":"a"},{}]`:               `entry 2 has no "name"`,
		`[{"name":"A"}]`:                  "is not a release name",
		`[{"name":"a","name":"b"}]`:       `duplicate key "name"`,
		`[{"name":"a","Namespace":"b"}]`:  `did you mean "namespace"?`,
		`[{"name":"a","timeout":"soon"}]`: "a: timeout: ",
	} {
		_, err := Decode(text)
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), secret)
		}
	}
}

func TestMergeOverridesAndAppends(t *testing.T) {
	listed := []Entry{{Name: "a", Namespace: "x", Timeout: settings.Duration(time.Minute)}, {Name: "b", Namespace: "y", Needs: []string{"z"}}}
	before := slices.Clone(listed)

	merged, err := Merge(listed, []string{"b", "m", "m"}, json.RawMessage(
		`{"z": {"namespace": "late"}, "a": {"timeout": null, "enabled": false, "values": {"namespace": "no"}}, "b": {"namespace": "moved"}, "c": null}`))

	require.NoError(t, err)
	assert.Equal(t, []Entry{
		{Name: "a", Namespace: "x"}, {Name: "b", Namespace: "moved", Needs: []string{"z"}},
		{Name: "m"}, {Name: "z", Namespace: "late"}, {Name: "c"},
	}, merged)
	assert.Equal(t, before, listed)
}

func TestMergeValidates(t *testing.T) {
	twins := []Entry{{Name: "a", Namespace: "x"}, {Name: "a", Namespace: "y"}}
	_, err := Merge(append(twins, Entry{Name: "b", Needs: []string{"y/a"}}), nil, nil)
	require.NoError(t, err)

	for want, c := range map[string]struct {
		entries []Entry
		enabled []string
		charts  string
	}{
		"release default/a is listed twice":  {entries: []Entry{{Name: "a"}, {Name: "a", Namespace: "default"}}},
		"release z/a is listed twice":        {entries: twins, charts: `{"a":{"namespace":"z"}}`},
		"which could be x/a or y/a":          {entries: twins, charts: `{"b":{"needs":["a"]}}`},
		"needs form a cycle: a -> b -> a":    {charts: `{"a":{"needs":["b"]},"b":{"needs":["a"]}}`},
		"a: namespace: ":                     {entries: []Entry{{Name: "a", Namespace: "X"}}},
		"a: timeout: ":                       {entries: []Entry{{Name: "a", Timeout: -1}}},
		"property EnabledCharts: ":           {enabled: []string{"A"}},
		"property Charts: it must be a map":  {charts: `["` + secret + `"]`},
		"property Charts: entry a must be a": {charts: `{"a":"` + secret + `"}`},
		"property Charts: not valid JSON":    {charts: `{"a":{"values":` + secret + `}}`},
		"limit of 1000 releases":             {charts: "{" + numbered(MaxReleases, `"r%d":{"version":%d},`) + `"last":{}}`},
	} {
		_, err := Merge(c.entries, c.enabled, json.RawMessage(c.charts))
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), secret)
		}
	}
}

// FuzzChartValues holds that any JSON can be a chart's values, since a Delete must read whatever was deployed.
func FuzzChartValues(f *testing.F) {
	f.Add("\u2028\u0085\x7f\uffff\ufeff 😀 \\ud83d / #: - <<", " \t\r\n")
	f.Fuzz(func(t *testing.T, text, indent string) {
		charts, err := json.MarshalIndent(map[string]any{"a": map[string]any{"values": map[string]any{text: []any{text}}}}, "", indent)
		if err != nil || strings.Trim(indent, " \t\r\n") != "" {
			return
		}
		merged, err := Merge(nil, nil, charts)
		require.NoError(t, err)
		require.Equal(t, []Entry{{Name: "a"}}, merged)
	})
}

// FuzzMerge holds that overrides never drop or reorder a listed release, and that a second merge changes nothing.
func FuzzMerge(f *testing.F) {
	f.Add(`[{"name":"a","needs":["b"]}]`, "b", `{"a":{"namespace":"x","timeout":"1m"},"c":{"values":[1.50,true]}}`)
	f.Add("", "a", "null")
	f.Fuzz(func(t *testing.T, releases, enabled, charts string) {
		listed, err := Decode(releases)
		if err != nil {
			return
		}
		merged, err := Merge(listed, []string{enabled}, json.RawMessage(charts))
		if err != nil {
			return
		}
		for i, entry := range listed {
			require.Equal(t, entry.Name, merged[i].Name)
		}
		again, err := Merge(merged, []string{enabled}, json.RawMessage(charts))
		require.NoError(t, err)
		require.Equal(t, merged, again)
	})
}
