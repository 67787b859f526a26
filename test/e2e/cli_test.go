package e2e

import (
	"bytes"
	"errors"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/host"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// helmTeardown runs the real CLI, and returns what it printed to stdout.
func (s *scenario) helmTeardown(wantExit int, args ...string) string {
	s.t.Helper()
	stdout, exit := s.runCLI(args...)
	require.Equal(s.t, wantExit, exit, "%s%s", stdout, s.shown[len(s.shown)-1])
	return stdout
}

func (s *scenario) runCLI(args ...string) (string, int) {
	s.t.Helper()
	cli, err := buildCLI()
	require.NoError(s.t, err)
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(cli, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(rig.Env(), s.credentials...), &stdout, &stderr
	err = host.Run(s.t.Context(), cmd)
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(s.t, err)
	}
	s.shown = append(s.shown, stdout.String(), stderr.String())
	return stdout.String(), cmd.ProcessState.ExitCode()
}

func (s *scenario) override(flags ...string) {
	s.t.Helper()
	s.helmTeardown(0, append([]string{"override", "set", "--stack", s.name}, flags...)...)
}

func TestAnOverrideGetsAFailedStackDeleted(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain).Set("ReleaseTimeout", giveUpAfter))
	s.Install("widgets/operator", "operator")
	s.Install(shop, "app", "widget=true", "password="+marker)
	s.Break(kuberig.OperatorImage)
	s.failToDestroy(report.FinalizerStuck)

	status := s.helmTeardown(1, "status", "--stack", s.name)
	for _, fact := range []string{"DELETE_FAILED", s.lastTeardown().Name, "FinalizerStuck", "Widget shop/store", "console.aws.amazon.com"} {
		assert.Contains(t, status, fact)
	}
	s.override("--strip-finalizer", "Widget.example.com/shop/store=example.com/cleanup")
	s.allowTime()
	result := s.destroy()

	s.assertClean()
	assert.Equal(t, []ident.Release{shop, "widgets/operator"}, removed(result))
	assert.Contains(t, notes(result, report.Overridden), "example.com/cleanup")
	assert.Contains(t, s.helmTeardown(0, "status", "--stack", s.name), "example.com/cleanup", "the report of a deleted stack")
}

func TestTheCLIDoesTheChecksInAWSForAnEKSCluster(t *testing.T) {
	s := begin(t)
	s.createClusterElsewhere(s.name)
	s.installShop()
	selection := []string{"--all", "--cluster", s.name, "--region", awsrig.Region}
	run := append([]string{"run", "--yes"}, selection...)
	before := s.contents()

	s.protectLoadBalancer(true)
	assert.Contains(t, s.helmTeardown(1, append([]string{"plan"}, selection...)...), "DeletionProtected")
	s.helmTeardown(1, run...)
	assert.Equal(t, before, s.contents())

	s.protectLoadBalancer(false)
	s.helmTeardown(0, run...)
	s.assertShopWent()

	require.NoError(t, rig.LoadBalancers(s.name).Create(t.Context(), "Ingress", "shop/long-gone"))
	assert.Contains(t, s.helmTeardown(1, append(run, "--release-timeout", "5s", "--leftovers", "fail")...), "CloudLeftovers")
	s.helmTeardown(0, append(run, "--release-timeout", "15s")...)
	assert.Empty(t, s.inAWS().LoadBalancers)
}
