package e2e

import (
	"fmt"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// expectRefusal waits until the plugin refuses the update for a check, and expects plan and doctor to say the same.
func expectRefusal(t *testing.T, ns *harness.Namespace, ro *harness.Rollout, id string) {
	t.Helper()
	ro.AwaitRoutingError("[" + id + "]")
	if out := ns.Lanekeeper("plan", ro.Name); out.Code == 0 || !strings.Contains(out.Stdout+out.Stderr, id) {
		t.Errorf("plan gives %+v", out)
	}
	if out := ns.Lanekeeper("doctor", ro.Name); out.Code == 0 || !strings.Contains(out.Stdout, id) {
		t.Errorf("doctor gives %+v", out)
	}
}

func TestACanarySubsetThatSelectsNoPodGetsNoWeight(t *testing.T) {
	ns := parallel(t)
	broken := strings.Replace(subsetObjects("", ""), "canary, labels: {app: web}", "canary, labels: {app: wbe}", 1)
	web := ns.Install(harness.App{Plugin: subsetBlock, Canary: noServices, Steps: onePause}, broken)
	canaryWeight := func() string { return ns.Field(harness.VirtualService, "mesh", "{.spec.http[0].route[1].weight}") }

	web.Release("web:v2")
	expectRefusal(t, ns, web, "istio-subset-selects-no-pod")
	expect(t, "the canary's weight", canaryWeight(), "0")

	ns.Apply(subsetObjects("", ""))
	web.AwaitPaused(1)
	expect(t, "the canary's weight", canaryWeight(), "20")
}

func TestDynamicStableScaleNeverEmptiesTheStableServiceBehindNGINX(t *testing.T) {
	ns := parallel(t)
	app := harness.App{Plugin: nginxBlock, Canary: "dynamicStableScale: true", Steps: `[{setWeight: 20}, {setWeight: 100}, {pause: {}}]`}
	web := ns.Install(app, officeIngress)
	timeline := ns.Timeline()

	web.Release("web:v2")
	expectRefusal(t, ns, web, "nginx-dynamic-stable-scale")
	ns.ExpectSplit(harness.NGINX("web", "office"), canaryAt(0))

	// Without that step, the full weight comes with the promotion.
	ns.Patch(harness.RolloutKind, "web", `spec: {strategy: {canary: {steps: [{setWeight: 20}, {setWeight: 80}]}}}`)
	web.AwaitHealthy()
	for _, moment := range timeline() {
		if moment.ReadyPods(moment.Selector("web-stable")) == 0 {
			t.Fatalf("the stable Service has no pod after %s", moment.After)
		}
	}
}

func TestAShadowedRouteIsNotPromoted(t *testing.T) {
	for name, c := range map[string]struct{ block, id, objects string }{
		"Istio": {istioBlock, "istio-shadowed-route", meshWith(`
  http: [{name: old, route: [{destination: {host: old}}]}, {name: main, route: ` + bothHosts + `}]`)},
		"Gateway API": {gatewayBlock, "gateway-shadowed-rule", harness.GatewayYAML + "---" + harness.RouteYAML(harness.HTTPRoute, "web",
			"[{backendRefs: [{name: web-stable, port: 80}]}, {backendRefs: "+webBackends+"}]")},
		"ALB": {albBlock, "alb-shadowed-path", strings.Replace(publicIngress, "  rules:\n",
			"  rules:\n  - http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web-stable, port: {number: 80}}}}]}\n", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := ns.Install(harness.App{Plugin: c.block, Steps: `[{setWeight: 20}]`}, c.objects)
			web.Release("web:v2")
			expectRefusal(t, ns, web, c.id)
			expect(t, "the step", web.Step(), 0)

			web.Abort()
			web.AwaitAborted()
		})
	}
}

func TestAHeaderStepWithoutPodsIsRefusedUntilAStepGivesTheCanaryOne(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{Plugin: istioBlock, Routing: betaRoute, Steps: `[` + betaStep + `, {pause: {}}]`}, meshService)
	web.Release("web:v2")
	web.AwaitRoutingError("[route-without-pods]")

	ns.Patch(harness.RolloutKind, "web", `spec: {strategy: {canary: {steps: [{setCanaryScale: {replicas: 1}}, `+betaStep+`, {pause: {}}]}}}`)
	web.AwaitPaused(2)
	ns.ExpectSplit(betaRequest.ViaIstio("mesh"), only("web-canary"))
}

func TestUnderStockRBACACheckNamesTheRightThatItLacksAndTheUpdateGoesOn(t *testing.T) {
	t.Parallel()
	stock, _ := cluster.WithStockRole(t)
	ns := cluster.StartController(t, harness.ControllerOptions{Env: []string{stock}}).Namespace(t)
	web := ns.Install(harness.App{Plugin: nginxBlock, Steps: `[{setWeight: 20}, {setWeight: 60}]`}, officeIngress)
	web.Release("web:v2")
	web.AwaitHealthy()
	event := web.AwaitEvent("TrafficRoutingWarning", "ingressclasses.networking.k8s.io", "[nginx-other-controller]")
	expect(t, "how often it is said", event.Count, 1)
}

// policyCRD is a kind of policy whose targetRefs have a name and these further properties.
func policyCRD(group, kind, plural, properties string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[2]s, plural: %[3]s}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object,
      properties: {targetRefs: {type: array, items: {type: object, properties: {name: {type: string}, %[4]s}}}}}}}}}`,
		group, kind, plural, properties)
}

// The cluster is its own, since a kind of policy concerns every test with a named rule.
func TestANamedRuleIsCopiedOnlyWhileNoPolicyIsAttachedToIt(t *testing.T) {
	t.Parallel()
	const sectionName = "sectionName: {type: string}"
	own := cluster.StartClusterWithoutGatewayAPI(t)
	// No role may list the second kind, which cannot name a rule.
	own.Namespace(t).Apply(policyCRD("gateway.envoyproxy.io", "SecurityPolicy", "securitypolicies", sectionName),
		policyCRD("whole.example.com", "RoutePolicy", "routepolicies", ""))
	own.InstallGatewayAPI(t, harness.GatewayAPI{Version: "v1.6.3", Standard: []string{
		"gateways", "referencegrants", "backendtlspolicies", "httproutes", "grpcroutes", "tcproutes", "tlsroutes",
	}})
	start := func(options harness.ControllerOptions) (*harness.Namespace, *harness.Rollout) {
		ns := own.StartController(t, options).Namespace(t)
		web := installOnGateway(ns, harness.App{Plugin: gatewayBlock, Routing: betaRoute, Steps: betaSteps},
			harness.RouteYAML(harness.HTTPRoute, "web", "[{name: main, backendRefs: "+webBackends+"}]"))
		web.Release("web:v2")
		return ns, web
	}
	const login = "{apiVersion: gateway.envoyproxy.io/v1alpha1, kind: SecurityPolicy, metadata: {name: login}, spec: {targetRefs: [%s]}}"

	ns, web := start(harness.ControllerOptions{})
	web.AwaitPaused(2)
	ns.ExpectSplit(betaViaWeb, only("web-canary"))
	expect(t, "the warnings", web.Warnings(), nil)

	ns.Apply(fmt.Sprintf(login, "{name: web, sectionName: main}"))
	ns.AwaitSplit(betaViaWeb, canaryAt(20))
	expectRefusal(t, ns, web, "gateway-rule-policy")

	ns.Apply(fmt.Sprintf(login, "{name: web}"))
	ns.AwaitSplit(betaViaWeb, only("web-canary"))

	// A controller that may not list the policies cannot rule a login out.
	stock, grant := own.WithStockRole(t)
	grant(rbacv1.PolicyRule{APIGroups: []string{harness.HTTPRoute.Group}, Resources: []string{"*"}, Verbs: []string{"*"}})
	ns, web = start(harness.ControllerOptions{Env: []string{stock}})
	web.AwaitRoutingError("[gateway-rule-policy]", "list and watch on securitypolicies.gateway.envoyproxy.io")
	ns.ExpectSplit(betaViaWeb, canaryAt(20))
	out := ns.Lanekeeper("doctor", "web", "--service-account", "nobody")
	if !strings.Contains(out.Stdout, "list securitypolicies") {
		t.Errorf("doctor gives %+v", out)
	}
}

func TestAnIstioRouteIsCopiedOnlyWhileNoEnvoyFilterNamesIt(t *testing.T) {
	ns := parallel(t)
	const login = `{apiVersion: networking.istio.io/v1alpha3, kind: EnvoyFilter, metadata: {name: login}, spec: {configPatches: [{
  applyTo: HTTP_ROUTE, match: {routeConfiguration: {vhost: {name: "guarded.example.com:80", route: %s}}},
  patch: {operation: MERGE, value: {route: {timeout: 1s}}}}]}}`
	start := func(ns *harness.Namespace) *harness.Rollout {
		app := harness.App{Plugin: "istio: {virtualService: {name: guarded}}", Routing: betaRoute, Steps: betaSteps}
		web := ns.Install(app, harness.VirtualServiceYAML("guarded", "web", ""))
		web.Release("web:v2")
		web.AwaitPaused(2)
		ns.ExpectSplit(betaRequest.ViaIstio("guarded"), only("web-canary"))
		expect(t, "the warnings", web.Warnings(), nil)
		return web
	}
	web := start(ns)

	ns.Apply(fmt.Sprintf(login, "{name: main}"))
	ns.AwaitSplit(betaRequest.ViaIstio("guarded"), canaryAt(20))
	expectRefusal(t, ns, web, "istio-envoy-filter")

	// The stock role may not list EnvoyFilters, and is still enough.
	stock, _ := cluster.WithStockRole(t)
	start(cluster.StartController(t, harness.ControllerOptions{Env: []string{stock}}).Namespace(t))

	ns.Apply(fmt.Sprintf(login, "{action: ANY}"))
	ns.AwaitSplit(betaRequest.ViaIstio("guarded"), only("web-canary"))
}

func TestEachServiceIsCheckedAgainstThePodsThatItStandsFor(t *testing.T) {
	t.Run("ping-pong is turned on", func(t *testing.T) {
		ns := parallel(t)
		web := ns.Install(harness.App{Plugin: istioBlock, Steps: onePause}, meshService)
		stable := ns.Field(harness.RolloutKind, "web", "{.status.stableRS}")
		ns.Apply(harness.ServiceYAML("ping", "web"), harness.ServiceYAML("pong", "web"),
			meshWith("\n  http: [{name: main, route: [{destination: {host: pong}, weight: 100}, {destination: {host: ping}}]}]"))
		ns.Patch(harness.RolloutKind, "web",
			`spec: {strategy: {canary: {stableService: null, canaryService: null, pingPong: {pingService: ping, pongService: pong}}}}`)

		web.Release("web:v2")
		expectRefusal(t, ns, web, "service-selects-other-revision")
		ns.ExpectSplit(anyRequest.ViaIstio("mesh"), only("pong"))

		ns.Patch(harness.Service, "pong", "spec: {selector: {rollouts-pod-template-hash: '"+stable+"'}}")
		web.AwaitPaused(1)
		ns.ExpectSplit(anyRequest.ViaIstio("mesh"), harness.Split{"pong": 80, "ping": 20})
	})
	t.Run("a release adds a label", func(t *testing.T) {
		ns := parallel(t)
		web := ns.Install(harness.App{Plugin: nginxBlock, Steps: onePause}, officeIngress)
		ns.Patch(harness.RolloutKind, "web", "spec: {template: {metadata: {labels: {tier: front}}}}")
		for _, name := range []string{"web-stable", "web-canary"} {
			ns.Patch(harness.Service, name, "spec: {selector: {tier: front}}")
		}
		web.AwaitPaused(1)
		web.AwaitEvent("TrafficRoutingWarning", "web-stable", "tier=front", "[service-selects-no-pod]")
		if out := ns.Lanekeeper("doctor", "web"); !strings.Contains(out.Stdout, "tier=front") {
			t.Errorf("doctor gives %+v", out)
		}
	})
}
