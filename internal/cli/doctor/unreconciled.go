package doctor

import (
	"context"
	"strconv"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// reconcileGrace outlasts the controller's longest back-off, of 10 s.
const reconcileGrace = 15 * time.Second

// unreconciled names a change that any successful reconcile would have followed, if there is one, and gives its time.
func (e *diagnosis) unreconciled(ctx context.Context) (change string, since time.Time) {
	status := e.ro.Status
	switch {
	case rollout.Condition(e.ro, v1alpha1.InvalidSpec).Status == corev1.ConditionTrue:
		return "", since
	case rollout.Aborted(e.ro) && status.AbortedAt == nil:
		return "it was aborted", e.lastWrite(ctx, "f:status", "f:abort")
	case status.ObservedGeneration != strconv.FormatInt(e.ro.Generation, 10):
		return "its spec changed", e.lastWrite(ctx, "f:spec")
	}
	step := rollout.CurrentStep(e.ro)
	timedPause := step != nil && step.Pause != nil && step.Pause.DurationSeconds() > 0
	if !timedPause || e.ro.Spec.Paused {
		return "", since
	}
	if len(status.PauseConditions) != 1 || status.PauseConditions[0].Reason != v1alpha1.PauseReasonCanaryPauseStep {
		return "", since
	}
	end := status.PauseConditions[0].StartTime.Add(time.Duration(step.Pause.DurationSeconds()) * time.Second)
	if time.Now().Before(end) {
		return "", since
	}
	return "its pause ended", end
}

// lastWrite returns when a manager of the fields at path last wrote the Rollout, which is no earlier than their last
// change. It returns the present time if that is unknown, or if the Rollout has changed since it was read.
func (e *diagnosis) lastWrite(ctx context.Context, path ...string) time.Time {
	stored, _ := e.Client.Get(ctx, rollout.Ref(e.ro)) // A list leaves out the managers.
	last := kube.LastWriteTime(stored, path...)
	if last.IsZero() || resource.String(stored, "metadata", "resourceVersion") != e.ro.ResourceVersion {
		return time.Now()
	}
	return last
}
