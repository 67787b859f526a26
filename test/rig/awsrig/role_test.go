package awsrig

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const rolesTemplate = `
Resources:
  Vpc: {Type: AWS::EC2::VPC, Properties: {CidrBlock: 10.0.0.0/16}}
  Subnet: {Type: AWS::EC2::Subnet, Properties: {VpcId: !Ref Vpc, CidrBlock: 10.0.0.0/24}}
  Ours: {Type: AWS::EC2::SecurityGroup, Properties: {VpcId: !Ref Vpc, GroupDescription: x, Tags: [{Key: owner, Value: us}]}}
  Theirs: {Type: AWS::EC2::SecurityGroup, Properties: {VpcId: !Ref Vpc, GroupDescription: x, Tags: [{Key: owner, Value: them}]}}
  Cluster:
    Type: AWS::EKS::Cluster
    Properties:
      Name: !Ref AWS::StackName
      RoleArn: !GetAtt Outsider.Arn
      AccessConfig: {AuthenticationMode: API}
      ResourcesVpcConfig: {SubnetIds: [!Ref Subnet]}
  Entry:
    Type: AWS::EKS::AccessEntry
    Properties: {ClusterName: !Ref Cluster, PrincipalArn: !GetAtt Role.Arn, KubernetesGroups: [viewers]}
  Outsider: {Type: AWS::IAM::Role, Properties: {AssumeRolePolicyDocument: {}}}
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: {}
      Policies:
        - PolicyName: all
          PolicyDocument:
            Statement:
              - {Effect: Allow, Action: "ssm:Put*", Resource: !Sub "arn:aws:ssm:${AWS::Region}:${AWS::AccountId}:parameter/ours/*"}
              - {Effect: Allow, Action: eks:DescribeCluster, Resource: !GetAtt Cluster.Arn}
              - {Effect: Allow, Action: ec2:DeleteSecurityGroup, Resource: "*", Condition: {StringEquals: {aws:ResourceTag/owner: us}}}
Outputs:
  Role: {Value: !GetAtt Role.Arn}
  Outsider: {Value: !GetAtt Outsider.Arn}
  Ours: {Value: !Ref Ours}
  Theirs: {Value: !Ref Theirs}
`

func TestARoleGetsOnlyWhatItsPolicyNames(t *testing.T) {
	a, ctx := shared(t), t.Context()
	out := created(t, a, "roles", rolesTemplate).Outputs
	cfg, err := a.ConfigOfRole(ctx, out["Role"])
	require.NoError(t, err)
	put := func(name string) error {
		_, err := ssm.NewFromConfig(cfg).PutParameter(ctx, &ssm.PutParameterInput{Name: &name, Value: &name, Type: "String"})
		return err
	}
	describe := func(name string) error {
		_, err := eks.NewFromConfig(cfg).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
		return err
	}
	deleteGroup := func(id string) error {
		_, err := ec2.NewFromConfig(cfg).DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id})
		return err
	}

	assert.NoError(t, put("/ours/x"))
	assert.ErrorContains(t, put("/theirs/x"), "AccessDeniedException")
	assert.NoError(t, describe("roles"))
	assert.ErrorContains(t, describe("roles-2"), "AccessDeniedException")
	assert.NoError(t, deleteGroup(out["Ours"]))
	assert.ErrorContains(t, deleteGroup(out["Theirs"]), "UnauthorizedOperation")
	_, err = ssm.NewFromConfig(cfg).GetParameter(ctx, &ssm.GetParameterInput{Name: aws.String("/ours/x")})
	assert.ErrorContains(t, err, "ssm:GetParameter")
}

func TestTokenReview(t *testing.T) {
	a := shared(t)
	out := created(t, a, "tokens", rolesTemplate).Outputs
	require.NoError(t, a.ServeCluster(t.Context(), "tokens", APIServer{Name: "server"}))
	token := func(role, cluster string, age time.Duration, change func(*aws.Credentials)) string {
		cfg, err := a.ConfigOfRole(t.Context(), role)
		require.NoError(t, err)
		keys, err := cfg.Credentials.Retrieve(t.Context())
		require.NoError(t, err)
		change(&keys)
		req, err := http.NewRequest(http.MethodGet, a.URL()+"/?Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60", nil)
		require.NoError(t, err)
		req.Header.Set("X-K8s-Aws-Id", cluster)
		const emptyBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
		url, _, err := v4.NewSigner().PresignHTTP(t.Context(), keys, req, emptyBody, "sts", Region, time.Now().Add(-age))
		require.NoError(t, err)
		return "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(url))
	}
	same := func(*aws.Credentials) {}

	for name, c := range map[string]struct{ token, want string }{
		"good":            {token(out["Role"], "tokens", 14*time.Minute, same), "viewers"},
		"expired":         {token(out["Role"], "tokens", 16*time.Minute, same), "expired"},
		"another cluster": {token(out["Role"], "other", 0, same), "not signed for this cluster"},
		"wrong secret":    {token(out["Role"], "tokens", 0, func(c *aws.Credentials) { c.SecretAccessKey = "x" }), "not signed for this cluster"},
		"no access entry": {token(out["Outsider"], "tokens", 0, same), "no access entry"},
	} {
		body, err := json.Marshal(map[string]any{"spec": map[string]string{"token": c.token}})
		require.NoError(t, err)
		resp, err := http.Post(a.TokenWebhookURL("server"), "application/json", bytes.NewReader(body))
		require.NoError(t, err)
		var review struct {
			Status struct {
				Authenticated bool
				Error         string
				User          struct{ Groups []string }
			}
		}
		require.NoError(t, json.NewDecoder(resp.Body).Decode(&review))
		require.NoError(t, resp.Body.Close())
		assert.Equal(t, name == "good", review.Status.Authenticated, name)
		assert.Equal(t, c.want, review.Status.Error+strings.Join(review.Status.User.Groups, ","), name)
	}
}
