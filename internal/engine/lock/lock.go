// Package lock lets one piece of work at a time write a Rollout's routed
// objects, and lets urgent work take over from work that may be hanging.
package lock

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// ErrPreempted is the cause with which a lease's contexts end when more urgent work takes over.
var ErrPreempted = errors.New("more urgent work on the Rollout took over")

// Priority decides which work on one Rollout may take that Rollout's lock from which. It does not order the writes of
// different Rollouts, which batch.Priority does.
type Priority int

// The priorities, from the lowest.
const (
	Cleanup Priority = iota
	Reconcile
	Call
	Abort
	// AbortCall is the controller's call in an abort, which takes over from the plugin's own attempt.
	AbortCall
)

// Locks has one lock for each Rollout. The zero value is ready for use.
type Locks struct {
	mu      sync.Mutex
	holders map[types.NamespacedName]*Lease
}

// Lease is a held lock.
type Lease struct {
	// Context ends when the caller's context or the lease does. WithoutDeadline ends only with the lease.
	Context, WithoutDeadline context.Context

	locks    *Locks
	key      types.NamespacedName
	priority Priority
	end      func(cause error)
}

// Lock takes a Rollout's lock. It waits for a holder of the same or a higher priority, and takes the lock from any
// other at once. That holder's contexts end, so it begins no more writes, and one that it has in flight is guarded by
// its resourceVersion.
func (l *Locks) Lock(ctx context.Context, key types.NamespacedName, priority Priority) (*Lease, error) {
	for {
		lease, holder := l.try(ctx, key, priority)
		if lease != nil {
			return lease, nil
		}
		select {
		case <-holder.WithoutDeadline.Done():
		case <-ctx.Done():
			return nil, traffic.RolloutRef(key).Errorf("earlier work on it has not ended (%w)", ctx.Err()).
				WithHint("it is tried again")
		}
	}
}

// Await waits up to limit for a holder of this priority, or a higher one, to unlock. It does not take the lock.
func (l *Locks) Await(ctx context.Context, key types.NamespacedName, priority Priority, limit time.Duration) {
	l.mu.Lock()
	holder := l.holders[key]
	l.mu.Unlock()
	if holder == nil || holder.priority < priority {
		return
	}
	select {
	case <-holder.WithoutDeadline.Done():
	case <-ctx.Done():
	case <-time.After(limit):
	}
}

func (l *Locks) try(ctx context.Context, key types.NamespacedName, priority Priority) (lease, holder *Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	holder = l.holders[key]
	if holder != nil && holder.priority >= priority {
		return nil, holder
	}
	if holder != nil {
		holder.end(ErrPreempted)
	}
	bounded, endBounded := context.WithCancelCause(ctx)
	unbounded, endUnbounded := context.WithCancelCause(context.WithoutCancel(ctx))
	lease = &Lease{Context: bounded, WithoutDeadline: unbounded, locks: l, key: key, priority: priority}
	lease.end = func(cause error) {
		endBounded(cause)
		endUnbounded(cause)
	}
	if l.holders == nil {
		l.holders = map[types.NamespacedName]*Lease{}
	}
	l.holders[key] = lease
	return lease, nil
}

// Unlock ends the lease, unless it was preempted.
func (l *Lease) Unlock() {
	l.IfHeld(func() {
		delete(l.locks.holders, l.key)
		l.end(nil)
	})
}

// Preempted reports whether more urgent work has taken over.
func (l *Lease) Preempted() bool { return errors.Is(context.Cause(l.WithoutDeadline), ErrPreempted) }

// IfHeld runs f unless the lease has ended, and nothing takes over while it runs. f must be quick.
func (l *Lease) IfHeld(f func()) {
	l.locks.mu.Lock()
	defer l.locks.mu.Unlock()
	if l.locks.holders[l.key] == l {
		f()
	}
}
