// Package override holds what an operator has chosen to bypass for one stack, and its stored format.
// A DELETE_FAILED stack cannot be updated, so this is the only way to change its teardown.
// It imports no client.
package override

import "github.com/helmteardown/helm-teardown/internal/model/ident"

// Set is every override of one stack.
type Set struct {
	// SkipReleases stay installed, and hold nothing back.
	SkipReleases []ident.Release `json:"skipReleases,omitempty"`
	// SkipHooks are removed without running their delete hooks.
	SkipHooks []ident.Release `json:"skipHooks,omitempty"`
	// Strip lists finalizers to remove from objects that are already being deleted.
	Strip []Strip `json:"strip,omitempty"`
	// Settings replace the resource's, by name, in the text that settings.Set reads.
	Settings map[string]string `json:"settings,omitempty"`
}

// Strip names one finalizer on one object.
type Strip struct {
	Object    ident.Object `json:"object"`
	Finalizer string       `json:"finalizer"`
}
