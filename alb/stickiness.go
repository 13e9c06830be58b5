package alb

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// stickinessRecipe is what to use in place of sessionAffinity.
const stickinessRecipe = "set alb.stickinessConfig to {enabled: true, durationSeconds: 3600}"

// longStickiness is the duration in seconds past which a cookie is likely to last until the next update.
const longStickiness = 60 * 60

func (a action) isSticky() bool { return resource.Folded(a.stickiness, "enabled") == true }

func (a action) stickySeconds() int64 {
	return resource.Int(resource.Folded(a.stickiness, "durationSeconds"))
}

// applyStickiness writes stickinessConfig, and reports whether the action is sticky afterwards. Without that key, the
// action's own stickiness stays.
func (r *router) applyStickiness(desired *traffic.Desired, obj traffic.Object, a action) bool {
	path := forwardPath(a.key, "targetGroupStickinessConfig")
	want, base := desired.Want.In(path...), obj.Entry.Fields.In(path...)
	config, own := r.config.StickinessConfig, a.isSticky() && !base.Has("enabled")
	switch {
	case config == nil:
		return own
	case config.Enabled:
		// LBC does not notice a removed block, so a revert writes false.
		want.In("enabled").Set(true).Restore(own)
		want.In("durationSeconds").Set(config.DurationSeconds)
	case a.isSticky():
		want.In("enabled").Set(false)
	}
	return config.Enabled
}

// removeCanaryGroup takes the canary's entry out of an action once an abort has left it no weight, since AWS's
// stickiness cookie overrides the weight. Stickiness itself stays on: AWS refuses a rule without it whose target groups
// have their own, and the abort would not land.
//
// AWS does not document what happens to a cookie whose target group has left the rule. This assumes that the load
// balancer then chooses by weight. A revert from the record does not come here, and only zeroes a team's own entry.
func (r *router) removeCanaryGroup(
	ctx context.Context, desired *traffic.Desired, split traffic.Split, in *traffic.Intent, obj traffic.Object, a action,
	canary targetGroup, read traffic.Reader,
) {
	shares := split.Wanted
	staying := lists.Filter(shares, func(s traffic.Share) bool { return s.Role != traffic.Canary })
	hasStable := slices.ContainsFunc(staying, func(s traffic.Share) bool { return s.Role == traffic.Stable })
	// A return to the stable revision lasts one reconcile, after which the target group would be made again.
	if !in.Aborting || in.Promoted || !hasStable || shares.CanaryWeight(in.Max) > 0 {
		return
	}
	if !canary.absent && len(staying) == 1 {
		if err := r.checkLoneStable(ctx, in, obj, a.name, read); err != nil {
			desired.Warnings = append(desired.Warnings, err)
			return
		}
	}
	entry := desired.Want.In(forwardPath(a.key, "targetGroups")...).In(canary.key).Drop()
	for key, value := range canary.fields {
		if !strings.EqualFold(key, "weight") {
			entry.In(key).Drop().Restore(value) // The record keeps it for a retry.
		}
	}
	if !canary.absent {
		desired.Direction = max(desired.Direction, traffic.Decrease)
	}
}

// checkLoneStable fails if the stable Service would bring another login as an action's only target group.
func (r *router) checkLoneStable(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, name string, read traffic.Reader,
) error {
	p := planned{Subject: traffic.Subject{Intent: in, Object: obj, Reader: read}, router: r}
	stable, err := p.service(ctx, services(in).Stable)
	if err != nil && !errors.Is(err, traffic.ErrNotFound) {
		return err
	}
	if p.login(stable) == p.login(nil) {
		return nil
	}
	return obj.Errorf("sticky clients stay on the canary's target group, as removing it from action %s "+
		"would change the login to that of Service %s", name, services(in).Stable).WithHint(moveLogin)
}

// withRemovedGroups adds the entries that an abort has taken out of the action, so that they
// keep their ports and keys. base is the record's list of target groups.
func (a action) withRemovedGroups(pair traffic.Pair, base merge.Base) action {
	var removed []targetGroup
	for _, key := range slices.Sorted(maps.Keys(base)) {
		service, port, _ := strings.Cut(key, ":")
		present := slices.ContainsFunc(a.groups, func(g targetGroup) bool { return g.key == key })
		if present || service != pair.Canary && service != pair.Stable {
			continue
		}
		fields := resource.Object{}
		for name, undo := range base.In(key) {
			if kept := resource.List(undo); len(kept) == 1 && name != "weight" {
				fields[name] = kept[0]
			}
		}
		if base.Owns(key) && a.isSticky() {
			fields = groupFields(service, port)
		}
		if len(fields) > 0 {
			removed = append(removed, targetGroup{key: key, service: service, port: port, fields: fields, absent: true})
		}
	}
	a.groups = append(removed, a.groups...)
	return a
}

func (p planned) findStickyTargets(ctx context.Context) error {
	if p.action.isSticky() {
		return nil
	}
	var errs []error
	for _, g := range p.action.groups {
		stored, err := p.service(ctx, g.service)
		errs = append(errs, err)
		for attribute := range strings.SplitSeq(p.annotation(stored, "target-group-attributes"), ",") {
			if g.service != "" && strings.EqualFold(strings.Join(strings.Fields(attribute), ""), "stickiness.enabled=true") {
				return p.Errorf("the target group of Service %s has stickiness.enabled, "+
					"so AWS rejects action %s without group stickiness", g.service, p.action.name).
					WithHint("%s, or remove that attribute", stickinessRecipe)
			}
		}
	}
	return errors.Join(errs...)
}

func (p planned) findMissingStickiness(context.Context) error {
	if p.action.isSticky() {
		return nil
	}
	return p.Errorf("action %s has no group stickiness, and %s does not work on ALB, so its visitors would change "+
		"versions", p.action.name, traffic.AffinityRoute).WithHint(stickinessRecipe)
}

// findStickyPingPong finds a sticky action with ping-pong. It only warns at weight 0, or if the old pods outlive the
// cookie through scaleDownDelaySeconds.
func (p planned) findStickyPingPong(context.Context) error {
	if !p.Intent.PingPong.Complete() || !p.action.isSticky() {
		return nil
	}
	return traffic.WarnUnless(p.Intent.Weight > 0 && p.Intent.ScaleDownDelay < p.action.stickySeconds(), p.
		Errorf("action %s has group stickiness, so clients stay on the target group that ping-pong empties", p.action.name).
		WithHint("use stableService and canaryService, or keep scaleDownDelaySeconds and abortScaleDownDelaySeconds "+
			"above the stickiness's duration"))
}

// findStickyDynamicScale finds a sticky action with dynamicStableScale. It only warns unless a step has the full
// weight, which leaves stable's clients no pod.
func (p planned) findStickyDynamicScale(context.Context) error {
	if !p.Intent.DynamicStableScale || p.Intent.Weight == 0 || !p.action.isSticky() {
		return nil
	}
	return traffic.WarnUnless(p.Intent.EmptiesStable, p.
		Errorf("action %s is sticky, so stable keeps its clients while dynamicStableScale removes its pods", p.action.name).
		WithHint("turn dynamicStableScale off"))
}

// findLongStickiness finds a cookie that may last until the next update. A promotion keeps the canary's target group,
// so its clients would reach that update's pods before any step.
func (p planned) findLongStickiness(context.Context) error {
	seconds := p.action.stickySeconds()
	if p.Intent.Weight == 0 || !p.action.isSticky() || seconds <= longStickiness {
		return nil
	}
	return p.Errorf("action %s has group stickiness for %d seconds, so clients that an earlier update left on the "+
		"canary's target group reach the next one before any step", p.action.name, seconds).
		WithHint("set durationSeconds to %d or less, or ignore this check if cookies expire between updates",
			longStickiness)
}
