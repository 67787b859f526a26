package graphtest

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/helmteardown/helm-teardown/internal/graph"
)

// ReadTables decodes every document of the YAML files in the folder testdata. An unknown key fails the test.
func ReadTables[T any](t testing.TB) (tables []T) {
	t.Helper()
	files, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		for {
			var next T
			if err = decoder.Decode(&next); errors.Is(err, io.EOF) {
				break
			}
			require.NoError(t, err, file)
			tables = append(tables, next)
		}
	}
	require.NotEmpty(t, tables)
	return tables
}

// BuildDecoded is Build for parts that were decoded with a table.
func BuildDecoded(t testing.TB, parts ...map[string]any) *graph.Model {
	t.Helper()
	var texts []string
	for _, part := range parts {
		text, err := yaml.Marshal(part)
		require.NoError(t, err)
		texts = append(texts, string(text))
	}
	return Build(t, texts...)
}
