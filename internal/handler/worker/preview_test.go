package worker

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

func previewed(t *testing.T, connect func(context.Context) (kube.API, error), declared ...chartlist.Entry) plan.Plan {
	answer, err := preview(t.Context(), connect, workflow.Event{Input: &workflow.Input{Releases: declared}})
	require.NoError(t, err)
	p, err := answer.Unpack()
	require.NoError(t, err)
	return p
}

func TestAPreviewPlansTheDeclaredReleasesAndChangesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := simcluster.New(t)
		c.Install("shop/web", simcluster.Deployment("web"))
		c.Install("shop/other", simcluster.Deployment("other"))

		p := previewed(t, c.Connect, chartlist.Entry{Name: "web", Namespace: "shop"})

		require.Len(t, p.Releases, 1)
		assert.EqualValues(t, "shop/web", p.Releases[0].ID)
		assert.NotEmpty(t, p.Actions)
		require.NotEmpty(t, c.Requests())
		for _, request := range c.Requests() {
			assert.False(t, request.Mutates(), "%+v", request)
		}
	})
}

func TestAPreviewTellsAClusterThatHasGoneFromOneThatCannotBeRead(t *testing.T) {
	failing := func(err error) func(context.Context) (kube.API, error) {
		return func(context.Context) (kube.API, error) { return nil, err }
	}

	gone := previewed(t, failing(engine.ErrClusterGone))
	assert.True(t, gone.Cloud.ClusterGone)
	assert.Empty(t, gone.Refusals)
	assert.Len(t, previewed(t, failing(errors.New("no route"))).Refusals, 1)
}

func TestALargePlanFitsLambdasAnswerWhateverItsNames(t *testing.T) {
	var p plan.Plan
	for i := range 30_000 {
		role := ident.ParseKind("Role.rbac.authorization.k8s.io").Object("shop", fmt.Sprintf("read * of %.8x", sha256.Sum256(fmt.Append(nil, i))))
		p.Actions = append(p.Actions, plan.Action{Verb: plan.Delete, Object: role, Release: "shop/web", Reason: "it is in the release's manifest"})
	}
	p.Removals = []plan.Removal{{Object: p.Actions[0].Object, Reason: "it is a stray"}}

	answer, err := pack(p, maxPacked)
	require.NoError(t, err)
	unpacked, err := answer.Unpack()

	require.NoError(t, err)
	assert.Equal(t, p, unpacked)
	fullest, err := json.Marshal(Answer{Version: answerVersion, Plan: make([]byte, maxPacked)})
	require.NoError(t, err)
	assert.Less(t, len(fullest), 6_000_000)
	_, err = pack(p, len(answer.Plan)-1)
	require.ErrorContains(t, err, "30000 actions")
	_, err = Answer{Version: answerVersion + 1}.Unpack()
	assert.ErrorContains(t, err, "upgrade it")
}
