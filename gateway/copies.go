package gateway

import (
	"errors"
	"maps"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// managedRule is a copy of a weighted rule, its base, that takes the requests of one step or of one cookie.
type managedRule struct {
	step    traffic.ManagedRoute
	base    weighted.Rule
	matches []narrowedMatch
	// cookie is set for a cookie rule, which narrows a base or a mirror rule.
	cookie *affinity.Rule
}

func (c managedRule) isHeaderRule() bool { return len(c.step.Mirror) == 0 && !c.step.IsAffinity() }

// narrowedMatch is a match of a managed rule. from is the index of the base's match that it narrows.
type narrowedMatch struct {
	match
	from int
}

// copyRules makes the managed rules of some steps, in the order of the steps.
func (t table) copyRules(steps []traffic.ManagedRoute) ([]managedRule, error) {
	var copies []managedRule
	for _, step := range steps {
		config := t.config.forStep(step)
		bases := lists.Filter(t.Chosen(), func(r weighted.Rule) bool {
			return config.hasRuleName("") || config.hasRuleName(nameOf(r))
		})
		if len(bases) == 0 {
			continue
		}
		wanted, err := stepMatches(t.Kind, step)
		if err != nil {
			return nil, t.Intent.Rollout().Errorf("Gateway API cannot express %s: %w", step.Step(), err).
				WithHint("correct the step")
		}
		for _, base := range bases {
			c := managedRule{step: step, base: base}
			if err := c.narrow(t.Kind, wanted); err != nil {
				return nil, t.Errorf("%s cannot be added to the matches of %s (%w)", step.Step(), base, err).
					WithHint("change the step, or choose another rule with ruleName")
			}
			copies = append(copies, c)
		}
	}
	// An earlier step of managedRoutes wins. Two header rules lead to the same place, so their order does not matter.
	keepOrder(t.Kind, copies, func(c, later managedRule) bool { return len(c.step.Mirror)+len(later.step.Mirror) > 0 })
	if split := traffic.AffinityOf(steps); split != nil {
		var err error
		copies, err = withCookieRules(t.Kind, copies, split)
		if err != nil {
			return nil, t.Errorf("%s cannot be added: %w", traffic.AffinityRoute, err).
				WithHint("match on something else there, or choose another rule with ruleName")
		}
	}
	return splitByPrefix(copies), nil
}

// narrow gives the copy each combination of a match of its base and one of the step's that a request can meet.
func (c *managedRule) narrow(kind *traffic.Kind, wanted []match) error {
	for i, doc := range matchesOf(c.base.Doc) {
		base := parseMatch(kind, doc)
		for _, m := range wanted {
			both, err := base.and(m)
			switch at := (field{part: path}); {
			case errors.Is(err, stringmatch.ErrDisjoint):
			case err != nil:
				return err
			case both[at] != base[at] && replacesPrefix(c.base.Doc):
				return errors.New("the rule replaces its path prefix, so a longer one would change the rewritten path")
			default:
				c.add(narrowedMatch{both, i})
			}
		}
	}
	return nil
}

func (c *managedRule) add(m narrowedMatch) {
	if !slices.ContainsFunc(c.matches, func(had narrowedMatch) bool { return maps.Equal(had.match, m.match) }) {
		c.matches = append(c.matches, m)
	}
}

// keepOrder makes each copy outrank the later copies of the same base, for the pairs that matters accepts. Gateway API
// ranks by match and not by position, so the earlier copy also gets the match that combines both.
func keepOrder(kind *traffic.Kind, copies []managedRule, matters func(c, later managedRule) bool) {
	for i := range slices.Backward(copies) {
		for _, later := range copies[i+1:] {
			if later.base.Index == copies[i].base.Index && matters(copies[i], later) {
				copies[i].outrank(kind, later)
			}
		}
	}
}

// outrank adds the combination of two matches wherever the later copy's has the higher precedence.
func (c *managedRule) outrank(kind *traffic.Kind, later managedRule) {
	for _, ours := range slices.Clone(c.matches) {
		for _, theirs := range later.matches {
			both, err := ours.and(theirs.match)
			if err == nil && ours.from == theirs.from &&
				slices.Compare(specRank(kind, theirs.match), specRank(kind, ours.match)) > 0 {
				c.add(narrowedMatch{both, ours.from})
			}
		}
	}
}

// splitByPrefix leaves out copies with no match, and gives each match a rule of its own
// where the base replaces its prefix. The CRD allows such a rule only one.
func splitByPrefix(copies []managedRule) []managedRule {
	var split []managedRule
	for _, c := range copies {
		size := max(1, len(c.matches))
		if replacesPrefix(c.base.Doc) {
			size = 1
		}
		for matches := range slices.Chunk(c.matches, size) {
			split = append(split, managedRule{step: c.step, base: c.base, matches: matches, cookie: c.cookie})
		}
	}
	return split
}

func replacesPrefix(rule resource.Object) bool {
	filters := slices.Clone(resource.List(rule, "filters"))
	for _, backend := range resource.List(rule, "backendRefs") {
		filters = append(filters, resource.List(backend, "filters")...)
	}
	return slices.ContainsFunc(filters, func(filter any) bool {
		return resource.String(filter, "urlRewrite", "path", "type") == "ReplacePrefixMatch" ||
			resource.String(filter, "requestRedirect", "path", "type") == "ReplacePrefixMatch"
	})
}

// tiesWithBase reports whether a match of the copy ranks like its base's, so that the copy must be listed before its
// base. Any other copy is listed last, where it loses every tie with a sibling.
func (c managedRule) tiesWithBase(kind *traffic.Kind) bool {
	bases := matchesOf(c.base.Doc)
	return slices.ContainsFunc(c.matches, func(m narrowedMatch) bool {
		return slices.Equal(specRank(kind, m.match), specRank(kind, parseMatch(kind, bases[m.from])))
	})
}

func (c managedRule) matchDocs(kind *traffic.Kind, spelling proxy.Spelling) []any {
	bases := matchesOf(c.base.Doc)
	return lists.Map(c.matches, func(m narrowedMatch) any { return m.applyTo(kind, bases[m.from], spelling) })
}

// doc returns the copy as a rule without a name. It keeps the base's other fields, such as filters and timeouts.
func (c managedRule) doc(kind *traffic.Kind, spelling proxy.Spelling) resource.Object {
	canary := c.base.Find(traffic.Canary).Doc
	doc := resource.With(resource.Without(c.base.Doc, "name"), c.matchDocs(kind, spelling), "matches")
	if c.isHeaderRule() {
		doc["backendRefs"] = []any{resource.With(canary, int64(100), "weight")}
	}
	if len(c.step.Mirror) == 0 {
		return doc
	}
	mirror := resource.Object{"backendRef": resource.Without(resource.Without(canary, "weight"), "filters")}
	if c.step.Percentage != 100 {
		mirror["percent"] = c.step.Percentage
	}
	filter := resource.Object{"type": "RequestMirror", "requestMirror": mirror}
	doc["filters"] = append(slices.Clone(resource.List(doc, "filters")), filter)
	return doc
}
