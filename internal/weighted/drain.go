package weighted

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const restoreStable = "put the stable %s back, or move the canary's weight by hand"

// Drain lowers the canary's weight wherever it can be found, as traffic.Router's method of that name does.
// It changes the roles in the table to those that it has found.
func (t *Table) Drain(ctx context.Context, read traffic.Reader) (traffic.Desired, error) {
	var desired traffic.Desired
	t.rolesFromRecord()
	errs := []error{t.Unclear, t.rolesFromPods(ctx, read)}
	last, lost := t.Intent.LastWeight, t.lostRules()
	known, guessed := t.toDrain(lost)
	// Of the rules that the Rollout's may have been renamed to, its own have the weight that it last set.
	// But the sync that renames a rule may also reset it, so one at 0 leaves that open.
	own := lists.Filter(guessed, func(r Rule) bool { return last > 0 && t.canaryWeight(r) == last })
	if len(own) != max(lost, 1) || slices.ContainsFunc(guessed, func(r Rule) bool { return t.canaryWeight(r) == 0 }) {
		own = nil
	} else if lost > 0 && !t.Intent.PingPong.Complete() {
		// The others are the team's. They go on working, as an abort leads the canary to stable's pods, but for ping-pong.
		guessed = own
	}
	for _, rule := range t.WithCopies(slices.Concat(known, guessed)) {
		unsure := slices.ContainsFunc(guessed, rule.Is) && !slices.ContainsFunc(own, rule.Is)
		// The record tells a borrowed rule by its two weights to put back, so one that gives stable none cannot be.
		wasBorrowed := len(t.recorded(rule)) > 0 && len(traffic.WithoutBorrowed(t.recorded(rule))) == 0
		borrowed := unsure && rule.Find(traffic.Stable).Live > 0 || wasBorrowed
		errs = append(errs, t.lower(&desired, rule, borrowed))
	}
	return desired, errors.Join(errs...)
}

// rolesFromRecord finds the backends that the Rollout has weighted under another config.
func (t *Table) rolesFromRecord() {
	roles := traffic.RecordedRoles(t.Entry.Fields)
	for _, rule := range t.Rules {
		for i, b := range rule.Backends {
			if b.Role != traffic.Unmanaged {
				continue
			}
			rule.Backends[i].Role = roles[b.Key]
			// Complete adds the canary as a plan adds an experiment, but only the canary is claimed.
			if t.Kind.OmitsIdle && roles[b.Key] == traffic.Retired && slices.Contains(t.Entry.Claims, b.Claim) {
				rule.Backends[i].Role = traffic.Canary
			}
		}
	}
}

// rolesFromPods finds the backends that neither the config nor the record knows, by the pods that they select.
func (t *Table) rolesFromPods(ctx context.Context, read traffic.Reader) (errs error) {
	found := slices.ContainsFunc(t.Rules, Rule.HoldsEither)
	// Where the record has shown the canary, a rule that the Rollout never weighted has only the team's backends.
	known := t.Recorded && slices.ContainsFunc(t.Rules, Rule.HoldsBoth)
	for _, rule := range t.Rules {
		if !rule.Named && (found && !rule.HoldsEither() || known && t.recorded(rule) == nil) {
			continue
		}
		for i, b := range rule.Backends {
			if b.Role == traffic.Unmanaged {
				role, err := t.roleByPods(ctx, rule, b, read)
				rule.Backends[i].Role, errs = role, errors.Join(errs, err)
			}
		}
	}
	return errs
}

// roleByPods returns the role that a backend has by the pods that it selects, if the rule may need one for that role.
func (t *Table) roleByPods(ctx context.Context, rule Rule, b Backend, read traffic.Reader) (traffic.Role, error) {
	in, canary, hasStable := t.Intent, rule.Find(traffic.Canary), rule.Find(traffic.Stable).Doc != nil
	// A canary that has weight, or is in the record, is the true one. The team may have its own backend for those pods.
	hasCanary := canary.Live > 0 || canary.Doc != nil && t.Recorded
	if b.Service.Namespace != in.Namespace || t.IsClaimed(b.Claim) || hasStable && (hasCanary || b.Live == 0) {
		return traffic.Unmanaged, nil
	}
	selector := b.Labels
	if !b.IsSubset {
		stored, err := read.Get(ctx, in.Ref(service.Kind, b.Service.Name))
		if err != nil && !errors.Is(err, traffic.ErrNotFound) && canary.Doc == nil {
			return traffic.Unmanaged, err
		}
		selector = resource.Map(stored, "spec", "selector")
	}
	hash := resource.String(selector, v1alpha1.DefaultRolloutUniqueLabelKey)
	_, lacking := in.LackingLabel(traffic.Canary, selector)
	selectsOurPods := selector != nil && in.PodLabels != nil && !lacking
	switch {
	case hash != "" && hash == in.StableRevision:
		if !hasStable {
			return traffic.Stable, nil
		}
	case hash != "" && hash == in.Revision,
		// The controller takes the hash out of a Service that the Rollout no longer names. It then selects every revision.
		selectsOurPods && !t.Recorded && hasStable && canary.Doc == nil:
		return traffic.Canary, nil
	}
	return traffic.Unmanaged, nil
}

// toDrain returns the rules that the config or the record shows to be the Rollout's. If one of
// those is missing, or its name has gone to another rule, it also returns each that it may have become.
func (t *Table) toDrain(lost int) (known, guessed []Rule) {
	isNamed := func(r Rule) bool { return r.Named || t.recorded(r) != nil }
	weighted := slices.ContainsFunc(t.Rules, func(r Rule) bool { return t.recorded(r) != nil })
	misfits := t.Missing != nil ||
		slices.ContainsFunc(t.Rules, func(r Rule) bool { return r.Named && !r.Has(traffic.Canary) })
	renamed := lost > 0 || misfits && !weighted // A record knows every rule that has the Rollout's weight.
	var damaged []Rule
	for _, rule := range t.Rules {
		switch {
		case isNamed(rule), rule.Open && (rule.HoldsBoth() || rule.Has(traffic.Stable) && rule.Has(traffic.Retired)):
			known = append(known, rule)
		case !renamed && !rule.Open:
		case rule.HoldsBoth() && !rule.Foreign:
			guessed = append(guessed, rule)
		case rule.Unreadable != nil, rule.Has(traffic.Canary) && !rule.IsPreview():
			damaged = append(damaged, rule)
		}
	}
	if len(guessed) < lost || len(guessed) == 0 && !slices.ContainsFunc(known, Rule.HoldsEither) {
		known = append(known, damaged...) // Any of these may be the Rollout's, so none may have weight.
	}
	return known, guessed
}

// lostRules counts the rules in which the record has weights and that are gone, or whose names have gone to others.
func (t *Table) lostRules() int {
	var present merge.Want
	for _, rule := range lists.Filter(t.Rules, Rule.HoldsEither) {
		present.In(rule.Path...).Own()
	}
	return countStable(traffic.WithoutBorrowed(t.Entry.Fields.Without(present.Base())))
}

func countStable(base merge.Base) (n int) {
	for key := range base {
		if traffic.RecordedRole(base, key) == traffic.Stable {
			n++
		}
		n += countStable(base.In(key))
	}
	return n
}

// IsPreview reports whether a rule was written for one backend alone.
func (r Rule) IsPreview() bool {
	return len(r.Backends) == 1 && (r.Backends[0].Live <= 1 || r.Backends[0].Live%100 == 0)
}

func (t *Table) canaryWeight(rule Rule) int64 {
	live := func(b Backend) traffic.Share { return traffic.Share{Role: b.Role, Weight: b.Live} }
	return traffic.Shares(lists.Map(rule.Backends, live)).WithoutExperiments().CanaryWeight(t.Intent.Max)
}

// lower plans one rule of a drain. A borrowed one may be the team's own, so it gets its weights back afterwards.
func (t *Table) lower(desired *traffic.Desired, rule Rule, borrowed bool) error {
	if rule.Unreadable != nil || len(rule.Backends) == 0 {
		return rule.Unreadable
	}
	destinations := rule.Destinations()
	for i, b := range rule.Backends {
		if _, err := readWeight(b.Weight); err != nil && b.Role.Ours() {
			return t.badWeight(rule, b)
		}
		if b.Role == traffic.Stable || b.Role == traffic.Canary {
			desired.Claim(b.Claim)
		}
		if t.IsClaimed(b.Claim) || t.IsOffLimits(b.Claim) {
			destinations[i].Role = traffic.Unmanaged
		}
	}
	division, err := desired.Lower(t.Intent, rule.Name, destinations, t.MaxWeight)
	if err != nil {
		return t.Errorf("%s %w", rule, err).WithHint(restoreStable, t.BackendWord)
	}
	list := &desired.Want
	if borrowed {
		list = &desired.Borrowed
	}
	for _, key := range rule.Path {
		list = list.In(key).AnySize()
	}
	for i, d := range destinations {
		var rest int64
		if borrowed {
			rest = d.Live
		} else if d.Role == traffic.Stable {
			rest = division.Rest
		}
		if d.Role == traffic.Retired {
			list.In(d.Key).Drop()
		} else if division.Weights[i] != d.Live {
			rule.Backends[i].want(list, division.Weights[i], rest)
		}
	}
	return nil
}

// readWeight reads a weight that may be left out or quoted.
func readWeight(value any) (int64, error) {
	if whole, ok := value.(int64); ok || value == nil {
		return min(max(whole, 0), math.MaxInt32), nil
	}
	weight, err := strconv.ParseFloat(fmt.Sprint(value), 64)
	if err != nil || math.IsNaN(weight) {
		return 0, errors.New("not a number")
	}
	return int64(math.Ceil(min(max(weight, 0), math.MaxInt32))), nil
}
