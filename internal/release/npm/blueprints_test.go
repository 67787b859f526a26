//go:build compat

package npm_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/nodeapp"
)

func TestAnAppOfEKSBlueprints(t *testing.T) {
	project := nodeapp.New(t, need(t).tarball, nodeapp.Blueprints)
	project.TypeCheck(t, "blueprints.mts")
	out := bytes.TrimSpace(project.Run(t, "node", "blueprints.mts"))
	var stack summary
	require.NoError(t, json.Unmarshal(out[bytes.LastIndexByte(out, '\n')+1:], &stack)) // Blueprints logs there too

	assert.Empty(t, stack.Unordered)
	assert.Contains(t, encode(stack.Own), `"Scope":"all"`)
	assert.True(t, stack.Mapped || bytes.Contains(out, []byte("AWS::EKS::AccessEntry")), "the worker is let into the cluster")
}
