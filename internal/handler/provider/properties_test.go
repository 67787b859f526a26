package provider_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

var everyProperty = object{
	"ServiceToken": "ignored", "RegistryRegion": "us-east-2", "EnabledCharts": []string{"keda", ""}, "KedaOperatorRoleArn": "arn:role",
	"EndpointGroupArn": "arn:aws:globalaccelerator::1:accelerator/a/listener/l/endpoint-group/g", "Charts": "{}",
	"Releases": `[{"name":"web","namespace":"shop","needs":["keda"],"timeout":"90s"}]`, "OwnsCluster": "true",
	"Scope": "ALL", "Exclude": []string{"a/b", "c/d"}, "Strays": "block", "Data": "delete", "Leftovers": "report", "Drain": "observed",
	"InFlightSeconds": "0", "OnRemoval": "skip", "Quiesce": "ops/monitor, ops/healer", "Timeout": "30m", "ReleaseTimeout": "5m",
	"DeleteKinds": []string{"*.velero.io"}, "KeepKinds": "Backup.velero.io, Secret",
}

func decode(t *testing.T, properties object) properties.Request {
	request, err := provider.Decode(event(t, "Delete", properties))
	require.NoError(t, err)
	return request
}

func TestInputOfTheFewestProperties(t *testing.T) {
	want := `{"ClusterName":"prod","Region":"eu-west-1","RegistryRegion":"","ProjectName":"shop","EnabledCharts":[],"Charts":{},` +
		`"KedaOperatorRoleArn":null,"WaitForInFlightSeconds":960,"StackId":"` + stackID + `","Releases":[]}`
	assert.Equal(t, want, decode(t, object{"Charts": nil}).Encoded)
	assert.Equal(t, want, decode(t, object{
		"Charts": "", "Releases": "", "EndpointGroupArn": "", "RegistryRegion": "", "Scope": "", "Exclude": []string{""}, "EnabledCharts": json.RawMessage("null"),
	}).Encoded, "empty is absent")
}

func TestInputOfEveryProperty(t *testing.T) {
	request := decode(t, everyProperty)
	assert.JSONEq(t, `{
		"OwnsCluster": true,
		"ClusterName": "prod", "Region": "eu-west-1", "RegistryRegion": "us-east-2", "ProjectName": "shop", "EnabledCharts": ["keda"], "Charts": {},
		"KedaOperatorRoleArn": "arn:role", "WaitForInFlightSeconds": 0, "StackId": "`+stackID+`",
		"EndpointGroupArn": "arn:aws:globalaccelerator::1:accelerator/a/listener/l/endpoint-group/g",
		"Releases": [{"name": "web", "namespace": "shop", "needs": ["keda"], "timeout": "1m30s"}],
		"Scope": "all", "Exclude": ["a/b", "c/d"], "Strays": "block", "Data": "delete", "Leftovers": "report", "Drain": "observed",
		"InFlightSeconds": 0, "OnRemoval": "skip", "Quiesce": ["ops/monitor", "ops/healer"], "Timeout": "30m", "ReleaseTimeout": "5m",
		"DeleteKinds": ["*.velero.io"], "KeepKinds": ["Backup.velero.io", "Secret"]
	}`, request.Encoded)
}

func TestDefaultsThatFollowAnotherSettingStayOpen(t *testing.T) {
	assert.Empty(t, decode(t, object{"Scope": "all"}).Input.Strays, "an override of Scope must still move it")
}

func TestChartsKeepTheirTypesAndDigits(t *testing.T) {
	const charts = `{"web":{"enabled":false,"values":{"id":12345678901234567890123,"ratio":1.10,"big":1e400,"text":"7"}},"api":{}}`
	for _, given := range []any{charts, json.RawMessage(charts), "\uFEFF" + strings.ReplaceAll(charts, ",", ",\r\n  ") + "\r\n"} {
		assert.Contains(t, decode(t, object{"Charts": given}).Encoded, `"Charts":`+charts)
	}
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	_, err := provider.Decode(provider.Event{})
	assert.EqualError(t, err, "property ClusterName: is required\nproperty Region: is required\nproperty ProjectName: is required")
	_, err = provider.Decode(provider.Event{ResourceProperties: json.RawMessage(`["` + marker + `"]`)})
	assert.EqualError(t, err, "ResourceProperties is not an object")
}

// Whatever Decode accepts, the workflow must be able to read: it cannot be corrected once the fence is up.
func FuzzDecode(f *testing.F) {
	for _, properties := range []object{nil, everyProperty, {"Charts": object{"web": object{"needs": []string{}}}, "InFlightSeconds": 5}} {
		f.Add([]byte(event(f, "Delete", properties).ResourceProperties))
	}
	f.Add([]byte("null"))
	f.Fuzz(func(t *testing.T, properties []byte) {
		request, err := provider.Decode(provider.Event{ResourceProperties: properties})
		if err != nil {
			return
		}
		again, err := provider.Decode(provider.Event{ResourceProperties: properties})
		require.NoError(t, err)
		require.Equal(t, request.Encoded, again.Encoded)
		require.LessOrEqual(t, len(request.Encoded), workflow.MaxInputBytes)

		var in workflow.Input
		require.NoError(t, json.Unmarshal([]byte(request.Encoded), &in))
		require.Equal(t, request.Input.Settings, in.Settings)
		_, err = chartlist.Merge(in.Releases, in.EnabledCharts, in.Charts)
		require.NoError(t, err)
	})
}
