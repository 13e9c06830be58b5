package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakegateway"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// patientGatewayBlock would wait for a status for longer than any test does.
const patientGatewayBlock = "gatewayAPI: {httpRoute: web, verificationTimeout: 10m}"

// awaitConditionWith waits until the message of web's TrafficRouted condition holds all the parts.
func awaitConditionWith(ns *harness.Namespace, parts ...string) {
	ns.Await(fmt.Sprintf("a condition with %q", parts), func() error {
		message := ns.Field(harness.RolloutKind, "web", `{.status.conditions[?(@.type=="TrafficRouted")].message}`)
		if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(message, part) }) {
			return fmt.Errorf("its message is %q", message)
		}
		return nil
	})
}

func TestAGatewaysRefusalHoldsTheStepWithItsReasonUntilItAccepts(t *testing.T) {
	ns := parallel(t)
	web := installOnGateway(ns, harness.App{Plugin: patientGatewayBlock, Steps: twoPauses}, webHTTPRoute)
	web.Release("web:v2")
	web.AwaitPaused(1)
	awaitCondition(ns, "web", "True/Verified: Weight 20")

	// The status of the last generation says Accepted, and must not count for the next.
	ns.SetGateways(fakegateway.Behaviour{Silent: true})
	web.Promote()
	ns.AwaitSplit(webRule, canaryAt(60))
	awaitCondition(ns, "web", "Unknown/Verifying")
	web.Poke()
	expect(t, "the step with a stale status", web.Step(), 2)

	ns.SetGateways(fakegateway.Behaviour{Refusal: "NotAllowedByListeners"})
	awaitConditionWith(ns, "HTTPRoute "+ns.Name+"/web", "NotAllowedByListeners", fakegateway.RefusalMessage)
	web.AwaitEvent("TrafficRoutingWarning", "NotAllowedByListeners")
	// The timeout is for silence, and never ends a refusal.
	web.Configure("gatewayAPI: {verificationTimeout: 1ms}")
	web.Poke()
	web.Poke()
	expect(t, "the step while refused", web.Step(), 2)

	ns.SetGateways(fakegateway.Behaviour{})
	web.AwaitPaused(3)
	awaitCondition(ns, "web", "True/Verified: Weight 60")
}

func TestAnAbortNeverWaitsForAGateway(t *testing.T) {
	t.Parallel()
	for name, behaviour := range map[string]fakegateway.Behaviour{"silent": {Silent: true}, "refusing": {Refusal: "NoMatchingParent"}} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := installOnGateway(ns, harness.App{
				Plugin: patientGatewayBlock, Steps: twoPauses, Canary: "abortScaleDownDelaySeconds: 1",
			}, webHTTPRoute)
			web.Release("web:v2")
			web.AwaitPaused(1)
			ns.SetGateways(behaviour)
			web.Promote()
			ns.AwaitSplit(webRule, canaryAt(60))
			web.Poke()
			expect(t, "the step", web.Step(), 2)

			web.Abort()
			web.AwaitAborted()
			ns.ExpectSplit(webRule, canaryAt(0))
			canary := web.Get().Status.CurrentPodHash
			ns.Await("the canary's pods to go", func() error { return harness.Equal(replicas(ns, canary), "0") })
		})
	}
}

func TestAGatewayThatCannotConfirmCostsABoundedWaitAndAWarning(t *testing.T) {
	t.Parallel()
	for lack, behaviour := range map[string]fakegateway.Behaviour{"status": {Silent: true}, "observedGeneration": {NoGeneration: true}} {
		t.Run(lack, func(t *testing.T) {
			ns := parallel(t)
			ns.SetGateways(behaviour)
			web := installOnGateway(ns,
				harness.App{Plugin: "gatewayAPI: {httpRoute: web, verificationTimeout: 1s}", Steps: onePause}, webHTTPRoute)

			web.Release("web:v2")
			web.AwaitPaused(1)
			ns.ExpectSplit(webRule, canaryAt(20))
			awaitCondition(ns, "web", "True/Unverified")
			web.AwaitEvent("TrafficRoutingWarning", "HTTPRoute "+ns.Name+"/web", "unverified after 1s", lack, "disableVerification")

			web.Promote()
			awaitPromoted(web)
			ns.ExpectSplit(webRule, canaryAt(0))
		})
	}
}

func TestAGatewayThatFallsSilentKeepsStablesPods(t *testing.T) {
	ns := parallel(t)
	web := installOnGateway(ns, harness.App{Plugin: gatewayBlock, Steps: twoPauses, Canary: "dynamicStableScale: true"}, webHTTPRoute)
	web.Release("web:v2")
	web.AwaitPaused(1)
	stable := web.Get().Status.StableRS
	ns.Await("stable to shrink for weight 20", func() error { return harness.Equal(replicas(ns, stable), "4") })

	ns.SetGateways(fakegateway.Behaviour{Silent: true})
	web.Promote()
	web.AwaitEvent(limitEvent, "HTTPRoute "+ns.Name+"/web") // It comes once the 30 s have passed that a new Gateway gets.
	web.Poke()
	expect(t, "the step", web.Step(), 2)
	expect(t, "stable's pods", replicas(ns, stable), "4")

	ns.SetGateways(fakegateway.Behaviour{})
	web.AwaitPaused(3)
}

func TestDisableVerificationEndsTheWaitForAGateway(t *testing.T) {
	ns := parallel(t)
	web := installOnGateway(ns, harness.App{Plugin: patientGatewayBlock, Steps: onePause}, webHTTPRoute)
	ns.SetGateways(fakegateway.Behaviour{Silent: true})
	web.Release("web:v2")
	ns.AwaitSplit(webRule, canaryAt(20))
	awaitCondition(ns, "web", "Unknown/Verifying")

	web.Configure("gatewayAPI: {disableVerification: true}")
	web.AwaitPaused(1)
	web.Promote()
	awaitPromoted(web)
	expect(t, "warnings", warningsWith(web, "unverified"), nil)
}

// Argo Rollouts' report 4710: at promotion, traffic went back to a stable Service that did not have the new pods yet.
func TestWeightReturnsToStableOnlyOnceItsEndpointsHaveTheNewPods(t *testing.T) {
	ns := parallel(t)
	web := installOnGateway(ns, harness.App{Plugin: gatewayBlock, Steps: onePause}, webHTTPRoute)
	web.Release("web:v2")
	web.AwaitPaused(1)

	release := ns.HoldEndpoints("web-stable")
	web.Promote()
	web.Await("promoted", func(ro *rolloutsv1.Rollout) bool { return ro.Status.StableRS == ro.Status.CurrentPodHash })
	web.Poke()
	web.Poke()
	ns.ExpectSplit(webRule, canaryAt(100))

	release()
	ns.AwaitSplit(webRule, canaryAt(0))
	web.AwaitHealthy()
}
