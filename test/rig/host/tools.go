// Package host finds the rig's pinned programs and runs them on this machine, on loopback, so that
// they end with their parent. Like all of the rig, it is never imported by product code.
package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// requireTools turns a skip for missing tools into a failure. `make test` sets it.
const requireTools = "HELM_TEARDOWN_REQUIRE_TOOLS"

// Root is the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "scripts", "tools.sh")); err == nil {
			return dir, nil
		}
		if filepath.Dir(dir) == dir {
			return "", errors.New("the rig runs only inside a checkout of helm-teardown")
		}
		dir = filepath.Dir(dir)
	}
}

// Tool is the path of a program that `make tools` installs. The user's own PATH is never searched.
func Tool(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	for _, dir := range []string{"env/bin", "node/node_modules/.bin", "bin", "jsii/node_modules/.bin"} {
		path := filepath.Join(root, ".tools", dir, name)
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed: run `make tools`, or `make test` for every test", name)
}

// Need skips the test unless all the named tools are installed.
func Need(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := Tool(name); err != nil {
			if os.Getenv(requireTools) != "" {
				t.Fatal(err)
			}
			t.Skip(err)
		}
	}
}
