// Package dist writes a release for people without Go: the functions' zips, the CLI, the plain
// CloudFormation templates, the npm and Python packages, the notices and checksums. No product code imports it.
package dist

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
	"github.com/helmteardown/helm-teardown/internal/release/bundle"
	"github.com/helmteardown/helm-teardown/internal/release/framework"
	"github.com/helmteardown/helm-teardown/internal/release/notices"
	"github.com/helmteardown/helm-teardown/internal/release/npm"
)

// The files of a release, besides the zips, the CLI's and the packages'.
const (
	TemplateFile      = "helm-teardown.template.json"
	SweepTemplateFile = "helm-teardown-sweep.template.json"
	ChecksumsFile     = "SHA256SUMS"
	LicenseFile       = "LICENSE"
	NoticesFile       = "NOTICES.txt"
)

var versionPattern = regexp.MustCompile(`^\w[-\w.+]*$`)

// Options says what to build.
type Options struct {
	Dir, Version string
	// HostOnly builds for this machine's processor and system alone.
	HostOnly bool
	SkipCLI  bool
	// SkipPackages leaves out the npm and Python packages.
	SkipPackages bool
	Progress     io.Writer
}

// Build writes a release into a folder, over the files of an earlier one. It needs Node.js, for CDK.
func Build(ctx context.Context, o Options) error {
	if !versionPattern.MatchString(o.Version) {
		return fmt.Errorf("%.80q is not a version such as v1.2.3", o.Version)
	}
	var err error
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(o.Dir, 0o755); err != nil {
		return err
	}
	if err := WriteTemplates(o.Dir, o.Version); err != nil {
		return err
	}
	if err := o.writeLegal(ctx); err != nil {
		return err
	}
	files, zips := []string{TemplateFile, SweepTemplateFile, LicenseFile, NoticesFile}, []string{blueprint.FrameworkZip}
	architectures := slices.DeleteFunc([]bundle.Arch{bundle.ARM64, bundle.X8664}, func(arch bundle.Arch) bool {
		return o.HostOnly && arch.GOARCH() != runtime.GOARCH
	})
	for _, arch := range architectures {
		zip, err := o.writeZip(ctx, arch)
		if err != nil {
			return err
		}
		binaries, err := o.writeCLI(ctx, arch.GOARCH())
		if err != nil {
			return err
		}
		files, zips = append(files, binaries...), append(zips, zip)
	}
	packages, err := o.writePackages(ctx, zips)
	if err != nil {
		return err
	}
	return writeChecksums(o.Dir, slices.Concat(files, zips, packages))
}

// WriteTemplates writes TemplateFile, SweepTemplateFile, and the zip of CDK's Provider framework. It compiles nothing.
func WriteTemplates(dir, version string) error {
	return errors.Join(
		framework.Zip(filepath.Join(dir, blueprint.FrameworkZip)),
		os.WriteFile(filepath.Join(dir, TemplateFile), blueprint.Template(version), 0o644),
		os.WriteFile(filepath.Join(dir, SweepTemplateFile), blueprint.SweepTemplate(version), 0o644),
	)
}

// writeLegal writes this project's licence and the third-party notices. Every archive and package gets a copy of both.
func (o Options) writeLegal(ctx context.Context) error {
	module, err := bundle.ModuleDir(ctx)
	if err != nil {
		return err
	}
	license, err := os.ReadFile(filepath.Join(module, LicenseFile))
	if err != nil {
		return err
	}
	others, err := notices.Collect(ctx, module)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(o.Dir, LicenseFile), license, 0o644), os.WriteFile(filepath.Join(o.Dir, NoticesFile), others, 0o644))
}

// paths gives the paths of files in the release's folder.
func (o Options) paths(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(o.Dir, name))
	}
	return paths
}

func (o Options) writeZip(ctx context.Context, arch bundle.Arch) (name string, err error) {
	fmt.Fprintf(o.Progress, "functions for %s\n", arch)
	built, err := bundle.Lambda(ctx, arch, o.Progress)
	if err != nil {
		return "", err
	}
	name = blueprint.ZipName(string(arch))
	return name, bundle.ZipWith(filepath.Join(o.Dir, name), built, os.DirFS(o.Dir), LicenseFile, NoticesFile)
}

// writePackages takes the functions and the framework from the files that are already in the folder.
func (o Options) writePackages(ctx context.Context, zips []string) ([]string, error) {
	if o.SkipPackages {
		return nil, nil
	}
	fmt.Fprintln(o.Progress, "the npm and Python packages")
	module, err := bundle.ModuleDir(ctx)
	if err != nil {
		return nil, err
	}
	// Their names hold a version, so an earlier release's would stay beside them.
	for _, pattern := range []string{"helm-teardown-*.tgz", "helm_teardown-*.whl"} {
		earlier, _ := fs.Glob(os.DirFS(o.Dir), pattern)
		for _, name := range earlier {
			if err := os.Remove(filepath.Join(o.Dir, name)); err != nil {
				return nil, err
			}
		}
	}
	return npm.Build(ctx, npm.Options{Module: module, Dir: o.Dir, Version: o.Version, Assets: o.paths(zips...), Legal: o.paths(LicenseFile, NoticesFile)})
}

func (o Options) writeCLI(ctx context.Context, goarch string) (names []string, err error) {
	module, err := bundle.ModuleDir(ctx)
	if err != nil {
		return nil, err
	}
	work, err := os.MkdirTemp("", "helm-teardown-cli-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	binary := filepath.Join(work, "helm-teardown")
	for _, goos := range []string{"linux", "darwin"} {
		if o.SkipCLI || o.HostOnly && goos != runtime.GOOS {
			continue
		}
		name := "helm-teardown-" + goos + "-" + goarch + ".tar.gz"
		fmt.Fprintln(o.Progress, name)
		toolchain := bundle.Toolchain{Module: module, GOOS: goos, GOARCH: goarch}
		if err := toolchain.Build(ctx, "./cmd/helm-teardown", binary, "-X main.version="+o.Version); err != nil {
			return nil, err
		}
		if err := writeTarball(filepath.Join(o.Dir, name), binary, o.paths(LicenseFile, NoticesFile)...); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

// writeChecksums uses the format that `sha256sum --check` reads.
func writeChecksums(dir string, files []string) error {
	var sums strings.Builder
	for _, name := range slices.Sorted(slices.Values(files)) {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(content), name)
	}
	return os.WriteFile(filepath.Join(dir, ChecksumsFile), []byte(sums.String()), 0o644)
}
