package workflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// bypass gives the one command that gets the next attempt past a failed report's causes, and past what is known to
// come after them. It is nil if no override would help with any of the causes.
func (t Target) bypass(r report.Report) *report.Bypass {
	var set override.Set
	var unsolved []report.Code
	for _, cause := range r.Causes {
		more := t.overridesFor(cause, r.Stuck)
		if set = set.With(more); more.Empty() && !slices.Contains(unsolved, cause.Code) {
			unsolved = append(unsolved, cause.Code)
		}
	}
	if set.Empty() {
		return nil
	}
	for _, stuck := range r.Stuck {
		if stuck.Down {
			set = set.With(overrideFor(stuck))
		}
	}
	// What a stripped finalizer orphans in AWS would fail the next attempt at its very end.
	if t.failsOnLeftovers() && slices.ContainsFunc(set.Strip, override.Strip.LeavesLeftovers) {
		set = set.With(reportLeftovers)
	}

	bypass := &report.Bypass{Command: t.command(set), Unsolved: unsolved}
	for _, note := range set.Notes() {
		bypass.Effects = append(bypass.Effects, note.String())
	}
	if set.Settings["Leftovers"] != "" {
		remove := fmt.Sprintf("helm-teardown leftovers --cluster %s --region %s --delete", t.ClusterName, t.Region)
		bypass.Effects = append(bypass.Effects, "To remove those, run `"+remove+"` as soon as the teardown has succeeded")
	}
	return bypass
}

var reportLeftovers = override.Set{Settings: map[string]string{"Leftovers": string(settings.LeftoversReport)}}

// failsOnLeftovers is false without a region, since the CLI then makes no checks in AWS.
func (t Target) failsOnLeftovers() bool {
	return t.Region != "" && t.Settings.Scope == settings.ScopeAll && t.Settings.Leftovers == settings.LeftoversFail
}

func (t Target) overridesFor(cause report.Cause, stuck []report.Stuck) (set override.Set) {
	switch cause.Code {
	case report.FinalizerStuck:
		// A cause names one object, and its release may be waiting for others with finalizers of their own.
		for _, s := range stuck {
			sameRelease := s.Release == cause.Release || s.Release == "" && cause.Release == ident.Cluster
			if s.Deleting && (sameRelease || s.Exact == cause.Exact) {
				set = set.With(overrideFor(s))
			}
		}
	case report.HookFailed, report.HookTimedOut:
		set = skipHooks(cause.Release)
	case report.StrayBlocks:
		set.Settings = map[string]string{"Strays": string(settings.StraysDelete)}
	case report.CloudLeftovers:
		set = reportLeftovers
	}
	return set
}

// overrideFor is empty if an override cannot name the finalizer.
func overrideFor(s report.Stuck) override.Set {
	if s.Hook != "" {
		return skipHooks(s.Release)
	}
	// A finalizer that is spelt like an object can be stripped only object by object.
	for _, text := range []string{s.Finalizer, s.Exact + "=" + s.Finalizer} {
		if strip, err := override.ParseStrip(text); err == nil && strip.Finalizer == s.Finalizer {
			return override.Set{Strip: []override.Strip{strip}}
		}
	}
	return override.Set{}
}

func skipHooks(release ident.Release) override.Set {
	if _, err := ident.ParseRelease(string(release)); err != nil {
		return override.Set{}
	}
	return override.Set{SkipHooks: []ident.Release{release}}
}

// command is `override set` for a stack. For a run it is the run's own command, with more flags.
func (t Target) command(set override.Set) []string {
	words := slices.Clone(t.Command)
	if t.StackID != "" {
		words = []string{"helm-teardown", "override", "set", "--stack", report.StackName(t.StackID), "--cluster", t.ClusterName, "--region", t.Region}
	}
	for _, release := range set.SkipHooks {
		words = append(words, "--skip-hooks", string(release))
	}
	for _, strip := range set.Strip {
		words = append(words, "--strip-finalizer", strip.String())
	}
	for _, name := range slices.Sorted(maps.Keys(set.Settings)) {
		if t.StackID != "" {
			words = append(words, "--setting", name+"="+set.Settings[name])
		} else {
			words = append(words, "--"+strings.ToLower(name), set.Settings[name])
		}
	}
	return words
}
