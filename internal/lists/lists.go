// Package lists has the operations on slices that the standard library lacks.
package lists

import "slices"

// Map returns the result of read for each item.
func Map[T, R any](items []T, read func(T) R) []R {
	results := make([]R, len(items))
	for i, item := range items {
		results[i] = read(item)
	}
	return results
}

// Filter returns, in a new slice, the items that fits accepts, or nil if there are none.
func Filter[T any](items []T, fits func(T) bool) (kept []T) {
	for _, item := range items {
		if fits(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Find returns the first item that fits accepts, or else the zero value.
func Find[T any](items []T, fits func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, fits); i >= 0 {
		return items[i], true
	}
	return item, false
}

// AppendNew appends each item that the list does not have yet.
func AppendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
