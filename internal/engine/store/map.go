package store

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// Map has one value for each Rollout. The zero value is ready for use, and it is safe for concurrent use.
type Map[T any] struct {
	mu     sync.Mutex
	values map[types.NamespacedName]T
}

// Get returns a Rollout's value, and whether it has one.
func (m *Map[T]) Get(key types.NamespacedName) (T, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, known := m.values[key]
	return value, known
}

// Update changes a Rollout's value under the lock. One that has none starts from the zero value.
func (m *Map[T]) Update(key types.NamespacedName, change func(*T)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[types.NamespacedName]T{}
	}
	value := m.values[key]
	change(&value)
	m.values[key] = value
}

// Set replaces a Rollout's value.
func (m *Map[T]) Set(key types.NamespacedName, value T) { m.Update(key, func(old *T) { *old = value }) }

// Take removes a Rollout's value, and returns it as Get does.
func (m *Map[T]) Take(key types.NamespacedName) (T, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, known := m.values[key]
	delete(m.values, key)
	return value, known
}
