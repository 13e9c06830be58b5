package rollout

import (
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// reasonTimedOut is the controller's reason for a Progressing condition past its deadline.
const reasonTimedOut = "ProgressDeadlineExceeded"

// ProgressDeadline returns when the controller will mark the update as failed, and false while that clock is stopped.
func ProgressDeadline(ro *v1alpha1.Rollout) (time.Time, bool) {
	step := ptr.Deref(CurrentStep(ro), v1alpha1.CanaryStep{})
	waits := step.Pause != nil || step.Analysis != nil || step.Experiment != nil
	return Condition(ro, v1alpha1.RolloutProgressing).LastUpdateTime.Add(progressLimit(ro)), progressing(ro) && !waits
}

// RoutingDeadline returns when an update that routing has stopped counts as failed, and false if routing has not
// stopped it. The controller checks its own deadline only after routing has succeeded. A routing failure counts at any
// step, and an unverified weight only at a step that has a progress deadline.
func RoutingDeadline(ro *v1alpha1.Rollout) (time.Time, bool) {
	deadline, running := ProgressDeadline(ro)
	routed := Condition(ro, TrafficRouted)
	unverified := slices.Contains([]string{ReasonRejected, ReasonVerifying, ReasonAwaitingWeights}, routed.Reason)
	stopped := routed.Reason == ReasonRoutingFailed && progressing(ro) || unverified && running
	deadline = slices.MaxFunc([]time.Time{deadline, routed.LastTransitionTime.Add(progressLimit(ro))}, time.Time.Compare)
	return deadline, stopped && Condition(ro, v1alpha1.RolloutProgressing).Reason != reasonTimedOut
}

func progressLimit(ro *v1alpha1.Rollout) time.Duration {
	return time.Duration(ptr.Deref(ro.Spec.ProgressDeadlineSeconds, 600)) * time.Second
}

// progressing reports whether an update is under way, and neither paused nor aborted.
func progressing(ro *v1alpha1.Rollout) bool {
	progress := Condition(ro, v1alpha1.RolloutProgressing)
	stopped := progress.Type == "" || progress.Reason == "RolloutAborted" || progress.Reason == "RolloutPaused"
	return !Promoted(ro) && !ro.Status.Abort && !stopped
}

// SetTimedOut gives a Rollout the status that the controller gives one past its progress deadline.
func SetTimedOut(ro *v1alpha1.Rollout, message string) {
	now := metav1.Now().Rfc3339Copy()
	SetCondition(ro, v1alpha1.RolloutCondition{
		Type: v1alpha1.RolloutProgressing, Status: corev1.ConditionFalse, Reason: reasonTimedOut, Message: message,
		LastUpdateTime: now, LastTransitionTime: now,
	})
	ro.Status.Phase, ro.Status.Message = v1alpha1.RolloutPhaseDegraded, reasonTimedOut+": "+message
}
