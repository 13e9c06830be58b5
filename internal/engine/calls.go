package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/batch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/lock"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/logging"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// refreshWait is how long an abort, or RemoveManagedRoutes, waits for a read of the Rollout.
const refreshWait = time.Second

// abortAttemptWait is how long a call waits for the plugin's own attempt at an abort, which has the same work to do.
const abortAttemptWait = time.Second

// errDeleted marks a call for a Rollout that the controller does not yet know to be gone.
var errDeleted = errors.New("it has been deleted")

// UpdateHash keeps the hashes for the Rollout's next SetWeight, which knows
// whether labels or weights must move first. It neither waits nor fails.
func (e *Engine) UpdateHash(ro *v1alpha1.Rollout, hashes traffic.Pair) {
	e.noteCall(ro)
	e.hashes.Set(rollout.Key(ro), &hashes)
}

// RemoveManagedRoutes only makes sure that the Rollout is watched. The routes are removed in the same write as the
// weights, by the SetWeight that follows or else by reconcile.
func (e *Engine) RemoveManagedRoutes(ctx context.Context, ro *v1alpha1.Rollout) {
	e.noteCall(ro)
	key := rollout.Key(ro)
	known := e.store.Rollout(key)
	if known != nil && !rollout.Newer(ro, known.Rollout) {
		return
	}
	err := e.refresh(ctx, ro)
	if known == nil {
		e.albStatus.RefreshSoon(key)
	} else if err != nil {
		e.store.Observe(rollout.RestoreZeros(ro, known.Rollout))
	}
	if err != nil {
		e.cleanup.CheckLive(key) // That tries again.
	}
}

// plannerFor returns the planner for an intent. If the config is broken, it has the routers of the last good one. last
// may be nil.
func plannerFor(ro *store.Rollout, in *traffic.Intent, last *store.Applied) plan.Planner {
	planner := ro.Planner(in)
	if ro.ConfigErr != nil && last != nil && last.LastRouters != nil {
		planner.Routers = last.LastRouters
	}
	return planner
}

// lateCallError returns the error for a call that was overtaken by an abort. It ends the controller's reconcile, so
// that this neither scales nor promotes.
func lateCallError(key types.NamespacedName) error {
	err := traffic.RolloutRef(key).Errorf("%w", errAborted).WithHint("this ends by itself")
	return fmt.Errorf("%s %w", holdPrefix, err)
}

// call is one pass of routing a Rollout under its lock, whether the controller or reconcile began it.
type call struct {
	key   types.NamespacedName
	lease *lock.Lease
	log   hclog.Logger
	// ro is the copy of the Rollout that is being routed.
	ro *store.Rollout
	// readErr is why ro could not be compared with the Rollout in the API server.
	readErr error
	// In an abort, client has no rate limit and priority is batch.Urgent.
	client   *kube.Client
	priority batch.Priority
}

// newCall returns a call that holds a lease. The caller sets its Rollout.
func (e *Engine) newCall(key types.NamespacedName, lease *lock.Lease, priority batch.Priority) *call {
	c := &call{key: key, lease: lease, log: logging.Rollout(e.options.Log, key), client: e.client, priority: priority}
	if priority == batch.Urgent {
		c.client = e.client.Urgent()
	}
	return c
}

func (e *Engine) logFor(ctx context.Context, ro *v1alpha1.Rollout) context.Context {
	return hclog.WithContext(ctx, logging.Rollout(e.options.Log, rollout.Key(ro)))
}

// noteCall remembers that the controller has called for a Rollout.
func (e *Engine) noteCall(ro *v1alpha1.Rollout) {
	if _, called := e.hashes.Get(rollout.Key(ro)); !called {
		e.scope.onFirstCall(ro)
		e.hashes.Set(rollout.Key(ro), nil)
	}
}

// beginCall takes the Rollout's lock, and compares the controller's copy, which may be old, with the stored Rollout. It
// fails if that has been deleted or aborted since. Without an error, the caller must unlock.
func (e *Engine) beginCall(ctx context.Context, copied *v1alpha1.Rollout, priority lock.Priority) (*call, error) {
	lease, err := e.lock(ctx, rollout.Key(copied), priority)
	if err != nil {
		return nil, err
	}
	writes := batch.Normal
	if rollout.Aborting(copied) {
		writes = batch.Urgent
	}
	c := e.newCall(rollout.Key(copied), lease, writes)

	stored, err := e.readStored(c.lease.Context, c.client, copied)
	ended := err == nil && (stored.UID != copied.UID || stored.DeletionTimestamp != nil)
	if errors.Is(err, traffic.ErrNotFound) || ended {
		c.lease.Unlock()
		c.log.Debug("ignoring a call, as the Rollout is deleted")
		e.cleanup.CheckLive(c.key)
		return nil, rollout.Ref(copied).Errorf("%w", errDeleted).WithHint("this ends by itself")
	}
	known := e.store.Rollout(c.key) // It has what was read, and still knows of an abort if the read failed.
	knownIsCurrent := known != nil && (err == nil || rollout.Newer(known.Rollout, copied))
	if knownIsCurrent && rollout.Aborted(known.Rollout) && !copied.Status.Abort {
		c.lease.Unlock()
		c.log.Debug("ignoring a call, as the Rollout has been aborted since")
		return nil, lateCallError(c.key)
	}
	c.readErr = err
	c.ro = e.selectObjects(c.lease.Context, c.client, e.store.WithConfig(rollout.RestoreZeros(copied, stored)))
	if err != nil {
		e.cleanup.CheckLive(c.key)
	}
	if err != nil && (known == nil || rollout.Newer(copied, known.Rollout)) {
		e.store.Observe(c.ro.Rollout)
	}
	return c, nil
}

// lock takes the Rollout's lock for a call. In an abort, it gives the plugin's own attempt a moment and then takes
// over, since that may hang on one object. Any other call, and one whose abort is already written, first yields to the
// aborts of other Rollouts.
func (e *Engine) lock(ctx context.Context, key types.NamespacedName, priority lock.Priority) (*lock.Lease, error) {
	if priority == lock.Abort {
		e.locks.Await(ctx, key, priority, abortAttemptWait)
		priority = lock.AbortCall
	}
	if last, current := e.store.Applied(key); priority != lock.AbortCall || current && last.Drained() {
		e.client.Yield(ctx)
	}
	return e.locks.Lock(ctx, key, priority)
}

// refresh is readStored with a short timeout, for work that can go on with the copy that it has.
func (e *Engine) refresh(ctx context.Context, copied *v1alpha1.Rollout) error {
	ctx, cancel := context.WithTimeout(ctx, refreshWait)
	defer cancel()
	_, err := e.readStored(ctx, e.client.Urgent(), copied)
	return err
}

// readStored returns the Rollout as the API server has it. The watch usually has it already. A copy
// with a later version than the watch's may be from before a restore of etcd, so a live read decides.
func (e *Engine) readStored(
	ctx context.Context, client *kube.Client, copied *v1alpha1.Rollout,
) (*v1alpha1.Rollout, error) {
	key, ref := rollout.Key(copied), rollout.Ref(copied)
	if err := client.Watch(ctx, key, ref); err != nil {
		return nil, err
	}
	watched, known := client.WatchedVersion(ref), e.store.Rollout(key)
	upToDate := watched > 0 && known != nil && resource.Version(known.ResourceVersion) == watched
	if upToDate && !rollout.Newer(copied, known.Rollout) {
		return known.Rollout, nil
	}
	stored, err := rollout.Get(ctx, client, key)
	if err != nil {
		return nil, err
	}
	return e.store.Replace(known, stored).Rollout, nil
}
