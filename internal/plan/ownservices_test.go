package plan_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	halfStep       = "{setWeight: 50}"
	betaStep       = "{setHeaderRoute: {name: beta, match: [{headerName: X-Beta, headerValue: {exact: 'yes'}}]}}"
	shadowStep     = "{setMirrorRoute: {name: shadow, match: [{headers: {x-shadow: {exact: 'yes'}}}]}}"
	experimentStep = "{experiment: {templates: [{name: arm, specRef: canary, weight: 20}]}}"
	sticky         = ", sessionAffinity: {cookieName: version}"
)

// sharedKind is an object edge/front, and the block by which a Rollout of any namespace names it.
type sharedKind struct {
	kind, block, spec string
	// backend spells a Service of a namespace with a weight, and local one of the object's own namespace.
	backend, local string
	// steps are those that copy its routes.
	steps []string
}

func sharedKinds() map[string]sharedKind {
	istio := func(spec string, steps ...string) sharedKind {
		return sharedKind{
			kind: "VirtualService", block: "istio: {virtualService: {name: front.edge}}", spec: spec, steps: steps,
			backend: "{destination: {host: %s.%s.svc.cluster.local}, weight: %d}", local: "{destination: {host: %s}, weight: %d}",
		}
	}
	gateway := func(kind, key string, steps ...string) sharedKind {
		return sharedKind{
			kind: kind, block: "gatewayAPI: {namespace: edge, " + key + "}", steps: steps,
			spec:    "parentRefs: [{kind: Service, name: front}], rules: [{backendRefs: [%s]}]",
			backend: "{name: %s, namespace: %s, port: 80, weight: %d}", local: "{name: %s, port: 80, weight: %d}",
		}
	}
	return map[string]sharedKind{
		"VirtualService": istio("hosts: [a], http: [{name: main, route: [%s]}]", betaStep, shadowStep, sticky),
		"delegate":       istio("http: [{name: main, route: [%s]}]", betaStep, shadowStep, sticky),
		"Istio TCP":      istio("hosts: [a], tcp: [{route: [%s]}]"),
		"HTTPRoute":      gateway("HTTPRoute", "httpRoute: front", betaStep, shadowStep, sticky),
		"by selector":    gateway("HTTPRoute", "httpRouteSelector: {matchLabels: {app: web}}", shadowStep, sticky),
		"GRPCRoute":      gateway("GRPCRoute", "grpcRoute: front", betaStep, shadowStep),
		"TCPRoute":       gateway("TCPRoute", "tcpRoute: front"),
		"TLSRoute":       gateway("TLSRoute", "tlsRoute: front"),
	}
}

func (k sharedKind) key() string { return k.kind + " edge/front" }

// ours spells the Services of namespace shop, and theirs their namesakes in edge.
func (k sharedKind) ours(stable, canary int) string {
	return fmt.Sprintf(k.backend+", "+k.backend, "web-stable", "shop", stable, "web-canary", "shop", canary)
}

func (k sharedKind) theirs(stable, canary int) string {
	return fmt.Sprintf(k.local+", "+k.local, "web-stable", stable, "web-canary", canary)
}

func (k sharedKind) withOther(name string, weight int, backends string) string {
	return fmt.Sprintf(k.local, name, weight) + ", " + backends
}

func (k sharedKind) world(t *testing.T, backends string) *damaged {
	t.Helper()
	return &damaged{t: t, World: routertest.Parse(t, fmt.Sprintf(`
{kind: %s, metadata: {name: front, namespace: edge, labels: {app: web}}, spec: {`+k.spec+`}}
---
{kind: ReferenceGrant, metadata: {name: edge}, spec: {to: [{group: '', kind: Service}],
  from: [{group: gateway.networking.k8s.io, kind: %[1]s, namespace: edge}]}}
---
{kind: VirtualService, metadata: {name: root, namespace: edge}, spec: {hosts: [b], http: [{delegate: {name: front}}]}}`,
		k.kind, backends))}
}

// planner is for the Rollout web of a namespace at weight 50, and then at a step or with the key sticky.
func (k sharedKind) planner(w *damaged, namespace, step string, aborted bool) plan.Planner {
	block, steps, index := k.block, halfStep, 0
	if step == sticky {
		block += sticky
	} else if step != "" {
		steps, index = steps+", "+step, 1
	}
	ro := routertest.Parse(w.t, fmt.Sprintf(`
kind: Rollout
metadata: {name: web, namespace: %s}
spec: {strategy: {canary: {stableService: web-stable, canaryService: web-canary, steps: [%s],
  trafficRouting: {managedRoutes: [{name: beta}, {name: shadow}], plugins: {lanekeeper/router: {%s}}}}}}
status: {currentStepIndex: %d, abort: %t}`, namespace, steps, block, index, aborted)).Rollouts[0]
	return w.Planner(w.t, ro)
}

// checkRoute fails unless the object has one route, with these backends.
func (k sharedKind) checkRoute(w *damaged, backends string) {
	w.t.Helper()
	got, want := w.Objects[k.key()]["spec"], k.world(w.t, backends).Objects[k.key()]["spec"]
	if !resource.Equal(got, want) {
		w.t.Errorf("the spec is\n%s, want\n%s", resource.Text(got), resource.Text(want))
	}
}

func eachSharedKind(t *testing.T, test func(t *testing.T, k sharedKind)) {
	for name, k := range sharedKinds() {
		t.Run(name, func(t *testing.T) { test(t, k) })
	}
}

func allowed(planner plan.Planner) plan.Planner {
	planner.CrossNamespace = plan.Allow
	return planner
}

func (w *damaged) checkRefused(planner plan.Planner, words ...string) {
	w.t.Helper()
	if changes, _, errs := w.Apply(w.t, planner); len(changes) > 0 || !mentions(errs, words...) {
		w.t.Errorf("got %d changes and %v, want a refusal with %q", len(changes), errs, words)
	}
}

func TestACopiedRolloutWritesAndClaimsNothingInTheOriginalsObject(t *testing.T) {
	eachSharedKind(t, func(t *testing.T, k sharedKind) {
		for _, step := range append(k.steps, "", experimentStep) {
			// The original is mid-update with another router, so no record protects it.
			w := k.world(t, k.theirs(100, 0))
			w.mustApply(k.planner(w, "edge", step, false))
			w.stripRecords()
			before := w.Objects[k.key()]

			w.checkRefused(k.planner(w, "shop", step, false), k.key(), "shop", "namespace")
			aborted := k.planner(w, "shop", step, true)
			w.mustApply(aborted)
			if !resource.Equal(before, w.Objects[k.key()]) {
				t.Errorf("at %s, the abort left %s", step, resource.Text(w.Objects[k.key()]))
			}
			w.mustApply(k.planner(w, "edge", "", false))
		}
	})
}

func TestACopiedDestinationRuleGivesNoRightToTheOriginalsSubsets(t *testing.T) {
	for _, host := range []string{"web", "web.shop.svc.cluster.local", "*.cluster.local"} {
		w := atWeight60(t)
		w.stripRecords()
		copied := w.Rollouts[0].DeepCopy()
		copied.Namespace = "other"
		copied.Spec.Strategy.Canary.TrafficRouting.Plugins["lanekeeper/router"] = []byte(`{"istio":{
			"virtualService":{"name":"mesh.shop","routes":["main"]},
			"destinationRule":{"name":"rule","stableSubsetName":"stable","canarySubsetName":"canary"}}}`)
		w.Objects["DestinationRule other/rule"] = resource.With(w.Objects[rule], host, "spec", "host")
		before := w.Fork()

		if _, _, errs := w.Reconcile(t, copied); !wraps(errs, traffic.ErrNoConsent) || !mentions(errs, mesh, "web/stable") {
			t.Errorf("with the host %s, the copy got %v", host, errs)
		}
		w.Abort(t, copied)
		delete(w.Objects, "DestinationRule other/rule")
		w.Abort(t, copied)
		for _, key := range []string{mesh, rule} {
			if !resource.Equal(before.Objects[key], w.Objects[key]) {
				t.Errorf("with the host %s, the copy wrote %s", host, resource.Text(w.Objects[key]))
			}
		}
	}
}

func TestARouteOfTheRolloutsOwnServicesNeedsNoAnnotation(t *testing.T) {
	eachSharedKind(t, func(t *testing.T, k sharedKind) {
		for _, step := range append(k.steps, "", experimentStep) {
			backends := k.withOther("idle", 0, k.ours(100, 0))
			w, unlimited := k.world(t, backends), k.world(t, backends)
			w.mustApply(k.planner(w, "shop", step, false))
			unlimited.mustApply(allowed(k.planner(unlimited, "shop", step, false)))
			if got, want := resource.Text(w.Objects[k.key()]), resource.Text(unlimited.Objects[k.key()]); got != want {
				t.Errorf("%s gave\n%s, want\n%s", step, got, want)
			}
			w.mustApply(k.planner(w, "shop", step, true))
			k.checkRoute(w, backends)
		}
	})
}

func TestARolloutGetsNoCopyOfARouteThatServesOthers(t *testing.T) {
	eachSharedKind(t, func(t *testing.T, k sharedKind) {
		w := k.world(t, k.withOther("payments", 90, k.ours(10, 0)))
		half := k.withOther("payments", 90, k.ours(5, 5))
		w.mustApply(k.planner(w, "shop", "", false))
		k.checkRoute(w, half)
		for _, step := range k.steps {
			planner := k.planner(w, "shop", step, false)
			w.checkRefused(planner, k.key(), "no consent", "payments", plan.ConsentAnnotation)

			w.Annotate(k.key(), plan.ConsentAnnotation, "shop")
			if !w.mustApply(planner) {
				t.Errorf("with the annotation, %s made no copy", step)
			}
			// The object is now as an earlier version leaves it without the annotation.
			w.Annotate(k.key(), plan.ConsentAnnotation, "")
			w.mustApply(planner)
			k.checkRoute(w, half)

			planner.Intent.Weight = 20
			w.mustApply(planner)
			k.checkRoute(w, k.withOther("payments", 90, k.ours(8, 2)))
			w.mustApply(k.planner(w, "shop", "", false))
		}
	})
}

func TestOnlyTheRoutesThatAStepCopiesMustBeTheRolloutsOwn(t *testing.T) {
	k := sharedKinds()["VirtualService"]
	k.spec += ", tcp: [{route: [" + k.withOther("payments", 90, k.ours(10, 0)) + "]}]"
	w := k.world(t, k.ours(100, 0))
	w.mustApply(k.planner(w, "shop", shadowStep, false))
	if routes := resource.List(w.Objects[k.key()], "spec", "http"); len(routes) != 2 {
		t.Errorf("the routes are %s", resource.Text(routes))
	}
}

func TestAnExperimentDoesNotReplaceItsNamesakeOfAnotherNamespace(t *testing.T) {
	eachSharedKind(t, func(t *testing.T, k sharedKind) {
		backends := k.withOther("arm", 90, k.ours(10, 0))
		w := k.world(t, backends)
		changes, _, errs := w.Apply(t, k.planner(w, "shop", experimentStep, false))
		if len(errs) > 0 || changes[0].Splits[0].Wanted.String() != "arm 90, web-stable 3, web-canary 5, arm 2" {
			t.Fatalf("got %v and %v", changes, errs)
		}
		aborted := k.planner(w, "shop", experimentStep, true)
		aborted.Intent.FormerExperiments = []string{"arm"}
		drained := &damaged{World: w.Fork(), t: t}
		w.mustApply(aborted)
		k.checkRoute(w, backends)
		drained.mustApply(routertest.Draining(aborted))
		k.checkRoute(drained, backends)
	})
}

func TestAdditionalSubsetsDoNotReachIntoAnotherNamespace(t *testing.T) {
	k := sharedKinds()["VirtualService"]
	k.block = `istio: {virtualService: {name: front.edge},
  destinationRule: {name: wide, stableSubsetName: stable, canarySubsetName: canary, additionalSubsetNames: [v1]}}`
	const backends = `{destination: {host: payments, subset: v1}, weight: 90},
  {destination: {host: web.shop.svc.cluster.local, subset: stable}, weight: %d},
  {destination: {host: web.shop.svc.cluster.local, subset: canary}, weight: %d}`
	w := k.world(t, fmt.Sprintf(backends, 10, 0))
	w.Objects["DestinationRule shop/wide"], _ = resource.Parse([]byte(
		`{"metadata":{},"spec":{"host":"*.cluster.local","subsets":[{"name":"stable"},{"name":"canary"}]}}`))
	w.mustApply(k.planner(w, "shop", "", false))
	k.checkRoute(w, fmt.Sprintf(backends, 5, 5))
}

func TestIgnoreChecksDoesNotLetARolloutTakeAnotherNamespacesRequests(t *testing.T) {
	for name, c := range map[string]struct{ id, spec, sibling string }{
		"HTTPRoute": {
			"gateway-sibling-rule", "parentRefs: [{name: public}], rules: [{backendRefs: [%s]}]",
			"parentRefs: [{name: public}], rules: [{matches: [{queryParams: [{name: pay, value: now}]}], backendRefs: [{name: pay}]}]",
		},
		"VirtualService": {
			"istio-sibling-route", "hosts: [a], gateways: [public], http: [{name: main, route: [%s]}]",
			"hosts: [a], gateways: [public], http: [{match: [{uri: {prefix: /pay}}], route: [{destination: {host: pay}}]}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := sharedKinds()[name]
			k.spec = c.spec
			w, key := k.world(t, k.ours(100, 0)), k.kind+" edge/pay"
			sibling := fmt.Sprintf("{kind: %s, metadata: {name: pay, namespace: edge}, spec: {%s}}", k.kind, c.sibling)
			w.Objects[key] = routertest.Parse(t, sibling).Objects[key]
			planner := k.planner(w, "shop", betaStep, false)
			planner.IgnoreChecks = []string{c.id}
			w.checkRefused(planner, c.id)
			w.Annotate(k.key(), plan.ConsentAnnotation, "shop")
			w.mustApply(planner)
		})
	}
}

func TestTheOriginalTakesOverWhatACopyClaimedBeforeTheUpgrade(t *testing.T) {
	k := sharedKinds()["VirtualService"]
	for _, step := range append(k.steps, "", experimentStep) {
		// The record lists the first of these before the original, and the second after it.
		for _, namespace := range []string{"copy", "shop"} {
			w := k.world(t, k.theirs(100, 0))
			w.mustApply(allowed(k.planner(w, namespace, step, false)))
			original := k.planner(w, "edge", "", false)
			original.Intent.Weight = 20
			w.checkRefused(allowed(original), "is claimed")

			w.mustApply(original)
			k.checkRoute(w, k.theirs(80, 20))
			if strings.Contains(w.Record(k.key()), namespace) || w.mustApply(original) {
				t.Errorf("after %s, the record is %s", step, w.Record(k.key()))
			}
			w.checkWritesNothing(k.planner(w, namespace, step, false), k.planner(w, namespace, step, true), traffic.ErrNoConsent)
		}
	}
}

func TestAClaimWithConsentIsNotTakenOver(t *testing.T) {
	k := sharedKinds()["VirtualService"]
	w := k.world(t, k.theirs(100, 0))
	w.Annotate(k.key(), plan.ConsentAnnotation, "shop")
	w.mustApply(k.planner(w, "shop", "", false))
	w.checkRefused(k.planner(w, "edge", "", false), "is claimed by Rollout shop/web")

	w = k.world(t, k.ours(100, 0))
	w.mustApply(k.planner(w, "shop", "", false))
	owner := k.planner(w, "edge", "", false)
	owner.Routers = []traffic.Router{claiming{owner.Routers[0], "web-stable.shop.svc.cluster.local"}}
	w.checkRefused(owner, "is claimed by Rollout shop/web")
}

// claiming is a router that wants one destination.
type claiming struct {
	traffic.Router
	claim string
}

func (c claiming) Weights(context.Context, *traffic.Intent, traffic.Object, traffic.Reader) (traffic.Desired, error) {
	return traffic.Desired{Claims: []string{c.claim}}, nil
}

func TestAnUpdateThatLacksConsentSinceTheUpgradeCanOnlyGoBack(t *testing.T) {
	k := sharedKinds()["VirtualService"]
	for name, goBack := range map[string]func(aborted plan.Planner) plan.Planner{
		"an abort": func(aborted plan.Planner) plan.Planner { return aborted },
		"a drain":  routertest.Draining,
		"a promotion": func(aborted plan.Planner) plan.Planner {
			aborted.Intent.Aborting, aborted.Intent.Promoted = false, true
			return aborted
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := k.world(t, k.theirs(100, 0))
			at := func(weight int64) plan.Planner {
				planner := k.planner(w, "shop", "", false)
				planner.Intent.Weight = weight
				return planner
			}
			w.mustApply(allowed(k.planner(w, "shop", shadowStep, false)))
			w.checkRefused(at(60), k.key(), "no consent", plan.ConsentAnnotation)
			w.mustApply(at(30))
			k.checkRoute(w, k.theirs(70, 30))
			w.checkRefused(k.planner(w, "shop", betaStep, false), "no consent")
			w.mustApply(goBack(k.planner(w, "shop", "", true)))
			k.checkRoute(w, k.theirs(100, 0))

			// Back at rest, it can still be scaled, and leaves alone what others set.
			w.mustApply(at(0))
			w.edit(k.key(), `"weight":0`, `"weight":25`)
			if _, warnings, errs := w.Apply(t, at(0)); len(errs) > 0 || !wraps(warnings, traffic.ErrNoConsent) {
				t.Errorf("at rest, it got %v and the warnings %v", errs, warnings)
			}
			w.mustApply(k.planner(w, "shop", "", true))
			w.checkRefused(at(10), "no consent")
			k.checkRoute(w, k.theirs(100, 25))
		})
	}
}

func TestAnUpdateGoesOnOnceTheOwnerHasWrittenTheNamespace(t *testing.T) {
	k := sharedKinds()["VirtualService"]
	w := k.world(t, k.theirs(100, 0))
	planner := k.planner(w, "shop", "", false)
	w.mustApply(allowed(planner))
	w.edit(k.key(), `stable"`, `stable.shop.svc.cluster.local"`)
	w.edit(k.key(), `canary"`, `canary.shop.svc.cluster.local"`)
	planner.Intent.Weight = 60
	w.mustApply(planner)
	k.checkRoute(w, k.ours(40, 60))
}

func TestAnAbortLeavesTheOwnersNamesakesAloneWhenTheRolloutsServicesAreGone(t *testing.T) {
	k := sharedKinds()["VirtualService"]
	w := k.world(t, k.ours(100, 0))
	w.mustApply(k.planner(w, "shop", "", false))
	w.edit(k.key(), ".shop.svc.cluster.local", "")
	w.mustApply(k.planner(w, "shop", "", true))
	k.checkRoute(w, k.theirs(50, 50))
}

func TestAnAbortLeavesTheOwnersHeaderRouteOfTheSameName(t *testing.T) {
	for _, name := range []string{"VirtualService", "HTTPRoute"} {
		k := sharedKinds()[name]
		w := k.world(t, k.theirs(90, 0)+", "+k.ours(10, 0))
		w.mustApply(k.planner(w, "edge", betaStep, false))
		w.stripRecords()
		before := resource.Text(w.Objects[k.key()]["spec"])
		w.mustApply(k.planner(w, "shop", betaStep, true))
		if after := resource.Text(w.Objects[k.key()]["spec"]); after != before {
			t.Errorf("the abort changed\n%s to\n%s", before, after)
		}
	}
}
