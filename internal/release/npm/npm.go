// Package npm compiles infra/jsii and the blueprint into an npm tarball, and wraps that in a Python wheel.
// It downloads nothing: `scripts/tools.sh dist` installs what it runs. It imports no CDK.
package npm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/release/bundle"
)

// MaxBytes is the most that the tarball may take, with the functions of both architectures inside.
const MaxBytes = 30_000_000

// Options says what to build.
type Options struct {
	// Module is the root of a checkout, and Dir the folder to write to. Both are absolute.
	Module, Dir string
	// Version is a Git tag. Unless it is one such as v1.2.3 or v1.2.3-rc.1, the packages keep the version in package.json.
	Version string
	// Assets has the paths of the zips that go inside.
	Assets []string
	// Legal has the paths of the licence and the notices, which go at the top of both packages.
	Legal []string
	// SkipPython leaves out the wheel.
	SkipPython bool
}

var releaseTag = regexp.MustCompile(`^v?(\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?)$`)

// Version is the packages' version for a Git tag, or else the fallback. Only these forms mean the same to npm and to pip.
func Version(tag, fallback string) string {
	if match := releaseTag.FindStringSubmatch(tag); match != nil {
		return match[1]
	}
	return fallback
}

// Build returns the names of the files that it wrote, the tarball's first.
func Build(ctx context.Context, o Options) (names []string, err error) {
	work, err := os.MkdirTemp("", "helm-teardown-npm-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	b := builder{o, filepath.Join(o.Module, ".tools"), filepath.Join(work, "package")}
	if err := b.stage(); err != nil {
		return nil, err
	}
	version, err := b.stampVersion()
	if err != nil {
		return nil, err
	}
	wasm := bundle.Toolchain{Module: o.Module, GOOS: "wasip1", GOARCH: "wasm"}
	if err := wasm.Build(ctx, "./cmd/blueprint", filepath.Join(b.pkg, "assets", "blueprint.wasm"), "", "-buildmode=c-shared"); err != nil {
		return nil, err
	}
	// Some props have the name of a keyword in C# or Java, for which nothing is built.
	if err := b.run(ctx, b.pkg, "jsii/node_modules/.bin/jsii", "--silence-warnings=reserved-word"); err != nil {
		return nil, err
	}
	if err := b.run(ctx, b.pkg, "pack/bin/npm", "pack", "--offline", "--pack-destination", o.Dir); err != nil {
		return nil, err
	}
	names = []string{"helm-teardown-" + version + ".tgz"}
	if err := checkSize(filepath.Join(o.Dir, names[0])); err != nil || o.SkipPython {
		return names, err
	}
	wheel, err := b.wheel(ctx, filepath.Join(work, "out"))
	return append(names, wheel), err
}

type builder struct {
	Options
	tools, pkg string
}

// stage copies the package out of the checkout, where a node_modules folder would get in the way of Go's "./...".
func (b builder) stage() error {
	modules := filepath.Join(b.tools, "jsii", "node_modules")
	if _, err := os.Stat(modules); err != nil {
		return fmt.Errorf("the jsii compiler is not installed: run `scripts/tools.sh dist`: %w", err)
	}
	return errors.Join(
		os.CopyFS(b.pkg, os.DirFS(filepath.Join(b.Module, "infra", "jsii"))),
		os.Symlink(modules, filepath.Join(b.pkg, "..", "node_modules")),
		os.Mkdir(filepath.Join(b.pkg, "assets"), 0o755),
		copyInto(filepath.Join(b.pkg, "assets"), b.Assets),
		copyInto(b.pkg, b.Legal),
	)
}

func (b builder) stampVersion() (version string, err error) {
	path := filepath.Join(b.pkg, "package.json")
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var manifest map[string]any
	if err := json.Unmarshal(content, &manifest); err != nil {
		return "", err
	}
	version = Version(b.Version, fmt.Sprint(manifest["version"]))
	manifest["version"] = version
	if content, err = json.MarshalIndent(manifest, "", "  "); err != nil {
		return "", err
	}
	return version, os.WriteFile(path, content, 0o644)
}

// wheel has jsii-pacmak write only the source, since its own build would download Python's tools.
// It translates the examples in the README from TypeScript.
func (b builder) wheel(ctx context.Context, out string) (name string, err error) {
	if err := b.run(ctx, b.pkg, "jsii/node_modules/.bin/jsii-pacmak", "--targets=python", "--code-only", "--no-npmignore",
		"--rosetta-unknown-snippets=translate", "--outdir", out); err != nil {
		return "", err
	}
	source := filepath.Join(out, "python")
	// setuptools puts a file whose name begins with LICENSE or NOTICE into the wheel.
	if err := copyInto(source, b.Legal); err != nil {
		return "", err
	}
	if err := b.run(ctx, source, "pack/bin/python", "-c", `import setuptools.build_meta as b; b.build_wheel("built")`); err != nil {
		return "", err
	}
	wheels, err := filepath.Glob(filepath.Join(source, "built", "*.whl"))
	if err != nil || len(wheels) != 1 {
		return "", errors.Join(errors.New("setuptools did not write exactly one wheel"), err)
	}
	return filepath.Base(wheels[0]), copyInto(b.Dir, wheels)
}

// run runs a program under .tools, with the pinned Node.js first on the PATH.
func (b builder) run(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, filepath.Join(b.tools, program), args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "PATH="+filepath.Join(b.tools, "pack", "bin")+string(filepath.ListSeparator)+os.Getenv("PATH"),
		"npm_config_update_notifier=false", "JSII_SUPPRESS_UPGRADE_PROMPT=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, strings.TrimSpace(string(out)))
	}
	return nil
}

func checkSize(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Size() > MaxBytes {
		return fmt.Errorf("%s takes %d bytes, over the limit of %d", path, info.Size(), MaxBytes)
	}
	return err
}

// copyInto writes copies that everyone may read.
func copyInto(dir string, paths []string) error {
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(path)), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
