// Package plan works out what each object should become. It reads and never
// writes, so the plugin and the command line share it.
package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/doc"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Job is an intent and the routers that carry it out.
type Job struct {
	Intent  *traffic.Intent
	Routers []traffic.Router
}

// Task is one object of a job.
type Task struct {
	traffic.Target
	Router traffic.Router
}

// Tasks lists the job's objects. Without hashes, directories are left as they are.
func (j Job) Tasks() []Task {
	var tasks []Task
	for _, router := range j.Routers {
		for _, target := range router.Targets(j.Intent.Owner) {
			if !target.Kind.Directory || j.Intent.Hashes != nil {
				tasks = append(tasks, Task{Target: target, Router: router})
			}
		}
	}
	return tasks
}

// Plan reads an object and works out its next version. In a retreat, an object
// that cannot be planned falls back on its record, and the fault is a warning.
func (j Job) Plan(ctx context.Context, task Task, read traffic.Reader, now time.Time) (Step, error) {
	live, err := read.Get(ctx, task.Ref)
	switch missing := errors.Is(err, traffic.ErrMissing); {
	case missing && task.Creates:
	case missing && j.Intent.Retreat:
		return Step{Ref: task.Ref, Warnings: []error{err}}, nil
	case err != nil:
		return Step{Ref: task.Ref}, err
	}
	step, err := j.route(ctx, task, live, read, now)
	if err == nil || !j.Intent.Retreat {
		return step, err
	}
	if !j.Intent.AtRest() || task.Kind.Directory || live == nil {
		return Step{Ref: task.Ref, Warnings: []error{err}}, nil
	}
	step, undoErr := Release(task.Ref, live, j.Intent.Owner, Everything)
	step.Warnings = append(step.Warnings, err)
	return step, undoErr
}

func (j Job) route(ctx context.Context, task Task, live doc.Object, read traffic.Reader, now time.Time) (Step, error) {
	d := open(task.Ref, live, j.Intent.Owner)
	change, err := task.Router.Weights(ctx, j.Intent, d.object(), read)
	if err != nil {
		return d.Step, err
	}
	if err := d.merge(&d.entry.Fields, &change.Want, task.Kind.Fields); err != nil {
		return d.Step, err
	}
	d.entry.UID, d.entry.Sums = j.Intent.UID, change.Sums
	d.Direction, d.Splits, d.Warnings = change.Direction, change.Splits, append(d.Warnings, change.Warnings...)
	return d.close(now)
}

// Refusals finds the steps that routers cannot do. A step that none can do is
// an error, and one that only some can do a warning.
func (j Job) Refusals() (warnings []error, err error) {
	reasons := map[string][]string{}
	for _, router := range j.Routers {
		for step, reason := range router.Refuses(j.Intent) {
			reasons[step] = append(reasons[step], fmt.Sprintf("on %s, %s", router.Name(), reason))
		}
	}
	var errs []error
	for _, step := range slices.Sorted(maps.Keys(reasons)) {
		why := strings.Join(reasons[step], ", and ")
		if len(reasons[step]) == len(j.Routers) {
			errs = append(errs, j.Intent.Rollout().Faultf("%s is not supported by any configured router (%s)", step, why).
				Fix("change or remove the step, or abort the release"))
		} else {
			warnings = append(warnings, j.Intent.Rollout().Faultf("%s does not apply to all traffic (%s)", step, why).
				Fix("the other routers carry it out, so do nothing if that is enough"))
		}
	}
	return warnings, errors.Join(errs...)
}

// Scope says how much of an entry Release withdraws.
type Scope int

// The scopes.
const (
	// Everything leaves stable holding the Rollout's whole weight.
	Everything Scope = iota
	// RoutesOnly leaves the weights and hashes to a built-in router that takes over.
	RoutesOnly
)

// Release withdraws a Rollout's entry from an object. It needs only the record,
// so it works when the Rollout or its config is gone.
func Release(ref traffic.Ref, live doc.Object, owner merge.Owner, scope Scope) (Step, error) {
	d := open(ref, live, owner)
	if !d.recorded {
		return d.Step, nil
	}
	if err := d.merge(&d.entry.Routes, nil, ref.Kind.Routes); err != nil {
		return d.Step, err
	}
	if scope == Everything {
		if err := d.merge(&d.entry.Fields, nil, ref.Kind.Fields); err != nil {
			return d.Step, err
		}
	}
	d.Direction = traffic.Fall
	return d.stamp(d.record.Without(owner))
}
