package policy

import "slices"

// every reports whether all of some items fit. That is so if there are none.
func every[T any](items []T, fits func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !fits(item) })
}

// only gives a new list of the items that fit.
func only[T any](items []T, fits func(T) bool) (found []T) {
	for _, item := range items {
		if fits(item) {
			found = append(found, item)
		}
	}
	return found
}
