package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

var plainRequest = requestTo("web")

const betaHeaderStep = `{setHeaderRoute: {name: beta, match: [{headerName: X-User, headerValue: {exact: beta}}]}}`

// requestTo is a request for / on an App's host.
func requestTo(app string) conformance.Request {
	return conformance.Request{Host: app + ".example.com", Path: "/"}
}

// answersOf is how many requests an App's two Services answer.
func answersOf(app string, stable, canary int) harness.Split {
	split := harness.Split{}
	for service, count := range map[string]int{app + "-stable": stable, app + "-canary": canary} {
		if count > 0 {
			split[service] = count
		}
	}
	return split
}

// behindTraefik installs an App, and lets Traefik serve it beside the Service api, which has the given paths.
// Checks compare paths across namespaces, so an App with such paths needs a name, and so a host, of its own.
func behindTraefik(t *testing.T, ns *harness.Namespace, app harness.App, apiPaths ...string) (*conformance.Traefik, *harness.Rollout) {
	t.Helper()
	traefik := conformance.StartTraefik(t, cluster, ns)
	ns.Apply(harness.BackendYAML("api"), harness.NGINXIngressYAML(app.Name, app.Name+"-stable"))
	for _, path := range apiPaths {
		addAPIPath(ns, app.Name, path)
	}
	app.Plugin = "nginx: {stableIngress: " + app.Name + "}"
	return traefik, ns.Install(app)
}

func addAPIPath(ns *harness.Namespace, ingress, path string) {
	ns.Patch(harness.Ingress, ingress, `[{op: add, path: /spec/rules/0/http/paths/-,
  value: {path: `+path+`, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}}]`)
}

func TestTraefikSplitsRequestsByWeight(t *testing.T) {
	t.Parallel()
	for total, weights := range map[int][2]int{100: {20, 60}, 1000: {1, 255}, 10: {1, 5}} {
		t.Run(fmt.Sprint("of ", total), func(t *testing.T) {
			traefik, web := behindTraefik(t, parallel(t), harness.App{
				Name:    "split",
				Routing: fmt.Sprint("maxTrafficWeight: ", total),
				Steps:   fmt.Sprintf(`[{setWeight: %d}, {pause: {}}, {setWeight: %d}, {pause: {}}]`, weights[0], weights[1]),
			}, "/api")
			request := requestTo("split")
			traefik.AwaitAnswers(request, answersOf("split", total, 0))

			web.Release("web:v2")
			for i, weight := range weights {
				if i > 0 {
					web.Promote()
				}
				web.AwaitPaused(2*i + 1)
				traefik.AwaitAnswers(request, answersOf("split", total-weight, weight))
			}
			traefik.AwaitAnswers(conformance.Request{Host: request.Host, Path: "/api"}, harness.Split{"api": 10})

			web.Abort()
			web.AwaitAborted()
			traefik.AwaitAnswers(request, answersOf("split", total, 0))
		})
	}
}

// headerRoutes are the values of X-User that one step after another routes to the canary.
// No hit of one route is a hit of the one before, so the hits also show that Traefik has caught up.
var headerRoutes = []struct {
	values       []string
	hits, misses []string
}{
	{[]string{`exact: beta`}, []string{"beta"}, []string{"Beta", "beta2", "xbeta", "always", "never"}},
	{
		[]string{`exact: "a.b+c@example.com"`},
		[]string{"a.b+c@example.com"},
		[]string{"aXb+c@example.com", "a.bbc@example.com", "a.b+c@example.com.au", "xa.b+c@example.com", "always", "beta"},
	},
	{[]string{`prefix: "v1.2 ("`}, []string{"v1.2 (", "v1.2 (arm)"}, []string{"v1.2", "v1x2 (arm)", "xv1.2 ("}},
	{[]string{`regex: "id-[0-9]{1,3}|qa"`}, []string{"id-1", "id-123", "qa"}, []string{"id-", "id-1234", "xid-1", "xqa", "id-1{1,3}"}},
	{[]string{`exact: red`, `prefix: "blue,"`}, []string{"red", "blue,green"}, []string{"reddish", "blue", "xblue,", "red|blue,"}},
}

// headerRouteSteps sets weight 20, and then pauses after each of headerRoutes.
func headerRouteSteps() string {
	steps := []string{`{setWeight: 20}`}
	for _, route := range headerRoutes {
		var match []string
		for _, value := range route.values {
			match = append(match, fmt.Sprintf(`{headerName: X-User, headerValue: {%s}}`, value))
		}
		steps = append(steps, fmt.Sprintf(`{setHeaderRoute: {name: beta, match: [%s]}}, {pause: {}}`, strings.Join(match, ", ")))
	}
	return "[" + strings.Join(steps, ", ") + "]"
}

func TestTraefikSendsAHeaderToTheCanaryAndNearMissesByWeight(t *testing.T) {
	app := harness.App{Name: "web", Routing: `managedRoutes: [{name: beta}]`, Steps: headerRouteSteps()}
	expectHitsAndMisses(behindTraefik(t, parallel(t), app))
}

// expectHitsAndMisses takes the App web through headerRouteSteps and an abort.
func expectHitsAndMisses(traefik *conformance.Traefik, web *harness.Rollout) {
	byWeight := harness.Split{"web-stable": 16, "web-canary": 4}

	web.Release("web:v2")
	for i, route := range headerRoutes {
		if i > 0 {
			web.Promote()
		}
		web.AwaitPaused(2*i + 2)
		for _, hit := range route.hits {
			traefik.AwaitAnswers(plainRequest.With("X-User", hit), harness.Split{"web-canary": 20})
			traefik.AwaitAnswers(plainRequest.With("X-Other", hit), byWeight)
		}
		for _, miss := range route.misses {
			traefik.AwaitAnswers(plainRequest.With("X-User", miss), byWeight)
		}
		traefik.AwaitAnswers(plainRequest, byWeight)
	}

	web.Abort()
	web.AwaitAborted()
	for _, value := range []string{"red", "blue,green", "always"} {
		traefik.AwaitAnswers(plainRequest.With("X-User", value), harness.Split{"web-stable": 100})
	}
	traefik.AwaitAnswers(plainRequest, harness.Split{"web-stable": 100})
}

// Traefik tries the longest rule first, and a canary's header is part of its rule. So a header route on /
// would also take a short path of another Service, though the canary Ingress does not name that path.
func TestTraefikGetsNoHeaderRouteThatWouldOutrankASiblingPath(t *testing.T) {
	const longEnough = "/123456789" // With one character less, the two rules have the same length.
	ns := parallel(t)
	traefik, web := behindTraefik(t, ns, harness.App{
		Name: "paths", Routing: `managedRoutes: [{name: beta}]`, Steps: `[{setWeight: 20}, ` + betaHeaderStep + `, {pause: {}}]`,
	}, longEnough)
	betaTo := func(path string) conformance.Request {
		return conformance.Request{Host: requestTo("paths").Host, Path: path}.With("X-User", "beta")
	}
	web.Release("web:v2")
	web.AwaitPaused(2)
	traefik.AwaitAnswers(betaTo("/"), answersOf("paths", 0, 20))
	traefik.AwaitAnswers(betaTo(longEnough), harness.Split{"api": 20})

	addAPIPath(ns, "paths", "/api")
	expectRefusal(t, ns, web, "nginx-sibling-path")
	traefik.AwaitAnswers(betaTo("/api"), harness.Split{"api": 20})

	// If this fails, Traefik has changed and the check can go.
	web.Configure(`ignoreChecks: [nginx-sibling-path]`)
	traefik.AwaitAnswers(betaTo("/api"), answersOf("paths", 0, 20))
}

func TestAnAbortEndsAStaticHeaderRuleOnTraefik(t *testing.T) {
	traefik, web := behindTraefik(t, parallel(t), harness.App{Name: "web", Steps: onePause})
	web.Configure(`nginx: {additionalIngressAnnotations: {canary-by-header: X-Canary}}`)
	optedIn := plainRequest.With("X-Canary", "always")
	web.Release("web:v2")
	web.AwaitPaused(1)
	traefik.AwaitAnswers(optedIn, harness.Split{"web-canary": 20})

	web.Abort()
	traefik.AwaitAnswers(optedIn, harness.Split{"web-stable": 20})
}
