package override

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// growing names the settings that an override adds to. It replaces the others.
var growing = []string{"Exclude", "DeleteKinds", "KeepKinds"}

// Empty reports whether the set overrides nothing.
func (s Set) Empty() bool { return s.Len() == 0 }

// Len counts the overrides.
func (s Set) Len() int {
	return len(s.SkipReleases) + len(s.SkipHooks) + len(s.Strip) + len(s.Settings)
}

// Validate reports every override that a teardown would refuse.
func (s Set) Validate() error {
	var errs []error
	for _, release := range slices.Concat(s.SkipReleases, s.SkipHooks) {
		_, err := ident.ParseReleaseOrManifest(string(release))
		errs = append(errs, err)
	}
	for _, strip := range s.Strip {
		errs = append(errs, strip.validate())
	}
	_, err := s.Apply(settings.Settings{})
	return errors.Join(append(errs, err)...)
}

// Apply replaces the settings that the set names, but only adds to Exclude, DeleteKinds and KeepKinds, so that
// keeping one more thing never exposes another. Apply it before the defaults, some of which follow Scope.
func (s Set) Apply(base settings.Settings) (settings.Settings, error) {
	deployed := base
	base.DeleteKinds, base.KeepKinds = nil, nil
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		if strings.EqualFold(name, "OnRemoval") {
			return base, errors.New("OnRemoval cannot be overridden: it is read before a teardown starts")
		}
		if err := base.Set(name, s.Settings[name]); err != nil {
			return base, err
		}
	}
	if base.Ephemeral && !deployed.Ephemeral {
		return base, errors.New("an override can only turn Ephemeral off, since a deploy has to grant its rights")
	}
	base.Exclude = union(slices.Clone(deployed.Exclude), base.Exclude)
	// Where the override and the stack disagree about a kind, the override wins.
	stillDeleted := slices.DeleteFunc(slices.Clone(deployed.DeleteKinds), base.KeepKinds.Covers)
	stillKept := slices.DeleteFunc(slices.Clone(deployed.KeepKinds), base.DeleteKinds.Has)
	base.DeleteKinds, base.KeepKinds = union(stillDeleted, base.DeleteKinds), union(stillKept, base.KeepKinds)
	return base, base.CheckForStack()
}

// With is the set plus the other's overrides. The other's settings win, but Exclude and the lists of kinds grow.
func (s Set) With(other Set) Set {
	sum := s.Without(other)
	sum.SkipReleases = union(sum.SkipReleases, other.SkipReleases)
	sum.SkipHooks = union(sum.SkipHooks, other.SkipHooks)
	sum.Strip = union(sum.Strip, other.Strip)
	for name, value := range other.Settings {
		if sum.Settings == nil {
			sum.Settings = map[string]string{}
		}
		name = canonical(name)
		if slices.Contains(growing, name) {
			both := strings.FieldsFunc(s.Settings[name]+","+value, func(r rune) bool { return r == ',' || r == ' ' })
			value = strings.Join(union(nil, both), ",")
		}
		sum.Settings[name] = strings.TrimSpace(value)
	}
	return sum
}

// canonical spells a setting's name as the docs do.
func canonical(name string) string {
	for _, known := range settings.Names() {
		if strings.EqualFold(known, name) {
			return known
		}
	}
	return name
}

// Without is the set less the other's overrides. Settings match by name alone.
func (s Set) Without(other Set) Set {
	rest := Set{
		SkipReleases: difference(s.SkipReleases, other.SkipReleases),
		SkipHooks:    difference(s.SkipHooks, other.SkipHooks),
		Strip:        difference(s.Strip, other.Strip),
		Settings:     maps.Clone(s.Settings),
	}
	for gone := range other.Settings {
		maps.DeleteFunc(rest.Settings, func(name, _ string) bool { return strings.EqualFold(name, gone) })
	}
	return rest
}

func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func difference[T comparable](list, gone []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(gone, item) })
}

// Notes says, for each override, what it does and what it puts at risk.
func (s Set) Notes() []report.Note {
	var notes []report.Note
	add := func(release ident.Release, object, text string) {
		notes = append(notes, report.Note{Kind: report.Overridden, Release: release, Object: object, Text: text})
	}
	for _, release := range s.SkipReleases {
		add(release, "", "skipped. Its controllers may go before it, which orphans its load balancers, volumes and DNS records")
	}
	for _, release := range s.SkipHooks {
		add(release, "", "its delete hooks are skipped, which orphans whatever they would clean up")
	}
	for _, strip := range s.Strip {
		if strip.Everywhere() {
			add("", "Finalizer "+strip.Finalizer, "is stripped from every object that this teardown deletes. "+
				"That orphans whatever its controller made for those objects"+orphans(strip.Finalizer))
			continue
		}
		add("", strip.Object.String(), "finalizer "+strip.Finalizer+" is stripped once it is being deleted, "+
			"which orphans whatever that finalizer's controller made for it")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		value := report.Clip(s.Settings[name], report.MaxText)
		add("", "Setting "+name, fmt.Sprintf("is %q", value)+risk(name, value))
	}
	return notes
}

// risks is keyed by "name=value", or by name for any value, in lower case.
var risks = map[string]string{
	"scope=all":        "every release in the cluster goes, whoever installed it",
	"scope=declared":   "releases that are not listed stay, which orphans what they hold in AWS if the cluster goes",
	"exclude":          "these stay too, with whatever they hold in AWS",
	"strays=delete":    "objects in no release are deleted if they need a controller that goes",
	"data=delete":      "volume claims, and the infrastructure behind Crossplane and ACK objects, are destroyed",
	"data=keep":        "volumes and outside infrastructure stay, and go on billing",
	"leftovers=report": "leftover load balancers and instances go on billing, and may block the VPC's deletion",
	"leftovers=delete": "that works only if the stack was deployed with it, which grants the permissions",
	"ephemeral=false":  "data, log groups and DNS records stay, unless another setting deletes them",
	"drain=observed":   "the wait for installs ends as soon as their executions say that none can be running",
	"deletekinds":      "objects of these kinds are deleted, with any data or outside infrastructure that their finalizers destroy",
	"keepkinds":        "objects of these kinds stay, with whatever they hold outside the cluster",
	"inflightseconds":  "an install task that runs longer than that can leave a release behind",
}

func risk(name, value string) string {
	for _, key := range []string{name + "=" + value, name} {
		if text, ok := risks[strings.ToLower(key)]; ok {
			return ": " + text
		}
	}
	return ""
}

// orphaned says what well-known finalizers clean up, by how their names begin.
var orphaned = []struct {
	prefixes []string
	what     string
}{
	{
		[]string{"ingress.k8s.aws/", "group.ingress.k8s.aws/", "service.k8s.aws/", "gateway.k8s.aws/", "service.kubernetes.io/load-balancer-cleanup"},
		"load balancers, target groups and security groups, which go on billing and can block the VPC's deletion",
	},
	{[]string{"elbv2.k8s.aws/"}, "registered targets and security group rules"},
	{[]string{"karpenter.sh/termination"}, "EC2 instances, which go on billing and can block the VPC's deletion"},
	{[]string{"external-provisioner.volume.kubernetes.io/", "external-attacher/"}, "volumes, which go on billing"},
}

func orphans(finalizer string) string {
	for _, known := range orphaned {
		if slices.ContainsFunc(known.prefixes, func(prefix string) bool { return strings.HasPrefix(finalizer, prefix) }) {
			return ": " + known.what
		}
	}
	return ""
}
