package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// checkObjects compares each object with the last reconcile that succeeded and
// with the current step. Between two reconciles either is right.
func (e *diagnosis) checkObjects(ctx context.Context, ro *store.Rollout) {
	live, last := plan.NewView(e.Client), rollout.Weights(e.ro)
	ro = ro.Select(ctx, live)
	wanted, err := cluster.Compare(ctx, live, ro, cluster.StepRequest(e.ro))
	for _, ref := range preview.Services(e.ro) {
		_, missing := live.Get(ctx, ref)
		err = traffic.Join(err, missing)
	}
	e.addErr(Fault, "objects", err)
	e.addErr(Warning, "objects", traffic.Join(wanted.Warnings...))
	e.addErr(Warning, "weights", e.records().Err)
	for _, dropped := range e.records().Dropped(ctx, live, ro) {
		e.addErr(Fault, "weights", dropped.Err)
	}
	asked := rollout.NewRequest(e.ro, last.Canary.Weight, last.Additional)
	if e.podsErr == nil || asked.Weight == 0 {
		asked.Routing = ro.RequestFor(e.pods).Routing
	}
	routed, _ := cluster.Compare(ctx, live, ro, asked)

	for i, step := range wanted.Entries {
		step.Live, _ = live.Get(ctx, step.Ref)
		switch {
		case step.Err != nil, step.Live == nil && !step.Changed: // It has its finding.
			continue
		case step.Live == nil && e.ro.Status.Canary.Weights == nil:
			e.add(Note, "objects", step.String()+" is not made yet", "wait until the Rollout has available pods")
		case step.Live == nil:
			e.add(Fault, "objects", step.String()+" is missing",
				"the plugin makes it at the next reconcile, once the other faults are corrected")
		case rollout.Aborted(e.ro):
			e.checkAborted(ro, step)
		default:
			e.checkWeights(step.Change, routed.Entries[i])
		}
	}
}

// update is what playing the rest of a Rollout's update, or its next, has found.
type update struct {
	err, warnings error
	// read lists every object that the plans and checks depend on.
	read []traffic.Ref
}

func (e *diagnosis) playUpdate(ctx context.Context, cfg config.Config) update {
	view := plan.NewView(e.Client)
	store := preview.NewStore(view)
	var errs, warnings []error
	for _, stage := range preview.Update(e.ro) {
		outcome := store.Play(ctx, cfg, stage, e.started)
		errs, warnings = append(errs, outcome.Err), append(warnings, outcome.Warnings...)
	}
	warnings = append(cfg.Warnings(ctx, e.Client, e.ro), warnings...)
	return update{err: traffic.Join(errs...), warnings: traffic.Join(warnings...), read: view.Refs()}
}

// checkAhead warns of what the checks find in the steps to come, or in the next update.
func (e *diagnosis) checkAhead(ahead update) {
	said := slices.Clone(e.Findings)
	for _, err := range traffic.Flatten(ahead.err, ahead.warnings) {
		finding, ok := errors.AsType[*traffic.Finding](err)
		isSaid := func(f Finding) bool { return f.Check == finding.ID && strings.HasPrefix(err.Error(), f.Message) }
		if ok && !slices.ContainsFunc(said, isSaid) {
			e.addErr(Warning, "", err)
		}
	}
}

// checkWeights takes an object's plan for the current step, and that for the last reconcile.
func (e *diagnosis) checkWeights(step plan.Change, before apply.Entry) {
	lacking := lackingRoutes(before.Change)
	switch {
	case len(lacking) > 0 && (step.Settled() || before.Settled()):
		e.addDrift(step, "it lacks route "+strings.Join(lacking, ", ")+" as the steps ask for it")
	case step.Settled():
		step.Routes = step.LiveRoutes
		e.ok("weights", "%s: %s", step, step.Summary())
	case before.Err == nil && before.Settled():
		e.add(Note, "weights", fmt.Sprintf("%s: %s, and the step wants %s", step, before.Summary(), step.Summary()),
			"wait for the step's pods; any other cause is a finding of its own")
	case e.isHeld():
		e.add(Note, "weights", fmt.Sprintf("%s: %s", step, mismatch(step)),
			"wait for the hold, which keeps weights back")
	default:
		e.addDrift(step, mismatch(step))
	}
}

func (e *diagnosis) addDrift(step plan.Change, drift string) {
	writer := cmp.Or(e.Client.LastWriter(step.Live), "nobody else")
	e.add(Fault, "weights", fmt.Sprintf("%s: %s; last written by %s", step, drift, writer),
		"the plugin repairs this at the next reconcile; if it lasts, make that writer ignore these fields")
}

// checkAborted expects no traffic on the canary, and then stable's hash in the canary subset.
func (e *diagnosis) checkAborted(ro *store.Rollout, step apply.Entry) {
	undrained := store.CheckDrained(rollout.MaxWeight(e.ro), step)
	awaitsStable := e.podsErr == nil && ro.RequestFor(e.pods).Lowest > 0
	switch {
	case undrained == nil && step.Settled():
		e.ok("weights", "%s: %s", step.Ref, step.Summary())
	case step.Kind.SelectsPods && step.Direction != traffic.Prerequisite:
		e.add(Note, "weights", step.String()+": the canary subset still selects the canary's pods",
			"it gets stable's hash once the weights are 0; if this lasts, run "+e.abortCommand())
	case undrained == nil:
		e.addDrift(step.Change, mismatch(step.Change))
	case !awaitsStable || len(step.LiveRoutes) > 0:
		e.add(Fault, "weights", undrained.Error(),
			"the plugin moves the traffic by itself if it runs; otherwise run "+e.abortCommand())
	default:
		level, wait := Fault, "the weights stay until it has those of minStableAvailable"
		if rollout.Canary(e.ro).DynamicStableScale {
			level, wait = Warning, "the weights go down as the controller scales it up"
		}
		e.add(level, "weights", fmt.Sprintf("%v, as stable has only %d available pods", undrained, e.pods.Stable.Available),
			wait+"; to move the traffic anyway, run "+e.abortCommand()+" --force")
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
