//go:build controllers

package controllers

import (
	"bytes"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/podrig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// The stack has a VPC, a cluster and the construct with its defaults. Flux installs an app that has an Ingress
// and runs on Karpenter's nodes.
func TestCDKDestroyLeavesNothingOfAClusterThatRunsAllThree(t *testing.T) {
	podrig.Isolate(t, func() {
		ctx := t.Context()
		rig, err := stackrig.Start(ctx)
		require.NoError(t, err)
		t.Cleanup(rig.Stop)
		var output bytes.Buffer
		app, err := rig.Synth(ctx, &output, stackrig.Design{Name: clusterName, Props: map[string]any{}})
		require.NoError(t, err, &output)
		w := startEKS(t, rig)
		require.NoError(t, rig.QuietCDK(ctx, rig.Dir, "deploy", "--app", string(app), "--require-approval=never", "--method=direct"))
		deployed, err := rig.AwaitStack(ctx, clusterName)
		require.NoError(t, err)
		vpc := w.vpc()

		w.installLoadBalancerController("defaultTargetType=ip") // kwok's nodes have no instances
		w.installKarpenter()
		w.installFlux()
		w.serveGit(repository{"apps/all.yaml": kuberig.Stream(kuberig.Namespace("shop"), helmRelease("store"))}.
			withChart("store", web("store", onKarpenter), ingress("store", "alb")))
		w.Apply(kustomization("interval: 10m"))
		w.AwaitCondition(storeRelease, "Ready")
		w.awaitPodsOnKarpenter("shop", 1)
		w.awaitTargetGroups(1)

		require.NoError(t, rig.QuietCDK(ctx, rig.Dir, "destroy", "--app", string(app), "--force"))

		destroyed, err := rig.AwaitStack(ctx, deployed.ID)
		require.NoError(t, err)
		assert.EqualValues(t, "DELETE_COMPLETE", destroyed.Status, destroyed.Reason())
		teardowns, err := rig.Teardowns(ctx, clusterName)
		require.NoError(t, err)
		require.Len(t, teardowns, 1)
		assert.Equal(t, "SUCCEEDED", teardowns[0].Status)
		denials, err := rig.Denials(ctx)
		require.NoError(t, err)
		assert.Empty(t, denials)

		w.requireNothingLeft() // the control plane outlives its EKS cluster, and still shows any Node
		assert.Empty(t, w.securityGroups("vpc-id", vpc))
		_, err = ec2.NewFromConfig(rig.Config()).DescribeVpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{vpc}})
		assert.ErrorContains(t, err, "InvalidVpcID.NotFound")
	})
}
