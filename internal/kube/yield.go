package kube

import (
	"context"
	"sync"
	"time"
)

// yieldLimit bounds both how long other work waits for aborts, and how long
// one write counts. So a write that hangs in a webhook holds nothing up for long.
const yieldLimit = time.Second

// urgentWrites counts the writes of aborts that are under way.
type urgentWrites struct {
	mu    sync.Mutex
	count int
	// ended is closed when the count returns to 0.
	ended chan struct{}
}

// BeginUrgentWrite makes other work yield until done is called, or for yieldLimit.
func (c *Client) BeginUrgentWrite() (done func()) {
	w := &c.urgent
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count == 0 {
		w.ended = make(chan struct{})
	}
	w.count++
	end := sync.OnceFunc(w.end)
	limit := time.AfterFunc(yieldLimit, end)
	return func() {
		limit.Stop()
		end()
	}
}

func (w *urgentWrites) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count--
	if w.count == 0 {
		close(w.ended)
		w.ended = nil
	}
}

// Yield waits, for at most yieldLimit, until no abort is being written. Every background request begins with it.
func (c *Client) Yield(ctx context.Context) {
	c.urgent.mu.Lock()
	ended := c.urgent.ended
	c.urgent.mu.Unlock()
	if ended == nil {
		return
	}
	select {
	case <-ended:
	case <-ctx.Done():
	case <-time.After(yieldLimit):
	}
}
