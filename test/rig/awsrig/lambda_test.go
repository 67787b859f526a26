package awsrig

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/release/bundle"
	"github.com/helmteardown/helm-teardown/test/rig/host"
)

const lambdaRole = `
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement: [{Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}]
Outputs:
  Role: {Value: !GetAtt Role.Arn}
`

// Like CDK's framework, it keeps an SDK client between calls.
const whoAmI = `
const client = new (require("@aws-sdk/client-sfn").SFN)();
let calls = 0;
exports.handler = async () => ({
  Process: process.pid, Calls: ++calls, Setting: process.env.SETTING, Key: (await client.config.credentials()).accessKeyId,
});
`

func TestNodeFunctionsShareAProcessButNoStateOrCredentials(t *testing.T) {
	host.Need(t, "node")
	a := shared(t)
	archive := filepath.Join(t.TempDir(), "code.zip")
	require.NoError(t, bundle.Zip(archive, fstest.MapFS{"index.js": {Data: []byte(whoAmI)}}, "index.js"))
	code, err := os.ReadFile(archive)
	require.NoError(t, err)
	create := func(variables map[string]string) (name, key string) {
		name = "node" + rand.Text()
		role := created(t, a, name, lambdaRole).Outputs["Role"]
		_, err := lambda.NewFromConfig(a.Config()).CreateFunction(t.Context(), &lambda.CreateFunctionInput{
			FunctionName: &name, Role: &role, Runtime: types.RuntimeNodejs22x, Handler: new("index.handler"), Timeout: new(int32(120)),
			Code: &types.FunctionCode{ZipFile: code}, Environment: &types.Environment{Variables: variables},
		})
		require.NoError(t, err)
		config, err := a.ConfigOfRole(t.Context(), role)
		require.NoError(t, err)
		credentials, err := config.Credentials.Retrieve(t.Context())
		require.NoError(t, err)
		return name, credentials.AccessKeyID
	}
	type answer struct {
		Process, Calls int
		Setting, Key   string
	}
	invoke := func(name string) (got answer) {
		result, err := a.Invoke(name, json.RawMessage("{}"))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(result, &got))
		return got
	}
	first, firstKey := create(map[string]string{"SETTING": "a=b & c"})
	second, secondKey := create(nil)
	process := invoke(first).Process

	assert.Equal(t, answer{process, 2, "a=b & c", firstKey}, invoke(first))
	assert.Equal(t, answer{process, 1, "", secondKey}, invoke(second))
}
