package nginx_test

import (
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/nginx"
)

const (
	prefix     = "nginx.ingress.kubernetes.io/"
	stableKey  = "Ingress shop/web"
	behavior   = "affinity-canary-behavior"
	cookie     = prefix + "affinity: cookie"
	persistent = cookie + ", " + prefix + "affinity-mode: persistent"
)

// updating is a Rollout at weight 20, with annotations for its stable Ingress and for its canary Ingress.
func updating(t *testing.T, onStable, onCanary string, more ...string) *routertest.World {
	t.Helper()
	edits := append([]string{
		"annotations: {}", "annotations: {" + onStable + "}",
		"{nginx: {", "{nginx: {additionalIngressAnnotations: {" + onCanary + "}, ",
	}, more...)
	w := routertest.Parse(t, strings.NewReplacer(edits...).Replace(clean))
	w.MustReconcile(t, w.Rollouts[0])
	return w
}

// expectCanary compares annotations of the canary Ingress, given as pairs of a name and its value.
func expectCanary(t *testing.T, w *routertest.World, when string, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := resource.Annotation(w.Objects[canaryKey], prefix+pairs[i]); got != pairs[i+1] {
			t.Errorf("%s, %s is %q, want %q", when, pairs[i], got, pairs[i+1])
		}
	}
}

// expectDecrease applies an abort, which writes only decreases at first. A second one must find nothing to do.
func expectDecrease(t *testing.T, w *routertest.World, planner plan.Planner) {
	t.Helper()
	changes, _, errs := w.Apply(t, planner)
	if len(errs) > 0 || changes[0].Direction != traffic.Decrease {
		t.Errorf("want a decrease, got the errors %v and the changes %+v", errs, changes)
	}
	if changes, _, _ = w.Apply(t, planner); changes[0].Changed {
		t.Errorf("a second abort changed it to %s", resource.Text(changes[0].Next))
	}
}

func planOf(t *testing.T, w *routertest.World, in *traffic.Intent) plan.Planner {
	planner := w.Planner(t, w.Rollouts[0])
	planner.Intent = in
	return planner
}

func TestEveryWayBackToStableFreesPinnedClients(t *testing.T) {
	aborted := func(t *testing.T, w *routertest.World) plan.Planner {
		return w.Planner(t, routertest.Aborted(w.Rollouts[0]))
	}
	for name, back := range map[string]func(*testing.T, *routertest.World){
		"an abort": func(t *testing.T, w *routertest.World) { expectDecrease(t, w, aborted(t, w)) },
		"a drain":  func(t *testing.T, w *routertest.World) { expectDecrease(t, w, routertest.Draining(aborted(t, w))) },
		"a drain without the record": func(t *testing.T, w *routertest.World) {
			w.Objects[canaryKey] = routertest.WithoutRecord(w.Objects[canaryKey])
			expectDecrease(t, w, routertest.Draining(aborted(t, w)))
		},
		"an abort without the stable Ingress": func(t *testing.T, w *routertest.World) {
			stable := w.Objects[stableKey]
			delete(w.Objects, stableKey)
			expectDecrease(t, w, aborted(t, w))
			w.Objects[stableKey] = stable
		},
		"a revert from the record": func(t *testing.T, w *routertest.World) {
			planner := aborted(t, w)
			change, err := plan.Revert(planner.Targets()[0].Ref, w.Objects[canaryKey], planner.Intent.Owner(), plan.Traffic)
			if err != nil {
				t.Fatal(err)
			}
			w.Objects[canaryKey] = change.Next
		},
		"a cleanup": func(t *testing.T, w *routertest.World) { w.Cleanup(t, w.Rollouts[0]) },
	} {
		for _, configured := range []string{"", "sticky"} {
			t.Run(name+" "+configured, func(t *testing.T) {
				onCanary := "canary-by-cookie: beta, canary-by-header: x-lane"
				if configured != "" {
					onCanary += ", " + behavior + ": " + configured
				}
				w := updating(t, persistent, onCanary)
				expectCanary(t, w, "at the step", behavior, configured, "canary-by-cookie", "beta")
				back(t, w)
				expectCanary(t, w, "back on stable", "canary-weight", "0", behavior, "legacy", "canary-by-cookie", "", "canary-by-header", "")
				w.MustReconcile(t, w.Rollouts[0])
				expectCanary(t, w, "after a retry", "canary-weight", "20", behavior, configured, "canary-by-cookie", "beta")
				expectCanary(t, w, "after a retry", "canary-by-header", "x-lane")
				w.CheckSettled(t)
			})
		}
	}
}

func TestAnAbortWhoseWeightsRemainEndsAffinityAndKeepsOptOuts(t *testing.T) {
	for _, drains := range []bool{false, true} {
		w := updating(t, persistent, "canary-by-cookie: beta, canary-by-header: x-lane")
		ro := routertest.Aborted(w.Rollouts[0])
		for _, step := range []struct {
			in     *traffic.Intent
			weight string
		}{{rollout.IntentFor(ro, rollout.KeepWeights(ro)), "20"}, {rollout.IntentFor(ro, rollout.NewRequest(ro, 10, nil)), "10"}} {
			planner := planOf(t, w, step.in)
			if drains {
				planner = routertest.Draining(planner)
			}
			expectDecrease(t, w, planner)
			expectCanary(t, w, "in the abort", "canary-weight", step.weight, behavior, "legacy", "canary-by-cookie", "beta")
			expectCanary(t, w, "in the abort", "canary-by-header", "x-lane")
		}
	}
}

func TestAPromotionEndsAffinityAndKeepsTheCookieRule(t *testing.T) {
	w := updating(t, persistent, "canary-by-cookie: beta")
	w.Rollouts[0].Status.StableRS = "new"
	w.MustReconcile(t, w.Rollouts[0])
	expectCanary(t, w, "after the promotion", "canary-weight", "0", behavior, "legacy", "canary-by-cookie", "beta")
	w.CheckSettled(t)

	w.Annotate(stableKey, prefix+"affinity", "")
	w.MustReconcile(t, w.Rollouts[0])
	expectCanary(t, w, "without affinity", behavior, "")
	w.CheckSettled(t)
}

func TestAConfiguredLegacyBehaviorStaysAtEveryWeight(t *testing.T) {
	w := updating(t, persistent, behavior+": legacy")
	expectCanary(t, w, "at the step", behavior, "legacy")
	w.Cleanup(t, w.Rollouts[0])
	expectCanary(t, w, "after cleanup", behavior, "legacy")
}

func TestAffinityOfAnotherStableIngressCountsForTheSameBackend(t *testing.T) {
	for class, want := range map[string]string{"nginx": "legacy", "office": ""} {
		w := updating(t, "", "", "stableIngress: web", "stableIngresses: [web, other]",
			"kind: Ingress\n", other(persistent, class, "other.test", "web-stable")+"\n---\nkind: Ingress\n")
		w.Abort(t, w.Rollouts[0])
		expectCanary(t, w, "with class "+class, behavior, want)
	}
}

func TestAnAbortWithoutAffinityOnlyEndsTheCookieRule(t *testing.T) {
	for _, drains := range []bool{false, true} {
		w := updating(t, "", "canary-by-cookie: beta")
		atStep := w.Record(canaryKey)
		ro := routertest.Aborted(w.Rollouts[0])
		w.Annotate(canaryKey, prefix+"canary-weight", "0")
		planner := w.Planner(t, ro)
		if drains {
			planner = routertest.Draining(planner)
		}
		expectDecrease(t, w, planner)
		expectCanary(t, w, "in the abort", "canary-by-cookie", "")
		if text := atStep + resource.Text(w.Objects[canaryKey]); strings.Contains(text, behavior) {
			t.Errorf("the canary Ingress or its record has %s: %s", behavior, text)
		}
	}
}

func TestTheStickinessRecipePlansWithoutAWarning(t *testing.T) {
	_, annotations, _ := strings.Cut(nginx.Definition().Stickiness, "{")
	w := updating(t, strings.TrimSuffix(annotations, "}"), "")
	if warnings := w.MustReconcile(t, w.Rollouts[0]); len(warnings) > 0 {
		t.Errorf("the warnings are %v", warnings)
	}
	w.Abort(t, w.Rollouts[0])
	expectCanary(t, w, "in an abort", behavior, "legacy")
}
