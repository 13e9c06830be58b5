package routertest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// unplannable is a router whose normal planning fails, so that an abort drains.
type unplannable struct{ traffic.Router }

func (unplannable) Weights(context.Context, *traffic.Intent, traffic.Object, traffic.Reader) (traffic.Desired, error) {
	return traffic.Desired{}, errors.New("planning is broken")
}

// Draining returns a planner that can only drain.
func Draining(planner plan.Planner) plan.Planner {
	planner.Routers = lists.Map(planner.Routers, func(router traffic.Router) traffic.Router { return unplannable{router} })
	return planner
}

// checkAbort checks that no canary traffic is left by a normal abort, by a drain, or by a drain without the record.
func checkAbort(t *testing.T, start *World) {
	for _, ro := range start.Rollouts {
		routed := start.Fork()
		changes, _, _ := routed.Reconcile(t, ro)
		stripped := routed.Fork()
		for _, change := range changes {
			stripped.Objects[change.String()] = WithoutRecord(change.Next)
		}
		// Only the status knows an experiment's Services once the record is gone.
		aborted := Aborted(ro)
		weights := cmp.Or(aborted.Status.Canary.Weights, &v1alpha1.TrafficWeights{})
		for _, experiment := range start.Planner(t, ro).Intent.Experiments {
			weights.Additional = append(weights.Additional, v1alpha1.WeightDestination{ServiceName: experiment.Service})
		}
		aborted.Status.Canary.Weights = weights

		planner := routed.Planner(t, aborted)
		routed.Fork().checkNoCanaryTraffic(t, "an abort", planner, planner)
		routed.checkNoCanaryTraffic(t, "a drain", Draining(planner), planner)
		stripped.checkNoCanaryTraffic(t, "a drain without the record", Draining(planner), planner)
	}
}

// checkNoCanaryTraffic applies abort, and fails the test if the planner normal then finds canary weight or routes.
func (w *World) checkNoCanaryTraffic(t *testing.T, name string, abort, normal plan.Planner) {
	t.Helper()
	w.Apply(t, abort)
	for _, target := range normal.Targets() {
		change, _ := normal.Plan(t.Context(), target, w, Now)
		if len(change.LiveRoutes) > 0 {
			t.Errorf("%s left the routes %q in %s", name, change.LiveRoutes, target)
		}
		for _, split := range change.Splits {
			if slices.ContainsFunc(split.Live, carriesCanaryTraffic) {
				t.Errorf("%s left %s of %s at %s", name, split.Route, target, split.Live)
			}
		}
	}
}

func carriesCanaryTraffic(share traffic.Share) bool {
	return share.Role.Ours() && share.Role != traffic.Stable && share.Weight > 0
}
