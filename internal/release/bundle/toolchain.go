package bundle

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Flags and variables that keep the machine's paths, its Git state and the user's Go settings out of a binary.
// Without its RPC mode, which only the retired go1.x runtime used, aws-lambda-go links less.
var (
	buildFlags = []string{"-trimpath", "-buildvcs=false", "-tags=lambda.norpc"}
	buildEnv   = []string{"CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOWORK=off", "GOAMD64=v1", "GOARM64=v8.0"}
)

const linkFlags = "-s -w -buildid="

// Toolchain builds inside a module's own folder, so that its go.sum applies and not the caller's.
type Toolchain struct{ Module, GOOS, GOARCH string }

// Build compiles one main package to out, which must be an absolute path.
func (t Toolchain) Build(ctx context.Context, pkg, out, moreLinkFlags string, moreFlags ...string) error {
	_, err := t.run(ctx, slices.Concat([]string{"build"}, buildFlags, moreFlags, []string{"-ldflags=" + linkFlags + " " + moreLinkFlags, "-o", out, pkg})...)
	return err
}

func (t Toolchain) run(ctx context.Context, args ...string) ([]byte, error) {
	return goCommand(ctx, t.Module, append(slices.Clone(buildEnv), "GOOS="+t.GOOS, "GOARCH="+t.GOARCH), args...)
}

func goCommand(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("go %s: %w\n%s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return out, nil
}
