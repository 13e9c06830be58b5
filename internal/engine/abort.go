package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/abort"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// scanWait is how long an abort waits to learn of objects that its config does not name.
	scanWait = 2 * time.Second
	// selectWait is how long an abort waits for its label selectors' lists, if it knows what they matched last.
	selectWait = 250 * time.Millisecond
	// subsetDelay is how long after an abort's decreases the canary's subset is pointed at stable's pods. Proxies have
	// seen the decreases by then.
	subsetDelay = time.Second
)

// errAborted marks a call whose copy of the Rollout is older than its abort.
var errAborted = errors.New("it has been aborted since the controller read it")

// applyAbort writes an abort, or a return to stable, on every object that may have the Rollout's traffic.
func (e *Engine) applyAbort(c *call, applied, last *store.Applied, options apply.Options) apply.Result {
	recorded := func(ctx context.Context) ([]traffic.Ref, error) {
		ctx, cancel := context.WithTimeout(ctx, scanWait)
		defer cancel()
		err := e.inventory.Scan(ctx, c.key.Namespace)
		return slices.Collect(maps.Keys(e.inventory.Objects(c.key))), err
	}
	drainedBefore := last.Drained() && last.Planner.Intent.Aborting && time.Since(last.WrittenAt) >= subsetDelay
	options.DecreaseOnly = applied.Trigger != store.Call && applied.Planner.Intent.AtRest() && !drainedBefore
	return abort.Apply(c.lease.WithoutDeadline, e.applier(c.client, c.key), abort.Request{
		Rollout: c.ro, Planner: applied.Planner, LastRouters: last.LastRouters, Recorded: recorded, Options: options,
		FromController: applied.Trigger == store.Call,
	})
}

// selectObjects returns the Rollout with its label selectors evaluated. An abort does not wait for a slow list, and
// uses the objects that were routed last instead.
func (e *Engine) selectObjects(ctx context.Context, client *kube.Client, ro *store.Rollout) *store.Rollout {
	if last, _ := e.store.Applied(ro.Key()); rollout.Aborting(ro.Rollout) && last != nil && last.LastRouters != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, selectWait)
		defer cancel()
	}
	return ro.Select(ctx, client.Watching(ro.Key()))
}

// abortWeight returns the weight to write in an abort: the controller's, or less if stable's pods can carry more. The
// controller asks for more than 0 with dynamicStableScale. With minPodsPerReplicaSet, or in a return to the stable
// revision, its weight may never reach 0.
func (e *Engine) abortWeight(c *call, weight int64) int64 {
	if weight == 0 {
		return 0
	}
	ro := c.ro.Rollout
	pods, err := e.cachedReplicaSets(c.client, c.ro).Revisions(c.lease.Context, ro)
	if err != nil {
		return weight
	}
	if ro.Status.Abort && slices.ContainsFunc(c.ro.Config.Refs(ro), traffic.Ref.SelectsPods) {
		pods.Routed = pods.Canary // This call moves the subset there, and the controller removes a former canary.
	}
	lowest := c.ro.Config.LowestWeight(ro, pods)
	if rollout.AbortOverflows(ro) {
		return lowest // Before v1.11 the controller then calls however few pods stable has.
	}
	return min(weight, lowest)
}

// startAbortClock notes when an abort is first seen, for the metrics of its duration. before may be nil.
func (e *Engine) startAbortClock(before, latest *store.Rollout) {
	switch {
	case !rollout.Aborted(latest.Rollout):
		e.abortsBegun.Take(latest.Key())
	case before == nil && rollout.Weights(latest.Rollout).Canary.Weight > 0,
		before != nil && !rollout.Aborted(before.Rollout):
		e.abortsBegun.Set(latest.Key(), time.Now())
	}
}

// stopAbortClock records an abort's duration in the metrics, once a result leaves the canary no traffic.
func (e *Engine) stopAbortClock(applied *store.Applied) {
	if !applied.Drained() || !applied.Planner.Intent.Aborting {
		return
	}
	key := applied.Rollout.Key()
	begun, running := e.abortsBegun.Take(key)
	if running {
		metrics.AbortDuration.Observe(time.Since(begun).Seconds())
		metrics.LastAbortDuration.WithLabelValues(key.Namespace, key.Name).Set(time.Since(begun).Seconds())
	}
}
