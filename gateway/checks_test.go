package gateway_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const withAffinity = `kind: Rollout
metadata: {name: web}
spec:
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        plugins: {lanekeeper/router: {sessionAffinity: {cookieName: lane}, gatewayAPI: {httpRoute: web}}}
      steps: [{setWeight: 20}]
status: {currentStepIndex: 0}
---
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: public}]
  rules:
  - backendRefs: [{name: web-stable, port: 80, weight: 100}, {name: web-canary, port: 80, weight: 0}]
status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway}]}`

const (
	headerStep = "{setHeaderRoute: {name: beta, match: [{headerName: x-user, headerValue: {exact: beta}}]}}"
	mirrorStep = "{setMirrorRoute: {name: beta, match: [{method: {exact: GET}}]}}"
	login      = "{apiVersion: gateway.envoyproxy.io/v1alpha1, kind: SecurityPolicy, metadata: {name: login}, " +
		"spec: {targetRefs: [{kind: HTTPRoute, name: web, sectionName: shop}]}}"
)

var (
	named = []string{"- backendRefs", "- name: shop\n    backendRefs"}
	plain = strings.NewReplacer("sessionAffinity: {cookieName: lane}, ", "",
		"        plugins:", "        managedRoutes: [{name: beta}]\n        plugins:",
		"kind: HTTPRoute\nmetadata: {name: web", "kind: HTTPRoute\nmetadata: {labels: {team: shop}, name: web").Replace(withAffinity)
)

func then(step string) []string {
	return []string{"{setWeight: 20}", "{setWeight: 20}, " + step, "currentStepIndex: 0", "currentStepIndex: 1"}
}

func TestANamedRuleIsCopiedOnlyIfNoPolicyIsAttachedToIt(t *testing.T) {
	const refused = "refusal [gateway-rule-policy]"
	header := slices.Concat(named, then(headerStep))
	but := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(login) }
	routertest.RunChecks(t, plain, map[string]routertest.CheckCase{
		"no policy":                     {Edits: header},
		"a header step":                 {Edits: header, More: login, Want: refused},
		"a mirror step":                 {Edits: slices.Concat(named, then(mirrorStep)), More: login, Want: refused},
		"a weight alone":                {Edits: named, More: login},
		"a single targetRef":            {Edits: header, More: but("targetRefs: [", "targetRef: ", "}]", "}"), Want: refused},
		"a policy on the whole route":   {Edits: header, More: but(", sectionName: shop", "")},
		"a policy on another rule":      {Edits: header, More: but("sectionName: shop", "sectionName: admin")},
		"a policy on another route":     {Edits: header, More: but("name: web", "name: api")},
		"a policy on a listener":        {Edits: header, More: but("kind: HTTPRoute", "kind: Gateway")},
		"a policy in another namespace": {Edits: header, More: but("name: login", "name: login, namespace: cart")},
		"a policy from another namespace": {
			Edits: header, More: but("name: login", "name: login, namespace: cart", "name: web", "name: web, namespace: shop"), Want: refused,
		},
		"a selector": {
			Edits: header, More: but("targetRefs", "targetSelectors", "name: web", "matchLabels: {team: shop}"), Want: refused,
		},
		"a selector of other routes": {Edits: header,
			More: but("targetRefs", "targetSelectors", "name: web", "matchLabels: {team: cart}")},
		"policies that may not be listed":     {Edits: header, More: but("name: web", "name: api"), Forbidden: "SecurityPolicy", Want: refused},
		"the same, and a rule without a name": {Edits: then(headerStep), More: login, Forbidden: "SecurityPolicy"},
	})
}

func TestARuleKeepsAPolicyThatNamesItByItsPosition(t *testing.T) {
	const refused = "refusal [gateway-rule-policy]"
	on := func(section string) string {
		return "{apiVersion: kuadrant.io/v1, kind: AuthPolicy, metadata: {name: login}, " +
			"spec: {targetRef: {kind: HTTPRoute, name: web, sectionName: " + section + "}}}"
	}
	const admin = "  - {matches: [{path: {value: /admin}, headers: [{name: x-user, value: root}]}], backendRefs: [{name: admin}]}\n"
	earlier, later := []string{"  rules:\n", "  rules:\n" + admin}, []string{"status: {parents", admin + "status: {parents"}
	// A copy with the matches of its base goes before it, and so moves all later rules.
	const mirrorAll = "{setMirrorRoute: {name: beta, match: [{path: {prefix: /}}]}}"
	routertest.RunChecks(t, plain, map[string]routertest.CheckCase{
		"a rule without a name":           {Edits: then(headerStep), More: on("rule-1"), Want: refused},
		"a rule with a name":              {Edits: slices.Concat(named, then(headerStep)), More: on("rule-1"), Want: refused},
		"a weight alone":                  {More: on("rule-1")},
		"a later rule that stays":         {Edits: slices.Concat(later, then(headerStep)), More: on("rule-2")},
		"a later rule that moves":         {Edits: slices.Concat(later, then(mirrorAll)), More: on("rule-2"), Want: refused},
		"an earlier rule":                 {Edits: slices.Concat(earlier, then(mirrorAll)), More: on("rule-1")},
		"policies that may not be listed": {Edits: then(headerStep), More: on("rule-2"), Forbidden: "AuthPolicy", Want: refused},
		"a policy that goes by names alone": {
			Edits: slices.Concat(named, then(headerStep)), More: strings.Replace(login, "shop", "rule-1", 1),
		},
	})
}

func TestOneNamespaceRulesOutOnlyThePoliciesThatReachNoOther(t *testing.T) {
	w := routertest.Parse(t, strings.NewReplacer(slices.Concat(named, then(headerStep))...).Replace(plain))
	for _, local := range []bool{true, false} {
		namespaced := traffic.ReaderFunc(func(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
			if ref.Kind == policy.Kinds {
				return ref.NewList([]resource.Object{{"apiVersion": "example.com/v1", "kind": "LoginPolicy", "local": local}}), nil
			} else if ref.IsList() && ref.ListNamespace() == "" {
				return nil, traffic.ErrForbidden
			}
			return w.Get(ctx, ref)
		})
		planner := w.Planner(t, w.Rollouts[0])
		if _, err := planner.Plan(t.Context(), planner.Targets()[0], namespaced, routertest.Now); (err == nil) != local {
			t.Errorf("where the policies are local: %t, the error is %v", local, err)
		}
	}
}

func TestAPolicyThatComesLaterTakesTheCopyAway(t *testing.T) {
	w := routertest.Parse(t, strings.NewReplacer(slices.Concat(named, then(headerStep))...).Replace(plain))
	w.MustReconcile(t, w.Rollouts[0])
	maps.Copy(w.Objects, routertest.Parse(t, login).Objects)
	before := ruleNames(w)
	w.MustReconcile(t, w.Rollouts[0])
	if _, _, errs := w.Reconcile(t, w.Rollouts[0]); before != "shop beta" || ruleNames(w) != "shop" || len(errs) != 1 {
		t.Errorf("the rules were %q and are %q, with the errors %v", before, ruleNames(w), errs)
	}
}

func TestADecreaseGoesWithoutACopyThatCouldNotBeChecked(t *testing.T) {
	w := routertest.Parse(t,
		strings.NewReplacer(slices.Concat(named, then(headerStep), []string{"weight: 0", "weight: 100"})...).Replace(plain))
	failing := traffic.ReaderFunc(func(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
		if ref.Kind == policy.Kinds {
			return nil, traffic.ErrTransient
		}
		return w.Get(ctx, ref)
	})
	planner := w.Planner(t, w.Rollouts[0])
	change, err := planner.Plan(t.Context(), planner.Targets()[0], failing, routertest.Now)
	if err != nil || change.Direction != traffic.Decrease || len(change.Routes) > 0 {
		t.Errorf("the plan is %q, with the error %v", change.Summary(), err)
	}
}

func TestChecksOfRoutesThatAreNotServed(t *testing.T) {
	const refused, warned = "refusal [gateway-shadowed-rule]", "warning [gateway-shadowed-rule]"
	const older = `{kind: HTTPRoute, metadata: {name: old, creationTimestamp: "2026-01-01T00:00:00Z"},
  spec: {parentRefs: [{name: public}], rules: [{backendRefs: [{name: old}]}]}}`
	const class = "{kind: Gateway, metadata: {name: public}, spec: {gatewayClassName: edge}}\n---\n" +
		"{kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: traefik.io/gateway-controller}}"
	earlier := []string{"  rules:\n", "  rules:\n  - backendRefs: [{name: old}]\n"}
	noStatus := []string{"status: {parents", "unread: {parents"}
	orphan := slices.Concat(noStatus, []string{"  parentRefs: [{name: public}]\n", ""})
	routertest.RunChecks(t, plain, map[string]routertest.CheckCase{
		"an earlier rule": {Edits: earlier, Want: refused},
		"an earlier rule that leaves another weighted one": {
			Edits: append([]string{"status: {parents", "  - {matches: [{path: {value: /a}}], backendRefs: [{name: web-stable}, " +
				"{name: web-canary, weight: 0}]}\nstatus: {parents"}, earlier...), Want: warned,
		},
		"a catch-all beside a regex, which each Gateway ranks as it likes": {
			Edits: append([]string{"- backendRefs", "- matches: [{path: {type: RegularExpression, value: /a.*}}]\n    backendRefs"}, earlier...),
		},
		"an older route": {More: older, Want: refused},
		"an older route of another namespace": {
			More: strings.NewReplacer("name: old,", "name: old, namespace: cart,", "name: public", "name: public, namespace: shop").Replace(older),
			Want: warned,
		},
		"an older route on one listener": {More: strings.Replace(older, "name: public", "name: public, sectionName: http", 1), Want: warned},
		"a route in a file":              {More: strings.Replace(older, "creationTimestamp", "unread", 1), Want: warned},
		"no parent":                      {Edits: orphan, Want: "refusal [gateway-no-parent]"},
		"no parent, and a route that delegates": {
			Edits: orphan, More: strings.Replace(older, "{name: old}", "{kind: HTTPRoute, name: web}", 1), Want: "warning [gateway-no-parent]",
		},
		"a mirror, and a class where the status is missing": {
			Edits: slices.Concat(noStatus, then(mirrorStep)), More: class, Want: "refusal [gateway-mirror-unsupported]",
		},
		"the same, and a class that may not be read": {
			Edits: slices.Concat(noStatus, then(mirrorStep)), More: class, Forbidden: "GatewayClass",
			Want: "warning [gateway-mirror-unsupported] warning [gateway-sibling-rule]",
		},
	})
}

func TestARuleThatIsShadowedAtFullWeightStopsOnlyThePromotion(t *testing.T) {
	shadowed := strings.NewReplacer("{setWeight: 20}", "{setWeight: 100}, {pause: {}}", "weight: 100", "weight: 0", "weight: 0", "weight: 100",
		"  rules:\n", "  rules:\n  - backendRefs: [{name: old}]\n",
		"{gatewayAPI: {", "{gatewayAPI: {disableInProgressLabel: true, ").Replace(plain)
	for index, refused := range map[int32]bool{1: false, 2: true} {
		w := routertest.Parse(t, shadowed)
		w.Rollouts[0].Status.CurrentStepIndex = &index
		if _, warnings, errs := w.Reconcile(t, w.Rollouts[0]); len(warnings)+len(errs) != 1 || (len(errs) == 1) != refused {
			t.Errorf("step %d has the warnings %v and the errors %v", index, warnings, errs)
		}
	}
}

func TestChecksOfSessionAffinity(t *testing.T) {
	const controller = unknown
	rule := func(text string) string { return "  - " + text + "\nstatus: {parents" }
	filter := func(action string) []string {
		return []string{"- backendRefs", "- filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {" + action + "}}]\n    backendRefs"}
	}
	other := func(entry string) []string {
		return []string{"kind: HTTPRoute\nmetadata: {name: web", `kind: HTTPRoute
metadata: {name: web, annotations: {rollouts.argoproj.io/lanekeeper:
  '{"version": 1, "object": "shop/web", "rollouts": [{"namespace": "shop", "name": "cart", ` + entry + `}]}'}`}
	}
	admin := rule("{matches: [{path: {value: /admin}}], backendRefs: [{name: web-stable, port: 80}]}")
	routertest.RunChecks(t, withAffinity, map[string]routertest.CheckCase{
		"a sibling with a header keeps its requests": {
			Edits: []string{"status: {parents", rule("{matches: [{headers: [{name: x-team, value: qa}]}], backendRefs: [{name: qa}]}")},
		},
		"a sibling with a query would lose them": {
			Edits: []string{"status: {parents", rule("{matches: [{queryParams: [{name: v, value: old}]}], backendRefs: [{name: old}]}")},
			Want:  "refusal [gateway-sibling-rule]",
		},
		"AWS":  {Edits: []string{controller, "gateway.k8s.aws/alb"}, Want: "refusal [gateway-affinity-unsupported]"},
		"Kong": {Edits: on(kong), Want: "refusal [gateway-affinity-unsupported]"},
		"NGINX Gateway Fabric": {
			Edits: []string{controller, "gateway.nginx.org/nginx-gateway-controller"}, Want: "refusal [gateway-affinity-unsupported]",
		},
		"a rule with a name":    {Edits: named},
		"a policy on that name": {Edits: named, More: login, Want: "refusal [gateway-affinity-rule-name]"},
		"a path that covers the rule": {
			Edits: []string{"lane}", "lane, path: /shop/}", "- backendRefs", "- matches: [{path: {value: /shop/cart}}]\n    backendRefs"},
		},
		"a path that does not": {Edits: []string{"lane}", "lane, path: /shop}"}, Want: "warning [gateway-affinity-cookie-lost]"},
		"a domain of the host": {Edits: []string{"lane}", "lane, domain: .Example.com}", "  rules", "  hostnames: ['*.example.com']\n  rules"}},
		"another domain": {
			Edits: []string{"lane}", "lane, domain: ample.com}", "  rules", "  hostnames: [example.com]\n  rules"},
			Want:  "warning [gateway-affinity-cookie-lost]",
		},
		"another Rollout in the rule": {
			Edits: append(other(`"claims": ["cart"]`), "weight: 0}", "weight: 0}, {name: cart, weight: 100}"),
			Want:  "refusal [gateway-affinity-unsupported]",
		},
		"the rule adds a cookie":   {Edits: filter("add: [{name: Set-Cookie, value: a=b}]")},
		"the rule sets a cookie":   {Edits: filter("set: [{name: set-cookie, value: a=b}]"), Want: "warning [gateway-affinity-cookie-lost]"},
		"the rule removes cookies": {Edits: filter("remove: [Set-Cookie]"), Want: "warning [gateway-affinity-cookie-lost]"},
		"another Rollout's cookie": {Edits: other(`"affinity": {"cookie": "cart=; Path=/"}`)},
		"another Rollout has the same cookie": {
			Edits: other(`"affinity": {"cookie": "lane=; Path=/"}`), Want: "warning [gateway-affinity-cookie-lost]",
		},
		"Traefik":                 {Edits: []string{controller, traefik}},
		"a rule for stable alone": {Edits: []string{controller, istio, "status: {parents", admin}},
		"a rule for stable alone on Traefik": {
			Edits: []string{controller, traefik, "status: {parents", admin}, Want: "warning [gateway-affinity-cookie-lost]",
		},
	})
}
