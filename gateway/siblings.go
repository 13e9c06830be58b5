package gateway

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// findTakenRequests finds each step whose copies would take requests that another rule serves now. Gateway API prefers
// more headers, so a copy can outrank a rule that its base does not. It only warns if that depends on one of the
// proxy's optional orders, or on a listener that cannot be read.
func (r *router) findTakenRequests(ctx context.Context, s traffic.Subject) error {
	proxies, unread := proxiesOf(ctx, s, s.Doc)
	sharesPorts := slices.ContainsFunc(proxies, func(p proxy.Proxy) bool { return p.Ranking.Is.SharesPorts })
	siblings, listErr := r.siblingRoutes(ctx, s, s.Routes, func(a, b resource.Object) bool {
		isShared := func(p parent) bool { return slices.ContainsFunc(parentsOf(b), p.isSame) }
		return len(commonHostnames(hostnamesOf(a), hostnamesOf(b))) > 0 &&
			(sharesPorts || slices.ContainsFunc(parentsOf(a), isShared))
	})
	copies, err := r.read(s.Intent, s.Object).copyRules(s.Routes)
	own := placeMatches(s.Object, copies)
	if len(own) == 0 || errors.Is(listErr, traffic.ErrTransient) {
		return listErr
	}
	routes := slices.Compact(lists.Map(siblings, func(m *placedMatch) *placedRoute { return m.route }))
	hosts, hostErr := virtualHostsOf(ctx, s, own[0].route, routes, sharesPorts)

	// Each step gets one finding, and a certain one is preferred.
	certain, uncertain := map[string]error{}, map[string]error{}
	for _, host := range hosts {
		all := slices.Concat(own, lists.Filter(siblings, func(m *placedMatch) bool {
			// A sibling that repeats one of our matches must be on another hostname, or one of the two would be unused.
			repeats := func(o *placedMatch) bool { return maps.Equal(o.match, m.match) }
			return host.hostnames[m.route] != nil && (!host.guessed || !slices.ContainsFunc(own, repeats))
		}))
		isJoined := func(route *placedRoute) bool { return host.joins(own[0].route, route) }
		for _, p := range proxies {
			for _, order := range slices.Concat(p.Ranking.Is.Orders, p.Ranking.Is.Optional) {
				found, note := certain, ""
				switch {
				case host.guessed:
					found, note = uncertain, "That is so if the listener's hostname is "+host.name
				case slices.Contains(p.Ranking.Is.Optional, order):
					found, note = uncertain, p.Ranking.Note
				case !p.Known(), order == proxy.HeadersFirst, order == proxy.ByHostname && slices.ContainsFunc(routes, isJoined):
					note = p.Ranking.Note
				}
				host.precedenceChange(order).findTaken(own, all, note, found)
				if order == proxy.Score {
					host.precedenceChange(order).findRaised(own, all, note, found)
				}
			}
		}
	}
	errs := []error{unread, listErr, hostErr, err}
	for _, step := range s.Routes {
		if found := cmp.Or(certain[step.Name], uncertain[step.Name]); found != nil {
			errs = append(errs, traffic.WarnUnless(certain[step.Name] != nil, &traffic.RouteError{Route: step.Name, Err: found}))
		}
	}
	return errors.Join(errs...)
}

// siblingRoutes returns the matches of the other routes that related accepts. If the whole cluster may not be listed,
// it lists the route's namespace.
func (r *router) siblingRoutes(
	ctx context.Context, s traffic.Subject, steps []traffic.ManagedRoute, related func(a, b resource.Object) bool,
) ([]*placedMatch, error) {
	routes, err := traffic.ListWidely(ctx, s, s.Kind, s.Namespace)
	var matches []*placedMatch
	for _, route := range routes {
		sibling := traffic.Object{Ref: traffic.RefOf(s.Kind, route), Doc: route}
		if sibling.Ref == s.Ref || !related(s.Doc, route) {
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

// withoutManagedRules returns the route without the Rollout's header, mirror and cookie rules.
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

// competes reports whether two routes name one hostname and listener, so that only their matches decide between them.
func competes(a, b resource.Object) bool {
	if !sets.New(hostnamesOf(a)...).HasAny(hostnamesOf(b)...) {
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
	rules := rulesOf(obj)
	route := &placedRoute{Ref: obj.Ref, doc: obj.Doc, created: createdAt(obj.Doc), ownRules: len(rules)}
	var matches []*placedMatch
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

// precedenceChange is the precedence without the copies and with them. They differ where the number of rules counts.
type precedenceChange struct{ before, after precedence }

func (h virtualHost) precedenceChange(order proxy.Order) precedenceChange {
	before := h
	before.beforeCopies = true
	return precedenceChange{before: before.precedence(order), after: h.precedence(order)}
}

// findTaken finds copies that take another rule's requests. It adds one error to found for each step that has none.
func (c precedenceChange) findTaken(own, all []*placedMatch, note string, found map[string]error) {
	const remedy = "give that rule a match that outranks both, such as its own with the step's added, or change the step"
	for _, managed := range own {
		if managed.step == nil || found[managed.step.Name] != nil {
			continue
		}
		if sibling, ok := lists.Find(all, func(s *placedMatch) bool { return c.takes(managed, s, all) }); ok {
			found[managed.step.Name] = managed.route.Errorf("%s on %s would take requests from %s, which it outranks",
				managed.step.Step(), managed.rule, sibling.describe(managed.route.Ref)).WithHint("%s", withNote(remedy, note))
		}
	}
}

// findRaised finds a rule of the user's that the copies raise above another route's, since Traefik adds to a rule's
// priority for each rule after it. It reports that for the last step.
func (c precedenceChange) findRaised(own, all []*placedMatch, note string, found map[string]error) {
	var last *traffic.ManagedRoute
	for _, m := range own {
		last = cmp.Or(m.step, last)
	}
	for _, raised := range own {
		if last == nil || found[last.Name] != nil || raised.step != nil {
			continue
		}
		loses := func(s *placedMatch) bool { return s.route != raised.route && c.takes(raised, s, all) }
		if sibling, ok := lists.Find(all, loses); ok {
			found[last.Name] = raised.route.Errorf("with the rules of %s, %s would take requests from %s, as each rule ranks "+
				"higher for every one after it", last.Step(), raised.rule, sibling.describe(raised.route.Ref)).
				WithHint("%s", withNote("move that rule to a route of its own, or narrow its match", note))
		}
	}
}

// takes reports whether m may get a request that, without the copies, may go to the sibling.
func (c precedenceChange) takes(m, sibling *placedMatch, all []*placedMatch) bool {
	isOfBase := func(other *placedMatch) bool { return other.route == m.route && other.rule.Index == m.rule.Index }
	if sibling.step != nil || isOfBase(sibling) || c.before(cmp.Or(m.base, m), sibling) || c.after(sibling, m) {
		return false
	}
	if _, err := m.and(sibling.match); errors.Is(err, stringmatch.ErrDisjoint) {
		return false
	}
	// No request moves if a third match covers all that the two share, and either outranks m, or belongs to the base and
	// outranked the sibling before.
	return !slices.ContainsFunc(all, func(third *placedMatch) bool {
		if isOfBase(third) {
			return third.step == nil && c.before(third, sibling) && third.covers(m.match, sibling.match)
		}
		// A listener's allowedRoutes may not admit any other namespace than these two.
		isAdmitted := third.route.Namespace == m.route.Namespace || third.route.Namespace == sibling.route.Namespace
		return isAdmitted && c.after(third, m) && third.covers(m.match, sibling.match)
	})
}
