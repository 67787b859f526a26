package sweep

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

const stackID = "arn:aws:cloudformation:us-east-1:123456789012:stack/shop/uuid"

type (
	tags   = vpcrig.Tags
	object = map[string]any
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	awsrig.Main(m)
}

// world is a cluster in a VPC of its own, whose stack is being deleted. CloudFormation is scripted.
type world struct {
	*vpcrig.Scene
	vpcrig.Spy
	t      *testing.T
	config aws.Config
	// cluster is the cluster's name, group its security group, and reports the log group.
	cluster, group, reports string
	// pauses counts the waits. The time is up after maxPauses.
	pauses int
}

const maxPauses = 4

func newWorld(t *testing.T) *world {
	config := awsrig.Shared(t).Config()
	w := &world{Scene: vpcrig.New(t, config), t: t, config: config, cluster: vpcrig.Unique("shop") + "x"}
	w.group, w.reports = w.Cluster(w.cluster), w.LogGroup("/helm-teardown/"+w.cluster)
	w.stackIs(cfntypes.StackStatusDeleteInProgress)
	w.clusterEvents()
	w.deployedWith("AWS::EC2::VPC", w.VPC(), "Delete")
	return w
}

func (w *world) stackIs(status cfntypes.StackStatus) {
	w.Answer("DescribeStacks", &cloudformation.DescribeStacksOutput{Stacks: []cfntypes.Stack{{StackStatus: status}}}, nil, -1)
}

// record stores what a teardown would have.
func (w *world) record(r leftover.Record) {
	r.Name, r.SecurityGroup = w.cluster, w.group
	require.NoError(w.t, r.Store(w.t.Context(), cloudwatchlogs.NewFromConfig(w.config), w.reports))
}

// tearDown leaves a teardown's record, with those nodes, and deletes the cluster.
func (w *world) tearDown(nodes ...string) {
	w.record(leftover.Record{Cluster: leftover.Cluster{Instances: nodes}})
	w.DeleteCluster(w.cluster)
}

// send makes a request with the properties of a stack that deletes its VPC, but for the changes, and returns the answer.
func (w *world) send(ctx context.Context, requestType string, changes object) (response cfn.Response) {
	w.t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.LessOrEqual(w.t, len(body), 4096)
		assert.NoError(w.t, json.Unmarshal(body, &response))
	}))
	defer server.Close()
	properties := object{"Mode": "delete", "VpcId": w.VPC(), "VpcGoes": "true", "ClusterLogicalId": "Cluster"}
	maps.Copy(properties, changes)
	encoded, err := json.Marshal(object{"RequestType": requestType, "StackId": stackID, "ResponseURL": server.URL, "ResourceProperties": properties})
	require.NoError(w.t, err)
	var event Event
	require.NoError(w.t, json.Unmarshal(encoded, &event))

	w.pauses = 0
	handler := Handler{AWS: w.Watch(w.config), ReportGroup: w.reports, Pause: func(context.Context, time.Duration) bool {
		w.pauses++
		return w.pauses <= maxPauses
	}}
	_, err = handler.Handle(ctx, event)
	require.NoError(w.t, err)
	server.Close()
	return response
}

// succeed sends a Delete, which must succeed.
func (w *world) succeed(changes object) {
	w.t.Helper()
	response := w.send(w.t.Context(), "Delete", changes)
	require.Equal(w.t, cfn.StatusSuccess, response.Status, response.Reason)
}

// fail sends a Delete, which must fail, and returns the reason.
func (w *world) fail(changes object) string {
	w.t.Helper()
	response := w.send(w.t.Context(), "Delete", changes)
	require.Equal(w.t, cfn.StatusFailed, response.Status)
	return response.Reason
}

func (w *world) stored() *report.Sweep {
	stored, err := archive.LatestSweep(w.t.Context(), cloudwatchlogs.NewFromConfig(w.config), w.reports)
	require.NoError(w.t, err)
	return stored
}

// deletes lists the calls that changed anything but the report.
func (w *world) deletes() []string {
	return slices.DeleteFunc(w.Changes(), func(call string) bool { return call == "CreateLogStream" || call == "PutLogEvents" })
}

func (w *world) assertGone(ids ...string) {
	w.t.Helper()
	assert.Empty(w.t, w.Surviving(ids...))
}

func (w *world) assertKept(ids ...string) {
	w.t.Helper()
	assert.Equal(w.t, ids, w.Surviving(ids...))
}
