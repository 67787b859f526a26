package workflow_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const setCommand = "helm-teardown override set --stack shop --cluster shop --region us-east-1 "

func failed(cause report.Cause, stuck ...report.Stuck) *workflow.State {
	s := state(workflow.Release{ID: "shop/store", Failed: true, Cause: &cause})
	s.Target.Region, s.Target.Settings.Scope, s.Stuck = "us-east-1", settings.ScopeAll, stuck
	return s
}

func held(finalizer string) report.Stuck {
	return report.Stuck{Object: "Widget shop/a", Exact: "Widget.example.com/shop/a", Release: "shop/store", Deleting: true, Finalizer: finalizer}
}

func TestTheBypassGetsPastWhatIsStuckAndWhatWillBe(t *testing.T) {
	stuck := report.Cause{Code: report.FinalizerStuck}
	later := report.Stuck{Object: "Gadget ops/b", Release: "ops/other", Finalizer: "example.com/later"}
	doomed := later
	doomed.Down = true
	hook := report.Stuck{Object: "Job ops/cleanup", Release: "ops/other", Down: true, Hook: "ServiceAccount ops/cleanup does not exist"}

	for name, c := range map[string]struct {
		state *workflow.State
		flags string
	}{
		"a finalizer":                    {failed(stuck, held("example.com/a")), "--strip-finalizer example.com/a"},
		"not one that may well work":     {failed(stuck, held("example.com/a"), later), "--strip-finalizer example.com/a"},
		"one whose controller is down":   {failed(stuck, held("example.com/a"), doomed), "--strip-finalizer example.com/a --strip-finalizer example.com/later"},
		"a hook that will not run":       {failed(stuck, held("example.com/a"), hook), "--skip-hooks ops/other --strip-finalizer example.com/a"},
		"the load balancers it orphans":  {failed(stuck, held("service.k8s.aws/resources")), "--strip-finalizer service.k8s.aws/resources --setting Leftovers=report"},
		"a finalizer spelt as an object": {failed(stuck, held("Vendor/hold")), "--strip-finalizer Widget.example.com/shop/a=Vendor/hold"},
		"a failed hook":                  {failed(report.Cause{Code: report.HookFailed}), "--skip-hooks shop/store"},
		"a stray":                        {failed(report.Cause{Code: report.StrayBlocks}), "--setting Strays=delete"},
		"no finalizer that is only slow": {failed(report.Cause{Code: report.OutOfTime}, held("example.com/a")), ""},
		"none of Kubernetes' own":        {failed(stuck), ""},
		"none that no override can name": {failed(stuck, held("a; b")), ""},
	} {
		r := c.state.Report(started)
		if c.flags == "" {
			assert.Nil(t, r.Bypass, name)
		} else if assert.NotNil(t, r.Bypass, name) {
			assert.Equal(t, setCommand+c.flags, r.Bypass.Line(), name)
			assert.True(t, strings.HasSuffix(r.Reason(), "\n"+setCommand+c.flags), name)
		}
	}
}

func TestTheBypassLeavesLeftoversAloneWhereTheyWouldNotFailTheRetry(t *testing.T) {
	for _, change := range []func(*workflow.Target){
		func(t *workflow.Target) { t.Settings.Leftovers = settings.LeftoversDelete },
		func(t *workflow.Target) { t.Settings.Scope = settings.ScopeDeclared },
		func(t *workflow.Target) { t.StackID, t.Region = "", "" },
	} {
		s := failed(report.Cause{Code: report.FinalizerStuck}, held("ingress.k8s.aws/resources"))
		change(&s.Target)
		assert.NotContains(t, strings.ToLower(s.Report(started).Bypass.Line()), "leftovers")
	}
}

func TestTheBypassSaysWhatItDoesNotGetPast(t *testing.T) {
	s := failed(report.Cause{Code: report.HookFailed})
	s.Causes = []report.Cause{{Code: report.WebhookFailed}}

	assert.Contains(t, s.Report(started).Text(), "It does not get past WebhookFailed.")
	assert.Contains(t, s.Report(started).Reason(), "does not get past WebhookFailed")
}

func TestAShellReadsTheBypassOfARunAsItWasMeant(t *testing.T) {
	s := failed(report.Cause{Code: report.FinalizerStuck}, held("ingress.k8s.aws/resources"))
	s.Target.StackID = ""
	s.Target.Command = []string{"helm-teardown", "run", "--all", "--file", "Jo's $HOME `list` *.yaml", "--delete-kind", "*.velero.io"}
	r := s.Report(started)
	_, printed, _ := strings.Cut(r.Text(), "\n  helm-teardown ")
	printed, _, _ = strings.Cut(printed, "\n\n")

	words, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' helm-teardown `+printed).Output()

	require.NoError(t, err)
	assert.Contains(t, printed, "\\\n")
	assert.Equal(t, append(s.Target.Command, "--strip-finalizer", "ingress.k8s.aws/resources", "--leftovers", "report", ""), strings.Split(string(words), "\n"))
}

func TestTheReasonHoldsAWholeCommandOrNone(t *testing.T) {
	long := strings.Repeat("x", 1000)
	var stuck []report.Stuck
	for i := range 20 {
		stuck = append(stuck, held(fmt.Sprint("example.com/finalizer-", i)))
		s := failed(report.Cause{Code: report.FinalizerStuck, Object: "Widget " + long, Event: long, Next: long}, stuck...)
		r := s.Report(started)

		reason := r.Reason()

		assert.LessOrEqual(t, report.JSONSize(reason), report.MaxReason)
		assert.True(t, strings.HasPrefix(reason, "FinalizerStuck: Widget"))
		assert.Equal(t, strings.Contains(reason, "override set"), strings.HasSuffix(reason, r.Bypass.Line()))
	}
}
