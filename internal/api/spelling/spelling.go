// Package spelling finds the word that a user meant to write. It imports only the standard library.
package spelling

import "strings"

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Fold drops the letter case and the separators between words, so that "depends_on" and "DependsOn" are equal.
func Fold(word string) string { return separators.Replace(strings.ToLower(word)) }

// Meant finds the known word that is one slip away from the given one, or two slips for a long word.
func Meant(word string, known []string) (string, bool) {
	word = Fold(word)
	for edits := range 3 {
		for _, candidate := range known {
			if edits <= allowedEdits(candidate) && within(word, Fold(candidate), edits) {
				return candidate, true
			}
		}
	}
	return "", false
}

func allowedEdits(word string) int {
	if len(word) > 6 {
		return 2
	}
	return 1
}

// within reports whether a becomes b by at most so many insertions, deletions, changes and swaps.
func within(a, b string, edits int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || edits == 0 {
		return len(a)+len(b) <= edits
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return within(a[1:], b, edits-1) || within(a, b[1:], edits-1) || within(a[1:], b[1:], edits-1) ||
		swapped && within(a[2:], b[2:], edits-1)
}
