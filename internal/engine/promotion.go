package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/verify"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// deregistrationTime is how long a load balancer gets to drop stable's old pods. One that takes longer to register the
// new pods no longer needs the old ones, so the rest of that wait does not hold their scale-down.
const deregistrationTime = 20 * time.Second

// deferReturnToStable marks the ops that must wait after a promotion, and returns the wait. A promotion points the
// stable Service or subset at new pods, which proxies take a moment to learn. So each router's traffic stays on the
// canary destination until settle has passed and its stable destination is ready.
//
// Both destinations select the promoted pods, so SetWeight can succeed meanwhile. The wait becomes a hold only when the
// controller's next move would take pods away.
func (e *Engine) deferReturnToStable(c *call, planner plan.Planner, ops []apply.Op, last *store.Applied) *store.Wait {
	ro := c.ro.Rollout
	known := rollout.StableMoved(ro) || last.Awaits(rollout.ReasonAwaitingTargets)
	// After a restart or a failure, only the objects can show that a wait is under way.
	possible := (last.Rollout == nil || last.Err != nil) &&
		rollout.Weights(ro).Canary.PodTemplateHash == ro.Status.StableRS &&
		time.Since(completedAt(ro)) < e.options.HoldLimit+c.ro.Config.Settle
	mayBeWaiting := known || possible
	if !mayBeWaiting || rollout.Replicas(ro) == 0 || !canarySelectsStablePods(c, planner.Intent) {
		return nil
	}
	var wait *store.Wait
	for _, router := range planner.Routers {
		if !waitsAfterPromotion(router, planner.Intent, promotionSettle(c.ro)) {
			continue
		}
		side := inspectStableSide(c, planner, router)
		_, gated := router.(traffic.PromotionGate)
		awaitsGate := gated && known
		if !side.needsWeight && !awaitsGate {
			continue
		}
		routerWait := e.awaitStableSide(c, router, planner.Intent, side, last)
		if routerWait == nil {
			continue
		}
		for i := range ops {
			ops[i].Deferred = ops[i].Deferred || ops[i].Router == router.Name()
		}
		if wait == nil || routerWait.Hold {
			wait = routerWait
		}
	}
	return wait
}

// promotionSettle returns how long proxies get to see stable's new pods. Until they do, they need the old ones.
func promotionSettle(ro *store.Rollout) time.Duration {
	if delay := ro.Config.ScaleDownDelay(); rollout.ScaleDownDelay(ro.Rollout) < delay {
		return delay
	}
	return ro.Config.Settle
}

// waitsAfterPromotion reports whether a promotion points a router's stable destination at other pods, and there is a
// PromotionGate or a settle time to wait for.
func waitsAfterPromotion(router traffic.Router, in *traffic.Intent, settle time.Duration) bool {
	_, gated := router.(traffic.PromotionGate)
	if !gated && settle == 0 {
		return false
	}
	stableRepointed := in.Services.Complete() || usesSubsets(router, in)
	// Ping and pong only swap their roles.
	return !in.PingPong.Complete() || !gated && stableRepointed
}

// emptiesStableService reports whether the stable Service is left with no pod before a promotion moves it.
// Requests to it then fail until its Endpoints follow, so a router that has no gate of its own waits for those.
func emptiesStableService(ro *v1alpha1.Rollout, router traffic.Router, in *traffic.Intent) bool {
	_, gated := router.(traffic.PromotionGate)
	usesServices := in.Services.Complete() && !usesSubsets(router, in)
	return !gated && rollout.Canary(ro).DynamicStableScale && usesServices
}

func usesSubsets(router traffic.Router, in *traffic.Intent) bool {
	return slices.ContainsFunc(router.Targets(in.NamespacedName), traffic.Target.SelectsPods)
}

// stableSide is the state of a router's stable destinations after a promotion.
type stableSide struct {
	// needsWeight is true when weight has yet to move to stable, and hasWeight when stable has some already.
	needsWeight, hasWeight bool
	// needsRelabel is true while a subset has yet to be pointed at the promoted pods. relabelledAt is when it was.
	needsRelabel bool
	relabelledAt time.Time
}

// inspectStableSide plans one router's objects to find the state of its stable destinations. It writes nothing.
func inspectStableSide(c *call, planner plan.Planner, router traffic.Router) (side stableSide) {
	planner.Routers = []traffic.Router{router}
	view := plan.NewView(c.client.Watching(c.key))
	for _, target := range planner.Targets() {
		change, _ := planner.Plan(c.lease.Context, target, view, time.Now()) // Apply reports an error.
		switch {
		case target.Kind.SelectsPods && change.Direction == traffic.Prerequisite:
			side.needsRelabel = true
		case target.Kind.SelectsPods && !change.Changed:
			side.relabelledAt = change.Written
		case !target.Kind.SelectsPods:
			side.needsWeight = side.needsWeight || change.Direction == traffic.Decrease && !change.Settled()
			side.hasWeight = side.hasWeight || slices.ContainsFunc(change.Splits, func(split traffic.Split) bool {
				return split.Live.CanaryWeight(planner.Intent.Max) < planner.Intent.Max
			})
		}
	}
	return side
}

// awaitStableSide returns the wait that keeps a router's traffic off stable, or nil once it may return there.
func (e *Engine) awaitStableSide(
	c *call, router traffic.Router, in *traffic.Intent, side stableSide, last *store.Applied,
) *store.Wait {
	ro, settle := c.ro.Rollout, promotionSettle(c.ro)
	spec := verify.Spec{
		ID: verify.ID{Revision: ro.Status.StableRS, Settle: settle}, Since: time.Now(), Delay: settle,
		Pending: fmt.Errorf("proxies get %s to see stable's new pods", settle),
	}
	if !side.relabelledAt.IsZero() {
		spec.ID.WrittenAt = side.relabelledAt.UnixMilli()
		spec.Since = slices.MaxFunc([]time.Time{side.relabelledAt, last.WrittenAt}, time.Time.Compare)
	}
	gate, gated := router.(traffic.PromotionGate)
	if gated {
		spec.Delay = max(settle, gate.RegistrationTime(c.lease.Context, in, c.client.Watching(c.key)))
		spec.Pending = fmt.Errorf("the stable Service %s has yet to show the new pods", in.Services.Stable)
		spec.Verify = func(ctx context.Context, notBefore time.Time) traffic.Verification {
			return gate.StableReady(ctx, in, verify.Env(e.client.Background(), notBefore))
		}
	}
	if emptiesStableService(ro, router, in) && !side.hasWeight {
		spec.Verify = func(ctx context.Context, notBefore time.Time) traffic.Verification {
			return service.StableReady(ctx, in, verify.Env(e.client.Background(), notBefore))
		}
	}
	key := verify.Key{Rollout: c.key, Purpose: verify.Purpose{Promotion: true, Router: router.Name()}}
	result, started := e.verifications.Check(key, spec)
	if side.needsRelabel {
		result.Reason = spec.Pending // The delay begins only once the subset is relabelled.
	}
	since := completedAt(ro)
	if since.IsZero() || since.After(started) {
		since = started
	}
	wait := e.waitFor(c, hold{
		reason: rollout.ReasonAwaitingTargets, what: "the weights of " + router.Name() + " after promotion",
		cause: result.Reason, since: since, limit: e.options.HoldLimit + settle,
	})
	if wait != nil {
		// A restart begins spec.Delay again, and a short one must not pass for a slow load balancer.
		oldPodsNeeded := max(settle, deregistrationTime)
		onlyRegistering := spec.Delay > oldPodsNeeded && time.Since(since) >= oldPodsNeeded &&
			time.Since(started) < spec.Delay
		wait.Hold = !in.Promoted || oldPodsAtRisk(ro, since, side, gated && !onlyRegistering)
	}
	return wait
}

// oldPodsAtRisk reports whether the controller may be about to scale down old pods that could still get requests. With
// a PromotionGate, that includes requests that a rule of the team's own sends to the stable Service.
func oldPodsAtRisk(ro *v1alpha1.Rollout, promotedAt time.Time, side stableSide, gated bool) bool {
	if rollout.Canary(ro).DynamicStableScale {
		return side.hasWeight // Otherwise they are gone already.
	}
	return (side.hasWeight || gated) && time.Since(promotedAt) >= rollout.ScaleDownDelay(ro)-time.Second
}

// completedAt returns when the Rollout was promoted, or when a later revision came.
func completedAt(ro *v1alpha1.Rollout) time.Time {
	return rollout.Condition(ro, v1alpha1.RolloutCompleted).LastTransitionTime.Time
}

// canarySelectsStablePods reports whether the canary Service or subset still selects the promoted pods. It does not
// once another revision has come and it has been pointed at that.
func canarySelectsStablePods(c *call, in *traffic.Intent) bool {
	if in.Promoted {
		return true
	}
	if in.Services.Canary == "" { // A subset follows only once a call has succeeded.
		return rollout.Weights(c.ro.Rollout).Canary.PodTemplateHash == c.ro.Status.StableRS
	}
	canary, _ := c.client.GetCached(c.lease.Context, in.Ref(service.Kind, in.Services.Canary))
	return service.Revision(canary) == c.ro.Status.StableRS
}
