package oracle

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// This file reads what the user asked for.

func (p *picture) all() bool { return p.Settings.Scope == settings.ScopeAll }

// lists reports whether the chart list names a release.
func (p *picture) lists(id ident.Release) bool {
	return slices.ContainsFunc(p.Declared, func(entry chartlist.Entry) bool { return entry.ID() == id })
}

func (p *picture) skips(id ident.Release) bool { return slices.Contains(p.Overrides.SkipReleases, id) }

// keepsRelease reports whether the user has skipped a release, excluded it or not selected it.
func (p *picture) keepsRelease(id ident.Release) bool {
	return id != "" && (p.skips(id) || slices.Contains(p.Settings.Exclude, id) || !p.all() && !p.lists(id))
}

func (p *picture) maySelect(id ident.Release) bool {
	return id != "" && !p.keepsRelease(id) && (!p.Release(id).Network || p.lists(id))
}

func (p *picture) runsHooks(id ident.Release) bool {
	return p.maySelect(id) && !slices.Contains(p.Overrides.SkipHooks, id)
}

func (p *picture) keptByUser(o *sim.Object) bool {
	return p.keepsRelease(p.fact(o).Release) || p.fact(o).Kept || p.fact(o).Old || p.Settings.KeepsKind(o.ID.Kind)
}

// deletesData reports whether the settings let an object go although it is data.
func (p *picture) deletesData(o *sim.Object) bool {
	return p.Settings.Data == settings.DataDelete || p.Settings.DeletesKind(o.ID.Kind)
}

func (p *picture) isOfKeptRelease(o *sim.Object) bool {
	return slices.ContainsFunc(p.releasesOf(o), p.keepsRelease)
}

func (p *picture) isOfSkippedRelease(o *sim.Object) bool {
	return slices.ContainsFunc(p.releasesOf(o), p.skips)
}

func (p *picture) isStripped(o *sim.Object) bool {
	return slices.ContainsFunc(p.Overrides.Strip, func(strip override.Strip) bool { return o.Has(strip.Finalizer) })
}
