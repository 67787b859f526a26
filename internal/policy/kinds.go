package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// kindChoice is whether the KeepKinds or the DeleteKinds setting decides about a kind.
type kindChoice struct{ keep, delete bool }

func (s *scope) choice(kind ident.Kind) kindChoice {
	choice, known := s.kinds[kind]
	if !known {
		choice = kindChoice{s.Settings.KeepsKind(kind), s.Settings.DeletesKind(kind)}
		s.kinds[kind] = choice
	}
	return choice
}

// deletesData reports whether the settings delete data of this kind.
func (s *scope) deletesData(kind ident.Kind) bool {
	if s.choice(kind).keep {
		return false
	}
	return s.Settings.Data == settings.DataDelete || s.choice(kind).delete
}

// deletesAllData reports whether such data goes even if no selected release has to do with it.
func (s *scope) deletesAllData(kind ident.Kind) bool { return s.all() && s.deletesData(kind) }

// isOfKeptKind leaves out Helm's records and hooks, and what a controller removes with another object.
func (s *scope) isOfKeptKind(o *object.Object) bool {
	if !s.choice(o.ID.Kind).keep || isRecord(o) {
		return false
	}
	return s.m.HookOf(o) == "" && (!controllers.IsBinding(o) || !s.m.Profile(o).Follows)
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
