package terminal

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJSONEscapesWhatATerminalWouldActOn(t *testing.T) {
	const text = "é \u009b2J \u202eevil \x7f \U000e0041"
	var out strings.Builder

	require.NoError(t, PrintJSON(&out, text))

	assert.Equal(t, `"é \u009b2J \u202eevil \u007f \udb40\udc41"`+"\n", out.String())
	var back string
	require.NoError(t, json.Unmarshal([]byte(out.String()), &back))
	assert.Equal(t, text, back)
}
