package e2e

import (
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// Each test tries the cure for a limit in docs/guarantees.md, and shows the controller defeat it.
// One that fails under a later controller means that the limit can go. The lines named are those of v1.10.1.
// A hold cannot help stable to grow, since it ends the reconcile at rollout/canary.go:67, before line 85 scales.

// rollout/trafficrouting.go:212 moves the Service in every reconcile.
func TestTheControllerUndoesACanaryServiceThatIsPointedBackInAnAbort(t *testing.T) {
	ns := parallel(t)
	u := installUpdate(ns, layouts["Services"], 60, "")
	u.toSecondPause()
	status := u.web.Get().Status
	limitStable(ns, 0)
	u.web.Abort()
	u.awaitSelected("web-canary", status.StableRS)

	ns.Patch(harness.Service, "web-canary", "spec: {selector: {rollouts-pod-template-hash: '"+status.CurrentPodHash+"'}}")
	u.web.Poke()
	u.awaitSelected("web-canary", status.StableRS)
}

// rollout/canary.go:59 moves the Service before any call.
func TestTheControllerMovesThePongServiceWhileSetWeightFails(t *testing.T) {
	ns := parallel(t)
	u := installUpdate(ns, layouts["ping-pong"], 60, "")
	u.toSecondPause()
	selector := func() string { return ns.Field(harness.Service, "pong", "{.spec.selector.rollouts-pod-template-hash}") }
	before := selector()
	ns.LimitReady("web:v3", 0)

	allow := ns.Refuse(harness.VirtualService, "mesh") // No SetWeight succeeds, as in a hold.
	u.web.Release("web:v3")
	ns.Await("pong to leave its pods", func() error { return harness.Equal(selector() != before, true) })
	allow()
	u.awaitWeightsAlone(ns, only("ping"))
}

// rollout/trafficrouting.go:321 writes the weight that it asked for.
func TestTheControllerOverwritesACorrectedWeightInTheStatus(t *testing.T) {
	ns := parallel(t)
	web := pausedOnAll(ns)
	ro := web.Get()
	ro.Status.Canary.Weights.Canary.Weight = 10
	ns.Await("the correction", func() error {
		ro.ResourceVersion = web.Get().ResourceVersion
		return cluster.Client.Status().Update(t.Context(), ro)
	})
	web.Await("back at the controller's weight", func(ro *rolloutsv1.Rollout) bool { return ro.Status.Canary.Weights.Canary.Weight == 20 })
}

// v1.11.0 counts the errors of its DestinationRule worker with a metrics server that is nil. A write of the plugin's
// that comes first is such an error, so this test has a cluster to itself and causes one in a surer way.
func TestTheControllerCrashesFromV111WhenItsCleanUpOfADestinationRuleFails(t *testing.T) {
	t.Parallel()
	controller := cluster.StartClusterWithoutGatewayAPI(t).StartController(t, harness.ControllerOptions{})
	ns := controller.Namespace(t)
	ns.Apply(subsetObjects("", ""))
	ns.Refuse(harness.DestinationRule, "mesh")
	ns.Patch(harness.DestinationRule, "mesh", "metadata: {annotations: {"+rolloutsv1.ManagedByRolloutsKey+": deleted}}")

	want := "panic: runtime error: invalid memory address"
	if cluster.ControllerBefore("v1.11") {
		want = "destinationrule syncHandler queue retries"
	}
	ns.Await("the controller to log "+want, func() error { return harness.Equal(len(controller.Log(want)) > 0, true) })
}
