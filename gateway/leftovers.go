package gateway

import (
	"maps"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// dropUnrecorded removes the header and mirror rules that the Gateway API plugin, or a lost record, has left.
func (b backends) dropUnrecorded(desired *traffic.Desired, obj traffic.Object, config routeConfigs) {
	// Once there is an entry, and between updates, a rule with no name can only be the team's.
	unnamedToo := !obj.Recorded && !b.in.Promoted
	rules := rulesOf(obj)
	keys := managedList.Identities(resource.List(obj.Doc, rulesPath...))
	for i, rule := range rules {
		if rule.foreign || isCookieRule(rule.doc) || rule.name() == "" && !unnamedToo ||
			rule.name() != "" && config.names(rule.name()) {
			continue
		}
		// No plugin adds a header rule to a route that does not use them, so one there is the team's.
		if !b.isMirrorRule(rule) && len(config.forStep(traffic.Route{})) == 0 {
			continue
		}
		if step, ok := b.stepOf(obj.Kind, rule, rules); ok {
			desired.Want.In(rulesPath...).In(keys[i]).Drop()
			desired.Routes = append(desired.Routes, step)
			desired.Claim(b.claimOf(rule, rules))
		}
	}
}

// claimOf names the backend that a leftover rule is for. The Gateway API plugin leaves out the canary's
// namespace, so a bare name means the Rollout's Service if the route weights that, and not its namesake too.
func (b backends) claimOf(leftover rule, rules []rule) string {
	isWeighted := func(identity string) bool {
		return slices.ContainsFunc(rules, func(r rule) bool {
			keys := identities(resource.List(r.doc, "backendRefs"))
			return len(keys) > 1 && slices.Contains(keys, identity)
		})
	}
	written := backendIdentity(b.managedBackend(leftover))
	if ours := written + "." + b.in.Namespace; isWeighted(ours) && !isWeighted(written) {
		return ours
	}
	return written
}

// stepOf names the step whose rule this looks like: by its name, or without one by its matches.
func (b backends) stepOf(kind *traffic.Kind, candidate rule, rules []rule) (step string, ok bool) {
	if isCookieRule(candidate.doc) && b.cookieBackend(candidate) != nil {
		return traffic.AffinityRoute, true
	}
	if b.managedBackend(candidate) == nil {
		return "", false
	}
	if candidate.name() != "" {
		i := slices.IndexFunc(b.in.ManagedRoutes, func(step string) bool { return isNamedAfter(candidate.name(), step) })
		if i < 0 {
			return "", false
		}
		return b.in.ManagedRoutes[i], true
	}
	for _, step := range b.in.StepRoutes {
		for _, base := range rules {
			if base.index != candidate.index && b.holdsBoth(base.doc) && b.isCopy(kind, candidate, base, step) {
				return step.Name, true
			}
		}
	}
	return "", false
}

// managedBackend returns the backendRef by which a rule may be a header or mirror rule of ours, or nil.
func (b backends) managedBackend(r rule) resource.Object {
	candidates := mirrorsOf(r.doc)
	matchesHeaders := !slices.ContainsFunc(matchesOf(r.doc), func(m resource.Object) bool { return m["headers"] == nil })
	if items := resource.List(r.doc, "backendRefs"); len(items) == 1 && matchesHeaders {
		candidates = append(candidates, items[0])
	}
	if i := slices.IndexFunc(candidates, b.mayBeCanary); i >= 0 {
		return resource.Map(candidates[i])
	}
	return nil
}

func (b backends) isMirrorRule(r rule) bool {
	return slices.ContainsFunc(mirrorsOf(r.doc), b.mayBeCanary)
}

// mayBeCanary reports whether a header or mirror rule can have named the canary so.
func (b backends) mayBeCanary(backend any) bool {
	b.namespace = b.in.Namespace // The Gateway API plugin leaves the canary's namespace out of its header rules.
	role := b.role(backend)
	// Ping and pong swap roles at promotion.
	return role == traffic.Canary || role == traffic.Stable && b.services == b.in.PingPong
}

// isCopy reports whether each match of a rule is one of the base's, with what the step adds.
func (b backends) isCopy(kind *traffic.Kind, candidate, base rule, step traffic.Route) bool {
	isMirror := len(mirrorsOf(candidate.doc)) > len(mirrorsOf(base.doc))
	wanted, err := stepMatches(kind, step)
	if err != nil || isMirror != (len(step.Mirror) > 0) || !isMirror && b.holdsBoth(candidate.doc) {
		return false
	}
	c := managedRule{step: step, base: base}
	if err := c.narrow(kind, wanted); err != nil {
		return false
	}
	// A rule that has to outrank another also has the matches that they share.
	exact := false
	for _, doc := range matchesOf(candidate.doc) {
		found := parseMatch(kind, doc)
		if !slices.ContainsFunc(c.matches, func(m narrowedMatch) bool { return m.isNarrowedBy(found) }) {
			return false
		}
		exact = exact || slices.ContainsFunc(c.matches, func(m narrowedMatch) bool {
			return maps.EqualFunc(m.match, found, isWrittenAs)
		})
	}
	return exact
}

func (m match) isNarrowedBy(found match) bool {
	for f, condition := range m {
		if !isWrittenAs(condition, found[f]) && !f.within(found[f], condition) {
			return false
		}
	}
	return true
}

// isWrittenAs knows our spelling of a condition, and that of the Gateway API plugin, which neither escapes nor anchors.
func isWrittenAs(condition, found stringmatch.Match) bool {
	return found == condition || found == stringmatch.Regex.Is(resource.String(headerDoc("", condition), "value")) ||
		condition.Type == stringmatch.Prefix && found == stringmatch.Regex.Is(condition.Value+".*")
}
