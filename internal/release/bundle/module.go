package bundle

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
)

const modulePath = "github.com/helmteardown/helm-teardown"

// ModuleDir finds this module's whole source: in a checkout, a replacement or the module cache.
func ModuleDir(ctx context.Context) (string, error) {
	// Under -trimpath the file's name is no path, and a vendor folder holds only the imported packages.
	if _, file, _, ok := runtime.Caller(0); ok && filepath.IsAbs(file) {
		if dir := filepath.Join(filepath.Dir(file), "..", "..", ".."); isWhole(dir) {
			return dir, nil
		}
	}
	return askGo(ctx, "", linkedVersion())
}

// askGo asks the module around dir, and failing that fetches the version that was linked in.
func askGo(ctx context.Context, dir, linked string) (string, error) {
	questions := [][]string{
		{"list", "-m", "-json", modulePath},
		{"mod", "download", "-json", modulePath},
	}
	if linked != "" {
		questions = append(questions, []string{"mod", "download", "-json", linked})
	}
	var failure error
	for _, args := range questions {
		// -mod=readonly looks past a vendor folder, and leaves the user's go.mod alone.
		out, err := goCommand(ctx, dir, []string{"GOFLAGS=-mod=readonly"}, args...)
		var module struct{ Dir string }
		if err == nil && json.Unmarshal(out, &module) == nil && isWhole(module.Dir) {
			return module.Dir, nil
		}
		failure = cmp.Or(failure, err)
	}
	if failure != nil {
		return "", fmt.Errorf("find the source of %s: %w", modulePath, failure)
	}
	return "", fmt.Errorf("find the source of %s: run `go mod download %[1]s`", modulePath)
}

// linkedVersion is "path@version" of this module in the running program, or "" if it came from a folder.
func linkedVersion() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, module := range append(info.Deps, &info.Main) {
		if source := cmp.Or(module.Replace, module); module.Path == modulePath && source.Sum != "" {
			return source.Path + "@" + source.Version
		}
	}
	return ""
}

func isWhole(dir string) bool {
	for _, name := range []string{"go.mod", "lambda"} {
		if _, err := os.Stat(filepath.Join(dir, name)); dir == "" || err != nil {
			return false
		}
	}
	return true
}
