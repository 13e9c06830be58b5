package gateway

import (
	"maps"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// leftoverOf recognises a header or mirror rule that the Gateway API plugin, or a lost record, has left. It returns the
// step, and the backend that may be the canary.
func (t table) leftoverOf(rule weighted.Rule) (step, claim string) {
	// No plugin adds a header rule to a route without useHeaderRoutes, so one there is the user's.
	mirrors := slices.ContainsFunc(mirrorsOf(rule.Doc), t.mayBeCanary)
	if isCookieRule(rule.Doc) || !mirrors && len(t.config.forStep(traffic.ManagedRoute{})) == 0 {
		return "", ""
	}
	step = t.stepOf(rule)
	if step == "" {
		return "", ""
	}
	// The Gateway API plugin leaves out the canary's namespace. So a bare name means the Rollout's Service if the route
	// weights that Service, and none of the same name in its own namespace.
	isWeighted := func(key string) bool {
		return slices.ContainsFunc(t.Rules, func(r weighted.Rule) bool {
			return len(r.Backends) > 1 && slices.ContainsFunc(r.Backends, func(b weighted.Backend) bool { return b.Key == key })
		})
	}
	claim = backendIdentity(t.managedBackend(rule))
	if ours := claim + "." + t.Intent.Namespace; isWeighted(ours) && !isWeighted(claim) {
		claim = ours
	}
	return step, claim
}

// stepOf returns the header or mirror step that may have made a rule, going by its name or else by its matches.
func (t table) stepOf(candidate weighted.Rule) string {
	if t.managedBackend(candidate) == nil {
		return ""
	}
	if name := nameOf(candidate); name != "" {
		step, _ := lists.Find(t.Intent.ManagedRoutes, func(step string) bool { return isNamedAfter(name, step) })
		return step
	}
	for _, step := range t.Intent.StepRoutes {
		for _, base := range t.Rules {
			if !base.Is(candidate) && base.HoldsBoth() && isCopy(t.Kind, candidate, base, step) {
				return step.Name
			}
		}
	}
	return ""
}

// managedBackend returns the backendRef that may be the canary, if the rule looks like a header or mirror rule.
func (t table) managedBackend(r weighted.Rule) any {
	candidates := mirrorsOf(r.Doc)
	matchesHeaders := !slices.ContainsFunc(matchesOf(r.Doc), func(m resource.Object) bool { return m["headers"] == nil })
	if len(r.Backends) == 1 && matchesHeaders {
		candidates = append(candidates, r.Backends[0].Doc)
	}
	canary, _ := lists.Find(candidates, t.mayBeCanary)
	return canary
}

// mayBeCanary reports whether a backendRef may be the canary. It reads a bare name in the Rollout's namespace, since
// the Gateway API plugin leaves that out.
func (t table) mayBeCanary(item any) bool {
	return t.MayBeCanary(backend("", resource.Map(item), t.Intent.Namespace))
}

// isCopy reports whether each match of a rule is one of the base's, with what the step adds.
func isCopy(kind *traffic.Kind, candidate, base weighted.Rule, step traffic.ManagedRoute) bool {
	isMirror := len(mirrorsOf(candidate.Doc)) > len(mirrorsOf(base.Doc))
	wanted, err := stepMatches(kind, step)
	if err != nil || isMirror != (len(step.Mirror) > 0) || !isMirror && candidate.HoldsBoth() {
		return false
	}
	c := managedRule{step: step, base: base}
	if err := c.narrow(kind, wanted); err != nil {
		return false
	}
	// A rule that has to outrank another also has the matches that they share.
	exact := false
	for _, doc := range matchesOf(candidate.Doc) {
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

// isNarrowedBy reports whether found has each of m's conditions, or a stricter one.
func (m match) isNarrowedBy(found match) bool {
	for f, condition := range m {
		if !isWrittenAs(condition, found[f]) && !f.within(found[f], condition) {
			return false
		}
	}
	return true
}

// isWrittenAs reports whether found is the condition as Lanekeeper writes it for some proxy, or as the Gateway API
// plugin does, which neither escapes nor anchors.
func isWrittenAs(condition, found stringmatch.Match) bool {
	isSpelled := func(p proxy.Proxy) bool { return found == spell(condition, p.Headers.Is) }
	return found == condition || slices.ContainsFunc(proxy.All(), isSpelled) ||
		condition.Type == stringmatch.Prefix && found == stringmatch.Regex.Is(condition.Value+".*")
}
