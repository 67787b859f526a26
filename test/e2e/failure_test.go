package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// giveUpAfter is the ReleaseTimeout of a teardown that is meant to fail.
const giveUpAfter = "8s"

// allowTime lifts that again, so that a slow machine cannot fail the teardown that is meant to pass.
func (s *scenario) allowTime() {
	s.t.Helper()
	s.override("--setting", "ReleaseTimeout=10m", "--setting", "Timeout=30m")
}

// archived reads the reports in the stack's retained log group, oldest first.
func (s *scenario) archived() (reports []report.Report) {
	s.t.Helper()
	logs := cloudwatchlogs.NewFromConfig(rig.Config())
	groups, err := logs.DescribeLogGroups(s.t.Context(), &cloudwatchlogs.DescribeLogGroupsInput{
		LogGroupNamePrefix: new("/helm-teardown/" + s.name + "/"),
	})
	require.NoError(s.t, err)
	require.Len(s.t, groups.LogGroups, 1)
	assert.NotNil(s.t, groups.LogGroups[0].RetentionInDays)
	records, err := logs.FilterLogEvents(s.t.Context(), &cloudwatchlogs.FilterLogEventsInput{LogGroupName: groups.LogGroups[0].LogGroupName})
	require.NoError(s.t, err)
	for _, record := range records.Events {
		if !strings.HasPrefix(*record.LogStreamName, "report/") { // the sweep's records are there too
			continue
		}
		var r report.Report
		require.NoError(s.t, json.Unmarshal([]byte(*record.Message), &r))
		reports, s.shown = append(reports, r), append(s.shown, *record.Message)
	}
	return reports
}

func TestAStuckFinalizerFailsEveryDeleteUntilItsControllerIsRepaired(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain).Set("ReleaseTimeout", giveUpAfter).Set("Charts", `{"store":{"namespace":"shop","values":{"key":"`+marker+`"}}}`))
	s.installShop()
	s.Break(kuberig.LoadBalancerImage)

	for range 2 {
		reason := s.failToDestroy(report.FinalizerStuck)
		for _, fact := range []string{"Ingress shop/store", finalizer, string(balancer), "0/2 ready", "helm-teardown status --stack " + s.name} {
			assert.Contains(t, reason, fact)
		}
		assert.True(t, s.Installed(shop), "its record is what lets a retry find it")
		assert.True(t, s.Intact(balancerPods))
	}
	_, err := eks.NewFromConfig(rig.Config()).DescribeCluster(t.Context(), &eks.DescribeClusterInput{Name: &s.name})
	require.NoError(t, err, "the cluster still stands")
	assert.Len(t, s.inAWS().LoadBalancers, 1)

	s.Repair(kuberig.LoadBalancerImage)
	s.allowTime()
	output := s.destroy()

	s.assertShopWent()
	reports := s.archived()
	require.Len(t, reports, 3, "the log group outlives the stack")
	assert.Equal(t, report.FinalizerStuck, reports[0].Causes[0].Code)
	assert.Equal(t, []ident.Release{balancer}, reports[0].HeldBack)
	assert.Equal(t, output, reports[2])
}

// notes joins the report's notes of one kind.
func notes(r report.Report, kind report.NoteKind) string {
	var lines []string
	for _, note := range r.Notes {
		if note.Kind == kind {
			lines = append(lines, note.Object+" "+note.Text)
		}
	}
	return strings.Join(lines, "\n")
}

func TestAnUndecodableRecordIsNotTakenForNoRelease(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain))
	s.installShop()
	s.Install("other/healthy", "app")
	s.Patch("Secret/shop/sh.helm.release.v1.store.v1", `{"stringData":{"release":"`+marker+`"}}`)

	reason := s.failToDestroy(report.RecordUndecodable)

	assert.Contains(t, reason, "sh.helm.release.v1.store.v1")
	assert.True(t, s.Intact(shopIngress))
	assert.True(t, s.Intact(balancerPods), "the Ingress still needs it")
	assert.False(t, s.Installed("other/healthy"))
	assert.Len(t, s.archived(), 1)
}

func TestWhenNothingCanFinishCloudFormationGetsTheDiagnosisInTime(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(hurried))
	s.installShop()
	s.Break(kuberig.LoadBalancerImage)

	// The release's own share is ten minutes, and the framework's timeout says only "Operation timed out".
	reason := s.failToDestroy(report.FinalizerStuck)

	assert.Contains(t, reason, "Ingress shop/store")
	assert.Len(t, s.teardowns(), 1)
	for _, function := range rig.Usage(s.name + "-TeardownWorker") {
		assert.LessOrEqual(t, strings.Count(function.Log, finalizer), 3, "a warning, the wait and the failure, and not every poll:\n%s", function.Log)
	}
}

func TestTheReasonFitsWhenTwoHundredObjectsAreStuck(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain).Set("ReleaseTimeout", "15s"))
	s.Install("widgets/operator", "operator")
	var widgets []string
	for i := range 200 {
		name := fmt.Sprintf("%s-%03d", strings.Repeat("w", 200), i)
		widgets = append(widgets, kuberig.Object("example.com/v1", "Widget", name, "", "finalizers: [example.com/cleanup]"))
	}
	s.InstallYAML(shop, widgets...)
	s.Break(kuberig.OperatorImage)

	s.failToDestroy(report.FinalizerStuck)

	cause := s.lastTeardown().Cause
	assert.True(t, strings.HasPrefix(cause, "FinalizerStuck: Widget shop/"), cause)
	assert.Contains(t, cause, "Next: ")
	assert.LessOrEqual(t, report.JSONSize(cause), 2000)
	first := s.archived()[0].Causes[0]
	assert.Equal(t, 200, 1+len(first.Others)+first.More)
}

func TestAnUnreachableClusterIsNotAGoneOne(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(hurried))
	s.installShop()
	hangUp := httptest.NewServer(http.NotFoundHandler()) // it speaks no TLS
	defer hangUp.Close()
	cutOff := s.cluster.Server
	cutOff.Endpoint = "https://" + hangUp.Listener.Addr().String()
	require.NoError(t, rig.ServeCluster(t.Context(), s.name, cutOff))

	s.failToDestroy(report.ClusterUnreachable)

	assert.True(t, s.Installed(shop))
}
