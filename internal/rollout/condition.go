package rollout

import (
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

// TrafficRouted is the type of Lanekeeper's condition on a Rollout.
const TrafficRouted v1alpha1.RolloutConditionType = "TrafficRouted"

// The reasons of the TrafficRouted condition.
const (
	ReasonRouted     = "Routed"
	ReasonVerified   = "Verified"
	ReasonUnverified = "Unverified"
	ReasonResumed    = "Resumed"

	ReasonVerifying = "Verifying"

	ReasonRoutingFailed    = "RoutingFailed"
	ReasonRejected         = "Rejected"
	ReasonAwaitingMetadata = "AwaitingMetadata"
	ReasonAwaitingWeights  = "AwaitingWeights"
	ReasonAwaitingTargets  = "AwaitingTargets"

	ReasonAwaitingCanaryPods = "AwaitingCanaryPods"
	ReasonAwaitingStablePods = "AwaitingStablePods"
)

// IsHold reports whether a reason is that of a wait that ends by itself.
func IsHold(reason string) bool {
	holds := []string{ReasonAwaitingMetadata, ReasonAwaitingWeights, ReasonAwaitingTargets, ReasonAwaitingCanaryPods}
	return slices.Contains(holds, reason)
}

// Condition returns the condition of this type, or an empty one.
func Condition(ro *v1alpha1.Rollout, kind v1alpha1.RolloutConditionType) v1alpha1.RolloutCondition {
	for _, condition := range ro.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return v1alpha1.RolloutCondition{}
}

// RemoveCondition takes Lanekeeper's condition out of a status.
func RemoveCondition(ro *v1alpha1.Rollout) {
	ours := func(condition v1alpha1.RolloutCondition) bool { return condition.Type == TrafficRouted }
	ro.Status.Conditions = slices.DeleteFunc(ro.Status.Conditions, ours)
}

// SetCondition replaces the condition of the same type, or appends it.
func SetCondition(ro *v1alpha1.Rollout, condition v1alpha1.RolloutCondition) {
	for i := range ro.Status.Conditions {
		if ro.Status.Conditions[i].Type == condition.Type {
			ro.Status.Conditions[i] = condition
			return
		}
	}
	ro.Status.Conditions = append(ro.Status.Conditions, condition)
}
