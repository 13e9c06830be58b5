package istio

import (
	"errors"
	"maps"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// maxCookieWeight keeps the sum of a route's weights far from Envoy's limit.
const maxCookieWeight = 1_000_000

var addedHeaders = []string{"headers", "response", "add"}

// cookieRoutes copies a weighted route, or a mirror route, for each cookie rule.
func cookieRoutes(route weighted.Rule, split *affinity.Split) ([]resource.Object, error) {
	if slices.ContainsFunc(blocksOf(route.Doc), func(block any) bool {
		return resource.Folded(resource.Get(block, "headers"), "cookie") != nil
	}) {
		return nil, errors.New("it has a condition on the Cookie header, and one match cannot hold two")
	}
	items := resource.List(withCookies(route, split), "route")
	var copies []resource.Object
	for _, rule := range split.Rules() {
		cookie := stepMatch{headers: map[string]stringmatch.Match{"cookie": stringmatch.Regex.Is(rule.Pattern)}}
		var match []any
		for _, block := range blocksOf(route.Doc) {
			narrowed, _ := cookie.narrow(resource.Map(block), true) // The block says nothing of cookies.
			match = append(match, narrowed)
		}
		copied := maps.Clone(route.Doc)
		copied["name"], copied["match"] = rule.Name, match
		copied["route"] = traffic.CookieDestinations(items, route.Destinations(), rule, maxCookieWeight)
		copies = append(copies, copied)
	}
	return copies, nil
}

// setCookies has each of the Rollout's destinations in a route add the cookie of stable or the canary to the response.
func setCookies(want *merge.Want, route weighted.Rule, split *affinity.Split) {
	for i, side := range traffic.Sides(route.Destinations()) {
		if side == "" {
			continue
		}
		// The headers are a map. If the user already adds a Set-Cookie, ours needs a key in another case.
		name := "Set-Cookie"
		for _, other := range []string{"set-cookie", "SET-COOKIE"} {
			if resource.Map(route.Backends[i].Doc, addedHeaders...)[name] != nil {
				name = other
			}
		}
		want.In("route", route.Backends[i].Key).In(addedHeaders...).In(name).Set(split.SetCookie(side))
	}
}

// withCookies returns a route as setCookies leaves it.
func withCookies(route weighted.Rule, split *affinity.Split) resource.Object {
	var want merge.Want
	setCookies(&want, route, split)
	merged, _ := merge.Merge(route.Doc, nil, &want, managedList.Item) // The base route's merge meets the same error.
	return merged
}

// cookieHeaders returns the cookies of sessionAffinity that a destination sets.
func cookieHeaders(item any) (cookies []weighted.Cookie) {
	for name, header := range resource.Map(item, addedHeaders...) {
		if value := resource.String(header); affinity.IsOwn(value) {
			cookies = append(cookies, weighted.Cookie{Value: value, Path: append(slices.Clip(addedHeaders), name)})
		}
	}
	return cookies
}

func isCookieRoute(route any) bool {
	return slices.ContainsFunc(resource.List(route, "match"), func(block any) bool {
		return affinity.IsOwn(resource.String(block, "headers", "cookie", "regex"))
	})
}
