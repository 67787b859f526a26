package override

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
)

// finalizerPattern is looser than Kubernetes' own rule, which custom resources need not follow.
// It keeps out wildcards and lists.
var finalizerPattern = regexp.MustCompile(`^[A-Za-z0-9][-\w./:]{0,316}$`)

// coreKinds are the stored kinds that have no API group.
var coreKinds = []string{
	"ConfigMap", "Endpoints", "Event", "LimitRange", "Namespace", "Node", "PersistentVolume", "PersistentVolumeClaim", "Pod",
	"PodTemplate", "ReplicationController", "ResourceQuota", "Secret", "Service", "ServiceAccount",
}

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
		_, err := ident.ParseRelease(string(release))
		errs = append(errs, err)
	}
	for _, strip := range s.Strip {
		if _, err := ident.ParseObject(strip.Object.Exact()); err != nil {
			errs = append(errs, err)
		} else if kind := strip.Object.Kind; kind.Group == "" && !slices.Contains(coreKinds, kind.Kind) {
			errs = append(errs, fmt.Errorf("%.80q would match nothing: write the kind with its API group, as in the report's exact name", kind.Kind))
		} else if !finalizerPattern.MatchString(strip.Finalizer) {
			errs = append(errs, fmt.Errorf("%.80q is not one finalizer's exact name, such as ingress.k8s.aws/resources", strip.Finalizer))
		}
	}
	_, err := s.Apply(settings.Settings{})
	return errors.Join(append(errs, err)...)
}

// Apply replaces the settings that the set names, but only adds to Exclude, so that excluding one more
// release never exposes another. Apply it before the defaults, some of which follow Scope.
func (s Set) Apply(base settings.Settings) (settings.Settings, error) {
	excluded := slices.Clone(base.Exclude)
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		if strings.EqualFold(name, "OnRemoval") {
			return base, errors.New("OnRemoval cannot be overridden: it is read before a teardown starts")
		}
		if err := base.Set(name, s.Settings[name]); err != nil {
			return base, err
		}
	}
	base.Exclude = union(excluded, base.Exclude)
	return base, base.CheckForStack()
}

// With is the set plus the other's overrides. The other's settings win, but Exclude grows.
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
		if name == "Exclude" {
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
	"drain=observed":   "the wait for installs ends as soon as their executions say that none can be running",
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
