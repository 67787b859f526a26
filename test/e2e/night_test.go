package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/test/rig/host"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// nightObjects all need the load balancer controller. Two are in no release.
var nightObjects = []string{"Ingress shop/store", "Ingress shop/admin", "Ingress shop/by-hand", "Service shop/mqtt"}

func (s *scenario) installNight() {
	s.t.Helper()
	s.installShop()
	s.InstallYAML("shop/admin", kuberig.Ingress("admin"))
	s.Apply(kuberig.Ingress("shop/by-hand"), kuberig.Object("v1", "Service", "shop/mqtt",
		"spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, ports: [{port: 1883}]}", "finalizers: [service.k8s.aws/resources]"))
	s.awaitLoadBalancers(len(nightObjects))
}

// paste gives a shell a command that the product printed.
func (s *scenario) paste(command string) error {
	cli, err := buildCLI()
	if err != nil {
		return err
	}
	var output strings.Builder
	cmd := exec.Command("sh", "-c", `"$0"`+strings.TrimPrefix(command, "helm-teardown"), cli)
	cmd.Env, cmd.Stdout, cmd.Stderr = rig.Env(), &output, &output
	if err := host.Run(s.t.Context(), cmd); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, &output)
	}
	return nil
}

func TestADeadControllerIsSeenBeforehandAndTakesOneRetry(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain).Set("ReleaseTimeout", giveUpAfter))
	s.installNight()
	before := s.contents()

	plan := s.helmTeardown(0, "plan", "--stack", s.name)
	for _, fact := range []string{"Scope all", "Ingress shop/by-hand: ", "4 load balancers", "for the sweep to remove"} {
		assert.Contains(t, plan, fact)
	}
	assert.NotContains(t, plan, "Could not check")
	s.assertOnlyPreviews()
	assert.Equal(t, before, s.contents())
	assert.Empty(t, s.fence())
	assert.Empty(t, s.teardowns())

	s.Break(kuberig.LoadBalancerImage)
	reason := s.failToDestroy(report.FinalizerStuck)
	assert.Contains(t, s.lastTeardown().States(), "Release failed")
	plan = s.helmTeardown(1, "plan", "--stack", s.name)
	status := s.helmTeardown(1, "status", "--stack", s.name)
	_, obstacles, _ := strings.Cut(plan, "In the way")
	for _, fact := range append(nightObjects, finalizer, "service.k8s.aws/resources", "0/2") {
		assert.Contains(t, obstacles, fact)
		assert.Contains(t, reason, fact)
		assert.Contains(t, status, fact)
	}
	assert.Contains(t, status, "ReleaseTimeout="+giveUpAfter)
	assert.Regexp(t, `Logs +functions: \S*TeardownLogs`, status)

	require.NoError(t, s.paste(regexp.MustCompile(`(?m)^helm-teardown override set .*`).FindString(reason)))
	assert.Contains(t, s.helmTeardown(0, "plan", "--stack", s.name), "Strip a finalizer from ")
	s.override("--setting", "ReleaseTimeout=30s") // so that a slow machine cannot fail it
	result := s.destroy()

	assert.Len(t, s.teardowns(), 2)
	assert.Len(t, result.Removed, 3)
	s.assertClean()
	assert.Zero(t, s.inAWS())
}

// assertOnlyPreviews checks that the ARNs which `plan --stack` calls cannot be used to perform a teardown.
func (s *scenario) assertOnlyPreviews() {
	s.t.Helper()
	event := json.RawMessage(`{"Action": "Report"}`)
	for _, function := range []string{"Worker", "Cloud"} {
		used := rig.Usage(s.name + "-Teardown" + function)
		require.Len(s.t, used, 1)
		input := &lambda.InvokeInput{FunctionName: new(used[0].Function + ":" + awsx.PreviewQualifier), Payload: event}
		out, err := lambda.NewFromConfig(rig.Config()).Invoke(s.t.Context(), input)
		require.NoError(s.t, err)
		assert.Contains(s.t, string(out.Payload), "may only preview")
	}
}
