package framework

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/helmteardown/helm-teardown/internal/release/bundle"
)

// Zip writes the framework's code to path, with CDK's own licence and notice.
func Zip(path string) error {
	dir, err := Dir()
	if err != nil {
		return err
	}
	scripts, err := fs.Glob(os.DirFS(dir), "*.js")
	if err != nil {
		return err
	}
	code := path + ".part"
	defer os.Remove(code)
	if err := bundle.Zip(code, os.DirFS(dir), scripts...); err != nil {
		return err
	}
	// The code is in aws-cdk-lib's custom-resources/lib/provider-framework/runtime.
	return bundle.ZipWith(path, code, os.DirFS(filepath.Join(dir, "..", "..", "..", "..")), "LICENSE", "NOTICE")
}
