package cloud

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

func (w *world) checkProtection(state *workflow.State) []report.Cause {
	w.t.Helper()
	require.NoError(w.t, w.steps.CheckProtection(w.t.Context(), state))
	if len(state.Causes) == 0 {
		assert.Equal(w.t, workflow.Quiesce, state.Next)
	} else {
		assert.Equal(w.t, workflow.Report, state.Next)
	}
	assert.Empty(w.t, w.Changes())
	return state.Causes
}

func TestProtectedClusterIsRefusedOnlyIfItIsGoing(t *testing.T) {
	w := newWorld(t)
	assert.Empty(t, w.checkProtection(w.state()), "a cluster that does not exist")

	// The emulator does not know the setting.
	protected := true
	w.Answer("DescribeCluster", &eks.DescribeClusterOutput{Cluster: &ekstypes.Cluster{DeletionProtection: &protected}}, nil, -1)
	causes := w.checkProtection(w.state())
	require.Len(t, causes, 1)
	assert.Equal(t, report.DeletionProtected, causes[0].Code)
	assert.Contains(t, causes[0].Next, "--name "+w.cluster+" --no-deletion-protection")
	declared := w.state("Scope=declared")
	assert.Empty(t, w.checkProtection(declared))
	declared.Target.OwnsCluster = true
	assert.Len(t, w.checkProtection(declared), 1, "it goes with the stack, whatever the scope")

	protected = false
	assert.Empty(t, w.checkProtection(w.state()))
}

func TestProtectedLoadBalancerIsRefusedOnlyIfItWouldGo(t *testing.T) {
	w := newWorld(t)
	for _, t := range []tags{
		vpcrig.IngressTags(w.cluster, "shop/web"),
		vpcrig.IngressTags(w.cluster, "public"),
		vpcrig.IngressTags(w.cluster+"-prod", "shop/api"),
		{"elbv2.k8s.aws/cluster": w.cluster, "service.k8s.aws/stack": "shop/tcp"},
		{"eks:eks-cluster-name": w.cluster, "ingress.eks.amazonaws.com/stack": "shop/auto"},
		{"kubernetes.io/cluster/" + w.cluster: "owned", "kubernetes.io/service-name": "shop/old"},
	} {
		w.Protect(w.LoadBalancer(t))
	}
	w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/plain"))

	for name, c := range map[string]struct {
		settings    []string
		going, held []string
		refused     int
	}{
		"each controller's":           {going: []string{"shop/web", "shop/tcp", "shop/auto", "shop/old"}, refused: 4},
		"in scope declared":           {settings: []string{"Scope=declared"}, going: []string{"shop/web"}, refused: 1},
		"unprotected":                 {going: []string{"shop/plain"}},
		"another cluster's":           {going: []string{"shop/api"}},
		"a group with a kept member":  {going: []string{"public"}, held: []string{"public"}},
		"orphans that are only named": {},
		"orphans that would be swept": {settings: []string{"Leftovers=delete"}, held: []string{"public"}, refused: 3},
	} {
		state := w.state(c.settings...)
		state.Cloud.Going, state.Cloud.Held = c.going, c.held
		causes := w.checkProtection(state)
		assert.Len(t, causes, c.refused, name)
		for _, cause := range causes {
			assert.Equal(t, report.DeletionProtected, cause.Code, name)
		}
	}
}

func TestProtectionThatCannotBeReadIsRefused(t *testing.T) {
	w := newWorld(t)
	w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/web"))
	w.Refuse("DescribeCluster", "AccessDeniedException", -1)
	w.Refuse("DescribeLoadBalancerAttributes", "InternalFailure", -1)
	state := w.state()
	state.Cloud.Going = []string{"shop/web"}

	causes := w.checkProtection(state)

	require.Len(t, causes, 2)
	assert.Equal(t, []report.Code{report.AccessDenied, report.CloudError}, []report.Code{causes[0].Code, causes[1].Code})
}
