package gateway

import (
	"slices"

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

// maxAWSWeight is the most that a listener rule of an AWS load balancer takes.
const maxAWSWeight = 999

func weightLimit(route resource.Object) int64 {
	if slices.ContainsFunc(controllersOf(route), isAWS) {
		return maxAWSWeight
	}
	return maxWeight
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
