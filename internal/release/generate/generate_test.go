package generate

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/host"
)

func TestTheGeneratedFileIsCurrent(t *testing.T) {
	root, err := host.Root()
	require.NoError(t, err)
	content, err := Props(root)
	require.NoError(t, err)
	committed, err := os.ReadFile(filepath.Join(root, File))
	require.NoError(t, err)
	assert.Equal(t, content, string(committed), "run `make generate`")
}
