package awsrig

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// These tests show that the rig can fail, since an emulator that passes everything proves nothing.

func TestMain(m *testing.M) { Main(m) }

func shared(t *testing.T) *AWS {
	t.Helper()
	t.Parallel()
	a := Shared(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(a.Log())
		}
	})
	return a
}

func created(t *testing.T, a *AWS, name, template string) Stack {
	t.Helper()
	stack, err := a.CreateStack(t.Context(), name, template, nil)
	require.NoError(t, err)
	require.EqualValues(t, "CREATE_COMPLETE", stack.Status, stack.Reason())
	return stack
}
