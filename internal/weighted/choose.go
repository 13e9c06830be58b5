package weighted

import (
	"cmp"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Chosen returns the rules that the config asks to weight, and that hold both stable and canary.
func (t *Table) Chosen() []Rule {
	return lists.Filter(t.Rules, func(r Rule) bool {
		inConfig := r.Named || r.Open
		return inConfig && !r.Foreign && r.HoldsBoth()
	})
}

// WithCopies returns the chosen rules and the copies that other Rollouts have made of them, such as mirror rules.
// Those serve requests by the same weights, so they must change in the same write.
func (t *Table) WithCopies(chosen []Rule) []Rule {
	isChosen := make(map[string]bool, len(chosen))
	for _, rule := range chosen {
		isChosen[rule.SumKey] = true
	}
	var all []Rule
	var next Rule // A copy comes right before its base, or else last.
	for _, rule := range slices.Backward(t.Rules) {
		take := isChosen[rule.SumKey]
		// Without a record, only an abort may guess that a rule is a copy.
		guessed := t.Intent.Aborting && rule.MayBeCopy && !take
		switch {
		case !rule.Foreign && !guessed:
			next = rule
		case !rule.HoldsBoth():
		case rule.Open, rule.Foreign && next.HoldsBoth():
			take = take || rule.Open || isChosen[next.SumKey]
		default:
			take = take || slices.ContainsFunc(chosen, rule.hasBackendsOf)
		}
		if take {
			all = append(all, rule)
		}
	}
	slices.Reverse(all)
	return all
}

func (r Rule) hasBackendsOf(other Rule) bool {
	return slices.EqualFunc(r.Backends, other.Backends, func(a, b Backend) bool { return resource.Equal(a.Doc, b.Doc) })
}

// checkRules fails unless the object has each rule that the config asks for.
func (t *Table) checkRules(chosen []Rule) error {
	if err := cmp.Or(t.Invalid, t.Missing); err != nil {
		return err
	}
	for _, rule := range t.Rules {
		for _, role := range []traffic.Role{traffic.Stable, traffic.Canary} {
			if rule.Named && !rule.Has(role) {
				return t.missingBackendError(rule, role).WithHint("%s", t.AddHint)
			}
		}
	}
	if len(chosen) == 0 {
		return t.Errorf("no %s holds both %s and %s", t.RuleWord, t.NameOf(traffic.Stable), t.NameOf(traffic.Canary)).
			WithHint("%s", t.AddHint)
	}
	// Planning would leave such a rule out, and the canary would keep its weight there.
	if i := slices.IndexFunc(t.Rules, t.lostStable); i >= 0 && t.Intent.Aborting {
		return t.missingBackendError(t.Rules[i], traffic.Stable).WithHint(restoreStable, t.BackendWord)
	}
	return nil
}

func (t *Table) missingBackendError(rule Rule, role traffic.Role) *traffic.ObjectError {
	return t.Errorf("%s has no %s for %s", rule, t.BackendWord, t.NameOf(role))
}

// lostStable reports whether the Rollout weighted a rule that now gives the canary weight and lacks stable.
func (t *Table) lostStable(rule Rule) bool {
	return rule.Find(traffic.Canary).Live > 0 && !rule.Has(traffic.Stable) && t.recorded(rule) != nil
}
