//go:build controllers

package controllers

import (
	"context"
	"errors"
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

const (
	storeRelease = "HelmRelease.helm.toolkit.fluxcd.io/flux-system/store"
	apps         = "Kustomization.kustomize.toolkit.fluxcd.io/flux-system/apps"
)

// repository is the files of a Git repository, by path.
type repository map[string]string

// withChart adds a chart that consists of these documents, for helmRelease.
func (r repository) withChart(name string, documents ...string) repository {
	r["charts/"+name+"/Chart.yaml"] = "{apiVersion: v2, name: " + name + ", version: 1.0.0}"
	r["charts/"+name+"/templates/all.yaml"] = kuberig.Stream(documents...)
	return r
}

// serveGit serves a repository over HTTP, and gives it to Flux as the GitRepository "origin".
func (w *world) serveGit(files repository) {
	w.t.Helper()
	git, err := exec.LookPath("git")
	require.NoError(w.t, err)
	dir := w.t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(w.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	}
	for _, args := range [][]string{
		{"init", "--initial-branch=main"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Add the apps"},
	} {
		cmd := exec.Command(git, args...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		output, err := cmd.CombinedOutput()
		require.NoError(w.t, err, "%s", output)
	}
	server := httptest.NewServer(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}})
	w.t.Cleanup(server.Close)
	w.Apply(kuberig.Object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system/origin",
		fmt.Sprintf("spec: {interval: 1h, url: %s/.git, ref: {branch: main}}", server.URL)))
	w.AwaitCondition("GitRepository.source.toolkit.fluxcd.io/flux-system/origin", "Ready")
}

// helmRelease installs the chart of that name as shop/NAME, and undoes any drift within seconds.
func helmRelease(name string) string {
	return kuberig.Object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux-system/"+name, fmt.Sprintf(`spec:
  interval: 2s
  driftDetection: {mode: enabled}
  releaseName: %[1]s
  targetNamespace: shop
  storageNamespace: shop
  chart: {spec: {chart: ./charts/%[1]s, interval: 1h, sourceRef: {kind: GitRepository, name: origin}}}`, name))
}

// kustomization applies the repository's folder apps. Spec is further YAML, with at least the interval.
func kustomization(spec string) string {
	return kuberig.Object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system/apps",
		"spec: {path: ./apps, prune: true, sourceRef: {kind: GitRepository, name: origin}, "+spec+"}")
}

// requirePutBack deletes an object and waits for Flux to restore it, which shows what a teardown is up against.
func (w *world) requirePutBack(exact string) {
	w.t.Helper()
	before, err := w.Get(w.t.Context(), exact)
	require.NoError(w.t, err)
	w.Delete(exact)
	w.Eventually(exact+" to come back", func(ctx context.Context) error {
		now, err := w.Get(ctx, exact)
		if err == nil && now.GetUID() == before.GetUID() {
			err = errors.New("it has not gone yet")
		}
		return err
	})
}

func TestAHelmReleaseWithDriftDetectionDoesNotBringItsReleaseBack(t *testing.T) {
	withCluster(t, func(w *world) {
		w.installFlux()
		slow := kuberig.Pod{Image: "registry.invalid/web", Annotations: kuberig.StopAfter + ": 5s"} // longer than Flux's interval
		w.serveGit(repository{}.withChart("store", kuberig.Deployment("store", slow), kuberig.ConfigMap("store")))
		w.Apply(kuberig.Namespace("shop"), helmRelease("store"))
		w.AwaitCondition(storeRelease, "Ready")
		w.requirePutBack("ConfigMap/shop/store")

		w.tearDown("--all")

		w.requireEmptyCluster()
	})
}

func TestAKustomizationGoesWithTheReleasesThatItInstalls(t *testing.T) {
	withCluster(t, func(w *world) {
		w.installFlux()
		w.serveGit(repository{"apps/all.yaml": kuberig.Stream(kuberig.Namespace("shop"), helmRelease("store"), helmRelease("blog"))}.
			withChart("store", web("store", "")).withChart("blog", web("blog", "")))
		w.Apply(kustomization("interval: 1h"))
		w.AwaitCondition(storeRelease, "Ready")
		w.AwaitCondition("HelmRelease.helm.toolkit.fluxcd.io/flux-system/blog", "Ready")

		w.tearDown("--all")

		w.requireEmptyCluster()
	})
}

// Neither a suspend nor a delete interrupts a health check, and this one would last almost an hour.
func TestAKustomizationThatIsBusyWithAHealthCheckDoesNotHoldTheTeardown(t *testing.T) {
	withCluster(t, func(w *world) {
		w.installFlux()
		w.Break("never-ready")
		w.serveGit(repository{"apps/all.yaml": kuberig.Stream(kuberig.Namespace("addons"),
			kuberig.Deployment("addons/sick", kuberig.Pod{Image: "registry.invalid/never-ready"}))})
		require.NoError(t, w.Cluster.Apply(t.Context(), kustomization("interval: 1h, wait: true"))) // the cluster will not settle
		w.Eventually("the health check", func(ctx context.Context) error {
			o, err := w.Get(ctx, apps)
			if err == nil && !strings.Contains(fmt.Sprint(o.Object["status"]), "Running health checks") {
				err = fmt.Errorf("its status is %v", o.Object["status"])
			}
			return err
		})

		w.tearDown("--all")

		w.requireEmptyCluster("/addons/") // what Flux applied is in no release
	})
}
