package rollout

import (
	"math"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"
)

// Replicas is spec.replicas, of a stored Rollout or one that has been through RestoreZeros.
func Replicas(ro *v1alpha1.Rollout) int64 { return int64(ptr.Deref(ro.Spec.Replicas, 1)) }

// CanaryReplicas is how many pods the controller wants the canary to have at the current step.
func CanaryReplicas(ro *v1alpha1.Rollout) int64 {
	if ro.Status.PromoteFull || CurrentStep(ro) == nil {
		return Replicas(ro)
	}
	weight := int64(WeightAtStep(ro))
	for _, step := range slices.Backward(Canary(ro).Steps[:StepIndex(ro)+1]) {
		scale := step.SetCanaryScale
		if scale == nil {
			continue
		}
		if scale.Replicas != nil && !scale.MatchTrafficWeight {
			if Canary(ro).DynamicStableScale {
				return atLeastMinPods(ro, int64(*scale.Replicas))
			}
			return int64(*scale.Replicas)
		}
		if scale.Weight != nil && !scale.MatchTrafficWeight {
			weight = int64(*scale.Weight)
		}
		break
	}
	return replicasFor(ro, weight)
}

// replicasFor is how many pods the controller gives a revision that has this weight.
func replicasFor(ro *v1alpha1.Rollout, weight int64) int64 {
	return atLeastMinPods(ro, (weight*Replicas(ro)+MaxWeight(ro)-1)/MaxWeight(ro))
}

func atLeastMinPods(ro *v1alpha1.Rollout, pods int64) int64 {
	if pods <= 0 {
		return 0
	}
	return max(pods, min(int64(ptr.Deref(Canary(ro).MinPodsPerReplicaSet, 0)), Replicas(ro)))
}

// DesiredWeight returns the weight that the controller works out for a reconcile. In an abort or a return to stable it
// returns the final 0, though with dynamicStableScale the controller gets there in steps.
func DesiredWeight(ro *v1alpha1.Rollout, pods Revisions) int64 {
	switch {
	case Promoted(ro) || ro.Status.Abort || pods.Canary.Available == 0:
		return 0
	case ro.Status.PromoteFull && Canary(ro).DynamicStableScale:
		return min(MaxWeight(ro), MaxWeight(ro)*pods.Canary.Available/max(1, Replicas(ro)))
	case ro.Status.PromoteFull:
		return int64(Weights(ro).Canary.Weight) // A full promotion leaves the weight until it is complete.
	case !atDesiredReplicas(ro, pods):
		return weightBefore(ro)
	}
	return int64(WeightAtStep(ro))
}

// atDesiredReplicas reports whether the ReplicaSets are as the current step needs them.
func atDesiredReplicas(ro *v1alpha1.Rollout, pods Revisions) bool {
	wanted := CanaryReplicas(ro)
	canaryReady := pods.Canary.Desired == wanted && pods.Canary.Available == wanted
	if needed, isSet := progressThreshold(ro, wanted); isSet {
		canaryReady = pods.Canary.Available >= needed
	}
	stableCreated := pods.Stable.Desired == Replicas(ro) && pods.Stable.Created == Replicas(ro)
	return canaryReady && (stableCreated || Canary(ro).DynamicStableScale)
}

// ControllerCalls reports whether the controller would call the routers for this weight. It does not while stable has
// too few available pods for the remaining traffic, though the steps go on.
func ControllerCalls(ro *v1alpha1.Rollout, stable Pods, weight int64) bool {
	wanted := (MaxWeight(ro) - weight) * Replicas(ro) / MaxWeight(ro)
	needed, _ := progressThreshold(ro, wanted)
	return stable.Available >= min(wanted, needed)
}

// progressThreshold returns how many of the wanted pods replicaProgressThreshold asks for, or all if it is not set.
func progressThreshold(ro *v1alpha1.Rollout, wanted int64) (needed int64, isSet bool) {
	given := Canary(ro).ReplicaProgressThreshold
	switch {
	case given == nil || given.Value < 0:
		return wanted, false
	case given.Type == v1alpha1.ProgressTypePercentage:
		return (int64(given.Value)*wanted + 99) / 100, true
	}
	return int64(given.Value), true
}

// weightBefore returns the weight of the last setWeight step before the current step, even of one that was skipped.
func weightBefore(ro *v1alpha1.Rollout) (before int64) {
	steps := Canary(ro).Steps
	for _, step := range steps[:min(StepIndex(ro), len(steps))] {
		if weight, ok := StepWeight(&step); ok {
			before = weight
		}
	}
	return before
}

// PodsConfirmed reports whether the controller asks for this weight only once the
// canary has its pods. Until then it asks for that of the step before.
func PodsConfirmed(ro *v1alpha1.Rollout, weight int64) bool {
	return !ro.Status.PromoteFull && weight != weightBefore(ro)
}

// CanaryLimit returns the most weight that the canary's available pods can carry, which is their share of
// spec.replicas: one pod of ten allows 10 of 100. That matters after a rollback within rollbackWindow, where the
// controller skips the steps and asks for the last one's weight.
//
// short is false when the canary has the pods that the controller wants, however few setCanaryScale makes those, or
// meets replicaProgressThreshold. It may then have any weight.
func CanaryLimit(ro *v1alpha1.Rollout, canary Pods) (limit int64, short bool) {
	wanted := CanaryReplicas(ro)
	needed, _ := progressThreshold(ro, wanted)
	if canary.Available >= min(wanted, needed) || Replicas(ro) == 0 {
		return MaxWeight(ro), false
	}
	return canary.Available * MaxWeight(ro) / Replicas(ro), true
}

// AbortStalls reports whether an abort with dynamicStableScale is stuck: stable has the pods for its weight, and gets
// no more. The controller grows stable only as the canary shrinks, and abortScaleDownDelaySeconds or
// minPodsPerReplicaSet keeps the canary's pods.
func AbortStalls(ro *v1alpha1.Rollout, pods Revisions) bool {
	strategy, routed := Canary(ro), Weights(ro)
	if !abortsInSteps(ro) {
		return false
	}
	// From v1.11 a delay stalls no abort. Scaling stable up at once is still right, and needs no more pods at the peak.
	keepsPods := ptr.Deref(strategy.AbortScaleDownDelaySeconds, 0) > 0 ||
		pods.Canary.Desired <= int64(ptr.Deref(strategy.MinPodsPerReplicaSet, 0))
	hasShare := pods.Stable.Available >= max(1, replicasFor(ro, int64(routed.Stable.Weight)))
	return keepsPods && hasShare && pods.Stable.Available < Replicas(ro)
}

// AbortOverflows reports whether the controller cannot work out the next weight of an abort with dynamicStableScale.
// It multiplies maxTrafficWeight by a number of pods as an int32, and past that it stops lowering the weight.
func AbortOverflows(ro *v1alpha1.Rollout) bool {
	return abortsInSteps(ro) && Weights(ro).Canary.Weight > 0 && MaxWeight(ro)*Replicas(ro) > math.MaxInt32
}

// abortsInSteps reports whether the current revision is aborted and gives its weight back as stable grows.
func abortsInSteps(ro *v1alpha1.Rollout) bool {
	return Aborted(ro) && Canary(ro).DynamicStableScale && Weights(ro).Canary.PodTemplateHash == ro.Status.CurrentPodHash
}
