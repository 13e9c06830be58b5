package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// checkState finds the reasons to stand still that have nothing to do with routing.
func (e *diagnosis) checkState(ctx context.Context) {
	ro, invalid := e.ro, rollout.Condition(e.ro, v1alpha1.InvalidSpec)
	switch {
	case invalid.Status == corev1.ConditionTrue:
		e.add(Fault, "rollout", "the controller refuses its spec: "+invalid.Message, "correct what that names")
	case ro.Status.Abort:
		e.add(Note, "rollout", "it is aborted: "+ro.Status.Message,
			"deploy another revision, or run "+e.command("retry rollout"))
	case ro.Status.Phase == v1alpha1.RolloutPhaseDegraded:
		e.add(Fault, "rollout", "it is degraded: "+ro.Status.Message,
			"look at the pods of revision "+ro.Status.CurrentPodHash+", and at the other findings")
	case ro.Spec.Paused || len(ro.Status.PauseConditions) > 0:
		where := ""
		if rollout.CurrentStep(ro) != nil {
			where = fmt.Sprint(" at step ", rollout.StepIndex(ro))
		}
		e.add(Note, "rollout", "it is paused"+where, "wait if the pause has a duration, or run "+e.command("promote"))
	default:
		e.ok("rollout", "it is %s", strings.TrimSuffix(string(ro.Status.Phase)+": "+ro.Status.Message, ": "))
	}
	if rollout.Canary(ro).TrafficRouting != nil && ro.Status.StableRS != "" {
		e.checkPods(ctx)
	}
}

func (e *diagnosis) checkPods(ctx context.Context) {
	e.pods, e.podsErr = rollout.ReplicaSets{Reader: e.Client, Selector: e.Client}.Revisions(ctx, e.ro)
	if e.podsErr != nil {
		e.addErr(Warning, "pods", e.podsErr)
		return
	}
	ro, strategy, stable := e.ro, rollout.Canary(e.ro), e.pods.Stable
	most, weight := rollout.MaxWeight(ro), int64(rollout.WeightAtStep(ro))
	needed := (most - weight) * rollout.Replicas(ro) / most
	short := fmt.Sprintf("stable has %d of the %d available pods that its share needs", stable.Available, needed)
	const remedy = "make the stable pods ready, or lower spec.replicas"
	switch {
	case rollout.ControllerCalls(ro, stable, weight) || strategy.DynamicStableScale:
	case !e.usesPlugin():
		e.add(Fault, "pods", short+", so the controller changes no routing, not even for an abort", remedy)
	default: // The plugin routes without the controller, and the check of the weights covers that.
		e.add(Warning, "pods", short, remedy)
	}
	if weight > 0 && e.pods.Canary.Available == 0 {
		e.add(Warning, "pods", "the canary has no available pod, so it gets no traffic",
			"if this lasts, look at the pods of revision "+ro.Status.CurrentPodHash)
	}
}

// checkCondition passes on what the running plugin says, which alone sees AWS and refused writes.
func (e *diagnosis) checkCondition() {
	condition := rollout.Condition(e.ro, rollout.TrafficRouted)
	since, blocked := age(condition.LastTransitionTime.Time), condition.Status == corev1.ConditionFalse
	reported := fmt.Sprintf("%s (reported %s ago)", condition.Message, since)
	stepWeight, isWeightStep := rollout.StepWeight(rollout.CurrentStep(e.ro))
	weights := rollout.Weights(e.ro)
	unverified := stepWeight == int64(weights.Canary.Weight) && !ptr.Deref(weights.Verified, true)
	stepWaits := isWeightStep && unverified && !e.ro.Status.Abort && !rollout.Promoted(e.ro)
	const verifyRemedy = "wait for settle and AWS; if this lasts, the Rollout's TrafficRoutingWarning events say why"
	switch {
	case blocked && condition.Reason == rollout.ReasonAwaitingStablePods:
		e.add(Fault, "hold", reported, "make the stable pods ready, or run "+e.abortCommand()+" --force")
	case blocked && condition.Reason == rollout.ReasonAwaitingCanaryPods:
		e.add(Warning, "hold", reported,
			"the weight follows the pods; if this lasts, look at those of revision "+e.ro.Status.CurrentPodHash)
	case blocked && rollout.IsHold(condition.Reason):
		e.add(Warning, "hold", reported, "wait: it ends by itself at its limit, and an abort ends it at once")
	case blocked && condition.Reason == rollout.ReasonRejected:
		e.add(Fault, "routing", "the weights are written, and were rejected: "+reported,
			"do as that says, or run "+e.abortCommand())
	case blocked:
		e.add(Fault, "routing", fmt.Sprintf("the plugin has been failing for %s: %s", since, condition.Message),
			"do as that says, or run "+e.abortCommand())
	case stepWaits:
		e.add(Warning, "hold", fmt.Sprintf("the step waits until weight %d is verified, with no limit", stepWeight),
			verifyRemedy)
	case condition.Reason == rollout.ReasonVerifying:
		e.add(Warning, "hold", reported, verifyRemedy)
	case condition.Reason == rollout.ReasonUnverified:
		e.add(Warning, "routing", reported, "do as that says; until then, each step waits and goes on unverified")
	default:
		e.ok("hold", "nothing holds it")
	}
}
