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
	Deps                []string
	DepOnly             bool
	Module              *struct{ Main bool }
}

// sourceKeys hashes, for each function, everything that goes into its binary.
func sourceKeys(ctx context.Context, toolchain Toolchain, functions []string) (map[string]string, error) {
	compiler, err := toolchain.run(ctx, "env", "GOVERSION", "GOEXPERIMENT", "GOFIPS140")
	if err != nil {
		return nil, err
	}
	goMod, err := os.ReadFile(filepath.Join(toolchain.Module, "go.mod"))
	if err != nil {
		return nil, err
	}
	packages, err := listPackages(ctx, toolchain, functions)
	if err != nil {
		return nil, err
	}
	keys := map[string]string{}
	for _, main := range packages {
		if main.DepOnly {
			continue
		}
		hash := sha256.New()
		fmt.Fprintln(hash, string(compiler), string(goMod), buildFlags, buildEnv, linkFlags)
		for _, path := range append(main.Deps, main.ImportPath) {
			if err := packages[path].describe(hash); err != nil {
				return nil, err
			}
		}
		keys[filepath.Base(main.Dir)] = hex.EncodeToString(hash.Sum(nil)[:16])
	}
	return keys, nil
}

func listPackages(ctx context.Context, toolchain Toolchain, functions []string) (map[string]goPackage, error) {
	args := append([]string{"list", "-deps", "-json=ImportPath,Dir,GoFiles,EmbedFiles,Deps,DepOnly,Module"}, buildFlags...)
	for _, function := range functions {
		args = append(args, "./lambda/"+function)
	}
	out, err := toolchain.run(ctx, args...)
	if err != nil {
		return nil, err
	}
	packages := map[string]goPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("read the output of go list: %w", err)
		}
		packages[p.ImportPath] = p
	}
	return packages, nil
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
