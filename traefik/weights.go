package traefik

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

var format = &weighted.Format{
	RuleWord: "route", BackendWord: "service", AddHint: "list the stable Service there, and no other of the Rollout's",
	DefaultWeight: 1, MaxWeight: math.MaxInt32,
}

func (r *router) Weights(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	if obj.Kind == routeKind && len(r.services) > 0 {
		t := r.readTable(ctx, in, obj, read)
		isWeighted := func(rule weighted.Rule) bool { return rule.HoldsBoth() || rule.Has(traffic.Retired) }
		if !slices.ContainsFunc(t.Rules, isWeighted) {
			return traffic.Desired{}, r.checkBases(t) // The IngressRoute is named only for header routes.
		}
	}
	served, empty := withEndpoints(ctx, in, read)
	desired, err := r.readTable(ctx, served, obj, read).Weights(ctx, read)
	if served.Weight < in.Weight && desired.Direction != traffic.Decrease && !in.Aborting {
		return desired, cmp.Or(err, empty[0]) // The step must not pass at a weight that is not served.
	}
	desired.Warnings = append(desired.Warnings, empty...)
	return desired, err
}

func (r *router) Drain(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	return r.readTable(ctx, in, obj, read).Drain(ctx, read)
}

// withEndpoints returns the intent without the weight of each Service that is gone or has no ready endpoint, which
// leaves that to stable. empty has an error for each such Service, the canary's first.
func withEndpoints(ctx context.Context, in *traffic.Intent, read traffic.Reader) (_ *traffic.Intent, empty []error) {
	isEmpty := func(name string) bool {
		if _, err := read.Get(ctx, in.Ref(service.Kind, name)); errors.Is(err, traffic.ErrNotFound) {
			empty = append(empty, err)
			return true
		}
		endpoints, err := read.Get(ctx, in.Ref(service.EndpointsKind, name))
		if err != nil || len(service.Addresses(endpoints, "addresses")) > 0 {
			return false
		}
		empty = append(empty, in.Ref(service.Kind, name).
			Errorf("it has no ready endpoint, so it gets no weight, or Traefik would fail stable's requests too").
			WithHint("if this lasts, check its pods and its selector"))
		return true
	}
	served := *in
	if in.Weight > 0 && isEmpty(servicesOf(in).Canary) {
		served.Weight = 0
	}
	served.Experiments = lists.Filter(in.Experiments, func(e traffic.ExperimentDestination) bool {
		return !isEmpty(e.Service)
	})
	return &served, empty
}

func servicesOf(in *traffic.Intent) traffic.Pair { return cmp.Or(in.PingPong, in.Services) }

// readTable reads a TraefikService as one rule, and an IngressRoute as one rule for each route.
func (r *router) readTable(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) *weighted.Table {
	t := &weighted.Table{Object: obj, Format: format, Intent: in, Services: servicesOf(in)}
	t.NewBackend = func(
		rule weighted.Rule, name string, ports service.Ports, like service.Port,
	) (weighted.Backend, error) {
		port, err := t.ExperimentPort(name, ports, like)
		return backend(resource.With(renamed(rule.Find(traffic.Stable), name), port.Number, "port"), obj.Namespace), err
	}
	if !t.Services.Complete() {
		t.Invalid = in.Rollout().Errorf("traefik has nothing to split by").
			WithHint("set stableService and canaryService, or pingPong")
	}
	add := func(rule weighted.Rule, entries []any) {
		for i, key := range entryList.Identities(entries) {
			rule.Backends = append(rule.Backends, backend(resource.Map(entries[i]), obj.Namespace))
			rule.Backends[i].Key = key
		}
		t.Add(rule)
	}
	if obj.Kind == serviceKind {
		only := weighted.Rule{Path: entriesPath, SumKey: "weighted", Name: "weighted", Named: true}
		add(only, resource.List(obj.Doc, entriesPath...))
	}
	routes, isForeign := resource.List(obj.Doc, routesPath...), headerRoutes.Foreign(obj)
	for i, key := range routeList.Identities(routes) {
		add(weighted.Rule{
			Path: []string{"spec", "routes", key, "services"}, SumKey: key, Name: fmt.Sprintf("route %d", i+1),
			Index: i, Open: true, Foreign: isForeign(i), Doc: resource.Map(routes[i]),
		}, resource.List(routes[i], "services"))
	}
	if t.Invalid == nil && (obj.Kind == serviceKind || len(r.services) == 0) {
		t.Complete(ctx, read, func(like weighted.Backend, name string) weighted.Backend {
			return backend(renamed(like, name), obj.Namespace)
		})
	}
	return t
}

func renamed(like weighted.Backend, name string) resource.Object {
	return resource.With(like.Doc, name, "name")
}

func backend(entry resource.Object, namespace string) weighted.Backend {
	b := weighted.Backend{Claim: entryIdentity(entry), Weight: entry["weight"], Doc: entry}
	b.Key, b.Label, b.Port = b.Claim, resource.String(entry, "name"), fmt.Sprint(cmp.Or(entry["port"], ""))
	if isService(entry) {
		b.Service = types.NamespacedName{Namespace: cmp.Or(resource.String(entry, "namespace"), namespace), Name: b.Label}
	}
	return b
}

// traefikServiceEntry returns the entry by which a route leads to one of the Rollout's TraefikServices.
func (r *router) traefikServiceEntry(t *weighted.Table, rule weighted.Rule) (weighted.Backend, bool) {
	return lists.Find(rule.Backends, func(b weighted.Backend) bool {
		return resource.String(b.Doc, "kind") == serviceKind.Name && slices.Contains(r.services, b.Label) &&
			cmp.Or(resource.String(b.Doc, "namespace"), t.Namespace) == t.Namespace
	})
}

// bases returns the routes whose requests the Rollout divides, which are those that header steps copy.
func (r *router) bases(t *weighted.Table) []weighted.Rule {
	return lists.Filter(t.Rules, func(rule weighted.Rule) bool {
		_, leads := r.traefikServiceEntry(t, rule)
		return !rule.Foreign && (leads || rule.HoldsBoth())
	})
}

// checkBases fails for an IngressRoute that has nothing to do with the Rollout.
func (r *router) checkBases(t *weighted.Table) error {
	if len(r.bases(t)) > 0 {
		return nil
	}
	return t.Errorf("no route leads to %s", t.Intent.Ref(serviceKind, r.services[0])).
		WithHint("list it under a route's services with kind: TraefikService, or name another IngressRoute")
}
