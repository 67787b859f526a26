package generate

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
	"github.com/helmteardown/helm-teardown/test/rig/host"
)

func TestMain(m *testing.M) { cdktest.Main(m) }

func TestTheGeneratedFilesAreCurrent(t *testing.T) {
	cdktest.Need(t)
	root, err := host.Root()
	require.NoError(t, err)
	files, err := Files(root)
	require.NoError(t, err)
	for name, content := range files {
		committed, err := os.ReadFile(filepath.Join(root, Dir, name))
		require.NoError(t, err)
		assert.True(t, content == string(committed), "%s/%s is stale: run `make generate`", Dir, name)
	}
}
