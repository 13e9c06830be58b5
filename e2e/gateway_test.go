package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const (
	gatewayBlock  = "gatewayAPI: {httpRoute: web}\n"
	allKindsBlock = "gatewayAPI: {httpRoute: web, grpcRoute: web, tcpRoute: web, tlsRoute: web}\n"

	inProgressLabel = "rollouts.argoproj.io/gatewayapi-canary"
)

var (
	webBackends  = harness.BackendRefs("web")
	webHTTPRoute = harness.HTTPRouteYAML("web", "web")
	webRule      = harness.Rule(harness.HTTPRoute, "web", 0)
	betaViaWeb   = betaRequest.ViaGateway(harness.HTTPRoute, "web")
	routeKinds   = []harness.Kind{harness.HTTPRoute, harness.GRPCRoute, harness.TCPRoute, harness.TLSRoute}
)

// installOnGateway installs an App with the fake Gateway and some routes.
func installOnGateway(ns *harness.Namespace, app harness.App, routes ...string) *harness.Rollout {
	return ns.Install(app, append(routes, harness.GatewayYAML)...)
}

// installOnAllKinds installs web with betaSteps, on a route of each kind that is also named web.
func installOnAllKinds(ns *harness.Namespace) *harness.Rollout {
	var routes []string
	for _, kind := range routeKinds {
		routes = append(routes, harness.RouteYAML(kind, "web", "[{backendRefs: "+webBackends+"}]"))
	}
	return installOnGateway(ns, harness.App{Plugin: allKindsBlock, Routing: betaRoute, Steps: betaSteps}, routes...)
}

// awaitAllKindsAt waits until the routes of installOnAllKinds have a weight, the label and the header route.
func awaitAllKindsAt(ns *harness.Namespace, weight int) {
	for _, kind := range routeKinds {
		ns.AwaitSplit(harness.Rule(kind, "web", 0), canaryAt(weight))
		ns.Await("the label of the "+kind.Kind, func() error { return harness.Equal(inProgress(ns, kind, "web"), true) })
	}
	for _, kind := range []harness.Kind{harness.HTTPRoute, harness.GRPCRoute} {
		ns.AwaitSplit(betaRequest.ViaGateway(kind, "web"), only("web-canary"))
		ns.AwaitSplit(anyRequest.ViaGateway(kind, "web"), canaryAt(weight))
	}
}

// allKindsState is the labels and spec of each route of installOnAllKinds.
func allKindsState(ns *harness.Namespace) (state []string) {
	for _, kind := range routeKinds {
		state = append(state, routeState(ns, kind, "web"))
	}
	return state
}

func routeState(ns *harness.Namespace, kind harness.Kind, name string) string {
	route := ns.Get(kind, name)
	return fmt.Sprint(route.GetLabels(), route.Object["spec"])
}

func inProgress(ns *harness.Namespace, kind harness.Kind, name string) bool {
	return ns.Get(kind, name).GetLabels()[inProgressLabel] == "in-progress"
}

// pathRules gives web a rule for each path. They are named rule0, rule1 and so on.
func pathRules(paths ...string) string {
	var rules []string
	for i, path := range paths {
		rules = append(rules, fmt.Sprintf("{name: rule%d, matches: [{path: {value: %s}}], backendRefs: %s}", i, path, webBackends))
	}
	return "[" + strings.Join(rules, ", ") + "]"
}

func TestTheGatewayExampleTakesOneWriteForEachChangeAndNoneAtRest(t *testing.T) {
	ns := parallel(t)
	web := installExample(ns, "gateway-api.yaml")
	awaitPromoted(web)
	atRest := routeState(ns, harness.HTTPRoute, "web")
	shop := func(header string) harness.Route {
		return harness.Request{Path: "/shop", Header: header}.ViaGateway(harness.HTTPRoute, "web")
	}

	writes := ns.WritesDuring(func() {
		web.Release("web:v2")
		web.AwaitPaused(2)
		ns.ExpectSplit(shop(""), canaryAt(20))
		ns.ExpectSplit(shop("X-Beta: yes"), only("web-canary"))
		ns.ExpectSplit(betaViaWeb, harness.Split{})
		expect(t, "timeouts", ns.Field(harness.HTTPRoute, "web", "{.spec.rules[*].timeouts.request}"), "5s 5s")
		awaitCondition(ns, "web", "True/Verified")
		// The API server has filled in the defaults of the header rule by now.
		expectIdle(t, ns, web)

		web.Promote()
		web.AwaitPaused(4)
		ns.ExpectSplit(shop(""), canaryAt(60))
		web.Promote()
		awaitPromoted(web)
	})
	expect(t, "the route after promotion", routeState(ns, harness.HTTPRoute, "web"), atRest)
	if stored := writes.Routed().Stored(); len(stored) > 6 {
		t.Errorf("want one write each for 20, the header rule, 60, 100, that rule's removal and 0, got %v", stored)
	}
	expectIdle(t, ns, web)
	expect(t, "warnings", web.Warnings(), nil)
}

// Report PR 236 of the Gateway API plugin: a TCPRoute of Gateway API 1.6 was not found at v1.
func TestEveryKindOfRouteFollowsAnUpdateAPromotionAnAbortAndADeletion(t *testing.T) {
	ns := parallel(t)
	web := installOnAllKinds(ns)
	atRest := allKindsState(ns)
	timeline := ns.Timeline(harness.HTTPRoute)

	web.Release("web:v2")
	web.AwaitPaused(2)
	awaitAllKindsAt(ns, 20)
	expectIdle(t, ns, web)
	web.Promote()
	awaitAllKindsAt(ns, 60)
	web.Promote()
	awaitPromoted(web)
	expect(t, "the routes after promotion", allKindsState(ns), atRest)

	web.Release("web:v3")
	web.AwaitPaused(2)
	web.Abort()
	web.AwaitAborted()
	expect(t, "the routes after the abort", allKindsState(ns), atRest)
	expectNoTrafficToNowhere(t, timeline(), webRule, betaViaWeb)
	expectNoWrites(t, ns.Writes().ToRoutedObjects().Unchanged())

	web.Retry()
	awaitAllKindsAt(ns, 20)
	ns.Delete(harness.RolloutKind, "web")
	for _, kind := range routeKinds {
		awaitNoRecord(ns, writtenObject{kind, "web"})
	}
	expect(t, "the routes after the deletion", allKindsState(ns), atRest)
}

func TestAnAbortMovesEveryKindOfRouteWhileTheControllerIsFrozen(t *testing.T) {
	controller, ns := isolated(t)
	web := installOnAllKinds(ns)
	atRest := allKindsState(ns)
	web.Release("web:v2")
	web.AwaitPaused(2)
	awaitAllKindsAt(ns, 20)

	thaw := controller.Freeze()
	web.Abort()
	ns.Await("the routes to be at rest", func() error { return harness.Equal(allKindsState(ns), atRest) })
	thaw()
	web.AwaitAborted()
	expect(t, "the routes after the controller's own abort", allKindsState(ns), atRest)
}

// A paused Rollout gets no reconcile for 15 minutes, so only the plugin can bring these repairs about.
func TestDriftOfAnHTTPRouteIsRepairedAndOtherEditsStay(t *testing.T) {
	ns := parallel(t)
	web := installOnGateway(ns, harness.App{Plugin: gatewayBlock, Routing: betaRoute, Steps: betaSteps}, webHTTPRoute)
	web.Release("web:v2")
	web.AwaitPaused(2)
	web.Poke()
	awaitRepair := func() {
		ns.AwaitSplit(webRule, canaryAt(20))
		ns.AwaitSplit(betaViaWeb, only("web-canary"))
		ns.Await("the label", func() error { return harness.Equal(inProgress(ns, harness.HTTPRoute, "web"), true) })
	}

	ns.Apply(harness.RouteYAML(harness.HTTPRoute, "web", "[{timeouts: {request: 7s}, backendRefs: "+webBackends+"}]"))
	awaitRepair()
	expect(t, "timeouts", ns.Field(harness.HTTPRoute, "web", "{.spec.rules[*].timeouts.request}"), "7s 7s")

	ns.Patch(harness.HTTPRoute, "web", `[{op: remove, path: /spec/rules/1}]`)
	awaitRepair()

	ns.Patch(harness.HTTPRoute, "web", `metadata: {labels: {team: payments, `+inProgressLabel+`: null}}`)
	awaitRepair()
	expect(t, "the team's label", ns.Get(harness.HTTPRoute, "web").GetLabels()["team"], "payments")

	ns.Delete(harness.HTTPRoute, "web")
	ns.Apply(webHTTPRoute)
	awaitRepair()
	expect(t, "step", web.Step(), 2)
}

func TestARouteThatBeginsOrCeasesToMatchASelectorIsPickedUpOrCleanedUp(t *testing.T) {
	ns := parallel(t)
	labelled := func(name string) string {
		return strings.Replace(harness.HTTPRouteYAML(name, "web"), "metadata: {", "metadata: {labels: {app: web}, ", 1)
	}
	rule := func(name string) harness.Route { return harness.Rule(harness.HTTPRoute, name, 0) }
	web := installOnGateway(ns, harness.App{Plugin: "gatewayAPI: {httpRouteSelector: {matchLabels: {app: web}}}", Steps: twoPauses},
		labelled("first"), harness.HTTPRouteYAML("second", "web"))
	web.Release("web:v2")
	web.AwaitPaused(1)
	web.Poke()
	ns.ExpectSplit(rule("first"), canaryAt(20))
	ns.ExpectSplit(rule("second"), canaryAt(0))
	follows := func(what, name string, weight int, edit func()) {
		start := time.Now()
		edit()
		ns.AwaitSplit(rule(name), canaryAt(weight))
		t.Logf("%s had weight %d after %s", what, weight, time.Since(start).Round(time.Millisecond))
	}

	follows("a route that got the label", "second", 20, func() {
		ns.Patch(harness.HTTPRoute, "second", `metadata: {labels: {app: web}}`)
	})
	follows("a new route", "third", 20, func() { ns.Apply(labelled("third")) })
	follows("a route that lost the label", "first", 0, func() {
		ns.Patch(harness.HTTPRoute, "first", `metadata: {labels: {app: null}}`)
	})
	awaitNoRecord(ns, writtenObject{harness.HTTPRoute, "first"})
	expect(t, "its in-progress label", inProgress(ns, harness.HTTPRoute, "first"), false)

	ns.Delete(harness.HTTPRoute, "third")
	web.Promote()
	web.AwaitPaused(3)
	ns.ExpectSplit(rule("first"), canaryAt(0))
	ns.ExpectSplit(rule("second"), canaryAt(60))

	web.Abort()
	ns.AwaitSplit(rule("second"), canaryAt(0))
}

func TestPlanDoctorStatusAndAbortWorkOnAnHTTPRoute(t *testing.T) {
	// Doctor finds the controllers' ServiceAccount only if the shared controller is installed.
	parallel(t)
	controller := cluster.StartController(t, harness.ControllerOptions{})
	ns := controller.Namespace(t)
	web := installExample(ns, "gateway-api.yaml")
	atRest := routeState(ns, harness.HTTPRoute, "web")
	var foretold unstructured.UnstructuredList
	out := ns.Lanekeeper("plan", "web", "--step=2", "-o", "json")
	if err := foretold.UnmarshalJSON([]byte(out.Stdout)); err != nil || len(foretold.Items) != 1 {
		t.Fatalf("%v: %+v", err, out)
	}

	web.Release("web:v2")
	web.AwaitPaused(2)
	planned := foretold.Items[0]
	expect(t, "the route", routeState(ns, harness.HTTPRoute, "web"), fmt.Sprint(planned.GetLabels(), planned.Object["spec"]))
	awaitFinding(ns, 0, "web", "ok rbac")
	awaitFinding(ns, 1, "web --service-account=nobody", "fault rbac", "patch httproutes", "gateway-api")

	controller.Kill()
	expectOutput(t, ns.Lanekeeper("status"), 0, `web +Paused +2/5 +20 +gatewayAPI=20\+beta`)
	ns.Patch(harness.HTTPRoute, "web", "[{op: replace, path: /spec/rules/0/backendRefs/1/weight, value: 70}]")
	awaitFinding(ns, 1, "web", "fault weights", "web-canary 70", "web-canary 20", harness.PatchManager)

	expectOutput(t, ns.Operate("abort", "web"), 0, "set status.abort", "removed route beta", "gets no traffic")
	expect(t, "the route after the abort", routeState(ns, harness.HTTPRoute, "web"), atRest)
}
