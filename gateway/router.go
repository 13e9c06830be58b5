package gateway

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const routerName = "gatewayAPI"

type router struct {
	traffic.RouteFinder
	// namespace is empty for the Rollout's own.
	namespace string
	// routes are those that the config names, and selected those that its selectors match.
	routes, selected []namedRoute
	selectors        []selector
	// label is zero when it is disabled, and verificationTimeout when it is not given.
	label               label
	verificationTimeout time.Duration
	disableVerification bool
}

type namedRoute struct {
	kind *traffic.Kind
	routeConfig
}

type selector struct {
	traffic.Selector
	ruleName string
}

func (*router) Name() string { return routerName }

func (*router) NameRemedy() string { return "correct inProgressLabelKey or inProgressLabelValue" }

func (r *router) Targets(key types.NamespacedName) []traffic.Target {
	var targets []traffic.Target
	for _, route := range slices.Concat(r.routes, r.selected) {
		ref := traffic.Ref{Kind: route.kind, Namespace: cmp.Or(r.namespace, key.Namespace), Name: route.Name}
		targets = lists.AppendNew(targets, traffic.Target{Ref: ref})
	}
	return targets
}

func (r *router) Selectors(key types.NamespacedName) []traffic.Selector {
	return lists.Map(r.selectors, func(s selector) traffic.Selector {
		return traffic.Selector{Kind: s.Kind, Namespace: cmp.Or(r.namespace, key.Namespace), Labels: s.Labels}
	})
}

func (r *router) WithSelected(selected []traffic.Ref) traffic.Router {
	with := *r
	with.selected = nil
	for _, s := range r.selectors {
		for _, ref := range selected {
			if ref.Kind == s.Kind {
				with.selected = append(with.selected, namedRoute{ref.Kind, routeConfig{Name: ref.Name, RuleName: s.ruleName}})
			}
		}
	}
	return &with
}

// configOf returns the config's items for one route. Selectors count only if no item names the route.
func (r *router) configOf(ref traffic.Ref) routeConfigs {
	isAbout := func(route namedRoute) bool { return route.kind == ref.Kind && route.Name == ref.Name }
	if named := lists.Filter(r.routes, isAbout); named != nil {
		return named
	}
	return lists.Filter(r.selected, isAbout)
}

// routeConfigs are the items that name one route.
type routeConfigs []namedRoute

// forStep returns the items that a header or mirror step, or sessionAffinity, applies to.
func (c routeConfigs) forStep(step traffic.ManagedRoute) routeConfigs {
	return lists.Filter(c, func(route namedRoute) bool { return !isHeaderStep(step) || route.UseHeaderRoutes })
}

// hasRuleName reports whether some item has this ruleName. An item with the empty one applies to every rule.
func (c routeConfigs) hasRuleName(ruleName string) bool {
	return slices.ContainsFunc(c, func(route namedRoute) bool { return route.RuleName == ruleName })
}

// Refuses rejects header and mirror steps if the config has only TCP and TLS routes, and header steps if it lets no
// route take them.
func (r *router) Refuses(in *traffic.Intent) map[string]string {
	canMatch := slices.ContainsFunc(r.routes, func(route namedRoute) bool { return hasMatches(route.kind) }) ||
		slices.ContainsFunc(r.selectors, func(s selector) bool { return hasMatches(s.Kind) })
	if !canMatch {
		return traffic.Refuse(in.Routes, "a TCPRoute or TLSRoute cannot match requests")
	}
	if r.SeveralHeaders() == traffic.NoHeaderRoutes {
		return traffic.Refuse(lists.Filter(in.Routes, isHeaderStep),
			"no route is listed under httpRoutes or grpcRoutes with useHeaderRoutes: true")
	}
	return nil
}

func isHeaderStep(step traffic.ManagedRoute) bool { return len(step.Mirror) == 0 && !step.IsAffinity() }

func (r *router) SeveralHeaders() traffic.HeaderMeaning {
	if slices.ContainsFunc(r.routes,
		func(route namedRoute) bool { return route.UseHeaderRoutes && hasMatches(route.kind) }) {
		return traffic.AllHeaders
	}
	return traffic.NoHeaderRoutes
}
