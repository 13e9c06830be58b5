package plan

import (
	"slices"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// On a kind that omits idle backends, a plan begins by putting them back and ends by taking them out.
// So weights, drains and reverts see the same lists there as on every other kind.

// WithIdle returns an object with an entry's idle backends put back. It skips those whose lists are gone.
func WithIdle(kind *traffic.Kind, live resource.Object, entry record.Entry) resource.Object {
	if entry.Idle == nil {
		return live
	}
	var want merge.Want
	for _, list := range kind.Fields.ClaimedLists(live) {
		keys := list.Identities(list.Items)
		for _, idle := range entry.Idle {
			if key := list.Identity(idle.Item); slices.Equal(idle.Path, list.Path) && !slices.Contains(keys, key) {
				item := want.In(list.Path...).In(key).Set(idle.Item)
				if slices.Contains(keys, idle.Before) {
					item.Before(idle.Before)
				}
			}
		}
	}
	whole, err := merge.Merge(live, nil, &want, kind.Fields)
	if err != nil {
		return live // The plan meets the same error.
	}
	return whole
}

// omitIdle moves the Rollout's backends that have no weight from the draft to its entry. One that
// is no longer claimed is dropped, since its Service may be gone. No list is left empty.
func (d *draft) omitIdle() {
	if !d.Kind.OmitsIdle {
		return
	}
	stored, _ := d.stored.Entry(d.entry.Owner)
	hasWeight := func(item any) bool { return resource.Get(item, "weight") != int64(0) }
	var want merge.Want
	for _, list := range d.Kind.Fields.ClaimedLists(d.doc) {
		keys := append(list.Identities(list.Items), "")
		for i, item := range list.Items {
			claim := list.Claim(list.Path, keys[i])
			claimed, wasClaimed := slices.Contains(d.entry.Claims, claim), slices.Contains(stored.Claims, claim)
			isOurs := claimed || wasClaimed
			if hasWeight(item) || !isOurs || !slices.ContainsFunc(list.Items, hasWeight) {
				continue
			}
			want.In(list.Path...).In(keys[i]).Drop()
			if claimed {
				idle := record.IdleBackend{Path: list.Path, Before: keys[i+1], Item: resource.Map(item)}
				d.entry.Idle = append(d.entry.Idle, idle)
			}
		}
	}
	if next, err := merge.Merge(d.doc, nil, &want, d.Kind.Fields); err == nil {
		d.doc = next
	}
	d.initial = d.Live
	if d.Direction == traffic.NoWeightChange && d.changed() {
		d.Direction = traffic.Decrease // It is as urgent: while an idle backend is listed, stable's requests can fail.
	}
}

// onlyOmitIdle returns a change that only takes out the idle backends that a sync has listed again, and whether there
// are any. It is for an object that cannot be planned.
func (p Planner) onlyOmitIdle(ref traffic.Ref, live resource.Object, now time.Time) (_ Change, omits bool) {
	if !ref.Kind.OmitsIdle {
		return Change{}, false
	}
	d := p.newDraft(ref, live)
	d.omitIdle()
	change, err := d.recordEntry(now)
	return change, err == nil && change.Direction == traffic.Decrease
}
