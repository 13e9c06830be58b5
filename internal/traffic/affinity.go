package traffic

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
)

// AffinityRoute is the name of the ManagedRoute for a Rollout's cookie rules.
const AffinityRoute = "sessionAffinity"

// ErrNoRoom marks routes that would take an object past a limit of its CRD.
var ErrNoRoom = errors.New("over Gateway API's limit")

// AffinityOf returns the split of the cookie rules among some routes, or nil.
func AffinityOf(routes []ManagedRoute) *affinity.Split {
	route, _ := lists.Find(routes, ManagedRoute.IsAffinity)
	return route.Affinity
}

// Sides returns the cookie that each destination of a route sets. A destination outside the share that the Rollout
// divides gets the empty Side, and sets none. Experiments and additional subsets set stable's.
func Sides(destinations []Destination) []affinity.Side {
	held := weightsByRole(destinations)
	sides := make([]affinity.Side, len(destinations))
	for i, d := range destinations {
		if d.Role == Canary {
			sides[i] = affinity.Canary
		} else if d.Role.Ours() || d.Role == Reserved && held[Unmanaged] == 0 {
			sides[i] = affinity.Stable
		}
	}
	return sides
}

// CookieDestinations returns a route's destinations with the weights of one cookie rule. items are those destinations
// as they are written. Those that get no weight are left out.
func CookieDestinations(items []any, destinations []Destination, rule affinity.Rule, limit int64) []any {
	var weighted []any
	for i, weight := range cookieWeights(destinations, rule, limit) {
		// Stable's own rule lists stable even without weight, which shows whose rule it is.
		if weight > 0 || destinations[i].Role == Stable && rule.Canary == 0 {
			weighted = append(weighted, resource.With(resource.Map(items[i]), weight, "weight"))
		}
	}
	return weighted
}

// cookieWeights returns a route's weights for the visitors of one cookie rule. The
// Rollout's share is divided at the rule's odds, and other destinations keep theirs.
func cookieWeights(destinations []Destination, rule affinity.Rule, limit int64) []int64 {
	held := weightsByRole(destinations)
	whole, stableSide := float64(held.whole()), float64(held.whole()-held[Canary])
	// All shares are multiplied by both denominators, so that usual weights stay exact.
	shares := make([]float64, len(destinations))
	for i, side := range Sides(destinations) {
		switch live := float64(destinations[i].Live); {
		case side == "":
			shares[i] = live * float64(rule.Canary+rule.Stable) * max(1, stableSide)
		case side == affinity.Canary:
			shares[i] = whole * float64(rule.Canary) * max(1, stableSide)
		case stableSide > 0:
			shares[i] = whole * float64(rule.Stable) * live
		case destinations[i].Role == Stable:
			shares[i] = whole * float64(rule.Stable)
		}
	}
	return shrink(lowestTerms(shares), limit)
}

// lowestTerms returns small whole numbers in the ratio of shares, in percent where that is exact.
func lowestTerms(shares []float64) []int64 {
	const largest = 1 << 40 // It leaves room to multiply by a limit.
	scale := min(1, largest/max(1, slices.Max(shares)))
	weights, divisor := make([]int64, len(shares)), int64(0)
	for i, share := range shares {
		weights[i] = int64(math.Ceil(share * scale))
		for rest := weights[i]; rest > 0; {
			divisor, rest = rest, divisor%rest
		}
	}
	if divisor == 0 {
		return weights
	}
	factor := int64(1)
	if sum := total(weights) / divisor; restWeight%sum == 0 {
		factor = restWeight / sum
	}
	for i := range weights {
		weights[i] = weights[i] / divisor * factor
	}
	return weights
}

// SharedWith returns an error if another Rollout weights one of a route's destinations.
// The cookie rules would hold a copy of its weights.
func (o Object) SharedWith(route string, claims []string) error {
	i := slices.IndexFunc(claims, o.IsClaimed)
	if i < 0 {
		return nil
	}
	return o.Errorf("%s cannot be added to %s, as Rollout %s weights it too", AffinityRoute, route, o.Claimed[claims[i]]).
		WithHint("give each Rollout a route of its own, or remove %s", AffinityRoute)
}

// FindUncovered returns a finding if browsers would not keep the cookie for a weighted route's hosts, or not
// send it to one of its paths.
func (s Subject) FindUncovered(route string, hosts []any, paths []stringmatch.Match) error {
	cookie := AffinityOf(s.Routes).Cookie
	if len(hosts) > 0 && !slices.ContainsFunc(hosts, func(h any) bool { return cookie.CoversHost(resource.String(h)) }) {
		return s.Errorf("none of its hosts is within %s.domain %s, so browsers drop the cookie",
			AffinityRoute, cookie.Domain).WithHint("correct the domain, or remove it")
	}
	for _, path := range paths {
		if path.Type != stringmatch.Regex && !cookie.CoversPath(path.Value) {
			return s.Errorf("%s takes requests outside %s.path %s, and each of those draws again",
				route, AffinityRoute, cookie.Path).WithHint("remove the path, or give one that covers every weighted route")
		}
	}
	return nil
}

// FindSharedCookie returns a finding if another Rollout on the object sets the same cookie.
func (s Subject) FindSharedCookie() error {
	identity := AffinityOf(s.Routes).Cookie.Identity()
	for _, other := range s.Others {
		if other.Affinity.Cookie == identity && other.Key() != s.Entry.Key() {
			return s.sharedCookie("Rollout " + other.String())
		}
	}
	return nil
}

// FindCookieIn returns a finding if pattern, a Cookie match in another object for the same host, is for this Rollout's
// cookie. A pattern does not show its cookie's path, so only a cookie with the path / is compared.
func (s Subject) FindCookieIn(other Ref, pattern string) error {
	cookie := AffinityOf(s.Routes).Cookie
	if cmp.Or(cookie.Path, "/") == "/" && affinity.IsFor(pattern, cookie.Name) {
		return s.sharedCookie(other.String() + " of the same host")
	}
	return nil
}

func (s Subject) sharedCookie(other string) error {
	return s.Errorf("%s sets the cookie %s too, so each overwrites the other's", other, AffinityOf(s.Routes).Cookie.Name).
		WithHint("give each Rollout its own cookieName")
}
