package chartlist

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

const (
	secret = "planted-chart-value"
	clean  = `charts:
  lb:
    namespace: kube-system
  "007":
  shop:
    namespace: shop
    needs: [lb, default/007]
    timeout: 15m
`
	cleanJSON = `{"charts": {"lb": {"namespace": "kube-system"}, "007": null,
	"shop": {"namespace": "shop", "needs": ["lb", "default\/007"], "timeout": "15m", "values": {"icon": "\ud83d\ude00"}}}}`
)

var cleanEntries = []Entry{
	{Name: "lb", Namespace: "kube-system"},
	{Name: "007"},
	{Name: "shop", Namespace: "shop", Needs: []string{"lb", "default/007"}, Timeout: settings.Duration(15 * time.Minute)},
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var savedForms = map[string]string{
	"clean":            clean,
	"BOM":              "\uFEFF" + clean,
	"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
	"CR":               strings.ReplaceAll(clean, "\n", "\r"),
	"UTF-16LE":         utf16(unicode.LittleEndian, clean),
	"UTF-16BE":         utf16(unicode.BigEndian, cleanJSON),
	"no final newline": strings.TrimSpace(clean),
	"comments":         "# charts\n" + strings.ReplaceAll(clean, "\n", "  # why\n"),
	"document markers": "%YAML 1.1\n---\n" + clean + "---\n# nothing more\n",
	"number as a name": strings.ReplaceAll(clean, `"007"`, "007"),
	"JSON":             cleanJSON,
	"JSON with a BOM":  "\uFEFF" + strings.ReplaceAll(cleanJSON, "\n", "\r\n"),
	"anchors and merges": `
system: &system {namespace: kube-system, timeout: ~}
x-slow: &slow {timeout: 15m, namespace: loses}
.needs: [&lb lb]
first: &first
  *lb : *system
charts:
  <<: *first
  "007": {}
  shop:
    <<: [*slow, {timeout: 1m}]
    namespace: shop
    needs: [*lb, default/007]
`,
	"several merges": "x-a: &a {lb: {namespace: kube-system}}\nx-b: &b {shop: {<<: {namespace: shop}, <<: {needs: [lb, default/007], timeout: 15m}}}\n" +
		"charts:\n  <<: *a\n  007:\n  <<: *b\n",
	"a number that wins over a merged one":    "x-a: &a {007: {namespace: loses}}\n" + strings.Replace(clean, `"007":`, "007:\n  <<: *a", 1),
	"JSON that the YAML parser alone refuses": strings.Replace(cleanJSON, `"icon"`, "\"path\": \"C:\\\\/\\\\ud83d\", \"raw\": \"\u0080\x7f\", \"icon\"", 1),
	"JSON in an odd layout":                   "\t" + strings.NewReplacer(`": `, "\"\n\t: ", "icon", strings.Repeat("k", 2000)).Replace(cleanJSON) + "\n\t\n",
	"a comment that ends in a comma":          strings.Replace(clean, "kube-system", "kube-system # first,", 1),
	"values that are never read": clean + "    values:\n      {{ .key }}: !!int x\n      {{ .other }}: y\n      a0: &a0 x\n" +
		numbered(40, "      a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d, *a%[2]d]\n"),
	"install keys": clean + `    enabled: false
    chart: shop
    version: 1.2.3
    repo_name: shop
    repo_url: oci://example.com/shop
    use_oci: true
    create_namespace: true
    wait: true
    wait_timeout: 300
    autoscaled_replicas: [a]
    values: {namespace: other, neds: !Ref x}
`,
}

func TestListReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, text := range savedForms {
		t.Run(name, func(t *testing.T) {
			entries, warnings, err := Parse("charts.yaml", []byte(text))
			require.NoError(t, err)
			assert.Equal(t, cleanEntries, entries)
			assert.Empty(t, warnings)
		})
	}
}

func TestEmptyNeedsMakeAGraphAndNullNeedsDoNot(t *testing.T) {
	entries, _, err := Parse("f", []byte("charts: {a: {needs: []}, b: {needs: }, c: {needs: a}}"))
	require.NoError(t, err)
	assert.Equal(t, []Entry{{Name: "a", Needs: []string{}}, {Name: "b"}, {Name: "c", Needs: []string{"a"}}}, entries)
}

func TestUnknownKeysAreWarnings(t *testing.T) {
	_, warnings, err := Parse("f", []byte("owner: me\ncharts:\n  a:\n    description: "+secret))
	require.NoError(t, err)
	assert.Equal(t, []string{`f:1: unknown key "owner" is ignored`, `f:4: a: unknown key "description" is ignored`}, warnings)

	entries, warnings, err := Parse("f", []byte("charts:\n"))
	require.NoError(t, err)
	assert.Empty(t, entries)
	assert.Equal(t, []string{`f:1: "charts" lists no release`}, warnings)
}

func numbered(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i+1, i)
	}
	return b.String()
}

var faults = map[string]string{
	"```yaml\ncharts:\n```":                            `f:1: not valid YAML or JSON: remove the Markdown code fence`,
	"{\n// mine\n\"charts\": {}}":                      `f:2: not valid YAML or JSON: a comment begins with #`,
	"charts:\n  a:\n    chart:\u00a0a\n    wait: true": `f:3: not valid YAML or JSON: replace the no-break space`,
	"charts:\n  a: {namespace:shop}":                   `f:2: a: unknown key "namespace:shop": write "namespace", a colon and a space`,

	"":                        `f: the file is empty`,
	"- a":                     `f:1: the file, with "charts" as a key, must be a mapping`,
	"releases: {}":            `f:1: there is no "charts" key`,
	"Charts: {}":              `f:1: unknown key "Charts": did you mean "charts"?`,
	"charts:\n  - name: a":    `f:2: "charts", keyed by release name, must be a mapping of keys to values, not a list`,
	"charts:\n  Shop:":        `f:2: "Shop" is not a release name`,
	"charts:\n  a:\n  a:":     `f:3: duplicate key "a", first used on line 2`,
	"charts:\n\ta:":           `f:2: not valid YAML or JSON: indent with spaces, not tabs`,
	"charts:\n  {{ .n }}:":    `f:2: "charts", keyed by release name, has a key that is not text`,
	"charts:\n  a: \xe9":      `f:2: this is not UTF-8 text`,
	"charts:\n  a: \x01":      `f:2: this is not UTF-8 text, or has a control character`,
	"charts:\n---\ncharts:":   `f:2: a second YAML document`,
	"charts:\n  a: {<<: 1}":   `f:2: entry a: what << merges must be a mapping`,
	"charts: &c\n  <<: *c":    `f:1: "charts", keyed by release name, merges itself`,
	"charts:\n  a: " + secret: `f:2: entry a must be a mapping of keys to values, not a single value`,

	"charts:\n  a:\n    Namespace: x":    `f:3: a: unknown key "Namespace": did you mean "namespace"?`,
	"charts:\n  a:\n    namepsace: x":    `f:3: a: unknown key "namepsace": did you mean "namespace"?`,
	"charts:\n  a:\n    need: [b]":       `f:3: a: unknown key "need": did you mean "needs"?`,
	"charts:\n  a:\n    depends_on: [b]": `f:3: a: unknown key "depends_on": did you mean "needs"?`,
	"charts:\n  a:\n    time-out: 1m":    `f:3: a: unknown key "time-out": did you mean "timeout"?`,
	"charts:\n  a:\n    timeout: 300":    `f:3: a: timeout: "300" is not a duration`,
	"charts:\n  a:\n    namespace: A":    `f:3: a: namespace: "A" is not a namespace`,
	"charts:\n  a:\n    namespace: [a]":  `f:3: a: namespace: must be a single value, not a list`,
	"charts:\n  a:\n    needs: {b: c}":   `f:3: a: needs: must be a list of release names`,

	"charts:\n  keda:\n  a:\n    needs:\n      - keda\n      - kdea": `f:6: a needs "kdea", which is not in the list: did you mean "keda"?`,
	"charts:\n  a:\n  b:\n  c:\n    needs: a, b":                     `f:5: c needs "a, b", which is not in the list: write several as [first, second]`,
	"charts:\n  a: {needs: [b]}\n  b: {needs: [c]}\n  c: {needs: b}": `f:4: needs form a cycle: b -> c -> b`,
	"charts:\n  a: {needs: [a]}":                                     `f:2: needs form a cycle: a -> a`,
	"{\"charts\": {\n\"a\": {},\n\"a\": {}}}":                        `f:3: duplicate key "a", first used on line 2`,

	"charts:\n  a:\n    values:\n      password: *" + secret:                   `f:4: an alias names no anchor`,
	"charts:\n  a:\n    values:\n      " + secret + ":\n      " + secret + ":": `f:5: duplicate key, first used on line 4`,
	"charts:\n  a:\n    values:\n      password: " + secret + ": x":            `f:4: not valid YAML or JSON`,
}

func TestFaultsNameFileLineAndCause(t *testing.T) {
	for text, want := range faults {
		_, _, err := Parse("f", []byte(text))
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), secret)
		}
	}
}

// wideMerge is small, and has two million keys once its aliases are written out.
var wideMerge = "x-a: &a {" + numbered(2000, "k%d: %d,") + "}\ncharts:\n" + numbered(MaxReleases, "  r%d: {<<: *a, version: %d}\n")

func BenchmarkWideMerge(b *testing.B) {
	for b.Loop() {
		_, _, err := Parse("f", []byte(wideMerge))
		require.Error(b, err)
	}
}

func TestLimits(t *testing.T) {
	entries, _, err := Parse("f", []byte("charts:\n  r0:\n"+numbered(MaxReleases-1, "  r%d: {needs: r%d}\n")))
	require.NoError(t, err)
	assert.Len(t, entries, MaxReleases)

	entries, _, err = Parse("f", []byte("x-all: &all\n  null:\n"+numbered(MaxReleases-1, "  r%d: {version: %d}\n")+"charts: {<<: *all}"))
	require.NoError(t, err)
	assert.Len(t, entries, MaxReleases)
	assert.Equal(t, "null", entries[0].Name)

	for want, text := range map[string]string{
		"f:1002: more than the limit of 1000 releases":           "charts:\n  r0:\n" + numbered(MaxReleases, "  r%d: {needs: r%d}\n"),
		"f: larger than the limit of 4 MiB":                      clean + strings.Repeat("#", MaxBytes),
		"f:1: not valid YAML or JSON: exceeded max depth of 100": strings.Repeat("[", 1<<20),
		"f:100001: with its aliases written out":                 "charts:\n  a:\n" + numbered(100_000, "    k%d: %d\n"),
		"f:1: with its aliases written out":                      "x-a: &a {" + numbered(100_000, "k%d: %d,") + "}\ncharts: {<<: *a}",
		"more than the limit of 100000 keys and items":           "a0: &a0 {}\n" + numbered(40, "a%[1]d: &a%[1]d {<<: [*a%[2]d, *a%[2]d, *a%[2]d]}\n") + "charts: *a40",
		"the list has more than the limit":                       wideMerge,
		"f:3: a: timeout: is longer than":                        "charts:\n  a:\n    timeout: " + strings.Repeat("0", 1<<20) + "1s",
	} {
		_, _, err := Parse("f", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestReadFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "charts.yaml")
	_, _, err := ReadFile(path)
	assert.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, os.WriteFile(path, []byte(clean), 0o600))
	entries, _, err := ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, cleanEntries, entries)

	require.NoError(t, os.Truncate(path, 1<<30))
	_, _, err = ReadFile(path)
	assert.ErrorContains(t, err, path+": larger than the limit")
}

func TestTheDocumentedListIsValid(t *testing.T) {
	page, err := os.ReadFile("../../../docs/chart-list.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		entries, warnings, err := Parse("example", example[1])
		require.NoError(t, err)
		assert.NotEmpty(t, entries)
		assert.Empty(t, warnings)
	}
}

// FuzzParse holds that whatever a file yields survives the trip through the Releases property.
func FuzzParse(f *testing.F) {
	for _, text := range savedForms {
		f.Add([]byte(text))
	}
	for text := range faults {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _, err := Parse("f", data)
		if err != nil {
			require.Regexp(t, `^f(:[1-9]\d*)?: [^\x00-\x1f]+$`, err.Error())
			return
		}
		encoded, err := json.Marshal(entries)
		require.NoError(t, err)
		decoded, err := Decode(string(encoded))
		require.NoError(t, err)
		require.Equal(t, entries, decoded)
		require.NoError(t, Validate(decoded))
	})
}
