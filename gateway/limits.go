package gateway

import (
	"cmp"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// The limits of the CRDs.
const (
	maxWeight       = 1_000_000
	maxRules        = 16
	maxBackends     = 16
	maxFilters      = 16
	maxHeaders      = 16
	maxRuleMatches  = 64
	maxRouteMatches = 128
	maxHeaderValue  = 4096
	maxPath         = 1024
)

// weightLimit returns the largest weight that the CRD and all controllers of a route accept.
func weightLimit(route resource.Object) int64 {
	limit := int64(maxWeight)
	for _, controller := range controllersOf(route) {
		limit = min(limit, cmp.Or(proxy.ForGateway(controller).Limits.Is.Weight, limit))
	}
	return limit
}

// checkRegexes refuses a regex that is too large for a proxy. Envoy would reject all routes of the Gateway, and no
// status would show it.
func checkRegexes(obj traffic.Object, copies []managedRule, proxies []proxy.Proxy) error {
	for _, p := range lists.Filter(proxies, func(p proxy.Proxy) bool { return p.Limits.Is.RegexProgram > 0 }) {
		for _, c := range copies {
			remedy := "shorten the step's regex"
			if c.cookie != nil {
				remedy = "shorten the cookie's name, or use fewer weights"
			}
			for _, doc := range c.matchDocs(obj.Kind, p.Headers.Is) {
				size := slices.Max(append(lists.Map(headerRegexes(doc), proxy.RegexProgram), 0))
				if size > p.Limits.Is.RegexProgram {
					return obj.Errorf("%s needs a regex program of size %d, %w of %d on %s",
						c.step.Step(), size, traffic.ErrNoRoom, p.Limits.Is.RegexProgram, p.Name).WithHint("%s", remedy)
				}
			}
		}
	}
	return nil
}

// checkRoom refuses header, mirror and cookie rules for which the route has no room.
func checkRoom(obj traffic.Object, copies []managedRule) error {
	const shortenIt = "give the step or that rule fewer of them"
	splitRoute := "move some rules to another route, or choose one rule with ruleName"
	if slices.ContainsFunc(copies, func(c managedRule) bool { return c.cookie != nil }) {
		splitRoute += "; a weighted rule takes two cookie rules, and one more for each earlier weight"
	}
	rules, matches := len(resource.List(obj.Doc, rulesPath...)), 0
	for _, rule := range resource.List(obj.Doc, rulesPath...) {
		matches += max(1, len(resource.List(rule, "matches")))
	}
	var err error
	check := func(c managedRule, count, limit int, what, remedy string) {
		if err == nil && count > limit {
			err = obj.Errorf("%s needs %d %s, %w of %d", c.step.Step(), count, what, traffic.ErrNoRoom, limit).
				WithHint("%s", remedy)
		}
	}
	for _, c := range copies {
		rules, matches = rules+1, matches+len(c.matches)
	}
	for _, c := range slices.Backward(copies) {
		of := " in its copy of " + c.base.String()
		check(c, rules, maxRules, "rules", splitRoute)
		check(c, matches, maxRouteMatches, "matches in the route", splitRoute)
		check(c, len(c.matches), maxRuleMatches, "matches"+of, shortenIt)
		if len(c.step.Mirror) > 0 {
			check(c, len(resource.List(c.base.Doc, "filters"))+1, maxFilters, "filters"+of, "give that rule fewer of them")
		}
		for _, m := range c.matches {
			check(c, m.count(header), maxHeaders, "headers in one match"+of, shortenIt)
		}
	}
	return err
}
