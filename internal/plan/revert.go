package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Scope says how much of an entry Revert reverts.
type Scope int

// The scopes.
const (
	// Everything leaves stable holding the Rollout's whole weight, and no entry.
	Everything Scope = iota
	// Traffic returns all traffic to stable, for a Rollout that still exists. It keeps the entry with
	// its claims, and fields that are written whole and hold no weight, such as a canary Ingress's
	// rules. The entry takes the owner's UID, as for a Rollout that was created again.
	Traffic
	// RoutesOnly removes the header, mirror and cookie routes and the entry. It leaves the weights
	// and hashes to a built-in router that takes over, and lists idle backends again, as that needs both.
	RoutesOnly
	// ManagedRoutes removes only the header, mirror and cookie routes, and keeps the entry.
	ManagedRoutes
)

// Revert takes a Rollout's changes out of an object. It needs only the record, so
// it works when the Rollout or its config is gone, and it follows a renamed route
// or action. With scope Traffic it fails if the canary may still get traffic.
// What another Rollout owns stays as it is.
func Revert(ref traffic.Ref, live resource.Object, owner record.Owner, scope Scope) (Change, error) {
	d := newDraft(ref, live, owner)
	unchanged := d.Change
	if !d.recorded {
		return unchanged, nil
	}
	if err := d.revertRoutes(); err != nil {
		return unchanged, err
	}
	d.Direction = traffic.Decrease
	if scope == RoutesOnly {
		return d.stamp(d.others)
	}
	if scope == ManagedRoutes {
		d.omitIdle()
		return d.stamp(d.others.With(d.entry))
	}
	fields, gaps := merge.Follow(d.doc, d.entry.Fields, ref.Kind.Fields, nil)
	d.Reverted = true
	var kept merge.Base
	if scope == Traffic {
		if err := checkGaps(ref, gaps); err != nil {
			return unchanged, err
		}
		kept = wholeFields(fields)
	}
	if err := d.revertFields(fields.Without(kept)); err != nil {
		return unchanged, err
	}
	d.omitIdle()
	if scope == Everything {
		return d.stamp(d.others)
	}
	if !d.changed() && d.isRefused() {
		return unchanged, nil
	}
	d.entry.Fields = kept
	d.entry.UID = cmp.Or(owner.UID, d.entry.UID)
	return d.stamp(d.others.With(d.entry))
}

// revertRoutes takes out the recorded header, mirror and cookie routes.
func (d *draft) revertRoutes() error {
	d.entry.Routes, _ = merge.Follow(d.doc, d.entry.Routes, d.Kind.Routes, nil)
	d.entry.Routes = withoutLabelsOf(d.entry.Routes, d.entry.Fields)
	if err := d.merge(&d.entry.Routes, nil, d.Kind.Routes); err != nil {
		return err
	}
	if err := d.dropCookies(); err != nil {
		return err
	}
	if d.changed() {
		d.LiveRoutes = slices.Clone(d.entry.Steps)
	}
	d.entry.Steps = nil
	return nil
}

// revertFields reverts fields, except for what another entry has too, as when a Rollout was renamed and its successor
// has begun. It never gives the canary weight, so only the next plan puts back what an abort has borrowed.
func (d *draft) revertFields(fields merge.Base) error {
	fields = traffic.WithoutBorrowed(fields)
	for _, other := range d.others.Entries {
		fields = fields.Without(other.Fields)
	}
	fields = d.withoutOthersClaims(fields)
	return d.merge(&fields, nil, d.Kind.Fields)
}

// checkGaps fails if a list that still names the canary cannot be read, or has lost stable.
func checkGaps(ref traffic.Ref, gaps []merge.Gap) error {
	for _, gap := range gaps {
		isStable := func(key string) bool { return traffic.RecordedRole(gap.Items, key) == traffic.Stable }
		switch path := strings.Join(gap.Path, "."); {
		case !traffic.MentionsCanary(gap.Text, traffic.RecordedRoles(gap.Items)):
		case gap.Unreadable:
			return ref.Errorf("%s names the canary and is not JSON", path).WithHint("correct it")
		case slices.ContainsFunc(gap.Absent, isStable):
			return ref.Errorf("%s names the canary and has lost the stable destination", path).
				WithHint("put the stable destination back, or move the canary's weight by hand")
		}
	}
	return nil
}

// wholeFields returns the part of a base that reverts direct members of the spec as a whole.
func wholeFields(base merge.Base) merge.Base {
	spec := map[string]any{}
	for key, undo := range base.In("spec") {
		if base.In("spec", key) == nil {
			spec[key] = undo
		}
	}
	if len(spec) == 0 {
		return nil
	}
	return merge.Base{"spec": spec}
}

// Original returns an object without the changes of any Rollout, or nil if its record cannot be read or reverted.
func Original(kind *traffic.Kind, live resource.Object, stored record.Record) resource.Object {
	for _, entry := range stored.Entries {
		var err error
		live, err = merge.Merge(live, entry.Routes, nil, kind.Routes)
		if err == nil {
			live, err = merge.Merge(live, entry.Fields, nil, kind.Fields)
		}
		if err != nil {
			return nil
		}
	}
	return live
}
