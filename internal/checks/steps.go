package checks

import (
	"context"
	"errors"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// overload is how many times its usual share of requests a pod must get for a warning.
const overload = 3

// WeightsOverTotal runs on the change of each object.
var WeightsOverTotal = traffic.Check{
	ID: "weights-over-total", Severity: traffic.Refusal, Find: findWeightsOverTotal,
	Summary: "The weights of the canary, an experiment and any additional subsets add up to more than the total.",
}

// StepError is a finding about one step.
type StepError struct {
	Index int
	Err   error
}

func (e *StepError) Error() string { return e.Err.Error() }
func (e *StepError) Unwrap() error { return e.Err }

// findWeightsOverTotal finds weights that would leave stable nothing, and the canary and experiments less than they
// ask for. It only warns where Istio's additional subsets make the excess.
func findWeightsOverTotal(_ context.Context, s traffic.Subject) error {
	in := s.Intent
	asked := in.Weight
	for _, experiment := range in.Experiments {
		asked += experiment.Weight
	}
	if asked > in.Max {
		return in.Rollout().Errorf("the canary's weight %d and the experiment's %d add up to more than %d",
			in.Weight, asked-in.Weight, in.Max).
			WithHint("lower the templates' weights, or put a lower setWeight before the experiment")
	}
	if in.Weight == in.Max { // Every update ends at Max, which means all that the subsets leave.
		return nil
	}
	var errs []error
	for _, split := range s.Splits {
		var total int64
		held := map[traffic.Role]int64{}
		for _, share := range split.Wanted {
			held[share.Role] += share.Weight
			total += share.Weight
		}
		served := held[traffic.Canary] + held[traffic.Experimental]
		if held[traffic.Reserved] > 0 && held[traffic.Stable] == 0 && served*in.Max < asked*total {
			errs = append(errs, s.Errorf("%s has no room for weight %d beside the %d of its additional subsets",
				split.Route, asked, held[traffic.Reserved]).WithHint("lower the step's weight, or theirs"))
		}
	}
	return traffic.WarnUnless(false, errors.Join(errs...))
}

func findOverloadedCanary(_ context.Context, s Subject) error {
	replicas, most := rollout.Replicas(s.Rollout), rollout.MaxWeight(s.Rollout)
	for i, state := range rollout.StepStates(s.Rollout) {
		if state.Pods > 0 && state.Weight*replicas/most >= overload*state.Pods {
			return &StepError{i, rollout.Ref(s.Rollout).
				Errorf("at step %d the canary has weight %d, while setCanaryScale holds it at %d of %d pods",
					i, state.Weight, state.Pods, replicas).
				WithHint("give it more pods first, as with setCanaryScale: {matchTrafficWeight: true}")}
		}
	}
	return nil
}

// findCanaryScaledToZero finds a step that leaves the canary no pod while it has weight, or that takes its last pod
// while it has a header or mirror route. matchTrafficWeight does the latter at weight 0.
func findCanaryScaledToZero(_ context.Context, s Subject) error {
	ref, states := rollout.Ref(s.Rollout), rollout.StepStates(s.Rollout)
	for i, state := range states {
		switch {
		case state.Pods > 0 || rollout.Replicas(s.Rollout) == 0:
		case state.Weight > 0:
			return &StepError{i, ref.Errorf("at step %d the canary has weight %d, while setCanaryScale gives it no pod",
				i, state.Weight).WithHint("set the weight to 0 before the pods go, and bring them back before it rises")}
		case state.Route != "" && i > 0 && states[i-1].Pods > 0:
			return &StepError{i, ref.Errorf("step %d takes the canary's last pod, while route %.80q leads to it",
				i, state.Route).WithHint("put a setWeight above 0 before matchTrafficWeight, keep a pod with setCanaryScale, " +
				"or remove the route first")}
		}
	}
	return nil
}
