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
			Summary: "In a delegate, a mirror route would replace the mirror that its base inherits from the root.",
		},
		checks.AffinityUnsupported.On("istio-affinity-unsupported", w.onRoutes(planned.findSharedRoute)),
		checks.CookieLost.On("istio-affinity-cookie-lost", w.onRoutes(planned.findLostCookie)),
		{
			ID: "istio-delegate-conflict", Severity: traffic.Refusal, StopsPromotion: true,
			Find: w.onRoutes(planned.findDroppedRoute),
			Summary: "Istio drops a header or mirror route of a delegate, or all of its weighted routes, because the match " +
				"conflicts with the root's. It is a warning if another root serves the route, or another weighted route " +
				"is left.",
		},
		{
			ID: "istio-delegate-without-root", Severity: traffic.Refusal, StopsPromotion: true,
			Find: w.onRoutes(planned.findMissingRoot),
			Summary: "A VirtualService has no hosts, and no other delegates to it, so Istio serves none of its routes. " +
				"With files, give the root too, or give `lint` the flag `--ignore-missing`.",
		},
		checks.Shadowed.On("istio-shadowed-route", w.onRoutes(planned.findShadowedRoute)),
		{
			ID: "istio-short-host", Severity: traffic.Refusal, Find: w.onRoutes(planned.findShortHost),
			Summary: "A host is written `web.shop` or `web.shop.svc`, and no ServiceEntry has that name. Istio expands only " +
				"names without a dot, so it would answer 503. It is a warning where the cluster's ServiceEntries may " +
				"not be listed.",
		},
		checks.OtherProtocol.On("istio-port-protocol", w.onRoutes(planned.findOtherProtocol)),
		{
			ID: "istio-subset-selects-no-pod", Severity: traffic.Refusal, Find: w.onRoutes(planned.findSubsetWithoutPods),
			Summary: "The stable or canary subset can have no endpoint, so its share would be answered with 503. Its host " +
				"is pinned to another revision, as the `stableService` is, or it or its host asks for a label that the pod " +
				"template and its `stableMetadata` or `canaryMetadata` lack. Labels that Istio adds itself, such as " +
				"`topology.kubernetes.io/zone`, pass. It is a warning if only the pods of the stable ReplicaSet lack the " +
				"label, or if no DestinationRule of the namespace has the subset.",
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

// onRoutes makes a check that runs only on a VirtualService whose canary is to get requests.
// The first to run fills in w.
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

// eachCopy calls find with each header or mirror route and its base. A finding is about that route.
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
			// A mirror route comes after its cookie routes, and cookie routes differ only in their cookies.
			if err := find(step, base, copies[len(copies)-1]); err != nil {
				errs = append(errs, &traffic.RouteError{Route: step.Name, Err: err})
				break
			}
		}
	}
	return errors.Join(errs...)
}
