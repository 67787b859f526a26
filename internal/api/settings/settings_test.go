package settings

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDefaults(t *testing.T) {
	data, err := json.Marshal(Settings{}.WithDefaults())
	require.NoError(t, err)
	assert.JSONEq(t, `{"Scope":"declared","Strays":"block","Data":"keep","Leftovers":"fail","Drain":"full",
		"InFlightSeconds":960,"OnRemoval":"skip","Timeout":"55m","ReleaseTimeout":"10m"}`, string(data))

	assert.Equal(t, StraysDelete, Settings{Scope: ScopeAll}.WithDefaults().Strays)
	assert.Equal(t, StraysBlock, Settings{Scope: ScopeAll, Strays: StraysBlock}.WithDefaults().Strays)
	assert.Zero(t, *Settings{InFlightSeconds: new(0)}.WithDefaults().InFlightSeconds)
}

func TestSetReadsWhatPeopleType(t *testing.T) {
	var s Settings
	for name, value := range map[string]string{"scope": " ALL ", "Exclude": "a/b, c/d,", "TIMEOUT": "1H", "Quiesce": "ops/monitor", "InFlightSeconds": "0"} {
		require.NoError(t, s.Set(name, value))
	}
	data, err := json.Marshal(s)
	require.NoError(t, err)
	assert.JSONEq(t, `{"Scope":"all","Exclude":["a/b","c/d"],"Timeout":"1h","Quiesce":["ops/monitor"],"InFlightSeconds":0}`, string(data))
	assert.ErrorContains(t, s.CheckForStack(), "CloudFormation's hour")
}

func TestSetNamesWhatIsWrongAndChangesNothing(t *testing.T) {
	for _, c := range [][3]string{
		{"Scoop", "all", "is not a setting"},
		{"Scope", "everything", `Scope: "everything" is not one of declared, all`},
		{"Exclude", "a/b,web", "is not NAMESPACE/RELEASE"},
		{"Exclude", "Shop/web", "is not a namespace"},
		{"Quiesce", "ops/a/b", "is not a workload name"},
		{"Timeout", "10", "is not a duration"},
		{"ReleaseTimeout", "-1m", "is not a duration"},
		{"InFlightSeconds", "1.5", "whole number"},
	} {
		s := Settings{Scope: ScopeAll}
		assert.ErrorContains(t, s.Set(c[0], c[1]), c[2])
		assert.Equal(t, Settings{Scope: ScopeAll}, s)
	}
}

func TestEphemeralImpliesTheOtherSettingsAndYieldsToThem(t *testing.T) {
	s := Settings{Ephemeral: true}.WithDefaults()
	assert.Equal(t, []any{true, ScopeAll, DataDelete, LeftoversDelete}, []any{s.Ephemeral, s.Scope, s.Data, s.Leftovers})

	for name, value := range map[string]string{"Scope": "declared", "Data": "keep", "Leftovers": "report", "OnRemoval": "teardown"} {
		s := Settings{Ephemeral: true}
		require.NoError(t, s.Set(name, value))
		assert.ErrorContains(t, s.CheckEphemeral(), "implies "+name)
		assert.False(t, s.WithDefaults().Ephemeral, name)
	}
}
