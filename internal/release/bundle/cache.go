package bundle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// unusedFor is how long a zip stays in the cache after its last use.
const unusedFor = 7 * 24 * time.Hour

func cacheDir() (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for built functions: %w", err)
	}
	dir := filepath.Join(base, "helm-teardown")
	return dir, os.MkdirAll(dir, 0o700)
}

// reuse reports whether the zip exists, and marks it as used.
func reuse(path string) bool { return os.Chtimes(path, time.Time{}, time.Now()) == nil }

// prune is housekeeping, so it never fails a build.
func prune(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unusedFor {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

// goPackage is what `go list` says of a package.
type goPackage struct {
	ImportPath, Dir     string
	GoFiles, EmbedFiles []string
	Module              *struct{ Main bool }
}

// sourceKey hashes everything that goes into the program.
func sourceKey(ctx context.Context, toolchain Toolchain) (string, error) {
	compiler, err := toolchain.run(ctx, "env", "GOVERSION", "GOEXPERIMENT", "GOFIPS140")
	if err != nil {
		return "", err
	}
	goMod, err := os.ReadFile(filepath.Join(toolchain.Module, "go.mod"))
	if err != nil {
		return "", err
	}
	list := []string{"list", "-deps", "-json=ImportPath,Dir,GoFiles,EmbedFiles,Module"}
	packages, err := toolchain.run(ctx, slices.Concat(list, buildFlags, []string{program})...)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, string(compiler), string(goMod), buildFlags, buildEnv, linkFlags)
	for decoder := json.NewDecoder(bytes.NewReader(packages)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return "", fmt.Errorf("read the output of go list: %w", err)
		}
		if err := p.describe(hash); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:16]), nil
}

// describe writes this module's packages in full. The Go version and go.mod stand for all others.
func (p goPackage) describe(w io.Writer) error {
	if p.Module == nil || !p.Module.Main {
		return nil
	}
	for _, name := range slices.Concat(p.GoFiles, p.EmbedFiles) {
		content, err := os.ReadFile(filepath.Join(p.Dir, name))
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s/%s %x\n", p.ImportPath, name, sha256.Sum256(content))
	}
	return nil
}
