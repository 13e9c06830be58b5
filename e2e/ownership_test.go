package e2e

import (
	"fmt"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const consentAnnotation = "rollouts.argoproj.io/lanekeeper-allowed-namespaces"

func allowNamespace(owner *harness.Namespace, virtualService, namespace string) {
	owner.Patch(harness.VirtualService, virtualService, fmt.Sprintf("metadata: {annotations: {%s: %s}}", consentAnnotation, namespace))
}

func TestASecondClaimantIsRefusedUntilTheFirstIsDeleted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		layout, rival string
		// block is the rival's claim. A rival abroad has a namespace of its own, and %s stands for the owner's.
		block   string
		abroad  bool
		objects []writtenObject
		route   harness.Route
		want    harness.Split
		// handOver is a patch of the last object, which still leads to the first owner's pods. It ends the refusal.
		handOver, refusal string
	}{
		"of subsets": {
			layout: "subsets", rival: "api", block: subsetBlock,
			objects: []writtenObject{{harness.VirtualService, "mesh"}, {harness.DestinationRule, "mesh"}},
			route:   anyRequest.ViaIstio("mesh"), want: harness.Split{"stable": 40, "canary": 60},
			refusal:  "[istio-subset-selects-no-pod]",
			handOver: `spec: {subsets: [{name: stable, labels: {app: api}}, {name: canary, labels: {app: api}}]}`,
		},
		"of an ALB action": {
			layout: "Services", rival: "api", block: "alb: {ingress: public, rootService: web-stable, servicePort: 80}",
			objects: writtenObjects[:1], route: anyRequest.ViaALB("public"), want: harness.Split{"api-stable": 40, "api-canary": 60},
			refusal: "other destinations hold all of its weight",
			handOver: `metadata: {annotations: {alb.ingress.kubernetes.io/actions.web-stable: '{"type": "forward",
				"forwardConfig": {"targetGroups": [{"serviceName": "api-stable", "servicePort": "80", "weight": 100}]}}'}}`,
		},
		"in another namespace": {
			layout: "Services", rival: "web", block: "istio: {virtualService: {name: mesh.%s, routes: [main]}}", abroad: true,
			objects: writtenObjects[1:2], route: anyRequest.ViaIstio("mesh"), want: canaryAt(60),
		},
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			home, block := ns, c.block
			if c.abroad {
				home, block = cluster.Namespace(t), fmt.Sprintf(block, ns.Name)
			}
			layouts[c.layout].start(ns, "").Poke()
			if c.abroad {
				allowNamespace(ns, "mesh", home.Name)
			}
			rival := home.Install(harness.App{
				Name: c.rival, Plugin: "nginx: {stableIngress: own}", Routing: betaRoute, Steps: `[{setWeight: 60}, {pause: {}}]`,
			}, harness.NGINXIngressYAML("own", c.rival+"-stable"))
			rival.Release(c.rival + ":v3")
			rival.AwaitPaused(1)
			var histories []func() []string
			for _, o := range c.objects {
				histories = append(histories, ns.History(o.kind, o.name))
			}

			rival.Configure(block)
			awaitRoutingError(home, ns.Name+"/web", home.Name+"/"+c.rival)
			rival.Abort()
			rival.AwaitAborted()
			home.AwaitSplit(anyRequest.ViaNGINX(c.rival, "own"), only(c.rival+"-stable"))
			rival.Poke()
			for i, versions := range histories {
				expect(t, "writes to "+c.objects[i].kind.Kind, len(versions())-1, 0)
			}

			ns.Delete(harness.RolloutKind, "web")
			rival.Retry()
			if c.handOver != "" {
				awaitRoutingError(home, c.refusal)
				last := c.objects[len(c.objects)-1]
				ns.Patch(last.kind, last.name, c.handOver)
			}
			rival.AwaitPaused(1)
			ns.AwaitSplit(c.route, c.want)
		})
	}
}

func TestWithConsentAnObjectInAnotherNamespaceMustNameTheRolloutsNamespace(t *testing.T) {
	controller, ns := isolated(t, "--cross-namespace=consent")
	gateway := controller.Namespace(t)
	gateway.Apply(harness.VirtualServiceYAML("edge", "web", "."+ns.Name+".svc.cluster.local"))
	// An object in the Rollout's own namespace needs no consent.
	web := ns.Install(harness.App{Plugin: istioBlock, Steps: twoPauses}, meshService)
	web.Release("web:v2")
	web.AwaitPaused(1)

	web.Configure(`istio: {virtualService: null,
  virtualServices: [{name: mesh, routes: [main]}, {name: edge.` + gateway.Name + `, routes: [main]}]}`)
	awaitRoutingError(ns, gateway.Name+"/edge", consentAnnotation)
	allowNamespace(gateway, "edge", ns.Name+"-other")
	web.Poke()
	web.Poke()
	expectNoWrites(t, gateway.Writes().Routed())

	allowNamespace(gateway, "edge", ns.Name)
	gateway.AwaitSplit(harness.Istio("edge", "main"), canaryAt(20))
}

func TestACopiedManifestLeavesTheOriginalsTrafficAlone(t *testing.T) {
	ns, staging := parallel(t), cluster.Namespace(t)
	ns.Apply(harness.VirtualServiceYAML("edge", "web", ""))
	block := "istio: {virtualService: {name: edge." + ns.Name + ", routes: [main]}}"
	staging.Apply(harness.App{Plugin: block, Steps: twoPauses}.YAML())
	awaitRoutingError(staging, ns.Name+"/edge", "no consent", consentAnnotation)
	expectNoWrites(t, ns.Writes().ByPlugin().Routed())

	web := ns.Install(harness.App{Plugin: block, Steps: twoPauses})
	web.Release("web:v2")
	web.AwaitPaused(1)
	ns.AwaitSplit(harness.Istio("edge", "main"), canaryAt(20))
}

func TestOnASharedGatewayARolloutGetsItsShareAndNoCopyOfTheRoute(t *testing.T) {
	ns, gateway := parallel(t), cluster.Namespace(t)
	gateway.Apply(meshWith(fmt.Sprintf(`
  http:
  - name: main
    route:
    - {destination: {host: payments}, weight: 90}
    - {destination: {host: web-stable.%[1]s.svc.cluster.local}, weight: 10}
    - {destination: {host: web-canary.%[1]s.svc.cluster.local}, weight: 0}`, ns.Name)))
	web := ns.Install(harness.App{
		Plugin: "istio: {virtualService: {name: mesh." + gateway.Name + "}}", Routing: "managedRoutes: [{name: shadow}]",
		Steps: `[{setWeight: 50}, {setMirrorRoute: {name: shadow, match: [{method: {exact: GET}}]}}, {pause: {}}]`,
	})
	routes := func() string { return gateway.Field(harness.VirtualService, "mesh", "{.spec.http[*].name}") }
	web.Release("web:v2")
	awaitRoutingError(ns, gateway.Name+"/mesh", "setMirrorRoute shadow", "payments")
	gateway.AwaitSplit(harness.Istio("mesh", "main"), harness.Split{"payments": 90, "web-stable": 5, "web-canary": 5})
	expect(t, "the routes without consent", routes(), "main")

	allowNamespace(gateway, "mesh", ns.Name)
	web.AwaitPaused(2)
	expect(t, "the routes with consent", routes(), "shadow main")

	allowNamespace(gateway, "mesh", "nobody")
	gateway.Await("the mirror route to go", func() error { return harness.Equal(routes(), "main") })
	web.Abort()
	web.AwaitAborted()
	gateway.AwaitSplit(harness.Istio("mesh", "main"), harness.Split{"payments": 90, "web-stable": 10, "web-canary": 0})
}

func TestAClaimWithoutConsentDoesNotLockTheOriginalOut(t *testing.T) {
	ns, staging := parallel(t), cluster.Namespace(t)
	ns.Apply(harness.VirtualServiceYAML("edge", "web", ""))
	app := harness.App{Plugin: "istio: {virtualService: {name: edge." + ns.Name + ", routes: [main]}}", Steps: twoPauses}
	// The copy stores the entry that it would under --cross-namespace=allow.
	allowNamespace(ns, "edge", staging.Name)
	copied := staging.Install(app)
	copied.Release("web:v2")
	copied.AwaitPaused(1)
	allowNamespace(ns, "edge", "nobody")

	web := ns.Install(app)
	ns.AwaitSplit(harness.Istio("edge", "main"), canaryAt(0))
	web.Release("web:v2")
	web.AwaitPaused(1)
	versions := ns.History(harness.VirtualService, "edge")
	copied.Abort()
	copied.AwaitAborted()
	copied.Poke()
	expect(t, "writes by the copy's abort", len(versions())-1, 0)
	ns.AwaitSplit(harness.Istio("edge", "main"), canaryAt(20))
}
