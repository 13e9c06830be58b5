package plan

import (
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Rollback returns the change that undoes this one on the live object, and keeps what others have written since. Stock
// RBAC cannot delete an object that the change created, so that is left with no traffic.
func (c Change) Rollback(live resource.Object, owner record.Owner) (Change, error) {
	back := Change{Ref: c.Ref, Live: live, Next: live}
	var err error
	switch {
	case live == nil:
	case c.Live == nil:
		back, err = Revert(c.Ref, live, owner, Traffic)
	default:
		undone := merge.Undo(live, c.Live, c.Next, c.Kind.Routes, c.Kind.Fields)
		back.Next, err = c.restoreEntry(undone, owner)
		back.Changed = err == nil && !resource.Equal(live, back.Next)
	}
	back.Direction, back.Splits = traffic.Decrease, nil
	back.LiveRoutes, back.Routes = c.Routes, c.LiveRoutes
	for _, split := range c.Splits {
		back.Splits = append(back.Splits, traffic.Split{Route: split.Route, Live: split.Wanted, Wanted: split.Live})
	}
	return back, err
}

// restoreEntry gives the owner the entry that it had before the change. A record
// that cannot be read stays as it is.
func (c Change) restoreEntry(object resource.Object, owner record.Owner) (resource.Object, error) {
	old, _ := record.Parse(resource.Annotation(c.Live, record.Annotation), c.Path())
	stored, unreadable := record.Parse(resource.Annotation(object, record.Annotation), c.Path())
	restored := stored.Without(owner)
	if entry, ok := old.Entry(owner); ok {
		restored = restored.With(entry)
	}
	if unreadable != nil || resource.Text(restored) == resource.Text(stored) {
		return object, nil //nolint:nilerr // The next plan reports it.
	}
	stamped, err := restored.Stamp(object)
	if err != nil {
		return object, c.Errorf("%w", err).WithHint("correct that field")
	}
	return stamped, nil
}
