package infra

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3assets"
	"github.com/aws/jsii-runtime-go"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
	"github.com/helmteardown/helm-teardown/internal/release/bundle"
	"github.com/helmteardown/helm-teardown/internal/release/framework"
)

// addCode makes assets of this module's functions and of CDK's Provider framework.
func (t *HelmTeardown) addCode(checked blueprint.Checked) error {
	functions, err := t.functionsZip(checked)
	if err != nil {
		return err
	}
	frameworkDir, err := framework.Dir()
	if err != nil {
		return err
	}
	add := func(id string, props awss3assets.AssetProps) blueprint.Code {
		asset := awss3assets.NewAsset(t, &id, &props)
		return blueprint.Code{Bucket: *asset.S3BucketName(), Key: *asset.S3ObjectKey()}
	}
	t.input.Functions = add("Code", awss3assets.AssetProps{Path: &functions})
	t.input.Framework = add("FrameworkCode", awss3assets.AssetProps{Path: &frameworkDir, Exclude: jsii.Strings("*.ts")})
	return nil
}

func (t *HelmTeardown) functionsZip(checked blueprint.Checked) (string, error) {
	switch {
	case t.props.LambdaZips != "":
		zip := filepath.Join(t.props.LambdaZips, checked.Zip)
		if _, err := os.Stat(zip); err != nil {
			return "", fmt.Errorf("property LambdaZips: %w", err)
		}
		return zip, nil
	case !*t.stack.BundlingRequired():
		return unbuilt(*awscdk.Stage_Of(t.stack).Outdir())
	}
	zip, err := bundle.Lambda(context.Background(), bundle.Arch(checked.Architecture), os.Stderr)
	if err != nil {
		return "", fmt.Errorf("%w\nTo do without a build, set the property LambdaZips", err)
	}
	return zip, nil
}

// unbuilt serves commands that deploy no code, such as `cdk destroy` and `cdk list`, for which CDK turns bundling off.
func unbuilt(outdir string) (string, error) {
	dir := filepath.Join(outdir, "helm-teardown-unbuilt")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, "README"), []byte("Bundling was off, so the functions were not built.\n"), 0o644)
}
