// Package drift finds the routed objects that are no longer as they were last routed, and paces their repairs.
package drift

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// The first freeRepairs repairs are made at once. Later ones wait firstBackoff, which between updates doubles each
	// time. With the time that a repair takes, a reset during an update then lasts less than 2 s.
	freeRepairs  = 5
	firstBackoff = 1500 * time.Millisecond
	maxBackoff   = 5 * time.Minute
	// backoffResetAfter is how long a repair must last for the count to start again.
	backoffResetAfter = time.Minute
)

// Find lists the objects that need a write, can no longer be planned, or have left a selector. A
// read that fails says nothing about drift, and is returned as an error.
func Find(ctx context.Context, read traffic.Reader, planner plan.Planner) (drifted []traffic.Ref, readErr error) {
	view := plan.NewView(read)
	routed := planner.Targets()
	planner.Routers, readErr = traffic.Select(ctx, view, planner.Intent.NamespacedName, planner.Routers)
	if readErr != nil {
		return nil, readErr
	}
	targets := planner.Targets()
	for _, target := range routed {
		if !slices.ContainsFunc(targets, func(now plan.Target) bool { return now.Ref == target.Ref }) {
			drifted = append(drifted, target.Ref)
		}
	}
	for _, target := range targets {
		change, err := planner.Plan(ctx, target, view, time.Now())
		switch {
		case errors.Is(err, traffic.ErrTransient) || errors.Is(err, traffic.ErrForbidden):
			readErr = err
		case err != nil || change.Changed:
			drifted = append(drifted, target.Ref)
		}
	}
	return drifted, readErr
}

// Tracker knows which Rollouts' objects have changed, and how often each was
// repaired. The zero value is ready for use, and it is safe for concurrent use.
type Tracker struct {
	rollouts store.Map[history]
}

type history struct {
	// due, if set, is when the objects are to be compared.
	due     time.Time
	objects map[traffic.Ref]repairs
}

// repairs is a run of repairs to one object.
type repairs struct {
	count int
	last  time.Time
	// undone is true once drift has been seen after the last repair.
	undone bool
}

// CompareAfter asks for a comparison of a Rollout's objects. Of several, the earliest counts.
func (t *Tracker) CompareAfter(key types.NamespacedName, delay time.Duration) {
	t.rollouts.Update(key, func(h *history) {
		if due := time.Now().Add(delay); h.due.IsZero() || due.Before(h.due) {
			h.due = due
		}
	})
}

// TakeDue reports whether a comparison is due, and counts it as made. Otherwise wait is the time until the next.
func (t *Tracker) TakeDue(key types.NamespacedName) (due bool, wait time.Duration) {
	t.rollouts.Update(key, func(h *history) {
		wait = max(0, time.Until(h.due))
		due = !h.due.IsZero() && wait == 0
		if due {
			h.due = time.Time{}
		}
	})
	return due, wait
}

// Repair counts a repair of an object and returns 0, or returns how long the repair must still wait. During an update
// that is never long, since an analysis may be measuring the canary.
func (t *Tracker) Repair(key types.NamespacedName, ref traffic.Ref, updating bool) (wait time.Duration) {
	t.rollouts.Update(key, func(h *history) {
		if h.objects == nil {
			h.objects = map[traffic.Ref]repairs{}
		}
		run := h.objects[ref]
		if !run.undone && time.Since(run.last) > backoffResetAfter {
			run = repairs{}
		}
		backoff := firstBackoff
		for i := freeRepairs; i < run.count && !updating && backoff < maxBackoff; i++ {
			backoff = min(2*backoff, maxBackoff)
		}
		if run.count >= freeRepairs {
			wait = max(0, time.Until(run.last.Add(backoff)))
		}
		run.undone = true
		if wait == 0 {
			run = repairs{count: run.count + 1, last: time.Now()}
		}
		h.objects[ref] = run
	})
	return wait
}

// Forget drops all that is kept of a Rollout.
func (t *Tracker) Forget(key types.NamespacedName) { t.rollouts.Take(key) }
