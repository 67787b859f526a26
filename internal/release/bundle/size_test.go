package bundle

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoProgramKeepsTheMethodsThatItNeverCalls(t *testing.T) {
	toolchain := Toolchain{Module: "../../..", GOOS: runtime.GOOS, GOARCH: runtime.GOARCH}
	for _, pkg := range []string{"./cmd/helm-teardown", program} {
		path := filepath.Join(t.TempDir(), "program")
		require.NoError(t, toolchain.Build(t.Context(), pkg, path, ""))

		binary := read(t, path)

		assert.True(t, strings.Contains(binary, "ec2.(*Client).DescribeInstances"), pkg)
		assert.False(t, strings.Contains(binary, "ec2.(*Client).CreateVpnGateway"),
			"%s calls methods by name, as text/template does. Look for ReflectMethod in the output of -ldflags=-dumpdep", pkg)
	}
}
