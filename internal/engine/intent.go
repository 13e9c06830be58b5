package engine

import (
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// request is what the controller has asked for in a call, or would ask for if it called.
type request struct {
	rollout.Request
	trigger store.Trigger
	// shortage is set where no call has come, and stable has fewer pods than minStableAvailable.
	shortage error
	// stalled is true in an abort that the controller takes no further.
	stalled bool
}

// completeRequest adds what the controller's call leaves out, such as the experiments' Services and whether managed
// routes may exist. With an error, the request is still good for a decrease.
func (e *Engine) completeRequest(c *call, asked rollout.Request) (rollout.Request, error) {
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
	asked.Weight = c.lowerToStep(asked.Weight)
	asked.Routing, routingErr = managedRouting(c, asked)
	if asked.Lowest > asked.Weight && !c.wouldDecrease(asked) {
		asked.Lowest = 0 // Stable's pods are no reason to keep the canary from more traffic.
	}
	if asked.Hashes == nil && asked.Weight > 0 && slices.ContainsFunc(c.ro.Config.Refs(ro), traffic.Ref.SelectsPods) {
		hashErr = rollout.Ref(ro).Errorf("its pod template hashes did not arrive, so the subsets may be stale").
			WithHint("the controller tries again")
	}
	return asked, traffic.Join(experimentErr, routingErr, hashErr)
}

// lowerToStep returns the current step's weight if that is lower and stable can take the traffic, and otherwise weight.
// The controller would ask for the lower one only after it has removed the canary's pods.
func (c *call) lowerToStep(weight int64) int64 {
	ro := c.ro.Rollout
	lower := int64(rollout.WeightAtStep(ro))
	stepLowers := lower < weight && !ro.Status.PromoteFull && !rollout.PodsConfirmed(ro, weight)
	if !stepLowers || !c.stableCanTakeTraffic() {
		return weight
	}
	return lower
}

// managedRouting returns whether the header and mirror routes of the steps so far may exist.
func managedRouting(c *call, asked rollout.Request) (traffic.Routing, error) {
	routes := rollout.Intent(c.ro.Rollout, 0, nil).Routes
	// RPC turns a pointer to 0 into nil, which means 100. Only the stored Rollout tells the two apart.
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

// replicaSets returns a live reader of ReplicaSets, whose answers are at least as new as the controller's cache.
func (c *call) replicaSets() rollout.ReplicaSets {
	return rollout.ReplicaSets{Reader: c.client, Selector: c.client}
}

// cachedReplicaSets returns a reader of ReplicaSets that watches and caches them during an update. Between updates it
// reads live, since a watch would only cost memory.
func (e *Engine) cachedReplicaSets(client *kube.Client, ro *store.Rollout) rollout.ReplicaSets {
	if rollout.Promoted(ro.Rollout) && !rollout.Aborting(ro.Rollout) {
		return rollout.ReplicaSets{Reader: client, Selector: client}
	}
	return rollout.ReplicaSets{Reader: client.Watching(ro.Key()), Selector: client}
}
