package weighted

import (
	"context"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Complete is for a kind in which the team need list only one of the Rollout's Services. Unless some rule has
// both from the team, each rule with stable gets the canary. If none has stable, each with the canary gets that.
// spell makes a backend like another one, for this Service.
func (t *Table) Complete(ctx context.Context, read traffic.Reader, spell func(like Backend, service string) Backend) {
	isOwn := func(rule Rule) bool { return t.recorded(rule).Owns(rule.Find(traffic.Canary).Key) }
	teamHasBoth := slices.ContainsFunc(t.Chosen(), func(rule Rule) bool { return !isOwn(rule) })
	hasStable := slices.ContainsFunc(t.Rules, func(rule Rule) bool { return rule.Has(traffic.Stable) })
	for i, rule := range t.Rules {
		stable, canary := rule.Find(traffic.Stable), rule.Find(traffic.Canary)
		add := func(role traffic.Role, like Backend, live int64) {
			b := spell(like, t.Services.Of(role))
			b.Role, b.Live, b.Weight, b.IsNew = role, live, live, true
			isReplaced := func(had Backend) bool { return had.Role == role }
			t.Rules[i].Backends = append(slices.DeleteFunc(rule.Backends, isReplaced), b)
		}
		switch {
		case rule.Foreign:
		case rule.HoldsBoth() && isOwn(rule):
			add(traffic.Canary, stable, canary.Live) // It follows the team's edits of stable.
		case teamHasBoth:
		case rule.Has(traffic.Stable):
			// An abort must find a canary that the config misspells, so there it takes the record's word.
			if !t.Intent.Aborting || len(rule.Backends) == 1 ||
				slices.Contains(t.Entry.Claims, spell(stable, t.Services.Canary).Claim) {
				add(traffic.Canary, stable, 0)
			}
		case !hasStable && canary.Live > 0 && t.mayAddStable(ctx, rule, read):
			add(traffic.Stable, canary, 0)
		}
	}
}

// mayAddStable is false where the config may misspell stable, since a missing Service would fail every request.
func (t *Table) mayAddStable(ctx context.Context, rule Rule, read traffic.Reader) bool {
	wasStable := func(b Backend) bool {
		return b.Role == traffic.Unmanaged && traffic.RecordedRole(t.recorded(rule), b.Key) == traffic.Stable
	}
	if slices.ContainsFunc(rule.Backends, wasStable) {
		return false
	}
	_, err := read.Get(ctx, t.Intent.Ref(service.Kind, t.Services.Stable))
	return err == nil
}
