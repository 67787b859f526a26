package sweep

import (
	"testing"

	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

var ephemeral = object{"Ephemeral": "true", "Leftovers": "delete"}

// tearDownEphemeral deletes the cluster after a teardown that succeeded, and whose fence was last raised for that execution.
// The result says whether the fence is up.
func (w *world) tearDownEphemeral(raisedFor string) (isUp func() bool) {
	ctx, f, parameters := w.t.Context(), fence.Fence{Project: w.cluster, Region: w.config.Region}, ssm.NewFromConfig(w.config)
	stored := archive.Record{Report: report.Report{Version: report.Version, Run: "ours", Succeeded: true}, Project: f.Project, Region: f.Region}
	require.NoError(w.t, archive.Write(ctx, cloudwatchlogs.NewFromConfig(w.config), w.reports, stored))
	require.NoError(w.t, f.Write(ctx, parameters, raisedFor))
	w.record(leftover.Record{Ephemeral: new(true)})
	w.DeleteCluster(w.cluster)
	return func() bool {
		raised, err := f.Read(ctx, parameters)
		require.NoError(w.t, err)
		return raised != nil
	}
}

func (w *world) markedVolume() string {
	return w.Volume(vpcrig.ClaimTags(w.cluster).With("helm-teardown/delete-after", w.cluster))
}

func TestEphemeralKeepsTheRecordsUntilAllHasGone(t *testing.T) {
	w := newWorld(t)
	kept := w.Volume(vpcrig.ClaimTags(w.cluster))
	stranger := w.Instance(nil, w.group)
	fenceIsUp := w.tearDownEphemeral("ours")

	w.fail(ephemeral)
	w.assertKept(w.reports)

	w.Terminate(stranger)
	volume := w.markedVolume()
	w.Refuse("DeleteVolume", "UnauthorizedOperation", 1)
	w.succeed(ephemeral)
	assert.Contains(t, w.stored().Text(), "UnauthorizedOperation")
	assert.True(t, fenceIsUp())

	w.succeed(ephemeral)
	w.assertGone(volume, w.reports)
	w.assertKept(kept)
	assert.False(t, fenceIsUp())
}

func TestEphemeralLeavesAFenceThatAnotherTeardownHasRaised(t *testing.T) {
	w := newWorld(t)
	fenceIsUp := w.tearDownEphemeral("theirs")

	w.succeed(ephemeral)

	w.assertGone(w.reports)
	assert.True(t, fenceIsUp())
}

func TestEphemeralKeepsTheReportsOfAStackThatLivesOn(t *testing.T) {
	w := newWorld(t)
	logs := w.LogGroup("/aws/eks/" + w.cluster + "/cluster")
	w.stackIs(cfntypes.StackStatusUpdateCompleteCleanupInProgress)
	w.tearDown()

	w.succeed(ephemeral)

	w.assertGone(logs)
	w.assertKept(w.reports)
}

func TestEphemeralSaysWhyItKeepsVolumesThatNoTeardownHasSeen(t *testing.T) {
	w := newWorld(t)
	volume := w.Volume(vpcrig.ClaimTags(w.cluster))
	w.tearDown()

	w.succeed(ephemeral)

	w.assertKept(volume)
	assert.Contains(t, w.stored().Text(), "no teardown has seen which of them are kept")
}
