package emergency

import (
	"context"
	"errors"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/batch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var errAbortOver = errors.New("it was retried, updated, promoted or deleted during the abort")

// guardedWriter writes only while the abort stands. It reads the Rollout after the object, and each
// patch carries the object's version, so it never undoes what the plugin routes after a retry or a promotion.
type guardedWriter struct {
	writer  apply.Writer
	read    traffic.Reader
	aborted *v1alpha1.Rollout
}

func (g guardedWriter) Write(ctx context.Context, request batch.Request) batch.Response {
	err := g.check(ctx)
	if err != nil {
		return batch.Response{Change: request.Change, Err: err}
	}
	planned, replan := request.Change, request.Replan
	request.Replan = func(ctx context.Context, live resource.Object) (plan.Change, error) {
		// A write for another Rollout leaves our entry as it is, and needs no second look.
		if g.entry(planned.Ref, live) != g.entry(planned.Ref, planned.Live) {
			err := g.check(ctx)
			if err != nil {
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
	over := errors.Is(err, traffic.ErrNotFound)
	if err == nil {
		toStable := rollout.Aborted(live) || rollout.Promoted(live)
		over = !toStable || live.UID != g.aborted.UID || live.Status.StableRS != g.aborted.Status.StableRS
	}
	if !over {
		return nil
	}
	return rollout.Ref(g.aborted).Errorf("%w", errAbortOver).
		WithHint("look at lanekeeper status, and run this again if it should still be aborted")
}
