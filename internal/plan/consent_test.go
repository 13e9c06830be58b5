package plan_test

import (
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func needingConsent(planner plan.Planner) plan.Planner {
	planner.CrossNamespace = plan.Consent
	return planner
}

func TestAnObjectInAnotherNamespaceMustConsent(t *testing.T) {
	for list, allowed := range map[string]bool{
		"other": true, "*": true, " cart , other,": true, "cart,\nother\n": true, "cart other": true,
		"": false, "shop": false, "others,another": false, "oth*": false,
	} {
		t.Run(list, func(t *testing.T) {
			w, outsider := byHost(t)
			w.Annotate(mesh, plan.ConsentAnnotation, list)
			if allowed {
				w.mustApply(needingConsent(outsider(false)))
				return
			}
			w.checkWritesNothing(needingConsent(outsider(false)), needingConsent(outsider(true)),
				traffic.ErrNoConsent, plan.ConsentAnnotation, "add other")
			w.mustApply(needingConsent(w.Planner(t, w.Rollouts[0]))) // Its own namespace needs none.
		})
	}
}

func TestWithoutConsentOrAnEntryAnAbortFailsWhileTheCanaryHasTraffic(t *testing.T) {
	w, outsider := byHost(t)
	w.mustApply(allowed(outsider(false)))
	w.stripRecords()
	aborted := needingConsent(outsider(true))
	if changes, _, errs := w.Apply(t, aborted); len(changes) > 0 || !wraps(errs, traffic.ErrNoConsent) {
		t.Errorf("the abort gave %v", errs)
	}
}

func TestARolloutThatLostConsentMayOnlyDecrease(t *testing.T) {
	w, outsider := byHost(t)
	at := func(weight int64, routes int) plan.Planner {
		planner := needingConsent(outsider(false))
		planner.Intent.Weight, planner.Intent.Routes = weight, planner.Intent.Routes[:routes]
		return planner
	}
	w.Annotate(mesh, plan.ConsentAnnotation, "other")
	w.mustApply(at(60, 1))
	w.Annotate(mesh, plan.ConsentAnnotation, "")

	for name, planner := range map[string]plan.Planner{"more weight": at(70, 1), "a route": at(60, 2), "less weight and a route": at(50, 2)} {
		if _, _, errs := w.Apply(t, planner); !wraps(errs, traffic.ErrNoConsent) {
			t.Errorf("%s gave %v", name, errs)
		}
	}
	if !w.mustApply(at(30, 1)) || w.mustApply(at(30, 1)) {
		t.Error("a decrease was not written exactly once")
	}
	aborted := needingConsent(outsider(true))
	aborted.Intent.Weight = 50
	if !w.mustApply(aborted) {
		t.Error("the header route stays")
	}
	w.checkNoManagedRoutes(mesh)
	if text := resource.Text(w.Objects[mesh]["spec"]); !strings.Contains(text, `{"host":"web-canary"},"weight":30`) {
		t.Errorf("an abort at a greater weight left %s", text)
	}
}
