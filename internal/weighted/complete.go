package weighted

import (
	"context"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Complete adds the missing backend, on a kind in which the user need list only one of the Rollout's Services. Unless
// the user has listed both in some rule, each rule with stable gets the canary. If no rule has stable, each that gives
// the canary weight gets stable. build returns a backend like another one, for this Service.
func (t *Table) Complete(ctx context.Context, read traffic.Reader, build func(like Backend, service string) Backend) {
	addedCanary := func(rule Rule) bool { return t.recorded(rule).Owns(rule.Find(traffic.Canary).Key) }
	userListsBoth := slices.ContainsFunc(t.Chosen(), func(rule Rule) bool { return !addedCanary(rule) })
	hasStable := slices.ContainsFunc(t.Rules, func(rule Rule) bool { return rule.Has(traffic.Stable) })
	for i, rule := range t.Rules {
		stable, canary := rule.Find(traffic.Stable), rule.Find(traffic.Canary)
		add := func(role traffic.Role, like Backend, live int64) {
			b := build(like, t.Services.Of(role))
			b.Role, b.Live, b.Weight, b.IsNew = role, live, live, true
			isReplaced := func(had Backend) bool { return had.Role == role }
			t.Rules[i].Backends = append(slices.DeleteFunc(rule.Backends, isReplaced), b)
		}
		switch {
		case rule.Foreign:
		case rule.HoldsBoth() && addedCanary(rule):
			add(traffic.Canary, stable, canary.Live) // Building it again follows the user's edits of stable.
		case userListsBoth:
		case rule.Has(traffic.Stable):
			// The config may misspell the canary, and adding that name would hide the true one from an abort.
			// So an abort adds it only beside a lone stable, or if the record claims it.
			if !t.Intent.Aborting || len(rule.Backends) == 1 ||
				slices.Contains(t.Entry.Claims, build(stable, t.Services.Canary).Claim) {
				add(traffic.Canary, stable, 0)
			}
		case !hasStable && canary.Live > 0 && t.mayAddStable(ctx, rule, read):
			add(traffic.Stable, canary, 0)
		}
	}
}

// mayAddStable reports whether the stable Service exists, and the record knows no other backend of the rule as stable.
// Otherwise the config may misspell it, and a missing Service would fail every request.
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
