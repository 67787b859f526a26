package dist

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTarUnpacksAProgramThatRunsAndItsDocuments(t *testing.T) {
	source, target := t.TempDir(), t.TempDir()
	program, document, tarball := filepath.Join(source, "greet"), filepath.Join(source, NoticesFile), filepath.Join(source, "greet.tar.gz")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\ncat "+NoticesFile), 0o600))
	require.NoError(t, os.WriteFile(document, []byte("hello"), 0o600))

	require.NoError(t, writeTarball(tarball, program, document))

	unpack := exec.CommandContext(t.Context(), "sh", "-c", `tar -xzf "$0" && ./greet`, tarball)
	unpack.Dir = target
	out, err := unpack.CombinedOutput()
	assert.NoError(t, err)
	assert.Equal(t, "hello", string(out))
}
