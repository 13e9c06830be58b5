package weighted

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Weights plans every rule that the config asks for, as traffic.Router's method of that name does.
func (t *Table) Weights(ctx context.Context, read traffic.Reader) (traffic.Desired, error) {
	var desired traffic.Desired
	chosen := t.Chosen()
	if err := t.checkRules(chosen); err != nil {
		return desired, err
	}
	for _, rule := range t.WithCopies(chosen) {
		if err := t.Weigh(ctx, &desired, rule, read); err != nil {
			return desired, err
		}
	}
	for _, rule := range lists.Filter(t.Rules, t.lostStable) {
		t.release(&desired, rule)
	}
	return desired, nil
}

// release takes a rule out of the record if the user has removed stable from it and left only the canary with weight.
// Reverting the canary's weight there would fail every request of that rule.
func (t *Table) release(desired *traffic.Desired, rule Rule) {
	if slices.ContainsFunc(rule.Backends, func(b Backend) bool {
		return b.Live > 0 && b.Role == traffic.Unmanaged && !t.recorded(rule).Owns(b.Key)
	}) {
		return
	}
	canary := rule.Find(traffic.Canary)
	desired.Want.In(rule.Path...).In(canary.Key, "weight").Set(canary.Weight)
	desired.Warnings = append(desired.Warnings, t.
		Errorf("%s has no %s for %s any more, so all of its requests go to the canary, even in an abort",
			rule, t.BackendWord, t.NameOf(traffic.Stable)).
		WithHint("put the stable %s back, unless you meant this", t.BackendWord))
}

// Weigh plans one rule that holds both stable and canary, and adds its Split to desired.
func (t *Table) Weigh(ctx context.Context, desired *traffic.Desired, rule Rule, read traffic.Reader) error {
	if err := t.checkBackends(ctx, rule, read); err != nil {
		return err
	}
	rule, err := t.withExperiments(ctx, desired, t.withoutExperiments(rule), read)
	if err != nil {
		return err
	}
	division, err := desired.Divide(t.Intent, t.Object, rule.SumKey, rule.Destinations(), t.MaxWeight)
	if err != nil {
		return t.Errorf("%s: %w", rule, err).
			WithHint("give stable more weight, or multiply all of the %s's weights", t.RuleWord)
	}
	split := &desired.Splits[len(desired.Splits)-1]
	split.Route = rule.Name
	if t.MaxBackends > 0 && len(split.Wanted) > t.MaxBackends {
		return t.Errorf("%s would have %d %ss, over the limit of %d", rule, len(split.Wanted), t.BackendWord, t.MaxBackends).
			WithHint("give fewer of the experiment's templates a weight, or take other %ss out", t.BackendWord)
	}
	for i, b := range rule.Backends {
		t.planBackend(desired, rule, b, division.Weights[i], division.Rest)
	}
	return nil
}

func (t *Table) checkBackends(ctx context.Context, rule Rule, read traffic.Reader) error {
	for _, b := range rule.Backends {
		if _, whole := b.Weight.(int64); !whole && b.Weight != nil {
			return t.badWeight(rule, b)
		}
		if (b.Role == traffic.Stable || b.Role == traffic.Canary) && rule.Find(b.Role).Key != b.Key {
			return t.Errorf("%s has two %ss for %s", rule, t.BackendWord, t.NameOf(b.Role)).
				WithHint("keep one, or give each a %s", t.RuleWord)
		}
		// An unmanaged backend may be the Rollout's, under a name that the config no longer has. Failing starts a drain.
		if t.Intent.Aborting && b.Role == traffic.Unmanaged && b.Live > 0 {
			role, err := t.roleByPods(ctx, rule, b, read)
			if err != nil {
				return err
			}
			if role != traffic.Unmanaged {
				return t.Errorf("in %s, %s selects the Rollout's pods, and the config does not name it", rule, b.Label).
					WithHint("correct the names of stable and the canary")
			}
		}
	}
	return nil
}

func (t *Table) badWeight(rule Rule, b Backend) error {
	return t.Errorf("%s gives %s the weight %s", rule, b.Label, resource.Text(b.Weight)).
		WithHint("give a whole number, without quotes")
}

// withoutExperiments gives the role Retired to each backend that the Rollout has added. withExperiments then takes
// back those that are still wanted.
func (t *Table) withoutExperiments(rule Rule) Rule {
	rule.Backends = slices.Clone(rule.Backends)
	for i := range rule.Backends {
		b := &rule.Backends[i]
		if b.Role == traffic.Experimental || b.Role == traffic.Unmanaged && t.recorded(rule).Owns(b.Key) {
			b.Role = traffic.Retired
		}
		if (b.Role == traffic.Retired || b.Role == traffic.Reserved) && t.IsOffLimits(b.Claim) {
			b.Role = traffic.Unmanaged
		}
	}
	return rule
}

// withExperiments gives the rule a backend for each Service of the running experiment.
// One whose Service is gone is left out, and stable takes its share.
func (t *Table) withExperiments(
	ctx context.Context, desired *traffic.Desired, rule Rule, read traffic.Reader,
) (Rule, error) {
	for _, experiment := range t.Intent.Experiments {
		ref := t.Intent.Ref(service.Kind, experiment.Service)
		ports, err := service.Read(ctx, read, ref)
		if errors.Is(err, traffic.ErrNotFound) {
			desired.Warnings = append(desired.Warnings, ref.
				Errorf("the experiment's Service does not exist, so stable takes its share").WithHint("check the Experiment"))
			continue
		} else if err != nil {
			return rule, err
		}
		like, err := t.PortOf(ctx, rule.Find(traffic.Stable), read)
		if err != nil {
			return rule, err
		}
		added, err := t.NewBackend(rule, experiment.Service, ports, like)
		if err != nil {
			return rule, err
		}
		added.Role, added.Share, added.Live = traffic.Experimental, experiment.Weight, 0
		i := slices.IndexFunc(rule.Backends, func(b Backend) bool { return b.Key == added.Key })
		if i < 0 {
			rule.Backends = append(rule.Backends, added)
		} else if rule.Backends[i].Role == traffic.Retired {
			added.Live = rule.Backends[i].Live
			rule.Backends[i] = added
		}
	}
	return rule, nil
}

// planBackend adds a backend's weight, or its removal, to desired. rest is stable's weight after cleanup.
func (t *Table) planBackend(desired *traffic.Desired, rule Rule, b Backend, weight, rest int64) {
	list := desired.Want.In(rule.Path...)
	switch b.Role {
	case traffic.Retired:
		list.In(b.Key).Drop()
	case traffic.Experimental:
		for _, field := range slices.Sorted(maps.Keys(b.Doc)) {
			list.In(b.Key, field).Set(b.Doc[field])
		}
		list.In(b.Key).Own().In("weight").Set(weight)
	case traffic.Stable, traffic.Canary:
		desired.Claim(b.Claim)
		if b.Role == traffic.Canary {
			rest = 0
		}
		omitted := t.OmitsZero && (b.Weight == nil || t.recorded(rule).In(b.Key).Owns("weight"))
		if !omitted || rest > 0 {
			b.setWeight(list, weight, rest)
		} else if weight > 0 {
			list.In(b.Key, "weight").Set(weight).Own()
		}
	default:
	}
}
