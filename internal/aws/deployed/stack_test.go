package deployed_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

const stackID = "arn:aws:cloudformation:us-east-1:123456789012:stack/shop/uuid"

const conditions = `
Parameters:
  Stage: {Type: String}
  Hidden: {Type: String, NoEcho: true}
Conditions:
  Prod: !Equals [!Ref Stage, prod]
  Test: !Not [!Condition Prod]
  Both: !And [!Condition Prod, !Condition Test]
  Either: !Or [!Condition Test, !Equals [!Ref "AWS::Region", us-east-1]]
  Secret: !Equals [!Ref Hidden, yes]
`

func template(resource string) *cloudformation.GetTemplateOutput {
	return &cloudformation.GetTemplateOutput{TemplateBody: new(conditions + "Resources:\n  Thing:\n" + resource)}
}

func holding(physicalID string, status types.ResourceStatus) *cloudformation.ListStackResourcesOutput {
	return &cloudformation.ListStackResourcesOutput{StackResourceSummaries: []types.StackResourceSummary{
		{LogicalResourceId: new("Thing"), PhysicalResourceId: &physicalID, ResourceStatus: status},
	}}
}

func fateOfCluster(t *testing.T, script *awsxtest.Script, status types.StackStatus) (deployed.Fate, error) {
	script.On("DescribeStacks", &cloudformation.DescribeStacksOutput{Stacks: []types.Stack{{
		StackStatus: status, Parameters: []types.Parameter{{ParameterKey: new("Stage"), ParameterValue: new("prod")}},
	}}})
	stack, err := deployed.Read(t.Context(), cloudformation.NewFromConfig(script.Config()), stackID)
	require.NoError(t, err)
	return stack.FateOf(t.Context(), "shop", deployed.ClusterTypes)
}

func cluster(policy string) *cloudformation.GetTemplateOutput {
	return template("    Type: AWS::EKS::Cluster\n    DeletionPolicy: " + policy)
}

func TestAClusterGoesOnlyIfItsPolicySurelySaysSo(t *testing.T) {
	for _, c := range []struct {
		policy   string
		stack    types.StackStatus
		resource types.ResourceStatus
		want     deployed.Fate
	}{
		{policy: "Delete", want: deployed.Goes},
		{policy: "Delete", resource: "DELETE_SKIPPED", want: deployed.Stays},
		{policy: "Retain", want: deployed.Stays},
		{policy: "RetainExceptOnCreate", stack: "DELETE_IN_PROGRESS", want: deployed.Stays},
		{policy: "RetainExceptOnCreate", stack: "ROLLBACK_IN_PROGRESS", want: deployed.Goes},
		{policy: "!If [Prod, Retain, Delete]", want: deployed.Stays},
		{policy: "!If [Test, !GetAtt A.B, Delete]", want: deployed.Goes},
		{policy: "!If [Both, Retain, Delete]", want: deployed.Goes},
		{policy: "!If [Either, Delete, Retain]", want: deployed.Goes},
		{policy: "!If [Secret, Delete, Delete]", want: deployed.Stays},
		{policy: "!FindInMap [A, B, C]", want: deployed.Stays},
	} {
		script := awsxtest.New(t).On("GetTemplate", cluster(c.policy)).On("ListStackResources", holding("shop", c.resource))
		fate, err := fateOfCluster(t, script, c.stack)
		require.NoError(t, err)
		assert.Equal(t, c.want, fate, "%+v", c)
	}
}

func TestAClusterInANestedStackGoesOnlyWithThatStack(t *testing.T) {
	for _, c := range []struct {
		policy string
		inside any
		want   deployed.Fate
		fails  bool
	}{
		{policy: "Delete", inside: cluster("Delete"), want: deployed.Goes},
		{policy: "Delete", inside: cluster("Retain"), want: deployed.Stays},
		{policy: "Retain", inside: cluster("Delete"), want: deployed.Stays},
		{policy: "Delete", inside: template("    Type: AWS::SNS::Topic"), want: deployed.NotFound},
		{policy: "Delete", inside: &smithy.GenericAPIError{Code: "AccessDenied"}, want: deployed.NotFound},
		{policy: "Delete", inside: &smithy.GenericAPIError{Code: "InternalFailure"}, want: deployed.NotFound, fails: true},
	} {
		script := awsxtest.New(t).
			On("GetTemplate", template("    Type: AWS::CloudFormation::Stack\n    DeletionPolicy: "+c.policy), c.inside).
			On("ListStackResources", holding(stackID+"-inner", ""), holding("shop", ""))
		fate, err := fateOfCluster(t, script, "DELETE_IN_PROGRESS")
		assert.Equal(t, c.want, fate, "%+v", c)
		assert.Equal(t, c.fails, err != nil, "%+v", c)
	}
}
