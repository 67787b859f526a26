package stack

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

const innerID = "arn:aws:cloudformation:us-east-1:123456789012:stack/shop-Inner/5f0c1a20-7d3e-11f0-9b1c-0affd1e2c3b4"

func failing(resourceType, physicalID, reason string) *cloudformation.ListStackResourcesOutput {
	return &cloudformation.ListStackResourcesOutput{StackResourceSummaries: []types.StackResourceSummary{{
		LogicalResourceId: new("Thing"), ResourceType: &resourceType, PhysicalResourceId: &physicalID,
		ResourceStatus: types.ResourceStatusDeleteFailed, ResourceStatusReason: &reason,
	}}}
}

func TestAFailureInANestedStackIsNamedWithItsOwnReason(t *testing.T) {
	status := func(inside *cloudformation.ListStackResourcesOutput) Status {
		script := awsxtest.New(t).On("ListStackResources", failing("AWS::CloudFormation::Stack", innerID, "Embedded stack"), inside)
		return NewClient(script.Config()).Status(t.Context(), Stack{Name: "shop", ID: stackID, Status: types.StackStatusDeleteFailed})
	}

	assert.Contains(t, status(failing("AWS::S3::Bucket", "logs", "not empty")).Text(false), "  Thing (AWS::S3::Bucket) logs in shop-Inner\n    not empty\n")
	assert.Contains(t, status(&cloudformation.ListStackResourcesOutput{}).Text(false), "Embedded stack")
	assert.Empty(t, status(failing(properties.TeardownType, "id", "stuck")).Failures, "its report says more")
}

func TestOnlyWhatIsInsideOneOfTheClustersCanBeSkipped(t *testing.T) {
	const patch = "Custom::AWSCDK-EKS-KubernetesPatch"
	inside := func(status types.StackStatus, resourceType, cluster string) int {
		script := awsxtest.New(t).On("ListStackResources", failing(resourceType, "id", "")).
			On("DescribeStacks", &cloudformation.DescribeStacksOutput{Stacks: []types.Stack{{}}}).
			On("GetTemplate", &cloudformation.GetTemplateOutput{TemplateBody: new("Resources: {Thing: {Type: " + resourceType + ", Properties: {ClusterName: " + cluster + "}}}")})
		failures, err := NewClient(script.Config()).FailuresInside(t.Context(), Stack{ID: stackID, Status: status}, []string{"shop"})
		assert.NoError(t, err)
		return len(failures)
	}

	assert.Equal(t, 1, inside(types.StackStatusDeleteFailed, patch, "shop"))
	assert.Zero(t, inside(types.StackStatusDeleteFailed, patch, "other"))
	assert.Zero(t, inside(types.StackStatusDeleteFailed, patch, "!ImportValue shop"))
	assert.Zero(t, inside(types.StackStatusDeleteFailed, "AWS::EKS::Nodegroup", "shop"))
	assert.Zero(t, inside(types.StackStatusRollbackFailed, patch, "shop"))
}
