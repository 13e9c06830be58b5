package e2e

import (
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// longestOutage is the 2 s for which Traefik keeps a configuration, with room for a busy machine.
const longestOutage = 10 * time.Second

// expectAShortOutage lets crash take every pod of the revision v2 away at weight 20, and then gives them back.
func expectAShortOutage(t *testing.T, traefik *conformance.Traefik, app string, crash func(*conformance.Load) (lift func())) {
	stable, canary := app+":v1", app+":v2"
	load := traefik.StartLoad(requestTo(app))
	load.AwaitImages(harness.Split{stable: 8, canary: 2})
	lift := crash(load)
	load.AwaitImages(harness.Split{stable: 20})
	lift()
	load.AwaitImages(harness.Split{stable: 8, canary: 2})

	outage := load.Outage()
	t.Logf("%d requests failed, over %s", len(load.Failures()), outage.Round(time.Millisecond))
	if outage > longestOutage {
		t.Errorf("want at most %s", longestOutage)
	}
}

func crashedCanaryCostsStableAMoment(t *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	ours, builtIn := pausedOnBoth(ns, "crash", onePause, harness.BackendRefs)
	load := traefik.StartLoad(requestTo(builtIn.Name))
	ns.LimitReady(builtIn.Name+":v2", 0)
	load.AwaitFailure("404 Not Found")

	expectAShortOutage(t, traefik, ours.Name, func(*conformance.Load) func() { return ns.LimitReady("crash:v2", 0) })

	builtIn.Poke()
	if answer, err := traefik.Send(requestTo(builtIn.Name)); err == nil {
		t.Errorf("on the built-in router, %+v answers again", answer)
	}
}

func stockRoleIsEnoughForATraefikService(t *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	env, _ := cluster.WithStockRole(t)
	controller := cluster.StartController(t, harness.ControllerOptions{Env: []string{env}})
	ns = ns.Under(controller)
	ro := ns.Install(harness.App{Name: "stock", Plugin: traefikBlock("stock"), Steps: onePause},
		traefikObjects("stock", stableAlone("stock")))
	ro.Release("stock:v2")
	ro.AwaitPaused(1)
	syncAndAwaitRepair(ns, traefik, ro)
	expect(t, "the Rollout's Warnings", ro.Warnings(), nil)
	expect(t, "the plugin's warnings", len(controller.Log("[WARN]"))+len(controller.Log("[ERROR]")), 0)

	// This role cannot watch Endpoints. A busy Traefik may skip the broken configuration, so the plugin is held until Traefik has it.
	expectAShortOutage(t, traefik, "stock", func(load *conformance.Load) func() {
		thaw := controller.FreezePlugin()
		defer thaw()
		lift := ns.LimitReady("stock:v2", 0)
		load.AwaitFailure("404 Not Found")
		return lift
	})

	ns.Delete(harness.RolloutKind, "stock")
	awaitShares(traefik, "stock", 20, 0)
}
