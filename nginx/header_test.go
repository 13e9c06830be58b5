package nginx_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
)

const canaryKey, byHeader = "Ingress shop/web-web-canary", "nginx.ingress.kubernetes.io/canary-by-header"

func withHeaderValues(t *testing.T, values ...string) *routertest.World {
	var matches []string
	for _, value := range values {
		matches = append(matches, "{headerName: x-user, headerValue: {exact: "+value+"}}")
	}
	step := "{setHeaderRoute: {name: beta, match: [" + strings.Join(matches, ", ") + "]}}"
	return routertest.Parse(t, strings.Replace(clean, "{pause: {}}", step, 1))
}

func TestAHeaderRuleEndsWithTheUpdateThoughItsRecordWasEdited(t *testing.T) {
	for _, values := range [][]string{{"beta"}, {"a@b", "c"}} {
		w := withHeaderValues(t, values...)
		ro := w.Rollouts[0]
		w.MustReconcile(t, ro)
		stored, _ := record.Parse(w.Record(canaryKey), "shop/web-web-canary")
		stored.Entries[0].Routes, stored.Entries[0].Steps = nil, nil
		w.Objects[canaryKey], _ = stored.Stamp(w.Objects[canaryKey])

		ro.Status.StableRS = ro.Status.CurrentPodHash
		w.MustReconcile(t, ro)
		if annotations := resource.Text(resource.Get(w.Objects[canaryKey], "metadata", "annotations")); strings.Contains(annotations, byHeader) {
			t.Errorf("after the update, the annotations are %s", annotations)
		}
	}
}

func TestThePatternLimitHoldsForAllValuesTogether(t *testing.T) {
	w := withHeaderValues(t, strings.Repeat("a", 3000), strings.Repeat("b", 3000))
	_, _, errs := w.Reconcile(t, w.Rollouts[0])
	if !strings.Contains(fmt.Sprint(errs), "longer than 4096 bytes") || resource.Annotation(w.Objects[canaryKey], byHeader) != "" {
		t.Errorf("the errors are %v", errs)
	}
}

func TestAnAbortDuringAHeaderRouteDoesNotBringTheStaticRuleBack(t *testing.T) {
	for _, drains := range []bool{false, true} {
		w := updating(t, "", "canary-by-header: x-lane, canary-by-header-value: qa", "{pause: {}}", headerStep)
		planner := w.Planner(t, routertest.Aborted(w.Rollouts[0]))
		if drains {
			planner = routertest.Draining(planner)
		}
		expectDecrease(t, w, planner)
		expectCanary(t, w, "in the abort", "canary-by-header", "", "canary-by-header-value", "")

		w.Rollouts[0].Status.CurrentStepIndex = new(int32(0))
		w.MustReconcile(t, w.Rollouts[0])
		expectCanary(t, w, "after a retry", "canary-by-header", "x-lane", "canary-by-header-value", "qa")
	}
}
