package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// report is what a Rollout's status should say.
type report struct {
	condition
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
	// writtenAt tells the verification of one write from that of the next.
	writtenAt time.Time
}

// condition is the TrafficRouted condition without its times.
type condition struct {
	Status          corev1.ConditionStatus
	Reason, Message string
}

// failureDelay keeps errors and waits that pass by themselves out of the Rollout's status.
const failureDelay = 5 * time.Second

var routed = condition{corev1.ConditionTrue, rollout.ReasonRouted, "Traffic is routed as the Rollout asks"}

// reportOf derives the report from a result. last is the report before it.
func reportOf(applied *store.Applied, last report) report {
	next := report{condition: routed, weight: applied.Requested, writtenAt: applied.WrittenAt}
	next.noCall = applied.Trigger == store.NoCall
	if applied.Verification != nil {
		next = next.with(*applied.Verification)
	}
	switch {
	case applied.Err != nil:
		next.condition = condition{corev1.ConditionFalse, rollout.ReasonRoutingFailed, applied.Err.Error()}
		next.verified = new(false)
	case applied.Wait != nil:
		next.condition = condition{corev1.ConditionFalse, applied.Wait.Reason, applied.Wait.Message}
		next.held, next.verified = applied.Wait.Hold, cmp.Or(next.verified, new(false))
	case next.Status != corev1.ConditionFalse:
		return next
	}
	next.since = cmp.Or(last.since, time.Now())
	// The progress deadline counts from a failure's start, and steps have gone on during a wait for stable.
	if last.Reason == rollout.ReasonAwaitingStablePods && next.Reason != last.Reason {
		next.since = time.Now()
	}
	stored := rollout.Condition(applied.Rollout.Rollout, rollout.TrafficRouted)
	firstResult := last.Reason == "" || last.Reason == rollout.ReasonResumed
	if last.since.IsZero() && stored.Reason == next.Reason && firstResult {
		next.since = stored.LastTransitionTime.Time // It began under an earlier process.
	}
	// The hold for status.alb has no other place to keep its start, and the other two need a person.
	urgent := []string{rollout.ReasonAwaitingMetadata, rollout.ReasonAwaitingStablePods, rollout.ReasonRejected}
	if !slices.Contains(urgent, next.Reason) {
		next.notBefore = next.since.Add(failureDelay)
	}
	return next
}

// with returns the report for a state of its verification.
func (r report) with(verification traffic.Verification) report {
	r.verified = new(verification.State == traffic.Verified)
	switch verification.State {
	case traffic.Verified:
		r.condition = condition{corev1.ConditionTrue, rollout.ReasonVerified, fmt.Sprintf("Weight %d is in effect", r.weight)}
	case traffic.Unverified:
		r.verified, r.unverified, r.condition = nil, true, routed
		if verification.Reason != nil { // Otherwise there was no router to ask.
			r.condition = condition{corev1.ConditionTrue, rollout.ReasonUnverified, verification.Reason.Error()}
		}
	case traffic.Pending:
		message := fmt.Sprintf("Weight %d is written, and not verified yet", r.weight)
		r.condition = condition{corev1.ConditionUnknown, rollout.ReasonVerifying, message}
	case traffic.Rejected:
		r.condition = condition{corev1.ConditionFalse, rollout.ReasonRejected, fmt.Sprint(verification.Reason)}
	}
	return r
}

// RecordResult has the condition and the metrics follow a result.
func (r *Reporter) RecordResult(applied *store.Applied) {
	r.rollouts.Update(applied.Rollout.Key(), func(s *state) {
		next := reportOf(applied, s.report)
		s.count(applied.Rollout.Key(), next)
		s.report = next
	})
	if applied.Planner.Intent != nil {
		r.recordWeights(applied.Planner, applied.Result)
	}
	r.queue.Add(applied.Rollout.Key())
}

// RecordVerification has the condition follow the check of the weights written
// at writtenAt, and requeues the Rollout so that the controller asks again.
func (r *Reporter) RecordVerification(key types.NamespacedName, writtenAt time.Time, result traffic.Verification) {
	r.rollouts.Update(key, func(s *state) {
		current := s.report.verified != nil && s.report.writtenAt.Truncate(time.Millisecond).Equal(writtenAt)
		checked := []string{rollout.ReasonVerifying, rollout.ReasonRejected, rollout.ReasonAwaitingWeights}
		if current && slices.Contains(checked, s.report.Reason) {
			next := report{weight: s.report.weight, writtenAt: s.report.writtenAt, noCall: s.report.noCall}.with(result)
			if next.Status == corev1.ConditionFalse {
				next.since = time.Now()
			}
			s.count(key, next)
			s.report = next
		}
		s.requeues++
	})
	r.queue.Add(key)
}

// Requeue has the controller reconcile a Rollout, by updating our condition.
// A reason is shown until the next result, unless the condition has worse news.
func (r *Reporter) Requeue(key types.NamespacedName, reason, message string) {
	r.rollouts.Update(key, func(s *state) {
		if reason != "" && (s.report.Status == corev1.ConditionTrue || s.report.Status == "") {
			s.report.condition = condition{corev1.ConditionTrue, reason, message}
		}
		s.report.condition = cmp.Or(s.report.condition, routed)
		s.requeues++
	})
	r.queue.Add(key)
}
