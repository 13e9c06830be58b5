package plan

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// drain plans an abort on an object that normal planning failed on. The entry keeps all that it had to revert. With an
// error, the change lowers what could be lowered.
func (p Planner) drain(
	ctx context.Context, target Target, live resource.Object, read traffic.Reader, now time.Time,
) (Change, error) {
	unchanged := Change{Ref: target.Ref, Live: live, Next: live}
	if live == nil || target.Kind.SelectsPods {
		return unchanged, nil
	}
	d := p.newDraft(target.Ref, live)
	if _, err := p.removeRoutes(ctx, target, d, read); err != nil {
		return unchanged, err
	}
	desired, incomplete := target.Router.Drain(ctx, p.Intent, d.object(), read)
	ownsNothing := d.entry.Claims == nil && d.entry.Fields.Claims(target.Kind.Fields) == nil
	if refusal := d.checkClaims(desired.Claims); refusal != nil && ownsNothing {
		unchanged.Warnings = []error{refusal}
		return unchanged, nil
	}
	if d.restricted && desired.Claims == nil {
		desired.Want = merge.Want{} // Without a destination here, not even a label is the Rollout's.
	}
	fields, _ := merge.Follow(d.doc, d.entry.Fields, target.Kind.Fields, func(path, siblings []string) []string {
		return wantedKeys(&desired.Want, path, siblings)
	})
	var added, borrowed merge.Base
	err := cmp.Or(d.merge(&added, &desired, target.Kind.Fields),
		d.merge(&borrowed, &traffic.Desired{Want: desired.Borrowed}, target.Kind.Fields))
	if err != nil {
		return unchanged, err
	}
	d.entry.Fields, d.Splits = fields.With(added).With(borrowed), desired.Splits
	if incomplete == nil && p.Intent.AtRest() {
		incomplete = p.revertDrained(ctx, target, d, read)
	}
	d.Written = d.entry.Written
	claims := slices.Concat(d.entry.Claims, slices.DeleteFunc(desired.Claims, d.isOffLimits))
	d.entry.Claims = sortedClaims(slices.DeleteFunc(claims, d.object().IsClaimed))
	d.omitIdle()
	if !d.changed() {
		return d.Change, incomplete
	}
	d.Direction = traffic.Decrease
	p.setOwner(d)
	change, err := d.recordEntry(now)
	if err != nil {
		return unchanged, err
	}
	return change, incomplete
}

// revertDrained reverts the entry on a drained object, which also removes what the Rollout added, such as the
// target group of a Service that is gone. The record may have been edited, so the result is kept only if the
// router finds no canary traffic in it.
func (p Planner) revertDrained(ctx context.Context, target Target, d *draft, read traffic.Reader) error {
	drained := d.doc
	if err := d.revertFields(d.entry.Fields.Without(wholeFields(d.entry.Fields))); err != nil {
		return err
	}
	if resource.Equal(drained, d.doc) {
		return nil
	}
	check, err := target.Router.Drain(ctx, p.Intent, d.object(), read)
	if err != nil || check.Direction != traffic.NoWeightChange {
		d.doc = drained
	}
	return nil
}

// followUnwanted moves the base of a missing route to the routes that it may have been renamed to, so that the merge
// reverts them. It moves nothing if want has one of those, since that is then the renamed route.
func (d *draft) followUnwanted(want *merge.Want) {
	d.entry.Fields, _ = merge.Follow(d.doc, d.entry.Fields, d.Kind.Fields, func(path, siblings []string) []string {
		if len(wantedKeys(want, path, siblings)) > 0 {
			return nil
		}
		return siblings
	})
	d.entry.Fields = d.withoutOthersClaims(d.entry.Fields)
}

// wantedKeys returns those of the keys below path that want has.
func wantedKeys(want *merge.Want, path, keys []string) []string {
	return lists.Filter(keys, func(key string) bool { return want.Has(path, key) })
}
