package store

import (
	"context"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// RequestFor returns what the controller would ask for with these pods, and how much of that they allow. It is pure.
func (r *Rollout) RequestFor(pods rollout.Revisions) rollout.Request {
	asked := rollout.NewRequest(r.Rollout, int32(rollout.DesiredWeight(r.Rollout, pods)), nil)
	if pods.Canary.Available == 0 {
		asked.Routing = traffic.NoRoutes
	}
	if asked.Aborting || pods.Canary.Available == 0 || !rollout.ControllerCalls(r.Rollout, pods.Stable, asked.Weight) {
		asked.Lowest = r.Config.LowestWeight(r.Rollout, pods)
	}
	return asked
}

// CountPods reads the pods for RequestFor. In an abort whose stable can take all the traffic, it reads only stable's.
func (r *Rollout) CountPods(ctx context.Context, sets rollout.ReplicaSets) (rollout.Revisions, error) {
	if rollout.Aborting(r.Rollout) {
		stable, err := sets.Pods(ctx, r.Rollout, r.Status.StableRS)
		if err != nil || r.CheckStable(stable) == nil {
			return rollout.Revisions{Stable: stable}, err
		}
	}
	return sets.Revisions(ctx, r.Rollout)
}

// CheckStable returns why stable cannot take all of an aborted Rollout's traffic yet, or nil if it can.
func (r *Rollout) CheckStable(stable rollout.Pods) error {
	replicas := rollout.Replicas(r.Rollout)
	if !rollout.Canary(r.Rollout).DynamicStableScale {
		return r.Config.CheckStable(r.Rollout, stable)
	}
	if stable.Available >= replicas {
		return nil
	}
	return rollout.Ref(r.Rollout).
		Errorf("with dynamicStableScale, the weights go down in steps until stable has all %d available pods", replicas).
		WithHint("the controller scales stable up; if this lasts, make the pods of revision %s ready", r.Status.StableRS)
}
