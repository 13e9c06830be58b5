package gateway

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// specRank returns a match's rank by the precedence of Gateway API. Ranks compare with slices.Compare, and the greater
// wins.
func specRank(kind *traffic.Kind, m match) []int { return rankBy(proxy.RegexLast, kind, m) }

// rankBy is specRank for any order that compares the parts of a match one after the other.
func rankBy(order proxy.Order, kind *traffic.Kind, m match) []int {
	if kind == grpcRouteKind {
		return []int{len(m[field{part: grpcService}].Value), len(m[field{part: grpcMethod}].Value), m.count(header)}
	}
	types := []stringmatch.Type{stringmatch.Prefix, stringmatch.Regex, stringmatch.Exact}
	if order == proxy.RegexLast || order == proxy.ByHostname {
		types = []stringmatch.Type{stringmatch.Regex, stringmatch.Prefix, stringmatch.Exact}
	}
	urlPath, methods := m[field{part: path}], m.count(httpMethod)
	class, length := slices.Index(types, urlPath.Type), len(urlPath.Value)
	switch {
	case order == proxy.ByHostname && urlPath.Type == stringmatch.Prefix:
		length = len(strings.TrimSuffix(urlPath.Value, "/"))
	case order == proxy.RegexUnranked && urlPath.Type == stringmatch.Regex:
		length = 0
	case order == proxy.MethodAsHeader:
		return []int{
			class, length, methods + m.count(header), methods + m.countExact(header),
			m.count(queryParam), m.countExact(queryParam),
		}
	}
	return []int{class, length, methods, m.count(header), m.count(queryParam)}
}

// score returns Traefik's priority of a match, before its hostname and the position of its rule are added. A header
// counts as much as one character of the path.
func score(kind *traffic.Kind, m match) int {
	if kind == grpcRouteKind {
		return ruleLength(m)
	}
	priority := 1000*m.count(httpMethod) + 100*m.count(header) + 10*m.count(queryParam)
	switch urlPath := m[field{part: path}]; {
	case urlPath.Type == stringmatch.Exact:
		return priority + 100_000
	case urlPath == stringmatch.Prefix.Is("/"):
		return priority + 1
	default:
		return priority + 10_000 + 100*len(urlPath.Value)
	}
}

// ruleLength returns the length of a gRPC match in Traefik's rule language, which is its priority there.
func ruleLength(m match) int {
	length := len(`PathPrefix("/")`)
	if m.count(grpcService)+m.count(grpcMethod) > 0 {
		const anyName = "[^/]+"
		length = len(`PathRegexp("//")`) +
			len(cmp.Or(m[field{part: grpcService}].Value, anyName)) + len(cmp.Or(m[field{part: grpcMethod}].Value, anyName))
	}
	for f, condition := range m {
		if f.part != header {
			continue
		}
		length += len(` && Header("","")`) + len(f.name) + len(condition.Value)
		if condition.Type != stringmatch.Exact {
			length += len("Regexp")
		}
	}
	return length
}

// placedMatch is a match with all that decides its precedence.
type placedMatch struct {
	match
	route *placedRoute
	// rule is the match's own, or for a managed rule its base. place is its rule's index once the copies are added.
	rule  weighted.Rule
	place int
	// step is set for a match of a managed rule, and base is the match that it narrows.
	step *traffic.ManagedRoute
	base *placedMatch
}

// describe names the match's rule in a message about a route.
func (m *placedMatch) describe(about traffic.Ref) string {
	if m.route.Ref == about {
		return m.rule.String()
	}
	return m.rule.String() + " of " + m.route.String()
}

// inManifest is the creation time of a route that is not stored yet. It sorts after every timestamp.
const inManifest = "9"

func createdAt(route resource.Object) string {
	return cmp.Or(resource.String(route, "metadata", "creationTimestamp"), inManifest)
}

// placedRoute is a route with all that decides the precedence of its matches.
type placedRoute struct {
	traffic.Ref
	doc     resource.Object
	created string
	// rules counts the copies too, and ownRules does not.
	rules, ownRules int
}

// precedence reports whether a is sure to take a request that both match.
type precedence func(a, b *placedMatch) bool

// precedence returns an order as it works for the requests to this host.
func (h virtualHost) precedence(order proxy.Order) precedence {
	return func(a, b *placedMatch) bool {
		byRank := slices.Compare(h.rank(order, a), h.rank(order, b))
		if order == proxy.Score { // Its ties have no order.
			return byRank > 0
		}
		if order == proxy.ByHostname && h.joins(a.route, b.route) {
			return h.precedesInJoin(a, b)
		}
		return cmp.Or(
			byRank, cmp.Compare(b.route.created, a.route.created), cmp.Compare(b.route.Path(), a.route.Path()),
			cmp.Compare(b.place, a.place),
		) > 0
	}
}

// joins reports whether two routes have different hostnames, which a listener narrows to this same host.
func (h virtualHost) joins(a, b *placedRoute) bool {
	return slices.Contains(h.hostnames[a], h.name) && slices.Contains(h.hostnames[b], h.name) &&
		h.hostnameOf(a) != h.hostnameOf(b)
}

// hostnameOf returns the narrowest of a route's own hostnames that matches this host.
func (h virtualHost) hostnameOf(route *placedRoute) (narrowest string) {
	for _, hostname := range hostnamesOf(route.doc) {
		if stringmatch.CoversHost(hostname, h.name) && stringmatch.CoversHost(narrowest, hostname) {
			narrowest = hostname
		}
	}
	return narrowest
}

// precedesInJoin is the order ByHostname between routes with different hostnames: catch-alls come last, and otherwise
// the hostname with the oldest route comes first.
func (h virtualHost) precedesInJoin(a, b *placedMatch) bool {
	if a.isCatchAll() != b.isCatchAll() {
		return b.isCatchAll()
	}
	oldest := func(m *placedMatch) string {
		created := m.route.created
		for route := range h.hostnames {
			if h.hostnameOf(route) == h.hostnameOf(m.route) {
				created = min(created, route.created)
			}
		}
		return created
	}
	// Of groups of one age, either may be first. That matters only to a catch-all, as other copies stay with their base.
	return oldest(a) < oldest(b) || oldest(a) == oldest(b) && !a.isCatchAll() && a.step == nil && b.step == nil
}

// rank returns a match's rank in an order, with the hostnames of its route counted.
func (h virtualHost) rank(order proxy.Order, m *placedMatch) []int {
	var longest, longestMatching, exact, wildcards int
	for _, hostname := range h.hostnames[m.route] {
		longest = max(longest, len(hostname))
		if stringmatch.CoversHost(hostname, h.name) {
			longestMatching = max(longestMatching, len(hostname))
		}
		if isWildcard(hostname) {
			wildcards = 1
		} else if hostname == h.name {
			exact = len(hostname)
		}
	}
	switch order {
	case proxy.Score:
		fromEnd := m.route.rules - m.place
		if h.beforeCopies {
			fromEnd = m.route.ownRules - m.rule.Index
		}
		return []int{score(m.route.Kind, m.match) + longest + fromEnd}
	case proxy.HeadersFirst:
		hosts := min(longest, 1)
		kinds := hosts + m.count(httpMethod) + min(m.count(header), 1)
		return append([]int{kinds, hosts - wildcards, m.count(header)}, rankBy(order, m.route.Kind, m.match)...)
	default:
		return append([]int{exact, longestMatching}, rankBy(order, m.route.Kind, m.match)...)
	}
}
