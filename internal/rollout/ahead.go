package rollout

import (
	"maps"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// This file predicts, for the checks, the pods that an update is yet to create or remove.

func emptiesStable(ro *v1alpha1.Rollout) bool {
	return Canary(ro).DynamicStableScale && slices.ContainsFunc(Canary(ro).Steps, func(step v1alpha1.CanaryStep) bool {
		return int64(ptr.Deref(step.SetWeight, 0)) >= MaxWeight(ro)
	})
}

func podLabels(ro *v1alpha1.Rollout) map[traffic.Role]map[string]string {
	if len(ro.Spec.Template.Labels) == 0 {
		return nil
	}
	with := func(added *v1alpha1.PodTemplateMetadata) map[string]string {
		labels := maps.Clone(ro.Spec.Template.Labels)
		maps.Copy(labels, ptr.Deref(added, v1alpha1.PodTemplateMetadata{}).Labels)
		return labels
	}
	return map[traffic.Role]map[string]string{
		traffic.Stable: with(Canary(ro).StableMetadata), traffic.Canary: with(Canary(ro).CanaryMetadata),
	}
}

// markRoutesWithoutPods sets WithoutPods on each route for which the canary has no pod at any step that has the route.
func markRoutesWithoutPods(ro *v1alpha1.Rollout, wanted []traffic.ManagedRoute) {
	steps := Canary(ro).Steps
	for r, route := range wanted {
		isSame := func(other traffic.ManagedRoute) bool { return other.Step() == route.Step() }
		served := Replicas(ro) == 0
		for i := 0; i < len(steps) && !served; i++ {
			at := *ro
			at.Status = v1alpha1.RolloutStatus{StableRS: "stable", CurrentPodHash: "canary", CurrentStepIndex: new(int32(i))}
			served = CanaryReplicas(&at) > 0 && slices.ContainsFunc(routesAfter(steps[:i+1], nil), isSame)
		}
		wanted[r].WithoutPods = !served
	}
}
