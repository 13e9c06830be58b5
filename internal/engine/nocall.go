package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// scaleUpTime is how long stable may lack pods with dynamicStableScale before that is a warning.
const scaleUpTime = 10 * time.Second

// requestFor works out what the controller would ask for now, by its own arithmetic on the Rollout and its ReplicaSets.
// No weight comes from status.canary.weights, which is a reconcile old. The request is nil while it cannot be known. An
// abort always has one, which keeps the live weights if there is an error.
func (e *Engine) requestFor(c *call) (*request, error) {
	ro, ctx := c.ro.Rollout, c.lease.Context
	sets, aborted := c.replicaSets(), rollout.Aborted(ro)
	if aborted {
		sets = e.cachedReplicaSets(c.client, c.ro)
	}
	pods, err := c.ro.CountPods(ctx, sets)
	switch {
	case err != nil && aborted:
		return &request{Request: rollout.KeepWeights(ro), trigger: store.Watch, shortage: err}, err
	case err != nil:
		return nil, err
	}
	asked := &request{trigger: store.NoCall, shortage: c.ro.Config.CheckStable(ro, pods.Stable)}
	if rollout.ControllerCalls(ro, pods.Stable, rollout.DesiredWeight(ro, pods)) {
		asked.trigger = store.Watch
	}
	if !aborted {
		// The controller updates the Services' selectors before it calls. Until then they select other pods.
		stableMoved, canaryMoved := c.servicesMoved()
		if !stableMoved || ro.Status.Canary.Weights == nil && asked.shortage != nil {
			return nil, nil //nolint:nilerr // A shortage is no failure here: there is nothing to route yet.
		}
		if !canaryMoved {
			pods.Canary = rollout.Pods{}
		} else if !slices.ContainsFunc(c.ro.Config.Refs(ro), traffic.Ref.SelectsPods) {
			pods.Routed = pods.Canary // The Service has left the former canary, whatever the status says.
		}
	}
	if aborted && time.Since(e.store.Last(c.ro).WrittenAt) >= scaleUpTime {
		asked.shortage = c.ro.CheckStable(pods.Stable) // With dynamicStableScale, the abort has stopped on its way.
	}
	asked.Request, asked.stalled = c.ro.RequestFor(pods), rollout.AbortStalls(ro, pods)
	if step := rollout.CurrentStep(ro); step != nil && step.Experiment != nil && len(rollout.AnalysisRefs(ro)) > 0 {
		asked.Experiments, err = rollout.ExperimentDestinations(ctx, c.client, ro)
	}
	if err != nil {
		return nil, err
	}
	return asked, nil
}

// servicesMoved reports, for stable and for the canary, whether none of its Services still selects another revision.
func (c *call) servicesMoved() (stable, canary bool) {
	in := rollout.Intent(c.ro.Rollout, 0, nil)
	selects := func(name, hash string) bool {
		if name == "" {
			return true
		}
		live, _ := c.client.Watching(c.key).Get(c.lease.Context, in.Ref(service.Kind, name)) // Planning reports an error.
		return cmp.Or(service.Revision(live), hash) == hash
	}
	status := c.ro.Status
	selectsCanary := func(name string) bool { return in.Promoted || selects(name, status.CurrentPodHash) }
	return selects(in.Services.Stable, status.StableRS),
		selectsCanary(in.Services.Canary) && selectsCanary(in.PingPong.Canary)
}

// wouldDecrease reports whether a request would take weight from the canary, if stable's pods allowed that.
func (c *call) wouldDecrease(asked rollout.Request) bool {
	asked.Lowest = 0
	in := rollout.IntentFor(c.ro.Rollout, asked)
	ops := apply.RouteOps(c.ro.Planner(in))
	planned := apply.Preview(c.lease.Context, c.client.Watching(c.key), ops, apply.Options{DecreaseOnly: true})
	for _, entry := range planned.Entries {
		for _, split := range entry.Splits {
			if split.Wanted.WithoutExperiments().CanaryWeight(in.Max) < split.Live.WithoutExperiments().CanaryWeight(in.Max) {
				return true
			}
		}
	}
	return false
}

// awaitStable returns a wait if the canary keeps weight because stable lacks pods, and otherwise nil. With
// dynamicStableScale that is how every return to stable begins, so it is no warning at first.
func (e *Engine) awaitStable(c *call, asked request, applied, last *store.Applied) *store.Wait {
	in := applied.Planner.Intent
	if asked.trigger == store.Call && abortStepsDown(in) && last.Awaits(rollout.ReasonAwaitingStablePods) {
		return last.Wait // The next reconcile ends it.
	}
	keepsExtraWeight := in.Weight > applied.Requested && applied.Result.CanaryWeight(in.Max) > 0
	if asked.shortage == nil || !keepsExtraWeight {
		return nil
	}
	wait := &store.Wait{Reason: rollout.ReasonAwaitingStablePods, Message: asked.shortage.Error(), Since: time.Now()}
	if last.Awaits(wait.Reason) {
		wait.Since = last.Wait.Since
	}
	if !in.DynamicStableScale || time.Since(wait.Since) >= scaleUpTime {
		e.status.Warn(c.key, asked.shortage)
	}
	return wait
}

// storeWeights writes status.canary.weights as the controller would after a call. The controller keeps the pods of the
// revisions that are named there, and ends a setWeight step only while verified is not false. Steps are never held for
// stable's pods, because people deploy a fix just when stable is broken.
func (e *Engine) storeWeights(c *call, asked request, applied *store.Applied) error {
	ro, in := c.ro.Rollout, applied.Planner.Intent
	weights := ro.Status.Canary.Weights.DeepCopy()
	switch {
	case applied.Done() && in.Weight <= applied.Requested && !ptr.Deref(applied.Wait, store.Wait{}).Hold:
		weights = rollout.NewWeights(ro, int32(asked.Weight), asked.Experiments)
	case asked.stalled:
		// The controller scales stable up for the weight in the status, and the live weights then follow stable's pods.
		// Weight 1 comes before 0, at which the controller would point the canary Service at stable.
		weights.Canary.Weight = max(0, min(1, weights.Canary.Weight-1))
		weights.Stable.Weight = int32(in.Max) - weights.Canary.Weight
	case rollout.AbortOverflows(ro) && applied.Done():
		// The status follows the live weight and never runs ahead of it, since the controller sizes the canary by it.
		weights.Canary.Weight = min(weights.Canary.Weight, int32(in.Weight))
		weights.Stable.Weight = int32(in.Max) - weights.Canary.Weight
	}
	if weights == nil {
		return nil
	}
	switch {
	case !rollout.Verifiable(ro) || applied.Awaits(rollout.ReasonAwaitingStablePods): // A fix must still go out.
		weights.Verified = nil
	case !applied.Settled() || awaitsPods(applied):
		weights.Verified = new(false)
	case applied.Verification != nil && applied.Verification.State == traffic.Verified:
		weights.Verified = new(true)
	}
	return c.client.UpdateRolloutStatus(c.lease.Context, c.key, func(stored *v1alpha1.Rollout) error {
		if stored.ResourceVersion == ro.ResourceVersion { // A later version brings another reconcile.
			stored.Status.Canary.Weights = weights
		}
		return nil
	})
}
