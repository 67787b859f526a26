package bundle

import (
	"archive/zip"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// standIn is a module of this one's name, with a program that builds in a moment.
var standIn = map[string]string{
	"go.mod":         "module " + modulePath + "\n\ngo 1.22\n",
	"infra/infra.go": "package infra\n",
	"lambda/main.go": "package main\n\nimport \"" + modulePath + "/words\"\n\nfunc main() { println(words.Text) }\n",
	"words/words.go": "package words\n\nimport _ \"embed\"\n\n//go:embed text\nvar Text string\n",
	"words/text":     "hello",
}

func write(t *testing.T, dir string, files map[string]string) string {
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func newBuilder(t *testing.T) builder {
	arch := ARM64
	if runtime.GOARCH == X8664.GOARCH() {
		arch = X8664
	}
	return builder{module: write(t, t.TempDir(), standIn), cache: t.TempDir(), arch: arch, progress: io.Discard, slow: time.Hour}
}

func buildOne(t *testing.T, b builder) string {
	path, err := b.build(t.Context())
	require.NoError(t, err)
	return path
}

func TestZipsAreTheSameWhereverAndHoweverTheyAreBuilt(t *testing.T) {
	first := buildOne(t, newBuilder(t))
	t.Setenv("GOFLAGS", "-mod=vendor -gcflags=-N")
	t.Setenv("GOOS", "windows")
	second := buildOne(t, newBuilder(t))

	assert.True(t, read(t, first) == read(t, second))
	archive, err := zip.OpenReader(first)
	require.NoError(t, err)
	defer archive.Close()
	require.Len(t, archive.File, 1)
	assert.Equal(t, "bootstrap", archive.File[0].Name)
	assert.EqualValues(t, 0o755, archive.File[0].Mode())
}

func TestOnlyAChangeToAFunctionsSourcesRebuildsIt(t *testing.T) {
	b := newBuilder(t)
	first := buildOne(t, b)
	require.NoError(t, os.WriteFile(first, []byte("cached"), 0o644))

	write(t, b.module, map[string]string{"infra/infra.go": "package infra // changed\n", "words/words_test.go": "package words\n"})
	assert.Equal(t, "cached", read(t, buildOne(t, b)))

	require.NoError(t, os.Chtimes(first, time.Time{}, time.Now().Add(-unusedFor-time.Hour)))
	write(t, b.module, map[string]string{"words/text": "goodbye"})
	assert.NotEqual(t, first, buildOne(t, b))
	assert.NoFileExists(t, first, "a zip that has long gone unused is dropped")
}

func TestASlowBuildSaysSoAndAFailedOneLeavesNothing(t *testing.T) {
	b := newBuilder(t)
	var said strings.Builder
	b.progress, b.slow = &said, 0
	write(t, b.module, map[string]string{"lambda/main.go": "package main\n\nfunc main() { missing() }\n"})

	_, err := b.build(t.Context())

	assert.ErrorContains(t, err, "undefined: missing")
	assert.Contains(t, said.String(), "compiling the Lambda functions")
	left, _ := os.ReadDir(b.cache)
	assert.Empty(t, left)
}

// publish serves the stand-in as v1.0.0 from a folder, into an empty module cache.
func publish(t *testing.T) {
	const version = modulePath + "@v1.0.0"
	proxy := write(t, t.TempDir(), map[string]string{
		modulePath + "/@v/list":        "v1.0.0\n",
		modulePath + "/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		modulePath + "/@v/v1.0.0.mod":  standIn["go.mod"],
	})
	tree := t.TempDir()
	write(t, filepath.Join(tree, version), standIn)
	var names []string
	for name := range standIn {
		names = append(names, version+"/"+name)
	}
	require.NoError(t, Zip(filepath.Join(proxy, modulePath, "@v", "v1.0.0.zip"), os.DirFS(tree), names...))
	proxyURL := "file://" + strings.ReplaceAll(proxy, ",", "%2C") // a comma would begin a second proxy
	for name, value := range map[string]string{"GOPROXY": proxyURL, "GONOPROXY": "none", "GOSUMDB": "off", "GOWORK": "off"} {
		t.Setenv(name, value)
	}
	// A toolchain that Go downloaded is in the real module cache, and would be looked for in the empty one.
	root, err := goCommand(t.Context(), "", nil, "env", "GOROOT")
	require.NoError(t, err)
	t.Setenv("PATH", filepath.Join(strings.TrimSpace(string(root)), "bin"))
	t.Setenv("GOTOOLCHAIN", "local")
	useEmptyModuleCache(t)
}

func useEmptyModuleCache(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("GOMODCACHE", dir)
	t.Cleanup(func() { // Go makes it read-only
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
	})
}

func goIn(t *testing.T, dir string, args ...string) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestTheSourceIsFoundInEveryLayout(t *testing.T) {
	for name, c := range map[string]struct{ replaced, vendored, emptyCache bool }{
		"module cache":            {},
		"replaced":                {replaced: true},
		"replaced and vendored":   {replaced: true, vendored: true},
		"vendored in a new clone": {vendored: true, emptyCache: true},
	} {
		t.Run(name, func(t *testing.T) {
			publish(t)
			want, goMod := "", "module app\n\ngo 1.22\n\nrequire "+modulePath+" v1.0.0\n"
			if c.replaced {
				want = write(t, t.TempDir(), standIn)
				goMod += "replace " + modulePath + " => " + want + "\n"
			}
			app := write(t, t.TempDir(), map[string]string{"go.mod": goMod, "app.go": "package app\n\nimport _ \"" + modulePath + "/infra\"\n"})
			goIn(t, app, "mod", "tidy")
			if c.vendored {
				goIn(t, app, "mod", "vendor")
			}
			if c.emptyCache {
				useEmptyModuleCache(t)
			}
			if !c.replaced {
				want = filepath.Join(os.Getenv("GOMODCACHE"), modulePath+"@v1.0.0")
			}
			before := read(t, filepath.Join(app, "go.mod"))

			dir, err := askGo(t.Context(), app, "")

			require.NoError(t, err)
			assert.Equal(t, want, dir)
			assert.Equal(t, before, read(t, filepath.Join(app, "go.mod")))
		})
	}
}

func TestAProgramRunOutsideAnyModuleFetchesWhatItLinked(t *testing.T) {
	publish(t)
	_, err := askGo(t.Context(), t.TempDir(), "")
	assert.ErrorContains(t, err, "find the source of")

	b := newBuilder(t)
	b.module, err = askGo(t.Context(), t.TempDir(), modulePath+"@v1.0.0")
	require.NoError(t, err)
	assert.FileExists(t, buildOne(t, b))
}
