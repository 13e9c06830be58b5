package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const (
	readingTime = 1500 * time.Millisecond
	barWidth    = 25
)

var routers = []struct {
	name  string
	route harness.Route
}{
	{"ALB", harness.ALB("public", "web-stable")},
	{"Istio", harness.Istio("mesh", "main")},
	{"NGINX", harness.NGINX("web", "office")},
	{"Gateway", harness.Rule(harness.HTTPRoute, "web", 0)},
}

// foreignFields are fields that somebody else adds, one to each router's object.
var foreignFields = []struct {
	kind                       harness.Kind
	object, patch, path, value string
}{
	{
		harness.Ingress, "public",
		`metadata: {annotations: {alb.ingress.kubernetes.io/actions.web-stable: ` +
			`'{"type":"forward","forwardConfig":{"targetGroups":[` +
			`{"serviceName":"web-stable","servicePort":80,"weight":100},` +
			`{"serviceName":"web-canary","servicePort":80,"weight":0}],` +
			`"targetGroupStickinessConfig":{"enabled":true,"durationSeconds":60}}}'}}`,
		`{.metadata.annotations.alb\.ingress\.kubernetes\.io/actions\.web-stable}`, `"durationSeconds":60`,
	},
	{
		harness.VirtualService, "mesh",
		`[{op: add, path: /spec/http/0/route/1/headers, value: {response: {set: {x-lane: canary}}}}]`,
		`{.spec.http[0].route[1].headers}`, `"x-lane":"canary"`,
	},
	{
		harness.Ingress, harness.CanaryIngress("web", "office"),
		`metadata: {labels: {team: payments}}`,
		`{.metadata.labels}`, `"team":"payments"`,
	},
	{
		harness.HTTPRoute, "web",
		`[{op: add, path: /spec/rules/0/timeouts, value: {request: 5s}}]`,
		`{.spec.rules[0].timeouts}`, `"request":"5s"`,
	},
}

type stage struct {
	t      harness.TB
	ns     *harness.Namespace
	edited bool
}

func play(ns *harness.Namespace, t harness.TB) {
	s := &stage{t: t, ns: ns}
	web := ns.Rollout("web")

	s.scene("Apply examples/all-routers.yaml, and add an HTTPRoute", 0, func() {
		ns.ApplyExample("all-routers.yaml")
		ns.Apply(harness.GatewayYAML, harness.HTTPRouteYAML("web", "web"))
		web.Configure("gatewayAPI: {httpRoute: web}")
		web.AwaitHealthy()
	})
	const edits = "Other people add stickiness to the ALB action, a header to the Istio destination,\n" +
		"a label to the NGINX canary and a timeout to the HTTPRoute"
	s.scene(edits, 0, func() {
		for _, field := range foreignFields {
			ns.Patch(field.kind, field.object, field.patch)
		}
		s.edited = true
		web.Poke()
	})
	s.scene("Update to a new image: setWeight 20", 20, func() { web.Release("argoproj/rollouts-demo:green") })
	s.scene("Promote: setWeight 60", 60, web.Promote)
	s.scene("Promote: setWeight 100", 100, web.Promote)
	s.scene("Promote: the new image is stable", 0, func() {
		web.Promote()
		web.AwaitHealthy()
	})
	s.scene("Update to a bad image: setWeight 20", 20, func() { web.Release("argoproj/rollouts-demo:bad-red") })
	s.scene("Abort", 0, web.Abort)
	web.AwaitAborted()
	s.showStatus(web)

	idle := ns.WritesDuring(func() {
		for range 3 {
			web.Poke()
		}
	})
	fmt.Printf("\nThe API server's audit log shows %d writes by the plugin to the four objects, "+
		"and %d in three idle reconciles.\n",
		len(ns.Writes().ByPlugin().Routed().Stored()), len(idle.ByPlugin().Routed()))
}

// scene acts, and prints each router as it reads from the cluster once it has the canary weight.
func (s *stage) scene(title string, weight int, act func()) {
	fmt.Printf("\n%s\n", title)
	act()
	for i, router := range routers {
		want := harness.Split{"web-stable": 100 - weight, "web-canary": weight}
		if router.name == "ALB" && s.ns.Rollout("web").Get().Status.Abort {
			delete(want, "web-canary") // An abort takes the canary out of a sticky action.
		}
		s.ns.AwaitSplit(router.route, want)
		split := s.ns.Split(router.route)
		stable, canary := split["web-stable"], split["web-canary"]
		filled := barWidth * canary / (stable + canary)
		fmt.Printf("  %-7s  stable %3d %s%s %3d canary", router.name, stable, strings.Repeat("░", barWidth-filled),
			strings.Repeat("█", filled), canary)
		if field := foreignFields[i]; s.edited {
			live := s.ns.Field(field.kind, field.object, field.path)
			if !strings.Contains(live, field.value) {
				s.t.Fatalf("%s %s lost %s: it has %s", field.kind.Kind, field.object, field.value, live)
			}
			fmt.Printf("   kept %s", field.value)
		}
		fmt.Println()
	}
	time.Sleep(readingTime)
}

func (s *stage) showStatus(web *harness.Rollout) {
	fmt.Println("\nRe-create the target groups in AWS: the Rollout's status.alb follows")
	inStatus := func() string { return s.ns.Field(harness.RolloutKind, web.Name, "{.status.alb.stableTargetGroup.arn}") }
	before := s.ns.TargetGroupARN("public", "web-stable")
	s.ns.Await("the target group in the status", func() error { return harness.Equal(inStatus(), before) })
	fmt.Println("  before", inStatus())
	s.ns.LoadBalancer("public").RecreateTargetGroups()
	s.ns.Await("the new target group in the status", func() error {
		web.Poke() // A reconcile refreshes the status, which saves the wait for the plugin's timer.
		if now := s.ns.TargetGroupARN("public", "web-stable"); now == before || now != inStatus() {
			return fmt.Errorf("AWS has %s and the status has %s", now, inStatus())
		}
		return nil
	})
	fmt.Println("  after ", inStatus())
}
