package deployed_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

type (
	object = map[string]any
	// resource is one of a stack's, with what ListStackResources says of it.
	resource struct {
		Type           string
		DeletionPolicy any `json:",omitempty"`
		Properties     object
		physicalID     string
		status         types.ResourceStatus
	}
)

var (
	imported  = object{"Fn::ImportValue": "cluster"}
	attribute = object{"Fn::GetAtt": []any{"Role", "Arn"}}
)

func manifest(cluster any, parts ...any) resource {
	if parts == nil {
		parts = []any{`[{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"web"}}]`}
	}
	return resource{Type: "Custom::AWSCDK-EKS-KubernetesResource", physicalID: "id", Properties: object{
		"ClusterName": cluster, "Manifest": object{"Fn::Join": []any{"", parts}},
	}}
}

func (r resource) with(policy any, physicalID string, status types.ResourceStatus) resource {
	r.DeletionPolicy, r.physicalID, r.status = policy, physicalID, status
	return r
}

// manifestsOf reads the first stack. The others answer for its nested stacks, in turn. It gives a line for each manifest.
func manifestsOf(t *testing.T, search deployed.ManifestSearch, stacks ...map[string]resource) (lines []string) {
	var templates, listings []any
	for _, resources := range stacks {
		body, err := json.Marshal(object{"Resources": resources})
		require.NoError(t, err)
		listing := &cloudformation.ListStackResourcesOutput{}
		for id, r := range resources {
			if r.physicalID != "" {
				listing.StackResourceSummaries = append(listing.StackResourceSummaries,
					types.StackResourceSummary{LogicalResourceId: &id, PhysicalResourceId: &r.physicalID, ResourceStatus: r.status})
			}
		}
		templates, listings = append(templates, &cloudformation.GetTemplateOutput{TemplateBody: new(string(body))}), append(listings, listing)
	}
	script := awsxtest.New(t).On("GetTemplate", templates...).On("ListStackResources", listings...).
		On("DescribeStacks", &cloudformation.DescribeStacksOutput{Stacks: []types.Stack{{
			Outputs: []types.Output{{OutputKey: new("Name"), OutputValue: new("prod")}},
		}}})
	stack, err := deployed.Read(t.Context(), cloudformation.NewFromConfig(script.Config()), stackID)
	require.NoError(t, err)
	search.Cluster = "prod"
	manifests, err := stack.Manifests(t.Context(), search)
	require.NoError(t, err)
	for _, m := range manifests {
		words := []string{m.Name, map[bool]string{true: "retained"}[m.Retained]}
		for _, o := range m.Objects {
			words = append(words, o.Exact())
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return lines
}

func TestOnlyWhatTheStackHasPutOnThisClusterIsItsManifest(t *testing.T) {
	found := manifestsOf(t, deployed.ManifestSearch{Teardown: "Teardown"}, map[string]resource{
		"Cluster":      {Type: "AWS::EKS::Cluster", physicalID: "prod"},
		"Teardown":     {Properties: object{"ClusterName": imported}},
		"ByImport":     manifest(imported),
		"ByName":       manifest("prod"),
		"ByRef":        manifest(object{"Ref": "Cluster"}),
		"MayStay":      manifest("prod").with(attribute, "id", ""),
		"Retained":     manifest("prod").with("Retain", "id", ""),
		"Skipped":      manifest("prod").with(nil, "id", "DELETE_SKIPPED"),
		"Elsewhere":    manifest("staging"),
		"OtherImport":  manifest(object{"Fn::ImportValue": "other"}),
		"NeverCreated": manifest("prod").with(nil, "", ""),
		"Failed":       manifest("prod").with(nil, "id", "CREATE_FAILED"),
		"FailedTwice":  manifest("prod").with(nil, "AWSCDK::CustomResourceProviderFramework::CREATE_FAILED", "DELETE_IN_PROGRESS"),
		"Deleted":      manifest("prod").with(nil, "id", "DELETE_COMPLETE"),
	})

	assert.Equal(t, []string{
		"ByImport Namespace/web", "ByName Namespace/web", "ByRef Namespace/web",
		"MayStay retained Namespace/web", "Retained retained Namespace/web", "Skipped retained Namespace/web",
	}, found)
}

func TestManifestsInNestedStacks(t *testing.T) {
	nested := resource{Type: "AWS::CloudFormation::Stack", physicalID: stackID + "-inner"}
	output := object{"Fn::GetAtt": []any{"A", "Outputs.Name"}}
	stacks := func(cluster any) []map[string]resource {
		return []map[string]resource{
			{"Teardown": {Properties: object{"ClusterName": cluster}}, "A": nested, "B": nested.with("Retain", nested.physicalID, ""), "Outer": manifest(output)},
			{"ByImport": manifest(imported), "ByAttribute": manifest(attribute)},
			{"Inner": manifest("prod")},
		}
	}
	search := deployed.ManifestSearch{Teardown: "Teardown", Nested: true}

	assert.Equal(t, []string{"A.ByImport Namespace/web", "B.Inner retained Namespace/web", "Outer Namespace/web"}, manifestsOf(t, search, stacks(imported)...))
	assert.Equal(t, []string{"B.Inner retained Namespace/web", "Outer Namespace/web"}, manifestsOf(t, search, stacks(attribute)...), "another template's Role")
	assert.Equal(t, []string{"Outer Namespace/web"}, manifestsOf(t, deployed.ManifestSearch{Teardown: "Teardown"}, stacks(output)...))
}

func TestAManifestsObjectsAreNamedAroundItsTokens(t *testing.T) {
	const known = `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a","namespace":"shop"}`
	const named = "Widget.example.com/shop/a"
	for want, cases := range map[string][][]any{
		"M " + named: {
			{`[null,{},` + known + `}]`},
			{`[` + known + `,"spec":{"quote":"\"\\","role":"arn `, attribute, `","port":`, attribute, `,"secret":"{{resolve:secretsmanager:s}}"}}]`},
			{`[{"apiVersion":"v1","kind":"List","items":[` + known + `}]}]`},
			{`[{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a","namespace":"`, object{"Ref": "AWS::StackName"}, `"}}]`},
			{`[` + known + `},{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"team-`, attribute, `"}}]`},
			{`[` + known + `},{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"{{resolve:ssm:team}}"}}]`},
			{`[{"apiVersion":"v1","kind":"Namespace","metadata":`, attribute, `},` + known + `}]`},
			{`[` + known + `},{"apiVersion":"v1","kind":"Pod","metadata":{"generateName":"p-"}}]`},
		},
		"M": {{attribute}, {`[` + known}},
	} {
		for _, parts := range cases {
			found := manifestsOf(t, deployed.ManifestSearch{}, map[string]resource{"M": manifest("prod", parts...)})
			assert.Equal(t, []string{want}, found, fmt.Sprint(parts...))
		}
	}
}
