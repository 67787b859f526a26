package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/lists"
)

// foldFrom is how many notes have to say the same before they become one.
const foldFrom = 3

var sections = []struct {
	kind  NoteKind
	title string
}{
	{Overridden, "Overrides"},
	{Changed, "Also changed"},
	{Kept, "Kept on purpose"},
	{Unchecked, "Could not check"},
	{Warning, "Warnings"},
}

// NotesText lists notes under a heading for each kind, each heading after a blank line.
func NotesText(notes []Note) string {
	var b strings.Builder
	for _, section := range sections {
		heading := "\n" + section.title + "\n"
		for _, note := range notes {
			if note.Kind == section.kind {
				fmt.Fprintf(&b, "%s  %s\n", heading, note)
				heading = ""
			}
		}
	}
	return b.String()
}

// String is the note on one line.
func (n Note) String() string {
	subject := subjectOf(n.Object, n.Release)
	if subject == "" {
		return Plain(n.Text)
	}
	return Plain(subject + ": " + n.Text)
}

// Fold makes one note of those that say the same about several objects. It names a few of them, and counts the rest.
// A note that holds an id or a command of its own is like no other, and so stays.
func Fold(notes []Note) []Note {
	alike := func(n Note) Note {
		if n.Object != "" {
			n.Release, n.Object = "", "*"
		}
		return n
	}
	var folded []Note
	for _, group := range lists.GroupBy(notes, alike) {
		first := group[0]
		if len(group) < foldFrom || first.Object == "" {
			folded = append(folded, group...)
			continue
		}
		objects := make([]string, len(group))
		for i, n := range group {
			objects[i] = n.Object
		}
		if slices.ContainsFunc(group, func(n Note) bool { return n.Release != first.Release }) {
			first.Release = ""
		}
		first.Object = Objects(objects)
		folded = append(folded, first)
	}
	return folded
}

// KindOf is the kind of an object that is written as "Kind name", as in a note or a cause.
func KindOf(object string) string { return object[:max(strings.LastIndexByte(object, ' '), 0)] }

// Objects sums up objects that are written as "Kind name", kind by kind: "Secret a/b; Pod a/c, a/d, a/e and 4 more".
// Objects of many kinds are only counted.
func Objects(objects []string) string {
	const named, maxKinds = 3, 3
	var parts []string
	groups := lists.GroupBy(objects, KindOf)
	if len(groups) > maxKinds {
		for _, group := range groups {
			parts = append(parts, fmt.Sprintf("%d %s", len(group), KindOf(group[0])))
		}
		return fmt.Sprintf("%d objects (%s)", len(objects), strings.Join(parts, ", "))
	}
	for _, group := range groups {
		kind := KindOf(group[0])
		var names []string
		for _, object := range group {
			names = append(names, strings.TrimPrefix(object, kind+" "))
		}
		if len(names) > named+1 {
			parts = append(parts, fmt.Sprintf("%s %s and %d more", kind, strings.Join(names[:named], ", "), len(names)-named))
		} else {
			parts = append(parts, kind+" "+strings.Join(names, ", "))
		}
	}
	return strings.TrimSpace(strings.Join(parts, "; "))
}
