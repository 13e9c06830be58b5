package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// findUnsupportedAffinity finds a controller that cannot set the cookie, and a rule that another Rollout weights too.
func (r *router) findUnsupportedAffinity(ctx context.Context, s traffic.Subject) error {
	var err error
	proxies, readErr := proxiesOf(ctx, s, s.Doc)
	for _, p := range proxies {
		if p.Cookies.Is != proxy.Yes {
			err = s.Errorf("%s has no filters on backendRefs, so %s would break the route",
				p.Name, traffic.AffinityRoute).WithHint("remove the key, or use another Gateway")
		}
	}
	for _, rule := range r.read(s.Intent, s.Object).Chosen() {
		err = errors.Join(err, s.SharedWith(rule.String(), identities(resource.List(rule.Doc, "backendRefs"))))
	}
	if err != nil {
		return &traffic.RouteError{Route: traffic.AffinityRoute, Err: err}
	}
	return readErr
}

// findLostCookie finds a reason why the cookie of sessionAffinity would not reach the client, or not come back.
func (r *router) findLostCookie(ctx context.Context, s traffic.Subject) error {
	for _, rule := range r.read(s.Intent, s.Object).Chosen() {
		if namesSetCookie(modifierOf(rule.Doc), "set", "remove") {
			return s.Errorf("%s sets or removes %s, which drops the cookie of %s", rule, setCookie, traffic.AffinityRoute).
				WithHint("use add for a cookie of your own")
		}
		pathOf := func(doc resource.Object) stringmatch.Match { return parseMatch(s.Kind, doc)[field{part: path}] }
		paths := lists.Map(matchesOf(rule.Doc), pathOf)
		if err := s.FindUncovered(rule.String(), resource.List(s.Doc, "spec", "hostnames"), paths); err != nil {
			return err
		}
	}
	siblings, err := r.siblingRoutes(ctx, s, nil, competes)
	for _, sibling := range siblings {
		if len(r.configOf(sibling.route.Ref)) == 0 || sibling.route.Namespace != s.Namespace {
			err = cmp.Or(err, s.FindCookieIn(sibling.route.Ref, sibling.match[cookieField].Value))
		}
	}
	return errors.Join(cmp.Or(s.FindSharedCookie(), err), r.findSharedFilters(ctx, s))
}

// findSharedFilters finds a rule that is not weighted and names a Service of the Rollout,
// where a proxy gives all backendRefs for one Service and port the filters of the last.
func (r *router) findSharedFilters(ctx context.Context, s traffic.Subject) error {
	proxies, _ := proxiesOf(ctx, s, s.Doc) // findUnsupportedAffinity reports a failed read.
	p, mixes := lists.Find(proxies, func(p proxy.Proxy) bool { return p.MixesFilters.Is })
	if !mixes {
		return nil
	}
	routes, err := traffic.ListWidely(ctx, s, httpRouteKind, s.Namespace)
	for _, route := range routes {
		other := traffic.Object{Ref: traffic.RefOf(httpRouteKind, route), Doc: route}
		other.Doc = r.read(s.Intent, other).withoutManagedRules()
		t := r.read(s.Intent, other)
		for _, rule := range t.Rules {
			if rule.HoldsEither() && !slices.ContainsFunc(t.Chosen(), rule.Is) {
				return s.Errorf("%s of %s names a Service of the Rollout, and %s may mix up their cookies",
					rule, other.Ref, p.Name).
					WithHint("%s", withNote("give that rule a Service of its own, or upgrade and ignore this check",
						p.MixesFilters.Note))
			}
		}
	}
	return err
}
