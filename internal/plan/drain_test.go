package plan_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// The objects of drain.yaml.
const (
	mesh        = "VirtualService shop/mesh"
	rule        = "DestinationRule shop/rule"
	albIngress  = "Ingress shop/alb"
	nginxCanary = "Ingress shop/web-nginx-canary"
	actions     = "alb.ingress.kubernetes.io/actions."
)

// damaged is drain.yaml at weight 60 with a header and a mirror route, for a test to break.
type damaged struct {
	*routertest.World
	t *testing.T
	// unreadable is the kind whose reads fail.
	unreadable string
}

func atWeight60(t *testing.T) *damaged {
	t.Helper()
	w := routertest.Load(t, "testdata/drain.yaml")
	w.MustReconcile(t, w.Rollouts[0])
	w.Rollouts[0].Status.Canary.Weights = &v1alpha1.TrafficWeights{Canary: v1alpha1.WeightDestination{Weight: 60}}
	return &damaged{World: w, t: t}
}

func (w *damaged) Get(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
	if ref.Kind.Name == w.unreadable {
		return nil, ref.Errorf("the read %w", traffic.ErrTransient).WithHint("wait")
	}
	return w.World.Get(ctx, ref)
}

// edit replaces text in an object's JSON, and leaves its record alone.
func (w *damaged) edit(key, old, replacement string) {
	w.t.Helper()
	stored, text := w.Record(key), resource.Text(routertest.WithoutRecord(w.Objects[key]))
	edited, err := resource.Parse([]byte(strings.ReplaceAll(text, old, replacement)))
	if err != nil || !strings.Contains(text, old) {
		w.t.Fatalf("cannot replace %s in %s: %v", old, text, err)
	}
	w.Objects[key] = edited
	if stored != "" {
		w.Annotate(key, record.Annotation, stored)
	}
}

func (w *damaged) rename() {
	w.edit(mesh, `"name":"main"`, `"name":"primary"`)
	w.edit(albIngress, `"name":"main"`, `"name":"primary"`)
	w.edit(albIngress, "actions.main", "actions.primary")
}

func (w *damaged) stripRecords() {
	for key, object := range w.Objects {
		w.Objects[key] = routertest.WithoutRecord(object)
	}
}

func (w *damaged) configure(old, replacement string) {
	w.t.Helper()
	plugins := w.Rollouts[0].Spec.Strategy.Canary.TrafficRouting.Plugins
	text := string(plugins["lanekeeper/router"])
	if !strings.Contains(text, old) {
		w.t.Fatalf("the config has no %s: %s", old, text)
	}
	plugins["lanekeeper/router"] = []byte(strings.Replace(text, old, replacement, 1))
}

// addRoute gives the VirtualService another app's route at 50/50, with subsets of the same names.
func (w *damaged) addRoute(host string) {
	const destination = `{"destination":{"host":%q,"subset":%q},"weight":50}`
	w.edit(mesh, `"http":[`, fmt.Sprintf(`"http":[{"name":"other","route":[`+destination+","+destination+"]},", host, "stable", host,
		"canary"))
}

// abort plans and stores an abort at a weight, and returns each object's change and error.
func (w *damaged) abort(weight int64) (map[string]plan.Change, map[string]error) {
	planner := w.Planner(w.t, routertest.Aborted(w.Rollouts[0]))
	planner.Intent.Weight = weight
	changes, errs := map[string]plan.Change{}, map[string]error{}
	for _, target := range planner.Targets() {
		change, err := planner.Plan(w.t.Context(), target, w, routertest.Now)
		changes[target.String()] = change
		if err != nil {
			errs[target.String()] = err
		}
		if change.Changed {
			w.Objects[target.String()], _ = resource.Parse([]byte(resource.Text(change.Next)))
		}
	}
	return changes, errs
}

// canaryPercent reads the canary's part of the first of these routes that an object has.
func (w *damaged) canaryPercent(key string, names ...string) int64 {
	w.t.Helper()
	object := w.Objects[key]
	if key == nginxCanary {
		weight, _ := strconv.ParseInt(resource.Annotation(object, "nginx.ingress.kubernetes.io/canary-weight"), 10, 64)
		return weight
	}
	for _, name := range names {
		if a, err := readAction(resource.Annotation(object, actions+name)); err == nil {
			return 100 * a.weights["web-canary"] / (a.weights["web-canary"] + a.weights["web-stable"])
		}
		for _, route := range resource.List(object, "spec", "http") {
			weights := map[string]int64{}
			for _, item := range resource.List(route, "route") {
				weights[resource.String(item, "destination", "subset")] += resource.Int(item, "weight")
			}
			if resource.String(route, "name") == name {
				return 100 * weights["canary"] / (weights["canary"] + weights["stable"])
			}
		}
	}
	w.t.Fatalf("%s has no route %v", key, names)
	return 0
}

func (w *damaged) checkNoManagedRoutes(key string) {
	w.t.Helper()
	text := strings.ToLower(resource.Text(routertest.WithoutRecord(w.Objects[key])))
	if strings.Contains(text, "beta") || strings.Contains(text, "shadow") {
		w.t.Errorf("%s keeps a header or mirror route: %s", key, text)
	}
}

func TestAnAbortDrainsTheCanaryWhenPlanningFails(t *testing.T) {
	anyRoute := func(w *damaged) { w.configure(`,"routes":["main"]`, "") }
	for name, c := range map[string]struct {
		damage func(w *damaged)
		// failing are the objects that cannot be planned, and widened those whose team route is lowered too.
		failing, widened []string
	}{
		"a renamed route and action": {(*damaged).rename, []string{mesh, albIngress}, []string{mesh, albIngress}},
		"a deleted DestinationRule":  {func(w *damaged) { delete(w.Objects, rule) }, []string{mesh}, nil},
		"an unreadable DestinationRule": {
			func(w *damaged) { w.unreadable = "DestinationRule"; w.addRoute("cart") }, []string{mesh}, nil,
		},
		"a deleted DestinationRule and a renamed route": {
			func(w *damaged) { delete(w.Objects, rule); w.rename() }, []string{mesh, albIngress}, []string{mesh, albIngress},
		},
		"a deleted DestinationRule and a host in another namespace": {
			func(w *damaged) { delete(w.Objects, rule); anyRoute(w); w.addRoute("cart.other") }, []string{mesh}, []string{mesh},
		},
		"a deleted DestinationRule named after its host": {
			func(w *damaged) { w.configure(`"name":"rule"`, `"name":"web"`); anyRoute(w); w.addRoute("cart") },
			[]string{mesh}, []string{mesh},
		},
		"a deleted stable Ingress": {func(w *damaged) { delete(w.Objects, "Ingress shop/nginx") }, []string{nginxCanary}, nil},
		"a deleted Service":        {func(w *damaged) { w.Objects["Service shop/web-canary"] = nil }, []string{albIngress}, nil},
		"a wrong servicePort":      {func(w *damaged) { w.configure(`"80"`, `"81"`) }, []string{albIngress}, nil},
		"a wrong backend port": {
			func(w *damaged) {
				w.edit(albIngress, `"main","port":{"name":"use-annotation"}`, `"main","port":{"number":80}`)
			},
			[]string{albIngress}, nil,
		},
		"two canary destinations": {
			func(w *damaged) {
				const canary = `{"destination":{"host":"web","subset":"canary"},"weight":`
				w.edit(mesh, canary+"60}", canary+"30},"+canary+"30}")
			},
			[]string{mesh}, nil,
		},
	} {
		for _, weight := range []int64{0, 10} {
			for _, stripped := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s, weight %d, record stripped %t", name, weight, stripped), func(t *testing.T) {
					w := atWeight60(t)
					c.damage(w)
					if stripped {
						w.stripRecords()
					}
					changes, errs := w.abort(weight)
					if len(errs) > 0 {
						t.Fatal(errs)
					}
					for _, key := range c.failing {
						if change := changes[key]; len(change.Warnings) == 0 || len(change.Splits) == 0 || change.Direction != traffic.Decrease {
							t.Errorf("%s has warnings %v, splits %v and direction %d", key, change.Warnings, change.Splits, change.Direction)
						}
					}
					widened := c.widened
					if !stripped && strings.Contains(name, "renamed") { // The record tells that only one route is the Rollout's.
						widened = nil
					}
					w.checkDrained(weight, widened)

					changes, errs = w.abort(weight)
					for key, change := range changes {
						if change.Changed || errs[key] != nil || !change.Settled() {
							t.Errorf("a second abort changed %s: %v", key, errs[key])
						}
					}
					w.Cleanup(t, w.Rollouts[0])
					w.checkDrained(0, nil, c.failing...)
				})
			}
		}
	}
}

// checkDrained checks the Rollout's route in some objects, or all routes in all of them.
func (w *damaged) checkDrained(weight int64, widened []string, only ...string) {
	w.t.Helper()
	keys := only
	if only == nil {
		keys = []string{mesh, albIngress, nginxCanary}
	}
	for _, key := range keys {
		w.checkNoManagedRoutes(key)
		if got := w.canaryPercent(key, "main", "primary"); got != weight {
			w.t.Errorf("%s gives the canary %d percent, not %d", key, got, weight)
		}
		if key == nginxCanary || only != nil {
			continue
		}
		team := int64(20)
		if slices.Contains(widened, key) {
			team = weight
		}
		if got, preview := w.canaryPercent(key, "team"), w.canaryPercent(key, "preview"); got != team || preview != 100 {
			w.t.Errorf("in %s the team's route is at %d, not %d, and its preview at %d", key, got, team, preview)
		}
	}
	if strings.Contains(resource.Text(w.Objects[mesh]), `"other"`) && w.canaryPercent(mesh, "other") != 50 {
		w.t.Error("another app's route changed")
	}
}

func TestADrainNeverIncreasesTheCanary(t *testing.T) {
	w := atWeight60(t)
	w.rename()
	delete(w.Objects, "Ingress shop/nginx")
	if _, errs := w.abort(90); len(errs) > 0 {
		t.Fatal(errs)
	}
	w.checkDrained(60, nil)
}

func TestADrainTrustsTheRecordWhereTheConfigIsWrong(t *testing.T) {
	w := atWeight60(t)
	canary := w.Rollouts[0].Spec.Strategy.Canary
	canary.StableService, canary.CanaryService = "missing-stable", "missing-canary"
	w.configure(`"canarySubsetName":"canary"`, `"canarySubsetName":"typo"`)
	if _, errs := w.abort(10); len(errs) > 0 {
		t.Fatal(errs)
	}
	w.checkDrained(10, nil)
}

// The config names another route now, so normal planning succeeds.
func TestAnAbortRevertsARenamedRouteThatTheConfigNoLongerNames(t *testing.T) {
	w := atWeight60(t)
	w.rename()
	w.edit(mesh, `"http":[`, `"http":[{"name":"hosts","route":[{"destination":{"host":"web-stable"},"weight":100},`+
		`{"destination":{"host":"web-canary"}}]},`)
	w.configure(`["main"]`, `["hosts"]`)
	changes, errs := w.abort(0)
	if len(errs) > 0 || len(changes[mesh].Warnings) > 0 {
		t.Fatal(errs, changes[mesh].Warnings)
	}
	w.checkDrained(0, nil, mesh)
}

func TestAnAbortLeavesOtherRoutesWhenTheConfigFollowsARename(t *testing.T) {
	w := atWeight60(t)
	w.rename()
	w.configure(`["main"]`, `["primary"]`)
	w.configure(`"rootService":"main"`, `"rootService":"primary"`)
	if _, errs := w.abort(0); len(errs) > 0 {
		t.Fatal(errs)
	}
	w.checkDrained(0, nil)
}

func TestAnAbortFailsWhileTheCanaryMayKeepTraffic(t *testing.T) {
	noStable := func(w *damaged) { w.edit(mesh, `{"destination":{"host":"web","subset":"stable"},"weight":40},`, "") }
	for name, c := range map[string]struct {
		damage      func(w *damaged)
		key, reason string
		// known is true if the record alone shows the danger.
		known bool
	}{
		"a route without stable": {noStable, mesh, "no stable destination", true},
		"an unnamed route without stable": {
			func(w *damaged) { noStable(w); w.configure(`,"routes":["main"]`, "") }, mesh, "no stable destination", true,
		},
		"an action without stable": {
			func(w *damaged) {
				w.edit(albIngress, `{\"serviceName\":\"web-stable\",\"servicePort\":\"80\",\"weight\":40},`, "")
				w.Objects["Service shop/web-stable"] = nil
			},
			albIngress, "no stable destination", true,
		},
		"an action that is not JSON": {
			func(w *damaged) { w.edit(albIngress, `\"weight\":60}]}}`, `\"weight\":60}]}`) }, albIngress, "is not JSON", true,
		},
		"two hosts that may be the Rollout's": {
			func(w *damaged) { delete(w.Objects, rule); w.rename(); w.addRoute("cart"); w.stripRecords() }, mesh, "unclear", false,
		},
		"a canary Ingress that another controller took": {
			func(w *damaged) { w.edit(nginxCanary, `"kind":"Rollout"`, `"kind":"Other"`) }, nginxCanary, "belongs to Other/web", false,
		},
	} {
		for _, weight := range []int64{0, 10} {
			t.Run(fmt.Sprintf("%s, weight %d", name, weight), func(t *testing.T) {
				w := atWeight60(t)
				c.damage(w)
				for range 2 {
					changes, errs := w.abort(weight)
					if len(errs) != 1 || errs[c.key] == nil || !mentions([]error{errs[c.key]}, c.key, c.reason) {
						t.Fatalf("the abort gave %v", errs)
					}
					if !c.known {
						continue
					}
					ref, owner := changes[c.key].Ref, record.Owner{Namespace: "shop", Name: "web"}
					if _, err := plan.Revert(ref, w.Objects[c.key], owner, plan.Traffic); err == nil {
						t.Errorf("reverting the traffic succeeded with the record %s", w.Record(c.key))
					}
					if change, err := plan.Revert(ref, w.Objects[c.key], owner, plan.Everything); err != nil || !change.Changed {
						t.Errorf("the cleanup gave %v", err)
					}
				}
			})
		}
	}
}

func TestRevertFollowsARenamedRouteOrAction(t *testing.T) {
	for _, scope := range []plan.Scope{plan.Traffic, plan.Everything} {
		w := atWeight60(t)
		w.rename()
		planner := w.Planner(t, w.Rollouts[0])
		for _, target := range planner.Targets() {
			change, err := plan.Revert(target.Ref, w.Objects[target.String()], planner.Intent.Owner(), scope)
			if err != nil {
				t.Fatal(err)
			}
			w.Objects[target.String()] = change.Next
		}
		w.checkDrained(0, []string{mesh, albIngress})
		if released := strings.Contains(resource.Text(w.Objects[nginxCanary]["spec"]), "released"); released != (scope == plan.Everything) {
			t.Errorf("with scope %d, the canary Ingress has lost its rules: %t", scope, released)
		}
	}
}
