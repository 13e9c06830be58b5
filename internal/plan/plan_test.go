package plan_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
)

func TestAStepIsLeftToABuiltInRouterBesideOurs(t *testing.T) {
	w := routertest.Load(t, "../../nginx/testdata/header/in.yaml")
	w.Rollouts[0].Spec.Strategy.Canary.TrafficRouting.Istio = &v1alpha1.IstioTrafficRouting{}
	if _, warnings, errs := w.Reconcile(t, w.Rollouts[0]); len(errs) > 0 ||
		!strings.Contains(errors.Join(warnings...).Error(), "cannot mirror") {
		t.Errorf("got errors %v and warnings %v", errs, warnings)
	}
}

func TestPastTheLastStepARouteOutlivesItsRecordAndASkippedOneNeverComes(t *testing.T) {
	for _, ran := range []bool{true, false} {
		w := routertest.Load(t, "testdata/shared.yaml")
		ro := w.Rollouts[0]
		ro.Spec.Strategy.Canary.Steps = []v1alpha1.CanaryStep{{SetHeaderRoute: &v1alpha1.SetHeaderRoute{
			Name: "beta", Match: []v1alpha1.HeaderRoutingMatch{{HeaderName: "a", HeaderValue: &v1alpha1.StringMatch{Exact: "b"}}},
		}}}
		if ran {
			w.Reconcile(t, ro)
		}
		for _, object := range w.Objects {
			delete(resource.Map(object, "metadata", "annotations"), record.Annotation)
		}
		ro.Status.CurrentStepIndex = new(int32(1))
		changes, _, _ := w.Reconcile(t, ro)
		for _, change := range changes {
			if !change.Kind.SelectsPods && (len(change.Routes) > 0) != ran {
				t.Errorf("the step ran: %t, but %s has routes %v", ran, change, change.Routes)
			}
		}
	}
}
