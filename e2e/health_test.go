package e2e

import (
	"fmt"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

func TestARouteThatWasDeletedStaysAFaultAfterTheAbort(t *testing.T) {
	// Doctor finds the controllers' ServiceAccount only if the shared controller is installed.
	parallel(t)
	address := freeAddress(t)
	ns := cluster.StartController(t, harness.ControllerOptions{PluginArgs: []string{"--metrics-addr=" + address}}).Namespace(t)
	failingSince := func() float64 {
		return scrape(t, address,
			fmt.Sprintf(`rollout_blocked_since_timestamp_seconds{namespace=%q,reason="RoutingFailed",rollout="web"}`, ns.Name))
	}
	web := ns.Install(harness.App{Plugin: gatewayBlock, Steps: twoPauses}, harness.GatewayYAML, webHTTPRoute)
	web.Release("web:v2")
	web.AwaitPaused(1)
	ns.Delete(harness.HTTPRoute, "web")
	awaitCondition(ns, "web", "False/RoutingFailed: HTTPRoute")
	since := failingSince()

	web.Abort()
	web.AwaitAborted()
	web.Poke()
	awaitFinding(ns, 1, "web", "fault routing", "HTTPRoute", "not found")
	expectOutput(t, ns.Lanekeeper("status"), 0, "Aborted .*failure RoutingFailed .*not found")
	expect(t, "the metric has stayed", since > 0 && failingSince() == since, true)

	ns.Apply(webHTTPRoute)
	awaitCondition(ns, "web", "True/Routed")
	expect(t, "the metric", failingSince(), 0)
	awaitFinding(ns, 0, "web", "ok weights")
}

func TestStatusAndDoctorShowADeadController(t *testing.T) {
	parallel(t)
	controller := cluster.StartController(t, harness.ControllerOptions{Flags: []string{"--leader-elect=true"}})
	ns := controller.Namespace(t)
	web := ns.Install(harness.App{Plugin: gatewayBlock, Steps: twoPauses}, harness.GatewayYAML, webHTTPRoute)
	web.Release("web:v2")
	web.AwaitPaused(1)
	awaitCondition(ns, "web", "True/Verified")
	expectOutput(t, ns.Lanekeeper("status"), 0, "gatewayAPI=20 +yes +-\n")

	controller.Kill()
	home := "--controller-namespace=" + ns.ControllerHome().Name
	awaitFinding(ns, 1, home, "fault controller", "no leader has renewed")
	expectOutput(t, ns.Lanekeeper("status", home), 0, "gatewayAPI=20 +no +failure: the controller is not running")
}

func TestAnAbortWithNothingWrongIsNoFault(t *testing.T) {
	t.Parallel()
	for _, example := range []string{"all-routers", "gateway-api", "ping-pong"} {
		t.Run(example, func(t *testing.T) {
			ns := parallel(t)
			web := installExample(ns, example+".yaml")
			web.Release("web:v2")
			web.Await("paused", func(ro *rolloutsv1.Rollout) bool { return len(ro.Status.PauseConditions) > 0 })
			web.Abort()
			web.AwaitAborted()
			awaitFinding(ns, 0, "web", "ok hold")
			expectOutput(t, ns.Lanekeeper("status"), 0, "Aborted .* -\n")
		})
	}
}
