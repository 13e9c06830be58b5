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
	w, ro := parse(t, twoServices, pingPong, "name: web-stable", "name: ping")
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

// sync replaces the TraefikService's entries, and leaves its record.
func sync(t *testing.T, w *routertest.World, entries string) {
	git := routertest.Parse(t, "{kind: TraefikService, metadata: {name: web}, spec: {weighted: {services: ["+entries+"]}}}")
	w.Objects[split] = resource.With(w.Objects[split], git.Objects[split]["spec"], "spec")
}

const (
	legacy      = "{name: legacy, port: 80, weight: 100}"
	idleCanary  = "{name: web-canary, port: 80, weight: 0}"
	twoServices = "stableService: web-stable\n      canaryService: web-canary"
	pingPong    = "pingPong: {pingService: ping, pongService: pong}"
)

func TestPingPongReturnsToPongAfterASyncBesideAThirdService(t *testing.T) {
	const git = legacy + ", {name: ping, port: 80, weight: 100}"
	w, ro := parse(t, twoServices, pingPong, stable, git)
	ro.Status.Canary.StablePingPong, ro.Status.StableRS = v1alpha1.PPPong, "new"
	for range 2 {
		sync(t, w, git)
		w.MustReconcile(t, ro)
		expectEntries(t, w, "legacy 100, pong 100")
	}
}

func TestAnAbortAtFullWeightWithoutTheRecordAddsStableOnlyIfItExists(t *testing.T) {
	for _, others := range []struct{ git, want string }{{"", ""}, {legacy + ", ", "legacy 100, "}} {
		w, ro := parse(t, stable, others.git+stable)
		atStep(t, w, ro, 2)
		w.Objects[split] = routertest.WithoutRecord(w.Objects[split])

		misspelt := routertest.Aborted(ro)
		misspelt.Spec.Strategy.Canary.StableService = "missing"
		if _, _, errs := w.Reconcile(t, misspelt); errs == nil {
			t.Error("the abort succeeds, though the canary keeps its weight")
		}
		expectEntries(t, w, others.want+"web-canary 100")
		w.Abort(t, ro)
		expectEntries(t, w, others.want+"web-stable 100")
	}
}

func TestAnAbortWithAMisspeltServiceGoesByTheRecord(t *testing.T) {
	for _, git := range []string{stable, stable + ", " + idleCanary} {
		for _, step := range []int32{0, 2} {
			for _, names := range [][2]string{{"missing", "web-canary"}, {"web-stable", "missing"}, {"missing", "missing-too"}} {
				w, ro := parse(t, stable, git)
				atStep(t, w, ro, step)
				ro.Spec.Strategy.Canary.StableService, ro.Spec.Strategy.Canary.CanaryService = names[0], names[1]
				for range 2 {
					w.Abort(t, ro)
					expectEntries(t, w, "web-stable 100")
				}
			}
		}
	}
}

func TestAnAbortThatMustKeepTheWeightKeepsAMisspeltCanary(t *testing.T) {
	w, ro := parse(t)
	atStep(t, w, ro, 0)
	ro.Spec.Strategy.Canary.CanaryService = "missing"
	planner := w.Planner(t, routertest.Aborted(ro))
	planner.Intent.Weight = 20 // Stable lacks pods.
	w.Apply(t, planner)
	expectEntries(t, w, "web-stable 80, web-canary 20")
}

func TestAnAbortAfterASyncHasNothingToWarnOf(t *testing.T) {
	for _, git := range []string{stable, legacy + ", " + stable} {
		w, ro := parse(t, stable, git)
		atStep(t, w, ro, 0)
		sync(t, w, git)
		if warnings := w.Abort(t, ro); warnings != nil {
			t.Error(warnings)
		}
	}
}

func TestAFormerCanaryThatHadWeightIsNotLeftListed(t *testing.T) {
	w, ro := parse(t, stable, stable+", "+idleCanary)
	atStep(t, w, ro, 0)
	ro.Spec.Strategy.Canary.CanaryService = "web-next"
	w.MustReconcile(t, ro)
	if text := resource.Text(w.Objects[split]["spec"]); strings.Contains(text, "web-canary") {
		t.Error(text)
	}
}

func TestACanaryWhoseServiceIsDeletedLosesItsEntry(t *testing.T) {
	w, ro := parse(t)
	atStep(t, w, ro, 0)
	w.Objects["Service shop/web-canary"] = nil
	w.MustReconcile(t, ro)
	expectEntries(t, w, "web-stable 100")
}

func TestARollbackRestoresTheListAndItsIdleEntries(t *testing.T) {
	for _, git := range []string{stable, stable + ", {name: web-canary, port: 80, scheme: h2c, weight: 0}"} {
		for _, step := range []int32{0, 2} {
			w, ro := parse(t, stable, git)
			w.Abort(t, ro)
			before := w.Objects[split]
			ro.Status.CurrentStepIndex = &step
			changes, _, _ := w.Reconcile(t, ro)
			back, err := changes[0].Rollback(w.Objects[split], w.Planner(t, ro).Intent.Owner())
			if err != nil || !resource.Equal(back.Next, before) {
				t.Errorf("got %s (%v)\nwant %s", resource.Text(back.Next), err, resource.Text(before))
			}
		}
	}
}

func withCart(t *testing.T, edits ...string) (w *routertest.World, web, cart *v1alpha1.Rollout) {
	w, web = parse(t, append(edits, stable, stable+", {name: cart-stable, port: 80, weight: 100}", ", ingressRoute: web", "")...)
	web.Spec.Strategy.Canary.Steps[1] = web.Spec.Strategy.Canary.Steps[0]
	cart = web.DeepCopy()
	cart.Name, cart.Spec.Strategy.Canary.StableService, cart.Spec.Strategy.Canary.CanaryService = "cart", "cart-stable", "cart-canary"
	return w, web, cart
}

func TestTwoRolloutsKeepEachOthersShareAndIdleEntries(t *testing.T) {
	w, web, cart := withCart(t)
	atStep(t, w, web, 2)
	w.MustReconcile(t, cart)
	expectEntries(t, w, "cart-stable 80, web-canary 100, cart-canary 20")
	w.Cleanup(t, cart)
	expectEntries(t, w, "cart-stable 100, web-canary 100")
	w.Abort(t, web)
	expectEntries(t, w, "web-stable 100, cart-stable 100")
}

func TestSessionAffinityIsRefusedOnASharedTraefikService(t *testing.T) {
	w, web, cart := withCart(t, "{traefik: {", "{sessionAffinity: {cookieName: lane}, traefik: {")
	cart.Status.StableRS = cart.Status.CurrentPodHash
	w.MustReconcile(t, cart)
	if _, _, errs := w.Reconcile(t, web); !strings.Contains(fmt.Sprint(errs), "Rollout shop/cart") {
		t.Errorf("got the errors %v", errs)
	}
}

func TestTheCopyOfARouteWithPriorityMinusOneDoesNotRankByItsLength(t *testing.T) {
	w, ro := parse(t, base+`",`, base+`", priority: -1,`)
	atStep(t, w, ro, 1)
	if got := resource.Int(resource.List(w.Objects["IngressRoute shop/web"], "spec", "routes")[1], "priority"); got != 1 {
		t.Errorf("got priority %d", got)
	}
}
