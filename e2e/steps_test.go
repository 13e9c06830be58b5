package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakelbc"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

func TestAMirrorRouteCopiesItsShareAndFollowsTheWeights(t *testing.T) {
	ns := parallel(t)
	web := installExample(ns, "mirror.yaml")
	atRest := routingOf(ns, harness.VirtualService, "mesh")
	get, post, guide := harness.Request{Path: "/shop"}, harness.Request{Method: "POST", Path: "/shop"}, harness.Request{Path: "/guide"}
	expectTraffic := func(live, copies harness.Split) {
		t.Helper()
		expectSplits(t, ns, []harness.Route{get.ViaIstio("mesh"), post.ViaIstio("mesh")}, live)
		ns.ExpectSplit(get.MirroredBy("mesh"), copies)
		ns.ExpectSplit(guide.ViaIstio("mesh"), only("docs"))
		expectSplits(t, ns, []harness.Route{post.MirroredBy("mesh"), guide.MirroredBy("mesh")}, harness.Split{})
	}

	web.Release("web:v2")
	web.AwaitPaused(2)
	expectTraffic(only("web-stable"), harness.Split{"web-canary": 35})
	expect(t, "retries of the mirror route and its base", ns.Field(harness.VirtualService, "mesh", "{.spec.http[*].retries.attempts}"),
		"3 3")

	web.Promote()
	web.AwaitPaused(4)
	expectTraffic(canaryAt(20), harness.Split{"web-canary": 35})
	expectIdle(t, ns, web)

	// The controller's RPC turns percentage 0 into none, which would mean 100.
	versions := ns.History(harness.VirtualService, "mesh")
	web.Promote()
	web.AwaitPaused(6)
	expectTraffic(canaryAt(20), harness.Split{})

	web.Promote()
	awaitPromoted(web)
	expect(t, "routing after promotion", routingOf(ns, harness.VirtualService, "mesh"), atRest)
	expectNever(t, versions(), `"value":100`)
}

func TestAWeightedExperimentLeavesNothingBehind(t *testing.T) {
	ns := parallel(t)
	web := installExample(ns, "experiment.yaml")
	objects := func() []string {
		return []string{routingOf(ns, harness.Ingress, "public"), routingOf(ns, harness.VirtualService, "mesh")}
	}
	atRest, ingresses, meshes := objects(), ns.History(harness.Ingress, "public"), ns.History(harness.VirtualService, "mesh")
	written := []harness.Route{harness.ALB("public", "web-stable"), harness.Istio("mesh", "main")}
	expectExperiment := func() []string {
		t.Helper()
		services := awaitExperimentServices(ns, web)
		expectSplits(t, ns, append(written, anyRequest.ViaALB("public")),
			harness.Split{"web-stable": 60, "web-canary": 20, services[0]: 10, services[1]: 10})
		// An experiment's Service has the container's port, not the stable Service's.
		expect(t, "ports", ns.Field(harness.VirtualService, "mesh", "{.spec.http[0].route[*].destination.port.number}"), "80 80 8080 8080")
		return services
	}

	web.Release("web:v2")
	services := expectExperiment()
	loseExperimentServices(ns, web)
	web.Poke()
	expectSplits(t, ns, written, harness.Split{"web-stable": 60, "web-canary": 20, services[0]: 10, services[1]: 10})
	web.Abort()
	web.AwaitAborted()
	expect(t, "routing after the abort", objects(), atRest)

	web.Retry()
	expectExperiment()
	endExperiment(ns, web)
	web.AwaitPaused(2)
	expectSplits(t, ns, append(written, anyRequest.ViaALB("public")), canaryAt(20))

	web.Promote()
	awaitPromoted(web)
	expect(t, "routing after promotion", objects(), atRest)
	expectNever(t, ingresses(), `\"serviceName\":\"\"`)
	expectNever(t, meshes(), `"host":""`)
}

func TestPingAndPongTakeTurnsOverThreeUpdates(t *testing.T) {
	ns := parallel(t)
	web := installExample(ns, "ping-pong.yaml")
	routes := []harness.Route{anyRequest.ViaALB("public"), anyRequest.ViaIstio("mesh")}
	expectSplits(t, ns, routes, only("web-ping"))
	targetGroups := func() []string {
		return []string{ns.TargetGroupARN("public", "web-ping"), ns.TargetGroupARN("public", "web-pong")}
	}
	first := targetGroups()

	stable, canary := "web-ping", "web-pong"
	for _, image := range []string{"web:v2", "web:v3", "web:v4"} {
		web.Release(image)
		web.AwaitPaused(1)
		expectSplits(t, ns, routes, harness.Split{stable: 80, canary: 20})
		web.Promote()
		awaitPromoted(web)
		stable, canary = canary, stable
		expectSplits(t, ns, routes, only(stable))
		expect(t, "pods of "+stable, ns.Field(harness.Service, stable, "{.spec.selector.rollouts-pod-template-hash}"),
			web.Get().Status.StableRS)
		expect(t, "target groups", targetGroups(), first)
	}
}

func TestMaxTrafficWeightGivesOneRequestInAThousand(t *testing.T) {
	ns := parallel(t)
	web := installExample(ns, "max-traffic-weight.yaml")
	web.Release("web:v2")
	for i, want := range []harness.Split{{"web-stable": 999, "web-canary": 1}, {"web-stable": 750, "web-canary": 250}, only("web-canary")} {
		web.AwaitPaused(2*i + 1)
		expectSplits(t, ns, viaAll(anyRequest), want)
		if i == 2 {
			ns.ExpectSplit(harness.AWS("public"), harness.Split{"web-stable": 0, "web-canary": 999})
		}
		web.Promote()
	}
	awaitPromoted(web)
	expectSplits(t, ns, viaAll(anyRequest), only("web-stable"))
}

// The total weight times the number of pods overflows the controller's int32, so its own abort stops on the way.
func TestAHugeMaxTrafficWeightCarriesAnUpdateAndAnAbort(t *testing.T) {
	const perPod = 100_000_000
	t.Parallel()
	for name, c := range map[string]struct{ setting, steps, kept string }{
		"two steps": {"", "{setWeight: 200000000}, {setWeight: 600000000}", "0"},
		"one step":  {"", "{setWeight: 600000000}, {setWeight: 600000000}", "0"},
		"a delay":   {"abortScaleDownDelaySeconds: 600", "{setWeight: 200000000}, {setWeight: 600000000}", "6"},
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := ns.Install(harness.App{
				Replicas: 10, Plugin: istioBlock, Routing: "maxTrafficWeight: 1000000000",
				Canary: "dynamicStableScale: true\n" + c.setting, Steps: "[" + c.steps + ", {pause: {}}]",
			}, meshService)
			route, timeline := anyRequest.ViaIstio("mesh"), ns.Timeline()
			web.Release("web:v2")
			web.AwaitPaused(2)
			ns.ExpectSplit(route, harness.Split{"web-stable": 4 * perPod, "web-canary": 6 * perPod})
			status := web.Get().Status

			limitStable(ns, 4)
			web.Abort()
			lift := limitStable(ns, 6)
			ns.AwaitSplit(route, harness.Split{"web-stable": 6 * perPod, "web-canary": 4 * perPod})
			lift()
			ns.AwaitSplit(route, only("web-stable"))
			ns.Await("the canary's pods", func() error { return harness.Equal(replicas(ns, status.CurrentPodHash), c.kept) })
			for _, m := range timeline() {
				for destination, weight := range m.Split(route) {
					if pods := m.ReadyPods(selectorOf(m.Namespace, destination)); int64(weight) > pods*perPod {
						t.Fatalf("after %s, %s has weight %d and %d pods", m.After, destination, weight, pods)
					}
				}
			}
		})
	}
}

func TestAStepThatNoRouterCanDoIsAnErrorAndAnAbortGetsThrough(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]string{
		"setMirrorRoute": `{setMirrorRoute: {name: beta, match: [{method: {exact: GET}}]}}`,
		"experiment":     `{experiment: {templates: [{name: trial, specRef: canary, weight: 10}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := ns.Install(harness.App{Plugin: nginxBlock, Routing: betaRoute,
				Steps: `[{setWeight: 20}, ` + step + `, {setWeight: 60}]`}, officeIngress)
			web.Release("web:v2")
			t.Log(web.AwaitRoutingError(name, "not supported by any configured router", "nginx"))
			web.Poke()
			expect(t, "step", web.Step(), 1)
			ns.ExpectSplit(harness.NGINX("web", "office"), canaryAt(20))

			web.Abort()
			web.AwaitAborted()
			ns.ExpectSplit(harness.NGINX("web", "office"), canaryAt(0))
		})
	}
}

func TestSettleHoldsAStepOnEveryRouterAndNeverAnAbort(t *testing.T) {
	t.Parallel()
	for name, router := range map[string]struct {
		block, object string
		route         harness.Route
	}{
		"alb":   {albBlock, publicIngress, anyRequest.ViaALB("public")},
		"istio": {istioBlock, meshService, anyRequest.ViaIstio("mesh")},
		"nginx": {nginxBlock, officeIngress, anyRequest.ViaNGINX("web", "office")},
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := ns.Install(harness.App{Plugin: router.block + "settle: 5m", Steps: twoPauses}, router.object)
			expectHeld := func(step, weight int) {
				t.Helper()
				ns.AwaitSplit(router.route, canaryAt(weight))
				web.Poke()
				web.Await("unverified", func(ro *rolloutsv1.Rollout) bool {
					w := ro.Status.Canary.Weights
					return int(w.Canary.Weight) == weight && w.Verified != nil && !*w.Verified
				})
				expect(t, "step", web.Step(), step)
			}
			web.Release("web:v2")
			expectHeld(0, 20)
			web.Configure("settle: 1s")
			web.AwaitPaused(1)

			web.Configure("settle: 5m")
			web.Promote()
			expectHeld(2, 60)
			web.Abort()
			web.AwaitAborted()
			ns.ExpectSplit(router.route, only("web-stable"))
		})
	}
}

func TestASettlingStepEndsByItself(t *testing.T) {
	ns := parallel(t)
	web := installExample(ns, "settle.yaml")
	updated := time.Now()
	web.Release("web:v2")
	web.AwaitPaused(1)
	if took := time.Since(updated); took < 5*time.Second {
		t.Errorf("the step ended after %s, before its weight had settled", took)
	}
	ns.ExpectSplit(harness.NGINX("web", "office"), canaryAt(20))
}

func TestIstioSplitsTheChosenTLSAndTCPRoutesAndElseAllOfThem(t *testing.T) {
	ns := parallel(t)
	web := installExample(ns, "tls-tcp.yaml")
	atRest := routingOf(ns, harness.VirtualService, "mesh")
	chosen, admin := []harness.Route{harness.Connection("mesh", "tls", 443),
		harness.Connection("mesh", "tcp", 9000)}, harness.Connection("mesh", "tcp", 9001)

	web.Release("web:v2")
	web.AwaitPaused(1)
	expectSplits(t, ns, chosen, canaryAt(20))
	ns.ExpectSplit(admin, only("web-stable"))

	web.Configure(`istio: {virtualService: {tlsRoutes: null, tcpRoutes: null}}`)
	web.Promote()
	web.AwaitPaused(3)
	expectSplits(t, ns, append(chosen, admin), canaryAt(60))

	web.Promote()
	awaitPromoted(web)
	expect(t, "routing after promotion", routingOf(ns, harness.VirtualService, "mesh"), atRest)
}

func TestALBActionsOfAGroupEachKeepTheirPort(t *testing.T) {
	ns := parallel(t)
	web := installExample(ns, "alb-actions.yaml")
	// A group spans namespaces, so these would join the next run's.
	defer ns.Delete(harness.Ingress, "site")
	defer ns.Delete(harness.Ingress, "partners")
	routes := []harness.Route{anyRequest.ViaALB("site"), anyRequest.ViaALB("partners")}

	web.Release("web:v2")
	web.AwaitPaused(1)
	expectSplits(t, ns, routes, canaryAt(20))
	awaitALBStatus(ns, web, "site", "partners")
	var groups []string
	for _, group := range ns.LoadBalancer("site").Shown().TargetGroups {
		for _, tag := range group.Tags {
			if tag.Key == fakelbc.ResourceTag {
				groups = append(groups, strings.TrimPrefix(tag.Value, ns.Name+"/"))
			}
		}
	}
	slices.Sort(groups)
	expect(t, "target groups", groups,
		[]string{"partners-web-canary:api", "partners-web-stable:api", "site-web-canary:80", "site-web-stable:80"})

	web.Abort()
	web.AwaitAborted()
	expectSplits(t, ns, routes, only("web-stable"))
}
