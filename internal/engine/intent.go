package engine

import (
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// request is a call of the controller's, or stands in for one.
type request struct {
	rollout.Request
	trigger store.Trigger
	// shortage is set where no call has come, and stable has fewer pods than minStableAvailable.
	shortage error
	// stalled is true in an abort that the controller takes no further.
	stalled bool
}

// complete adds what a call leaves out. With an error, the request is still good for a decrease.
func (e *Engine) complete(c *call, asked rollout.Request) (rollout.Request, error) {
	ro := c.ro.Rollout
	asked.Cluster = e.client.ID()
	if asked.Aborting {
		asked.Weight = e.abortWeight(c, asked.Weight)
		return asked, nil
	}
	var experimentErr, routingErr, hashErr error
	if slices.ContainsFunc(asked.Experiments, func(d v1alpha1.WeightDestination) bool { return d.ServiceName == "" }) {
		asked.Experiments, experimentErr = rollout.ExperimentDestinations(c.lease.Context, c.client, ro)
	}
	asked.Weight = c.stepDown(asked.Weight)
	asked.Routing, routingErr = routing(c, asked)
	if asked.Lowest > asked.Weight && !c.wouldDecrease(asked) {
		asked.Lowest = 0 // Stable's pods are no reason to keep the canary from more traffic.
	}
	if asked.Hashes == nil && asked.Weight > 0 && slices.ContainsFunc(c.ro.Config.Refs(ro), traffic.Ref.SelectsPods) {
		hashErr = rollout.Ref(ro).Errorf("its pod template hashes did not arrive, so the subsets may be stale").
			WithHint("the controller tries again")
	}
	return asked, traffic.Join(experimentErr, routingErr, hashErr)
}

// stepDown returns the weight of a step that lowers it, if stable can take the traffic.
// The controller would ask for that only after it has removed the canary's pods.
func (c *call) stepDown(weight int64) int64 {
	ro := c.ro.Rollout
	lower := int64(rollout.WeightAtStep(ro))
	stepLowers := lower < weight && !ro.Status.PromoteFull && !rollout.PodsConfirmed(ro, weight)
	if !stepLowers || !c.stableCanTakeTraffic() {
		return weight
	}
	return lower
}

// routing says whether the header and mirror routes of the steps so far may exist.
func routing(c *call, asked rollout.Request) (traffic.Routing, error) {
	routes := rollout.Intent(c.ro.Rollout, 0, nil).Routes
	mayBeZero := func(route traffic.ManagedRoute) bool { return route.Percentage == 100 }
	switch {
	case len(routes) == 0 || asked.Routing == traffic.NoRoutes:
		return asked.Routing, nil
	case c.readErr != nil && slices.ContainsFunc(routes, mayBeZero):
		return traffic.NoRoutes, c.readErr
	case asked.Weight > 0: // The controller weights only a canary that has a pod.
		return asked.Routing, nil
	}
	pods, err := c.replicaSets().Pods(c.lease.Context, c.ro.Rollout, c.ro.Status.CurrentPodHash)
	switch {
	case err != nil:
		return traffic.KeepRoutes, err
	case pods.Available == 0:
		c.log.Debug("no header or mirror routes, as the canary has no available pod")
		return traffic.NoRoutes, nil
	}
	return asked.Routing, nil
}

// replicaSets reads live, so it knows at least what the controller does.
func (c *call) replicaSets() rollout.ReplicaSets {
	return rollout.ReplicaSets{Reader: c.client, Selector: c.client}
}

// cachedReplicaSets watches what it reads during an update. At rest, a watch would only cost memory.
func (e *Engine) cachedReplicaSets(client *kube.Client, ro *store.Rollout) rollout.ReplicaSets {
	if rollout.Promoted(ro.Rollout) && !rollout.Aborting(ro.Rollout) {
		return rollout.ReplicaSets{Reader: client, Selector: client}
	}
	return rollout.ReplicaSets{Reader: client.Watching(ro.Key()), Selector: client}
}
