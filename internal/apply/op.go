package apply

import (
	"context"
	"errors"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// PlanFunc plans one object. It is called again whenever the object has changed.
type PlanFunc func(ctx context.Context, read traffic.Reader) (plan.Change, error)

// Op is the work on one object.
type Op struct {
	Ref   traffic.Ref
	Owner record.Owner
	// Router is the name of the router that plans it, if one does.
	Router string
	Plan   PlanFunc
	// Fallback is tried in an abort when the API server refuses Plan's change. It may be nil.
	Fallback PlanFunc
	// Deferred keeps the Op's decrease from being written. Apply then writes only prerequisites and other decreases.
	Deferred bool
}

// RouteOps returns the ops that bring a planner's objects in line with its intent.
func RouteOps(planner plan.Planner) []Op {
	var ops []Op
	for _, target := range planner.Targets() {
		op := Op{
			Ref: target.Ref, Owner: planner.Intent.Owner(), Router: target.Router.Name(),
			Plan: func(ctx context.Context, read traffic.Reader) (plan.Change, error) {
				return planner.Plan(ctx, target, read, time.Now())
			},
		}
		if planner.Intent.AtRest() {
			// A revert holds nothing new that a webhook could object to, such as an annotation just added to the config.
			op.Fallback = RevertOp(op.Ref, op.Owner, plan.Traffic).Plan
		}
		ops = append(ops, op)
	}
	return ops
}

// RevertOp returns an op that reverts a Rollout's entry from the record alone.
func RevertOp(ref traffic.Ref, owner record.Owner, scope plan.Scope) Op {
	return Op{Ref: ref, Owner: owner, Plan: planExisting(ref, func(live resource.Object) (plan.Change, error) {
		return plan.Revert(ref, live, owner, scope)
	})}
}

// planExisting returns a PlanFunc that reads the object and calls planLive. It plans no change if the object is gone.
func planExisting(ref traffic.Ref, planLive func(resource.Object) (plan.Change, error)) PlanFunc {
	return func(ctx context.Context, read traffic.Reader) (plan.Change, error) {
		live, err := read.Get(ctx, ref)
		switch {
		case errors.Is(err, traffic.ErrNotFound):
			return plan.Change{Ref: ref}, nil
		case err != nil:
			return plan.Change{Ref: ref}, err
		}
		return planLive(live)
	}
}
