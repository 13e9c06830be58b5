package resource

import (
	"slices"
	"sync/atomic"
)

const (
	// LongList is the length from which a list is worth remembering.
	LongList = 64
	// maxRemoved is how many items in a row may have gone from a list whose other items are still recognised.
	maxRemoved = 64
)

// Memo remembers what one function says of each item of the last long list. Each Rollout on a shared object gets
// the list that the one before it wrote, in which most items are one and the same. It is safe for concurrent use.
type Memo[T any] struct{ last atomic.Pointer[memoized[T]] }

type memoized[T any] struct {
	items   []any
	results []T
}

// Map returns the result of read for each item, by which alone read must go. Neither list may be changed afterwards.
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
