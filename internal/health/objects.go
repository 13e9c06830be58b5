package health

import (
	"context"
	"errors"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Objects is how a Rollout's live objects compare with what it asks for.
type Objects struct {
	// Step is the plan of the current step. It has the errors that an abort would ignore.
	Step apply.Result
	// LastWriter, if set, names who last wrote an object.
	LastWriter func(resource.Object) string

	ro *store.Rollout
	// wanted is what the plugin would write now, and routed what the last reconcile has asked for.
	wanted, routed apply.Result
}

// Inspect reads the objects of a Rollout whose selectors are evaluated, and returns its facts. pods may be nil.
func Inspect(ctx context.Context, view *plan.View, ro *store.Rollout, pods *rollout.Revisions) Facts {
	objects := &Objects{ro: ro}
	facts := Facts{Rollout: ro.Rollout, Objects: objects, Pods: pods}
	objects.Step, facts.Faults = Faults(ctx, view, ro)
	objects.wanted, _ = Compare(ctx, view, ro, StepRequest(ro.Rollout))
	for i, entry := range objects.wanted.Entries {
		objects.wanted.Entries[i].Live, _ = view.Get(ctx, entry.Ref)
	}
	last := rollout.Weights(ro.Rollout)
	asked := rollout.NewRequest(ro.Rollout, last.Canary.Weight, last.Additional)
	if pods != nil || asked.Weight == 0 {
		asked.Routing = ro.RequestFor(ptr.Deref(pods, rollout.Revisions{})).Routing
	}
	objects.routed, _ = Compare(ctx, view, ro, asked)
	return facts
}

// Newer returns a later copy of a stored Rollout whose weights were found wrong, or nil.
// A command reads a Rollout before its objects, and it may take a step in between.
func Newer(ctx context.Context, read traffic.Reader, stored resource.Object, findings Findings) resource.Object {
	if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == Fault && f.Check == "weights" }) {
		return nil
	}
	version := func(ro resource.Object) uint64 {
		return resource.Version(resource.String(ro, "metadata", "resourceVersion"))
	}
	again, err := read.Get(ctx, traffic.RefOf(traffic.Rollout, stored))
	if err != nil || version(again) <= version(stored) {
		return nil
	}
	return again
}

// Faults plans the current step, and returns the plan and what is wrong with the config and the objects. That includes
// all that an abort ignores in order to get through.
func Faults(ctx context.Context, read traffic.Reader, ro *store.Rollout) (apply.Result, error) {
	asked := StepRequest(ro.Rollout)
	asked.Aborting = false
	planned, err := Compare(ctx, read, ro, asked)
	for _, ref := range rollout.Services(ro.Rollout) {
		_, missing := read.Get(ctx, ref)
		err = traffic.Join(err, missing)
	}
	if rollout.Aborted(ro.Rollout) {
		err = traffic.Join(err, failingChecks(ctx, read, ro, asked))
	}
	return planned, err
}

// failingChecks returns the checks that would refuse the first increase after a retry. No check refuses weight 0.
func failingChecks(ctx context.Context, read traffic.Reader, ro *store.Rollout, asked rollout.Request) error {
	asked.Weight = rollout.MaxWeight(ro.Rollout)
	for _, step := range rollout.Canary(ro.Rollout).Steps {
		if weight := ptr.Deref(step.SetWeight, 0); weight > 0 {
			asked.Weight = int64(weight)
			break
		}
	}
	_, refusals := Compare(ctx, read, ro, asked)
	return traffic.Join(lists.Filter(traffic.Flatten(refusals), func(err error) bool {
		_, isCheck := errors.AsType[*traffic.Finding](err)
		return isCheck || errors.Is(err, traffic.ErrTransient)
	})...)
}

// Compare plans a request on a Rollout's objects, and writes nothing. Each entry has the live and the wanted weights.
// The error is what the plugin would refuse with.
func Compare(ctx context.Context, read traffic.Reader, ro *store.Rollout, asked rollout.Request) (apply.Result, error) {
	planner := ro.Planner(rollout.IntentFor(ro.Rollout, asked))
	result := apply.Preview(ctx, read, apply.RouteOps(planner), apply.Options{DecreaseOnly: true})
	for i, entry := range result.Entries {
		if entry.Wrote() {
			result.Entries[i].Action = apply.Skipped
		}
	}
	warnings, refusal := planner.Refusals()
	result.Warnings = append(warnings, result.Warnings...)
	return result, traffic.Join(ro.ConfigErr, refusal, result.Err())
}

// StepRequest is what a Rollout's current step asks for once it has its pods.
func StepRequest(ro *v1alpha1.Rollout) rollout.Request {
	if ro.Status.StableRS == "" {
		return rollout.NewRequest(ro, 0, nil)
	}
	asked := rollout.NewRequest(ro, rollout.WeightAtStep(ro), nil)
	if step := rollout.CurrentStep(ro); step != nil && step.Experiment != nil && !ro.Status.Abort {
		asked.Experiments = rollout.Weights(ro).Additional
	}
	return asked
}
