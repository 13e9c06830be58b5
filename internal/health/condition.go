package health

import (
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Condition is the TrafficRouted condition without its times.
type Condition struct {
	Status          corev1.ConditionStatus
	Reason, Message string
}

// Routed is the condition when there is nothing to say.
var Routed = Condition{corev1.ConditionTrue, rollout.ReasonRouted, "Traffic is routed as the Rollout asks"}

// StoredCondition is the condition in a Rollout's status, or an empty one.
func StoredCondition(ro *v1alpha1.Rollout) Condition {
	stored := rollout.Condition(ro, rollout.TrafficRouted)
	return Condition{stored.Status, stored.Reason, stored.Message}
}

// conditionOf returns the condition for the worst of the facts. An abort that waits for stable's pods, and so leaves
// traffic on the canary, counts as worse than a fault.
func conditionOf(facts Facts) Condition {
	applied := facts.Applied
	switch {
	case applied == nil:
		return StoredCondition(facts.Rollout)
	case applied.Err != nil:
		return Condition{corev1.ConditionFalse, rollout.ReasonRoutingFailed, applied.Err.Error()}
	case facts.Faults != nil && !applied.Awaits(rollout.ReasonAwaitingStablePods):
		return Condition{corev1.ConditionFalse, rollout.ReasonRoutingFailed, facts.Faults.Error()}
	case applied.Wait != nil:
		return Condition{corev1.ConditionFalse, applied.Wait.Reason, applied.Wait.Message}
	case applied.Verification == nil:
		return Routed
	}
	weight, reason := applied.Requested, applied.Verification.Reason
	switch state := applied.Verification.State; {
	case state == traffic.Verified:
		return Condition{corev1.ConditionTrue, rollout.ReasonVerified, fmt.Sprintf("Weight %d is in effect", weight)}
	case state == traffic.Pending:
		message := fmt.Sprintf("Weight %d is written, and not verified yet", weight)
		return Condition{corev1.ConditionUnknown, rollout.ReasonVerifying, message}
	case state == traffic.Rejected:
		return Condition{corev1.ConditionFalse, rollout.ReasonRejected, fmt.Sprint(reason)}
	case reason != nil: // Otherwise there was no router to ask.
		return Condition{corev1.ConditionTrue, rollout.ReasonUnverified, reason.Error()}
	}
	return Routed
}

// checkCondition adds a finding for the condition. That comes from the plugin, which alone sees AWS and refused writes.
func (e *evaluation) checkCondition() {
	ro, reason, blocked := e.Rollout, e.Condition.Reason, e.Condition.Status == corev1.ConditionFalse
	report := func(level Level, check, remedy string) {
		e.Findings = append(e.Findings, Finding{
			Level: level, Check: check, Message: e.Condition.Message, Remedy: remedy, Hold: check == "hold",
			Reason: reason, Since: rollout.Condition(ro, rollout.TrafficRouted).LastTransitionTime.UTC(),
		})
	}
	stepWeight, isWeightStep := rollout.StepWeight(rollout.CurrentStep(ro))
	weights := rollout.Weights(ro)
	unverified := stepWeight == int64(weights.Canary.Weight) && !ptr.Deref(weights.Verified, true)
	stepWaits := isWeightStep && unverified && !ro.Status.Abort && !rollout.Promoted(ro)
	stepWait := fmt.Sprintf("the step waits until weight %d is verified, with no limit", stepWeight)
	const verifyRemedy = "wait for settle and AWS; if this lasts, the Rollout's TrafficRoutingWarning events say why"
	switch {
	case blocked && reason == rollout.ReasonAwaitingStablePods:
		report(Fault, "hold", "make the stable pods ready, or run "+AbortCommand(ro)+" --force")
	case blocked && reason == rollout.ReasonAwaitingCanaryPods:
		report(Warning, "hold",
			"the weight follows the pods; if this lasts, look at those of revision "+ro.Status.CurrentPodHash)
	case blocked && rollout.IsHold(reason):
		report(Warning, "hold", "wait: it ends by itself at its limit, and an abort ends it at once")
	case blocked && (ro.Status.Abort || rollout.Promoted(ro)):
		report(Fault, "routing", "do as that says")
	case blocked:
		report(Fault, "routing", "do as that says, or run "+AbortCommand(ro)+", which does not correct it")
	case reason == rollout.ReasonVerifying && stepWaits:
		report(Warning, "hold", stepWait+"; "+verifyRemedy)
	case reason == rollout.ReasonVerifying:
		report(Warning, "hold", verifyRemedy)
	case stepWaits:
		e.Findings.Add(Warning, "hold", stepWait, verifyRemedy).Hold = true
	case reason == rollout.ReasonUnverified:
		report(Warning, "routing", "do as that says; until then, each step waits and goes on unverified")
	default:
		e.Findings.Add(OK, "hold", "nothing holds it", "")
	}
}

// IsHeld reports whether the plugin holds a Rollout, and so is itself why the controller's reconciles do not succeed.
func IsHeld(ro *v1alpha1.Rollout) bool {
	condition := StoredCondition(ro)
	return condition.Status == corev1.ConditionFalse && rollout.IsHold(condition.Reason) && !ro.Status.Abort
}
