package awsrig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANestedStackFollowsItsRoot(t *testing.T) {
	a, ctx := shared(t), t.Context()
	p := newProvider(t, a)
	client := s3.NewFromConfig(a.Config())
	_, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("nested")})
	require.NoError(t, err)
	// root holds the resource Last, which follows a nested stack with one resource of that name.
	root := func(size int, name string) string {
		_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: new("nested"), Key: &name, Body: strings.NewReader(p.chain(1, name))})
		require.NoError(t, err)
		return fmt.Sprintf(`Resources:
  Inner: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://nested.s3.amazonaws.com/%s'}}
  Last: {Type: Custom::Test, DependsOn: Inner, Properties: {ServiceToken: '%s', Size: %d}}
`, name, p.token, size)
	}
	created(t, a, "root", root(1, "A"))
	p.take()

	stack, err := a.UpdateStack(ctx, "root", root(2, "B"), nil)
	require.NoError(t, err)
	assert.EqualValues(t, "UPDATE_COMPLETE", stack.Status)
	assert.Equal(t, []string{
		"Create B in UPDATE_IN_PROGRESS", "Update Last in UPDATE_IN_PROGRESS", "Delete A in UPDATE_COMPLETE_CLEANUP_IN_PROGRESS",
	}, p.take(), "its cleanup waits for the root's")

	p.fail.Store("Delete B", "it is stuck")
	stack, err = a.DeleteStack(ctx, "root")
	require.NoError(t, err)
	assert.EqualValues(t, "DELETE_FAILED", stack.Status)
	assert.Contains(t, stack.Reason(), "was not successfully deleted: The following resource(s) failed to delete: [B]")
	p.take()

	p.fail.Store("Create C", "no")
	stack, err = a.CreateStack(ctx, "root-that-fails", root(1, "C"), nil)
	require.NoError(t, err)
	assert.EqualValues(t, "ROLLBACK_COMPLETE", stack.Status)
	assert.Equal(t, []string{"Create C in CREATE_IN_PROGRESS", "Delete C in DELETE_IN_PROGRESS"}, p.take(), "only the root's status tells of the rollback")
}

const trustTemplate = `
Resources:
  Caller:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: {}
      Policies:
        - PolicyName: all
          PolicyDocument: {Statement: [{Effect: Allow, Action: "sts:AssumeRole", Resource: "arn:aws:iam::*:role/trust-Granted*"}]}
  GrantedAndTrusting:
    Type: AWS::IAM::Role
    Properties: {AssumeRolePolicyDocument: {Statement: [{Principal: {AWS: !GetAtt Caller.Arn}}]}}
  GrantedOnly:
    Type: AWS::IAM::Role
    Properties: {AssumeRolePolicyDocument: {Statement: [{Principal: {Service: lambda.amazonaws.com}}]}}
  TrustingOnly:
    Type: AWS::IAM::Role
    Properties: {AssumeRolePolicyDocument: {Statement: [{Principal: {AWS: "arn:aws:iam::123456789012:root"}}]}}
Outputs:
  Caller: {Value: !GetAtt Caller.Arn}
  GrantedAndTrusting: {Value: !GetAtt GrantedAndTrusting.Arn}
  GrantedOnly: {Value: !GetAtt GrantedOnly.Arn}
  TrustingOnly: {Value: !GetAtt TrustingOnly.Arn}
`

func TestAssumingARoleTakesBothAGrantAndTrust(t *testing.T) {
	a, ctx := shared(t), t.Context()
	roles := created(t, a, "trust", trustTemplate).Outputs
	cfg, err := a.ConfigOfRole(ctx, roles["Caller"])
	require.NoError(t, err)
	assume := func(role string) error {
		_, err := sts.NewFromConfig(cfg).AssumeRole(ctx, &sts.AssumeRoleInput{RoleArn: new(roles[role]), RoleSessionName: new("test")})
		return err
	}

	assert.NoError(t, assume("GrantedAndTrusting"))
	assert.ErrorContains(t, assume("GrantedOnly"), "AccessDenied")
	assert.ErrorContains(t, assume("TrustingOnly"), "AccessDenied")
}
