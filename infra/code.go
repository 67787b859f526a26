package infra

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"

	"github.com/helmteardown/helm-teardown/internal/release/bundle"
)

// zips gives the path of each function's code, by its handler.
func (t *HelmTeardown) zips(architecture awslambda.Architecture) (map[string]string, error) {
	arch := bundle.Arch(*architecture.Name())
	switch {
	case arch != bundle.ARM64 && arch != bundle.X8664:
		return nil, fmt.Errorf("property Architecture: %q is not %s or %s", arch, bundle.ARM64, bundle.X8664)
	case t.props.LambdaZips != "":
		return prebuilt(t.props.LambdaZips, arch)
	case !*t.stack.BundlingRequired():
		return unbuilt(*awscdk.Stage_Of(t.stack).Outdir())
	}
	zip, err := bundle.Lambda(context.Background(), arch, os.Stderr)
	if err != nil {
		return nil, fmt.Errorf("%w\nTo do without a build, set the property LambdaZips", err)
	}
	return forEveryFunction(zip), nil
}

func forEveryFunction(code string) map[string]string {
	zips := map[string]string{}
	for _, function := range bundle.Functions() {
		zips[function] = code
	}
	return zips
}

func prebuilt(dir string, arch bundle.Arch) (map[string]string, error) {
	zips := map[string]string{}
	for _, function := range bundle.Functions() {
		zips[function] = filepath.Join(dir, bundle.ZipName(function, arch))
		if _, err := os.Stat(zips[function]); err != nil {
			return nil, fmt.Errorf("property LambdaZips: %w", err)
		}
	}
	return zips, nil
}

// unbuilt serves commands that deploy no code, such as `cdk destroy` and `cdk list`, for which CDK turns bundling off.
func unbuilt(outdir string) (map[string]string, error) {
	dir := filepath.Join(outdir, "helm-teardown-unbuilt")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return forEveryFunction(dir), os.WriteFile(filepath.Join(dir, "README"), []byte("Bundling was off, so the functions were not built.\n"), 0o644)
}
