package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	gomodule "golang.org/x/mod/module"
	modzip "golang.org/x/mod/zip"

	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/host"
)

const (
	module  = "github.com/helmteardown/helm-teardown"
	version = "v0.1.0"
)

// userApp is testdata/app as a module outside the checkout. It downloads nothing: this module comes from
// a copy of the work tree, and every other from the module cache.
type userApp struct {
	t      *testing.T
	dir    string
	source string
	env    []string
}

func newUserApp(t *testing.T) *userApp {
	a := &userApp{t: t, dir: t.TempDir(), source: t.TempDir()}
	root := checkout(t)
	for name := range strings.Lines(run(t, root, nil, "git", "ls-files", "--cached", "--others", "--exclude-standard")) {
		name = strings.TrimSpace(name)
		if content, err := os.ReadFile(filepath.Join(root, name)); !os.IsNotExist(err) {
			require.NoError(t, err)
			a.write(filepath.Join(a.source, name), content)
		}
	}
	require.NoError(t, os.CopyFS(a.dir, os.DirFS("testdata/app")))
	a.write(filepath.Join(a.dir, "go.mod"), fmt.Appendf(nil, "module example.com/app\n\ngo 1.26\n\nrequire %s %s\n", module, version))

	cache := t.TempDir()
	a.mirror(strings.TrimSpace(run(t, root, nil, "go", "env", "GOMODCACHE")), cache,
		filepath.Dir(module), "cache/download/"+filepath.Dir(module), "cache/vcs")
	t.Cleanup(func() { run(t, cache, nil, "chmod", "-R", "u+w", filepath.Dir(module)) }) // Go unpacks read-only
	a.env = []string{"GOMODCACHE=" + cache, "GOSUMDB=off", "GOPROXY=off"}
	return a
}

// getFromGit makes the module's address mean a local repository.
func (a *userApp) getFromGit() {
	git := func(args ...string) {
		run(a.t, a.source, nil, "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}
	git("init", "--quiet")
	git("add", ".")
	git("commit", "--quiet", "--message", "Release")
	git("tag", version)
	a.env = append(a.env, "GOPRIVATE="+module, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+a.source+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
}

// getAsZip serves the module from a proxy that is a folder.
func (a *userApp) getAsZip() {
	var archive bytes.Buffer
	require.NoError(a.t, modzip.CreateFromDir(&archive, gomodule.Version{Path: module, Version: version}, a.source))
	goMod, err := os.ReadFile(filepath.Join(a.source, "go.mod"))
	require.NoError(a.t, err)

	proxy := a.t.TempDir()
	base := filepath.Join(proxy, module, "@v", version)
	a.write(base+".zip", archive.Bytes())
	a.write(base+".mod", goMod)
	a.write(base+".info", fmt.Appendf(nil, `{"Version":%q}`, version))
	a.env = append(a.env, "GOPROXY=file://"+proxy)
}

// forgetBuiltFunctions hides the construct's cache, so that it has to compile from the module's own folder.
func (a *userApp) forgetBuiltFunctions() {
	shared, err := os.UserCacheDir()
	require.NoError(a.t, err)
	cache := a.t.TempDir()
	a.mirror(shared, cache, "helm-teardown")
	a.env = append(a.env, "XDG_CACHE_HOME="+cache)
}

// build compiles the app and returns the command that runs it.
func (a *userApp) build(stack string) string {
	run(a.t, a.dir, a.env, "go", "build", "-mod=mod", "-ldflags=-s -w", "-o", "app")
	sums, err := os.ReadFile(filepath.Join(a.dir, "go.sum"))
	require.NoError(a.t, err)
	require.NotRegexp(a.t, `helm\.sh/helm/v3 \S+[^d] h1:`, string(sums), "the app could not build the worker with its own go.sum")
	script := "exec env"
	for _, variable := range a.env {
		script += fmt.Sprintf(" %q", variable)
	}
	a.write(filepath.Join(a.dir, "run"), []byte(script+" ./app "+stack+" "+awsrig.Architecture()))
	return "sh run"
}

// mirror fills to with links to all that from holds, but for the hidden paths.
func (a *userApp) mirror(from, to string, hidden ...string) {
	entries, err := os.ReadDir(from)
	require.NoError(a.t, err)
	require.NoError(a.t, os.MkdirAll(to, 0o700))
	for _, entry := range entries {
		var below []string
		for _, path := range hidden {
			if rest, ok := strings.CutPrefix(path, entry.Name()+"/"); ok {
				below = append(below, rest)
			}
		}
		source, link := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		if len(below) > 0 {
			a.mirror(source, link, below...)
		} else if !slices.Contains(hidden, entry.Name()) {
			require.NoError(a.t, os.Symlink(source, link))
		}
	}
}

func (a *userApp) write(path string, content []byte) {
	require.NoError(a.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(a.t, os.WriteFile(path, content, 0o600))
}

// run runs a program with the rig's environment for builds, and returns what it printed.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	base, err := rig.BuildEnv()
	require.NoError(t, err)
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, slices.Concat(base, env), &stdout, &stderr
	require.NoError(t, host.Run(context.Background(), cmd), "%s %v\n%s", program, args, &stderr)
	return stdout.String()
}
