package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/release/bundle"
)

func TestEveryFunctionHasAHandler(t *testing.T) {
	assert.ElementsMatch(t, bundle.Functions(), slices.Collect(maps.Keys(handlers)))
}
