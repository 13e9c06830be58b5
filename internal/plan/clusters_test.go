package plan_test

import (
	"fmt"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
)

// inCluster plans shop/web of drain.yaml on Istio alone, as the Rollout with this UID in a cluster.
func (w *damaged) inCluster(cluster, uid string) plan.Planner {
	planner := w.Planner(w.t, w.Rollouts[0])
	planner.Intent.Cluster, planner.Intent.UID = cluster, uid
	planner.Routers = planner.Routers[1:2]
	return planner
}

// mustApply reports whether anything was written.
func (w *damaged) mustApply(planner plan.Planner) (changed bool) {
	w.t.Helper()
	changes, _, errs := w.Apply(w.t, planner)
	if len(errs) > 0 {
		w.t.Fatal(errs)
	}
	for _, change := range changes {
		changed = changed || change.Changed
	}
	return changed
}

func (w *damaged) checkOwners(want string) {
	w.t.Helper()
	stored, err := record.Parse(w.Record(mesh), "shop/mesh")
	var owners []string
	for _, entry := range stored.Entries {
		owners = append(owners, entry.Cluster+":"+entry.UID)
	}
	if got := fmt.Sprint(owners); err != nil || got != want {
		w.t.Errorf("the record has the owners %s, not %s: %v", got, want, err)
	}
}

func TestTwoClustersKeepAnEntryEachForOneRolloutName(t *testing.T) {
	w := &damaged{World: routertest.Load(t, "testdata/drain.yaml"), t: t}
	w.Rollouts[0].Status.CurrentStepIndex = new(int32(0))
	east, west := w.inCluster("east", "1"), w.inCluster("west", "2")
	w.mustApply(east)
	w.mustApply(west)
	w.checkOwners("[east:1 west:2]")
	if w.mustApply(east) || w.mustApply(west) {
		t.Error("one cluster rewrote what the other wrote")
	}

	for _, target := range east.Targets() {
		change, err := plan.Revert(target.Ref, w.Objects[target.String()], east.Intent.Owner(), plan.Everything)
		if err != nil {
			t.Fatal(err)
		}
		w.Objects[target.String()] = change.Next
	}
	w.checkOwners("[west:2]")
	if w.mustApply(west) || w.canaryPercent(mesh, "main") != 60 {
		t.Error("the cleanup in one cluster undid the other's weights")
	}
}

func TestAnEntryOutlivesANewUIDOrANewCertificateAuthority(t *testing.T) {
	w := &damaged{World: routertest.Load(t, "testdata/drain.yaml"), t: t}
	w.Rollouts[0].Status.CurrentStepIndex = new(int32(0))
	w.mustApply(w.inCluster("east", "1"))
	w.mustApply(w.inCluster("west", "2"))
	w.mustApply(w.inCluster("rotated", "1"))
	w.checkOwners("[rotated:1 west:2]")
	w.mustApply(w.inCluster("west", "3"))
	w.checkOwners("[rotated:1 west:3]")
}
