package gateway

import (
	"cmp"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// specRank orders matches by the precedence of Gateway API: the greater wins.
// A regex path ranks as each Gateway likes. Here it is below every prefix, as on Istio.
func specRank(kind *traffic.Kind, m match) []int {
	if kind == grpcRouteKind {
		return []int{len(m[field{part: grpcService}].Value), len(m[field{part: grpcMethod}].Value), m.count(header)}
	}
	urlPath := m[field{part: path}]
	class := slices.Index([]stringmatch.Type{stringmatch.Regex, stringmatch.Prefix, stringmatch.Exact}, urlPath.Type)
	return []int{class, len(urlPath.Value), m.count(httpMethod), m.count(header), m.count(queryParam)}
}

// traefikPriority is the priority that Traefik 3.7 gives a match, before it adds the place of the rule.
// A header counts as much as one character of the path.
func traefikPriority(kind *traffic.Kind, m match) int {
	if kind == grpcRouteKind {
		return traefikRuleLength(m)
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

// traefikRuleLength is the length of a gRPC match in Traefik's rule language, which is its priority.
func traefikRuleLength(m match) int {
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
	// rule is the match's own, or for a managed rule its base. place is where it stands among the route's rules.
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

// inManifest is the age of a route that is not stored yet. It is newer than any in a cluster.
const inManifest = "9"

type placedRoute struct {
	traffic.Ref
	doc     resource.Object
	created string
	rules   int
}

// precedence reports whether a takes a request that both match.
type precedence func(a, b *placedMatch) bool

func bySpec(a, b *placedMatch) bool {
	return cmp.Or(
		slices.Compare(specRank(a.route.Kind, a.match), specRank(b.route.Kind, b.match)),
		cmp.Compare(b.route.created, a.route.created), cmp.Compare(b.route.Path(), a.route.Path()),
		cmp.Compare(b.place, a.place),
	) > 0
}

func byTraefik(a, b *placedMatch) bool {
	priority := func(m *placedMatch) int { return traefikPriority(m.route.Kind, m.match) + m.route.rules - m.place }
	return priority(a) > priority(b) || priority(a) == priority(b) && bySpec(a, b)
}

// precedencesOf returns the orders in which a route's controllers try its matches.
func precedencesOf(route resource.Object) []precedence {
	controllers := controllersOf(route)
	switch {
	case !slices.Contains(controllers, traefikController):
		return []precedence{bySpec}
	case slices.ContainsFunc(controllers, func(controller string) bool { return controller != traefikController }):
		return []precedence{bySpec, byTraefik}
	}
	return []precedence{byTraefik}
}
