package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/lock"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// SetWeight brings every routed object in line with the Rollout. An error ends
// the controller's whole reconcile, so there is none when that reconcile would abort.
func (e *Engine) SetWeight(
	ctx context.Context, ro *v1alpha1.Rollout, weight int32, experiments []v1alpha1.WeightDestination,
) error {
	e.noteCall(ro)
	asked := request{Request: rollout.NewRequest(ro, weight, experiments)}
	e.hashes.Update(rollout.Key(ro), func(kept **traffic.Pair) { asked.Hashes, *kept = *kept, nil })
	priority := lock.Call
	if rollout.Aborting(ro) {
		priority = lock.Abort
	}
	c, err := e.beginCall(e.logFor(ctx, ro), ro, priority)
	if err != nil {
		return err
	}
	defer c.lease.Unlock()

	last := e.store.Begin(c.ro)
	applied := e.route(c, asked, last)
	e.publish(c, applied)
	// Success would let the controller go on with a spec that a revert or a pause has replaced meanwhile.
	if e.waitOutHold(c, applied) && !e.specChanged(c) {
		applied = e.route(c, asked, applied)
		e.publish(c, applied)
	}
	e.albStatus.RefreshSoon(c.key)
	e.cleanup.Check(c.key)
	e.enqueue(c.key, callDelay) // The controller may have called with an old copy, and not call again.
	e.checkRollout(c, last)

	err = e.setWeightError(c, applied)
	c.log.Debug("SetWeight", "weight", weight, "aborting", rollout.Aborting(ro), "error", err)
	return err
}

// checkRollout runs the checks of the Rollout itself, once for each revision and spec of an update.
// It follows the writes, so its reads delay none.
func (e *Engine) checkRollout(c *call, last *store.Applied) {
	ro, before := c.ro.Rollout, last.Rollout
	checked := before != nil && !rollout.Promoted(before.Rollout) &&
		before.Generation == ro.Generation && before.Status.CurrentPodHash == ro.Status.CurrentPodHash
	if !checked && !rollout.Promoted(ro) && !rollout.Aborting(ro) {
		e.status.Warn(c.key, c.ro.Config.Warnings(c.lease.Context, traffic.ReaderFunc(c.client.GetCached), ro)...)
	}
}

// setWeightError returns what SetWeight tells the controller of a result: its error, its hold, or nil.
func (e *Engine) setWeightError(c *call, applied *store.Applied) error {
	var err error
	switch {
	case c.lease.Preempted():
		e.checkDriftAfter(c.key, 0) // A write that was in flight may have followed the abort's read.
		return lateCallError(c.key)
	case applied.Err != nil:
		metrics.Errors.WithLabelValues("SetWeight").Inc()
		err = applied.Err
	case applied.Wait != nil && applied.Wait.Hold:
		err = fmt.Errorf("%s %w", holdPrefix, applied.Wait)
	default:
		return nil
	}
	if !e.controllerWillAbort(c, applied) {
		return err
	}
	c.log.Debug("reporting success, so that the controller can go on with an abort")
	e.status.Warn(c.key, err)
	return nil
}

// route plans and writes a request, and returns the result with any wait that follows from it. Only the wait after a
// promotion is decided before the write.
func (e *Engine) route(c *call, asked request, last *store.Applied) *store.Applied {
	applied := &store.Applied{Rollout: c.ro, Trigger: asked.trigger}
	applied.Requested = min(max(asked.Weight, 0), rollout.MaxWeight(c.ro.Rollout))
	if c.ro.ConfigErr != nil && last.LastRouters == nil && !rollout.Aborting(c.ro.Rollout) {
		applied.Err = c.ro.ConfigErr
		applied.SetResult(apply.Result{}, last)
		return applied
	}
	completed, intentErr := e.completeRequest(c, asked.Request)
	applied.Planner = plannerFor(c.ro, rollout.IntentFor(c.ro.Rollout, completed), last)
	warnings, refusal := applied.Planner.Refusals()
	e.status.Warn(c.key, warnings...)

	options := apply.Options{First: last.LastFailedIncrease, Priority: c.priority}
	options.Deadline, _ = c.lease.Context.Deadline()
	if asked.Aborting {
		e.status.Warn(c.key, c.ro.ConfigErr, intentErr, refusal)
		applied.SetResult(e.applyAbort(c, applied, last, options), last)
		e.verifications.CancelPromotion(c.key)
	} else {
		applied.Err = traffic.Join(c.ro.ConfigErr, intentErr, refusal)
		options.DecreaseOnly = applied.Err != nil
		ops := apply.RouteOps(applied.Planner)
		applied.Wait = e.deferReturnToStable(c, applied.Planner, ops, last)
		applied.SetResult(e.applyWithinPods(c, completed, applied, ops, options), last)
	}
	if applied.Err != nil || applied.Wait != nil || c.lease.Preempted() {
		return applied
	}
	scaleDown := e.nextScaleDown(applied, last)
	applied.Verification = e.verifyWeights(c, applied, scaleDown != nil && !abortStepsDown(applied.Planner.Intent))
	if scaleDown != nil {
		applied.Wait = e.holdScaleDown(c, applied, *scaleDown)
	}
	if asked.trigger != store.Call || applied.Wait == nil {
		applied.Wait = cmp.Or(e.awaitStable(c, asked, applied, last), applied.Wait)
	}
	if asked.trigger == store.Call && applied.Wait == nil {
		applied.Wait = e.holdMetadata(c, last)
	}
	return applied
}

// publish reports a result's writes, and hands it to the reconcilers unless more urgent work has taken over.
func (e *Engine) publish(c *call, applied *store.Applied) {
	e.status.RecordWrites(applied)
	for _, entry := range applied.Result.Entries {
		if entry.Action != apply.Unchanged && entry.Action != apply.Skipped && !entry.Written.IsZero() {
			e.inventory.Add(c.key, entry.Ref, c.ro.UID)
		}
	}
	e.replaceResult(c, applied)
	e.checkWatches(c.key)
}

// checkWatches warns of routed objects that RBAC does not let the plugin watch, or compare with other namespaces'.
func (e *Engine) checkWatches(key types.NamespacedName) {
	if applied, _ := e.store.Applied(key); applied != nil && applied.Err == nil {
		for _, entry := range applied.Result.Entries {
			e.status.Warn(key, e.client.CheckWatch(entry.Ref))
			if all := traffic.Every(entry.Kind, ""); slices.Contains(applied.Result.Read, all) && e.client.Denied(all) {
				e.status.Warn(key, entry.Errorf("the checks compare it only with those in its own namespace").
					WithHint("%s in all namespaces", entry.Kind.GrantToRead()))
			}
		}
	}
}

// replaceResult stores a result if the call still holds the lock, and ends the watches that it no longer needs.
func (e *Engine) replaceResult(c *call, applied *store.Applied) {
	c.lease.IfHeld(func() {
		e.store.Publish(applied)
		e.status.RecordResult(applied)
		e.stopAbortClock(applied)
		if applied.Aborting() {
			e.faults.AddAfter(c.key, faultsDelay)
		}
		if !applied.Done() || applied.Planner.Intent.Hashes == nil {
			return // It may not have read all that it will.
		}
		watched := append(slices.Concat(applied.Result.Read, c.ro.Lists()), traffic.RolloutRef(c.key))
		if in := applied.Planner.Intent; !in.Promoted || in.Aborting {
			for _, hash := range []string{c.ro.Status.StableRS, c.ro.Status.CurrentPodHash} {
				watched = append(watched, rollout.ReplicaSetRef(c.ro.Rollout, hash))
			}
			for _, name := range []string{in.Services.Stable, in.Services.Canary, in.PingPong.Canary} {
				watched = append(watched, in.Ref(service.Kind, name))
			}
		}
		e.client.Retain(c.key, watched...)
	})
}
