// Package proxy is what Lanekeeper knows of each Gateway implementation and Ingress controller.
//
// Routers and checks ask this package and name no product, and the manual's table is made from it.
// A fact that a row leaves out is as the specification has it.
package proxy

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
)

// Proxy is one row of the table.
type Proxy struct {
	Name string
	// Router is the key of the router that works there. It is empty for an Ingress controller that has none.
	Router string

	// GatewayController matches a controllerName, and IngressController the controller of an IngressClass.
	GatewayController, IngressController *regexp.Regexp
	// Classes are the usual names of its IngressClass, for when that object cannot be read.
	Classes []string
	// Keyword is set for a proxy that can serve the class of ingress-nginx. Its field manager has that word in its name.
	Keyword string

	Ranking Fact[Ranking]
	Headers Fact[Spelling]
	// DropsUnderscores is true if by default it drops or refuses a header with an underscore in its name.
	DropsUnderscores Fact[bool]
	// Mirror is a RequestMirror filter, and MirrorPercent its percent.
	Mirror, MirrorPercent Fact[Support]
	// Cookies is a Set-Cookie header for each backend, which sessionAffinity needs.
	Cookies Fact[Support]
	// MixesFilters is true if all backendRefs for one Service and port get the filters of the last.
	MixesFilters Fact[bool]
	// MatchFilter is the kind of an ExtensionRef that restricts a rule's matches by their positions.
	MatchFilter Fact[string]
	// EnvoyFilters is true if Istio's EnvoyFilters can patch the rules of its routes.
	EnvoyFilters Fact[bool]
	Limits       Fact[Limits]
	Status       Fact[Status]
	// Registration is how long its load balancer may take to use a Service's new pods. No object reports that.
	Registration Fact[time.Duration]
	// KeepsOldest is true if only the oldest Ingress defines a backend.
	KeepsOldest Fact[bool]
	// NeedsStablePod is true if a request fails while stable has no pod, even with all of the weight on the canary.
	NeedsStablePod Fact[bool]
	// RanksByLength is true if the longest rule wins, and a canary's header or cookie counts towards that length.
	RanksByLength Fact[bool]
	// RuleDisablesWeight is true if a canary Ingress with a header or cookie rule gets no request by its weight.
	RuleDisablesWeight Fact[bool]

	// Tested says what the project's tests run of it, if anything.
	Tested string
}

// Fact is something that a proxy does, with its source.
type Fact[T any] struct {
	Is T
	// Note says what a user must do or would not expect, in whole sentences. The manual and some findings print it.
	Note string
	// Source is where a maintainer can check it.
	Source string
}

// Support says whether a proxy can do something.
type Support int

// The answers.
const (
	Yes Support = iota
	No
	InLaterVersions
)

// Ranking is how a Gateway chooses among the matches that a request meets.
type Ranking struct {
	// Orders are those of which it uses one.
	Orders []Order
	// Optional are orders whose harm is only a warning, as it depends on something that no object shows, such as whether
	// two regexes overlap.
	Optional []Order
	// SharesPorts is true if all Gateways of a class are one proxy, so that their routes compete.
	SharesPorts bool
}

// Order is one way to rank matches.
type Order int

// The orders. The specification's is by hostname, path, method, headers and query, and leaves regex paths open.
const (
	RegexLast      Order = iota // the specification's, with a regex after every prefix
	RegexFirst                  // the specification's, with a regex before every prefix
	MethodAsHeader              // RegexFirst, but a method counts as a header, and exact values break a tie
	Score                       // a sum, in which a header counts 100 and a hostname its length
	HeadersFirst                // by the kinds of condition and the number of headers, and only then by the path
	RegexUnranked               // RegexFirst, but the length of a regex does not count
	// ByHostname is RegexLast without a prefix's last slash, among the routes that spell one hostname. Where a listener
	// joins several such groups, the oldest comes first, and then all catch-alls move to the end.
	ByHostname
)

// Spelling is how a header's value must be written.
type Spelling int

// The spellings.
const (
	Anchored  Spelling = iota // a prefix or a regex is a regex between ^ and $
	Lookahead                 // the same, with neither a colon nor a dollar sign
	Globs                     // an exact value is a list of globs, and a GRPCRoute has no regex
)

// Limits are those beyond the CRDs'. Zero means none.
type Limits struct {
	Weight int64
	// RegexProgram is the largest RE2 program of a header's value.
	RegexProgram int
	// Match is the most that one match may hold.
	Match Size
}

// Status is what a controller writes to a route besides Accepted and ResolvedRefs.
type Status struct {
	// Awaited conditions must be True where they are present. Those in Refusing refuse the route if they are False.
	Awaited, Refusing []string
	// OmitsResolvedRefs is true if some kinds of route get an awaited condition in its place.
	OmitsResolvedRefs bool
	// OmitsGeneration is true if its conditions may have no observedGeneration, so that waiting for one is useless.
	OmitsGeneration bool
	// Endpoints is a condition that is False while a backend has no endpoint.
	Endpoints string
}

// Known reports whether the controller has a row in the table.
func (p Proxy) Known() bool {
	return p.GatewayController != nil || p.IngressController != nil || p.Classes != nil || p.Keyword != ""
}

// All returns the table.
func All() []Proxy { return table }

// ForRouter returns the first row of a router.
func ForRouter(router string) Proxy {
	row, _ := lists.Find(table, func(p Proxy) bool { return p.Router == router })
	return row
}

// Specification is a Gateway that does just what the specification says.
var Specification = Proxy{Ranking: Fact[Ranking]{Is: Ranking{Orders: eitherRegexOrder}}}

// ForGateway returns the row of a controllerName. An unknown controller is assumed to support the whole specification,
// to rank matches in any known order, and to mean a known condition in the same way if it writes one.
func ForGateway(controller string) Proxy {
	unknown := Proxy{Name: controller}
	ranking, status := &unknown.Ranking.Is, &unknown.Status.Is
	for _, p := range table {
		if p.GatewayController != nil && p.GatewayController.MatchString(controller) {
			return p
		}
		ranking.Orders = union(ranking.Orders, p.Ranking.Is.Orders)
		ranking.Optional = union(ranking.Optional, p.Ranking.Is.Optional)
		status.Awaited = union(status.Awaited, p.Status.Is.Awaited)
	}
	// HeadersFirst would refuse a copy of any rule for / that has a sibling, so it is only a warning here.
	ranking.Orders = slices.DeleteFunc(ranking.Orders, func(order Order) bool { return order == HeadersFirst })
	ranking.Optional = append(ranking.Optional, HeadersFirst)
	unknown.Ranking.Note = "Lanekeeper does not know this controller, so it allows for every order that it knows."
	return unknown
}

func union[T comparable](all, more []T) []T {
	for _, item := range more {
		all = lists.AppendNew(all, item)
	}
	return all
}

// ForIngress returns the row of an IngressClass's controller, or where that is empty, of the class's name.
func ForIngress(controller, class string) Proxy {
	row, _ := lists.Find(table, func(p Proxy) bool {
		if controller == "" {
			return slices.Contains(p.Classes, class)
		}
		return p.IngressController != nil && p.IngressController.MatchString(controller)
	})
	return row
}

// ForKeyword returns the row whose Keyword is part of a name, if there is one.
func ForKeyword(name string) (Proxy, bool) {
	return lists.Find(table, func(p Proxy) bool { return p.Keyword != "" && strings.Contains(name, p.Keyword) })
}
