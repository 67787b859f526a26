package override

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

const stackID = "arn:aws:cloudformation:us-east-1:123456789012:stack/shop/5f0c1a20-7d3e-11f0-9b1c-0affd1e2c3b4"

var sample = Set{
	SkipReleases: []ident.Release{"shop/legacy"},
	SkipHooks:    []ident.Release{"storage/longhorn"},
	Strip:        []Strip{{ident.ParseKind("Ingress.networking.k8s.io").Object("shop", "web"), "ingress.k8s.aws/resources"}},
	Settings:     map[string]string{"Leftovers": "report"},
}

func read(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestVersion1StillOpens(t *testing.T) {
	stored := read(t, "testdata/version1.json")

	set, err := Decode(stored, stackID)

	require.NoError(t, err)
	assert.Equal(t, sample, set)
	assert.Contains(t, read(t, "../../../docs/formats.md"), strings.Replace(stored, `"version": 1`, `"version": 2`, 1))
}

func TestWhatCannotBeObeyedExactlyIsRefused(t *testing.T) {
	stored := read(t, "testdata/version1.json")
	for want, change := range map[string][2]string{
		"format version 3":      {`"version": 1`, `"version": 3`},
		"has no object":         {`"object": "Ingress.networking.k8s.io/shop/web", `, ""},
		"another stack":         {"5f0c1a20", "00000000"},
		"unknown field":         {"skipReleases", "skipRelease"},
		"NAMESPACE/RELEASE":     {"shop/legacy", "legacy"},
		"is not Kind":           {"shop/web", "shop/*"},
		"finalizer's exact":     {"ingress.k8s.aws/resources", "*"},
		"not one of":            {`"report"`, `"ignore"`},
		"is not a setting":      {"Leftovers", "Leftover"},
		"cannot be overridden":  {`"Leftovers": "report"`, `"onremoval": "skip"`},
		"CloudFormation's hour": {`"Leftovers": "report"`, `"Timeout": "2h"`},
		"invalid character":     {"{", "version: 1"},
	} {
		_, err := Decode(strings.Replace(stored, change[0], change[1], 1), stackID)
		assert.ErrorContains(t, err, want)
	}
}

func TestValueFitsSSM(t *testing.T) {
	braces := Set{Strip: []Strip{{ident.ParseKind("ClusterRole.rbac.authorization.k8s.io").Object("", `\{{{name}}`), "example.com/hold"}}}
	value, err := Encode(braces, stackID)
	require.NoError(t, err)
	assert.NotContains(t, value, "{{")
	decoded, err := Decode(value, stackID)
	require.NoError(t, err)
	assert.Equal(t, braces, decoded)

	var many Set
	for i := range 300 {
		many.SkipReleases = append(many.SkipReleases, ident.NewRelease("shop", fmt.Sprint("release-", i)))
	}
	_, err = Encode(many, stackID)
	assert.ErrorContains(t, err, "an SSM parameter holds 4096")
}

func TestWithAndWithout(t *testing.T) {
	more := Set{SkipReleases: []ident.Release{"shop/legacy", "a/b", "a/b"}, Settings: map[string]string{"leftovers": "fail", "exclude": "a/c"}}

	sum := sample.With(more).With(Set{Settings: map[string]string{"EXCLUDE": "a/d, a/c"}})

	assert.Equal(t, []ident.Release{"shop/legacy", "a/b"}, sum.SkipReleases)
	assert.Equal(t, map[string]string{"Leftovers": "fail", "Exclude": "a/c,a/d"}, sum.Settings)
	assert.True(t, sum.Without(more).Without(sample).Empty())
	assert.Equal(t, map[string]string{"Leftovers": "report"}, sample.Settings, "the receiver is not changed")
}

func TestApplyReplacesSettingsButOnlyAddsToExclude(t *testing.T) {
	set := Set{Settings: map[string]string{"Data": "delete", "Quiesce": "", "Exclude": "a/b"}}

	applied, err := set.Apply(settings.Settings{Scope: settings.ScopeAll, Quiesce: []string{"a/b"}, Exclude: []ident.Release{"keep/me"}})

	require.NoError(t, err)
	assert.Equal(t, settings.Settings{Scope: settings.ScopeAll, Data: settings.DataDelete, Exclude: []ident.Release{"keep/me", "a/b"}}, applied)
}

func TestAnOverrideAddsKindsAndWinsWhereItDisagrees(t *testing.T) {
	set := Set{Settings: map[string]string{"DeleteKinds": "backup.velero.io"}}.
		With(Set{Settings: map[string]string{"deletekinds": "*.longhorn.io", "KeepKinds": "*.kafka.strimzi.io"}})
	deployed := settings.Settings{
		DeleteKinds: settings.Kinds{"KafkaTopic.kafka.strimzi.io", "Job.batch"},
		KeepKinds:   settings.Kinds{"Backup.velero.io", "Volume.longhorn.io"},
	}

	applied, err := set.Apply(deployed)

	require.NoError(t, err)
	assert.Equal(t, settings.Kinds{"Job.batch", "backup.velero.io", "*.longhorn.io"}, applied.DeleteKinds)
	assert.Equal(t, settings.Kinds{"Volume.longhorn.io", "*.kafka.strimzi.io"}, applied.KeepKinds)
	assert.ErrorContains(t, set.With(Set{Settings: map[string]string{"KeepKinds": "Backup.velero.io"}}).Validate(), "in both")
}

func TestAStripWithoutAnObjectCoversAllAndSaysWhatItOrphans(t *testing.T) {
	web, api := sample.Strip[0].Object, ident.ParseKind("Service").Object("shop", "api")
	all, err := ParseStrip("ingress.k8s.aws/resources")
	require.NoError(t, err)
	one, err := ParseStrip(web.Exact() + "=ingress.k8s.aws/resources")
	require.NoError(t, err)

	assert.True(t, all.Covers(web) && all.Covers(api) && one.Covers(web))
	assert.False(t, one.Covers(api))
	assert.Regexp(t, "every object that this teardown deletes.*orphans.*load balancers", Set{Strip: []Strip{all}}.Notes()[0].Text)

	for text, want := range map[string]string{
		"": "finalizer's exact name", "*": "finalizer's exact name", "=example.com/hold": "is not Kind",
		web.Exact(): "names an object and no finalizer", "Ingress/shop/web=example.com/hold": "would match nothing",
	} {
		_, err := ParseStrip(text)
		assert.ErrorContains(t, err, want, text)
	}
}

// FuzzDecode holds that whatever is accepted can be stored again unchanged.
func FuzzDecode(f *testing.F) {
	f.Add(read(f, "testdata/version1.json"))
	f.Fuzz(func(t *testing.T, value string) {
		set, err := Decode(value, stackID)
		if err != nil || len(value) > maxBytes/6 {
			return
		}
		encoded, err := Encode(set, stackID)
		require.NoError(t, err)
		again, err := Decode(encoded, stackID)
		require.NoError(t, err)
		require.Equal(t, set.Notes(), again.Notes())
	})
}

func TestOverridesAreStoredAsVersion2(t *testing.T) {
	for _, set := range []Set{sample, {Strip: []Strip{{Finalizer: "example.com/hold"}}}, {Settings: map[string]string{"keepkinds": "Job.batch"}}} {
		value, err := Encode(set, stackID)
		require.NoError(t, err)
		assert.Contains(t, value, `"version":2,`)
		decoded, err := Decode(value, stackID)
		require.NoError(t, err)
		assert.Equal(t, set, decoded)
	}
}

func TestAnOverrideCanOnlyTurnEphemeralOff(t *testing.T) {
	off, err := Set{Settings: map[string]string{"Ephemeral": "false"}}.Apply(settings.Settings{Ephemeral: true})
	require.NoError(t, err)
	assert.Equal(t, settings.DataKeep, off.WithDefaults().Data)

	assert.ErrorContains(t, Set{Settings: map[string]string{"Ephemeral": "true"}}.Validate(), "only turn Ephemeral off")
}
