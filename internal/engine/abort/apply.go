// Package abort takes the traffic off the canary of an aborted Rollout.
//
// An abort must get through, so it never increases a weight, and a broken config or a missing object is only a Warning.
// It fails only if the canary may still have traffic somewhere, so that the controller keeps its pods.
package abort

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Request is one attempt to route an aborted Rollout, or one that returns to stable.
type Request struct {
	Rollout *store.Rollout
	Planner plan.Planner
	// LastRouters are those of the last config that was routed, if that is known.
	LastRouters []traffic.Router
	// Recorded lists the objects that have the Rollout's entry. It may take a moment. With an error, some may be missing.
	Recorded func(context.Context) ([]traffic.Ref, error)
	Options  apply.Options
	// FromController is true when the controller has asked, and waits for the answer.
	FromController bool
}

// harmlessWait is how long the controller is kept waiting for hidden objects whose canary weight reaches stable's pods.
const harmlessWait = time.Second

// Apply routes the objects that the config names, and in parallel those that a typo, a broken config or a pending
// cleanup hides. It finds the hidden ones by the Rollout's entry in their records.
func Apply(ctx context.Context, applier apply.Applier, request Request) apply.Result {
	request.Options.Aborting = true
	harmless, done := make(chan bool, 1), make(chan apply.Result, 1)
	var scanErr error
	go func() {
		defer close(harmless)
		err := recovery.Do(func() error {
			var recorded []traffic.Ref
			recorded, scanErr = request.Recorded(ctx)
			harmless <- request.canarySelectsStablePods(recorded)
			done <- applier.Apply(ctx, request.hiddenOps(recorded), request.Options)
			return nil
		})
		if err != nil {
			done <- request.failure(err)
		}
	}()
	named := applier.Apply(ctx, apply.RouteOps(request.Planner), request.Options)
	if isHarmless := <-harmless; !isHarmless {
		return named.Join(<-done).Join(request.checkScan(scanErr, named))
	}
	select {
	case hidden := <-done:
		return named.Join(hidden.ErrorsAsWarnings())
	case <-time.After(harmlessWait):
		return named
	}
}

func (r Request) failure(err error) apply.Result {
	entry := apply.Entry{Change: plan.Change{Ref: r.Planner.Intent.Rollout()}, Action: apply.Failed, Err: err}
	return apply.Result{Entries: []apply.Entry{entry}}
}

// checkScan returns a failure if the search for records failed and the config may hide objects. Otherwise it is empty.
func (r Request) checkScan(scanErr error, named apply.Result) apply.Result {
	missing := slices.ContainsFunc(named.Entries, func(entry apply.Entry) bool { return entry.NotFound })
	objectsKnown := r.LastRouters != nil || r.Rollout.ConfigErr == nil && !missing
	if scanErr == nil || objectsKnown {
		return apply.Result{}
	}
	return r.failure(r.Planner.Intent.Rollout().
		Errorf("its config may hide objects that have its traffic, and the search for them has not ended: %w", scanErr).
		WithHint("this is tried again; correct the config if it lasts"))
}

// canarySelectsStablePods reports whether every object's canary destination selects stable's pods. That is so once the
// controller has pointed the canary Service at them, which it does before it asks for weight 0.
func (r Request) canarySelectsStablePods(recorded []traffic.Ref) bool {
	in := r.Planner.Intent
	subsets := slices.ContainsFunc(recorded, traffic.Ref.SelectsPods)
	serviceMoved := r.FromController && in.AtRest() && in.Services.Complete()
	otherDestinations := in.PingPong.Complete() || subsets || len(in.FormerExperiments) > 0
	return serviceMoved && !otherDestinations && r.Rollout.ConfigErr == nil
}

// hiddenOps returns the ops for the recorded objects that no config of the Rollout names.
func (r Request) hiddenOps(recorded []traffic.Ref) []apply.Op {
	planned := config.Config{Routers: r.Planner.Routers}.Refs(r.Rollout.Rollout)
	elsewhere := r.Rollout.BuiltIn
	if r.Rollout.ConfigErr == nil {
		elsewhere = slices.Concat(elsewhere, r.Rollout.Named)
	}
	last := r.Planner
	last.Routers = r.LastRouters
	lastOps := apply.RouteOps(last)

	var ops []apply.Op
	for _, ref := range recorded {
		if ref.Kind.SelectsPods || slices.Contains(planned, ref) || slices.Contains(elsewhere, ref) {
			continue
		}
		known := slices.IndexFunc(lastOps, func(op apply.Op) bool { return op.Ref == ref })
		if known >= 0 && !r.Planner.Intent.AtRest() {
			ops = append(ops, lastOps[known])
		} else {
			ops = append(ops, r.revertOp(ref))
		}
	}
	return ops
}

// revertOp returns an op that drains an object from its record, with no config. A record can give stable all of the
// weight but not a part, so above weight 0 the op removes the header and mirror routes and fails.
func (r Request) revertOp(ref traffic.Ref) apply.Op {
	op := apply.RevertOp(ref, r.Planner.Intent.Owner(), plan.Traffic)
	if r.Planner.Intent.AtRest() {
		return op
	}
	revert := op.Plan
	op.Plan = func(ctx context.Context, read traffic.Reader) (plan.Change, error) {
		change, err := revert(ctx, read)
		if err != nil || !change.Changed {
			return change, err
		}
		change, err = plan.Revert(ref, change.Live, op.Owner, plan.ManagedRoutes)
		return change, cmp.Or[error](err,
			ref.Errorf("the Rollout's config no longer names it, so it keeps its weight until stable can take all of it").
				WithHint("name it again until the abort is over"))
	}
	return op
}
