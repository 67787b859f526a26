package e2e

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/release/npm"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/host"
	"github.com/helmteardown/helm-teardown/test/rig/nodeapp"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

var buildRelease sync.Once

// release is the folder of a release for this machine, without the CLI. The first test that needs it builds it.
func release(t *testing.T) string {
	host.Need(t, "jsii")
	dir := filepath.Join(rig.Dir, "dist")
	buildRelease.Do(func() {
		builder, err := stackrig.Build(t.Context(), "./cmd/dist")
		require.NoError(t, err)
		run(t, checkout(t), nil, builder, "-out", dir, "-version", "v1.2.3", "-host", "-no-cli")
	})
	require.FileExists(t, filepath.Join(dir, "SHA256SUMS"))
	return dir
}

func TestATypeScriptAppThatInstallsTheTarball(t *testing.T) {
	s := begin(t)
	tarball := filepath.Join(release(t), "helm-teardown-1.2.3.tgz")
	project := nodeapp.New(t, tarball, nodeapp.CurrentCDK)
	project.TypeCheck(t, "deploy.mts")

	s.deployAndDestroy(string(project), "--app", "node deploy.mts "+s.name+" "+awsrig.Architecture())

	assert.Contains(t, s.helmTeardown(0, "status", "--stack", s.name), "The sweep after the cluster (delete) succeeded")

	info, err := os.Stat(tarball)
	require.NoError(t, err)
	functions, err := os.Stat(filepath.Join(release(t), "functions-"+awsrig.Architecture()+".zip"))
	require.NoError(t, err)
	assert.Less(t, info.Size()+functions.Size(), int64(npm.MaxBytes), "a release holds the functions for a second architecture too")
	wheel, err := zip.OpenReader(filepath.Join(release(t), "helm_teardown-1.2.3-py3-none-any.whl"))
	require.NoError(t, err)
	defer wheel.Close()
	inside, err := fs.Stat(wheel, "helm_teardown/_jsii/helm-teardown@1.2.3.jsii.tgz")
	require.NoError(t, err)
	assert.InEpsilon(t, info.Size(), inside.Size(), 0.01, "the wheel holds the package, functions included")
	assertEveryPackageHasTheNotices(t)
}

func assertEveryPackageHasTheNotices(t *testing.T) {
	notices, err := os.ReadFile(filepath.Join(release(t), "NOTICES.txt"))
	require.NoError(t, err)
	for _, want := range []string{"helm.sh/helm/v3/pkg/LICENSE", "github.com/spf13/cobra/LICENSE.txt", "github.com/aws/smithy-go/NOTICE", "golang.org/x/text/LICENSE", "The Go Authors"} {
		assert.True(t, bytes.Contains(notices, []byte(want)), want)
	}

	for file, path := range map[string]string{
		"functions-" + awsrig.Architecture() + ".zip": "NOTICES.txt",
		"helm_teardown-1.2.3-py3-none-any.whl":        "helm_teardown-1.2.3.dist-info/licenses/NOTICES.txt",
	} {
		archive, err := zip.OpenReader(filepath.Join(release(t), file))
		require.NoError(t, err)
		inside, err := fs.ReadFile(archive, path)
		assert.NoError(t, errors.Join(err, archive.Close()))
		assert.True(t, bytes.Equal(notices, inside), file)
	}
	listing, err := exec.CommandContext(t.Context(), "tar", "-tzf", filepath.Join(release(t), "helm-teardown-1.2.3.tgz")).Output()
	require.NoError(t, err)
	assert.Subset(t, strings.Fields(string(listing)), []string{"package/LICENSE", "package/NOTICES.txt"})
}
