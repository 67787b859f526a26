// Package bundle compiles the program behind this module's Lambda functions into a zip with the Go toolchain alone.
// The same sources and Go version give the same bytes on any machine. It imports no CDK.
package bundle

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// Arch is an instruction set, under Lambda's name for it.
type Arch string

// The architectures.
const (
	ARM64 Arch = "arm64"
	X8664 Arch = "x86_64"
)

// slowBuild is how long a build may take before it explains itself.
const slowBuild = 5 * time.Second

// program is the one main package that serves every function.
const program = "./lambda"

// Functions lists the handlers of the program.
func Functions() []string {
	return []string{"onevent", "iscomplete", "drain", "preflight", "cloud", "worker", "sweep"}
}

// GOARCH is Go's name for the architecture.
func (a Arch) GOARCH() string {
	if a == X8664 {
		return "amd64"
	}
	return string(a)
}

// Lambda gives the path of the program's zip, and builds it if its sources have changed.
// A slow build says so on progress.
func Lambda(ctx context.Context, arch Arch, progress io.Writer) (string, error) {
	dir, err := ModuleDir(ctx)
	if err != nil {
		return "", err
	}
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	return builder{module: dir, cache: cache, arch: arch, progress: progress, slow: slowBuild}.build(ctx)
}

type builder struct {
	module, cache string
	arch          Arch
	progress      io.Writer
	slow          time.Duration
}

func (b builder) build(ctx context.Context) (string, error) {
	defer b.explainIfSlow()()
	toolchain := Toolchain{Module: b.module, GOOS: "linux", GOARCH: b.arch.GOARCH()}
	key, err := sourceKey(ctx, toolchain)
	if err != nil {
		return "", err
	}
	path := filepath.Join(b.cache, key+"-"+string(b.arch)+".zip")
	if !reuse(path) {
		if err := compile(ctx, toolchain, path); err != nil {
			return "", fmt.Errorf("build the functions: %w", err)
		}
	}
	prune(b.cache)
	return path, nil
}

// explainIfSlow starts a timer, and returns what ends it.
func (b builder) explainIfSlow() (finish func()) {
	began, said := time.Now(), make(chan struct{})
	timer := time.AfterFunc(b.slow, func() {
		fmt.Fprintf(b.progress, "helm-teardown: compiling the Lambda functions for %s. The first build can take several minutes; later ones are cached.\n", b.arch)
		close(said)
	})
	return func() {
		if !timer.Stop() {
			<-said
			fmt.Fprintf(b.progress, "helm-teardown: the build ended after %s.\n", time.Since(began).Round(time.Second))
		}
	}
}

// compile puts the zip in place in one step, so that builds may run side by side or be killed.
func compile(ctx context.Context, toolchain Toolchain, path string) error {
	work, err := os.MkdirTemp(filepath.Dir(path), "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	binary, archive := filepath.Join(work, "bootstrap"), filepath.Join(work, "function.zip")
	if err := toolchain.Build(ctx, program, binary, ""); err != nil {
		return err
	}
	if err := Zip(archive, os.DirFS(work), "bootstrap"); err != nil {
		return err
	}
	return os.Rename(archive, path)
}
