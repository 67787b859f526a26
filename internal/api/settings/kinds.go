package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// Kinds lists kinds as the user wrote them, in any letter case: "Kind.group", "Kind" in the core
// group, or "*.group" for every kind of one group.
type Kinds []string

// DeletesKind reports whether DeleteKinds decides this kind. An exact entry in either list beats a "*.group" one.
func (s Settings) DeletesKind(k ident.Kind) bool {
	return s.DeleteKinds.match(k) > s.KeepKinds.match(k)
}

// KeepsKind reports whether KeepKinds decides this kind. An exact entry in either list beats a "*.group" one.
func (s Settings) KeepsKind(k ident.Kind) bool {
	return s.KeepKinds.match(k) != noMatch && !s.DeletesKind(k)
}

// match is how closely a list names a kind.
type match int

const (
	noMatch match = iota
	groupMatch
	exactMatch
)

func (list Kinds) match(k ident.Kind) match {
	switch {
	case list.Has(k.String()):
		return exactMatch
	case list.Has("*." + k.Group):
		return groupMatch
	}
	return noMatch
}

// Has reports whether the list holds this very entry, in any letter case.
func (list Kinds) Has(entry string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(other, entry) })
}

// Covers reports whether the list names every kind that the entry does.
func (list Kinds) Covers(entry string) bool { return list.match(ident.ParseKind(entry)) != noMatch }

// Unmatched lists the entries that name none of the given kinds, such as a misspelt one.
func (list Kinds) Unmatched(served []ident.Kind) []string {
	return slices.DeleteFunc(slices.Clone(list), func(entry string) bool {
		return slices.ContainsFunc(served, func(k ident.Kind) bool { return Kinds{entry}.match(k) != noMatch })
	})
}

var kindName = regexp.MustCompile(`^(\*|[A-Za-z][-A-Za-z0-9]{0,62})$`)

// builtInGroups are the only API groups without a dot. Kubernetes requires one in a CRD's group.
var builtInGroups = []string{"apps", "autoscaling", "batch", "extensions", "policy"}

// kindEntry refuses an entry that could match nothing, since a slip in KeepKinds would go unnoticed until the delete.
func kindEntry(text string) (string, error) {
	name, group, hasGroup := strings.Cut(text, ".")
	if _, isCore := ident.CoreKind(text); isCore {
		return text, nil
	}
	if !kindName.MatchString(name) || !hasGroup || !isGroup(strings.ToLower(group)) {
		return "", fmt.Errorf("%.80q is not a kind with its API group, such as Certificate.cert-manager.io or *.cert-manager.io. "+
			"Only core kinds, such as Service, have no group", text)
	}
	return text, nil
}

func isGroup(group string) bool {
	if !strings.Contains(group, ".") {
		return slices.Contains(builtInGroups, group)
	}
	return len(validation.IsDNS1123Subdomain(group)) == 0
}

func (s Settings) checkKinds() error {
	if i := slices.IndexFunc(s.DeleteKinds, s.KeepKinds.Has); i >= 0 {
		return fmt.Errorf("%.80q is in both DeleteKinds and KeepKinds: take it out of one", s.DeleteKinds[i])
	}
	return nil
}
