package engine

import (
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// applyWithinPods writes a planner's changes, and keeps the canary's weight from
// increasing past what its available pods can carry. It sets the result's Planner and Wait.
//
// The controller itself asks for more than that after a rollback within
// rollbackWindow, whose steps it skips. Pods are read only when a weight would increase.
func (e *Engine) applyWithinPods(
	c *call, asked rollout.Request, applied *store.Applied, ops []apply.Op, options apply.Options,
) apply.Result {
	ro, in, applier := c.ro.Rollout, applied.Planner.Intent, e.applier(c.client, c.key)
	if in.Weight == 0 || rollout.PodsConfirmed(ro, in.Weight) || applied.Wait != nil {
		return applier.Apply(c.lease.WithoutDeadline, ops, options)
	}
	var limited *traffic.Intent
	var readErr error
	options.MayIncrease = func() bool {
		limited, applied.Wait, readErr = e.limitToPods(c, asked)
		return limited == nil && readErr == nil
	}
	// A live weight that is left over from another revision says nothing of what these pods can carry.
	var result apply.Result
	anotherRevision := rollout.Weights(ro).Canary.PodTemplateHash != ro.Status.CurrentPodHash
	if anotherRevision {
		limited, applied.Wait, readErr = e.limitToPods(c, asked)
	}
	if limited == nil {
		result = applier.Apply(c.lease.WithoutDeadline, ops, options)
	}
	applied.Err = traffic.Join(applied.Err, readErr)
	if limited == nil {
		return result
	}
	if anotherRevision && c.stableCanTakeTraffic() {
		limited = limited.AtLimit()
	}
	applied.Planner.Intent, options.MayIncrease = limited, nil
	return result.Then(applier.Apply(c.lease.WithoutDeadline, apply.RouteOps(applied.Planner), options))
}

// limitToPods returns an intent whose weight is capped at what the canary's available pods can carry, and the wait that
// explains it. Both are nil if no cap is needed.
func (e *Engine) limitToPods(c *call, asked rollout.Request) (*traffic.Intent, *store.Wait, error) {
	ro := c.ro.Rollout
	pods, err := c.replicaSets().Pods(c.lease.Context, ro, ro.Status.CurrentPodHash)
	limit, short := rollout.CanaryLimit(ro, pods)
	if err != nil || !short || limit >= asked.Weight {
		return nil, nil, err
	}
	c.log.Debug("limiting the weight to the canary's pods", "available", pods.Available, "limit", limit)
	cause := fmt.Errorf("the canary has %d of %d available pods, so its weight does not increase past %d",
		pods.Available, rollout.CanaryReplicas(ro), limit)
	wait := &store.Wait{Reason: rollout.ReasonAwaitingCanaryPods, Message: fmt.Sprintf("%s: %v", rollout.Ref(ro), cause)}

	// Success lets the controller shrink stable as if the weight had moved. But it must first create the canary's pods.
	if rollout.Canary(ro).DynamicStableScale && pods.Desired >= rollout.CanaryReplicas(ro) {
		h := hold{
			reason: wait.Reason, what: "the scale-down of stable", cause: cause, limit: e.options.HoldLimit,
			since: rollout.Condition(ro, v1alpha1.RolloutProgressing).LastUpdateTime.Time,
		}
		if deadline, running := rollout.ProgressDeadline(ro); running {
			h.limit = min(h.limit, deadline.Sub(h.since))
		}
		wait = e.waitFor(c, h)
		if wait == nil {
			return nil, nil, nil // Stable is about to shrink, so the traffic has to leave it.
		}
	}
	asked.IncreaseLimit = &limit
	return rollout.IntentFor(ro, asked), wait, nil
}

func (c *call) stableCanTakeTraffic() bool {
	stable, err := c.replicaSets().Pods(c.lease.Context, c.ro.Rollout, c.ro.Status.StableRS)
	return err == nil && c.ro.Config.CheckStable(c.ro.Rollout, stable) == nil
}
