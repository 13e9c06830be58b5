// Package apply writes planned changes in a safe order. Increases of the canary's traffic are all or nothing. Each
// decrease is written even if the others fail. The package keeps no state, and returns what changed.
//
// Whether a change is an increase is decided for each object from its live weights. Adding a header or mirror route
// counts as an increase.
package apply

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/batch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Writer sends one change to the API server.
type Writer interface {
	Write(ctx context.Context, request batch.Request) batch.Response
}

// Applier is what Apply reads from and writes to.
type Applier struct {
	// Reader may serve from a cache. Live never does.
	Reader, Live traffic.Reader
	Writer       Writer
}

// Options say what Apply may do.
type Options struct {
	// Aborting confirms with a live read that an object needs no write, lets
	// decreases go on without their prerequisites, and turns errors in what
	// follows the decreases into warnings.
	Aborting bool
	// DecreaseOnly stops after the decreases.
	DecreaseOnly bool
	// First is the increase to write first. Naming the one that failed last
	// keeps a failure that no dry run shows from costing a rollback each time.
	First    traffic.Ref
	Priority batch.Priority
	// MayIncrease, if set, is called once the decreases are done, if there are increases. False stops the work.
	MayIncrease func() bool
	// Deadline, if set, is when no more stages begin. Increases that have begun are still finished or rolled back.
	Deadline time.Time
}

// Apply plans each Op and writes it, in these stages:
//
//  1. Decreases, in parallel, each as soon as it is planned. A router's
//     prerequisites come before its decreases, which send traffic to whatever stable selects.
//  2. The remaining changes to objects that select pods, where they are prerequisites or reverts.
//  3. Dry runs of all increases but the first.
//  4. Changes that move no traffic, such as the canary's hash.
//  5. The first increase, then the others. If one fails, all are rolled back.
//
// A failure ends the work after its stage. No write begins after ctx has ended.
func (a Applier) Apply(ctx context.Context, ops []Op, options Options) Result {
	r := &run{Applier: a, Options: options, view: plan.NewView(a.Reader)}
	for _, op := range ops {
		r.writes = append(r.writes, &write{Op: op, change: plan.Change{Ref: op.Ref}})
	}
	unbounded := ctx
	if !options.Deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, options.Deadline)
		defer cancel()
	}
	r.decreaseAll(ctx)
	if options.DecreaseOnly || r.failed() {
		return r.result(ctx)
	}
	r.each(r.pending(selectsPodsFirst), func(w *write) error { return r.send(ctx, w, false) })
	if r.failed() || slices.ContainsFunc(r.writes, (*write).deferred) {
		return r.result(ctx)
	}
	if options.MayIncrease == nil || len(r.pending(isPendingAs(traffic.Increase))) == 0 || options.MayIncrease() {
		r.increaseAll(ctx, unbounded)
	}
	return r.result(ctx)
}

// run is one call of Apply.
type run struct {
	Applier
	Options
	view   *plan.View
	writes []*write
	// increasing is true once the decreases are done.
	increasing bool
}

// write is the progress of one Op. One goroutine uses it at a time.
type write struct {
	Op
	change plan.Change
	// sent is true once a real write was answered, and stored once it succeeded.
	sent, stored, rolledBack bool
	// confirmed is true once a dry run has succeeded.
	confirmed bool
	err       error
	warnings  []error
}

func (w *write) pending() bool { return w.err == nil && w.change.Changed && !w.stored }

func (w *write) pendingAs(direction traffic.Direction) bool {
	return w.pending() && w.change.Direction == direction
}

func (w *write) deferred() bool { return w.Deferred && w.pendingAs(traffic.Decrease) }

// selectsPodsFirst reports whether a write is a change to subsets that must come before any increase.
func selectsPodsFirst(w *write) bool {
	return w.Ref.Kind.SelectsPods && (w.pendingAs(traffic.Prerequisite) || w.pendingAs(traffic.Decrease))
}

func isPendingAs(direction traffic.Direction) func(*write) bool {
	return func(w *write) bool { return w.pendingAs(direction) }
}

func (r *run) pending(keep func(*write) bool) []*write { return filter(r.writes, keep) }

func filter(writes []*write, keep func(*write) bool) []*write {
	return slices.DeleteFunc(slices.Clone(writes), func(w *write) bool { return !keep(w) })
}

func (r *run) failed() bool { return anyFailed(r.writes) }

func anyFailed(writes []*write) bool {
	return slices.ContainsFunc(writes, func(w *write) bool { return w.err != nil })
}

// each runs f on the writes in parallel, and adds its error to the write's.
func (*run) each(writes []*write, f func(*write) error) {
	for i, err := range recovery.Each(writes, f) {
		writes[i].err = traffic.Join(writes[i].err, err)
	}
}

// plan makes the first plan of a write.
func (r *run) plan(ctx context.Context, w *write) (err error) {
	w.change, err = w.Plan(ctx, r.view)
	return err
}

// planLive plans from a live read of the object. A write from a stale copy meets a conflict, but skipping a write has
// no such guard, and an abort cannot afford that. planned says that the write has a good plan already, which is kept if
// its copy was up to date.
func (r *run) planLive(ctx context.Context, w *write, planned bool) error {
	live, err := r.Live.Get(ctx, w.Ref)
	if err != nil && !errors.Is(err, traffic.ErrNotFound) {
		return err
	}
	if planned && live != nil && resource.SameVersion(live, w.change.Live) {
		return nil
	}
	w.change, err = w.Plan(ctx, r.view.With(w.Ref, live))
	return err
}

// errBecameIncrease stops a write that a conflict has turned into an increase.
var errBecameIncrease = errors.New("the change has become an increase")

// send writes a change, or only dry-runs it. A change that has a Confirm function is dry-run before it is written.
func (r *run) send(ctx context.Context, w *write, dryRun bool) error {
	if dryRun || w.confirmed || w.change.Confirm == nil {
		return r.request(ctx, w, dryRun)
	}
	direction := w.change.Direction
	err := r.request(ctx, w, true)
	if err != nil || w.change.Direction != direction {
		return err
	}
	return r.request(ctx, w, false)
}

// request hands one write or dry run to the Writer, and records the outcome in w.
func (r *run) request(ctx context.Context, w *write, dryRun bool) error {
	mayIncrease := w.change.Direction == traffic.Increase
	request := batch.Request{Change: w.change, DryRun: dryRun, Priority: r.Priority}
	if r.increasing {
		request.Priority = min(r.Priority, batch.Normal)
	}
	var partial atomic.Pointer[error] // The error of a plan whose decrease is written all the same.
	request.Replan = func(ctx context.Context, live resource.Object) (plan.Change, error) {
		change, err := w.Plan(ctx, r.view.With(w.Ref, live))
		switch {
		case err == nil && change.Changed && change.Direction == traffic.Increase && !mayIncrease:
			return change, errBecameIncrease
		case err != nil && change.Changed && change.Direction == traffic.Decrease:
			partial.Store(&err)
			return change, nil
		}
		return change, err
	}
	response := r.Writer.Write(ctx, request)
	becameIncrease := errors.Is(response.Err, errBecameIncrease)
	if !dryRun || becameIncrease {
		w.change = response.Change
	}
	if becameIncrease {
		return nil // It stays pending, for the stage of the increases.
	}
	w.sent = w.sent || !dryRun
	if response.Err != nil {
		return response.Err
	}
	if dryRun && response.Mutated != nil && response.Change.Confirm != nil {
		if err := response.Change.Confirm(response.Mutated); err != nil {
			return err
		}
	}
	w.confirmed = w.confirmed || dryRun
	w.stored = w.stored || !dryRun && response.Change.Changed
	if response.Mutated != nil && !response.Change.Settled() && r.undoneByWebhook(ctx, w, response.Mutated) {
		return w.Ref.Errorf("the API server accepted the write but stored other values").
			WithHint("find the mutating webhook or policy that changes them")
	}
	return ptr.Deref(partial.Load(), nil)
}

// undoneByWebhook reports whether a stored object still lacks the weights and hashes of its Op.
func (r *run) undoneByWebhook(ctx context.Context, w *write, stored resource.Object) bool {
	again, err := w.Plan(ctx, r.view.With(w.Ref, stored))
	return err == nil && !again.Settled()
}
