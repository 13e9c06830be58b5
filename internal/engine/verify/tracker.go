// Package verify waits in the background for conditions in the outside world, such as a load balancer showing a weight,
// and reports when they are met. Only an answer makes a weight verified, and time alone never does.
package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/logging"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/queue"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// warnAfter is how long a check may be pending before that is worth a warning.
	warnAfter = 10 * time.Second
	minPoll   = 100 * time.Millisecond
	maxPoll   = 10 * time.Second
	// attemptTimeout bounds one query of a data plane.
	attemptTimeout = time.Minute
)

// Key names a check. A Rollout has at most one for each purpose.
type Key struct {
	Rollout types.NamespacedName
	Purpose Purpose
}

// Purpose is what a check is for.
type Purpose struct {
	// Promotion is true for the wait before one router returns to stable, and false for the weights of all routers.
	Promotion bool
	Router    string
}

// ID identifies what a check waits for. A Spec with another ID replaces the check.
type ID struct {
	Weight int64
	// WrittenAt is in Unix milliseconds.
	WrittenAt int64
	Revision  string
	Settle    time.Duration
}

// Spec describes a check.
type Spec struct {
	ID ID
	// Since is the earliest moment whose evidence counts. Delay must pass after it.
	Since time.Time
	Delay time.Duration
	// Verify queries the data plane. With nil, only the delay is awaited.
	Verify func(ctx context.Context, notBefore time.Time) traffic.Verification
	// Pending is the reason until the first attempt, and for any answer that gives none.
	Pending error
}

// Listener is notified of the checks' results. Its methods must not block.
type Listener interface {
	// CheckChanged is called when a check's state changes. A final state never changes again.
	CheckChanged(key Key, id ID, result traffic.Verification)
	// CheckOverdue is called with the reason why a check is rejected or unverified, or has been pending for long.
	CheckOverdue(key Key, reason error)
}

// Tracker runs the checks of all Rollouts, and keeps their results. It is safe for concurrent use.
type Tracker struct {
	listener Listener
	queue    *queue.Queue[Key]

	mu     sync.Mutex
	checks map[types.NamespacedName]map[Purpose]*check
}

type check struct {
	Spec
	started time.Time
	result  traffic.Verification
	// attempted is when the last attempt ended.
	attempted time.Time
	// waitingSince is when the data plane's time to answer began.
	waitingSince time.Time
	// ended is closed once the result is final.
	ended chan struct{}
	// waiters counts the calls of Await that are under way.
	waiters int
}

// New returns a Tracker that makes attempts once Run is called.
func New(listener Listener) *Tracker {
	t := &Tracker{listener: listener, checks: map[types.NamespacedName]map[Purpose]*check{}}
	// Most of the workers wait for the same shared look-up.
	t.queue = queue.New(queue.Options{Name: "verify", Workers: 128, MaxBackoff: maxPoll}, t.Reconcile)
	return t
}

// Run works until ctx ends.
func (t *Tracker) Run(ctx context.Context) { t.queue.Run(ctx) }

// Check returns the state of a check and when it began. It starts a new one unless this key has one with the same ID.
// It never waits.
func (t *Tracker) Check(key Key, spec Spec) (result traffic.Verification, started time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	current := t.checks[key.Rollout][key.Purpose]
	if current == nil || current.ID != spec.ID {
		current = t.begin(key, spec)
	}
	current.Verify = spec.Verify
	return current.result, current.started
}

func (t *Tracker) begin(key Key, spec Spec) *check {
	next := &check{Spec: spec, started: time.Now(), ended: make(chan struct{})}
	if next.Since.After(next.started) {
		next.Since = next.started // Another node's clock wrote it.
	}
	next.waitingSince = next.Since
	if t.checks[key.Rollout] == nil {
		t.checks[key.Rollout] = map[Purpose]*check{}
	}
	t.checks[key.Rollout][key.Purpose] = next
	if spec.Verify == nil && time.Since(next.Since) >= spec.Delay {
		next.result.State = traffic.Unverified
		close(next.ended)
		return next
	}
	next.result = traffic.Verification{State: traffic.Pending, Reason: spec.Pending}
	t.queue.Add(key)
	return next
}

// Await returns once a check has a final result or ctx ends. The caller must then
// read the result with Check, since the listener is not told of one that was awaited.
func (t *Tracker) Await(ctx context.Context, key Key) {
	current, _ := t.get(key)
	if current == nil {
		return
	}
	t.addWaiters(current, 1)
	defer t.addWaiters(current, -1)
	select {
	case <-current.ended:
	case <-ctx.Done():
	}
}

func (t *Tracker) addWaiters(awaited *check, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	awaited.waiters += n
}

// get returns a check, and a copy of it that may be read without the lock.
func (t *Tracker) get(key Key) (*check, check) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if current := t.checks[key.Rollout][key.Purpose]; current != nil {
		return current, *current
	}
	return nil, check{}
}

// ObjectChanged asks for another attempt at a Rollout's checks, since an object's status may have the answer.
func (t *Tracker) ObjectChanged(rollout types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for purpose, current := range t.checks[rollout] {
		if !current.result.State.Final() && !current.result.Poll {
			t.queue.Add(Key{rollout, purpose})
		}
	}
}

// Cancel ends one check.
func (t *Tracker) Cancel(key Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.checks[key.Rollout], key.Purpose)
}

// CancelPromotion ends a Rollout's waits after a promotion.
func (t *Tracker) CancelPromotion(rollout types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.checks[rollout], func(purpose Purpose, _ *check) bool { return purpose.Promotion })
}

// Forget ends all of a Rollout's checks.
func (t *Tracker) Forget(rollout types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.checks, rollout)
}

// Reconcile makes one attempt at a check that is due, and returns the time until the next.
func (t *Tracker) Reconcile(ctx context.Context, key Key) (time.Duration, error) {
	current, seen := t.get(key)
	if current == nil || seen.result.State.Final() {
		return 0, nil
	}
	if wait := time.Until(seen.Since.Add(seen.Delay)); wait > 0 {
		return wait, nil
	}
	ctx, cancel := context.WithTimeout(logging.ForRollout(ctx, key.Rollout), attemptTimeout)
	defer cancel()
	// The longer it takes, the less often it is worth asking.
	poll := min(max(time.Since(seen.started)/20, minPoll), maxPoll)
	result := traffic.Verification{State: traffic.Unverified} // Time alone verifies nothing.
	if seen.Verify != nil {
		result = seen.Verify(ctx, latest(seen.Since, seen.attempted, time.Now().Add(-maxPoll)))
	}
	if result.Reason == nil && !result.State.Final() {
		result.Reason = seen.Pending
	}
	if seen.result.State == traffic.Rejected {
		seen.waitingSince = time.Now() // A data plane that has refused gets its full time to answer an edit.
	}
	remaining := time.Until(seen.waitingSince.Add(result.Timeout))
	if result.State == traffic.Pending && result.Timeout > 0 && remaining <= 0 {
		reason := fmt.Errorf("the update goes on unverified after %s: %w", result.Timeout, result.Reason)
		result = traffic.Verification{State: traffic.Unverified, Reason: reason}
	}
	hclog.FromContext(ctx).Debug("checked", "promotion", key.Purpose.Promotion, "weight", seen.ID.Weight,
		"state", result.State.String(), "reason", result.Reason)

	replaced, awaited := t.record(key, current, result, seen.waitingSince)
	if replaced {
		return 0, nil
	}
	if result.State != seen.result.State && !awaited {
		t.listener.CheckChanged(key, seen.ID, result)
	}
	slow := result.State == traffic.Pending && time.Since(seen.started) > warnAfter+seen.Delay
	if slow || result.State == traffic.Rejected || result.State == traffic.Unverified {
		t.listener.CheckOverdue(key, result.Reason)
	}
	if result.State.Final() {
		return 0, nil
	}
	// ObjectChanged skips a check that is polling, so the last poll is followed by one more.
	if !result.Poll && !seen.result.Poll {
		poll = maxPoll
	}
	if remaining > 0 {
		return min(poll, remaining), nil
	}
	return poll, nil
}

// record keeps the result of an attempt. It reports whether another check has taken this one's place, and whether the
// result has ended an Await.
func (t *Tracker) record(key Key, tried *check, result traffic.Verification, since time.Time) (replaced, awaited bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	tried.result, tried.attempted, tried.waitingSince = result, time.Now(), since
	if result.State.Final() {
		close(tried.ended)
	}
	return t.checks[key.Rollout][key.Purpose] != tried, result.State.Final() && tried.waiters > 0
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
