package health

import (
	"context"
	"fmt"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// checkState finds the reasons to stand still that have nothing to do with routing.
func (j *judgement) checkState() {
	ro, invalid := j.Rollout, rollout.Condition(j.Rollout, v1alpha1.InvalidSpec)
	switch {
	case invalid.Status == corev1.ConditionTrue:
		j.Findings.Add(Fault, "rollout", "the controller refuses its spec: "+invalid.Message, "correct what that names")
	case ro.Status.Abort:
		j.Findings.Add(Note, "rollout", "it is aborted: "+ro.Status.Message,
			"deploy another revision, or run "+j.command("retry rollout"))
	case ro.Status.Phase == v1alpha1.RolloutPhaseDegraded:
		j.Findings.Add(Fault, "rollout", "it is degraded: "+ro.Status.Message,
			"look at the pods of revision "+ro.Status.CurrentPodHash+", and at the other findings")
	case ro.Spec.Paused || len(ro.Status.PauseConditions) > 0:
		where := ""
		if rollout.CurrentStep(ro) != nil {
			where = fmt.Sprint(" at step ", rollout.StepIndex(ro))
		}
		j.Findings.Add(Note, "rollout", "it is paused"+where,
			"wait if the pause has a duration, or run "+j.command("promote"))
	default:
		j.Findings.Add(OK, "rollout", strings.TrimSuffix("it is "+string(ro.Status.Phase)+": "+ro.Status.Message, ": "), "")
	}
}

func (j *judgement) checkPods() {
	ro, strategy, stable := j.Rollout, rollout.Canary(j.Rollout), j.Pods.Stable
	most, weight := rollout.MaxWeight(ro), int64(rollout.WeightAtStep(ro))
	needed := (most - weight) * rollout.Replicas(ro) / most
	short := fmt.Sprintf("stable has %d of the %d available pods that its share needs", stable.Available, needed)
	const remedy = "make the stable pods ready, or lower spec.replicas"
	switch {
	case rollout.ControllerCalls(ro, stable, weight) || strategy.DynamicStableScale:
	case j.Objects == nil:
		j.Findings.Add(Fault, "pods", short+", so the controller changes no routing, not even for an abort", remedy)
	default: // The plugin routes without the controller, and the check of the weights covers that.
		j.Findings.Add(Warning, "pods", short, remedy)
	}
	if weight > 0 && j.Pods.Canary.Available == 0 {
		j.Findings.Add(Warning, "pods", "the canary has no available pod, so it gets no traffic",
			"if this lasts, look at the pods of revision "+ro.Status.CurrentPodHash)
	}
}

// CountPods returns nil for a Rollout whose traffic does not depend on them, and with an error.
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
