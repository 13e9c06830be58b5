package e2e

import (
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const dropInName = "argoproj-labs/gatewayAPI"

// startDropIn starts a controller that has the plugin under the Gateway API plugin's name, with no args.
// Beyond its stock rights it has those that the other plugin's guide gives, which lack watch.
func startDropIn(t *testing.T) *harness.Controller {
	stock, grant := cluster.WithStockRole(t)
	grant(rbacv1.PolicyRule{
		APIGroups: []string{harness.HTTPRoute.Group},
		Resources: []string{"httproutes", "grpcroutes", "tcproutes", "tlsroutes"},
		Verbs:     []string{"get", "list", "update", "patch"},
	})
	return cluster.StartController(t, harness.ControllerOptions{PluginName: dropInName, Env: []string{stock}})
}

func TestTheOtherPluginsNameConfigAndRoleCarryAnUpdateWithAWarning(t *testing.T) {
	t.Parallel()
	ns := startDropIn(t).Namespace(t)
	web := installOnGateway(ns, harness.App{PluginName: dropInName, Routing: betaRoute, Steps: betaSteps, Plugin: `
namespace: ` + ns.Name + `
httpRoutes: [{name: web, useHeaderRoutes: true}, {name: plain}]`}, webHTTPRoute, harness.HTTPRouteYAML("plain", "web"))
	atRest := routeState(ns, harness.HTTPRoute, "web")

	web.Release("web:v2")
	web.AwaitPaused(2)
	ns.ExpectSplit(webRule, canaryAt(20))
	ns.ExpectSplit(betaViaWeb, only("web-canary"))
	ns.ExpectSplit(betaRequest.ViaGateway(harness.HTTPRoute, "plain"), canaryAt(20))
	expect(t, "the label", inProgress(ns, harness.HTTPRoute, "web"), true)
	awaitCondition(ns, "web", "True/Verified")
	web.AwaitEvent("TrafficRoutingWarning", "may not watch", "httproutes")

	web.PromoteFull()
	awaitPromoted(web)
	expect(t, "the route after promotion", routeState(ns, harness.HTTPRoute, "web"), atRest)
}

// leftMidUpdate is the HTTPRoute web as the other plugin has it at weight 20, after a header step with the prefix qa-.
// Before v0.13 that plugin gave its rules no names.
func leftMidUpdate(named bool) string {
	var names [2]string
	if named {
		names = [2]string{"name: beta,", "name: beta-1,"}
	}
	return fmt.Sprintf(`
metadata:
  labels: {%[1]s: in-progress}
  annotations: {%[2]s: null}
spec:
  rules:
  - {name: rule0, matches: [{path: {value: /a}}], backendRefs: %[3]s}
  - {name: rule1, matches: [{path: {value: /b}}], backendRefs: %[3]s}
  - {%[4]s matches: [{path: {value: /a}, headers: %[6]s}], backendRefs: [{name: web-canary, port: 80}]}
  - {%[5]s matches: [{path: {value: /b}, headers: %[6]s}], backendRefs: [{name: web-canary, port: 80}]}`,
		inProgressLabel, recordKey, "[{name: web-stable, port: 80, weight: 80}, {name: web-canary, port: 80, weight: 20}]",
		names[0], names[1], "[{name: X-Team, type: RegularExpression, value: qa-.*}]")
}

func TestTakingOverFromTheOtherPluginInTheMiddleOfAnUpdate(t *testing.T) {
	t.Parallel()
	controller := startDropIn(t)
	type takeover struct {
		named, aborted bool
		ns             *harness.Namespace
		atRest         string
	}
	takeovers := map[string]*takeover{
		"named rules":          {named: true},
		"unnamed rules":        {},
		"aborted in the break": {named: true, aborted: true},
	}
	// The other plugin cannot be built here. So ours starts each update, and its traces are then replaced.
	for _, c := range takeovers {
		c.ns = controller.Namespace(t)
		web := installOnGateway(c.ns, harness.App{PluginName: dropInName, Plugin: "httpRoute: web", Routing: betaRoute, Steps: `
- setWeight: 20
- setHeaderRoute: {name: beta, match: [{headerName: X-Team, headerValue: {prefix: qa-}}]}
- pause: {}`}, harness.RouteYAML(harness.HTTPRoute, "web", pathRules("/a", "/b")))
		c.atRest = routeState(c.ns, harness.HTTPRoute, "web")
		web.Release("web:v2")
	}
	for _, c := range takeovers {
		c.ns.Rollout("web").AwaitPaused(2)
	}
	controller.Kill()
	timelines := map[string]func() []harness.Moment{}
	for name, c := range takeovers {
		c.ns.Patch(harness.HTTPRoute, "web", leftMidUpdate(c.named))
		timelines[name] = c.ns.Timeline(harness.HTTPRoute)
		if c.aborted {
			c.ns.Rollout("web").Abort()
		}
	}
	controller.Start()

	via := func(header string) harness.Route {
		return harness.Request{Path: "/b", Header: header}.ViaGateway(harness.HTTPRoute, "web")
	}
	for name, c := range takeovers {
		t.Run(name, func(t *testing.T) {
			ns := c.ns.For(t)
			web := ns.Rollout("web")
			if c.aborted {
				web.AwaitAborted()
			} else {
				web.Poke()
				expect(t, "the rules", ruleNames(ns), "rule0 rule1 beta beta-1")
				ns.ExpectSplit(harness.Rule(harness.HTTPRoute, "web", 1), canaryAt(20))
				ns.ExpectSplit(via("X-Team: not-qa-1"), canaryAt(20))
				expectAlways(t, timelines[name](), canaryAt(20), via(""))
				expectAlways(t, timelines[name](), only("web-canary"), via("X-Team: qa-1"))
				web.Promote()
				awaitPromoted(web)
			}
			expect(t, "the route at the end", routeState(ns, harness.HTTPRoute, "web"), c.atRest)
		})
	}
}
