package e2e

import (
	"fmt"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// The cases share one Traefik and one namespace. Each has Apps and hosts of its own.
func TestTraefikServesItsOwnCRDs(t *testing.T) {
	ns := parallel(t)
	traefik := conformance.StartTraefikForCRDs(t, cluster, ns)
	expectNoRequestToFail(t, ns, traefik, func(ns *harness.Namespace, app harness.App) *harness.Rollout {
		app.Plugin = traefikBlockWithRoute(app.Name)
		return ns.Install(app, traefikObjects(app.Name, stableAlone(app.Name)))
	})
	for name, run := range map[string]func(*testing.T, *harness.Namespace, *conformance.Traefik){
		"the example splits as the built-in does":       exampleSplitsAsTheBuiltInDoes,
		"fine weights are served":                       fineWeightsAreServed,
		"no request fails with ping-pong":               noRequestFailsWithPingPong,
		"a third Service keeps its share":               thirdServiceKeepsItsShare,
		"an idle canary with no endpoint spares stable": idleCanaryWithNoEndpointSparesStable,
		"a crashed canary costs stable a moment":        crashedCanaryCostsStableAMoment,
		"an experiment gets its share":                  experimentGetsItsShareOfATraefikService,
		"a sync without weights is repaired":            syncWithoutWeightsIsRepaired,
		"a deleted Rollout is cleaned up":               deletedRolloutLeavesItsTraefikService,
		"the stock role is enough":                      stockRoleIsEnoughForATraefikService,
		"a header route keeps to its base":              headerRouteKeepsToItsBase,
		"an IngressRoute holds the weights":             ingressRouteHoldsTheWeights,
		"visitors stay on one version":                  traefiksCookieKeepsVisitors,
		"a mirror is refused":                           mirrorIsRefusedOnATraefikService,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, ns.For(t), traefik.For(t))
		})
	}
}

func traefikBlock(app string) string {
	return fmt.Sprintf("traefik: {weightedTraefikServiceName: %s}", app)
}

func traefikBlockWithRoute(app string) string {
	return fmt.Sprintf("traefik: {weightedTraefikServiceName: %[1]s, ingressRoute: %[1]s}", app)
}

func stableAlone(app string) string { return fmt.Sprintf("[{name: %s-stable, port: 80}]", app) }

// hostRule matches all of an App's host.
func hostRule(app string) string { return fmt.Sprintf("Host(`%s.example.com`)", app) }

// ingressRouteTo is an IngressRoute that sends all of <name>.example.com to a TraefikService.
func ingressRouteTo(name, service string) string {
	return harness.IngressRouteYAML(name,
		fmt.Sprintf(`[{match: %q, services: [{kind: TraefikService, name: %s}]}]`, hostRule(name), service))
}

// traefikObjects are a TraefikService and the IngressRoute that leads to it.
func traefikObjects(app, services string) string {
	return harness.TraefikServiceYAML(app, services) + "---" + ingressRouteTo(app, app)
}

// pausedOnBoth takes the App <name> on Lanekeeper and <name>-argo on the built-in router to the pause at step 1.
// Each has a TraefikService with the services that the function gives for it.
func pausedOnBoth(ns *harness.Namespace, name, steps string, services func(app string) string) (ours, builtIn *harness.Rollout) {
	theirs := name + "-argo"
	ns.Apply(
		traefikObjects(name, services(name)), harness.App{Name: name, Plugin: traefikBlock(name), Steps: steps}.YAML(),
		traefikObjects(theirs, services(theirs)), harness.App{Name: theirs, Routing: traefikBlock(theirs), Steps: steps}.YAML())
	ours, builtIn = ns.Rollout(name), ns.Rollout(theirs)
	for _, ro := range []*harness.Rollout{ours, builtIn} {
		ro.AwaitHealthy()
		ro.Release(ro.Name + ":v2")
	}
	ours.AwaitPaused(1)
	builtIn.AwaitPaused(1)
	return ours, builtIn
}

// awaitShares waits until an App's two Services answer the requests to its host in these numbers.
func awaitShares(traefik *conformance.Traefik, app string, stable, canary int) {
	traefik.AwaitAnswers(requestTo(app), answersOf(app, stable, canary))
}

// The example's Rollout then gets header steps, which shows that Traefik reads their matches as they were meant.
func exampleSplitsAsTheBuiltInDoes(_ *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	web := installExample(ns, "traefik.yaml")
	builtIn := ns.Install(harness.App{Name: "argo", Routing: traefikBlock("argo"), Steps: twoPauses},
		traefikObjects("argo", harness.BackendRefs("argo")))
	onBoth := func(do func(*harness.Rollout), weight int) {
		do(web)
		do(builtIn)
		awaitShares(traefik, "web", 100-weight, weight)
		awaitShares(traefik, "argo", 100-weight, weight)
	}
	onBoth(func(ro *harness.Rollout) { ro.Release(ro.Name + ":next") }, 20)
	onBoth((*harness.Rollout).Promote, 60)
	onBoth((*harness.Rollout).Promote, 0)

	web.AwaitHealthy()
	web.Configure(traefikBlockWithRoute("web"))
	ns.Patch(harness.RolloutKind, "web",
		`spec: {strategy: {canary: {trafficRouting: {managedRoutes: [{name: beta}]}, steps: `+headerRouteSteps()+`}}}`)
	web.AwaitHealthy()
	expectHitsAndMisses(traefik, web)
}

func fineWeightsAreServed(_ *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	ro := ns.Install(harness.App{
		Name: "fine", Plugin: traefikBlock("fine"), Routing: "maxTrafficWeight: 1000", Steps: `[{setWeight: 5}, {pause: {}}]`,
	}, traefikObjects("fine", stableAlone("fine")))
	ro.Release("fine:v2")
	ro.AwaitPaused(1)
	awaitShares(traefik, "fine", 398, 2)
}

// Ping's pods go after the promotion, and its Service is empty until the next update.
func noRequestFailsWithPingPong(_ *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	ro := ns.Install(harness.App{
		Name: "table", Plugin: traefikBlock("table"), Steps: onePause,
		Canary: `{stableService: null, canaryService: null, pingPong: {pingService: ping, pongService: pong},
			scaleDownDelaySeconds: 1, abortScaleDownDelaySeconds: 1}`,
	}, harness.ServiceYAML("ping", "table"), harness.ServiceYAML("pong", "table"), traefikObjects("table", `[{name: ping, port: 80}]`))
	load := traefik.StartLoad(requestTo("table"))

	ro.Release("table:v2")
	load.AwaitImages(harness.Split{"table:v1": 8, "table:v2": 2})
	ro.Promote()
	ro.AwaitHealthy()
	ns.AwaitStopped("table:v1")
	traefik.AwaitAnswers(requestTo("table"), harness.Split{"pong": 10})

	ro.Release("table:v3")
	load.AwaitImages(harness.Split{"table:v2": 8, "table:v3": 2})
	ro.Abort()
	ns.AwaitStopped("table:v3")
	load.AwaitImages(harness.Split{"table:v2": 10})
	load.Stop()
}

func thirdServiceKeepsItsShare(_ *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	ns.Apply(harness.BackendYAML("legacy"))
	ours, _ := pausedOnBoth(ns, "third", `[{setWeight: 50}, {pause: {}}]`, func(app string) string {
		return fmt.Sprintf(`[{name: %[1]s-stable, port: 80, weight: 80}, {name: %[1]s-canary, port: 80, weight: 0},
			{name: legacy, port: 80, weight: 20}]`, app)
	})
	traefik.AwaitAnswers(requestTo("third"), harness.Split{"third-stable": 24, "third-canary": 24, "legacy": 12})
	traefik.AwaitAnswers(requestTo("third-argo"), harness.Split{"third-argo-stable": 25, "third-argo-canary": 25, "legacy": 10})
	ours.Abort()
	traefik.AwaitAnswers(requestTo("third"), harness.Split{"third-stable": 48, "legacy": 12})
}

func idleCanaryWithNoEndpointSparesStable(_ *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	pausedOnBoth(ns, "idle", `[{setCanaryScale: {replicas: 1}}, {pause: {}}]`, harness.BackendRefs)
	ours, builtIn := traefik.StartLoad(requestTo("idle")), traefik.StartLoad(requestTo("idle-argo"))
	ns.LimitReady("idle:v2", 0)
	ns.LimitReady("idle-argo:v2", 0)
	builtIn.AwaitFailure("404 Not Found")
	ns.AwaitStopped("idle:v2")
	ours.AwaitImages(harness.Split{"idle:v1": 10})
	ours.Stop()
}

func experimentGetsItsShareOfATraefikService(_ *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	ro := ns.Install(harness.App{
		Name: "trial", Plugin: traefikBlock("trial"),
		Steps: `[{setWeight: 20}, {experiment: {templates: [{name: a, specRef: canary, weight: 10}]}}, {pause: {}}]`,
	}, traefikObjects("trial", stableAlone("trial")))
	load := traefik.StartLoad(requestTo("trial"))
	ro.Release("trial:v2")
	service := awaitExperimentServices(ns, ro)[0]
	load.AwaitImages(harness.Split{"trial:v1": 7, "trial:v2": 3})
	load.Stop()
	traefik.AwaitAnswers(requestTo("trial"), harness.Split{"trial-stable": 14, "trial-canary": 4, service: 2})

	load = traefik.StartLoad(requestTo("trial"))
	endExperiment(ns, ro)
	ro.AwaitPaused(2)
	load.AwaitImages(harness.Split{"trial:v1": 16, "trial:v2": 4})
	load.Stop()
}

// withoutWeights lists both Services as Argo's guide does. Traefik gives each the weight 1.
func withoutWeights(app string) string {
	return fmt.Sprintf("[{name: %[1]s-stable, port: 80}, {name: %[1]s-canary, port: 80}]", app)
}

// syncAndAwaitRepair takes the weights away at weight 20. It asks through a new host, which no earlier configuration has.
func syncAndAwaitRepair(ns *harness.Namespace, traefik *conformance.Traefik, ro *harness.Rollout) {
	ro.Poke()
	ns.Apply(harness.TraefikServiceYAML(ro.Name, withoutWeights(ro.Name)), ingressRouteTo(ro.Name+"-synced", ro.Name))
	traefik.AwaitAnswers(requestTo(ro.Name+"-synced"), answersOf(ro.Name, 16, 4))
}

func syncWithoutWeightsIsRepaired(_ *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	ours, builtIn := pausedOnBoth(ns, "sync", onePause, withoutWeights)
	syncAndAwaitRepair(ns, traefik, ours)
	ns.Await("an even split on the built-in router", func() error {
		// A late reconcile may undo the first sync.
		ns.Apply(harness.TraefikServiceYAML(builtIn.Name, withoutWeights(builtIn.Name)))
		return traefik.CheckAnswers(requestTo(builtIn.Name), answersOf(builtIn.Name, 10, 10))
	})
}

func deletedRolloutLeavesItsTraefikService(t *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	ours, builtIn := pausedOnBoth(ns, "gone", onePause, harness.BackendRefs)
	awaitShares(traefik, ours.Name, 16, 4)
	ns.Delete(harness.RolloutKind, builtIn.Name)
	ns.Delete(harness.RolloutKind, ours.Name)
	awaitShares(traefik, ours.Name, 20, 0)
	awaitShares(traefik, builtIn.Name, 16, 4)
	expect(t, "the annotations", ns.Field(harness.TraefikService, ours.Name, "{.metadata.annotations}"), "")
}

func mirrorIsRefusedOnATraefikService(_ *testing.T, ns *harness.Namespace, traefik *conformance.Traefik) {
	ro := ns.Install(harness.App{
		Name: "mirror", Plugin: traefikBlockWithRoute("mirror"), Routing: "managedRoutes: [{name: shadow}]",
		Steps: `[{setWeight: 20}, {setMirrorRoute: {name: shadow, match: [{method: {exact: GET}}]}}, {pause: {}}]`,
	}, traefikObjects("mirror", stableAlone("mirror")))
	ro.Release("mirror:v2")
	ro.AwaitRoutingError("setMirrorRoute shadow", "copy writes")
	ro.Abort()
	ro.AwaitAborted()
	awaitShares(traefik, "mirror", 20, 0)
}
