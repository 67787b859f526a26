package stack

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

func TestTheRolesThatAreNamedAreThoseForPeople(t *testing.T) {
	const role = "arn:aws:iam::123456789012:role/"
	script := awsxtest.New(t).On("DescribeStacks", &cloudformation.DescribeStacksOutput{Stacks: []types.Stack{{}}}).
		On("GetTemplate", &cloudformation.GetTemplateOutput{TemplateBody: new(`
Resources:
  Admin: {Type: AWS::IAM::Role}
  Node: {Type: AWS::IAM::Role}
  ForAdmin: {Type: AWS::EKS::AccessEntry, Properties: {PrincipalArn: !GetAtt Admin.Arn}}
  ForNode: {Type: AWS::EKS::AccessEntry, Properties: {PrincipalArn: !GetAtt Node.Arn, Type: EC2_LINUX}}`)}).
		On("ListStackResources", &cloudformation.ListStackResourcesOutput{StackResourceSummaries: []types.StackResourceSummary{
			{LogicalResourceId: new("Admin"), PhysicalResourceId: new("admin")}, {LogicalResourceId: new("Node"), PhysicalResourceId: new("node")},
		}})
	s := Stack{described: types.Stack{Outputs: []types.Output{
		{OutputValue: new("aws eks update-kubeconfig --name shop --region us-east-1 --role-arn " + role + "masters")},
	}}}
	client := NewClient(script.Config())

	assert.Equal(t, []string{role + "masters"}, client.AdminRoles(t.Context(), s, Cluster{Name: "shop", StackID: stackID}))
	assert.Equal(t, []string{role + "admin"}, client.AdminRoles(t.Context(), s, Cluster{Name: "other", StackID: stackID}))
}
