package plan_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// named plans a copy of drain.yaml's Rollout under another name, on ALB and Istio.
func (w *damaged) named(name string, aborted bool) plan.Planner {
	ro := w.Rollouts[0].DeepCopy()
	ro.Name, ro.Status.Abort = name, aborted
	planner := w.Planner(w.t, ro)
	planner.Routers = planner.Routers[:2]
	return planner
}

// editEntries rewrites each entry of each record.
func (w *damaged) editEntries(edit func(entry record.Entry) []record.Entry) {
	for key, object := range w.Objects {
		stored, _ := record.Parse(w.Record(key), strings.Fields(key)[1])
		entries := stored.Entries
		stored.Entries = nil
		for _, entry := range entries {
			for _, edited := range edit(entry) {
				stored = stored.With(edited)
			}
		}
		w.Objects[key], _ = stored.Stamp(object)
	}
}

func withoutClaims(entry record.Entry) []record.Entry {
	entry.Claims = nil
	return []record.Entry{entry}
}

func wraps(errs []error, target error) bool {
	return slices.ContainsFunc(errs, func(err error) bool { return errors.Is(err, target) })
}

// checkWritesNothing plans, aborts, drains and unroutes as a Rollout that is refused on every object.
func (w *damaged) checkWritesNothing(planner, aborted plan.Planner, refusal error, words ...string) {
	w.t.Helper()
	ctx := w.t.Context()
	for i, target := range planner.Targets() {
		_, err := planner.Plan(ctx, target, w, routertest.Now)
		if !errors.Is(err, refusal) || !mentions([]error{err}, append(words, target.String())...) {
			w.t.Errorf("planning %s gave %v", target, err)
		}
		draining := routertest.Draining(planner).Targets()[i]
		for _, target := range []plan.Target{target, draining} {
			change, err := aborted.Plan(ctx, target, w, routertest.Now)
			if err != nil || change.Changed || !wraps(change.Warnings, refusal) && target != draining {
				w.t.Errorf("the abort changed %s: %t, with %v and warnings %v", target, change.Changed, err, change.Warnings)
			}
		}
	}
}

func TestASecondClaimantIsRefusedAndWritesNothing(t *testing.T) {
	for name, prepare := range map[string]func(w *damaged){
		"during an update": func(*damaged) {},
		"at rest":          func(w *damaged) { w.Abort(w.t, w.Rollouts[0]) },
		"of an old entry":  func(w *damaged) { w.editEntries(withoutClaims) },
		"whose routes are not in the record": func(w *damaged) {
			w.editEntries(func(entry record.Entry) []record.Entry {
				entry.Routes, entry.Steps = nil, nil
				return []record.Entry{entry}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := atWeight60(t)
			prepare(w)
			w.checkWritesNothing(w.named("a", false), w.named("a", true), traffic.ErrClaimed, "shop/web", "shop/a", "delete that Rollout")
			w.Cleanup(t, w.Rollouts[0])
			w.mustApply(w.named("a", false))
		})
	}
}

// byHost has web split the VirtualService by host, and returns a Rollout of another namespace with Services of the same names.
func byHost(t *testing.T) (w *damaged, outsider func(aborted bool) plan.Planner) {
	t.Helper()
	w = &damaged{World: routertest.Load(t, "testdata/drain.yaml"), t: t}
	w.edit(mesh, `"web","subset":"`, `"web-`)
	ro := w.Rollouts[0]
	plugins := ro.Spec.Strategy.Canary.TrafficRouting.Plugins
	plugins["lanekeeper/router"] = []byte(`{"istio":{"virtualService":{"name":"mesh.shop","routes":["main"]}}}`)
	return w, func(aborted bool) plan.Planner {
		other := ro.DeepCopy()
		other.Namespace, other.Status.Abort = "other", aborted
		return w.Planner(t, other)
	}
}

func TestARolloutInAnotherNamespaceCannotTakeAClaimedDestination(t *testing.T) {
	w, outsider := byHost(t)
	w.Annotate(mesh, plan.ConsentAnnotation, "other")
	w.MustReconcile(t, w.Rollouts[0])
	w.checkWritesNothing(outsider(false), outsider(true), traffic.ErrClaimed, "shop/web", "other/web")
}

func TestOfTwoOldEntriesTheFirstToPlanOwnsAndTheOtherRevertsNothing(t *testing.T) {
	w := atWeight60(t)
	w.editEntries(func(entry record.Entry) []record.Entry {
		entry.Claims = nil
		second := entry
		second.Name, second.Routes, second.Steps = "a", nil, nil
		return []record.Entry{entry, second}
	})
	w.mustApply(w.named("web", false))
	if w.mustApply(w.named("web", false)) {
		t.Error("the owner's second plan changed something")
	}
	refused := w.named("a", false)
	w.checkWritesNothing(refused, w.named("a", true), traffic.ErrClaimed)

	w.Abort(t, w.Rollouts[0])
	w.edit(mesh, `"subset":"canary"},"weight":0`, `"subset":"canary"},"weight":5`) // The owner's entry has no undo data for this.
	for _, target := range refused.Targets() {
		live := w.Objects[target.String()]
		if change, err := plan.Revert(target.Ref, live, refused.Intent.Owner(), plan.Traffic); err != nil || change.Changed {
			t.Errorf("reverting traffic changed %s: %v", target, err)
		}
		change, err := plan.Revert(target.Ref, live, refused.Intent.Owner(), plan.Everything)
		if diff := cmp.Diff(routertest.WithoutRecord(live), routertest.WithoutRecord(change.Next)); err != nil || diff != "" {
			t.Errorf("the cleanup changed %s (%v):\n%s", target, err, diff)
		}
		if strings.Contains(resource.Annotation(change.Next, record.Annotation), `"name":"a"`) {
			t.Errorf("the cleanup left the entry in %s", target)
		}
	}
}

func TestACleanupLeavesWhatASuccessorAlsoOwns(t *testing.T) {
	w := atWeight60(t)
	w.editEntries(func(entry record.Entry) []record.Entry {
		entry.Claims = nil
		successor := entry
		successor.Name, successor.Routes, successor.Steps = "web2", nil, nil
		return []record.Entry{entry, successor}
	})
	w.Cleanup(t, w.Rollouts[0])
	w.checkDrained(60, nil, mesh, albIngress)
}

func TestAnOwnerThatNamesAClaimedDestinationTooCanStillAbort(t *testing.T) {
	w, web := midUpdate(t)
	before := w.Fork()
	plugins := web.Spec.Strategy.Canary.TrafficRouting.Plugins
	plugins["lanekeeper/router"] = []byte(`{"istio":{"virtualService":{"name":"mesh"},"destinationRules":[
		{"name":"web","stableSubsetName":"stable","canarySubsetName":"canary"},
		{"name":"cart","stableSubsetName":"stable","canarySubsetName":"canary"}]}}`)
	if warnings := w.Abort(t, web); !wraps(warnings, traffic.ErrClaimed) || canaryWeight(w.Objects[mesh]) != 0 {
		t.Errorf("the abort left %s, with warnings %v", authoredText(w.Objects[mesh]), warnings)
	}
	const cart = `{"destination":{"host":"cart","subset":"canary"},"weight":24}`
	if !strings.Contains(authoredText(w.Objects[mesh]), cart) ||
		w.Record("DestinationRule shop/cart") != before.Record("DestinationRule shop/cart") {
		t.Errorf("the abort changed what cart owns: %s", authoredText(w.Objects[mesh]))
	}
}

func TestRevertingTrafficKeepsTheClaimsForARolloutThatIsCreatedAgain(t *testing.T) {
	w := atWeight60(t)
	for _, target := range w.named("web", false).Targets() {
		for _, uid := range []string{"new", ""} {
			owner := record.Owner{Namespace: "shop", Name: "web", UID: uid}
			change, err := plan.Revert(target.Ref, w.Objects[target.String()], owner, plan.Traffic)
			if entry := entryOf(change.Next, target.Ref, "web"); err != nil || !strings.Contains(entry, `"uid":"new"`) {
				t.Errorf("with UID %q, the entry in %s became %s: %v", uid, target, entry, err)
			}
			w.Objects[target.String()] = change.Next
		}
	}
	w.checkWritesNothing(w.named("a", false), w.named("a", true), traffic.ErrClaimed)
}

func TestARecordHoldsMoreThan1000WeightedRoutes(t *testing.T) {
	w := atWeight60(t)
	var routes strings.Builder
	for i := range 1100 {
		fmt.Fprintf(&routes, `{"name":"route-%d","route":[{"destination":{"host":"web","subset":"stable"},"weight":100},
			{"destination":{"host":"web","subset":"canary"},"weight":0}]},`, i)
	}
	w.edit(mesh, `"http":[`, `"http":[`+routes.String())
	w.configure(`,"routes":["main"]`, "")
	w.Rollouts[0].Status.CurrentStepIndex = new(int32(0))
	w.MustReconcile(t, w.Rollouts[0])
	if got := w.canaryPercent(mesh, "route-1099"); got != 60 || !strings.Contains(w.Record(mesh), `"claims":["web/canary","web/stable"]`) {
		t.Errorf("the last route is at %d, or the claims repeat", got)
	}
}
