package status

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/health"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// report is what a Rollout's status should say.
type report struct {
	health.Condition
	// faults is why routing has failed last, or in an abort the errors that it has ignored.
	faults error
	// since is when a run of False conditions began. They stay out of the status until notBefore.
	since, notBefore time.Time
	held             bool

	// weight is the one that the controller asked for. verified is nil where nothing is verified.
	weight   int64
	verified *bool
	// unverified is true once the step may go on without a verification.
	unverified bool
	// noCall is true while the engine keeps status.canary.weights, in the controller's place.
	noCall bool
	// writtenAt is the time of the write that is being verified, and identifies it.
	writtenAt time.Time
}

// failureDelay is how long an error or a wait must last to appear in the Rollout's status. Most end sooner.
const failureDelay = 5 * time.Second

// reportOf derives the report from a result. last is the report before it.
func reportOf(applied *store.Applied, last report) report {
	next := report{weight: applied.Requested, writtenAt: applied.WrittenAt, noCall: applied.Trigger == store.NoCall}
	facts := health.Facts{Rollout: applied.Rollout.Rollout, Applied: applied}
	stored := rollout.Condition(facts.Rollout, rollout.TrafficRouted)
	firstResult := last.Reason == "" || last.Reason == rollout.ReasonResumed
	// An abort fixes nothing, so the failure before it is kept until RecordFaults says otherwise.
	switch {
	case !applied.Aborting():
		next.faults = applied.Err
	case firstResult && stored.Reason == rollout.ReasonRoutingFailed:
		next.faults = errors.New(stored.Message)
	default:
		next.faults = last.faults
	}
	facts.Faults = traffic.Join(next.faults, applied.Result.ToleratedErr())
	next.Condition = health.Judge(facts).Condition
	if check := applied.Verification; check != nil && check.State == traffic.Unverified {
		next.unverified = true
	} else if check != nil {
		next.verified = new(check.State == traffic.Verified)
	}
	switch {
	case applied.Err != nil:
		next.verified = new(false)
	case applied.Wait != nil:
		next.held = applied.Wait.Hold && next.Reason == applied.Wait.Reason
		next.verified = cmp.Or(next.verified, new(false))
	case next.Status != corev1.ConditionFalse:
		return next
	}
	next.since = cmp.Or(last.since, time.Now())
	// The progress deadline counts from a failure's start, and steps have gone on during a wait for stable.
	if last.Reason == rollout.ReasonAwaitingStablePods && next.Reason != last.Reason {
		next.since = time.Now()
	}
	if last.since.IsZero() && stored.Reason == next.Reason && firstResult {
		next.since = stored.LastTransitionTime.Time // It began under an earlier process.
	}
	// These show at once: the hold for status.alb has no other place to keep its start, and the others need a person.
	urgent := []string{rollout.ReasonAwaitingMetadata, rollout.ReasonAwaitingStablePods, rollout.ReasonRejected}
	if !slices.Contains(urgent, next.Reason) {
		next.notBefore = next.since.Add(failureDelay)
	}
	return next
}

// RecordFaults sets the errors that an abort has ignored, or nil, in the Rollout's condition and metrics.
func (r *Reporter) RecordFaults(key types.NamespacedName, faults error) {
	if _, known := r.rollouts.Get(key); !known {
		return
	}
	r.rollouts.Update(key, func(s *state) {
		applied, _ := r.store.Applied(key)
		if applied == nil || !applied.Aborting() || fmt.Sprint(faults) == fmt.Sprint(s.report.faults) {
			return
		}
		s.report.faults = faults
		s.setReport(key, applied)
	})
	r.queue.Add(key)
}

// setReport replaces the report with that of a result. The caller has the lock.
func (s *state) setReport(key types.NamespacedName, applied *store.Applied) {
	next := reportOf(applied, s.report)
	s.updateMetrics(key, next)
	s.report = next
}

// RecordResult updates the condition and the metrics from a result.
func (r *Reporter) RecordResult(applied *store.Applied) {
	r.rollouts.Update(applied.Rollout.Key(), func(s *state) { s.setReport(applied.Rollout.Key(), applied) })
	if applied.Planner.Intent != nil {
		r.recordWeights(applied.Planner, applied.Result)
	}
	r.queue.Add(applied.Rollout.Key())
}

// RecordVerification updates the condition from the verification of the weights written at writtenAt, and requeues the
// Rollout so that the controller asks again.
func (r *Reporter) RecordVerification(key types.NamespacedName, writtenAt time.Time, result traffic.Verification) {
	r.rollouts.Update(key, func(s *state) {
		current := s.report.verified != nil && s.report.writtenAt.Truncate(time.Millisecond).Equal(writtenAt)
		checked := []string{rollout.ReasonVerifying, rollout.ReasonRejected, rollout.ReasonAwaitingWeights}
		if last, _ := r.store.Applied(key); last != nil && current && slices.Contains(checked, s.report.Reason) {
			answered := *last
			answered.Requested, answered.WrittenAt = s.report.weight, s.report.writtenAt
			answered.Err, answered.Wait, answered.Verification = nil, nil, &result
			s.report.since = time.Time{}
			s.setReport(key, &answered)
		}
		s.requeues++
	})
	r.queue.Add(key)
}

// Requeue makes the controller reconcile a Rollout, by updating our condition. A reason, if given, is shown until the
// next result, unless the condition is False or Unknown.
func (r *Reporter) Requeue(key types.NamespacedName, reason, message string) {
	r.rollouts.Update(key, func(s *state) {
		if reason != "" && (s.report.Status == corev1.ConditionTrue || s.report.Status == "") {
			s.report.Condition = health.Condition{Status: corev1.ConditionTrue, Reason: reason, Message: message}
		}
		s.report.Condition = cmp.Or(s.report.Condition, health.Routed)
		s.requeues++
	})
	r.queue.Add(key)
}
