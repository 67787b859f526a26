package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	rig "github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// withCurrentContext gives the test a current context, whose cluster nothing can reach.
func withCurrentContext(t *testing.T) {
	kubeconfig := t.TempDir() + "/kubeconfig"
	require.NoError(t, rig.WriteKubeconfig(kubeconfig, &rest.Config{Host: "https://127.0.0.1:0"}))
	t.Setenv("KUBECONFIG", kubeconfig)
}

// prepared reads run's flags, and connects to nothing.
func prepared(t *testing.T, stdin string, args ...string) (*teardown, error) {
	withCurrentContext(t)
	var flags common
	cmd := &cobra.Command{}
	cmd.SetIn(strings.NewReader(stdin))
	flags.register(cmd, runFlags, "text")
	require.NoError(t, cmd.ParseFlags(args))
	return flags.prepare(cmd, cmd.Flags().Args())
}

func TestAnEmptyFlagNeverSelectsTheDefaultCluster(t *testing.T) {
	withCurrentContext(t)
	checked := 0
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		for _, flag := range []string{"cluster", "kube-context", "kubeconfig", "region", "profile", "stack"} {
			if cmd.Flag(flag) == nil || !cmd.Runnable() {
				continue
			}
			checked++
			for _, value := range []string{"", " "} {
				got := cli(t, append(strings.Fields(cmd.CommandPath())[1:], "--"+flag, value)...)
				assert.Equal(t, 2, got.code, cmd.CommandPath())
				assert.Contains(t, got.stderr, "--"+flag+": the value is empty", cmd.CommandPath())
			}
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(newRoot(""))
	assert.Greater(t, checked, 30)
	assert.Equal(t, 2, cli(t, "run", "--all", "--yes", "--cluster", "").code)
}

func TestKindFlagsAreSettings(t *testing.T) {
	got, err := prepared(t, "", "--all", "--delete-kind", "*.velero.io", "--keep-kind", "Backup.velero.io", "--keep-kind", "secret")
	require.NoError(t, err)
	assert.Equal(t, settings.Kinds{"*.velero.io"}, got.target.Settings.DeleteKinds)
	assert.Equal(t, settings.Kinds{"Backup.velero.io", "secret"}, got.target.Settings.KeepKinds)

	_, err = prepared(t, "", "--all", "--delete-kind", "Job.batch", "--keep-kind", "job.batch")
	assert.ErrorContains(t, err, "in both")
}

func TestBypassFlagsAreOverridesAndReachTheReport(t *testing.T) {
	got, err := prepared(t, "", "--all", "--skip-hooks", "shop/db,shop/store", "--skip-hooks", "shop/db",
		"--strip-finalizer", "ingress.k8s.aws/resources", "--strip-finalizer", "Service/shop/web=example.com/hold")

	require.NoError(t, err)
	assert.Equal(t, override.Set{
		SkipHooks: []ident.Release{"shop/db", "shop/store"},
		Strip: []override.Strip{
			{Finalizer: "ingress.k8s.aws/resources"},
			{Object: ident.ParseKind("Service").Object("shop", "web"), Finalizer: "example.com/hold"},
		},
	}, got.target.Overrides)
	assert.Len(t, got.begin().Notes, 4)

	for _, flag := range []string{"--skip-hooks", "--strip-finalizer"} {
		for _, value := range []string{"", "*"} {
			_, err := prepared(t, "", "--all", flag, value)
			assert.ErrorContains(t, err, flag+": ")
		}
	}
}

func TestARunKnowsItsOwnCommandForTheReport(t *testing.T) {
	got, err := prepared(t, "", "--all=false", "-v", "-otext", "shop/web", "--keep-kind", "Job.batch", "--keep-kind=Secret")

	require.NoError(t, err)
	assert.Equal(t, []string{"shop/web", "--verbose", "--output", "text", "--keep-kind", "Job.batch", "--keep-kind", "Secret"}, got.target.Command)
}

func TestAllTakesItsOrderFromAChartListOnStandardInput(t *testing.T) {
	got, err := prepared(t, "charts: {db: , web: {needs: db}}", "--all", "-f", "-")
	require.NoError(t, err)
	assert.Equal(t, settings.ScopeAll, got.target.Settings.Scope)
	assert.Equal(t, []chartlist.Entry{{Name: "db"}, {Name: "web", Needs: []string{"db"}}}, got.declared)

	got, err = prepared(t, "charts: {db: }", "-f", "-")
	require.NoError(t, err)
	assert.Equal(t, settings.ScopeDeclared, got.target.Settings.Scope)

	_, err = prepared(t, "", "--all", "-f", "-")
	require.ErrorContains(t, err, "standard input: the file is empty", "as after a command that failed earlier in a pipe")
	_, err = prepared(t, "charts: {db: }", "-f", "-", "shop/web")
	assert.ErrorContains(t, err, "exactly one way")
}
