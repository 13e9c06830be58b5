// Package affinity works out the cookies and odds that keep each visitor on one version.
//
// A cookie says where its visitor went, and at which weight. Of all who were last
// seen at weight 20, 20 percent have the canary's cookie. So the odds that take them
// to another weight are known, however many steps they have missed. Every response
// sets the cookie anew, which keeps that true.
package affinity

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
)

// Side is where a visitor goes.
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

// Rules returns the rules for visitors who have a cookie. Their patterns exclude each other.
// All other visitors go by the weights.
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

// SetCookie is the value of the Set-Cookie header for a visitor who has gone to a side.
func (s Split) SetCookie(side Side) string {
	return s.Cookie.header(s.prefix(side) + strconv.FormatInt(s.Weight, 10))
}

var notInValue = regexp.MustCompile(`[^-\w]`)

// prefix is a value without its weight. It has nothing that a header or a pattern gives a meaning to.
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

// IsOwn reports whether a Set-Cookie value or a pattern was made here. That needs no config and no record.
func IsOwn(text string) bool { return ownValue.MatchString(text) }

// IsOf reports whether a Set-Cookie value is one of a revision, for the cookie with this Identity.
func IsOf(setCookie, identity, revision string) bool {
	name, _, _ := strings.Cut(identity, "=")
	split := Split{Revision: revision}
	value, named := strings.CutPrefix(setCookie, name+"=")
	return named && (strings.HasPrefix(value, split.prefix(Stable)) || strings.HasPrefix(value, split.prefix(Canary)))
}

// IsFor reports whether a pattern was made here, for a cookie of this name.
func IsFor(pattern, name string) bool {
	return IsOwn(pattern) && strings.Contains(pattern, patternStart+regexp.QuoteMeta(name)+"=")
}
