package resource

import (
	"slices"
	"sync/atomic"
)

const (
	// LongList is the length from which a list is worth caching.
	LongList = 64
	// maxRemoved is how far ahead Map looks for an item in the cached list, and so how many in a row may be removed.
	maxRemoved = 64
)

// Memo caches the result of one function for each item of the last long list. Each Rollout on a shared object gets the
// list that the one before it wrote, and the two share most items in memory. It is safe for concurrent use.
type Memo[T any] struct{ last atomic.Pointer[memoized[T]] }

type memoized[T any] struct {
	items   []any
	results []T
}

// Map returns the result of read for each item. read must depend on the item alone, and neither the list nor the
// result may be changed afterwards.
func (m *Memo[T]) Map(list []any, read func(item any) T) []T {
	last := m.last.Load()
	if last == nil || len(list) < LongList {
		last = &memoized[T]{}
	}
	if len(list) == len(last.items) && (len(list) == 0 || &list[0] == &last.items[0]) {
		return last.results
	}
	results, next := make([]T, len(list)), 0
	for i, item := range list {
		near := last.items[next:min(next+maxRemoved, len(last.items))]
		if ahead := slices.IndexFunc(near, func(old any) bool { return sameObject(old, item) }); ahead >= 0 {
			results[i] = last.results[next+ahead]
			next += ahead + 1
		} else {
			results[i] = read(item)
		}
	}
	if len(list) >= LongList {
		m.last.Store(&memoized[T]{items: list, results: results})
	}
	return results
}
