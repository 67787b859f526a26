package stack

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
)

// deploymentOf reads a template as if each resource's physical id were its logical one.
func deploymentOf(t *testing.T, body, machine string, parameters map[string]string) (Deployment, error) {
	parsed, err := deployed.Parse(body, parameters)
	require.NoError(t, err)
	for id := range parsed.Resources {
		parsed.Values[id] = id
	}
	return template{parsed}.deployment(Teardown{Cluster: "shop", Region: "us-east-1", Project: "shop", StateMachine: machine, ReportGroup: "/reports"}, nil)
}

func TestAStackOfTheFirstReleaseShowsItsSetup(t *testing.T) {
	body, err := os.ReadFile("../../../test/e2e/testdata/first-release/upgraded.template.json")
	require.NoError(t, err)

	d, err := deploymentOf(t, string(body), "TeardownWorkflowMachine3AC9BFCC", nil)

	require.NoError(t, err)
	assert.Equal(t, "TeardownWorkerLogs8E919F1D", d.LogGroups["worker"])
	assert.Len(t, d.LogGroups, len(logOrder))
	chosen, err := d.Settings()
	require.NoError(t, err)
	assert.Equal(t, "Scope=all Strays=delete Data=keep Leftovers=fail Drain=observed InFlightSeconds=960 OnRemoval=skip Timeout=55m ReleaseTimeout=10m",
		settingsText(chosen))
}

const twoTeardowns = `
Parameters:
  Kept: {Type: CommaDelimitedList}
  Data: {Type: String, Default: delete}
  Hidden: {Type: String, NoEcho: true}
Resources:
  A:
    Type: Custom::HelmTeardown
    Properties:
      ServiceToken: !GetAtt AFramework.Arn
      ClusterName: !ImportValue cluster
      Exclude: !Ref Kept
      Data: {Ref: Data}
      InFlightSeconds: 0
      Timeout: !Ref AWS::NoValue
      Quiesce: [!Join [/, [ops, !Select [1, !Split [":", "a:b"]]]]]
      EndpointGroupArn: !GetAtt Group.Arn
  AFramework: {Properties: {Environment: {Variables: {Handler: !GetAtt [AOnEventFunction00000000, Arn]}}}}
  AOnEventFunction00000000: {Properties: {Environment: {Variables: {Machine: !Ref AMachine}}}}
  AMachine: {Properties: {DefinitionString: !GetAtt AWorkerFunction00000000.Arn}}
  AWorkerFunction00000000: {}
  B:
    Type: Custom::HelmTeardown
    Properties:
      ServiceToken: !GetAtt BFramework.Arn
      Exclude: [shop/a, !ImportValue kept]
      Strays: !Ref Hidden
      Scope: "{{resolve:ssm:scope}}"
  BFramework: {Properties: {Environment: {Variables: {Handler: !GetAtt BOnEventFunction00000000.Arn}}}}
  BOnEventFunction00000000: {Properties: {Environment: {Variables: {Machine: !Ref BMachine}}}}
  BMachine: {}
`

func TestPropertiesAreEvaluatedAsCloudFormationWould(t *testing.T) {
	d, err := deploymentOf(t, twoTeardowns, "AMachine", map[string]string{"Kept": "shop/a, shop/b"})
	require.NoError(t, err)
	chosen, err := d.Settings()

	require.NoError(t, err)
	assert.Equal(t, settings.Settings{
		Exclude: []ident.Release{"shop/a", "shop/b"}, Data: settings.DataDelete, InFlightSeconds: new(0), Quiesce: []string{"ops/b"},
	}.WithDefaults(), chosen)
	assert.Equal(t, "shop", d.Properties["ClusterName"], "the locator has it")
	assert.Equal(t, "AWorkerFunction00000000", d.Functions["worker"])
	assert.Equal(t, "A", d.LogicalID)
}

func TestWhatOnlyCloudFormationKnowsIsNeverGuessed(t *testing.T) {
	d, err := deploymentOf(t, twoTeardowns, "BMachine", map[string]string{"Hidden": "****"})
	require.NoError(t, err)

	_, err = d.Settings()

	for _, want := range []string{"Exclude uses Fn::ImportValue", "Strays uses the value of Hidden", "Scope uses a dynamic reference"} {
		assert.ErrorContains(t, err, want)
	}
	_, err = deploymentOf(t, twoTeardowns, "CMachine", nil)
	assert.ErrorContains(t, err, "has no Custom::HelmTeardown")
}
