package stack

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

func TestAStackThatCloudFormationWouldNotDeleteIsRefused(t *testing.T) {
	for want, s := range map[string]Stack{
		"--no-enable-termination-protection --stack-name shop": {described: types.Stack{EnableTerminationProtection: new(true)}},
		"destroy root instead":                                 {described: types.Stack{RootId: new("arn:aws:cloudformation:us-east-1:123456789012:stack/root/5f0c1a20-7d3e-11f0-9b1c-0affd1e2c3b4")}},
		"is UPDATE_IN_PROGRESS":                                {Status: types.StackStatusUpdateInProgress},
	} {
		s.Name = "shop"
		assert.ErrorContains(t, NewClient(awsxtest.New(t).Config()).CheckDeletable(t.Context(), s), want)
	}
}

func TestOnlyExportsThatAreInUseRefuseADelete(t *testing.T) {
	unused := &smithy.GenericAPIError{Code: "ValidationError", Message: "Export 'shop::ARN' is not imported by any stack."}
	s := Stack{Name: "shop", described: types.Stack{Outputs: []types.Output{{}, {ExportName: new("shop::ARN")}, {ExportName: new("shop::VPC")}}}}
	check := func(answers ...any) error {
		return NewClient(awsxtest.New(t).On("ListImports", answers...).Config()).CheckDeletable(t.Context(), s)
	}

	assert.NoError(t, check(unused, unused))
	assert.ErrorContains(t, check(unused, &cloudformation.ListImportsOutput{Imports: []string{"eksctl-shop-nodegroup-a"}}), "first: eksctl-shop-nodegroup-a")
	assert.ErrorContains(t, check(&smithy.GenericAPIError{Code: "AccessDenied"}), "AccessDenied")
}

func TestEksctlsNodeGroupsAreNamedAlthoughTheyImportNothing(t *testing.T) {
	script := awsxtest.New(t).On("ListStacks", &cloudformation.ListStacksOutput{StackSummaries: []types.StackSummary{
		{StackName: new("eksctl-shop-nodegroup-a")},
		{StackName: new("eksctl-shop-nodegroup-old"), StackStatus: types.StackStatusDeleteComplete},
		{StackName: new("eksctl-shop2-nodegroup-a")},
	}})

	err := NewClient(script.Config()).CheckDeletable(t.Context(), Stack{Name: "eksctl-shop-cluster"})

	assert.Regexp(t, "run --all --cluster shop .* these stacks: eksctl-shop-nodegroup-a$", err)
}
