package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// weightedRules returns the Rollout's rules in a planned route.
func (r *router) weightedRules(s traffic.Subject) (backends, []rule) {
	b := backendsOf(s.Intent, s.Ref, s.Doc)
	return b, b.chosen(rulesOf(s.Object), r.configOf(s.Ref))
}

func (r *router) findMissingPort(ctx context.Context, s traffic.Subject) error {
	if !s.ServesCanary() {
		return nil
	}
	b, rules := r.weightedRules(s)
	canary, err := service.Stored(ctx, s, s.Intent.Ref(service.Kind, b.services.Canary))
	ports := service.PortsOf(canary)
	if len(ports) == 0 { // An ExternalName Service needs none.
		return err
	}
	for _, rule := range rules {
		number := resource.Int(b.find(rule.doc, traffic.Canary), "port")
		if _, found := ports.Find(strconv.FormatInt(number, 10)); !found && number > 0 {
			return s.Errorf("%s names port %d of %s, which has %s", rule, number, b.describe(traffic.Canary), ports).
				WithHint("give the Service's own port, not the container's")
		}
	}
	return nil
}

// findOtherProtocol compares each Service that is to get requests with the stable one.
func (r *router) findOtherProtocol(ctx context.Context, s traffic.Subject) error {
	if s.Kind != httpRouteKind || s.Intent.AtRest() && len(s.Routes) == 0 {
		return nil
	}
	b, rules := r.weightedRules(s)
	var errs []error
	for _, rule := range rules {
		stable, err := b.portOf(ctx, b.find(rule.doc, traffic.Stable), s)
		if err != nil {
			return err
		}
		for _, backend := range resource.List(rule.doc, "backendRefs") {
			role, _ := s.Intent.ExperimentRole(b.service(backend))
			if role != traffic.Experimental && b.role(backend) != traffic.Canary {
				continue
			}
			port, err := b.portOf(ctx, backend, s)
			if err == nil && port.Target != "" && stable.Target != "" && protocolOf(port) != protocolOf(stable) {
				err = s.Intent.Ref(service.Kind, b.service(backend)).
					Errorf("its port %s has appProtocol %q, and that of %s has %q",
						port, port.AppProtocol, b.describe(traffic.Stable), stable.AppProtocol).
					WithHint("give both the same, or the Gateway speaks another protocol to its pods")
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func protocolOf(port service.Port) string { return cmp.Or(strings.ToLower(port.AppProtocol), "http") }

// findShadowedRule finds a weighted rule all of whose requests go to rules that are not weighted.
func (r *router) findShadowedRule(ctx context.Context, s traffic.Subject) error {
	if !hasMatches(s.Kind) || s.Intent.AtRest() {
		return nil
	}
	siblings, err := r.siblingRoutes(ctx, s.Intent, s.Object, nil, s)
	own := placeMatches(s.Object, nil)
	_, rules := r.weightedRules(s)
	others := slices.DeleteFunc(slices.Concat(own, siblings), func(m *placedMatch) bool {
		return backendsOf(s.Intent, m.route.Ref, s.Doc).holdsBoth(m.rule.doc) && len(r.configOf(m.route.Ref)) > 0
	})
	errs, certain := []error{err}, true
	for _, wins := range precedencesOf(s.Doc) {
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

// winsEverywhere reports whether a comes before b on each of b's hostnames and listeners, on any Gateway.
// Each ranks regex paths as it likes, and a listener may not admit another namespace.
func winsEverywhere(a, b *placedMatch) bool {
	first, second := a.match[field{part: path}], b.match[field{part: path}]
	if first != second && (first.Type == stringmatch.Regex || second.Type == stringmatch.Regex) {
		return false
	}
	lacksParent := slices.ContainsFunc(parentsOf(b.route.doc), func(p parent) bool {
		return !slices.Contains(parentsOf(a.route.doc), p)
	})
	return a.route == b.route || bySpec(a, b) && a.route.created != inManifest && a.route.Namespace == b.route.Namespace &&
		!lacksParent && hostsOf(a.route.doc).IsSuperset(hostsOf(b.route.doc))
}

// shadowOf returns one of the matches that together take all of a rule's requests, or nil.
func (wins precedence) shadowOf(rule rule, own, others []*placedMatch) (winner *placedMatch) {
	for _, m := range own {
		if m.rule.index != rule.index {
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
	_, rules := r.weightedRules(s)
	for _, rule := range rules {
		if rule.doc["sessionPersistence"] != nil {
			return s.Errorf("%s has sessionPersistence, which can keep a client on its backend whatever the weights", rule).
				WithHint("remove it, or expect such clients to stay on the canary until its pods are gone")
		}
	}
	return nil
}

// findNoParent allows for kgateway's delegation, in which a route is the backend of another and needs no parent.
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
