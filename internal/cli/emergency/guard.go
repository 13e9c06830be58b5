package emergency

import (
	"context"
	"errors"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/batch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// promotionWait is how long a reconcile that began before the abort gets to promote the revision.
	promotionWait = 5 * time.Second
	promotionPoll = 100 * time.Millisecond
)

// guardedWriter writes only while the Rollout is still aborted. It reads the Rollout after the object, and each patch
// carries the object's version, so it never undoes what the plugin routes after a retry or a promotion.
type guardedWriter struct {
	writer  apply.Writer
	read    traffic.Reader
	aborted *v1alpha1.Rollout
}

func (g guardedWriter) Write(ctx context.Context, request batch.Request) batch.Response {
	if err := g.check(ctx); err != nil {
		return batch.Response{Change: request.Change, Err: err}
	}
	planned, replan := request.Change, request.Replan
	request.Replan = func(ctx context.Context, live resource.Object) (plan.Change, error) {
		// A write for another Rollout leaves our entry as it is, so the Rollout need not be read again.
		if g.entry(planned.Ref, live) != g.entry(planned.Ref, planned.Live) {
			if err := g.check(ctx); err != nil {
				return planned, err
			}
		}
		return replan(ctx, live)
	}
	return g.writer.Write(ctx, request)
}

func (g guardedWriter) entry(ref traffic.Ref, object resource.Object) string {
	parsed, _ := record.Parse(resource.Annotation(object, record.Annotation), ref.Path())
	entry, _ := parsed.Entry(rollout.Owner(g.aborted, ""))
	return resource.Text(entry)
}

// check fails if the abort is known to be over. A read that fails does not hold an abort up.
func (g guardedWriter) check(ctx context.Context) error {
	live, err := rollout.Get(ctx, g.read, rollout.Key(g.aborted))
	if err == nil || errors.Is(err, traffic.ErrNotFound) {
		return checkStillAborted(g.aborted, live)
	}
	return nil
}

// checkStillAborted fails if a later copy of a Rollout shows that its abort is over. live is nil if it is deleted.
func checkStillAborted(aborted, live *v1alpha1.Rollout) error {
	ref, was := rollout.Ref(aborted), aborted.Status
	switch {
	case live == nil || live.UID != aborted.UID:
	case live.Status.StableRS != was.StableRS:
		return ref.Errorf("revision %s was promoted before the abort took hold", live.Status.StableRS).
			WithHint("to go back, apply the template of revision %s", was.StableRS)
	case rollout.Aborted(live) || rollout.Promoted(live):
		return nil
	}
	return ref.Errorf("it was retried, updated or deleted during the abort").
		WithHint("look at lanekeeper status, and run this again if it should still be aborted")
}

// checkAbortLasts fails if the controller has ended the abort, or will. mayPromote says that a reconcile
// which began before the abort may still promote the revision, so that the controller has to be awaited.
func (r *run) checkAbortLasts(ctx context.Context, ro *v1alpha1.Rollout, mayPromote bool) error {
	inWindow, err := rollout.ReplicaSets{Reader: r.Client, Selector: r.Client}.WithinRollbackWindow(ctx, ro)
	if inWindow {
		return rollout.Ref(ro).Errorf("the controller erases the abort of a rollback within rollbackWindow, and promotes it").
			WithHint("apply the template of revision %s, or remove spec.rollbackWindow and run this again", ro.Status.StableRS)
	}
	if err != nil || r.DryRun {
		return err
	}
	for start := time.Now(); ; time.Sleep(promotionPoll) {
		live, err := rollout.Get(ctx, r.Client, rollout.Key(ro))
		if err != nil {
			return err
		}
		// The controller sets abortedAt once it has finished a reconcile of the abort.
		awaited := mayPromote && live.Status.AbortedAt == nil && time.Since(start) < promotionWait
		if err := checkStillAborted(ro, live); err != nil || !awaited {
			return err
		}
	}
}
