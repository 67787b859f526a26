package provider_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/handler/provider"
)

func TestANearMissFailsTheDeployAndStartsNoTeardown(t *testing.T) {
	for name, meant := range map[string]string{
		"Excludes": "Exclude", "exclude": "Exclude", "Xeclude": "Exclude", "Exclusions": "Exclude", "ExcludedReleases": "Exclude",
		"skip_releases": "Exclude", "keep-kinds": "KeepKinds", "KeepKind": "KeepKinds", "data": "Data", "Stray": "Strays", "Release": "Releases",
	} {
		for _, requestType := range []string{"Create", "Update", "Delete"} {
			f := newFixture(t)
			f.On("DescribeStacks", stack("UPDATE_IN_PROGRESS", ""))

			_, err := f.onEvent(event(t, requestType, object{name: "shop/" + marker, "Exclude": "shop/db"}))

			assert.ErrorContains(t, err, `"`+name+`" is unknown: did you mean `+meant+"?", requestType)
			assert.Subset(t, []string{"DescribeStacks"}, f.Operations())
		}
	}
}

func TestEveryPropertyIsGuardedAgainstAnotherLetterCase(t *testing.T) {
	all := object{"ClusterName": "", "Region": "", "ProjectName": ""}
	maps.Copy(all, everyProperty)
	delete(all, "ServiceToken")
	for name := range all {
		_, err := provider.Decode(event(t, "Delete", object{strings.ToLower(name): "x"}))
		assert.ErrorContains(t, err, "did you mean "+name+"?")
	}
}

func TestOtherUnknownPropertiesAreIgnored(t *testing.T) {
	for _, name := range []string{"ServiceToken", "ServiceTimeout", "WorkerRoleArn", "WorkerSubnetIds", "Date", "Version", "Timestamp", "Nonce", "Description"} {
		assert.Equal(t, decode(t, nil).Encoded, decode(t, object{name: "1"}).Encoded, name)
	}
}

func TestAnUpdatesRollbackIsNotFailedOverANearMiss(t *testing.T) {
	f := newFixture(t)
	f.On("DescribeStacks", stack("UPDATE_ROLLBACK_IN_PROGRESS", ""))
	_, err := f.onEvent(event(t, "Update", object{"Excludes": "shop/db"}))
	require.NoError(t, err)
}
