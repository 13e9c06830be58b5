package health

import (
	"context"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// AbortGrace is how long the plugin gets to write an abort before traffic on the canary is a fault.
const AbortGrace = 5 * time.Second

// AbortTime returns when a Rollout was aborted, or zero if it is not or that is unknown. live must not be a cache.
//
// The controller sets status.abortedAt together with an abort of its own. After anyone else's, it does so only once a
// reconcile has succeeded, which may be never. Until then the time comes from managedFields.
func AbortTime(ctx context.Context, live traffic.Reader, ro *v1alpha1.Rollout) time.Time {
	switch {
	case !rollout.Aborted(ro):
		return time.Time{}
	case ro.Status.AbortedAt != nil:
		return ro.Status.AbortedAt.Time
	}
	stored, _ := live.Get(ctx, rollout.Ref(ro)) // A failed read gives no time, and so no grace.
	return kube.LastWriteTime(stored, "f:status", "f:abort")
}

// withinAbortGrace reports whether the plugin may still be writing an abort. A fault such as a dead controller
// rules that out. A time far in the future comes from a wrong clock, and must not prolong the grace.
func (e *evaluation) withinAbortGrace() bool {
	return time.Since(e.AbortedAt).Abs() < AbortGrace && !e.Outside.Has(Fault)
}
