package gitops

import (
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

var (
	beta     = harness.Request{Header: "X-Beta: yes"}
	anyone   = harness.Request{}
	isCanary = harness.Split{"web-canary": 100}
	isStable = harness.Split{"web-stable": 100}
)

func viaAll(request harness.Request) []harness.Route {
	return []harness.Route{
		request.ViaALB("public"),
		request.ViaGateway(harness.HTTPRoute, "web"),
		request.ViaIstio("mesh"),
		request.ViaNGINX("web", "office"),
	}
}

// OnFourRouters deploys one Rollout on the Ingresses public and office, the HTTPRoute web and the VirtualService
// mesh. Like most repositories, it leaves out the API server's defaults.
func OnFourRouters(t *testing.T, ns *harness.Namespace, tool Tool) *App {
	t.Helper()
	const action = `{"type":"forward","forwardConfig":{"targetGroups":[` +
		`{"serviceName":"web-stable","servicePort":"80","weight":100},` +
		`{"serviceName":"web-canary","servicePort":"80","weight":0}]}}`
	return deploy(t, ns, tool, strings.Join([]string{
		harness.ALBIngressYAML("public", "web-stable", "alb.ingress.kubernetes.io/actions.web-stable: '"+action+"'"),
		harness.HTTPRouteYAML("web", "web"),
		strings.Replace(harness.VirtualServiceYAML("mesh", "web", ""), "mesh}", "mesh, labels: {old: label}}", 1),
		harness.NGINXIngressYAML("office", "web-stable"),
		harness.App{
			Plugin: "{alb: {ingress: public, servicePort: 80}, gatewayAPI: {httpRoute: web}, " +
				"istio: {virtualService: {name: mesh}}, nginx: {stableIngress: office}}",
			Routing: "managedRoutes: [{name: beta}]",
			Steps: `
- setWeight: 20
- setHeaderRoute: {name: beta, match: [{headerName: X-Beta, headerValue: {exact: "yes"}}]}
- pause: {}
- setWeight: 60
- pause: {}`,
		}.YAML(),
	}, "\n---"))
}

// AwaitSplits waits until every router gives the canary a weight, and above 0 also the requests with the header.
func (a *App) AwaitSplits(weight int) {
	a.t.Helper()
	anyoneGets, betaGets := harness.Split{"web-stable": 100 - weight, "web-canary": weight}, isCanary
	if weight == 0 {
		anyoneGets, betaGets = isStable, isStable
	}
	for i, route := range viaAll(anyone) {
		a.ns.AwaitSplit(route, anyoneGets)
		a.ns.AwaitSplit(viaAll(beta)[i], betaGets)
	}
}

// syncAt has the tool look for drift once the canary has a weight.
func (a *App) syncAt(weight int) {
	a.t.Helper()
	a.AwaitSplits(weight)
	a.AwaitSynced()
}

// Release starts an update with some more edits in its commit, and waits for the pause after its header step.
func (a *App) Release(oldImage, newImage string, more ...string) {
	a.t.Helper()
	a.Edit(append(more, oldImage, newImage)...)
	a.Web.AwaitPaused(2)
	a.syncAt(20)
}

// UpdateAndPromote takes web:v2 through every step. In the header step it edits the Services and the Rollout, and
// makes some more edits. No weight and no header route may be reset even for a moment.
func (a *App) UpdateAndPromote(more ...string) {
	a.t.Helper()
	a.Release("web:v1", "web:v2", "chart: one", "chart: two")
	update := a.ns.Timeline(harness.HTTPRoute)
	a.Edit(append(more, "chart: two", "chart: three", "replicas: 5", "replicas: 5\n  revisionHistoryLimit: 4")...)
	a.AwaitField(harness.Service, "web-stable", "{.metadata.labels.chart}", "three")
	a.AwaitField(harness.RolloutKind, "web", "{.spec.revisionHistoryLimit}", "4")
	a.syncAt(20)
	a.Web.Promote()
	a.Web.AwaitPaused(4)
	a.syncAt(60)
	weighted, byHeader := viaAll(anyone), viaAll(beta)
	weighted[0], byHeader[0] = harness.ALB("public", "web-stable"), harness.ALB("public", "beta") // AWS has no past.
	if a.tool.ResetsALB {
		weighted, byHeader = weighted[1:], byHeader[1:]
	}
	for _, moment := range update() {
		for i, route := range weighted {
			if split := moment.Split(route); split["web-canary"] < 20 {
				a.t.Errorf("after %s, %s has %v", moment.After, route, split)
			}
			moment.ExpectSplit(byHeader[i], isCanary)
		}
	}

	a.Web.Promote()
	a.Web.AwaitHealthy()
	a.syncAt(0)
	// Some ways to compare miss an edit that only removes.
	a.Edit(", labels: {old: label}", "")
	a.AwaitField(harness.VirtualService, "mesh", "{.metadata.labels.old}", "")
}

// EditRoutes edits the very lists that an update changes.
func (a *App) EditRoutes() {
	a.t.Helper()
	a.Edit("- name: main", "- name: main\n    timeout: 7s",
		`[{"backendRefs"`, `[{"timeouts":{"request":"7s"},"backendRefs"`,
		"path: /, pathType: Prefix", "path: /*, pathType: ImplementationSpecific")
}

// AwaitEditedRoutes waits until those edits are in the team's routes and in the copies for the header step.
// It then takes back the paths, which the harness cannot trace a request through.
func (a *App) AwaitEditedRoutes() {
	a.t.Helper()
	const paths = "{.spec.rules[*].http.paths[*].path}"
	a.AwaitField(harness.VirtualService, "mesh", "{.spec.http[*].timeout}", "7s 7s")
	a.AwaitField(harness.HTTPRoute, "web", "{.spec.rules[*].timeouts.request}", "7s 7s")
	a.AwaitField(harness.Ingress, "public", paths, "/* /*")
	a.AwaitField(harness.Ingress, harness.CanaryIngress("web", "office"), paths, "/*")
	a.Edit("path: /*, pathType: ImplementationSpecific", "path: /, pathType: Prefix")
}

// Abort ends an update at its header step. The tool may have found no drift since the first sync, and
// each Service must always have selected one revision.
func (a *App) Abort() {
	a.t.Helper()
	a.syncAt(20)
	a.Web.Abort()
	a.Web.AwaitAborted()
	a.syncAt(0)
	a.expectLeftAlone()
}
