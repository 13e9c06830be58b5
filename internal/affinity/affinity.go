// Package affinity works out the cookies and odds that keep each visitor on one version.
//
// A cookie holds the canary's pod template hash, where its visitor went, and at which weight, as in
// lane=lanekeeper-5d7f9c-stable-20. Of all who were last seen at weight 20, 20 percent have the canary's cookie. So
// the odds that take them to another weight are known, however many steps they have missed. Each of the Rollout's
// destinations sets the cookie anew on every response, which keeps that true.
//
// A router copies each weighted route for each [Rule], and adds a match on the cookie. At weight 60 after 20:
//
//	session-affinity-canary    canary-20, canary-60   to the canary
//	session-affinity-stable    stable-60              to stable
//	session-affinity-from-20   stable-20              to the canary at odds of (60-20) / (100-20)
//	the user's own route       any other, or none     to the canary at weight 60
//
// Requests that are in flight together when the weight changes are drawn one by one, and the last response decides. So
// a page that loads just then can mix versions, as it can while some proxies still have the old weight.
package affinity

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
)

// Side is the version that a visitor is sent to.
type Side string

// The sides. Stable's includes whatever takes its weight from stable, such as an experiment.
const (
	Stable Side = "stable"
	Canary Side = "canary"
)

// Split is the session affinity of one revision at one weight.
type Split struct {
	Cookie Cookie
	// Revision is the canary's pod template hash. Another revision's cookie counts as none.
	Revision string
	// Weight is the canary's part of Max, and is neither 0 nor Max.
	Weight, Max int64
	// Earlier are the other weights at which visitors may have got their cookies, in rising order.
	Earlier []int64
}

// Rule sends the visitors who have certain cookies to the canary or to stable, at these odds.
type Rule struct {
	Name string
	// Pattern matches a whole Cookie header.
	Pattern        string
	Canary, Stable int64
}

// Rules returns the rules for visitors who have a cookie: two, and one more for each earlier weight. Their patterns
// exclude each other. All other visitors are split by the weights.
func (s Split) Rules() []Rule {
	at, _ := slices.BinarySearch(s.Earlier, s.Weight)
	lower, higher, now := s.Earlier[:at], s.Earlier[at:], []int64{s.Weight}
	rules := []Rule{
		{Name: string(Canary), Pattern: s.pattern(Canary, slices.Concat(lower, now)...), Canary: 1},
		{Name: string(Stable), Pattern: s.pattern(Stable, slices.Concat(now, higher)...), Stable: 1},
	}
	for _, weight := range s.Earlier {
		rule := Rule{Name: fmt.Sprint("from-", weight)}
		if weight < s.Weight {
			rule.Pattern, rule.Canary, rule.Stable = s.pattern(Stable, weight), s.Weight-weight, s.Max-s.Weight
		} else {
			rule.Pattern, rule.Canary, rule.Stable = s.pattern(Canary, weight), s.Weight, weight-s.Weight
		}
		rules = append(rules, rule)
	}
	for i := range rules {
		rules[i].Name = "session-affinity-" + rules[i].Name
	}
	return rules
}

// SetCookie returns the value of the Set-Cookie header for a visitor who was sent to a side.
func (s Split) SetCookie(side Side) string {
	return s.Cookie.header(s.prefix(side) + strconv.FormatInt(s.Weight, 10))
}

var notInValue = regexp.MustCompile(`[^-\w]`)

// prefix returns a cookie's value up to its weight. None of its characters is special in a header or a regex.
func (s Split) prefix(side Side) string {
	return "lanekeeper-" + notInValue.ReplaceAllString(s.Revision, "_") + "-" + string(side) + "-"
}

const patternStart = `(?:.*;)?\s*`

func (s Split) pattern(side Side, weights ...int64) string {
	numbers := lists.Map(weights, func(weight int64) string { return strconv.FormatInt(weight, 10) })
	cookie := regexp.QuoteMeta(s.Cookie.Name) + "=" + s.prefix(side) + "(?:" + strings.Join(numbers, "|") + ")"
	return patternStart + cookie + `\s*(?:;.*)?`
}

var ownValue = regexp.MustCompile(`=lanekeeper-[-\w]*-(?:stable|canary)-[(\d]`)

// IsOwn reports whether this package made a Set-Cookie value or a pattern. It needs no config and no record to tell.
func IsOwn(text string) bool { return ownValue.MatchString(text) }

// IsOf reports whether a Set-Cookie value sets the cookie with this Identity for this revision.
func IsOf(setCookie, identity, revision string) bool {
	name, _, _ := strings.Cut(identity, "=")
	split := Split{Revision: revision}
	value, named := strings.CutPrefix(setCookie, name+"=")
	return named && (strings.HasPrefix(value, split.prefix(Stable)) || strings.HasPrefix(value, split.prefix(Canary)))
}

// IsFor reports whether this package made a pattern, for a cookie of this name.
func IsFor(pattern, name string) bool {
	return IsOwn(pattern) && strings.Contains(pattern, patternStart+regexp.QuoteMeta(name)+"=")
}
