package provider_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

// withManifests is a stack with that many manifests, each with a Secret that holds the marker. The last is retained.
func withManifests(t *testing.T, count int) *fixture {
	resources, listing := object{}, &cloudformation.ListStackResourcesOutput{}
	for i := range count {
		id := fmt.Sprintf("M%04d", i)
		resources[id] = object{
			"Type": "Custom::AWSCDK-EKS-KubernetesResource", "DeletionPolicy": map[bool]string{false: "Delete", true: "Retain"}[i == count-1],
			"Properties": object{"ClusterName": "prod", "Manifest": `[{"apiVersion":"v1","kind":"Secret","metadata":{"name":"db"},"stringData":{"password":"` + marker + `"}}]`},
		}
		listing.StackResourceSummaries = append(listing.StackResourceSummaries, types.StackResourceSummary{LogicalResourceId: &id, PhysicalResourceId: &id})
	}
	body, err := json.Marshal(object{"Resources": resources})
	require.NoError(t, err)
	f := newFixture(t)
	f.starter.Deployed = cloudformation.NewFromConfig(f.Config())
	f.On("GetTemplate", &cloudformation.GetTemplateOutput{TemplateBody: new(string(body))}).On("ListStackResources", listing)
	return f
}

// startWith sends a Delete, and gives the execution's input.
func (f *fixture) startWith(properties object) (encoded string, input workflow.Input) {
	properties["ReadManifests"], properties["Charts"] = "stack", nil
	_, err := f.onEvent(event(f.t, "Delete", properties))
	require.NoError(f.t, err)
	started := awsxtest.Inputs[sfn.StartExecutionInput](f.Script)
	encoded = *started[len(started)-1].Input
	require.NoError(f.t, json.Unmarshal([]byte(encoded), &input))
	return encoded, input
}

func TestTheInputNamesTheManifestsObjectsAndNothingMore(t *testing.T) {
	encoded, input := withManifests(t, 2).startWith(object{})

	secret := []ident.Object{ident.Kind{Kind: "Secret"}.Object("", "db")}
	assert.Equal(t, []ident.Manifest{{Name: "M0001", Objects: secret, Retained: true}, {Name: "M0000", Objects: secret}}, input.Manifests)
	assert.NotContains(t, encoded, marker)
}

func TestAStackThatLivesOnDeclaresNoManifest(t *testing.T) {
	f := withManifests(t, 2)
	f.On("DescribeStacks", stack("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", ""))

	_, input := f.startWith(object{"OnRemoval": "teardown"})

	assert.Empty(t, input.Manifests)
}

func TestManifestsThatDoNotFitAreLeftOutAlikeEachTime(t *testing.T) {
	f := withManifests(t, 3000)

	encoded, input := f.startWith(object{})

	assert.InDelta(t, workflow.MaxInputBytes-25, len(encoded), 25)
	assert.True(t, input.Manifests[0].Retained)
	assert.Contains(t, f.log.String(), "do not fit")
	again, _ := f.startWith(object{})
	assert.Equal(t, encoded, again)
}

func TestDeleteChangesNothingIfItCannotReadTheManifests(t *testing.T) {
	f := withManifests(t, 1)
	f.On("GetTemplate", awsxtest.Error("AccessDenied"))

	_, err := f.onEvent(event(t, "Delete", object{"ReadManifests": "stack"}))

	assert.ErrorContains(t, err, "changed nothing, since it cannot read the stack's manifests")
	assert.NotContains(t, f.Operations(), "PutParameter")
}
