package argocd

import (
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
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
		request.ViaALB("public"), request.ViaGateway(harness.HTTPRoute, "web"), request.ViaIstio("mesh"), request.ViaNGINX("web", "office"),
	}
}

func canaryAt(weight int) harness.Split {
	if weight == 0 {
		return isStable
	}
	return harness.Split{"web-stable": 100 - weight, "web-canary": weight}
}

// repository is one Rollout on all four routers. Like most, it leaves out the API server's defaults.
func repository() string {
	const action = `{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"web-stable","servicePort":"80","weight":100},` +
		`{"serviceName":"web-canary","servicePort":"80","weight":0}]}}`
	return strings.Join([]string{
		harness.ALBIngressYAML("public", "web-stable", "alb.ingress.kubernetes.io/actions.web-stable: '"+action+"'"),
		harness.HTTPRouteYAML("web", "web"),
		harness.VirtualServiceYAML("mesh", "web", ""),
		harness.NGINXIngressYAML("office", "web-stable"),
		harness.App{
			Plugin: "{alb: {ingress: public, servicePort: 80}, gatewayAPI: {httpRoute: web}, " +
				"istio: {virtualService: {name: mesh}}, nginx: {stableIngress: office}}",
			Routing: "managedRoutes: [{name: beta}]",
			Steps: `[{setWeight: 20}, {setHeaderRoute: {name: beta, match: [{headerName: X-Beta, headerValue: {exact: "yes"}}]}}, ` +
				`{pause: {}}, {setWeight: 60}, {pause: {}}]`,
		}.YAML(),
	}, "\n---")
}

func TestArgoCDLeavesAnUpdateAloneAndStillAppliesEdits(t *testing.T) {
	conformance.InOwnNetwork(t, "argocd", func(cluster *harness.Cluster) {
		argoCD := conformance.StartArgoCD(t, cluster)
		for name, how := range map[string]apply{
			"client-side": {serviceAnnotations: "{}"},
			"server-side": {"{argocd.argoproj.io/sync-options: ServerSideApply=false}", []string{"--server-side"}},
		} {
			for story, tell := range map[string]func(*testing.T, *conformance.ArgoCD, *harness.Namespace, apply){
				"four routers": onFourRouters, "real names": withRealNames,
			} {
				t.Run(name+" "+story, func(t *testing.T) {
					t.Parallel()
					tell(t, argoCD, cluster.Namespace(t), how)
				})
			}
		}
	})
}

// apply is what docs/gitops.md asks for with one kind of apply.
type apply struct {
	serviceAnnotations string
	flags              []string
}

// annotate also gives the Services a label that changes with each release, as a chart does.
func (a apply) annotate(manifests string) string {
	return strings.ReplaceAll(manifests, " Service\nmetadata: {", " Service\nmetadata: {labels: {chart: one}, annotations: "+
		a.serviceAnnotations+", ")
}

// start syncs manifests with the rules that the command prints for them, and waits for the Rollout.
func (a apply) start(t *testing.T, argoCD *conformance.ArgoCD, ns *harness.Namespace, manifests string) *conformance.Application {
	t.Helper()
	ns.Apply(harness.GatewayYAML)
	app := argoCD.NewApplication(t, ns, manifests)
	rules := ns.Lanekeeper(append([]string{"ignore-rules", "--for", "argocd", "-f", app.File}, a.flags...)...)
	if rules.Code != 0 || rules.Stderr != "" {
		t.Fatalf("ignore-rules: %+v", rules)
	}
	app.Start(rules.Stdout)
	ns.Rollout("web").AwaitHealthy()
	return app
}

func expectNoRelapse(t *testing.T, app *conformance.Application) {
	t.Helper()
	if relapses := app.Relapses(); len(relapses) > 0 {
		t.Errorf("the Application did not stay synced: %v", relapses)
	}
}

// withRealNames has what a preview must make up: hashes in subsets and cookies, and an experiment's Service.
func withRealNames(t *testing.T, argoCD *conformance.ArgoCD, ns *harness.Namespace, how apply) {
	git := how.annotate(harness.HTTPRouteYAML("web", "web") + `---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: mesh}
spec:
  hosts: [web]
  http: [{route: [{destination: {host: web, subset: stable}, weight: 100}, {destination: {host: web, subset: canary}}]}]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: web}
spec: {host: web, subsets: [{name: stable}, {name: canary}]}
---` + harness.ServiceYAML("web", "web") + "---" + harness.App{
		Plugin: `{gatewayAPI: {httpRoute: web}, sessionAffinity: {cookieName: side}, istio: {virtualService: {name: mesh}, ` +
			`destinationRule: {name: web, stableSubsetName: stable, canarySubsetName: canary}}}`,
		Routing: "managedRoutes: [{name: shadow}]",
		Steps: `[{setWeight: 20}, {setWeight: 40}, {setMirrorRoute: {name: shadow, percentage: 50, match: [{method: {exact: GET}}]}}, ` +
			`{pause: {}}, {experiment: {duration: 1h, templates: [{name: baseline, specRef: stable, weight: 10}]}}]`,
	}.YAML())
	app, web := how.start(t, argoCD, ns, git), ns.Rollout("web")
	awaitInBoth := func(part string, want bool) {
		t.Helper()
		for kind, name := range map[harness.Kind]string{harness.HTTPRoute: "web", harness.VirtualService: "mesh"} {
			ns.Await(part+" in the "+kind.Kind, func() error {
				return harness.Equal(strings.Contains(ns.Field(kind, name, "{.spec}"), part), want)
			})
		}
		app.AwaitSynced()
	}

	app.Push(strings.ReplaceAll(git, "web:v1", "web:v2"))
	web.AwaitPaused(3)
	awaitInBoth("session-affinity-from-20", true)
	web.Promote()
	awaitInBoth("-baseline", true)
	web.Abort()
	web.AwaitAborted()
	awaitInBoth("-baseline", false)
	expectNoRelapse(t, app)
}

func onFourRouters(t *testing.T, argoCD *conformance.ArgoCD, ns *harness.Namespace, how apply) {
	git := how.annotate(repository())
	edit := func(oldAndNew ...string) string {
		for i := 0; i < len(oldAndNew); i += 2 {
			if !strings.Contains(git, oldAndNew[i]) {
				t.Fatalf("the repository has no %q", oldAndNew[i])
			}
			git = strings.ReplaceAll(git, oldAndNew[i], oldAndNew[i+1])
		}
		return git
	}
	expectField := func(kind harness.Kind, name, path, want string) {
		t.Helper()
		ns.Await(kind.Kind+" "+name+" to have the edit", func() error { return harness.Equal(ns.Field(kind, name, path), want) })
	}
	app, web := how.start(t, argoCD, ns, edit("{name: mesh}\nspec", "{name: mesh, labels: {old: label}}\nspec")), ns.Rollout("web")
	whole := ns.Timeline()
	awaitAt := func(weight int, betaGets harness.Split) {
		t.Helper()
		for i, route := range viaAll(anyone) {
			ns.AwaitSplit(route, canaryAt(weight))
			ns.AwaitSplit(viaAll(beta)[i], betaGets)
		}
		app.AwaitSynced()
	}

	t.Log("an update, with a sync of other objects in its header step")
	app.Push(edit("web:v1", "web:v2", "chart: one", "chart: two"))
	web.AwaitPaused(2)
	awaitAt(20, isCanary)
	update := ns.Timeline(harness.HTTPRoute)
	app.Push(edit("chart: two", "chart: three", "replicas: 5", "replicas: 5\n  revisionHistoryLimit: 4"))
	expectField(harness.Service, "web-stable", "{.metadata.labels.chart}", "three")
	web.Promote()
	web.AwaitPaused(4)
	awaitAt(60, isCanary)
	weighted, byHeader := viaAll(anyone), viaAll(beta)
	weighted[0], byHeader[0] = harness.ALB("public", "web-stable"), harness.ALB("public", "beta") // AWS has no past.
	for _, moment := range update() {
		for i, route := range weighted {
			if split := moment.Split(route); split["web-canary"] < 20 {
				t.Errorf("after %s, %s has %v", moment.After, route, split)
			}
			moment.ExpectSplit(byHeader[i], isCanary)
		}
	}

	t.Log("the promotion, and an edit that only removes")
	web.Promote()
	web.AwaitHealthy()
	awaitAt(0, isStable)
	app.Push(edit(", labels: {old: label}", ""))
	expectField(harness.VirtualService, "mesh", "{.metadata.labels.old}", "")

	t.Log("edits to the very lists that an update has changed, and an abort")
	app.Push(edit("web:v2", "web:v3"))
	web.AwaitPaused(2)
	awaitAt(20, isCanary)
	app.Push(edit("- name: main", "- name: main\n    timeout: 7s", `[{"backendRefs"`, `[{"timeouts":{"request":"7s"},"backendRefs"`,
		"path: /, pathType: Prefix", "path: /*, pathType: ImplementationSpecific"))
	expectField(harness.VirtualService, "mesh", "{.spec.http[*].timeout}", "7s 7s")
	expectField(harness.HTTPRoute, "web", "{.spec.rules[*].timeouts.request}", "7s 7s")
	expectField(harness.Ingress, "public", "{.spec.rules[*].http.paths[*].path}", "/* /*")
	expectField(harness.Ingress, harness.CanaryIngress("web", "office"), "{.spec.rules[*].http.paths[*].path}", "/*")
	app.Push(edit("path: /*, pathType: ImplementationSpecific", "path: /, pathType: Prefix"))
	awaitAt(20, isCanary)
	web.Abort()
	web.AwaitAborted()
	awaitAt(0, isStable)

	expectNoRelapse(t, app)
	for _, moment := range whole() {
		for _, service := range []string{"web-stable", "web-canary"} {
			if moment.Selector(service)["rollouts-pod-template-hash"] == "" {
				t.Errorf("after %s, Service %s selects every revision", moment.After, service)
			}
		}
	}
}
