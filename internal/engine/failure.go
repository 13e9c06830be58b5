package engine

import (
	"context"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// cacheLag is how long the controller's own cache may take to show a failed run.
	cacheLag = time.Second
	// afterFailureTimeout bounds the reads that follow a failure, since the call's own deadline may be what ran out.
	afterFailureTimeout = 5 * time.Second
)

// failedRun is an analysis or experiment, and when it was first seen to have failed.
type failedRun struct {
	traffic.Ref
	seenAt time.Time
}

// controllerWillAbort reports whether the controller is about to abort, or to take an abort further, so that a
// SetWeight that failed or holds must report success all the same. The controller aborts for a failed analysis only
// after routing has succeeded, so an error would keep a failed canary serving.
func (e *Engine) controllerWillAbort(c *call, applied *store.Applied) bool {
	ro := c.ro.Rollout
	if rollout.Aborting(ro) {
		// Success is safe while the weight does not go down, as the canary keeps its pods. It lets stable be scaled up.
		in := applied.Planner.Intent
		highest := max(int64(rollout.Weights(ro).Canary.Weight), applied.Result.CanaryWeight(in.Max))
		weightStays := in.Weight > 0 && applied.Requested >= highest
		return weightStays && applied.Err != nil
	}
	ctx, cancel := context.WithTimeout(c.lease.WithoutDeadline, afterFailureTimeout)
	defer cancel()
	return e.analysisFailed(ctx, ro, applied.Requested == rollout.MaxWeight(ro))
}

// analysisFailed reports whether an analysis or experiment has failed, so that the controller will abort the Rollout if
// this reconcile goes on. full says that the canary is at its highest weight.
func (e *Engine) analysisFailed(ctx context.Context, ro *v1alpha1.Rollout, full bool) bool {
	for _, check := range rollout.AnalysisRefs(ro) {
		if check.Starting() {
			continue
		}
		run, _ := e.client.Get(ctx, check.Ref) // What cannot be read has not been seen to fail.
		if phase := rollout.Phase(run); phase != v1alpha1.AnalysisPhaseFailed && phase != v1alpha1.AnalysisPhaseError {
			continue
		}
		failed, _ := e.failedRuns.Get(rollout.Key(ro))
		if failed.Ref != check.Ref {
			failed = failedRun{check.Ref, time.Now()}
			e.failedRuns.Set(rollout.Key(ro), failed)
		}
		// At full weight, a controller that has not seen the failure would promote.
		seenFor := time.Since(failed.seenAt)
		ended, err := time.Parse(time.RFC3339, resource.String(run, "status", "completedAt"))
		endedLongAgo := err == nil && time.Since(ended) > time.Second+cacheLag
		return !full || seenFor > cacheLag || endedLongAgo
	}
	return false
}
