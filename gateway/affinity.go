package gateway

import (
	"errors"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

const (
	setCookie      = "Set-Cookie"
	headerModifier = "ResponseHeaderModifier"
)

var cookieField = headerField("cookie")

// withCookieRules replaces each copy for sessionAffinity with its cookie rules, and puts cookie rules before each
// mirror rule. Header rules outrank them all.
func withCookieRules(kind *traffic.Kind, copies []managedRule, split *affinity.Split) ([]managedRule, error) {
	var all []managedRule
	for _, c := range copies {
		if c.isHeaderRule() {
			all = append(all, c)
			continue
		}
		for _, rule := range split.Rules() {
			narrowed := managedRule{step: c.step, base: c.base, cookie: &rule}
			for _, m := range c.matches {
				if _, taken := m.match[cookieField]; taken {
					return nil, c.cookieConditionError()
				}
				both, _ := m.and(match{cookieField: stringmatch.Regex.Is(rule.Pattern)})
				narrowed.add(narrowedMatch{both, m.from})
			}
			all = append(all, narrowed)
		}
		if !c.step.IsAffinity() {
			all = append(all, c)
		}
	}
	keepOrder(kind, all, func(c, later managedRule) bool { return c.isHeaderRule() && later.cookie != nil })
	return all, nil
}

// cookieConditionError explains that the copy already matches on the Cookie header.
func (c managedRule) cookieConditionError() error {
	name := c.base.String()
	if !c.step.IsAffinity() {
		name = c.step.Step() + " on " + name
	}
	return errors.New(name + " has a condition on the Cookie header, and one match cannot hold two")
}

// setCookies has each of the Rollout's backendRefs in a rule add the cookie of stable or the canary to the response. It
// returns the resulting backendRefs.
func (t table) setCookies(want *merge.Want, base weighted.Rule, split *affinity.Split) ([]any, error) {
	for i, side := range traffic.Sides(base.Destinations()) {
		b := base.Backends[i]
		if side == "" {
			continue
		}
		if namesSetCookie(modifierOf(b.Doc), "add", "set", "remove") {
			return nil, t.Errorf("a filter of %s in %s names %s, and cannot do so again for %s",
				b.Label, base, setCookie, traffic.AffinityRoute).WithHint("add your cookie in the rule's filters")
		}
		filter := want.In("backendRefs", b.Key, "filters", headerModifier)
		filter.In("type").Set(headerModifier)
		added := resource.Object{"name": setCookie, "value": split.SetCookie(side)}
		filter.In("responseHeaderModifier", "add", setCookie).Set(added)
	}
	merged, _ := merge.Merge(base.Doc, nil, want, managedList.Item) // The route's own merge meets the same error.
	return resource.List(merged, "backendRefs"), nil
}

// modifierOf returns the ResponseHeaderModifier of a rule or a backendRef, which may have only one.
func modifierOf(holder any) resource.Object {
	isModifier := func(filter any) bool { return resource.String(filter, "type") == headerModifier }
	filter, _ := lists.Find(resource.List(holder, "filters"), isModifier)
	return resource.Map(filter, "responseHeaderModifier")
}

func namesSetCookie(modifier resource.Object, actions ...string) bool {
	return slices.ContainsFunc(actions, func(action string) bool {
		return slices.ContainsFunc(resource.List(modifier, action), func(item any) bool {
			return strings.EqualFold(resource.String(item)+resource.String(item, "name"), setCookie)
		})
	})
}

// cookieHeaders returns the cookies of sessionAffinity that a backendRef sets. If the filter does nothing else, a
// cookie's path is that of the whole filter, so that no empty one is left.
func cookieHeaders(backend any) (cookies []weighted.Cookie) {
	modifier := modifierOf(backend)
	added, path := resource.List(modifier, "add"), []string{"filters", headerModifier}
	if len(modifier) > 1 || len(added) > 1 {
		path = append(path, "responseHeaderModifier", "add", setCookie)
	}
	for _, header := range added {
		if value := resource.String(header, "value"); resource.String(header, "name") == setCookie && affinity.IsOwn(value) {
			cookies = append(cookies, weighted.Cookie{Value: value, Path: path})
		}
	}
	return cookies
}

// isCookieRule reports whether a rule both matches and sets a cookie of sessionAffinity. A header rule may match one in
// order to outrank the cookie rules, but it sets none.
func isCookieRule(rule any) bool {
	setsCookie := func(backend any) bool { return cookieHeaders(backend) != nil }
	if !slices.ContainsFunc(resource.List(rule, "backendRefs"), setsCookie) {
		return false
	}
	return slices.ContainsFunc(matchesOf(rule), func(m resource.Object) bool {
		return slices.ContainsFunc(resource.List(m, "headers"), func(header any) bool {
			return affinity.IsOwn(resource.String(header, "value"))
		})
	})
}
