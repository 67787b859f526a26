package eksauth

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

const kubectlRole = "arn:aws:iam::123456789012:role/kubectl"

func TestWithARoleTheTokenIsThatRoles(t *testing.T) {
	var token string
	script, server := script(t, func(_ http.ResponseWriter, r *http.Request) { token = r.Header.Get("Authorization") })
	script.On("AssumeRole", &sts.AssumeRoleOutput{Credentials: &types.Credentials{
		AccessKeyId: new("ASIAKUBECTL"), SecretAccessKey: new("s"), SessionToken: new("t"), Expiration: new(time.Now().Add(time.Hour)),
	}})
	config, err := Config(t.Context(), WithRole(script.Config(), kubectlRole), "prod")
	require.NoError(t, err)

	resp, err := (&http.Client{Transport: config.WrapTransport(server.Client().Transport)}).Get(server.URL)

	require.NoError(t, err)
	defer resp.Body.Close()
	signed, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(token, "Bearer "+tokenPrefix))
	require.NoError(t, err)
	assert.Contains(t, string(signed), "X-Amz-Credential=ASIAKUBECTL")
	assert.Equal(t, []string{"DescribeCluster", "AssumeRole"}, script.Operations())
	assert.Equal(t, kubectlRole, *awsxtest.Inputs[sts.AssumeRoleInput](script)[0].RoleArn)
}

func TestARoleThatCannotBeAssumedIsNamed(t *testing.T) {
	script, _ := script(t, func(http.ResponseWriter, *http.Request) { t.Error("the cluster was asked") })
	script.On("AssumeRole", awsxtest.Error("AccessDenied"))

	err := CheckAccess(t.Context(), WithRole(script.Config(), kubectlRole), "prod")

	assert.ErrorContains(t, err, "assume role "+kubectlRole)
	assert.NotContains(t, err.Error(), "NAT")
}
