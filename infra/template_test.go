package infra_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/infra"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	wiring "github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/test/golden"
	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
)

func assertGolden(t *testing.T, name string, lines []string) {
	golden.Assert(t, "testdata/"+name, strings.Join(lines, "\n")+"\n")
}

// everyOption is a teardown with all that adds a resource or a permission.
func everyOption(a *app) {
	cluster := awseksv2.Cluster_FromClusterAttributes(a.stack, new("Cluster"), &awseksv2.ClusterAttributes{
		ClusterName: new("prod"), ClusterSecurityGroupId: new("sg-12345678"),
	})
	a.teardown(a.stack, props{
		Cluster: cluster, Vpc: newVpc(a.stack), Scope: infra.ScopeAll, Leftovers: infra.LeftoversDelete,
		InstallStateMachine: awsstepfunctions.StateMachine_FromStateMachineArn(a.stack, new("Install"), new(installerArn+":live")),
		EndpointGroupArn:    endpointGroup, RegistryRegion: "us-east-2",
	})
}

// flatten writes intrinsic functions compactly, for a golden file that people can read.
func (tpl template) flatten(value any) string {
	switch value := value.(type) {
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = tpl.flatten(item)
		}
		return strings.Join(items, " ")
	case map[string]any:
		if join, ok := value["Fn::Join"].([]any); ok {
			return strings.ReplaceAll(tpl.flatten(join[1]), " ", "")
		}
		for _, argument := range value {
			return "<" + strings.ReplaceAll(tpl.flatten(argument), " ", ".") + ">"
		}
	}
	return fmt.Sprint(value)
}

type policyStatement struct {
	Sid                         string
	Action, Resource, Condition any
}

// statements takes a policy, or a role with one inside.
func statements(t *testing.T, r resource) []policyStatement {
	policy := r.Properties
	if inline, ok := policy["Policies"].([]any); ok {
		policy = inline[0].(map[string]any)
	}
	var document struct{ Statement []policyStatement }
	require.NoError(t, json.Unmarshal([]byte(encode(policy["PolicyDocument"])), &document))
	return document.Statement
}

func TestWithEveryOption(t *testing.T) {
	a := newApp(t, map[string]any{cdktest.FailOnFindings: true})
	everyOption(a)
	awscdk.Aspects_Of(a.stack).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	tpl := a.synth(a.stack)
	ours := slices.DeleteFunc(slices.Sorted(maps.Keys(tpl.Resources)), func(id string) bool { return !strings.HasPrefix(id, "Teardown") })

	t.Run("logical ids never change", func(t *testing.T) {
		var lines []string
		for _, id := range ours {
			lines = append(lines, id+" "+tpl.Resources[id].Type)
		}
		assertGolden(t, "logical-ids.txt", lines)
	})

	t.Run("permissions are these, and are documented", func(t *testing.T) {
		doc := cdktest.Doc(t, "security.md")
		var lines []string
		for _, id := range ours {
			if r := tpl.Resources[id]; statements(t, r) != nil {
				lines = append(lines, r.Metadata.Path)
				for _, s := range statements(t, r) {
					lines = append(lines, strings.TrimRight(fmt.Sprintf("  %s\n    on %s", strings.TrimSpace(s.Sid+" "+tpl.flatten(s.Action)), tpl.flatten(s.Resource)), " "))
					if s.Condition != nil {
						lines = append(lines, "    if "+encode(s.Condition))
					}
					assert.True(t, s.Sid == "" || strings.Contains(doc, "`"+s.Sid+"`"), "%s is not in security.md", s.Sid)
				}
			}
		}
		assertGolden(t, "permissions.txt", lines)
	})

	t.Run("each function has a role of its own, with no managed policy", func(t *testing.T) {
		roles := map[string]bool{}
		for _, function := range tpl.ofType("AWS::Lambda::Function") {
			roles[encode(function.Properties["Role"])] = true
			assert.Contains(t, encode(function.Properties["LoggingConfig"]), "LogGroup", function.Metadata.Path)
			assert.Equal(t, strings.HasSuffix(function.Metadata.Path, workerPath), function.Properties["VpcConfig"] != nil, function.Metadata.Path)
		}
		assert.Len(t, roles, len(tpl.ofType("AWS::Lambda::Function")))
		for _, role := range tpl.ofType("AWS::IAM::Role") {
			assert.Nil(t, role.Properties["ManagedPolicyArns"], role.Metadata.Path)
		}
	})

	t.Run("logs expire, and only the reports outlive the stack", func(t *testing.T) {
		for _, group := range tpl.ofType("AWS::Logs::LogGroup") {
			assert.EqualValues(t, 90, group.Properties["RetentionInDays"])
			assert.Equal(t, strings.Contains(group.Metadata.Path, "/Reports/"), group.DeletionPolicy == "Retain", group.Metadata.Path)
		}
		name := tpl.flatten(tpl.at("/Reports/Resource").Properties["LogGroupName"])
		assert.True(t, strings.HasPrefix(name, awsname.NamePrefix("<AWS::StackName>")+"<2.</.<AWS::StackId>>>/"), name)
		assert.Contains(t, encode(tpl.at("/Cloud/Function/Resource").Properties["Environment"]), wiring.EnvReportGroup)
	})

	t.Run("the workflow is logged and traced, without its data", func(t *testing.T) {
		machine := tpl.at("/Workflow/Machine/Resource").Properties
		assert.Contains(t, encode(machine["LoggingConfiguration"]), `"IncludeExecutionData":false,"Level":"ALL"`)
		assert.Equal(t, `{"Enabled":true}`, encode(machine["TracingConfiguration"]))
		assert.NotContains(t, encode(machine["DefinitionString"]), "${")
	})

	t.Run("cdk-nag finds nothing", func(t *testing.T) {
		var ours, others []string
		for _, c := range *a.stack.Node().FindAll(constructs.ConstructOrder_PREORDER) {
			for _, entry := range *c.Node().Metadata() {
				switch finding := fmt.Sprint(*c.Node().Path(), " ", entry.Data); {
				case *entry.Type != "aws:cdk:warning" && *entry.Type != "aws:cdk:error":
				case strings.Contains(finding, "helm-teardown:importedCluster"):
				case strings.HasPrefix(finding, "Shop/Teardown"):
					ours = append(ours, finding)
				default:
					others = append(others, finding)
				}
			}
		}
		assert.Empty(t, ours)
		assert.Contains(t, strings.Join(others, "\n"), "AwsSolutions-VPC7", "the pack did run: this test's VPC has no flow log")
	})

	t.Run("cfn-lint finds nothing", func(t *testing.T) {
		// W3005 is a DependsOn that a reference already implies, which CDK writes for every function.
		cdktest.Lint(t, tpl.file, "--ignore-checks", "W3005")
	})
}

func TestAStackThatCreatesItsClusterGainsFewResources(t *testing.T) {
	a := newApp(t)
	teardown := a.teardown(a.stack, props{Cluster: v2Cluster(a.stack, awseksv2.ClusterProps{EndpointAccess: awseksv2.EndpointAccess_PRIVATE()})})
	tpl := a.synth(a.stack)

	// An aspect in Go knows a resource by its type.
	functions := slices.DeleteFunc(*teardown.Node().FindAll(constructs.ConstructOrder_PREORDER), func(c constructs.IConstruct) bool {
		_, isFunction := c.(awslambda.CfnFunction)
		return !isFunction
	})
	assert.Len(t, functions, 9)
	maps.DeleteFunc(tpl.Resources, func(id string, _ resource) bool { return !strings.HasPrefix(id, "Teardown") })
	assert.Len(t, tpl.Resources, 35, "33, and two for the private endpoint")
}

func TestByDefaultTheTeardownOfAClusterThatStaysCanDeleteNothingInAWS(t *testing.T) {
	a := newApp(t)
	a.teardown(a.stack, props{Cluster: importedCluster(a.stack)})
	tpl := a.synth(a.stack)

	var sids []string
	for _, holder := range []string{"/Cloud/Policy", "/Worker/Policy", "/Drain/Role"} {
		for _, s := range statements(t, tpl.at(holder+"/Resource")) {
			sids = append(sids, s.Sid)
		}
	}
	assert.Equal(t, []string{"WriteLogs", "DescribeCluster", "WriteReport", "ReadFence", "UseOverrides", "FindLeftovers", "ReadInstanceProfiles", "ListClusterParts", "DescribeClusterParts", "ReadStack", "WriteLogs", "DescribeCluster", "WriteLogs"}, sids)
}

func TestFenceCheckPassesOnlyWhenTheFenceIsDown(t *testing.T) {
	a := newApp(t)
	stack := a.regionalStack()
	teardown := a.teardown(stack, props{Cluster: importedCluster(stack)})
	newMachine(stack, teardown.FenceCheck(stack, "Fence").Next(awsstepfunctions.NewSucceed(stack, new("Go on"), nil)))
	tpl := a.synth(stack)

	var definition string
	for _, part := range tpl.at("/Install/Resource").Properties["DefinitionString"].(map[string]any)["Fn::Join"].([]any)[1].([]any) {
		definition += tpl.flatten(part)
	}
	assert.JSONEq(t, `{"StartAt": "Fence", "States": {
		"Fence": {
			"Type": "Task", "Resource": "arn:<AWS::Partition>:states:::aws-sdk:ssm:getParameter", "Next": "Fence: up",
			"Parameters": {"Name": "/Regional/addons/eu-west-1/_teardown"},
			"Retry": [{"ErrorEquals": ["Ssm.ParameterNotFoundException"], "MaxAttempts": 0}, {"ErrorEquals": ["States.ALL"], "IntervalSeconds": 1, "MaxAttempts": 4}],
			"Catch": [{"ErrorEquals": ["Ssm.ParameterNotFoundException"], "ResultPath": null, "Next": "Fence: down"}]
		},
		"Fence: up": {"Type": "Fail", "Error": "HelmTeardownStarted", "Cause": "This stack's Helm teardown has begun, so nothing more may be installed."},
		"Fence: down": {"Type": "Pass", "Next": "Go on"},
		"Go on": {"Type": "Succeed"}
	}}`, definition)
	assert.Contains(t, encode(tpl.at("/Install/Role/DefaultPolicy/Resource").Properties), ":parameter/Regional/addons/eu-west-1/_teardown")
}
