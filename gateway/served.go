package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

func (r *router) findMissingPort(ctx context.Context, s traffic.Subject) error {
	t := r.read(s.Intent, s.Object)
	return t.FindMissingPort(ctx, t.Chosen(), s)
}

// findOtherProtocol finds a canary or experiment Service whose appProtocol differs from stable's.
func (r *router) findOtherProtocol(ctx context.Context, s traffic.Subject) error {
	if s.Kind != httpRouteKind || s.Intent.AtRest() && len(s.Routes) == 0 {
		return nil
	}
	t := r.read(s.Intent, s.Object)
	var errs []error
	for _, rule := range t.Chosen() {
		stable, err := t.PortOf(ctx, rule.Find(traffic.Stable), s)
		if err != nil {
			return err
		}
		for _, backend := range rule.Backends {
			if backend.Role != traffic.Experimental && backend.Role != traffic.Canary {
				continue
			}
			port, err := t.PortOf(ctx, backend, s)
			if err == nil && port.Target != "" && stable.Target != "" && protocolOf(port) != protocolOf(stable) {
				err = s.Intent.Ref(service.Kind, backend.Service.Name).
					Errorf("its port %s has appProtocol %q, and that of %s has %q",
						port, port.AppProtocol, t.NameOf(traffic.Stable), stable.AppProtocol).
					WithHint("give both the same, or the Gateway speaks another protocol to its pods")
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func protocolOf(port service.Port) string { return cmp.Or(strings.ToLower(port.AppProtocol), "http") }

// findShadowedRule finds a weighted rule whose requests all go to rules that are not weighted. It only warns unless
// that is certain of every weighted rule.
func (r *router) findShadowedRule(ctx context.Context, s traffic.Subject) error {
	if !hasMatches(s.Kind) || s.Intent.AtRest() {
		return nil
	}
	siblings, err := r.siblingRoutes(ctx, s, nil, competes)
	own := placeMatches(s.Object, nil)
	rules := r.read(s.Intent, s.Object).Chosen()
	others := slices.DeleteFunc(slices.Concat(own, siblings), func(m *placedMatch) bool {
		alone := traffic.Object{Ref: m.route.Ref, Doc: resource.With(nil, []any{m.rule.Doc}, rulesPath...)}
		return len(r.configOf(m.route.Ref)) > 0 && r.read(s.Intent, alone).Rules[0].HoldsBoth()
	})
	host := virtualHost{hostnames: map[*placedRoute][]string{}}
	for _, m := range slices.Concat(own, others) {
		host.hostnames[m.route] = hostnamesOf(m.route.doc)
	}
	proxies, _ := proxiesOf(ctx, s, s.Doc) // An unknown proxy gets only what is true of all.
	errs, certain := []error{err}, true
	for _, p := range proxies {
		// A proxy may use one of several orders, so a match wins only if it loses in none.
		wins := precedence(func(a, b *placedMatch) bool {
			loses := func(order proxy.Order) bool { return host.precedence(order)(b, a) }
			return !slices.ContainsFunc(slices.Concat(p.Ranking.Is.Orders, p.Ranking.Is.Optional), loses)
		})
		surely := precedence(func(a, b *placedMatch) bool { return wins(a, b) && winsEverywhere(a, b) })
		for _, rule := range rules {
			certain = certain && surely.shadowOf(rule, own, others) != nil
			if winner := wins.shadowOf(rule, own, others); winner != nil {
				errs = append(errs, s.Errorf("%s gets no request, as %s takes them all", rule, winner.describe(s.Ref)).
					WithHint("remove that rule, or list stable and canary there"))
			}
		}
	}
	return traffic.WarnUnless(certain, errs...)
}

// winsEverywhere reports whether a comes before b on each of b's hostnames and listeners.
// Proxies differ in how they rank two regexes, and a listener may not admit another namespace.
func winsEverywhere(a, b *placedMatch) bool {
	first, second := a.match[field{part: path}], b.match[field{part: path}]
	if first != second && first.Type == stringmatch.Regex && second.Type == stringmatch.Regex {
		return false
	}
	lacksParent := slices.ContainsFunc(parentsOf(b.route.doc), func(p parent) bool {
		return !slices.Contains(parentsOf(a.route.doc), p)
	})
	return a.route == b.route || virtualHost{}.precedence(proxy.RegexLast)(a, b) && a.route.created != inManifest &&
		a.route.Namespace == b.route.Namespace && !lacksParent &&
		sets.New(hostnamesOf(a.route.doc)...).HasAll(hostnamesOf(b.route.doc)...)
}

// shadowOf returns one of the matches that together take all of a rule's requests, or nil.
func (wins precedence) shadowOf(rule weighted.Rule, own, others []*placedMatch) (winner *placedMatch) {
	for _, m := range own {
		if m.rule.Index != rule.Index {
			continue
		}
		i := slices.IndexFunc(others, func(other *placedMatch) bool { return wins(other, m) && other.covers(m.match, nil) })
		if i < 0 {
			return nil
		}
		winner = others[i]
	}
	return winner
}

func (r *router) findSessionPersistence(_ context.Context, s traffic.Subject) error {
	for _, rule := range r.read(s.Intent, s.Object).Chosen() {
		if rule.Doc["sessionPersistence"] != nil {
			return s.Errorf("%s has sessionPersistence, which can keep a client on its backend whatever the weights", rule).
				WithHint("remove it, or expect such clients to stay on the canary until its pods are gone")
		}
	}
	return nil
}

// findNoParent finds a route without parentRefs. It only warns between updates, if the route has a status, or if
// another route may delegate to it, as on kgateway, where a route can be the backend of another.
func findNoParent(ctx context.Context, s traffic.Subject) error {
	if len(parentsOf(s.Doc)) > 0 || resource.String(s.Doc, "spec", "useDefaultGateways") == "All" {
		return nil
	}
	found := s.Errorf("it has no parentRefs, so no Gateway serves it").WithHint("add one")
	if !s.ServesCanary() || len(statusesOf(s.Doc)) > 0 {
		return traffic.WarnUnless(false, found)
	}
	routes, err := traffic.ListWidely(ctx, s, s.Kind, s.Namespace)
	return traffic.WarnUnless(err == nil && !slices.ContainsFunc(routes, delegates), found, err)
}

func delegates(route resource.Object) bool {
	return slices.ContainsFunc(resource.List(route, rulesPath...), func(rule any) bool {
		return slices.ContainsFunc(resource.List(rule, "backendRefs"), func(backend any) bool {
			return resource.String(backend, "kind") == httpRouteKind.Name
		})
	})
}

func findUnderscore(ctx context.Context, s traffic.Subject) error {
	var headers []string
	for _, route := range s.Routes {
		for _, header := range route.Headers {
			headers = append(headers, header.HeaderName)
		}
	}
	return checks.FindUnderscore(s.Intent.Rollout(), headers, func() []proxy.Proxy {
		proxies, _ := proxiesOf(ctx, s, s.Doc) // An unknown proxy gets only what is true of all.
		return proxies
	})
}
