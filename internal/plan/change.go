package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Change is one object before and after. With an error, only a decrease is to be written.
type Change struct {
	traffic.Ref
	// Live is nil for an object that is to be created.
	Live, Next resource.Object
	// Changed is false when no request is needed.
	Changed   bool
	Direction traffic.Direction
	Splits    []traffic.Split
	// LiveRoutes and Routes name the Rollout's header and mirror routes that the
	// object has before and after the change.
	LiveRoutes, Routes []string
	Warnings           []error
	// Confirm, if set, must accept the result of a dry run before the change is written.
	Confirm func(stored resource.Object) error
	// Written is when the Rollout last changed the object, counting this change.
	Written time.Time
	// Reverted is true when the weights and hashes were restored from the record. There are then no Splits.
	Reverted bool
}

// Summary says in one line what the object does after the change.
func (c Change) Summary() string {
	const most = 3
	var parts []string
	for _, split := range c.Splits[:min(len(c.Splits), most)] {
		parts = append(parts, split.Route+": "+split.Wanted.String())
	}
	if len(c.Splits) > most {
		parts = append(parts, fmt.Sprintf("%d more routes", len(c.Splits)-most))
	}
	if len(c.Routes) > 0 {
		parts = append(parts, "managed routes: "+strings.Join(c.Routes, ", "))
	}
	if len(parts) == 0 {
		return "removed this Rollout's routes"
	}
	return strings.Join(parts, "; ")
}

// Settled reports whether the live object already has the wanted weights and hashes.
func (c Change) Settled() bool {
	return !slices.ContainsFunc(c.Splits, func(split traffic.Split) bool { return !split.Settled() })
}

// draft is a Change that is being planned, with the record entry that will describe it.
type draft struct {
	Change
	// doc is the object as planned so far, and initial is what it began as. Both list their idle backends until
	// omitIdle runs. Next stays the live object until stamp sets it to doc with the record.
	doc, initial resource.Object
	// stored is the live record, and others the same without the Rollout's entry.
	others, stored record.Record
	entry          record.Entry
	recorded       bool
	// claimed maps the claims of other entries to their Rollouts, and cluster names this Rollout's cluster.
	claimed map[string]record.Owner
	cluster string
	// restricted is true when the Rollout may write only the share of its own Services.
	// earlierClaims are then those of its stored entry.
	restricted    bool
	earlierClaims []string
	// copies say which weighted route each planned header, mirror and cookie route was copied from.
	copies []traffic.Copy
	// hasNewerRecord is true if a later version of Lanekeeper wrote the record, which is then left as it is.
	hasNewerRecord bool
	// changesOnlyRoutes is true when header or mirror routes are written, and no weight changes.
	changesOnlyRoutes bool
}

// newDraft begins a draft from the live object and its record. A record that cannot be read is a warning.
func newDraft(ref traffic.Ref, live resource.Object, owner record.Owner) *draft {
	d := &draft{Change: Change{Ref: ref, Live: live, Next: live}}
	stored, err := record.Parse(resource.Annotation(live, record.Annotation), ref.Path())
	d.hasNewerRecord = errors.Is(err, record.ErrNewer)
	if err != nil {
		remedy := "Lanekeeper adopts what the Rollout's config names and writes a new one"
		if d.hasNewerRecord {
			remedy = "Lanekeeper routes without it until you upgrade, or remove the annotation"
		}
		d.Warnings = append(d.Warnings, ref.Errorf("annotation %s %w", record.Annotation, err).WithHint("%s", remedy))
	}
	d.entry, d.recorded = stored.Entry(owner)
	d.stored, d.others = stored, stored.Without(owner)
	d.claimed, d.cluster = d.claimedByOthers(), owner.Cluster
	d.entry.Fields = d.withoutOthersClaims(d.entry.Fields)
	d.initial = WithIdle(ref.Kind, live, d.entry)
	d.doc, d.entry.Idle = d.initial, nil
	if live == nil {
		d.doc = resource.Object{
			"apiVersion": ref.Kind.APIVersion, "kind": ref.Kind.Name,
			"metadata": resource.Object{"namespace": ref.Namespace, "name": ref.Name},
		}
	}
	return d
}

func (d *draft) object() traffic.Object {
	obj := traffic.Object{Ref: d.Ref, Entry: d.entry, Recorded: d.recorded, Others: d.others.Entries, Claimed: d.claimed}
	if d.restricted {
		obj.OffLimits = d.isOffLimits
	}
	if d.Live != nil {
		obj.Doc = d.doc
	}
	return obj
}

// merge merges desired into the draft, and replaces base with the base for the next merge. A nil desired reverts base.
func (d *draft) merge(base *merge.Base, desired *traffic.Desired, shape *merge.Shape) error {
	var want *merge.Want
	if desired != nil {
		want = &desired.Want
		d.Warnings = append(d.Warnings, desired.Warnings...)
	}
	unshared := *base
	if unshared.In("metadata", "labels") != nil {
		for _, other := range d.others.Entries {
			unshared = withoutLabelsOf(withoutLabelsOf(unshared, other.Fields), other.Routes)
		}
	}
	next, err := merge.Merge(d.doc, unshared, want, shape)
	if err != nil {
		return d.Errorf("%w", err).WithHint("correct that field")
	}
	d.doc, *base = next, want.Base()
	return nil
}

// withoutLabelsOf returns base without the labels that other has too, so that a label stays while either needs it.
func withoutLabelsOf(base, other merge.Base) merge.Base {
	labels := other.In("metadata", "labels")
	if labels == nil {
		return base
	}
	return base.Without(merge.Base{"metadata": map[string]any{"labels": map[string]any(labels)}})
}

func (d *draft) changed() bool { return d.Live != nil && !resource.Equal(d.initial, d.doc) }

// recordEntry ends a draft: it writes the Rollout's entry into the record, and returns the change. An object that
// needs no change and has nothing to revert or claim gets no entry. Call omitIdle first.
func (d *draft) recordEntry(now time.Time) (Change, error) {
	changed := d.Live == nil || d.changed()
	if changed {
		d.entry.Written = now.UTC().Truncate(time.Millisecond)
	}
	d.Written = d.entry.Written
	empty := d.entry.Fields == nil && d.entry.Routes == nil && d.entry.Sums == nil && d.entry.Claims == nil
	needsEntry := changed || d.recorded || !empty || len(d.Warnings) > 0
	if !needsEntry {
		return d.Change, nil
	}
	return d.stamp(d.others.With(d.entry))
}

// stamp sets Next to the planned object with this record, and returns the change.
func (d *draft) stamp(updated record.Record) (Change, error) {
	next := d.doc
	if !d.hasNewerRecord {
		var err error
		next, err = updated.Stamp(d.doc)
		if err != nil {
			return d.Change, d.Errorf("%w", err).WithHint("correct that field")
		}
	}
	if err := d.checkSize(next); err != nil {
		if d.Direction != traffic.Decrease {
			return d.Change, err
		}
		// A decrease must get through, so it is written without the entry.
		d.Warnings = append(d.Warnings, err)
		if !d.hasNewerRecord {
			next, _ = d.others.Stamp(d.doc)
		}
	}
	d.Next, d.Changed = next, !resource.Equal(d.Live, next)
	return d.Change, nil
}
