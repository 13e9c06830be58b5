package traefik_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
)

func TestContract(t *testing.T) { routertest.Run(t) }

const (
	stable = "{name: web-stable, port: 80, weight: 100}"
	base   = "Host(`shop.test`)"
	clean  = `kind: Rollout
metadata: {name: web}
spec:
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins: {lanekeeper/router: {traefik: {weightedTraefikServiceName: web, ingressRoute: web}}}
      steps: [{setWeight: 20}, {setHeaderRoute: {name: beta, match: [{headerName: X-User, headerValue: {exact: beta}}]}}, {setWeight: 100}]
status: {currentStepIndex: 1}
---
kind: TraefikService
metadata: {name: web}
spec: {weighted: {services: [` + stable + `]}}
---
kind: IngressRoute
metadata: {name: web}
spec:
  entryPoints: [web]
  routes:
  - {match: "` + base + `", services: [{kind: TraefikService, name: web}]}`
	split = "TraefikService shop/web"
)

func parse(t *testing.T, edits ...string) (*routertest.World, *v1alpha1.Rollout) {
	w := routertest.Parse(t, strings.NewReplacer(edits...).Replace(clean))
	return w, w.Rollouts[0]
}

func expectEntries(t *testing.T, w *routertest.World, want string) {
	t.Helper()
	var got []string
	for _, entry := range resource.List(w.Objects[split], "spec", "weighted", "services") {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %d %s",
			resource.String(entry, "name"), resource.Int(entry, "weight"), resource.String(entry, "scheme"))))
	}
	if strings.Join(got, ", ") != want {
		t.Fatalf("got %q, want %s", got, want)
	}
}

func atStep(t *testing.T, w *routertest.World, ro *v1alpha1.Rollout, index int32) {
	t.Helper()
	ro.Status.CurrentStepIndex = &index
	w.MustReconcile(t, ro)
	w.CheckSettled(t)
}

func TestAnEntryIsListedOnlyWhileItHasWeightAndReturnsAsTheTeamWroteIt(t *testing.T) {
	w, ro := parse(t, stable, "{name: web-canary, port: 80, scheme: h2c}, {name: web-stable, port: 80, scheme: https}")
	w.Abort(t, ro)
	expectEntries(t, w, "web-stable 100 https")
	atStep(t, w, ro, 0)
	expectEntries(t, w, "web-canary 20 h2c, web-stable 80 https")
	atStep(t, w, ro, 2)
	expectEntries(t, w, "web-canary 100 h2c")

	for scope, want := range map[plan.Scope]string{
		plan.Everything: "web-stable 100 https", plan.Traffic: "web-stable 100 https",
		plan.RoutesOnly: "web-canary 100 h2c, web-stable 0 https", // The built-in router needs both.
	} {
		reverted, planner := w.Fork(), w.Planner(t, ro)
		change, err := plan.Revert(planner.Targets()[0].Ref, w.Objects[split], planner.Intent.Owner(), scope)
		if err != nil {
			t.Fatal(err)
		}
		reverted.Objects[split] = change.Next
		expectEntries(t, reverted, want)
	}

	w.Objects[split] = routertest.WithoutRecord(w.Objects[split])
	w.Abort(t, ro)
	expectEntries(t, w, "web-stable 100 h2c")
}

func TestASyncThatListsTheIdleCanaryAgainIsUndone(t *testing.T) {
	w, ro := parse(t, stable, stable+", {name: web-canary, port: 80, weight: 0}")
	synced := w.Objects[split]
	w.Abort(t, ro)
	recorded := w.Record(split)
	w.Objects[split] = synced
	w.Annotate(split, record.Annotation, recorded)
	w.Abort(t, ro)
	expectEntries(t, w, "web-stable 100")
}

func TestAnIdleEntryNeverReturnsOnceTheRolloutHasAnotherCanary(t *testing.T) {
	w, ro := parse(t, stable, stable+", {name: web-canary, port: 80, weight: 0}")
	w.Abort(t, ro)
	ro.Spec.Strategy.Canary.CanaryService = "web-next"
	atStep(t, w, ro, 0)
	expectEntries(t, w, "web-stable 80, web-next 20")
}

func TestPingPongListsOnlyTheServicesThatHaveWeight(t *testing.T) {
	w, ro := parse(t, "stableService: web-stable\n      canaryService: web-canary", "pingPong: {pingService: ping, pongService: pong}",
		"name: web-stable", "name: ping")
	for _, c := range []struct {
		stable       v1alpha1.PingPongType
		rest, update string
	}{
		{v1alpha1.PPPong, "pong 100", "ping 20, pong 80"},
		{v1alpha1.PPPing, "ping 100", "ping 80, pong 20"},
		{v1alpha1.PPPong, "pong 100", "ping 20, pong 80"},
	} {
		ro.Status.Canary.StablePingPong = c.stable
		w.Abort(t, ro)
		expectEntries(t, w, c.rest)
		atStep(t, w, ro, 0)
		expectEntries(t, w, c.update)
		atStep(t, w, ro, 2)
	}
}

func TestAServiceWithoutEndpointsLosesItsEntryAndHoldsTheStep(t *testing.T) {
	w, ro := parse(t)
	endpoints := func(subsets string) {
		maps.Copy(w.Objects, routertest.Parse(t, "{kind: Endpoints, metadata: {name: web-canary}, subsets: "+subsets+"}").Objects)
	}
	endpoints("[{addresses: [{ip: 10.0.0.1}]}]")
	atStep(t, w, ro, 0)
	endpoints("[{notReadyAddresses: [{ip: 10.0.0.1}]}]")
	if _, warnings, errs := w.Reconcile(t, ro); len(warnings) != 1 || errs != nil {
		t.Fatalf("got the warnings %v and the errors %v", warnings, errs)
	}
	expectEntries(t, w, "web-stable 100")
	if _, _, errs := w.Reconcile(t, ro); !strings.Contains(fmt.Sprint(errs), "no ready endpoint") {
		t.Errorf("got the errors %v", errs)
	}
}

func TestAHeaderRouteIsFoundWithoutTheRecord(t *testing.T) {
	const route = "IngressRoute shop/web"
	w, ro := parse(t)
	authored := w.Objects[route]["spec"]
	atStep(t, w, ro, 1)
	w.Objects[route] = routertest.WithoutRecord(w.Objects[route])
	w.Abort(t, ro)
	if got := w.Objects[route]["spec"]; !resource.Equal(got, authored) {
		t.Errorf("got %s", resource.Text(got))
	}
}

func TestChecks(t *testing.T) {
	const refused = "refusal [traefik-sibling-route]"
	sibling := func(entryPoints, match string, priority int) string {
		return fmt.Sprintf("{kind: IngressRoute, metadata: {name: other, namespace: ops}, "+
			"spec: {entryPoints: [%s], routes: [{match: %q, priority: %d}]}}", entryPoints, match, priority)
	}
	const api = "Host(`shop.test`) && PathPrefix(`/api`)"
	onAPI := []string{base, api}
	routertest.RunChecks(t, clean, map[string]routertest.CheckCase{
		"a longer match":             {More: sibling("", api, 0)},
		"one priority above":         {More: sibling("", api, len(base)+1), Want: refused},
		"the same priority":          {More: sibling("web", api, len(base)), Want: refused},
		"two above":                  {More: sibling("", api, len(base)+2)},
		"another entry point":        {More: sibling("admin", api, len(base)+1)},
		"another host of its length": {More: sibling("", "Host(`cart.test`)", 0)},
		"its host in capitals":       {More: sibling("", "Host(`SHOP.test`)", 0), Want: refused},
		"one of two hosts":           {More: sibling("", "Host(`a`) || Host(`shop.test`)", len(base)), Want: refused},
		"a pattern":                  {More: sibling("", "HostRegexp(`.+`)", len(base)), Want: refused},
		"a negation":                 {More: sibling("", "!Host(`cart.test`)", 0), Want: refused},
		"another path":               {Edits: onAPI, More: sibling("", strings.Replace(api, "api", "app", 1), 0)},
		"a path below":               {Edits: onAPI, More: sibling("", strings.Replace(api, "api", "api/", 1), 0), Want: refused},
		"a route of its own object": {
			Edits: []string{"  routes:\n", "  routes:\n  - {match: \"PathPrefix(`/api`)\"}\n"}, Want: refused,
		},
		"a canary without the port": {
			More: "{kind: Service, metadata: {name: web-canary}, spec: {ports: [{port: 81}]}}", Want: "refusal [traefik-service-port]",
		},
	})
}
