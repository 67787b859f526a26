package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
)

// bypassFlags are the overrides that plan and run take as flags. A stack stores its own.
type bypassFlags struct{ skipHooks, strips []string }

func (f *bypassFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.skipHooks, "skip-hooks", nil, "remove this `NAMESPACE/RELEASE` without its delete hooks (repeatable)")
	cmd.Flags().StringArrayVar(&f.strips, "strip-finalizer", nil,
		"strip `[OBJECT=]FINALIZER` from all that is deleted, or from one object; orphans what it would clean up (repeatable)")
}

func (f *bypassFlags) overrides() (override.Set, error) {
	var set override.Set
	for _, list := range f.skipHooks {
		for text := range strings.SplitSeq(list, ",") {
			release, err := ident.ParseReleaseOrManifest(strings.TrimSpace(text))
			if err != nil {
				return set, fmt.Errorf("--skip-hooks: %w", err)
			}
			set.SkipHooks = append(set.SkipHooks, release)
		}
	}
	for _, text := range f.strips {
		strip, err := override.ParseStrip(text)
		if err != nil {
			return set, fmt.Errorf("--strip-finalizer: %w", err)
		}
		set.Strip = append(set.Strip, strip)
	}
	return override.Set{}.With(set), nil // which drops repeats
}
