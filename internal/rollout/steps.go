package rollout

import (
	"maps"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

// StepState is what the canary has once a step is complete.
type StepState struct {
	Weight, Pods int64
	// Route is the name of a header or mirror route that leads to the canary, if there is any.
	Route string
}

// StepStates returns the state after each step.
func StepStates(ro *v1alpha1.Rollout) []StepState {
	// Only the last setCanaryScale and the last setWeight count, so a Rollout with just those two gives the same state.
	canary, short := Canary(ro), *ro
	canary.Steps = make([]v1alpha1.CanaryStep, 2)
	short.Spec.Strategy.Canary = &canary
	short.Status = v1alpha1.RolloutStatus{StableRS: "stable", CurrentPodHash: "canary", CurrentStepIndex: new(int32(1))}

	var states []StepState
	var state StepState
	routed := map[string]bool{}
	for _, step := range Canary(ro).Steps {
		if step.SetCanaryScale != nil {
			canary.Steps[0].SetCanaryScale = step.SetCanaryScale
		}
		if _, ok := StepWeight(&step); ok {
			canary.Steps[1].SetWeight = step.SetWeight
		}
		if route, ok := routeOf(step); ok {
			routed[route.Name], state.Route = true, route.Name
			if len(route.Headers)+len(route.Mirror) == 0 {
				delete(routed, route.Name)
				state.Route = slices.Max(append(slices.Collect(maps.Keys(routed)), ""))
			}
		}
		state.Weight, state.Pods = int64(WeightAtStep(&short)), CanaryReplicas(&short)
		states = append(states, state)
	}
	return states
}
