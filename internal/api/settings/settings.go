// Package settings holds the choices that shape a teardown, with their defaults and limits.
// Resource properties, overrides and CLI flags all go through Set. It imports no client.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

type (
	// Scope says which releases go.
	Scope string
	// Strays says what happens to objects in no release that need a controller being removed.
	Strays string
	// Data says what happens to claims and outside infrastructure that no manifest holds.
	Data string
	// Leftovers says what happens to AWS resources that outlive their objects.
	Leftovers string
	// Drain says how long to wait for stopped installs.
	Drain string
	// OnRemoval says what a Delete does while the stack lives on.
	OnRemoval string
)

// The values of each setting.
const (
	ScopeDeclared Scope = "declared"
	ScopeAll      Scope = "all"

	StraysBlock  Strays = "block"
	StraysDelete Strays = "delete"

	DataKeep   Data = "keep"
	DataDelete Data = "delete"

	LeftoversFail   Leftovers = "fail"
	LeftoversReport Leftovers = "report"
	LeftoversDelete Leftovers = "delete"

	DrainFull     Drain = "full"
	DrainObserved Drain = "observed"

	OnRemovalSkip     OnRemoval = "skip"
	OnRemovalTeardown OnRemoval = "teardown"
)

const (
	// DefaultInFlightSeconds is Lambda's longest run plus a minute.
	DefaultInFlightSeconds = 960
	// MaxStackTimeout leaves time to answer inside CloudFormation's hour. It is also the default.
	MaxStackTimeout = 55 * time.Minute
	// DefaultReleaseTimeout is one release's share, from its first step.
	DefaultReleaseTimeout = 10 * time.Minute
)

// Settings is every choice. An empty field means its default; WithDefaults fills those in.
type Settings struct {
	Scope           Scope           `json:",omitempty"`
	Exclude         []ident.Release `json:",omitempty"`
	Strays          Strays          `json:",omitempty"`
	Data            Data            `json:",omitempty"`
	Leftovers       Leftovers       `json:",omitempty"`
	Drain           Drain           `json:",omitempty"`
	InFlightSeconds *int            `json:",omitempty"`
	OnRemoval       OnRemoval       `json:",omitempty"`
	// Quiesce lists Deployments as "namespace/name".
	Quiesce        []string `json:",omitempty"`
	Timeout        Duration `json:",omitempty"`
	ReleaseTimeout Duration `json:",omitempty"`
	// DeleteKinds and KeepKinds decide kind by kind what Data decides for all. Ask DeletesKind and KeepsKind.
	DeleteKinds Kinds `json:",omitempty"`
	KeepKinds   Kinds `json:",omitempty"`
	// Ephemeral says that nothing of the cluster is worth keeping. See WithDefaults and CheckEphemeral.
	Ephemeral bool `json:",omitempty"`
}

// Names lists the settings that Set accepts.
func Names() []string {
	return []string{
		"Scope", "Exclude", "Strays", "Data", "Leftovers", "Drain",
		"InFlightSeconds", "OnRemoval", "Quiesce", "Timeout", "ReleaseTimeout", "DeleteKinds", "KeepKinds", "Ephemeral",
	}
}

// Set reads one setting from text. Names and choices may be in any letter case, and lists are
// separated by commas. An error names the setting and leaves s as it was.
func (s *Settings) Set(name, value string) error {
	i := slices.IndexFunc(Names(), func(known string) bool { return strings.EqualFold(known, name) })
	if i < 0 {
		return fmt.Errorf("%.80q is not a setting: use one of %s", name, strings.Join(Names(), ", "))
	}
	next := *s
	if err := next.set(Names()[i], strings.TrimSpace(value)); err != nil {
		return fmt.Errorf("%s: %w", Names()[i], err)
	}
	*s = next
	return nil
}

func (s *Settings) set(name, value string) (err error) {
	switch name {
	case "Scope":
		s.Scope, err = choose(value, ScopeDeclared, ScopeAll)
	case "Exclude":
		s.Exclude, err = list(value, ident.ParseReleaseOrManifest)
	case "Strays":
		s.Strays, err = choose(value, StraysBlock, StraysDelete)
	case "Data":
		s.Data, err = choose(value, DataKeep, DataDelete)
	case "Leftovers":
		s.Leftovers, err = choose(value, LeftoversFail, LeftoversReport, LeftoversDelete)
	case "Drain":
		s.Drain, err = choose(value, DrainFull, DrainObserved)
	case "InFlightSeconds":
		s.InFlightSeconds, err = seconds(value)
	case "OnRemoval":
		s.OnRemoval, err = choose(value, OnRemovalSkip, OnRemovalTeardown)
	case "Quiesce":
		s.Quiesce, err = list(value, deployment)
	case "Timeout":
		s.Timeout, err = ParseDuration(value)
	case "ReleaseTimeout":
		s.ReleaseTimeout, err = ParseDuration(value)
	case "DeleteKinds":
		s.DeleteKinds, err = list(value, kindEntry)
	case "KeepKinds":
		s.KeepKinds, err = list(value, kindEntry)
	case "Ephemeral":
		value, err = choose(value, "true", "false")
		s.Ephemeral = value == "true"
	}
	return cmp.Or(err, s.checkKinds())
}

// WithDefaults fills in every empty field. Ephemeral is turned off if a setting contradicts it, as an override can.
func (s Settings) WithDefaults() Settings {
	if s.Ephemeral {
		s.Scope, s.Data, s.Leftovers = cmp.Or(s.Scope, ScopeAll), cmp.Or(s.Data, DataDelete), cmp.Or(s.Leftovers, LeftoversDelete)
		s.Ephemeral = s.CheckEphemeral() == nil
	}
	s.Scope = cmp.Or(s.Scope, ScopeDeclared)
	if s.Scope == ScopeAll {
		s.Strays = cmp.Or(s.Strays, StraysDelete)
	}
	s.Strays = cmp.Or(s.Strays, StraysBlock)
	s.Data = cmp.Or(s.Data, DataKeep)
	s.Leftovers = cmp.Or(s.Leftovers, LeftoversFail)
	s.Drain = cmp.Or(s.Drain, DrainFull)
	s.InFlightSeconds = cmp.Or(s.InFlightSeconds, new(DefaultInFlightSeconds))
	s.OnRemoval = cmp.Or(s.OnRemoval, OnRemovalSkip)
	s.Timeout = cmp.Or(s.Timeout, Duration(MaxStackTimeout))
	s.ReleaseTimeout = cmp.Or(s.ReleaseTimeout, Duration(DefaultReleaseTimeout))
	return s
}

// CheckEphemeral rejects a setting that keeps what Ephemeral deletes, or that applies it to a cluster that lives on.
func (s Settings) CheckEphemeral() error {
	for _, setting := range [][3]string{
		{"Scope", string(s.Scope), string(ScopeAll)},
		{"Data", string(s.Data), string(DataDelete)},
		{"Leftovers", string(s.Leftovers), string(LeftoversDelete)},
		{"OnRemoval", string(s.OnRemoval), string(OnRemovalSkip)},
	} {
		if name, value, implied := setting[0], setting[1], setting[2]; s.Ephemeral && cmp.Or(value, implied) != implied {
			return fmt.Errorf("it implies %s %q, but that is set to %q", name, implied, value)
		}
	}
	return nil
}

// CheckForStack rejects settings that cannot answer CloudFormation in time.
func (s Settings) CheckForStack() error {
	if time.Duration(s.Timeout) > MaxStackTimeout {
		return fmt.Errorf("setting Timeout: %s is more than %s, which is all that fits in CloudFormation's hour",
			s.Timeout, Duration(MaxStackTimeout))
	}
	return nil
}

func choose[T ~string](value string, choices ...T) (T, error) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if strings.EqualFold(value, string(choice)) {
			return choice, nil
		}
		names[i] = string(choice)
	}
	return "", fmt.Errorf("%.80q is not one of %s", value, strings.Join(names, ", "))
}

func list[T any](value string, parse func(string) (T, error)) ([]T, error) {
	var items []T
	for text := range strings.SplitSeq(value, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		item, err := parse(text)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func deployment(text string) (string, error) {
	namespace, name, ok := strings.Cut(text, "/")
	if !ok {
		return "", fmt.Errorf("%.80q is not NAMESPACE/DEPLOYMENT", text)
	}
	return text, errors.Join(ident.CheckNamespace(namespace), ident.CheckWorkloadName(name))
}

func seconds(value string) (*int, error) {
	limit := int(MaxStackTimeout.Seconds())
	n, err := strconv.Atoi(value)
	if err != nil || n < 0 || n > limit {
		return nil, fmt.Errorf("%.80q is not a whole number of seconds from 0 to %d", value, limit)
	}
	return &n, nil
}
