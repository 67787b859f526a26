// Package lists has the few functions on slices that the standard library lacks. Only Add, like append, may write to its argument.
package lists

import (
	"cmp"
	"slices"
)

// Only lists the items that fit.
func Only[T any](items []T, fits func(T) bool) (found []T) {
	for _, item := range items {
		if fits(item) {
			found = append(found, item)
		}
	}
	return found
}

// Except lists the items that do not fit.
func Except[T any](items []T, fits func(T) bool) []T {
	return Only(items, func(item T) bool { return !fits(item) })
}

// Every reports whether all the items fit. That is so if there are none.
func Every[T any](items []T, fits func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !fits(item) })
}

// Add appends those of some more items that are not there yet.
func Add[T comparable](items []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// Union merges lists into one that is sorted, and has nothing twice.
func Union[T cmp.Ordered](parts ...[]T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(parts...))))
}

// GroupBy groups the items that have the same key, in the order in which the keys first appear.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := index[k]; !known {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
