// Package override holds what an operator has chosen to bypass for one stack, and its stored format.
// A DELETE_FAILED stack cannot be updated, so this is the only way to change its teardown.
// It imports no client.
package override

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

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

// Strip names one finalizer, on one object or on all.
type Strip struct {
	// Object is zero for every object that the teardown deletes.
	Object    ident.Object `json:"object,omitzero"`
	Finalizer string       `json:"finalizer"`
}

// ParseStrip reads "OBJECT=FINALIZER", or "FINALIZER" for every object that the teardown deletes.
func ParseStrip(text string) (Strip, error) {
	i := strings.LastIndexByte(text, '=')
	strip := Strip{Finalizer: text[i+1:]}
	if i >= 0 {
		var err error
		if strip.Object, err = ident.ParseObject(text[:i]); err != nil {
			return Strip{}, err
		}
	}
	return strip, strip.validate()
}

// String is the form that ParseStrip reads.
func (s Strip) String() string {
	if s.Everywhere() {
		return s.Finalizer
	}
	return s.Object.Exact() + "=" + s.Finalizer
}

// LeavesLeftovers reports whether the finalizer is known to clean up something in AWS.
func (s Strip) LeavesLeftovers() bool { return orphans(s.Finalizer) != "" }

// Everywhere reports whether the strip is for every object that the teardown deletes.
func (s Strip) Everywhere() bool { return s.Object == ident.Object{} }

// Covers reports whether the strip is for this object, given that the teardown deletes it.
func (s Strip) Covers(object ident.Object) bool { return s.Everywhere() || s.Object == object }

// finalizerPattern is looser than Kubernetes' own rule, which custom resources need not follow.
// It keeps out wildcards and lists.
var finalizerPattern = regexp.MustCompile(`^[A-Za-z0-9][-\w./:]*$`)

// maxFinalizer is the longest name that Kubernetes allows: a domain, a slash and 63 more characters.
const maxFinalizer = 317

func (s Strip) validate() error {
	if len(s.Finalizer) > maxFinalizer || !finalizerPattern.MatchString(s.Finalizer) {
		return fmt.Errorf("%.80q is not one finalizer's exact name, such as ingress.k8s.aws/resources", s.Finalizer)
	}
	if s.Everywhere() {
		if _, err := ident.ParseObject(s.Finalizer); err == nil {
			return fmt.Errorf("%.200q names an object and no finalizer: write OBJECT=FINALIZER, or the finalizer alone", s.Finalizer)
		}
		return nil
	}
	if _, err := ident.ParseObject(s.Object.Exact()); err != nil {
		return err
	}
	kind := s.Object.Kind
	if core, _ := ident.CoreKind(kind.Kind); kind.Group == "" && kind != core {
		return fmt.Errorf("%.80q would match nothing: write the kind with its API group, as in the report's exact name", kind.Kind)
	}
	return nil
}
