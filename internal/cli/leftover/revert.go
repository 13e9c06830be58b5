package leftover

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/cleanup"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// revert reverts each entry under the cluster name that it has. ro is nil for a deleted Rollout.
func (r run) revert(ctx context.Context, ro *store.Rollout, entries []cluster.Entry, report *Report) error {
	var ops []apply.Op
	var errs []error
	for _, entry := range entries {
		if r.partial && entry.Object.Kind.SelectsPods {
			errs = append(errs, entry.Object.
				Errorf("it keeps its hashes, as an object that was not listed may weight its subsets").
				WithHint("run this again as a user who may list every routed kind"))
			continue
		}
		object := map[traffic.Ref]types.UID{entry.Object: types.UID(entry.Owner.UID)}
		reverts := cleanup.DeletedOps(report.Rollout, entry.Owner.Cluster, object)
		if ro != nil {
			reverts = cleanup.Ops(ro, entry.Owner.Cluster, object)
		}
		for _, op := range reverts {
			ops = append(ops, whileOwnedBy(entry.Owner, op))
		}
	}
	report.Result = r.applier.Apply(ctx, ops, apply.Options{})
	if !r.DryRun {
		errs = append(errs, cleanup.Relinquish(ctx, r.Client, report.Result))
	}
	return traffic.Join(append(errs, report.Result.Err())...)
}

// whileOwnedBy makes op do nothing if a new Rollout of the same name has taken the entry over since the scan.
func whileOwnedBy(owner record.Owner, op apply.Op) apply.Op {
	revert := op.Plan
	op.Plan = func(ctx context.Context, read traffic.Reader) (plan.Change, error) {
		change, err := revert(ctx, read)
		parsed, _ := record.Parse(resource.Annotation(change.Live, record.Annotation), op.Ref.Path())
		if entry, _ := parsed.Entry(owner); err == nil && entry.UID != owner.UID {
			return plan.Change{Ref: op.Ref}, nil
		}
		return change, err
	}
	return op
}
