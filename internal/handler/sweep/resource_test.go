package sweep

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
)

// clusterEvents makes these, newest first, all that has happened to the stack's cluster.
func (w *world) clusterEvents(statuses ...cfntypes.ResourceStatus) {
	events := []cfntypes.StackEvent{{LogicalResourceId: new("Vpc"), PhysicalResourceId: new("vpc-1"), ResourceStatus: "CREATE_COMPLETE"}}
	for _, status := range statuses {
		events = append(events, cfntypes.StackEvent{LogicalResourceId: new("Cluster"), PhysicalResourceId: &w.cluster, ResourceStatus: status})
	}
	w.Answer("DescribeStackEvents", &cloudformation.DescribeStackEventsOutput{StackEvents: events}, nil, -1)
}

// clustersWere makes these, newest first, the clusters that the stack has created.
func (w *world) clustersWere(names ...string) {
	var events []cfntypes.StackEvent
	for _, name := range names {
		events = append(events, cfntypes.StackEvent{LogicalResourceId: new("Cluster"), PhysicalResourceId: &name, ResourceStatus: "UPDATE_COMPLETE"})
	}
	w.Answer("DescribeStackEvents", &cloudformation.DescribeStackEventsOutput{StackEvents: events}, nil, -1)
}

func TestItDoesNothingUnlessAClusterOfTheStackHasGone(t *testing.T) {
	for name, c := range map[string]struct {
		arrange    func(*world)
		properties object
	}{
		"a rename or a removal": {arrange: func(w *world) {
			w.clustersWere(w.cluster)
			w.stackIs(cfntypes.StackStatusUpdateCompleteCleanupInProgress)
		}},
		"an update's rollback": {arrange: func(w *world) {
			w.clustersWere(w.cluster)
			w.stackIs(cfntypes.StackStatusUpdateRollbackCompleteCleanupInProgress)
		}},
		"a retained cluster": {arrange: func(w *world) {
			w.record(leftover.Record{})
		}},
		"a cluster that never came to exist": {arrange: func(w *world) {
			w.DeleteCluster(w.cluster)
			w.stackIs(cfntypes.StackStatusRollbackInProgress)
			w.clusterEvents("DELETE_COMPLETE", "CREATE_FAILED", "CREATE_IN_PROGRESS")
		}},
		"mode off": {arrange: func(w *world) {
			w.tearDown()
		}, properties: object{"Mode": "off"}},
		"properties that failed the deploy": {arrange: func(w *world) {
			w.tearDown()
		}, properties: object{"Mode": "everything"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.ServiceGroup(w.cluster, "shop/web")

			c.arrange(w)
			w.succeed(c.properties)

			assert.Empty(t, w.Changes())
		})
	}
}

func TestAFirstDeployThatRollsBackBeforeAnyTeardownIsSwept(t *testing.T) {
	w := newWorld(t)
	w.PodInterface("i-1", w.group)
	w.DeleteCluster(w.cluster)
	w.stackIs(cfntypes.StackStatusRollbackInProgress)
	w.clusterEvents("DELETE_COMPLETE", "CREATE_COMPLETE")

	w.succeed(nil)

	assert.NoError(t, w.DeleteVPC())
}

func TestADeployOnlyChecksTheProperties(t *testing.T) {
	w := newWorld(t)
	for _, requestType := range []string{provider.Create, provider.Update} {
		response := w.send(t.Context(), requestType, nil)
		assert.Equal(t, cfn.StatusSuccess, response.Status)
		assert.Equal(t, "helm-teardown-sweep", response.PhysicalResourceID)
		assert.Contains(t, w.send(t.Context(), requestType, object{"Mode": "all"}).Reason, `property Sweep: "all" is not one of delete, report, off`)
		assert.Contains(t, w.send(t.Context(), requestType, object{"VpcId": ""}).Reason, "needs the id of the cluster's VPC")
	}
	assert.Empty(t, w.Calls)
}

func TestItAnswersWhenItHasNoTimeLeftOrCrashes(t *testing.T) {
	w := newWorld(t)
	w.tearDown()
	ctx, cancel := context.WithTimeout(t.Context(), answerTime)
	defer cancel()
	assert.Contains(t, w.send(ctx, provider.Delete, nil).Reason, "deadline exceeded")

	w.Answer("DescribeCluster", "no answer of the SDK", nil, -1)
	assert.Contains(t, w.fail(nil), "the sweep crashed")
}

func TestHundredsOfFailuresFitInTheAnswer(t *testing.T) {
	w := newWorld(t)
	w.tearDown()
	var listing ec2.DescribeNetworkInterfacesOutput
	for i := range 500 {
		listing.NetworkInterfaces = append(listing.NetworkInterfaces, ec2types.NetworkInterface{
			NetworkInterfaceId: new(fmt.Sprintf("eni-%017d", i)), Status: ec2types.NetworkInterfaceStatusAvailable, Description: new("<\"é\x1b[2J>\n"),
			TagSet: tags{"eks:eks-cluster-name": w.cluster}.EC2("")[0].Tags,
		})
	}
	w.Answer("DescribeNetworkInterfaces", &listing, nil, -1)
	w.Refuse("DeleteNetworkInterface", "UnauthorizedOperation", -1)

	reason := w.fail(nil)

	assert.Regexp(t, `\nAnd 49\d more causes.\nThen delete`, reason)
	assert.NotContains(t, reason, "\x1b")
}

func TestTheAnswerIsRepeatedAndItsURLStaysOutOfErrors(t *testing.T) {
	attempts := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if attempts++; attempts < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	handler := Handler{Pause: func(context.Context, time.Duration) bool { return true }}
	event := Event{Event: provider.Event{RequestType: provider.Create}, ResponseURL: server.URL + "?X-Amz-Signature=secret"}

	_, err := handler.Handle(t.Context(), event)
	require.NoError(t, err)
	server.Close()
	assert.Equal(t, 3, attempts)

	_, err = handler.Handle(t.Context(), event)
	require.ErrorContains(t, err, "answer CloudFormation")
	assert.NotContains(t, err.Error(), "secret")
}
