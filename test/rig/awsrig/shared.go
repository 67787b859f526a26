package awsrig

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/host"
)

var (
	started     *AWS
	startShared = sync.OnceValue(func() (err error) {
		started, err = Start(context.Background())
		return err
	})
)

// Main runs a package's tests and then stops the emulator they shared. Call it from TestMain.
func Main(m *testing.M) {
	m.Run()
	if started != nil {
		started.Stop()
	}
}

// Shared gives the one emulator of a package's tests, or skips the test if the tools are missing.
func Shared(t testing.TB) *AWS {
	t.Helper()
	host.Need(t, "python")
	require.NoError(t, startShared())
	return started
}
