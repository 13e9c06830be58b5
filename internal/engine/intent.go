package engine

import (
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/abort"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// request is what one SetWeight asks for, or would.
type request struct {
	weight      int32
	experiments []v1alpha1.WeightDestination
	// hashes are those of the UpdateHash before it, if there was one.
	hashes *traffic.Pair

	// The rest is set where no call has come. lowest is the least weight that stable's pods
	// allow, and shortage says why if they are fewer than minStableAvailable.
	trigger  store.Trigger
	lowest   int64
	shortage error
	// withoutPods is true while the canary's side leads to none of its pods.
	withoutPods bool
}

// intent adds what a call leaves out. With an error, the intent is still good for a decrease.
func (e *Engine) intent(c *call, asked request) (*traffic.Intent, error) {
	ro := c.ro.Rollout
	var err error
	if slices.ContainsFunc(asked.experiments, func(d v1alpha1.WeightDestination) bool { return d.ServiceName == "" }) {
		asked.experiments, err = rollout.ExperimentDestinations(c.lease.Context, c.client, ro)
	}
	weight := c.stepDown(int64(asked.weight))
	if rollout.Aborting(ro) {
		weight = e.abortWeight(c, weight)
	}
	if abort.Requested(ro) {
		return abort.Intent(ro, e.client.ID(), weight), nil
	}
	in := rollout.Intent(ro, int32(weight), asked.experiments)
	in.Cluster, in.Hashes = e.client.ID(), asked.hashes
	if in.Aborting {
		in.IncreaseLimit = new(int64(0)) // The controller's weight may be older than an abort that took it to 0.
	}
	if asked.withoutPods {
		in.Routing = traffic.NoRoutes
	}
	if in.Hashes == nil && rollout.StableMoved(ro) {
		// This call comes before UpdateHash, but a decrease must not reach the pods that stable used to select.
		in.Hashes = &traffic.Pair{Stable: ro.Status.StableRS, Canary: rollout.Weights(ro).Canary.PodTemplateHash}
	}
	var routingErr error
	in.Routing, routingErr = routing(c, in)
	err = traffic.Join(err, routingErr)
	if asked.hashes == nil && in.Weight > 0 && slices.ContainsFunc(c.ro.Config.Refs(ro), traffic.Ref.SelectsPods) {
		err = traffic.Join(err, in.Rollout().Errorf("its pod template hashes did not arrive, so the subsets may be stale").
			WithHint("the controller tries again"))
	}
	return in, err
}

// stepDown returns the weight of a step that lowers it, if stable can take the traffic.
// The controller would ask for that only after it has removed the canary's pods.
func (c *call) stepDown(weight int64) int64 {
	ro := c.ro.Rollout
	lower := int64(rollout.WeightAtStep(ro))
	if lower >= weight || rollout.Aborting(ro) || ro.Status.PromoteFull || rollout.PodsConfirmed(ro, weight) ||
		!c.stableCanTakeTraffic() {
		return weight
	}
	return lower
}

// routing says whether the intent's header and mirror routes may exist.
func routing(c *call, in *traffic.Intent) (traffic.Routing, error) {
	mayBeZero := func(route traffic.Route) bool { return route.Percentage == 100 }
	switch {
	case len(in.Routes) == 0 || in.Routing == traffic.NoRoutes:
		return in.Routing, nil
	case c.readErr != nil && slices.ContainsFunc(in.Routes, mayBeZero):
		return traffic.NoRoutes, c.readErr
	case in.Weight > 0: // The controller weights only a canary that has a pod.
		return in.Routing, nil
	}
	pods, err := c.replicaSets().Pods(c.lease.Context, c.ro.Rollout, c.ro.Status.CurrentPodHash)
	switch {
	case err != nil:
		return traffic.KeepRoutes, err
	case pods.Available == 0:
		c.log.Debug("no header or mirror routes, as the canary has no available pod")
		return traffic.NoRoutes, nil
	}
	return in.Routing, nil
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
