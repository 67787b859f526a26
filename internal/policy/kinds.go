package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/graph"
)

// kindChoice is whether the KeepKinds or the DeleteKinds setting decides about a kind.
type kindChoice struct{ keep, delete bool }

func (d *decider) choice(kind ident.Kind) kindChoice {
	choice, known := d.kinds[kind]
	if !known {
		choice = kindChoice{d.Settings.KeepsKind(kind), d.Settings.DeletesKind(kind)}
		d.kinds[kind] = choice
	}
	return choice
}

// withProperNames reads the entries that spell a kind as kubectl also allows: in the plural, or with its version.
func withProperNames(entries settings.Kinds, m *graph.Model) settings.Kinds {
	if len(entries) == 0 {
		return nil
	}
	proper := map[string]string{}
	for kind, resource := range m.Resources {
		for _, name := range []string{resource.Plural, resource.Plural + "." + resource.Version, kind.Kind + "." + resource.Version} {
			proper[strings.ToLower(name+"."+kind.Group)] = kind.String()
		}
	}
	read := slices.Clone(entries)
	for i, entry := range entries {
		read[i] = cmp.Or(proper[strings.ToLower(entry)], entry)
	}
	return read
}
