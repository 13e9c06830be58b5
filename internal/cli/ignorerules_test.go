package cli

import (
	"strings"
	"testing"
)

// rolloutNamed is a Rollout with the members of its block, its managedRoutes and its steps.
func rolloutNamed(name, block, routes, steps string) string {
	return strings.NewReplacer("NAME", name, "BLOCK", block, "ROUTES", routes, "STEPS", steps).Replace(`
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: NAME}
spec:
  replicas: 10
  strategy:
    canary:
      stableService: NAME-stable
      canaryService: NAME-canary
      trafficRouting: {managedRoutes: [ROUTES], plugins: {lanekeeper/router: {BLOCK}}}
      steps: [STEPS]
`)
}

func routeWithRules(rules ...string) string {
	return `
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop.example}
spec:
  parentRefs: [{name: public}]
  rules: [` + strings.Join(rules, ", ") + "]\n"
}

func ruleFor(name, app string) string {
	return strings.NewReplacer("NAME", name, "APP", app).Replace(`{name: NAME, matches: [{path: {value: /NAME}}],
    backendRefs: [{name: APP-stable, port: 80, weight: 100}, {name: APP-canary, port: 80, weight: 0}]}`)
}

func headerStepNamed(name string) string {
	return `{setWeight: 20}, {setHeaderRoute: {name: ` + name + `, match: [{headerName: X-Beta, headerValue: {exact: a}}]}}`
}

const onShopRoute = "gatewayAPI: {httpRoute: shop.example}"

func TestIgnoreRulesPrintsAWholeFragment(t *testing.T) {
	manifests := routeWithRules(ruleFor("main", "web")) + rolloutNamed("web", onShopRoute, "{name: beta}", headerStepNamed("beta"))
	for tool, want := range map[string]string{
		"argocd": `# Merge this into the Application. If that has ServerSideApply=true, print it with --server-side.
apiVersion: argoproj.io/v1alpha1
kind: Application
spec:
  syncPolicy:
    syncOptions:
    - ApplyOutOfSyncOnly=true
  ignoreDifferences:
  - group: gateway.networking.k8s.io
    kind: HTTPRoute
    name: shop.example
    jqPathExpressions:
    - .spec.rules[]?.backendRefs[]? | select(.name == "web-stable") | .weight
    - .spec.rules[]?.backendRefs[]? | select(.name == "web-canary") | .weight
    - .spec.rules[]? | select(.name == "beta")
  - kind: Service
    name: web-canary
    jqPathExpressions:
    - .spec.selector["rollouts-pod-template-hash"]
  - kind: Service
    name: web-stable
    jqPathExpressions:
    - .spec.selector["rollouts-pod-template-hash"]
`,
		"flux": `# Merge this into the Kustomization. An edit under these paths lands only while
# its object has the annotation rollouts.argoproj.io/lanekeeper-apply-edits in Git.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
spec:
  ignore:
  - target:
      group: gateway.networking.k8s.io
      kind: HTTPRoute
      name: shop\.example
      annotationSelector: '!rollouts.argoproj.io/lanekeeper-apply-edits'
    paths:
    - /spec/rules
  - target:
      kind: Service
      name: web-canary
      annotationSelector: '!rollouts.argoproj.io/lanekeeper-apply-edits'
    paths:
    - /spec/selector
  - target:
      kind: Service
      name: web-stable
      annotationSelector: '!rollouts.argoproj.io/lanekeeper-apply-edits'
    paths:
    - /spec/selector
---
# Or merge this into the HelmRelease.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
spec:
  install:
    serverSideApply: false
  upgrade:
    serverSideApply: disabled
  driftDetection:
    ignore:
    - target:
        group: gateway.networking.k8s.io
        kind: HTTPRoute
        name: shop\.example
      paths:
      - /spec/rules
    - target:
        kind: Service
        name: web-canary
      paths:
      - /spec/selector
    - target:
        kind: Service
        name: web-stable
      paths:
      - /spec/selector
`,
	} {
		if got, _, err := lanekeeper(t, manifests, "ignore-rules", "--for", tool, "-f", "-"); err != nil || got != want {
			t.Errorf("%s: got %v and\n%s\nwant\n%s", tool, err, got, want)
		}
	}
}

func TestIgnoreRulesCoverWhatStepsDoNotShowAndSpareTheTeamsOwn(t *testing.T) {
	main := routeWithRules(ruleFor("main", "web"))
	inNamespace := func(namespace string) string {
		return strings.ReplaceAll(main+rolloutNamed("web", onShopRoute, "", ""), "metadata: {", "metadata: {namespace: "+namespace+", ")
	}
	for name, c := range map[string]struct{ manifests, want string }{
		"no steps": {main + rolloutNamed("web", onShopRoute, "", ""), `select(.name == "web-canary") | .weight`},
		"a cookie from a weight between steps": {
			main + rolloutNamed("web", onShopRoute+", sessionAffinity: {cookieName: side}", "", "{setWeight: 20}"),
			`test("^session-affinity-from-[0-9]+$")`,
		},
		"an experiment": {
			main + rolloutNamed("web", onShopRoute, "", "{experiment: {templates: [{name: try-2, specRef: canary, weight: 5}]}}"),
			`test("^web-[0-9a-z]+(-[0-9]+){2,3}-try-2$")`,
		},
		"an experiment that names its Service": {
			main + rolloutNamed("web", onShopRoute, "",
				"{experiment: {templates: [{name: a, specRef: canary, weight: 5, service: {name: try-2}}]}}"),
			`.spec.rules[]?.backendRefs[]? | select(.name == "try-2")` + "\n",
		},
		"two Rollouts with one name for a route": {
			routeWithRules(ruleFor("main", "web"), ruleFor("api", "api")) +
				rolloutNamed("web", onShopRoute, "{name: beta}", headerStepNamed("beta")) +
				rolloutNamed("api", onShopRoute, "{name: beta}", headerStepNamed("beta")),
			`test("^beta-[0-9]+$")`,
		},
		"a number in a route's name": {
			main + rolloutNamed("web", onShopRoute, "{name: beta-2}", headerStepNamed("beta-2")), `select(.name == "beta-2")`,
		},
		"a rule of the team's that fits a pattern": {
			routeWithRules(ruleFor("main", "web"), ruleFor("more", "web"), ruleFor("beta-7", "old")) +
				rolloutNamed("web", onShopRoute, "{name: beta}", headerStepNamed("beta")),
			`test("^beta-[0-9]+$")) | select(.name == "beta-7" | not)`,
		},
		"a rule that is not chosen": {
			routeWithRules(ruleFor("main", "web"), ruleFor("fixed", "web")) +
				rolloutNamed("web", "gatewayAPI: {httpRoute: shop.example, httpRouteRuleName: main}", "", ""),
			`.spec.rules[]? | select(.name == "fixed" | not) | .backendRefs[]? | select(.name == "web-canary") | .weight`,
		},
		"one name in two namespaces": {inNamespace("a") + inNamespace("b"), "namespace: b\n    name: shop.example"},
	} {
		got, _, err := lanekeeper(t, c.manifests, "ignore-rules", "--for", "argocd", "-f", "-")
		if err != nil || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %v and\n%s\nwant %s", name, err, got, c.want)
		}
	}
}

func TestIgnoreRulesForServerSideApplyNameTheServicesThatNeedAnAnnotation(t *testing.T) {
	manifests := strings.Replace(example(t, "nginx.yaml"), "  name: web-stable\n",
		"  name: web-stable\n  annotations: {argocd.argoproj.io/sync-options: 'Prune=false, ServerSideApply=false'}\n", 1)
	out, warnings, err := lanekeeper(t, manifests, "ignore-rules", "--for", "argocd", "--server-side", "-f", "-")
	if err != nil || !strings.Contains(out, "compare-options: ServerSideDiff=true") || strings.Contains(out, "Ingress") {
		t.Errorf("got %v and\n%s", err, out)
	}
	if !strings.Contains(warnings, "Service default/web-canary") || strings.Contains(warnings, "web-stable") {
		t.Errorf("want a warning about web-canary alone, got %q", warnings)
	}
}

func TestIgnoreRulesPrintsNothingForBadInput(t *testing.T) {
	lone := rolloutNamed("web", onShopRoute, "", "")
	for want, c := range map[string]struct{ manifests, args string }{
		"give argocd or flux":            {lone, "-f -"},
		`--for is "helm"`:                {lone, "--for helm -f -"},
		"no manifest is given":           {lone, "--for flux"},
		"found 0 Rollouts":               {routeWithRules(), "--for flux -f -"},
		"HTTPRoute default/shop.example": {lone, "--for flux -f -"},
		"httpRout":                       {rolloutNamed("web", "gatewayAPI: {httpRout: a}", "", ""), "--for argocd -f -"},
	} {
		out, _, err := lanekeeper(t, c.manifests, append([]string{"ignore-rules"}, strings.Fields(c.args)...)...)
		if err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("got %v and %q, want an error with %q", err, out, want)
		}
	}
}
