package rollout

import (
	"math"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// defaultScaleDownDelay is the controller's scaleDownDelaySeconds and abortScaleDownDelaySeconds.
const defaultScaleDownDelay = 30

// Never is the delay of pods that the controller leaves running.
const Never = time.Duration(math.MaxInt64)

// ScaleDownDelay is how long the controller keeps other revisions' pods once the Rollout is promoted.
func ScaleDownDelay(ro *v1alpha1.Rollout) time.Duration {
	if Canary(ro).DynamicStableScale {
		return 0
	}
	return time.Duration(ptr.Deref(Canary(ro).ScaleDownDelaySeconds, defaultScaleDownDelay)) * time.Second
}

// StableScaleDown returns how soon the controller removes pods of stable once an intent is routed.
func StableScaleDown(ro *v1alpha1.Rollout, in *traffic.Intent) time.Duration {
	share := in.Max - in.Weight
	for _, experiment := range in.Experiments {
		share -= experiment.Weight
	}
	switch {
	case in.Promoted || in.Aborting:
	case Canary(ro).DynamicStableScale && replicasFor(ro, share) < replicasFor(ro, int64(Weights(ro).Stable.Weight)):
		return 0
	case in.Weight == in.Max && CurrentStep(ro) == nil: // The promotion follows.
		return ScaleDownDelay(ro)
	}
	return Never
}

// CanaryScaleDown returns how soon the controller removes pods of the canary once it has been given a weight.
func CanaryScaleDown(ro *v1alpha1.Rollout, weight int64) time.Duration {
	delay := Canary(ro).AbortScaleDownDelaySeconds
	switch {
	case Promoted(ro):
		return Never
	case !ro.Status.Abort && CanaryReplicas(ro) < int64(ro.Status.UpdatedReplicas):
		return 0
	case !ro.Status.Abort, weight > 0 && weight >= int64(Weights(ro).Canary.Weight):
		return Never
	case Canary(ro).DynamicStableScale && ptr.Deref(delay, 0) == 0:
		return 0
	case delay != nil && *delay == 0:
		return Never
	}
	return time.Duration(ptr.Deref(delay, defaultScaleDownDelay)) * time.Second
}

// OldRevision returns a revision that keeps its pods only because status.canary.weights names it, and how soon the
// controller removes them once the intent is routed. If there is none, the delay is Never.
func OldRevision(ro *v1alpha1.Rollout, in *traffic.Intent) (old v1alpha1.WeightDestination, delay time.Duration) {
	for _, destination := range []v1alpha1.WeightDestination{Weights(ro).Stable, Weights(ro).Canary} {
		hash := destination.PodTemplateHash
		isOld := hash != "" && hash != ro.Status.StableRS && hash != ro.Status.CurrentPodHash
		keepsWeight := in.Weight > 0 && (in.Hashes == nil || in.Hashes.Canary == hash)
		if isOld && !keepsWeight && destination.Weight >= old.Weight {
			old = destination
		}
	}
	switch {
	case old.PodTemplateHash == "":
		return old, Never
	case Promoted(ro):
		return old, ScaleDownDelay(ro)
	}
	return old, 0
}
