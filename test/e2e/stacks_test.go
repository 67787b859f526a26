package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

// synth synthesizes a layout under the scenario's own name, which its nested templates and exports hold too.
func (s *scenario) synth(layout stackrig.Layout) stackrig.Assembly {
	s.t.Helper()
	var output bytes.Buffer
	out, err := rig.Synth(s.t.Context(), &output, stackrig.Design{Name: s.name, Layout: layout, Props: map[string]any{}})
	require.NoError(s.t, err, output.String())
	assert.NotContains(s.t, output.String(), "helm-teardown:", "the construct warned")
	s.cluster.ServeKubectl(s.name)
	return out
}

func TestAnAppOfSeveralStacksIsDestroyedInOrder(t *testing.T) {
	s := begin(t)
	app := string(s.synth(stackrig.Stacks))
	require.NoError(t, rig.QuietCDK(t.Context(), rig.Dir, "deploy", "--all", "--require-approval=never", "--method=direct", "--app", app))
	s.awaitLoadBalancers(2)
	s.Install("tools/by-hand", "app")
	// Either would keep the network's own stack from being deleted.
	scene, group := vpcrig.Around(t, rig.Config(), s.name)
	scene.PodInterface("i-long-gone", group)
	scene.ServiceGroup(s.name, "shop/old")

	require.NoError(t, rig.QuietCDK(t.Context(), rig.Dir, "destroy", "--all", "--force", "--app", app))

	s.assertShopWent()
	for stack, want := range map[string][]ident.Release{"workloads": {shop}, "addons": {"stack:Dashboard9E4231ED", balancer}, "cluster": {"tools/by-hand"}} {
		executions, err := rig.Teardowns(t.Context(), s.name+"-"+stack)
		require.NoError(t, err)
		require.Len(t, executions, 1, stack)
		var result report.Report
		require.NoError(t, json.Unmarshal(executions[0].Output, &result))
		assert.Equal(t, want, removed(result), stack)
	}
}

func TestATeardownInANestedStackActsOnlyWhenItsRootGoes(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(nested))
	s.installShop()
	before := s.contents()
	s.assertRefused(s.startByHand(), "was not started by a delete")

	assert.Empty(t, s.update(s.template(bare), "UPDATE_COMPLETE"))
	assert.Len(t, s.teardowns(), 1, "only the one that was started by hand")
	assert.Equal(t, before, s.contents())

	s.update(s.template(nested), "UPDATE_COMPLETE")
	s.destroy()

	s.assertShopWent()
}

func TestACfnClusterIsEmptiedByDefault(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(raw))
	s.installShop()

	s.destroy()

	s.assertShopWent()
}

// aroundTheDocsExample is the rest of the template from which docs/cloudformation.md shows one resource.
const aroundTheDocsExample = `
  Vpc: {Type: AWS::EC2::VPC, Properties: {CidrBlock: 10.0.0.0/16}}
  Subnet: {Type: AWS::EC2::Subnet, Properties: {VpcId: !Ref Vpc, CidrBlock: 10.0.0.0/24, AvailabilityZone: us-east-1a}}
  Cluster:
    Type: AWS::EKS::Cluster
    Properties:
      Name: !Ref AWS::StackName
      RoleArn: arn:aws:iam::123456789012:role/cluster
      AccessConfig: {AuthenticationMode: API}
      ResourcesVpcConfig: {SubnetIds: [!Ref Subnet]}
  Nodes: {Type: AWS::CloudFormation::WaitConditionHandle}
  ControllerPolicy: {Type: AWS::CloudFormation::WaitConditionHandle}
  PrivateRoute: {Type: AWS::CloudFormation::WaitConditionHandle}
`

func TestThePlainTemplateNestedAsTheDocsShow(t *testing.T) {
	s := begin(t)
	_, bucket := s.uploadRelease()
	doc, err := os.ReadFile(filepath.Join(checkout(t), "docs", "cloudformation.md"))
	require.NoError(t, err)
	example := regexp.MustCompile("(?s)```yaml\n(Resources:.*?)```").FindSubmatch(doc)
	require.NotNil(t, example)
	template := strings.NewReplacer(
		"my-artifacts", bucket,
		"helm-teardown/v1/", "release/",
		"Scope: all", "Scope: all\n        Architecture: "+awsrig.Architecture(),
	).Replace(string(example[1])) + aroundTheDocsExample
	s.operate("CREATE_COMPLETE", func(ctx context.Context) (awsrig.Stack, error) { return rig.CreateStack(ctx, s.name, template, nil) })
	s.installShop()
	s.assertRefused(s.startByHand(), "was not started by a delete")

	s.destroy()

	s.assertShopWent()
}
