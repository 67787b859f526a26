package awsrig

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/rig/host"
)

// These tests show that the rig can fail, since an emulator that passes everything proves nothing.

var (
	started     *AWS
	startShared = sync.OnceValue(func() (err error) {
		started, err = Start(context.Background())
		return err
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if started != nil {
		started.Stop()
	}
}

func shared(t *testing.T) *AWS {
	t.Helper()
	t.Parallel()
	host.Need(t, "python")
	require.NoError(t, startShared())
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(started.Log())
		}
	})
	return started
}

func created(t *testing.T, a *AWS, name, template string) Stack {
	t.Helper()
	stack, err := a.CreateStack(t.Context(), name, template, nil)
	require.NoError(t, err)
	require.EqualValues(t, "CREATE_COMPLETE", stack.Status, stack.Reason())
	return stack
}
