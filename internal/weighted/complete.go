package weighted

import (
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Complete is for a kind in which the team need list only one of the Rollout's Services. Unless some rule has
// both from the team, each rule with stable gets the canary. If none has stable, a lone canary gets that.
// spell makes a backend like another one, for this Service.
func (t *Table) Complete(spell func(like Backend, service string) Backend) {
	isOwn := func(rule Rule) bool { return t.recorded(rule).Owns(rule.Find(traffic.Canary).Key) }
	teamHasBoth := slices.ContainsFunc(t.Chosen(), func(rule Rule) bool { return !isOwn(rule) })
	hasStable := slices.ContainsFunc(t.Rules, func(rule Rule) bool { return rule.Has(traffic.Stable) })
	for i, rule := range t.Rules {
		stable, canary := rule.Find(traffic.Stable), rule.Find(traffic.Canary)
		add := func(role traffic.Role, like Backend, live int64) {
			b := spell(like, t.Services.Of(role))
			b.Role, b.Live, b.Weight, b.IsNew = role, live, live, true
			others := slices.DeleteFunc(rule.Backends, func(had Backend) bool { return had.Role == role })
			t.Rules[i].Backends = append(others, b)
		}
		switch {
		case rule.Foreign:
		case rule.HoldsBoth() && isOwn(rule):
			add(traffic.Canary, stable, canary.Live) // It follows the team's edits of stable.
		case teamHasBoth:
		case rule.Has(traffic.Stable) && !t.Intent.Aborting: // An abort must find a canary that the config misspells.
			add(traffic.Canary, stable, 0)
		case !hasStable && rule.Has(traffic.Canary) && len(rule.Backends) == 1:
			add(traffic.Stable, canary, 0)
		}
	}
}
