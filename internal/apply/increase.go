package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// finishTimeout bounds what must follow a stored increase: the other increases,
// or the rollback. It has room for a conflict behind the slowest webhook.
const finishTimeout = 90 * time.Second

// increaseAll runs the stages that follow the decreases. unbounded is ctx without its deadline.
func (r *run) increaseAll(ctx, unbounded context.Context) {
	r.increasing = true
	increases := r.pending(isPendingAs(traffic.Increase))
	if i := slices.IndexFunc(increases, func(w *write) bool { return w.Ref == r.First }); i > 0 {
		increases[0], increases[i] = increases[i], increases[0]
	}
	// The first needs no dry run, since its failure leaves nothing to roll back.
	first, others := increases[:min(1, len(increases))], increases[min(1, len(increases)):]
	r.each(others, func(w *write) error { return r.send(ctx, w, true) })
	if r.failed() {
		return
	}
	r.each(r.pending(isPendingAs(traffic.NoWeightChange)), func(w *write) error { return r.sendUnweighted(ctx, w) })
	if r.failed() {
		return
	}
	r.each(first, func(w *write) error { return r.send(ctx, w, false) })

	finish, cancel := context.WithTimeout(unbounded, finishTimeout)
	defer cancel()
	if !r.failed() {
		r.each(others, func(w *write) error { return r.send(finish, w, false) })
	}
	if r.failed() {
		r.each(filter(increases, mayHaveIncreased), func(w *write) error { return r.rollBack(finish, w) })
	}
}

// sendUnweighted writes a change that moves no traffic. It fails if a conflict has turned that into an increase, which
// has had no dry run.
func (r *run) sendUnweighted(ctx context.Context, w *write) error {
	err := r.send(ctx, w, false)
	if err == nil && w.pending() {
		return w.Ref.Errorf("%w", kube.ErrConflict).WithHint("it is tried again")
	}
	return err
}

// mayHaveIncreased reports whether an increase was stored, or may have been because its answer was lost.
func mayHaveIncreased(w *write) bool {
	unknown := w.sent && errors.Is(w.err, traffic.ErrTransient)
	return (w.stored || unknown) && w.change.Changed && w.change.Direction == traffic.Increase
}

// rollBack takes an increase back, and keeps what others have written since.
func (r *run) rollBack(ctx context.Context, w *write) error {
	undo := &write{Op: Op{Ref: w.Ref, Plan: planExisting(w.Ref, func(live resource.Object) (plan.Change, error) {
		return w.change.Rollback(live, w.Owner)
	})}}
	var err error
	undo.change, err = undo.Plan(ctx, r.Live)
	if err == nil && undo.pending() {
		err = r.send(ctx, undo, false)
	}
	w.rolledBack = err == nil
	return err
}
