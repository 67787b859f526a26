package chartlist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

var errTooMany = fmt.Errorf("more than the limit of %d releases", MaxReleases)

// entryError is a fault in one entry. need is the index of the need at fault, or -1.
type entryError struct {
	index, need int
	err         error
}

func (e *entryError) Error() string { return e.err.Error() }
func (e *entryError) Unwrap() error { return e.err }

// Validate refuses a bad name or timeout, a release listed twice, a need that is not exactly one
// entry, a cycle, and too long a list.
func Validate(entries []Entry) error {
	if len(entries) > MaxReleases {
		return errTooMany
	}
	// Each entry answers to its name and to its id, as Entry.Is says.
	index := make(map[string][]int, 2*len(entries))
	for i, e := range entries {
		err := e.check()
		if err == nil && index[string(e.ID())] != nil {
			err = fmt.Errorf("release %s is listed twice", e.ID())
		}
		if err != nil {
			return &entryError{index: i, need: -1, err: err}
		}
		index[string(e.ID())] = []int{i}
		index[e.Name] = append(index[e.Name], i)
	}
	needs := make([][]int, len(entries))
	for i, e := range entries {
		for j, need := range e.Needs {
			if len(index[need]) != 1 {
				return &entryError{index: i, need: j, err: needError(entries, e, need, index[need])}
			}
			needs[i] = append(needs[i], index[need][0])
		}
	}
	return checkCycles(entries, needs)
}

func (e Entry) check() error {
	if err := ident.CheckReleaseName(e.Name); err != nil {
		return err
	}
	if err := ident.CheckNamespace(e.Namespace); err != nil && e.Namespace != "" {
		return fmt.Errorf("%s: namespace: %w", e.Name, err)
	}
	if _, err := settings.ParseDuration(e.Timeout.String()); err != nil && e.Timeout != 0 {
		return fmt.Errorf("%s: timeout: %w", e.Name, err)
	}
	return nil
}

func needError(entries []Entry, e Entry, need string, matches []int) error {
	if len(matches) > 1 {
		return fmt.Errorf("%s needs %q, which could be %s or %s: give its namespace too",
			e.Name, need, entries[matches[0]].ID(), entries[matches[1]].ID())
	}
	var known []string
	for _, other := range entries {
		if other.ID() != e.ID() {
			known = append(known, other.Name, string(other.ID()))
		}
	}
	hint := ""
	if strings.ContainsAny(need, ", ") {
		hint = ": write several as [first, second]"
	} else if meant, ok := misspelling(need, known); ok {
		hint = fmt.Sprintf(": did you mean %q?", meant)
	}
	return fmt.Errorf("%s needs %.130q, which is not in the list%s", e.Name, need, hint)
}

func checkCycles(entries []Entry, needs [][]int) error {
	var (
		path   []int
		onPath = make([]bool, len(entries))
		done   = make([]bool, len(entries))
		visit  func(i int) error
	)
	visit = func(i int) error {
		if done[i] {
			return nil
		}
		path, onPath[i] = append(path, i), true
		for j, next := range needs[i] {
			if onPath[next] {
				return &entryError{index: i, need: j, err: cycleError(entries, path[slices.Index(path, next):])}
			}
			if err := visit(next); err != nil {
				return err
			}
		}
		path, onPath[i], done[i] = path[:len(path)-1], false, true
		return nil
	}
	for i := range entries {
		if err := visit(i); err != nil {
			return err
		}
	}
	return nil
}

func cycleError(entries []Entry, cycle []int) error {
	const shown = 8
	var names []string
	for _, i := range cycle[:min(len(cycle), shown)] {
		names = append(names, entries[i].Name)
	}
	if len(cycle) > shown {
		names = append(names, fmt.Sprintf("(%d more)", len(cycle)-shown))
	}
	return fmt.Errorf("needs form a cycle: %s -> %s", strings.Join(names, " -> "), names[0])
}
