package gateway_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/gateway"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
)

const (
	web        = "HTTPRoute shop/web"
	inProgress = "rollouts.argoproj.io/gatewayapi-canary"
)

func rules(w *routertest.World) []any { return resource.List(w.Objects[web], "spec", "rules") }

func ruleNames(w *routertest.World) string {
	var names []string
	for _, rule := range rules(w) {
		names = append(names, cmp.Or(resource.String(rule, "name"), "-"))
	}
	return strings.Join(names, " ")
}

func labelled(w *routertest.World) bool {
	return resource.String(w.Objects[web], "metadata", "labels", inProgress) == "in-progress"
}

// replace edits the route as text, as another writer would.
func replace(t *testing.T, w *routertest.World, old, replacement string) {
	t.Helper()
	text := resource.Text(w.Objects[web])
	edited, err := resource.Parse([]byte(strings.Replace(text, old, replacement, 1)))
	if err != nil || !strings.Contains(text, old) {
		t.Fatalf("%s lacks %s, or the result is not JSON: %v", text, old, err)
	}
	w.Objects[web] = edited
}

func TestOneHeaderRouteIsRemovedAlone(t *testing.T) {
	w := routertest.Load(t, "testdata/header/in.yaml")
	ro := w.Rollouts[0]
	w.MustReconcile(t, ro)
	canary := ro.Spec.Strategy.Canary
	canary.Steps = append(canary.Steps, v1alpha1.CanaryStep{SetHeaderRoute: &v1alpha1.SetHeaderRoute{Name: "Alpha_Users"}})
	*ro.Status.CurrentStepIndex++
	w.MustReconcile(t, ro)
	if got := ruleNames(w); got != "- - - beta beta-1" {
		t.Errorf("the rules are %s", got)
	}
}

func TestAHeaderRuleGoesWhenANewSiblingWouldLoseRequestsToIt(t *testing.T) {
	w := routertest.Load(t, "testdata/other-backends/in.yaml")
	w.MustReconcile(t, w.Rollouts[0])
	replace(t, w, `{"path":{"type":"PathPrefix","value":"/elsewhere"}}`, `{"queryParams":[{"name":"debug","value":"1"}]}`)
	warnings := w.MustReconcile(t, w.Rollouts[0])
	if strings.Contains(ruleNames(w), "beta") || !strings.Contains(fmt.Sprint(warnings), "would take requests from rule 4") {
		t.Errorf("the rules are %s, with the warnings %v", ruleNames(w), warnings)
	}
	if _, _, errs := w.Reconcile(t, w.Rollouts[0]); len(errs) == 0 {
		t.Error("the step goes on without its route")
	}
}

// These are report 190 and PR 164 of the Gateway API plugin.
func TestTheLabelStaysWhileAnyRolloutHasWeightOrARuleOnTheRoute(t *testing.T) {
	headerOnly := routertest.Load(t, "testdata/header-on-header/in.yaml")
	headerOnly.MustReconcile(t, headerOnly.Rollouts[0])
	if !labelled(headerOnly) {
		t.Error("a canary with only a header route has no label")
	}
	for _, end := range []func(*routertest.World, *v1alpha1.Rollout){
		func(w *routertest.World, ro *v1alpha1.Rollout) { w.Abort(t, ro) },
		func(w *routertest.World, ro *v1alpha1.Rollout) { w.Cleanup(t, ro) },
	} {
		w := routertest.Load(t, "testdata/shared/in.yaml")
		for _, ro := range w.Rollouts {
			w.MustReconcile(t, ro)
		}
		for i, ro := range w.Rollouts {
			end(w, ro)
			if want := i == 0; labelled(w) != want {
				t.Errorf("after the end of %s, the label is there: %t", ro.Name, !want)
			}
		}
	}
}

func TestAnAbortRemovesWhatTheGatewayAPIPluginLeft(t *testing.T) {
	w := routertest.Load(t, "testdata/drop-in/in.yaml")
	w.Abort(t, w.Rollouts[0])
	old := resource.Text(w.Objects["HTTPRoute shop/old"])
	if ruleNames(w) != "- -" || labelled(w) || strings.Contains(old, "beta.*") || !strings.Contains(old, "preview.*") {
		t.Errorf("the routes are %s and %s", resource.Text(w.Objects[web]), old)
	}
}

func TestAnAbortFindsARenamedRuleAndFailsOnOneWithoutStable(t *testing.T) {
	routed := routertest.Load(t, "testdata/rule-name/in.yaml")
	routed.MustReconcile(t, routed.Rollouts[0])
	for _, strip := range []bool{false, true} {
		w := routed.Fork()
		replace(t, w, `"name":"api"`, `"name":"v2"`)
		if strip {
			w.Objects[web] = routertest.WithoutRecord(w.Objects[web])
		}
		w.Abort(t, w.Rollouts[0])
		if text := resource.Text(rules(w)); ruleNames(w) != "v2 site" || strings.Contains(text, `"weight":20`) || labelled(w) {
			t.Errorf("without the record: %t; the route is %s", strip, resource.Text(w.Objects[web]))
		}
	}
	replace(t, routed, `{"name":"web-stable","port":80,"weight":80},`, "")
	if _, _, errs := routed.Reconcile(t, routertest.Aborted(routed.Rollouts[0])); len(errs) == 0 {
		t.Errorf("the abort succeeded, and left %s", resource.Text(rules(routed)))
	}
}

func TestRulesThatSwapPlacesKeepTheirOwnShares(t *testing.T) {
	const rule = `{matches: [{path: {value: /%d}}],` +
		` backendRefs: [{name: legacy, weight: 20}, {name: web-stable, weight: %[1]d}, {name: web-canary, weight: 0}]}`
	w := routertest.Load(t, "testdata/omitted-weights/in.yaml")
	w.Objects = routertest.Parse(t, "{kind: HTTPRoute, metadata: {name: web}, spec: {parentRefs: [{name: public}], rules: ["+
		fmt.Sprintf(rule, 80)+", "+fmt.Sprintf(rule, 20)+"]}}").Objects
	w.MustReconcile(t, w.Rollouts[0])
	slices.Reverse(rules(w))
	w.CheckSettled(t)
}

func TestARuleThatTheTeamLeavesToTheCanaryAloneKeepsItsWeight(t *testing.T) {
	w := routertest.Load(t, "testdata/drop-in/in.yaml")
	ro := w.Rollouts[0]
	w.MustReconcile(t, ro)
	replace(t, w, `{"name":"web-stable","port":80,"weight":80},`, "")
	want := rules(w)[0]
	warnings := w.MustReconcile(t, ro)
	if !strings.Contains(fmt.Sprint(warnings), "rule 1 has no backendRef for Service shop/web-stable") {
		t.Errorf("the warnings are %v", warnings)
	}
	w.CheckSettled(t)
	w.Cleanup(t, ro)
	if got := rules(w)[0]; !resource.Equal(got, want) {
		t.Errorf("the rule became %s", resource.Text(got))
	}
}

func TestARouteWithoutHeaderRoutesKeepsRulesThatLookLikeThem(t *testing.T) {
	w := routertest.Load(t, "testdata/drop-in/in.yaml")
	ro := w.Rollouts[0]
	ro.Spec.Strategy.Canary.TrafficRouting.Plugins[gateway.PluginName] = []byte(`{"httpRoutes":[{"name":"web"},{"name":"old"}]}`)
	ro.Spec.Strategy.Canary.Steps[1].SetHeaderRoute.Match = nil // A step that adds a route would be refused.
	w.MustReconcile(t, ro)
	w.Abort(t, ro)
	old := resource.Text(w.Objects["HTTPRoute shop/old"])
	if ruleNames(w) != "- - beta beta-1" || !strings.Contains(old, "beta.*") {
		t.Errorf("the rules are %s, and the other route is %s", ruleNames(w), old)
	}
}

func TestTheGatewayAPIPluginsHeaderRuleGoesThoughItLacksTheCanarysNamespace(t *testing.T) {
	const key = "HTTPRoute edge/web"
	for _, name := range []string{"name: beta,", ""} {
		w := routertest.Load(t, "testdata/other-namespace/in.yaml")
		left := routertest.Parse(t, "{kind: HTTPRoute, metadata: {name: web}, spec: {rules: [{"+name+
			" matches: [{headers: [{name: X-User, value: beta}]}], backendRefs: [{name: web-canary, port: 80}]}]}}")
		spec := resource.Map(w.Objects[key], "spec")
		spec["rules"] = append(resource.List(spec, "rules"), rules(left)...)
		w.Abort(t, w.Rollouts[0])
		if got := resource.List(w.Objects[key], "spec", "rules"); len(got) != 1 {
			t.Errorf("the rules are %s", resource.Text(got))
		}
	}
}

func TestRolloutsWithTwoValuesForOneLabelDoNotTakeTurns(t *testing.T) {
	w := routertest.Load(t, "testdata/shared/in.yaml")
	w.Rollouts[1].Spec.Strategy.Canary.TrafficRouting.Plugins["lanekeeper/router"] = []byte(
		`{"gatewayAPI":{"httpRoute":"web","inProgressLabelValue":"api"}}`)
	for _, ro := range slices.Concat(w.Rollouts, w.Rollouts) {
		w.MustReconcile(t, ro)
	}
	w.CheckSettled(t)
	w.Abort(t, w.Rollouts[0])
	w.MustReconcile(t, w.Rollouts[1])
	if got := resource.String(w.Objects[web], "metadata", "labels", inProgress); got != "api" {
		t.Errorf("with only api in an update, the label is %q", got)
	}
}

func TestAMirrorPathThatTheCRDRefusesIsNamedAndDelaysNoDecrease(t *testing.T) {
	for _, path := range []string{"api", "/a//b", "/a/../b", "/a/.", "/a%2Fb", "/a#b", "/a b", "/search?q=1", "/50%"} {
		w := routertest.Load(t, "testdata/shared/in.yaml")
		ro := w.Rollouts[0]
		steps := ro.Spec.Strategy.Canary.Steps
		w.MustReconcile(t, ro)
		*steps[0].SetWeight = 10
		steps[2].SetMirrorRoute.Match[0].Path = &v1alpha1.StringMatch{Prefix: path}
		warnings := w.MustReconcile(t, ro)
		if strings.Contains(ruleNames(w), "shadow") || !strings.Contains(fmt.Sprint(warnings), path) {
			t.Errorf("%s gave the rules %s, and the warnings %v", path, ruleNames(w), warnings)
		}
	}
}
