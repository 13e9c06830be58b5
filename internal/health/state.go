package health

import (
	"context"
	"fmt"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// checkState adds a finding for the Rollout's own state, such as paused or degraded, whatever its routing.
func (e *evaluation) checkState() {
	ro, invalid := e.Rollout, rollout.Condition(e.Rollout, v1alpha1.InvalidSpec)
	switch {
	case invalid.Status == corev1.ConditionTrue:
		e.Findings.Add(Fault, "rollout", "the controller refuses its spec: "+invalid.Message, "correct what that names")
	case ro.Status.Abort:
		e.Findings.Add(Note, "rollout", "it is aborted: "+ro.Status.Message,
			"deploy another revision, or run "+e.command("retry rollout"))
	case ro.Status.Phase == v1alpha1.RolloutPhaseDegraded:
		e.Findings.Add(Fault, "rollout", "it is degraded: "+ro.Status.Message,
			"look at the pods of revision "+ro.Status.CurrentPodHash+", and at the other findings")
	case ro.Spec.Paused || len(ro.Status.PauseConditions) > 0:
		where := ""
		if rollout.CurrentStep(ro) != nil {
			where = fmt.Sprint(" at step ", rollout.StepIndex(ro))
		}
		e.Findings.Add(Note, "rollout", "it is paused"+where,
			"wait if the pause has a duration, or run "+e.command("promote"))
	default:
		e.Findings.Add(OK, "rollout", strings.TrimSuffix("it is "+string(ro.Status.Phase)+": "+ro.Status.Message, ": "), "")
	}
}

// checkPods adds findings if stable or the canary lacks the pods for the step's weight.
func (e *evaluation) checkPods() {
	ro, strategy, stable := e.Rollout, rollout.Canary(e.Rollout), e.Pods.Stable
	most, weight := rollout.MaxWeight(ro), int64(rollout.WeightAtStep(ro))
	needed := (most - weight) * rollout.Replicas(ro) / most
	short := fmt.Sprintf("stable has %d of the %d available pods that its share needs", stable.Available, needed)
	const remedy = "make the stable pods ready, or lower spec.replicas"
	switch {
	case rollout.ControllerCalls(ro, stable, weight) || strategy.DynamicStableScale:
	case e.Objects == nil:
		e.Findings.Add(Fault, "pods", short+", so the controller changes no routing, not even for an abort", remedy)
	default: // The plugin routes without the controller, and the check of the weights covers that.
		e.Findings.Add(Warning, "pods", short, remedy)
	}
	if weight > 0 && e.Pods.Canary.Available == 0 {
		e.Findings.Add(Warning, "pods", "the canary has no available pod, so it gets no traffic",
			"if this lasts, look at the pods of revision "+ro.Status.CurrentPodHash)
	}
}

// CountPods counts a Rollout's pods. It returns nil with an error, and if the Rollout has no traffic routing or no
// stable revision.
func CountPods(ctx context.Context, sets rollout.ReplicaSets, ro *v1alpha1.Rollout) (*rollout.Revisions, error) {
	if rollout.Canary(ro).TrafficRouting == nil || ro.Status.StableRS == "" {
		return nil, nil
	}
	pods, err := sets.Revisions(ctx, ro)
	if err != nil {
		return nil, err
	}
	return &pods, nil
}
