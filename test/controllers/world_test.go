//go:build controllers

package controllers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/host"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/podrig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// cliVariable passes the CLI's path on to each test's process.
const cliVariable = "HELM_TEARDOWN_TEST_CLI"

func TestMain(m *testing.M) {
	if !podrig.Isolated() {
		cli, err := stackrig.Build(context.Background(), "./cmd/helm-teardown")
		if err = errors.Join(err, os.Setenv(cliVariable, cli)); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

// programs gives the program, in .tools/controllers/bin, that runs for each image.
var programs = map[string]string{
	kuberig.LoadBalancerImage:     "aws-load-balancer-controller",
	kuberig.KarpenterImage:        "kwok",
	"fluxcd/source-controller":    "source-controller",
	"fluxcd/kustomize-controller": "kustomize-controller",
	"fluxcd/helm-controller":      "helm-controller",
}

// world is one test's cluster, and its AWS account if it has one.
type world struct {
	*kuberig.Fixture
	t   *testing.T
	aws *awsrig.AWS
	// byKubeconfig has the CLI use the kubeconfig although there is an account, so that it checks nothing in AWS.
	byKubeconfig bool
}

// withCluster runs a test that needs no AWS.
func withCluster(t *testing.T, test func(*world)) {
	podrig.Isolate(t, func() {
		w := &world{t: t}
		cluster, err := kuberig.Start(t.Context(), w.clusterOptions())
		require.NoError(t, err)
		w.adopt(cluster)
		test(w)
	})
}

func (w *world) adopt(cluster *kuberig.Cluster) {
	w.t.Cleanup(cluster.Stop)
	w.Fixture = &kuberig.Fixture{Cluster: cluster, T: w.t}
}

// built is the path of something that `make test-controllers` has put in .tools/controllers.
func (w *world) built(name string) string {
	w.t.Helper()
	root, err := host.Root()
	require.NoError(w.t, err)
	path := filepath.Join(root, ".tools", "controllers", name)
	_, err = os.Stat(path)
	require.NoError(w.t, err, "run `make test-controllers`")
	return path
}

// clusterOptions has the real programs run for their pods. If the test fails, it shows the end of each pod's log.
func (w *world) clusterOptions() kuberig.Options {
	dir, err := os.MkdirTemp(w.built("."), "pods-")
	require.NoError(w.t, err)
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.showLogs(dir)
		}
		_ = os.RemoveAll(dir)
	})
	env := []string{"AWS_EC2_METADATA_DISABLED=true", "GOGC=400"}
	if w.aws != nil {
		env = append(env, slices.DeleteFunc(w.aws.Env(), func(variable string) bool { return !strings.HasPrefix(variable, "AWS_") })...)
	}
	options := kuberig.Options{Programs: map[string]kuberig.Program{}}
	for image, program := range programs {
		options.Programs[image] = podrig.Image{Path: w.built("bin/" + program), Env: env, Dir: dir}.Run
	}
	return options
}

func (w *world) showLogs(dir string) {
	const tail = 4000
	logs, _ := filepath.Glob(filepath.Join(dir, "*.log")) // the pattern is valid
	for _, path := range logs {
		text, _ := os.ReadFile(path) // the test has failed already
		w.t.Logf("%s:\n%s", filepath.Base(path), text[max(0, len(text)-tail):])
	}
}

// helmTeardown runs the real CLI on the cluster, and returns all that it printed.
func (w *world) helmTeardown(wantExit int, args ...string) string {
	w.t.Helper()
	cmd := exec.Command(os.Getenv(cliVariable), args...)
	if w.aws == nil || w.byKubeconfig {
		cmd.Args, cmd.Env = append(cmd.Args, "--kubeconfig", w.Kubeconfig), []string{"AWS_EC2_METADATA_DISABLED=true"}
	} else {
		cmd.Args, cmd.Env = append(cmd.Args, "--cluster", clusterName, "--region", awsrig.Region), w.aws.Env()
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	err := host.Run(w.t.Context(), cmd)
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(w.t, err)
	}
	w.t.Logf("$ helm-teardown %s\n%s", strings.Join(args, " "), &output)
	require.Equal(w.t, wantExit, cmd.ProcessState.ExitCode())
	return output.String()
}

// releaseTimeout is several times what any release here needs, and soon ends a teardown that is stuck.
const releaseTimeout = "90s"

// tearDown runs a teardown that must succeed, and returns its plan and its report.
func (w *world) tearDown(selection ...string) string {
	w.t.Helper()
	return w.helmTeardown(0, append([]string{"run", "--yes", "--verbose", "--release-timeout", releaseTimeout}, selection...)...)
}

// requireRefusal runs a teardown that must fail before it deletes anything, and returns its output.
func (w *world) requireRefusal() string {
	w.t.Helper()
	before := w.Contents()
	output := w.helmTeardown(1, "run", "--yes", "--all", "--release-timeout", releaseTimeout)
	after := w.Contents()
	for name, was := range before {
		require.Equal(w.t, was.UID, after[name].UID, "%s has gone", name)
		require.Nil(w.t, after[name].DeletionTimestamp, "%s is being deleted", name)
	}
	return output
}

// mayRemain is what Helm too leaves, and the admission policy with which a teardown may refuse new load balancers.
var mayRemain = []string{"Namespace/", "CustomResourceDefinition.", "ValidatingAdmissionPolicy"}

// requireEmptyCluster checks that nothing is left, but for objects whose exact names hold one of except.
// It gives the garbage collector time.
func (w *world) requireEmptyCluster(except ...string) {
	w.t.Helper()
	w.Eventually("an empty cluster", func(context.Context) error {
		left := slices.DeleteFunc(w.Contents().Names(), func(name string) bool {
			return slices.ContainsFunc(slices.Concat(mayRemain, except), func(part string) bool { return strings.Contains(name, part) })
		})
		if len(left) > 0 {
			return fmt.Errorf("these are left: %v", left)
		}
		return nil
	})
}

// named lists the objects whose exact names begin so.
func (w *world) named(prefix string) []string {
	w.t.Helper()
	return slices.DeleteFunc(w.Contents().Names(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}
