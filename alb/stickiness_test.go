package alb_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/alb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	ingressKey = "Ingress shop/web"
	// The canary's entry has a key of the team's, and a spelling of the port that stable's does not suggest.
	teamsAction = `actions.web-stable: '{"Type":"forward","ForwardConfig":{"TargetGroups":[` +
		`{"ServiceName":"web-stable","ServicePort":80,"Weight":100},{"ServiceName":"web-canary","ServicePort":"http","Weight":0,"Note":[1]}],` +
		`"TargetGroupStickinessConfig":{"Enabled":true,"DurationSeconds":60}}}'`
)

var stickyConfig = []string{"ingress: web", "ingress: web, stickinessConfig: {enabled: true, durationSeconds: 60}"}

// updating is a Rollout at weight 20. Edits are pairs of a text and its replacement.
func updating(t *testing.T, edits ...[]string) *routertest.World {
	t.Helper()
	text := clean
	for edit := range slices.Chunk(slices.Concat(edits...), 2) {
		text = strings.Replace(text, edit[0], edit[1], 1)
	}
	w := routertest.Parse(t, text)
	w.MustReconcile(t, w.Rollouts[0])
	return w
}

func forwardOf(w *routertest.World) any {
	action, _ := merge.ParseEmbedded(resource.Annotation(w.Objects[ingressKey], prefix+"actions.web-stable"))
	return resource.Folded(action, "forwardConfig")
}

func expectGroups(t *testing.T, w *routertest.World, want string) {
	t.Helper()
	var groups []string
	for _, group := range resource.List(resource.Folded(forwardOf(w), "targetGroups")) {
		groups = append(groups, fmt.Sprint(resource.Folded(group, "serviceName"), " ", resource.Folded(group, "weight")))
	}
	if got := strings.Join(groups, ", "); got != want {
		t.Errorf("the target groups are %q, want %q", got, want)
	}
}

// expectDecrease applies an abort, which writes only decreases at first. A second one must find nothing to do.
func expectDecrease(t *testing.T, w *routertest.World, planner plan.Planner) {
	t.Helper()
	changes, _, errs := w.Apply(t, planner)
	if len(errs) > 0 || changes[0].Direction != traffic.Decrease {
		t.Errorf("want a decrease, got the errors %v and the changes %+v", errs, changes)
	}
	if changes, _, _ = w.Apply(t, planner); changes[0].Changed || !changes[0].Settled() {
		t.Errorf("a second abort is not settled: %+v", changes[0])
	}
}

// eachAbort runs a test for normal planning and for a drain. abortTo plans an abort with an intent.
func eachAbort(t *testing.T, edits []string, test func(*testing.T, *routertest.World, func(*traffic.Intent) plan.Planner)) {
	for _, name := range []string{"abort", "drain"} {
		t.Run(name, func(t *testing.T) {
			w := updating(t, edits)
			test(t, w, func(in *traffic.Intent) plan.Planner {
				planner := w.Planner(t, w.Rollouts[0])
				planner.Intent = in
				if name == "drain" {
					return routertest.Draining(planner)
				}
				return planner
			})
		})
	}
}

func toWeight(w *routertest.World, weight int64) *traffic.Intent {
	return rollout.IntentFor(routertest.Aborted(w.Rollouts[0]), rollout.Request{Aborting: true, Weight: weight})
}

func TestAnAbortTakesTheCanaryOutOfAStickyActionAndARetryPutsItBack(t *testing.T) {
	for name, edits := range map[string][]string{
		"stickinessConfig":  stickyConfig,
		"the team's action": onIngress(teamsAction),
		"ping-pong": slices.Concat(stickyConfig,
			pingPong("scaleDownDelaySeconds: 60")),
	} {
		t.Run(name, func(t *testing.T) {
			eachAbort(t, edits, func(t *testing.T, w *routertest.World, abortTo func(*traffic.Intent) plan.Planner) {
				atStep, kept := w.Fork(), rollout.IntentFor(routertest.Aborted(w.Rollouts[0]), rollout.KeepWeights(w.Rollouts[0]))
				w.Apply(t, abortTo(kept))
				expectGroups(t, w, "web-stable 80, web-canary 20")
				expectDecrease(t, w, abortTo(toWeight(w, 10)))
				expectGroups(t, w, "web-stable 90, web-canary 10")
				expectDecrease(t, w, abortTo(toWeight(w, 0)))
				expectGroups(t, w, "web-stable 100")
				w.Apply(t, abortTo(kept)) // Stable has lost pods since.
				expectGroups(t, w, "web-stable 100")

				w.MustReconcile(t, w.Rollouts[0])
				w.CheckSettled(t)
				if difference := cmp.Diff(forwardOf(atStep), forwardOf(w)); difference != "" {
					t.Errorf("a retry gave another action (-want +got):\n%s", difference)
				}
				w.Cleanup(t, w.Rollouts[0])
				atStep.Cleanup(t, w.Rollouts[0])
				if difference := cmp.Diff(forwardOf(atStep), forwardOf(w)); difference != "" {
					t.Errorf("the abort changed what cleanup leaves (-want +got):\n%s", difference)
				}
			})
		})
	}
}

func TestAnAbortRemovesAStickyCanaryThatASyncHasPutBack(t *testing.T) {
	eachAbort(t, onIngress(teamsAction), func(t *testing.T, w *routertest.World, abortTo func(*traffic.Intent) plan.Planner) {
		expectDecrease(t, w, abortTo(toWeight(w, 0)))
		w.Annotate(ingressKey, prefix+"actions.web-stable", strings.Split(teamsAction, "'")[1])
		expectDecrease(t, w, abortTo(toWeight(w, 0)))
		expectGroups(t, w, "web-stable 100")
	})
}

func TestAnAbortKeepsGroupStickinessAndOtherTargetGroups(t *testing.T) {
	legacy := strings.Replace(teamsAction, `[{`, `[{"ServiceName":"legacy","ServicePort":80,"Weight":25},{`, 1)
	eachAbort(t, onIngress(legacy), func(t *testing.T, w *routertest.World, abortTo func(*traffic.Intent) plan.Planner) {
		expectDecrease(t, w, abortTo(toWeight(w, 0)))
		expectGroups(t, w, "legacy 25, web-stable 100")
		if resource.Folded(forwardOf(w), "targetGroupStickinessConfig", "enabled") != true {
			t.Error("group stickiness is off, which AWS refuses for sticky targets")
		}
	})
}

func TestAnAbortKeepsTheCanaryWhereALoneTargetGroupWouldLoseTheLogin(t *testing.T) {
	edits := slices.Concat(onIngress(teamsAction), onIngress(cognito), onService("web-stable", "auth-type: none"))
	eachAbort(t, edits, func(t *testing.T, w *routertest.World, abortTo func(*traffic.Intent) plan.Planner) {
		_, warnings, _ := w.Apply(t, abortTo(toWeight(w, 0)))
		expectGroups(t, w, "web-stable 100, web-canary 0")
		if !strings.Contains(fmt.Sprint(warnings), "would change the login") {
			t.Errorf("the warnings are %v", warnings)
		}
	})
}

func TestTheCanaryStaysInTheActionUnlessAnAbortMeetsStickiness(t *testing.T) {
	const both = "web-stable 100, web-canary 0"
	for name, edits := range map[string][]string{
		"no stickiness":  nil,
		"stickiness off": slices.Concat(onIngress(teamsAction), []string{"ingress: web", "ingress: web, stickinessConfig: {enabled: false}"}),
	} {
		t.Run(name, func(t *testing.T) {
			w := updating(t, edits)
			w.Abort(t, w.Rollouts[0])
			expectGroups(t, w, both)
		})
	}
	t.Run("a return to the stable revision after an abort", func(t *testing.T) {
		w := updating(t, onIngress(teamsAction))
		w.Abort(t, w.Rollouts[0])
		w.Rollouts[0].Status.CurrentPodHash = "old"
		w.MustReconcile(t, w.Rollouts[0])
		expectGroups(t, w, both)
	})
}

func TestTheStickinessRecipePlansWithoutAWarning(t *testing.T) {
	key, value, _ := strings.Cut(strings.TrimPrefix(alb.Definition(nil).Stickiness, "set alb."), " to ")
	w := updating(t, []string{"ingress: web", "ingress: web, " + key + ": " + value})
	if warnings := w.MustReconcile(t, w.Rollouts[0]); len(warnings) > 0 {
		t.Errorf("the warnings are %v", warnings)
	}
	if resource.Folded(forwardOf(w), "targetGroupStickinessConfig", "enabled") != true {
		t.Errorf("the action is not sticky: %s", resource.Text(forwardOf(w)))
	}
}
