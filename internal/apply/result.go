package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Action is what Apply did to an object.
type Action string

// The actions.
const (
	Unchanged  Action = "unchanged"
	Created    Action = "created"
	Patched    Action = "patched"
	RolledBack Action = "rolled back"
	// Skipped is a change that was planned and not sent.
	Skipped Action = "skipped"
	Failed  Action = "failed"
)

// Result is what one Apply did. It is never changed.
type Result struct {
	Entries  []Entry
	Warnings []error
	// Read lists every object that the plans depend on.
	Read []traffic.Ref
}

// Entry is the outcome of one Op.
type Entry struct {
	// Change is the last plan, without its copies of the object.
	plan.Change
	Router string
	Action Action
	Err    error
	// Tolerated is the error that ErrorsAsWarnings has taken out of Err.
	Tolerated error
	// NotFound is true when the object did not exist when it was planned.
	NotFound bool
	// Recorded is true when the object had a record before the change, and StillRecorded when it has one after it.
	Recorded, StillRecorded bool
	// Writers are the field managers that had changed the object last.
	Writers []string
}

// Wrote reports whether the entry's change was stored and not rolled back.
func (e Entry) Wrote() bool { return e.Action == Created || e.Action == Patched }

// Err joins the errors of the entries.
func (r Result) Err() error {
	errs := make([]error, len(r.Entries))
	for i, entry := range r.Entries {
		errs[i] = entry.Err
	}
	return traffic.Join(errs...)
}

// ToleratedErr joins the errors that ErrorsAsWarnings has turned into warnings.
func (r Result) ToleratedErr() (err error) {
	for _, entry := range r.Entries {
		err = traffic.Join(err, entry.Tolerated)
	}
	return err
}

// Has reports whether any entry has one of the actions.
func (r Result) Has(actions ...Action) bool {
	return slices.ContainsFunc(r.Entries, func(e Entry) bool { return slices.Contains(actions, e.Action) })
}

// Served returns the destinations that each of the entry's routes has after Apply.
func (e Entry) Served() []traffic.Shares {
	served := make([]traffic.Shares, len(e.Splits))
	for i, split := range e.Splits {
		served[i] = split.Live
		if e.Wrote() {
			served[i] = split.Wanted
		}
	}
	return served
}

// Of returns the entries of one router.
func (r Result) Of(router string) Result {
	return Result{Entries: slices.DeleteFunc(slices.Clone(r.Entries), func(e Entry) bool { return e.Router != router })}
}

// CanaryWeight is the highest weight, out of maxWeight, that any route gives the canary and experiments after Apply.
func (r Result) CanaryWeight(maxWeight int64) (weight int64) {
	for _, entry := range r.Entries {
		for _, shares := range entry.Served() {
			weight = max(weight, shares.CanaryWeight(maxWeight))
		}
	}
	return weight
}

// WeightsKnown is false when an object that carries traffic could not be planned.
func (r Result) WeightsKnown() bool {
	return !slices.ContainsFunc(r.Entries, func(e Entry) bool {
		return e.Action == Failed && len(e.Splits) == 0 && !e.Kind.SelectsPods
	})
}

// Then returns the result of a second Apply of the same objects, in which what the first wrote counts as written.
func (r Result) Then(second Result) Result {
	second.Entries = slices.Clone(second.Entries)
	for _, first := range r.Entries {
		i := slices.IndexFunc(second.Entries, func(e Entry) bool { return e.Ref == first.Ref })
		if i >= 0 && first.Wrote() && second.Entries[i].Action == Unchanged {
			second.Entries[i] = first
		}
	}
	return second
}

// ErrorsAsWarnings returns the result with its errors moved to Warnings, and those entries marked as skipped.
func (r Result) ErrorsAsWarnings() Result {
	r.Entries, r.Warnings = slices.Clone(r.Entries), slices.Clone(r.Warnings)
	for i, entry := range r.Entries {
		if entry.Err != nil {
			r.Warnings = append(r.Warnings, entry.Err)
			r.Entries[i].Action, r.Entries[i].Err, r.Entries[i].Tolerated = Skipped, nil, entry.Err
		}
	}
	return r
}

// Join returns the two results as one.
func (r Result) Join(other Result) Result {
	return Result{
		Entries:  slices.Concat(r.Entries, other.Entries),
		Warnings: slices.Concat(r.Warnings, other.Warnings),
		Read:     slices.Concat(r.Read, other.Read),
	}
}

func (r *run) result(ctx context.Context) Result {
	result := Result{Read: r.view.Refs()}
	for _, w := range r.writes {
		entry := Entry{Change: w.change, Router: w.Router, Action: w.action(), Err: w.err}
		entry.Ref = w.Ref
		entry.NotFound = w.change.Live == nil && (w.err == nil || errors.Is(w.err, traffic.ErrNotFound))
		entry.Recorded = resource.Annotation(entry.Live, record.Annotation) != ""
		entry.StillRecorded = resource.Annotation(entry.Next, record.Annotation) != ""
		entry.Writers = kube.LatestManagers(entry.Live)
		entry.Live, entry.Next, entry.Warnings, entry.Confirm = nil, nil, nil, nil
		result.Warnings = slices.Concat(result.Warnings, w.change.Warnings, w.warnings)
		hclog.FromContext(ctx).Debug("applied", "object", w.Ref.String(), "action", string(entry.Action), "error", w.err)
		result.Entries = append(result.Entries, entry)
	}
	if r.Aborting && r.increasing {
		return result.ErrorsAsWarnings()
	}
	return result
}

func (w *write) action() Action {
	switch {
	case w.err != nil:
		return Failed
	case w.rolledBack:
		return RolledBack
	case w.stored && w.change.Live == nil:
		return Created
	case w.stored:
		return Patched
	case w.change.Changed:
		return Skipped
	}
	return Unchanged
}
