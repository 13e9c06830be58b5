package traefik

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

func (r *router) Checks() []traffic.Check {
	return []traffic.Check{
		{
			ID: "traefik-sibling-route", Severity: traffic.Refusal, ProtectsOthers: true, Find: r.findTakenRequests,
			When: func(s traffic.Subject) bool { return s.Kind == routeKind && s.HasRoutes() },
			Summary: "A header route could take requests from an IngressRoute's route or an Ingress's path whose priority is " +
				"too close.",
		},
		checks.MissingPort.On("traefik-service-port", r.findMissingPort),
		service.ExperimentPortCheck("traefik"),
	}
}

func (r *router) findMissingPort(ctx context.Context, s traffic.Subject) error {
	t := r.readTable(ctx, s.Intent, s.Object, s)
	return t.FindMissingPort(ctx, t.Chosen(), s)
}

// Paths lists the routes and their Services. Any middleware counts as a possible login, since middlewares are not read.
func (r *router) Paths(ctx context.Context, in *traffic.Intent, read traffic.Reader) (paths []traffic.Path) {
	for _, target := range r.Targets(in.NamespacedName) {
		doc, _ := read.Get(ctx, target.Ref)
		t := r.readTable(ctx, in, traffic.Object{Ref: target.Ref, Doc: doc}, read)
		for _, rule := range t.Rules {
			for _, b := range rule.Backends {
				if b.Service.Namespace == in.Namespace && b.Live > 0 {
					paths = append(paths, traffic.Path{Ref: target.Ref, Name: rule.Name, Service: b.Service.Name})
				}
			}
		}
		for _, base := range lists.Filter(r.bases(t), func(rule weighted.Rule) bool { return rule.Doc != nil }) {
			access := &traffic.Access{Hosts: hostsOf(base.Doc), Prefixes: []string{""}}
			access.MayRestrict = func() bool { return strings.Contains(resource.Text(doc["spec"]), `"middlewares"`) }
			paths = append(paths, traffic.Path{Ref: target.Ref, Name: base.Name, Service: t.Services.Stable, Access: access})
		}
	}
	return paths
}

// findTakenRequests finds a route of an IngressRoute, or a path of an Ingress, that a header route could take requests
// from. HTTPRoutes are not compared: stock RBAC may not read them, and their priorities are not lengths.
func (r *router) findTakenRequests(ctx context.Context, s traffic.Subject) error {
	others, unread := traffic.ListWidely(ctx, s, routeKind, s.Namespace)
	others = lists.Filter(others, func(other resource.Object) bool {
		entryPoints := resource.List(other, "spec", "entryPoints")
		return traffic.RefOf(routeKind, other) != s.Ref && sharesEntryPoint(s.Doc, entryPoints)
	})
	ingresses, unlisted := traffic.ListWidely(ctx, s, ingress.Kind, s.Namespace)
	t := r.readTable(ctx, s.Intent, s.Object, s)
	for _, base := range r.bases(t) {
		isOwn := func(i int) bool { return i == base.Index || t.Rules[i].Foreign }
		sibling := takenRoute(s.Intent, base, s.Doc, isOwn)
		for _, other := range others {
			if name := takenRoute(s.Intent, base, other, func(int) bool { return false }); sibling == "" && name != "" {
				sibling = name + " of " + traffic.RefOf(routeKind, other).String()
			}
		}
		if sibling == "" {
			sibling = takenPath(ctx, s, base, ingresses)
		}
		if sibling == "" {
			continue
		}
		return errors.Join(lists.Map(s.Routes, func(step traffic.ManagedRoute) error {
			return &traffic.RouteError{Route: step.Name, Err: s.
				Errorf("%s on %s would have priority %d, and could take requests from %s",
					step.Step(), base, priorityAbove(base.Doc), sibling).
				WithHint("give the two routes priorities that differ by 2 or more")}
		})...)
	}
	return errors.Join(unread, unlisted)
}

// takenRoute names a route of an IngressRoute that may lose requests to the copy of a base, or returns "".
func takenRoute(in *traffic.Intent, base weighted.Rule, doc resource.Object, skip func(index int) bool) string {
	routes := resource.List(doc, routesPath...)
	for i, route := range routes {
		if !skip(i) && losesToCopy(route, base) && stepOf(in, route, routes) == "" {
			return fmt.Sprintf("route %d", i+1)
		}
	}
	return ""
}

// losesToCopy reports whether a route may lose requests to the copy of a base. The copy has its base's priority plus
// one, so it keeps the base's place among all routes but those that have one of these two numbers.
func losesToCopy(route any, base weighted.Rule) bool {
	if priority := priorityOf(route); priority != priorityOf(base.Doc) && priority != priorityAbove(base.Doc) {
		return false
	}
	match := parseMatch(route) // Traefik does not serve one that does not parse.
	return match != nil && !disjoint(parseMatch(base.Doc), match)
}

// sharesEntryPoint reports whether an IngressRoute is on one of some entry points. An empty list means all of them.
func sharesEntryPoint(doc resource.Object, theirs []any) bool {
	ours := resource.List(doc, "spec", "entryPoints")
	return len(ours) == 0 || len(theirs) == 0 ||
		slices.ContainsFunc(ours, func(name any) bool { return slices.Contains(theirs, name) })
}
