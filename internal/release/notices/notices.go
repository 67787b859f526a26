// Package notices joins the licences and notices of the modules that the programs link into one text.
// go-licenses finds them, and fails on a licence that it does not know or that forbids the release.
// `scripts/tools.sh dist` installs it.
package notices

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const heading = `Third-party notices

helm-teardown's programs contain the Go packages that are named below, unchanged. Each package's source is at the
address in its name, and "go version -m PROGRAM" prints its version. They also contain Go's runtime and standard
library, which have the same licence as golang.org/x/text.
`

// programs lists the main packages of a release, by the platform for which each is compiled.
var programs = []struct {
	goos, goarch string
	packages     []string
}{
	{"linux", "arm64", []string{"./cmd/helm-teardown", "./lambda"}},
	{"darwin", "arm64", []string{"./cmd/helm-teardown"}},
	{"wasip1", "wasm", []string{"./cmd/blueprint"}},
}

// legalFile leaves out the source code, which go-licenses also saves for a licence such as the MPL.
var legalFile = regexp.MustCompile(`(?i)^(licen[cs]e|unlicense|copying|notice)`)

// Collect gives the notices for the checkout in module. Packages that have the same text share one copy of it.
func Collect(ctx context.Context, module string) ([]byte, error) {
	work, err := os.MkdirTemp("", "helm-teardown-notices-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	texts := map[string]string{}
	for _, p := range programs {
		saved := filepath.Join(work, p.goos)
		if err := save(ctx, module, saved, []string{"GOOS=" + p.goos, "GOARCH=" + p.goarch}, p.packages); err != nil {
			return nil, err
		}
		if err := read(os.DirFS(saved), texts); err != nil {
			return nil, err
		}
	}
	return join(texts), nil
}

func save(ctx context.Context, module, dir string, env, packages []string) error {
	// go-licenses tells the standard library by GOROOT, and would otherwise use that of the machine that built it.
	ask := exec.CommandContext(ctx, "go", "env", "GOROOT")
	ask.Dir = module
	root, err := ask.Output()
	if err != nil {
		return fmt.Errorf("go env GOROOT: %w", err)
	}
	args := append([]string{"save", "--ignore", "github.com/helmteardown/helm-teardown", "--save_path", dir}, packages...)
	cmd := exec.CommandContext(ctx, filepath.Join(module, ".tools", "licenses", "bin", "go-licenses"), args...)
	goroot := strings.TrimSpace(string(root))
	path := filepath.Join(goroot, "bin") + string(filepath.ListSeparator) + os.Getenv("PATH")
	cmd.Dir, cmd.Env = module, slices.Concat(os.Environ(), env, []string{"CGO_ENABLED=0", "GOROOT=" + goroot, "PATH=" + path})
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go-licenses, which `scripts/tools.sh dist` installs: %w\n%s", err, bytes.TrimSpace(out))
	}
	return nil
}

// read adds each licence and notice to texts, by its path.
func read(saved fs.FS, texts map[string]string) error {
	return fs.WalkDir(saved, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !legalFile.MatchString(entry.Name()) {
			return err
		}
		text, err := fs.ReadFile(saved, path)
		texts[path] = strings.Trim(string(text), "\n")
		return err
	})
}

func join(texts map[string]string) []byte {
	var order []string
	paths := map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(texts)) {
		text := texts[path]
		if paths[text] == nil {
			order = append(order, text)
		}
		paths[text] = append(paths[text], path)
	}
	out, rule := bytes.NewBufferString(heading), strings.Repeat("=", 80)
	for _, text := range order {
		fmt.Fprintf(out, "\n%s\n%s\n%[1]s\n\n%[3]s\n", rule, strings.Join(paths[text], "\n"), text)
	}
	return out.Bytes()
}
