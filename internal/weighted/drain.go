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

// Drain lowers the canary's weight wherever it can be found, as traffic.Router's method of that name does. It finds
// the canary by the config, then by the record, then by the pods that each backend selects, and changes the roles in
// the table to those that it has found.
//
// If rules were renamed, the record says how many are missing. If exactly that many candidates have the Rollout's last
// weight, and none has 0, only those are lowered. Otherwise, and with ping-pong, all are, and those that may be the
// user's own are borrowed: the next plan that succeeds gives them their weights back.
func (t *Table) Drain(ctx context.Context, read traffic.Reader) (traffic.Desired, error) {
	var desired traffic.Desired
	t.rolesFromRecord()
	errs := []error{t.Unclear, t.rolesFromPods(ctx, read)}
	last, lost := t.Intent.LastWeight, t.countLostRules()
	known, guessed := t.rulesToDrain(lost)
	// A renamed rule of the Rollout still has the weight that the Rollout last set. But the sync that
	// renames a rule may also reset it, so if any candidate is at 0 the weights prove nothing.
	own := lists.Filter(guessed, func(r Rule) bool { return last > 0 && t.canaryWeight(r) == last })
	if len(own) != max(lost, 1) || slices.ContainsFunc(guessed, func(r Rule) bool { return t.canaryWeight(r) == 0 }) {
		own = nil
	} else if lost > 0 && !t.Intent.PingPong.Complete() {
		// The others are the user's. They keep working, as an abort points the canary at stable's pods, except in ping-pong.
		guessed = own
	}
	for _, rule := range t.WithCopies(slices.Concat(known, guessed)) {
		unsure := slices.ContainsFunc(guessed, rule.Is) && !slices.ContainsFunc(own, rule.Is)
		// The record marks a borrowed rule only by its two weights to put back, so one with stable at 0 is not borrowed.
		wasBorrowed := len(t.recorded(rule)) > 0 && len(traffic.WithoutBorrowed(t.recorded(rule))) == 0
		borrowed := unsure && rule.Find(traffic.Stable).Live > 0 || wasBorrowed
		errs = append(errs, t.lower(&desired, rule, borrowed))
	}
	return desired, errors.Join(errs...)
}

// rolesFromRecord gives their roles to the backends that the Rollout has weighted under another config.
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

// rolesFromPods gives roles to the backends that neither the config nor the record knows, by the pods that they select.
func (t *Table) rolesFromPods(ctx context.Context, read traffic.Reader) (errs error) {
	foundEither := slices.ContainsFunc(t.Rules, Rule.HoldsEither)
	// Once the canary is known and there is a record, a rule that the Rollout never weighted is the user's own.
	canaryKnown := t.Recorded && slices.ContainsFunc(t.Rules, Rule.HoldsBoth)
	for _, rule := range t.Rules {
		unrelated := foundEither && !rule.HoldsEither() || canaryKnown && t.recorded(rule) == nil
		if !rule.Named && unrelated {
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

// roleByPods returns Stable or Canary for a backend that selects that revision's pods, if the rule may lack a backend
// for that role. Otherwise it returns Unmanaged.
func (t *Table) roleByPods(ctx context.Context, rule Rule, b Backend, read traffic.Reader) (traffic.Role, error) {
	in, canary, hasStable := t.Intent, rule.Find(traffic.Canary), rule.Find(traffic.Stable).Doc != nil
	// A canary that has weight, or is in the record, is the true one. The user may have another backend for those pods.
	hasCanary := canary.Live > 0 || canary.Doc != nil && t.Recorded
	needsNoRole := hasStable && (hasCanary || b.Live == 0)
	if b.Service.Namespace != in.Namespace || t.IsClaimed(b.Claim) || needsNoRole {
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
	// The controller takes the hash out of a Service that the Rollout no longer names. It then selects every revision.
	mayBeFormerCanary := selectsOurPods && !t.Recorded && hasStable && canary.Doc == nil
	switch {
	case hash != "" && hash == in.StableRevision:
		if !hasStable {
			return traffic.Stable, nil
		}
	case hash != "" && hash == in.Revision, mayBeFormerCanary:
		return traffic.Canary, nil
	}
	return traffic.Unmanaged, nil
}

// rulesToDrain returns as known the rules that the config or the record shows to be the Rollout's. If one of those is
// missing, or another rule has taken its name, guessed has each rule that it may have been renamed to.
func (t *Table) rulesToDrain(lost int) (known, guessed []Rule) {
	isNamed := func(r Rule) bool { return r.Named || t.recorded(r) != nil }
	weighted := slices.ContainsFunc(t.Rules, func(r Rule) bool { return t.recorded(r) != nil })
	configMismatch := t.Missing != nil ||
		slices.ContainsFunc(t.Rules, func(r Rule) bool { return r.Named && !r.Has(traffic.Canary) })
	renamed := lost > 0 || configMismatch && !weighted // A record knows every rule that has the Rollout's weight.
	var incomplete []Rule
	for _, rule := range t.Rules {
		divides := rule.HoldsBoth() || rule.Has(traffic.Stable) && rule.Has(traffic.Retired)
		switch {
		case isNamed(rule), rule.Open && divides:
			known = append(known, rule)
		case !renamed && !rule.Open:
		case rule.HoldsBoth() && !rule.Foreign:
			guessed = append(guessed, rule)
		case rule.Unreadable != nil, rule.Has(traffic.Canary) && !rule.IsPreview():
			incomplete = append(incomplete, rule)
		}
	}
	if len(guessed) < lost || len(guessed) == 0 && !slices.ContainsFunc(known, Rule.HoldsEither) {
		known = append(known, incomplete...) // Any of these may be the Rollout's, so none may have weight.
	}
	return known, guessed
}

// countLostRules counts the rules for which the record has weights, and that are gone or no longer
// hold stable or the canary.
func (t *Table) countLostRules() int {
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

// IsPreview reports whether a rule looks written for one backend alone: it has only one, with a weight of 0, 1 or a
// multiple of 100. Another weight suggests a split that has lost its other backend.
func (r Rule) IsPreview() bool {
	return len(r.Backends) == 1 && (r.Backends[0].Live <= 1 || r.Backends[0].Live%100 == 0)
}

func (t *Table) canaryWeight(rule Rule) int64 {
	live := func(b Backend) traffic.Share { return traffic.Share{Role: b.Role, Weight: b.Live} }
	return traffic.Shares(lists.Map(rule.Backends, live)).WithoutExperiments().CanaryWeight(t.Intent.Max)
}

// lower plans one rule of a drain. A borrowed rule may be the user's own, so the record keeps its weights to put back.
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
			rule.Backends[i].setWeight(list, division.Weights[i], rest)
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
