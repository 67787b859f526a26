package report

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func find(t *testing.T, path, pattern string) (codes []Code) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		codes = append(codes, Code(match[1]))
	}
	return codes
}

func TestEveryCodeHasAdviceAndARunbookEntry(t *testing.T) {
	declared := find(t, "codes.go", `Code = "(\w+)"`)
	require.NotEmpty(t, declared)

	assert.ElementsMatch(t, declared, slices.Collect(maps.Keys(advice)))
	assert.ElementsMatch(t, declared, find(t, "../../../docs/runbook.md", `(?m)^### (\w+)$`))
}
