package awsrig

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/helmteardown/helm-teardown/test/rig/host"
)

// CDK runs the real CDK CLI in dir, against the rig, and writes what it prints to out.
func (a *AWS) CDK(ctx context.Context, dir string, out io.Writer, args ...string) error {
	cdk, err := host.Tool("cdk")
	if err != nil {
		return err
	}
	cmd := exec.Command(cdk, append(args, "--no-notices", "--no-lookups", "--no-color")...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, out, out
	if cmd.Env, err = a.BuildEnv(); err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "CDK_DISABLE_CLI_TELEMETRY=true", "CDK_DISABLE_VERSION_CHECK=1")
	if err := host.Run(ctx, cmd); err != nil {
		return fmt.Errorf("cdk %s: %w", args[0], err)
	}
	return nil
}

// BuildEnv is Env with what a CDK app in Go needs: the pinned Node.js, the Go toolchain and the user's caches.
func (a *AWS) BuildEnv() ([]string, error) {
	toolchain, err := toolchainEnv()
	return append(a.Env(), toolchain...), err
}

var toolchainEnv = sync.OnceValues(func() ([]string, error) {
	node, err := host.Tool("node")
	if err != nil {
		return nil, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	out, err := exec.Command("go", "env", "-json",
		"CGO_ENABLED", "GOCACHE", "GOFLAGS", "GOMODCACHE", "GONOSUMDB", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	var settings map[string]string
	if err := json.Unmarshal(out, &settings); err != nil {
		return nil, err
	}
	env := []string{
		"PATH=" + filepath.Dir(node) + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"XDG_CACHE_HOME=" + cache,
		"GOGC=400", // memory for processor time, which is scarcer
	}
	for name, value := range settings {
		env = append(env, name+"="+value)
	}
	return env, nil
})
