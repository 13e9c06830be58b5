package store

import (
	"errors"
	"fmt"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Applied is the result of routing a Rollout once. It is never changed once it is published.
type Applied struct {
	Rollout *Rollout
	// Planner has no Intent when the config kept anything from being planned.
	Planner plan.Planner
	// Requested is the weight that the controller asked for, or would have.
	Requested int64
	Trigger   Trigger
	Result    apply.Result
	// Err is why routing failed, if it did.
	Err error
	// Wait says what a routing that did not fail is waiting for, if anything.
	Wait *Wait
	// Verification is the state of the weights' verification. It is nil where nothing is verified.
	Verification *traffic.Verification

	// WrittenAt is when any object was last changed for the Rollout.
	WrittenAt time.Time
	// DecreasedAt is when traffic last left the canary or an old revision. OldRevision is the hash of the last such one.
	DecreasedAt time.Time
	OldRevision string
	// LastRouters are those of the last config that was routed without an error.
	LastRouters []traffic.Router
	// LastFailedIncrease is the object whose increase failed last.
	LastFailedIncrease traffic.Ref
}

// Trigger says why a Rollout was routed.
type Trigger int

// The triggers.
const (
	Call   Trigger = iota // the controller called
	Watch                 // a watch showed an abort or drift, for which the controller will call too
	NoCall                // stable lacks pods, so the controller will not call
)

// Wait is a reason why the traffic, or the controller, is kept where it is.
type Wait struct {
	// Reason is that of the TrafficRouted condition.
	Reason, Message string
	// Since is when it began. Until, if set, is the earliest that it can end.
	Since, Until time.Time
	// Hold makes it an error of SetWeight, which keeps the controller from its next move.
	Hold bool
}

func (w *Wait) Error() string { return w.Message }

// SetResult fills in what follows from a result, and what carries over from the last.
func (a *Applied) SetResult(result apply.Result, last *Applied) {
	a.Result, a.Err = result, traffic.Join(a.Err, result.Err())
	a.WrittenAt, a.LastRouters, a.LastFailedIncrease = last.WrittenAt, last.LastRouters, last.LastFailedIncrease
	a.DecreasedAt, a.OldRevision = last.DecreasedAt, last.OldRevision
	for _, entry := range result.Entries {
		switch {
		case entry.Wrote() && entry.Written.After(last.WrittenAt):
			a.WrittenAt = time.Now() // The record has the time of the plan, which a slow write may follow by seconds.
			if entry.Direction == traffic.Decrease || entry.Direction == traffic.Prerequisite {
				a.DecreasedAt = a.WrittenAt
			}
		case entry.Action == apply.Failed && entry.Direction == traffic.Increase:
			a.LastFailedIncrease = entry.Ref
		case !entry.Changed && entry.Written.After(a.WrittenAt):
			a.WrittenAt, a.DecreasedAt = entry.Written, entry.Written // Another process's write may have been a decrease.
		}
	}
	missesObject := errors.Is(errors.Join(result.Warnings...), traffic.ErrNotFound)
	routed := a.Err == nil && a.Rollout.ConfigErr == nil
	if routed && (!missesObject || a.LastRouters == nil) {
		a.LastRouters = a.Rollout.Config.Routers
	}
}

// Done reports whether every object is as planned.
func (a *Applied) Done() bool {
	return a.Planner.Intent != nil && a.Err == nil && !a.Result.Has(apply.Skipped)
}

// Aborting reports whether this is the result of an abort, or of a return to the stable revision.
func (a *Applied) Aborting() bool { return a.Planner.Intent != nil && a.Planner.Intent.Aborting }

// Drained reports whether stable is known to have all the traffic.
func (a *Applied) Drained() bool {
	in := a.Planner.Intent
	return in != nil && in.AtRest() && CheckDrained(in.Max, a.Result.Entries...) == nil
}

// CheckDrained returns an error for each object that still sends traffic to the canary, or may. The plugin and every
// command use it to decide whether an abort has worked.
func CheckDrained(maxWeight int64, entries ...apply.Entry) error {
	var errs []error
	for _, entry := range entries {
		weight := apply.Result{Entries: []apply.Entry{entry}}.CanaryWeight(maxWeight)
		unwritten := entry.Action == apply.Skipped && entry.Direction == traffic.Decrease
		switch {
		case entry.Err != nil && !entry.NotFound:
			errs = append(errs, entry.Err)
		case weight > 0:
			errs = append(errs, fmt.Errorf("%s: it still gives the canary weight %d", entry.Ref, weight))
		case unwritten:
			errs = append(errs, fmt.Errorf("%s: it still has a route to the canary", entry.Ref))
		}
	}
	return errors.Join(errs...)
}

// Settled reports whether every object is as planned, and nothing is awaited.
func (a *Applied) Settled() bool { return a.Done() && a.Wait == nil && !a.Verifying() }

// Verifying reports whether the weights' verification has yet to end.
func (a *Applied) Verifying() bool { return a.Verification != nil && !a.Verification.State.Final() }

// Awaits reports whether the result waits for this reason.
func (a *Applied) Awaits(reason string) bool { return a.Wait != nil && a.Wait.Reason == reason }
