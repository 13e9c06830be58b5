package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// promotionGrace is how long after a promotion traffic on the canary destination is no fault, even without a hold.
const promotionGrace = 15 * time.Second

// checkObjects compares each object with the last reconcile that succeeded and
// with the current step. Between two reconciles either is right.
func (e *evaluation) checkObjects() {
	configErr := e.Objects.ro.ConfigErr
	e.Findings.AddErr(Fault, "config", configErr)
	e.Findings.AddErr(Fault, "objects", e.Faults)
	e.Findings.AddErr(Warning, "objects", traffic.Join(e.Objects.Step.Warnings...))
	for i, step := range e.Objects.wanted.Entries {
		switch {
		case rollout.Aborted(e.Rollout) && step.Err != nil:
			e.Findings.AddErr(Fault, "objects", step.Err)
		case step.Err != nil, step.Live == nil && !step.Changed: // It has its finding.
		case configErr != nil && !rollout.Aborted(e.Rollout):
		case step.Live == nil && e.Rollout.Status.Canary.Weights == nil:
			e.Findings.Add(Note, "objects", step.String()+" is not made yet", "wait until the Rollout has available pods")
		case step.Live == nil:
			e.Findings.Add(Fault, "objects", step.String()+" is missing",
				"the plugin makes it at the next reconcile, once the other faults are corrected")
		case rollout.Aborted(e.Rollout):
			e.checkAborted(e.Objects.ro, step)
		default:
			e.checkWeights(step.Change, e.Objects.routed.Entries[i])
		}
	}
}

func justPromoted(ro *v1alpha1.Rollout) bool {
	completed := rollout.Condition(ro, v1alpha1.RolloutCompleted)
	return rollout.Promoted(ro) && time.Since(completed.LastTransitionTime.Time) < promotionGrace
}

// checkWeights adds the finding for one object, from its plan for the current step and that for the last reconcile.
func (e *evaluation) checkWeights(step plan.Change, before apply.Entry) {
	lacking := lackingRoutes(before.Change)
	switch {
	case len(lacking) > 0 && (step.Settled() || before.Settled()):
		e.addDrift(step, "it lacks route "+strings.Join(lacking, ", ")+" as the steps ask for it")
	case step.Settled():
		step.Routes = step.LiveRoutes
		e.Findings.Add(OK, "weights", fmt.Sprintf("%s: %s", step, step.Summary()), "")
	case before.Err == nil && before.Settled():
		e.Findings.Add(Note, "weights",
			fmt.Sprintf("%s: %s, and the step wants %s", step, before.Summary(), step.Summary()),
			"wait for the step's pods; any other cause is a finding of its own")
	case IsHeld(e.Rollout):
		e.Findings.Add(Note, "weights", fmt.Sprintf("%s: %s", step, mismatch(step)),
			"wait for the hold, which keeps weights back")
	case justPromoted(e.Rollout):
		e.Findings.Add(Note, "weights", fmt.Sprintf("%s: %s", step, mismatch(step)),
			"wait until the traffic has followed the promotion")
	default:
		e.addDrift(step, mismatch(step))
	}
}

func (e *evaluation) addDrift(step plan.Change, drift string) {
	if e.Objects.LastWriter != nil {
		drift += "; last written by " + cmp.Or(e.Objects.LastWriter(step.Live), "nobody else")
	}
	e.Findings.Add(Fault, "weights", fmt.Sprintf("%s: %s", step, drift),
		"the plugin repairs this at the next reconcile; if it lasts, make that writer ignore these fields")
}

// checkAborted adds the finding for one object of an aborted Rollout. The canary should have no traffic, and then its
// subset should have stable's hash.
func (e *evaluation) checkAborted(ro *store.Rollout, step apply.Entry) {
	undrained := store.CheckDrained(rollout.MaxWeight(e.Rollout), step)
	awaitsStable := e.Pods != nil && ro.RequestFor(*e.Pods).Lowest > 0
	switch {
	case undrained == nil && step.Settled():
		e.Findings.Add(OK, "weights", fmt.Sprintf("%s: %s", step.Ref, step.Summary()), "")
	case step.Kind.SelectsPods && step.Direction != traffic.Prerequisite:
		e.Findings.Add(Note, "weights", step.String()+": the canary subset still selects the canary's pods",
			"it gets stable's hash once the weights are 0; if this lasts, run "+AbortCommand(e.Rollout))
	case undrained == nil:
		e.addDrift(step.Change, mismatch(step.Change))
	case !awaitsStable && e.withinAbortGrace():
		remedy := "the abort has just begun, so wait for the plugin; if this lasts, run " + AbortCommand(e.Rollout)
		e.Findings.Add(Warning, "weights", undrained.Error(), remedy).Hold = true
	case !awaitsStable || len(step.LiveRoutes) > 0 && !e.withinAbortGrace():
		e.Findings.Add(Fault, "weights", undrained.Error(),
			"the plugin moves the traffic by itself if it runs; otherwise run "+AbortCommand(e.Rollout))
	default:
		level, wait := Fault, "the weights stay until it has those of minStableAvailable"
		if rollout.Canary(e.Rollout).DynamicStableScale {
			level, wait = Warning, "the weights go down as the controller scales it up"
		}
		message := fmt.Sprintf("%v, as stable has only %d available pods", undrained, e.Pods.Stable.Available)
		remedy := wait + "; to move the traffic anyway, run " + AbortCommand(e.Rollout) + " --force"
		e.Findings.Add(level, "weights", message, remedy).Hold = true
	}
}

// lackingRoutes names the header and mirror routes that are absent or altered.
func lackingRoutes(change plan.Change) []string {
	exists := func(name string) bool { return slices.Contains(change.LiveRoutes, name) }
	lacking := slices.DeleteFunc(slices.Clone(change.Routes), exists)
	if len(lacking) == 0 && change.Settled() && change.Direction == traffic.Increase {
		return change.Routes
	}
	return lacking
}

func mismatch(step plan.Change) string {
	for _, split := range step.Splits {
		if !split.Settled() {
			return fmt.Sprintf("%s has %s, but should have %s", split.Route, split.Live, split.Wanted)
		}
	}
	return "it is not as planned"
}
