package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/cli/confirm"
	"github.com/helmteardown/helm-teardown/test/golden"
	rig "github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

func TestMain(m *testing.M) {
	// No test may find the user's own cluster or account.
	for name, value := range map[string]string{
		"KUBECONFIG": os.DevNull, "HELM_KUBECONTEXT": "", "AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "",
		"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_ENDPOINT_URL": "http://127.0.0.1:0",
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	rig.Main(m)
}

type result struct {
	code           int
	stdout, stderr string
}

// trigger calls a function when some text is first written.
type trigger struct {
	text string
	do   func()
}

func (t trigger) Write(p []byte) (int, error) {
	if t.do != nil && bytes.Contains(p, []byte(t.text)) {
		t.do()
	}
	return len(p), nil
}

func invoke(ctx context.Context, on trigger, args ...string) result {
	var stdout, stderr bytes.Buffer
	code := Main(ctx, "v1.2.3", args, strings.NewReader("yes\n"), &stdout, io.MultiWriter(&stderr, on))
	return result{code, stdout.String(), stderr.String()}
}

func cli(t *testing.T, args ...string) result { return invoke(t.Context(), trigger{}, args...) }

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "charts.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestBadUsageExits2AndSaysWhy(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, rig.WriteKubeconfig(kubeconfig, &rest.Config{Host: "https://127.0.0.1:0"}))
	for want, args := range map[string][]string{
		"unknown command":                       {"obliterate"},
		"unknown flag: --everything":            {"plan", "--everything"},
		"in exactly one way":                    {"plan"},
		"exactly one way":                       {"plan", "--all", "shop/web"},
		`"web" is not NAMESPACE/RELEASE`:        {"plan", "web"},
		`--exclude: "web" is not`:               {"plan", "--all", "--exclude", "web"},
		`--strays: "keep" is not one of`:        {"plan", "--all", "--strays", "keep"},
		`--timeout: "55" is not a duration`:     {"run", "--all", "--timeout", "55"},
		`"mermaid" is not one of text, json`:    {"run", "--all", "-o", "mermaid"},
		"--leftovers goes with":                 {"run", "--all", "--leftovers", "delete"},
		"no cluster: give --kubeconfig":         {"plan", "--all"},
		"either --cluster or a kubeconfig":      {"plan", "--all", "--cluster", "shop", "--kubeconfig", kubeconfig},
		"--region:":                             {"plan", "--all", "--cluster", "shop"},
		"--region and --profile go with":        {"plan", "--all", "--region", "eu-west-1"},
		"other":                                 {"plan", "--all", "--kubeconfig", kubeconfig, "--kube-context", "other"},
		"no terminal to ask on":                 {"run", "--all", "--kubeconfig", kubeconfig},
		"charts.yaml:3:":                        {"plan", "-f", write(t, "charts:\n  a: {}\n  b: {needs: [c]}\n")},
		"missing.yaml":                          {"plan", "-f", "missing.yaml"},
		"-f takes one chart list":               {"plan", "-f", write(t, "charts: {a: {}}"), "-f", write(t, "charts: {b: {}}")},
		"--exclude: the value is empty":         {"plan", "--all", "--exclude", "shop/web", "--exclude", ""},
		`"tcsh" for "helm-teardown completion"`: {"completion", "tcsh"},
		`unknown command "obliterate"`:          {"help", "obliterate"},
		"with its API group":                    {"override", "set", "--stack", "shop", "--strip-finalizer", "Ingress/shop/web=example.com/hold"},
		"so --all does not go with it":          {"plan", "--stack", "shop", "--all"},
		"so it takes no arguments":              {"plan", "--stack", "shop", "shop/web"},
		"is not a stack's name or id":           {"plan", "--stack", "shop/web"},
		"--stack is required":                   {"status"},
	} {
		got := cli(t, args...)
		assert.Equal(t, 2, got.code, args)
		assert.Contains(t, got.stderr, want, args)
		assert.Empty(t, got.stdout, args)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	assert.Equal(t, result{0, "helm-teardown version v1.2.3\n", ""}, cli(t, "--version"))
	assert.Contains(t, cli(t, "completion", "bash").stdout, "__start_helm-teardown")
	assert.Contains(t, cli(t, "help", "override", "set").stdout, "InFlightSeconds")
	assert.Contains(t, cli(t, "__complete", "run", "--strays", "").stdout, "delete\nblock\n")
}

func TestEveryCommandHasExamplesAndTheReferenceNamesOnlyRealFlags(t *testing.T) {
	flags := []string{"--help"}
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		assert.True(t, cmd.HasExample() || cmd.HasSubCommands(), cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { flags = append(flags, "--"+f.Name) })
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(newRoot(""))

	docs, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	assert.Subset(t, flags, regexp.MustCompile(`--[a-z][-a-z]*`).FindAllString(string(docs), -1))
}

func TestHelpFitsEightyColumns(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		for line := range strings.Lines(cli(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...).stdout) {
			assert.LessOrEqual(t, len(strings.TrimRight(line, "\n")), 80, line)
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(newRoot(""))
}

func TestAnUnreachableClusterFailsAtOnce(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, rig.WriteKubeconfig(kubeconfig, &rest.Config{Host: "https://127.0.0.1:0"}))

	for _, command := range [][]string{{"plan"}, {"run", "--yes"}} {
		got := cli(t, append(command, "--all", "--kubeconfig", kubeconfig)...)
		assert.Equal(t, 1, got.code)
		assert.Contains(t, got.stdout, "ClusterUnreachable")
	}
}

func TestAProxysRefusalIsNotTakenForADeletePolicy(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer proxy.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, rig.WriteKubeconfig(kubeconfig, &rest.Config{Host: proxy.URL}))

	got := cli(t, "plan", "--all", "--kubeconfig", kubeconfig)

	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stdout, "ClusterError: Could not discover the cluster's kinds: the API server answered 403: Forbidden.")
}

func TestPlanAndRun(t *testing.T) {
	c := rig.Lease(t)
	c.Install("kube-system/lb", "load-balancer-controller")
	c.Install("kube-system/csi", "csi-driver")
	c.Install("certs/cert-manager", "cert-manager")
	c.Install("shop/store", "app", "ingress=true", "certificate=true")
	c.InstallYAML("shop/files", rig.Claim("uploads"), rig.ConfigMap("settings", "annotations: {helm.sh/resource-policy: keep}"))
	c.Apply(rig.Ingress("shop/by-hand"))
	t.Setenv("KUBECONFIG", c.Kubeconfig)
	steady := func(s string) string {
		s = regexp.MustCompile(`pvc-[-0-9a-f]{36}`).ReplaceAllString(s, "pvc-uid")
		s = regexp.MustCompile(`(Pod/[^"]+)-\w{5}"`).ReplaceAllString(s, `$1-random"`)
		return regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(s, "127.0.0.1:6443")
	}

	t.Run("plan needs only to read", func(t *testing.T) {
		reader := filepath.Join(t.TempDir(), "reader")
		require.NoError(t, rig.WriteKubeconfig(reader, c.As("reader", `[{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]`)))
		for _, format := range []string{"text", "json", "mermaid"} {
			got := cli(t, "plan", "--all", "--kubeconfig", reader, "-o", format)
			require.Equal(t, 0, got.code, got.stderr)
			golden.Assert(t, "testdata/plan."+format, steady(got.stdout))
		}
	})

	t.Run("a chart list reads the same however it was saved", func(t *testing.T) {
		clean := cli(t, "plan", "-f", write(t, "charts:\n  cert-manager: {namespace: certs}\n  files: {namespace: shop}\n  store: {namespace: shop}\n"))
		require.Contains(t, clean.stdout, "before shop/files: it comes later in the chart list")
		for _, content := range []string{
			"\ufeff# saved on Windows\r\ncharts:\r\n  cert-manager: {namespace: certs}\r\n  files: &shop {namespace: shop}\r\n  store: {<<: *shop, version: 1.0}\r\n",
			`{"charts": {"cert-manager": {"namespace": "certs"}, "files": {"namespace": "shop"}, "store": {"namespace": "shop"}}}`,
		} {
			assert.Equal(t, clean, cli(t, "plan", "-f", write(t, content)))
		}
	})

	t.Run("a refusal exits 1 and changes nothing", func(t *testing.T) {
		got := cli(t, "plan", "kube-system/lb")
		assert.Equal(t, 1, got.code)
		golden.Assert(t, "testdata/refused.text", steady(got.stdout))

		got = cli(t, "run", "kube-system/lb", "--yes")
		assert.Equal(t, 1, got.code)
		assert.Contains(t, got.stdout, "StrayBlocks")
		assert.True(t, c.Intact("Deployment.apps/kube-system/lb") && c.Intact("Ingress.networking.k8s.io/shop/by-hand"))
	})

	t.Run("a mistyped exclusion removes nothing", func(t *testing.T) {
		for slip, want := range map[string]string{
			"shop/file":     "BadInput: shop/file is excluded, but not installed",
			"default/files": "NamespaceUnclear: default/files is excluded but not installed, while shop/files would go",
		} {
			got := cli(t, "run", "--all", "--yes", "--exclude", slip)
			assert.Equal(t, 1, got.code)
			assert.Contains(t, got.stdout, want)
		}
		assert.True(t, c.Installed("shop/files"))
	})

	t.Run("an interrupted run resumes", func(t *testing.T) {
		c.Break(rig.LoadBalancerImage)
		ctx, interrupt := context.WithCancel(t.Context())
		got := invoke(ctx, trigger{"shop/store: waiting for Ingress shop/store", sync.OnceFunc(interrupt)}, "run", "--all", "--yes")
		assert.Equal(t, 1, got.code)
		assert.Contains(t, got.stdout, "Interrupted: ")
		assert.Contains(t, got.stderr, "Cluster rig (")
		assert.True(t, c.Installed("shop/store"))

		c.Repair(rig.LoadBalancerImage)
		got = cli(t, "run", "--all", "--yes", "-o", "json")
		require.Equal(t, 0, got.code, got.stdout)
		var r report.Report
		require.NoError(t, json.Unmarshal([]byte(got.stdout), &r))
		assert.True(t, r.Succeeded)
		assert.Contains(t, got.stderr, "kube-system/lb: removed\n")
		assert.NotContains(t, got.stderr, "\x1b")
		assert.False(t, c.Installed("shop/store") || c.Installed("kube-system/lb"))
	})
}

func TestOnlyYesConfirms(t *testing.T) {
	for answer, want := range map[string]bool{"yes\n": true, "YES\r\n": true, "y\n": false, "\n": false, "": false, "no\nyes\n": false} {
		var out bytes.Buffer
		assert.Equal(t, want, confirm.Ask(t.Context(), strings.NewReader(answer), &out, "Go ahead on cluster prod?"), answer)
		assert.Contains(t, out.String(), "cluster prod")
	}
}
