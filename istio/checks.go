package istio

import (
	"context"
	"errors"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

func (r *router) Checks() []traffic.Check {
	w := &planned{table: &table{router: r}}
	return []traffic.Check{
		checks.Sibling.On("istio-sibling-route", w.onRoutes(planned.findTakenRequests)),
		{
			ID: "istio-envoy-filter", Severity: traffic.Refusal, ProtectsOthers: true,
			Find:    w.onRoutes(planned.findEscapedFilter),
			Summary: "An EnvoyFilter patches a weighted route by name, and would miss its header, mirror or cookie copy.",
		},
		checks.MissingPort.On("istio-destination-port", w.onRoutes(planned.findMissingPort)),
		{
			ID: "istio-delegate-mirror", Severity: traffic.Refusal, Find: w.onRoutes(planned.findReplacedMirror),
			Summary: "In a delegate, a mirror step would replace the mirror that the route inherits from the root.",
		},
		checks.AffinityUnsupported.On("istio-affinity-unsupported", w.onRoutes(planned.findSharedRoute)),
		checks.CookieLost.On("istio-affinity-cookie-lost", w.onRoutes(planned.findLostCookie)),
		{
			ID: "istio-delegate-conflict", Severity: traffic.Refusal, StopsPromotion: true,
			Find:    w.onRoutes(planned.findDroppedRoute),
			Summary: "Istio drops a delegate's weighted, header or mirror route, because its match conflicts with the root's.",
		},
		{
			ID: "istio-delegate-without-root", Severity: traffic.Refusal, StopsPromotion: true,
			Find:    w.onRoutes(planned.findMissingRoot),
			Summary: "A VirtualService has no hosts and no other delegates to it, so it gets no request.",
		},
		checks.Shadowed.On("istio-shadowed-route", w.onRoutes(planned.findShadowedRoute)),
		{
			ID: "istio-short-host", Severity: traffic.Refusal, Find: w.onRoutes(planned.findShortHost),
			Summary: "A host is written `web.shop` or `web.shop.svc`, which Istio does not expand, and no ServiceEntry has " +
				"that name.",
		},
		checks.OtherProtocol.On("istio-port-protocol", w.onRoutes(planned.findOtherProtocol)),
		{
			ID: "istio-subset-selects-no-pod", Severity: traffic.Refusal, Find: w.onRoutes(planned.findSubsetWithoutPods),
			Summary: "The stable or canary subset can select no pod, so its share would be answered with 503.",
		},
		service.ExperimentPortCheck("istio"),
	}
}

// planned is a planned VirtualService, with the routes that have the Rollout's weights.
type planned struct {
	traffic.Subject
	table  *table
	routes []weighted.Rule
}

// onRoutes wraps a check so that it runs only on a VirtualService whose canary is to get requests. The first check that
// runs fills in w, and the others reuse it.
func (w *planned) onRoutes(find func(planned, context.Context) error) func(context.Context, traffic.Subject) error {
	return func(ctx context.Context, s traffic.Subject) error {
		if s.Kind != virtualServiceKind || !s.ServesCanary() {
			return nil
		}
		if w.routes == nil {
			w.Subject, w.table = s, w.table.router.read(ctx, s.Intent, s.Object, s)
			w.routes = w.table.WithCopies(w.table.Chosen())
		}
		return find(*w, ctx)
	}
}

// eachCopy calls find with each header, mirror or cookie route and the route that it was copied from, its base. It
// returns the first finding of each step, as a RouteError.
func (w planned) eachCopy(
	find func(step traffic.ManagedRoute, base weighted.Rule, copied resource.Object) error,
) error {
	var errs []error
	for _, step := range w.Routes {
		alternatives, _ := stepMatches(step) // Planning has checked them, and each copy.
		for _, base := range onlyHTTP(w.routes) {
			copies, _ := w.table.copies(base, step, alternatives, traffic.AffinityOf(w.Routes))
			if len(copies) == 0 {
				continue
			}
			// The last copy represents all: a mirror route follows its cookie routes, which differ only in the cookie.
			if err := find(step, base, copies[len(copies)-1]); err != nil {
				errs = append(errs, &traffic.RouteError{Route: step.Name, Err: err})
				break
			}
		}
	}
	return errors.Join(errs...)
}
