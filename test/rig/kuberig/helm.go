package kuberig

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/host"
)

// Release is something to install with the real Helm.
type Release struct {
	ID ident.Release
	// Chart names a folder of testdata/charts, or is an absolute path.
	Chart string
	// Set holds values as Helm's --set takes them, and Args further flags.
	Set  []string
	Args []string
	// Tool is "helm" (Helm 3) unless it is "helm4". Env is added to its environment.
	Tool string
	Env  []string
}

// Install installs or upgrades a release, creating its namespace if need be. It does not wait: see Settle.
func (c *Cluster) Install(ctx context.Context, r Release) error {
	chart := r.Chart
	if !filepath.IsAbs(chart) {
		root, err := host.Root()
		if err != nil {
			return err
		}
		chart = filepath.Join(root, "testdata", "charts", chart)
	}
	if err := c.EnsureNamespace(ctx, r.ID.Namespace()); err != nil {
		return err
	}
	args := []string{"upgrade", "--install", r.ID.Name(), chart, "--namespace", r.ID.Namespace(), "--disable-openapi-validation"}
	for _, value := range r.Set {
		args = append(args, "--set", value)
	}
	_, err := c.Command(ctx, cmp.Or(r.Tool, "helm"), r.Env, append(args, r.Args...)...)
	return err
}

// EnsureNamespace creates a namespace unless it exists.
func (c *Cluster) EnsureNamespace(ctx context.Context, name string) error {
	_, err := c.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Command runs one of the rig's tools, such as helm or helmfile, as the administrator.
func (c *Cluster) Command(ctx context.Context, tool string, env []string, args ...string) (string, error) {
	path, err := host.Tool(tool)
	if err != nil {
		return "", err
	}
	// A home of its own keeps out both the user's configuration and a stale discovery cache.
	home, err := os.MkdirTemp(c.dir, "home-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home)
	var output bytes.Buffer
	cmd := exec.Command(path, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.Env = append([]string{"HOME=" + home, "KUBECONFIG=" + c.Kubeconfig, "PATH=" + filepath.Dir(path), "GOGC=400"}, env...)
	if err := host.Run(ctx, cmd); err != nil {
		return output.String(), fmt.Errorf("%s %s: %w: %s", tool, strings.Join(args, " "), err, output.String())
	}
	return output.String(), nil
}

// Installed reports whether any Helm record of the release exists, decodable or not.
func (c *Cluster) Installed(ctx context.Context, id ident.Release) (bool, error) {
	for _, resource := range []string{"secrets", "configmaps"} {
		records, err := c.meta.Resource(Resource("", "v1", resource)).Namespace(id.Namespace()).
			List(ctx, metav1.ListOptions{LabelSelector: "owner=helm,name=" + id.Name()})
		if err != nil || len(records.Items) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
