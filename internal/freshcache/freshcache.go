// Package freshcache shares slow look-ups among callers that each need an answer no
// older than a moment of their choosing.
package freshcache

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
)

const (
	// maxBackoff caps the spacing that failures have doubled.
	maxBackoff = 5 * time.Second
	// maxAge is the age past which an entry is dropped, once a new key comes.
	maxAge = 10 * time.Minute
)

// Cache runs at most one look-up per key at a time. Set its fields before use.
type Cache[K comparable, V any] struct {
	// Fetch looks a key up. It is given the last good value.
	Fetch func(ctx context.Context, key K, last V) (V, error)
	// Spacing is the least time between two look-ups of a key. Failures double it.
	Spacing time.Duration
	// Timeout bounds a look-up, which outlives the caller that began it.
	Timeout time.Duration

	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	value   V
	err     error
	begun   time.Time
	spacing time.Duration
	running chan struct{}
}

// Get returns the outcome of a look-up that began no earlier than since. With
// an error comes the last good value.
func (c *Cache[K, V]) Get(ctx context.Context, key K, since time.Time) (V, error) {
	for {
		c.mu.Lock()
		e := c.entry(key)
		value, err := e.value, e.err
		if !e.begun.IsZero() && !e.begun.Before(since) {
			c.mu.Unlock()
			return value, err
		}
		if e.running == nil {
			e.running = make(chan struct{})
			go c.fetch(context.WithoutCancel(ctx), key, e, *e)
		}
		running := e.running
		c.mu.Unlock()
		select {
		case <-running:
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
}

// Has reports whether Get would answer at once.
func (c *Cache[K, V]) Has(key K, since time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	return e != nil && !e.begun.IsZero() && !e.begun.Before(since)
}

func (c *Cache[K, V]) entry(key K) *entry[V] {
	if e, ok := c.entries[key]; ok {
		return e
	}
	if c.entries == nil {
		c.entries = map[K]*entry[V]{}
	}
	maps.DeleteFunc(c.entries, func(_ K, e *entry[V]) bool { return e.running == nil && time.Since(e.begun) > maxAge })
	c.entries[key] = &entry[V]{}
	return c.entries[key]
}

func (c *Cache[K, V]) fetch(ctx context.Context, key K, e *entry[V], last entry[V]) {
	time.Sleep(time.Until(last.begun.Add(last.spacing)))
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	next := entry[V]{begun: time.Now(), spacing: c.Spacing}
	next.err = recovery.Do(func() (err error) {
		next.value, err = c.Fetch(ctx, key, last.value)
		return err
	})
	if next.err != nil {
		next.value, next.spacing = last.value, max(c.Spacing, min(2*last.spacing, maxBackoff))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	*e = next
	close(last.running)
}
