package apply

import (
	"context"
	"sync"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// prerequisiteWait is how long an abort's decreases wait for their prerequisites.
const prerequisiteWait = time.Second

// decreaseAll plans every write and sends the decreases. No router waits for another.
func (r *run) decreaseAll(ctx context.Context) {
	byRouter := map[string][]*write{}
	for _, w := range r.writes {
		byRouter[w.Router] = append(byRouter[w.Router], w)
	}
	var running sync.WaitGroup
	for _, writes := range byRouter {
		running.Go(func() { r.decrease(ctx, writes) })
	}
	running.Wait()
}

// decrease plans one router's writes and sends its decreases. It writes the prerequisites only once a decrease needs
// them, so that a broken config writes nothing at all.
func (r *run) decrease(ctx context.Context, writes []*write) {
	selectors := filter(writes, func(w *write) bool { return w.Ref.Kind.SelectsPods })
	routes := filter(writes, func(w *write) bool { return !w.Ref.Kind.SelectsPods })

	needed, unneeded, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		r.each(selectors, func(w *write) error { return r.plan(ctx, w) })
		select {
		case <-needed:
			r.each(filter(selectors, isPendingAs(traffic.Prerequisite)), func(w *write) error { return r.send(ctx, w, false) })
		case <-unneeded:
		}
	}()

	var need sync.Once
	r.each(routes, func(w *write) error {
		err := r.plan(ctx, w)
		if r.Aborting && (err != nil || !w.pendingAs(traffic.Decrease)) {
			err = r.planLive(ctx, w, err == nil)
		}
		// An object can have an error and a decrease, as when only some of its routes can be drained.
		if !w.pendingAs(traffic.Decrease) {
			return err
		}
		need.Do(func() { close(needed) })
		if r.Aborting {
			return traffic.Join(r.abort(ctx, w, done), err)
		}
		<-done
		if anyFailed(selectors) || w.Deferred {
			return err
		}
		return traffic.Join(r.send(ctx, w, false), err)
	})
	need.Do(func() { close(unneeded) })
	<-done
	if r.Aborting && !r.DecreaseOnly {
		unwritten := filter(selectors, func(w *write) bool { return w.err == nil && !w.change.Changed })
		r.each(unwritten, func(w *write) error { return r.planLive(ctx, w, true) })
	}
}

// abort sends a decrease whether or not its prerequisites succeed. If the API server refuses it, the Op's Fallback is
// tried.
func (r *run) abort(ctx context.Context, w *write, prerequisites <-chan struct{}) error {
	select {
	case <-prerequisites:
	case <-time.After(prerequisiteWait):
	}
	refusal := r.send(ctx, w, false)
	if !kube.IsRefusal(refusal) || w.Fallback == nil {
		return refusal
	}
	recovered := r.fallBack(ctx, w)
	if !recovered {
		return refusal
	}
	w.warnings = append(w.warnings, refusal)
	return nil
}

// fallBack writes the Op's Fallback, and reports whether that has given the object its weights.
func (r *run) fallBack(ctx context.Context, w *write) bool {
	fallback := &write{Op: Op{Ref: w.Ref, Plan: w.Fallback}}
	err := r.plan(ctx, fallback)
	if err == nil && fallback.pendingAs(traffic.Decrease) {
		err = r.send(ctx, fallback, false)
	}
	if err != nil || !fallback.stored {
		return false
	}
	again, err := w.Plan(ctx, r.view.With(w.Ref, fallback.change.Next))
	w.stored = err == nil && again.Settled()
	return w.stored
}
