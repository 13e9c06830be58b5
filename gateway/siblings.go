package gateway

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// findTakenRequests finds each step whose rules would take requests that a sibling of their base serves now.
func (r *router) findTakenRequests(ctx context.Context, s traffic.Subject) error {
	siblings, listErr := r.siblingRoutes(ctx, s, s.Routes)
	if errors.Is(listErr, traffic.ErrTransient) {
		return listErr
	}
	copies, err := r.read(s.Intent, s.Object).copyRules(s.Routes)
	taken := takenRequests(s.Object, copies, siblings)
	for _, step := range slices.Sorted(maps.Keys(taken)) {
		err = errors.Join(err, &traffic.RouteError{Route: step, Err: taken[step]})
	}
	return errors.Join(listErr, err)
}

// siblingRoutes returns the matches of the other routes that serve the same hostname on the same listener.
// Where the whole cluster may not be listed it looks in the route's namespace.
func (r *router) siblingRoutes(
	ctx context.Context, s traffic.Subject, steps []traffic.ManagedRoute,
) ([]*placedMatch, error) {
	routes, err := traffic.ListWidely(ctx, s, s.Kind, s.Namespace)
	var matches []*placedMatch
	for _, route := range routes {
		sibling := traffic.Object{Ref: traffic.RefOf(s.Kind, route), Doc: route}
		if sibling.Ref == s.Ref || !competes(s.Doc, route) {
			continue
		}
		var copies []managedRule
		if sibling.Namespace == s.Namespace && len(r.configOf(sibling.Ref)) > 0 {
			// The same steps give it rules too, whether or not they are written yet.
			sibling.Doc = r.read(s.Intent, sibling).withoutManagedRules()
			copies, _ = r.read(s.Intent, sibling).copyRules(steps) // Its own plan reports an error.
		}
		matches = append(matches, placeMatches(sibling, copies)...)
	}
	return matches, err
}

func (t table) withoutManagedRules() resource.Object {
	var kept []any
	for _, rule := range t.Rules {
		_, setsCookie := managedRules.CookieBackend(rule)
		if t.stepOf(rule) == "" && (!setsCookie || !isCookieRule(rule.Doc)) {
			kept = append(kept, rule.Doc)
		}
	}
	return resource.With(t.Doc, kept, rulesPath...)
}

func hostsOf(route resource.Object) sets.Set[string] {
	hosts := resource.List(route, "spec", "hostnames")
	return sets.New(lists.Map(hosts, func(host any) string { return resource.String(host) })...)
}

// competes reports whether the matches of two routes decide between them. Otherwise their hostnames do.
func competes(a, b resource.Object) bool {
	ours, theirs := hostsOf(a), hostsOf(b)
	if len(ours)+len(theirs) > 0 && len(ours.Intersection(theirs)) == 0 {
		return false
	}
	// A mesh route applies to the callers in its own namespace, or to all if it is in the Service's.
	together := resource.String(a, "metadata", "namespace") == resource.String(b, "metadata", "namespace")
	return slices.ContainsFunc(parentsOf(a), func(p parent) bool {
		return (together || !p.isMesh()) && slices.ContainsFunc(parentsOf(b), p.overlaps)
	})
}

// placeMatches returns the matches that a route has with these copies. Other Rollouts'
// managed rules are left out: their requests belong to the rules that they were copied from.
func placeMatches(obj traffic.Object, copies []managedRule) []*placedMatch {
	created := cmp.Or(resource.String(obj.Doc, "metadata", "creationTimestamp"), inManifest)
	route := &placedRoute{Ref: obj.Ref, doc: obj.Doc, created: created}
	var matches []*placedMatch
	rules := rulesOf(obj)
	own := make([][]*placedMatch, len(rules))
	addCopy := func(c managedRule) {
		for _, m := range c.matches {
			matches = append(matches, &placedMatch{
				match: m.match, route: route, rule: c.base, place: route.rules, step: &c.step, base: own[c.base.Index][m.from],
			})
		}
		route.rules++
	}
	for i, rule := range rules {
		for _, doc := range matchesOf(rule.Doc) {
			own[i] = append(own[i], &placedMatch{match: parseMatch(obj.Kind, doc), route: route, rule: rule})
		}
		for _, c := range copies {
			if c.base.Index == i && c.tiesWithBase(obj.Kind) {
				addCopy(c)
			}
		}
		for _, m := range own[i] {
			m.place = route.rules
		}
		route.rules++
		if !rule.Foreign {
			matches = append(matches, own[i]...)
		}
	}
	for _, c := range copies {
		if !c.tiesWithBase(obj.Kind) {
			addCopy(c)
		}
	}
	return matches
}

// takenRequests gives the first case of each step.
func takenRequests(obj traffic.Object, copies []managedRule, siblings []*placedMatch) map[string]error {
	taken := map[string]error{}
	own := placeMatches(obj, copies)
	all := slices.Concat(own, siblings)
	for _, wins := range precedencesOf(obj.Doc) {
		for _, managed := range own {
			if managed.step == nil || taken[managed.step.Name] != nil {
				continue
			}
			if i := slices.IndexFunc(all, func(s *placedMatch) bool { return wins.takes(managed, s, all) }); i >= 0 {
				taken[managed.step.Name] = obj.Errorf("%s on %s would take requests from %s, which it outranks",
					managed.step.Step(), managed.rule, all[i].describe(obj.Ref)).
					WithHint("give that rule a match that outranks both, such as its own with the step's added, or change the step")
			}
		}
	}
	return taken
}

// takes reports whether some request would go to a managed rule that goes to a sibling without it.
func (wins precedence) takes(managed, sibling *placedMatch, all []*placedMatch) bool {
	isBases := func(m *placedMatch) bool { return m.route == managed.route && m.rule.Index == managed.rule.Index }
	if sibling.step != nil || isBases(sibling) || !wins(sibling, managed.base) || !wins(managed, sibling) {
		return false
	}
	if _, err := managed.and(sibling.match); errors.Is(err, stringmatch.ErrDisjoint) {
		return false
	}
	// A third match may take all of their common requests: from both, or as the base's from the sibling.
	return !slices.ContainsFunc(all, func(third *placedMatch) bool {
		if isBases(third) {
			return third.step == nil && wins(third, sibling) && third.covers(managed.match, sibling.match)
		}
		return wins(third, managed) && third.covers(managed.match, sibling.match)
	})
}
