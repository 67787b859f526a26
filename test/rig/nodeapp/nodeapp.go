// Package nodeapp makes a user's TypeScript project outside the checkout, with the npm tarball installed in it.
// It downloads nothing: the project's other packages are links to those under .tools.
package nodeapp

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/host"
)

// Packages names a folder under .tools that holds a version of CDK.
type Packages string

// The versions of CDK. scripts/tools.sh pins them.
const (
	CurrentCDK Packages = "apps"
	OldestCDK  Packages = "jsii"
	Blueprints Packages = "blueprints"
)

// Project is the project's folder. It holds the apps of infra/jsii/test.
type Project string

// Modules is the node_modules folder of these packages. It skips the test if they are not installed.
func (p Packages) Modules(t testing.TB) string {
	host.Need(t, "node", filepath.Join("..", string(p), "node_modules", "aws-cdk-lib"))
	root, err := host.Root()
	require.NoError(t, err)
	return filepath.Join(root, ".tools", string(p), "node_modules")
}

// New installs the tarball with npm.
func New(t testing.TB, tarball string, packages Packages) Project {
	modules, dir := packages.Modules(t), t.TempDir()
	root, err := host.Root()
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(root, "infra", "jsii", "test"))))
	Project(dir).Run(t, "npm", "install", "--prefix", dir, "--offline", "--legacy-peer-deps", "--no-audit", "--cache", t.TempDir(), tarball)

	entries, err := os.ReadDir(modules)
	require.NoError(t, err)
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' {
			require.NoError(t, os.Symlink(filepath.Join(modules, name), filepath.Join(dir, "node_modules", name)))
		}
	}
	return Project(dir)
}

// TypeCheck compiles files of the project in strict mode, and writes nothing.
func (p Project) TypeCheck(t testing.TB, files ...string) {
	p.Run(t, "tsc", append([]string{
		"--noEmit", "--strict", "--skipLibCheck", "--module", "node16", "--allowImportingTsExtensions",
		"--typeRoots", filepath.Join(OldestCDK.Modules(t), "@types"), "--types", "node",
	}, files...)...)
}

// Run runs a pinned program in the project, with no Go or Docker on the PATH, and returns what it printed.
func (p Project) Run(t testing.TB, tool string, args ...string) []byte {
	node, err := host.Tool("node")
	require.NoError(t, err)
	program, err := host.Tool(tool)
	require.NoError(t, err)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = string(p), &stderr
	cmd.Env = []string{
		"PATH=" + filepath.Dir(node), "HOME=" + string(p), "TMPDIR=" + t.TempDir(),
		"AWS_EC2_METADATA_DISABLED=true", "npm_config_update_notifier=false",
		"CDK_VALIDATION=false", // it takes seconds, and the Go construct's tests run it on the same resources
	}
	out, err := cmd.Output()
	require.NoError(t, err, "%s%s", out, &stderr)
	require.NotContains(t, stderr.String(), "ExperimentalWarning")
	return out
}
