package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const (
	holdEvent  = "TrafficRoutingError"
	limitEvent = "TrafficRoutingWarning"
)

// hold is a Rollout that will be held when it is promoted from its pause.
type hold struct {
	ns  *harness.Namespace
	web *harness.Rollout
	// since reads the moment from which the limit runs.
	since func() time.Time
	// expectHeld checks that what the hold guards has not moved, and awaitOver waits until it has.
	expectHeld, awaitOver func()
	// cure ends the cause.
	cure func()
}

// increaseHold will increase from 20 to 60 with dynamicStableScale, while AWS stays at 20.
func increaseHold(t *testing.T, ns *harness.Namespace) hold {
	web := pausedOnALB(ns, harness.App{Steps: twoPauses, Canary: `dynamicStableScale: true`})
	stable, lb := web.Get().Status.StableRS, ns.LoadBalancer("web")
	ns.Await("stable to shrink for weight 20", func() error { return harness.Equal(replicas(ns, stable), "4") })
	lb.Set(fakeaws.Behaviour{Frozen: true})
	return hold{
		ns: ns, web: web,
		since: func() time.Time {
			var record struct {
				Rollouts [1]struct{ Written time.Time }
			}
			text := ns.Get(harness.Ingress, "web").GetAnnotations()["rollouts.argoproj.io/lanekeeper"]
			expect(t, "reading the record", json.Unmarshal([]byte(text), &record), nil)
			return record.Rollouts[0].Written
		},
		expectHeld: func() {
			ns.ExpectSplit(webAction, canaryAt(60))
			expect(t, "stable pods while AWS sends them 80%", replicas(ns, stable), "4")
		},
		awaitOver: func() {
			ns.Await("stable to shrink for weight 60", func() error { return harness.Equal(replicas(ns, stable), "2") })
		},
		cure: func() { lb.Set(fakeaws.Behaviour{}) },
	}
}

// promotionHold will be promoted while the stable target group keeps the old pods.
func promotionHold(t *testing.T, ns *harness.Namespace) hold {
	web := pausedOnALB(ns, harness.App{Steps: onePause, Canary: `scaleDownDelaySeconds: 1`})
	old := web.Get().Status.StableRS
	return hold{
		ns: ns, web: web,
		since: func() time.Time {
			at, err := time.Parse(time.RFC3339,
				ns.Field(harness.RolloutKind, web.Name, `{.status.conditions[?(@.type=="Completed")].lastTransitionTime}`))
			expect(t, "reading the Completed condition", err, nil)
			return at
		},
		expectHeld: func() {
			ns.ExpectSplit(webAction, canaryAt(100))
			expect(t, "promoted", web.Get().Status.StableRS != old, true)
			expect(t, "old pods", replicas(ns, old), "5")
		},
		awaitOver: func() {
			ns.AwaitSplit(webAction, canaryAt(0))
			ns.Await("the old pods to go", func() error { return harness.Equal(replicas(ns, old), "0") })
		},
		cure: pinStableTargets(ns, targetsOf(ns, "web-stable")),
	}
}

// bothHolds returns a Rollout in each hold.
func bothHolds(t *testing.T, controller *harness.Controller) []hold {
	holds := []hold{increaseHold(t, controller.Namespace(t)), promotionHold(t, controller.Namespace(t))}
	for _, h := range holds {
		h.web.Promote()
	}
	for _, h := range holds {
		h.web.AwaitRoutingError("holding")
	}
	return holds
}

func TestAnAbortEndsTheHoldOfAnIncrease(t *testing.T) {
	ns := parallel(t)
	h := increaseHold(t, ns)
	h.web.Promote()
	h.web.AwaitRoutingError("holding")
	h.web.Abort()
	h.web.AwaitAborted()
	ns.AwaitSplit(webAction, canaryAt(0))
}

func TestTrafficReturnsToStableOnlyWhenItsTargetsAreExactlyTheNewPodsAndHealthy(t *testing.T) {
	ns := parallel(t)
	h := promotionHold(t, ns)
	old := targetsOf(ns, "web-stable")
	h.web.Promote()
	h.web.AwaitRoutingError("holding")
	ns.Await("five new pods", func() error { return harness.Equal(len(targetsOf(ns, "web-canary")), 5) })
	pods := targetsOf(ns, "web-canary")

	// An old pod is left, a new one is missing, a new one is not healthy yet.
	for _, targets := range [][]fakeaws.Target{
		slices.Concat(pods, old[:1]), pods[1:], slices.Concat(pods[1:], []fakeaws.Target{{IP: pods[0].IP}}),
	} {
		pinStableTargets(ns, targets)
		awaitAnswer(ns, "DescribeTargetHealth")
	}
	h.web.Poke()
	h.expectHeld()

	// An old pod that takes no requests is no reason to wait.
	pinStableTargets(ns, slices.Concat(pods, []fakeaws.Target{{IP: old[0].IP}}))
	h.awaitOver()
}

func TestAPromotionDoesNotWaitForAnotherClustersTargetsToGo(t *testing.T) {
	ns := parallel(t)
	h := promotionHold(t, ns)
	ns.Patch(harness.Service, "web-stable", `metadata: {annotations: {alb.ingress.kubernetes.io/multi-cluster-target-group: "true"}}`)
	foreign := targetsOf(ns, "web-stable")
	h.web.Promote()
	h.web.AwaitRoutingError("holding")
	ns.Await("five new pods", func() error { return harness.Equal(len(targetsOf(ns, "web-canary")), 5) })
	pinStableTargets(ns, slices.Concat(targetsOf(ns, "web-canary"), foreign))
	h.awaitOver()
}

func TestHoldsOutlastThePluginAndTheController(t *testing.T) {
	t.Parallel()
	controller := rarelyRefreshing(t)
	holds := bothHolds(t, controller)
	for _, restart := range []func(){controller.KillPlugin, controller.Restart} {
		restart()
		var before []int
		for _, h := range holds {
			before = append(before, heldReconciles(h.ns))
		}
		for i, h := range holds {
			h.ns.Await("more held reconciles", func() error { return harness.Equal(heldReconciles(h.ns) >= before[i]+2, true) })
			h.expectHeld()
		}
	}
	for _, h := range holds {
		h.cure()
	}
	for _, h := range holds {
		h.awaitOver()
	}
}

func TestHoldsEndAtTheirLimitWhichARestartDoesNotRenew(t *testing.T) {
	// Not parallel: on a busy machine, the limit can pass before a hold is seen.
	const limit = 15 * time.Second
	controller := rarelyRefreshing(t, "--hold-limit=10s") // The 5 s that pods outlive their traffic come on top.

	holds := bothHolds(t, controller)
	for _, h := range holds {
		expectLimit(t, h.web, h.since().Add(limit))
		h.awaitOver()
	}
	expect(t, "the step of a weight that is still not verified", holds[0].web.Step(), 2)

	holds = bothHolds(t, controller)
	controller.Kill()
	var before []int
	for _, h := range holds {
		before = append(before, heldReconciles(h.ns))
		time.Sleep(time.Until(h.since().Add(limit + time.Second)))
	}
	controller.Start()
	for i, h := range holds {
		h.awaitOver()
		expect(t, "held reconciles after the limit", heldReconciles(h.ns)-before[i], 0)
	}
}

func TestAHoldSaysThatItIsNoFailure(t *testing.T) {
	h := promotionHold(t, parallel(t))
	h.web.Promote()
	if message := h.web.AwaitRoutingError("holding"); !strings.Contains(message, "plugin: Waiting, not failing:") {
		t.Errorf("the hold reads like a failure: %s", message)
	}
}

func TestAHealthyUpdateWithDynamicStableScaleRaisesNoWarning(t *testing.T) {
	t.Parallel()
	for name, verifier := range map[string]struct {
		block string
		route harness.Route
	}{
		"settle": {istioBlock + nginxBlock + "settle: 2s\nignoreChecks: [nginx-dynamic-stable-scale]", allRouters[1]},
		"AWS":    {albBlock, allRouters[0]},
	} {
		t.Run(name, func(t *testing.T) {
			_, ns := isolated(t) // Only four calls of one controller may wait at a time.
			web := ns.Install(harness.App{Plugin: verifier.block, Steps: twoPauses, Canary: "dynamicStableScale: true"},
				publicIngress, meshService, officeIngress)
			ns.LoadBalancer("public").Set(fakeaws.Behaviour{Lag: time.Second})
			web.Release("web:v2")
			web.Promote()
			web.Promote()
			awaitPromoted(web)
			ns.AwaitSplit(verifier.route, canaryAt(0))
			expectNoWarning(t, ns, web)
		})
	}
}

// The old pods stay for scaleDownDelaySeconds, so until then nothing needs to keep the controller from going on.
func TestAnALBPromotionWaitsForStablesTargetsWithNoWarning(t *testing.T) {
	ns := parallel(t)
	web := pausedOnALB(ns, harness.App{Steps: onePause})
	old := web.Get().Status.StableRS
	unpin := pinStableTargets(ns, targetsOf(ns, "web-stable"))
	web.Promote()
	web.Await("promoted", func(ro *rolloutsv1.Rollout) bool { return ro.Status.StableRS != old })
	awaitAnswer(ns, "DescribeTargetHealth")
	ns.ExpectSplit(webAction, canaryAt(100))

	unpin()
	ns.AwaitSplit(webAction, canaryAt(0))
	awaitPromoted(web)
	expectNoWarning(t, ns, web)
}

// expectNoWarning also reads the log, because events can come late.
func expectNoWarning(t *testing.T, ns *harness.Namespace, web *harness.Rollout) {
	t.Helper()
	expect(t, "Warning events", web.Warnings(), nil)
	expect(t, "reconciles that SetWeight ended", routingErrors(ns), 0)
	expect(t, "the plugin's warnings", ns.Log("[WARN]", "plugin.router"), nil)
}

// expectLimit waits for the warning that a hold has reached its limit, which must not come early.
func expectLimit(t *testing.T, web *harness.Rollout, limit time.Time) {
	t.Helper()
	// An event's time has no fraction of a second.
	if warned := web.AwaitEvent(limitEvent, "limit").FirstTimestamp; warned.Time.Before(limit.Truncate(time.Second)) {
		t.Errorf("the hold ended at %s, before its limit at %s", warned, limit)
	}
}

// heldReconciles counts the controller's reconciles that a hold has ended.
func heldReconciles(ns *harness.Namespace) int {
	return len(ns.Log("event_reason="+holdEvent, "holding"))
}

// replicas is the size that the controller asks of a revision of the App web.
func replicas(ns *harness.Namespace, hash string) string {
	return ns.Field(harness.ReplicaSet, "web-"+hash, "{.spec.replicas}")
}

func targetsOf(ns *harness.Namespace, service string) []fakeaws.Target {
	return ns.LoadBalancer("web").Shown().TargetGroups[ns.TargetGroupARN("web", service)].Targets
}

func pinStableTargets(ns *harness.Namespace, targets []fakeaws.Target) (unpin func()) {
	return ns.LoadBalancer("web").PinTargets(ns.TargetGroupARN("web", "web-stable"), targets)
}
