package preview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// The hashes of revisions that do not exist yet.
const (
	stableHash = "stable-hash"
	canaryHash = "canary-hash"
)

// Stage is one moment of an update: what the controller would call SetWeight with.
type Stage struct {
	Name string
	// Step is the index of the stage's step, if it has one.
	Step        *int
	Rollout     *v1alpha1.Rollout
	Weight      int32
	Experiments []v1alpha1.WeightDestination

	// withoutPods is true at a step that gives the canary no pod.
	withoutPods bool
}

// isUpdating reports whether a stored Rollout is in the middle of an update.
func isUpdating(ro *v1alpha1.Rollout) bool { return ro.Status.StableRS != "" && !rollout.Promoted(ro) }

// atStepIndex returns a copy of the Rollout in an update, at a step.
func atStepIndex(ro *v1alpha1.Rollout, index int) *v1alpha1.Rollout {
	moved := *ro
	moved.Status = v1alpha1.RolloutStatus{
		StableRS: cmp.Or(ro.Status.StableRS, stableHash), CurrentPodHash: canaryHash, CurrentStepIndex: new(int32(index)),
		Canary: v1alpha1.CanaryStatus{StablePingPong: ro.Status.Canary.StablePingPong},
	}
	if isUpdating(ro) {
		moved.Status.CurrentPodHash = ro.Status.CurrentPodHash
	}
	moved.Status.Canary.Weights = &v1alpha1.TrafficWeights{Additional: rollout.Weights(ro).Additional}
	return &moved
}

// AtWeight is an update at a weight, with no route and no experiment.
func AtWeight(ro *v1alpha1.Rollout, weight int32) Stage {
	bare := atStepIndex(ro, 0)
	canary := rollout.Canary(ro)
	canary.Steps = nil
	bare.Spec.Strategy.Canary = &canary
	return Stage{Name: fmt.Sprint("weight ", weight), Rollout: bare, Weight: weight}
}

// AtStep is an update at a step, counted from 0, once the step's pods are ready.
// An experiment's Services are named <rollout>-<template>.
func AtStep(ro *v1alpha1.Rollout, index int) Stage {
	stage := Stage{Rollout: atStepIndex(ro, index)}
	stage.Weight = rollout.WeightAtStep(stage.Rollout)
	stage.withoutPods = stage.Weight == 0 && rollout.CanaryReplicas(stage.Rollout) == 0
	step := rollout.CurrentStep(stage.Rollout)
	if step == nil {
		stage.Name = "after the last step"
		return stage
	}
	stage.Name, stage.Step = fmt.Sprintf("step %d: %s", index, describe(*step)), &index
	for _, template := range ptr.Deref(step.Experiment, v1alpha1.RolloutExperimentStep{}).Templates {
		stage.Experiments = append(stage.Experiments, v1alpha1.WeightDestination{
			ServiceName: ro.Name + "-" + template.Name, Weight: ptr.Deref(template.Weight, 0),
		})
	}
	return stage
}

// Promotion is the Rollout at rest after its update.
func Promotion(ro *v1alpha1.Rollout) Stage {
	promoted := atStepIndex(ro, len(rollout.Canary(ro).Steps))
	promoted.Status.StableRS = promoted.Status.CurrentPodHash
	promoted.Status.Canary.StablePingPong = v1alpha1.PPPing
	if ro.Status.Canary.StablePingPong == v1alpha1.PPPing {
		promoted.Status.Canary.StablePingPong = v1alpha1.PPPong
	}
	return Stage{Name: "promoted", Rollout: promoted}
}

// AtRest is the Rollout between updates.
func AtRest(ro *v1alpha1.Rollout) Stage {
	rest := atStepIndex(ro, len(rollout.Canary(ro).Steps))
	rest.Status.CurrentPodHash = rest.Status.StableRS
	return Stage{Name: "at rest", Rollout: rest}
}

// Abort is an abort at a stage, once stable has all its pods.
func Abort(from Stage) Stage {
	aborted := atStepIndex(from.Rollout, 0)
	aborted.Status.Abort = true
	aborted.Status.Canary.Weights.Additional = slices.Concat(aborted.Status.Canary.Weights.Additional, from.Experiments)
	return Stage{Name: "aborted", Rollout: aborted}
}

// Peak is the index of the stage that asks the most of the objects: the most
// routes, then the most experiments, then the highest weight.
func Peak(cfg config.Config, stages []Stage) int {
	peak, most := 0, []int{}
	for i, stage := range stages {
		in := rollout.Intent(stage.Rollout, stage.Weight, stage.Experiments)
		if stage.withoutPods {
			in.Routes = nil
		}
		routes := len(in.Allowed(nil))
		if cfg.SessionAffinity != nil && in.Weight > 0 && in.Weight < in.Max {
			routes += len(affinity.Split{Earlier: slices.Compact(slices.Sorted(slices.Values(in.EarlierWeights)))}.Rules())
		}
		asked := []int{routes, len(in.Experiments), int(in.Weight)}
		if slices.Compare(asked, most) > 0 {
			peak, most = i, asked
		}
	}
	return peak
}

// Update returns the stages of the rest of a Rollout's update, or of all of its next one.
func Update(ro *v1alpha1.Rollout) []Stage {
	var stages []Stage
	first, steps := 0, len(rollout.Canary(ro).Steps)
	if isUpdating(ro) {
		first = rollout.StepIndex(ro)
	} else {
		stages = append(stages, AtRest(ro))
	}
	for i := first; i <= steps && steps > 0; i++ {
		stages = append(stages, AtStep(ro, i))
	}
	return append(stages, Promotion(ro))
}

func describe(step v1alpha1.CanaryStep) string {
	switch {
	case step.SetWeight != nil:
		return fmt.Sprint("setWeight ", *step.SetWeight)
	case step.SetHeaderRoute != nil:
		return "setHeaderRoute " + step.SetHeaderRoute.Name
	case step.SetMirrorRoute != nil:
		return "setMirrorRoute " + step.SetMirrorRoute.Name
	case step.SetCanaryScale != nil:
		return "setCanaryScale"
	case step.Pause != nil:
		return "pause"
	case step.Analysis != nil:
		return "analysis"
	case step.Experiment != nil:
		return "experiment"
	case step.Plugin != nil:
		return "plugin " + step.Plugin.Name
	}
	return "empty"
}
