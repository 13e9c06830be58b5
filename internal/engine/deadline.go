package engine

import (
	"context"
	"strconv"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// enforceDeadline aborts or fails an update that routing has blocked for progressDeadlineSeconds. The controller never
// would, as it checks the deadline only in a reconcile whose routing has succeeded.
func (e *Engine) enforceDeadline(ctx context.Context, ro *store.Rollout, last *store.Applied) error {
	deadline, stopped := rollout.RoutingDeadline(ro.Rollout)
	stillBlocked := last.Err != nil || last.Verifying() || last.Awaits(rollout.ReasonAwaitingWeights)
	if !stopped || !stillBlocked {
		return nil
	}
	if wait := time.Until(deadline); wait > 0 {
		e.enqueue(ro.Key(), wait)
		return nil
	}
	client := e.client.Background()
	// The controller erases the abort of a rollback within rollbackWindow, and would then promote it.
	inWindow, err := rollout.ReplicaSets{Reader: client, Selector: client}.WithinRollbackWindow(ctx, ro.Rollout)
	if err != nil {
		return err
	}
	var ended error
	err = client.UpdateRolloutStatus(ctx, ro.Key(), func(stored *v1alpha1.Rollout) error {
		ended = nil
		if stored.ResourceVersion != ro.ResourceVersion { // A later version brings another reconcile.
			return nil
		}
		outcome := "has failed"
		if stored.Spec.ProgressDeadlineAbort && !inWindow {
			outcome = "is aborted"
			rollout.SetAbort(stored)
		} else {
			rollout.SetTimedOut(stored, rollout.Condition(stored, rollout.TrafficRouted).Message)
			stored.Status.ObservedGeneration = strconv.FormatInt(stored.Generation, 10) // Tools trust no phase without it.
		}
		ended = rollout.Ref(stored).Errorf("routing has stopped its update past the progress deadline, so it %s", outcome).
			WithHint("correct what the earlier Warnings name")
		return nil
	})
	if err == nil {
		e.status.Warn(ro.Key(), ended)
	}
	return err
}
