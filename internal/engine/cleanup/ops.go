package cleanup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/albstatus"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// DeletedOps returns the ops that revert all of a deleted Rollout's entries. Apply reverts weights before hash labels,
// so that no weighted subset ever selects all pods.
func DeletedOps(key types.NamespacedName, cluster string, objects map[traffic.Ref]types.UID) []apply.Op {
	var ops []apply.Op
	for ref, uid := range objects {
		owner := record.Owner{Namespace: key.Namespace, Name: key.Name, UID: string(uid), Cluster: cluster}
		ops = append(ops, apply.RevertOp(ref, owner, plan.Everything))
	}
	return ops
}

// Ops returns the ops that revert an existing Rollout's entries where it no longer names the object, or where an
// earlier Rollout of its name wrote them. If a built-in router has taken an object over, the weights are left to that.
// objects has the UID in each entry.
func Ops(ro *store.Rollout, cluster string, objects map[traffic.Ref]types.UID) []apply.Op {
	owner := rollout.Owner(ro.Rollout, cluster)
	var ops []apply.Op
	for ref, uid := range objects {
		switch named := slices.Contains(ro.Named, ref); {
		case named && uid != ro.UID:
			ops = append(ops, predecessorOp(ref, owner))
		case named:
		case slices.Contains(ro.BuiltIn, ref):
			ops = append(ops, apply.RevertOp(ref, owner, plan.RoutesOnly))
		default:
			ops = append(ops, apply.RevertOp(ref, owner, plan.Everything))
		}
	}
	return ops
}

// IsOrphan reports whether none of a Rollout's routers names an object, so that its traffic is to return to stable.
func IsOrphan(ro *store.Rollout, ref traffic.Ref) bool {
	return !slices.Contains(ro.Named, ref) && !slices.Contains(ro.BuiltIn, ref)
}

// CheckSafe returns why an existing Rollout's orphans must keep their weights, or nil. A config that cannot be routed
// is most likely a mistake, and stable must have the pods for the traffic.
func CheckSafe(ctx context.Context, read rollout.ReplicaSets, ro *store.Rollout) error {
	if ro.SelectErr != nil {
		return ro.SelectErr
	}
	asked := rollout.NewRequest(ro.Rollout, 0, nil)
	asked.Aborting = false
	ops := apply.RouteOps(ro.Planner(rollout.IntentFor(ro.Rollout, asked)))
	if err := apply.Preview(ctx, read, ops, apply.Options{}).Err(); err != nil {
		return fmt.Errorf("%w. Until then, the objects that the Rollout no longer names keep their weights", err)
	}
	last := rollout.Weights(ro.Rollout).Canary
	if ro.Status.StableRS == "" || rollout.Promoted(ro.Rollout) && last.Weight == 0 {
		return nil // The canary has no traffic to return.
	}
	stable, err := read.Pods(ctx, ro.Rollout, ro.Status.StableRS)
	return cmp.Or(err, ro.Config.CheckStable(ro.Rollout, stable))
}

// predecessorOp returns an op that reverts the weights and hashes of a deleted Rollout of the same name, whose pods are
// gone. It leaves an entry that the new Rollout has written meanwhile.
func predecessorOp(ref traffic.Ref, owner record.Owner) apply.Op {
	op := apply.RevertOp(ref, owner, plan.Traffic)
	revert := op.Plan
	op.Plan = func(ctx context.Context, read traffic.Reader) (plan.Change, error) {
		live, _ := read.Get(ctx, ref) // The revert meets the same error.
		parsed, _ := record.Parse(resource.Annotation(live, record.Annotation), ref.Path())
		if entry, _ := parsed.Entry(owner); entry.UID == owner.UID {
			return plan.Change{Ref: ref}, nil
		}
		return revert(ctx, read)
	}
	return op
}

// ClearStatus removes what the plugin wrote to the status of a Rollout that no longer uses it.
func ClearStatus(loader config.Loader, ro *v1alpha1.Rollout) {
	rollout.RemoveCondition(ro)
	if albstatus.IsLeftover(loader, ro) {
		rollout.SetALBs(ro, nil)
	}
}
