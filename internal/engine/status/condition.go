package status

import (
	"cmp"
	"context"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/health"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/logging"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

const (
	// messageInterval spaces the writes that change only an error's text, as each brings another reconcile.
	messageInterval = time.Minute
	// confirmDelay is how long a weight must last before Routed is replaced by Verified, so quick steps cost no writes.
	confirmDelay = 5 * time.Second
	// rewriteDelay doubles each time that the same report has to be written again, up to maxRewrites times.
	rewriteDelay = 100 * time.Millisecond
	maxRewrites  = 12
)

// RolloutChanged asks for a Rollout's status to be compared with its report again. The controller writes all conditions
// from its own copy, which can undo ours.
func (r *Reporter) RolloutChanged(key types.NamespacedName) { r.queue.Add(key) }

// Reconcile brings a Rollout's status in line with its report, and carries out requeues.
func (r *Reporter) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	s, known := r.rollouts.Get(key)
	if !known || s.report.Status == "" {
		return 0, nil
	}
	requeue := s.requeues > s.requeued
	if !requeue {
		ro := r.store.Rollout(key)
		if ro == nil {
			return 0, nil
		}
		if wait, differs := s.nextWrite(ro.Rollout); !differs || wait > 0 {
			return wait, nil
		}
	}
	err := r.client.UpdateRolloutStatus(ctx, key, func(ro *v1alpha1.Rollout) error {
		if r.manages(ro) {
			s.report.writeTo(ro, requeue)
		}
		return nil
	})
	logging.Rollout(r.log, key).Debug("wrote the condition", "reason", s.report.Reason, "requeue", requeue, "error", err)
	if err != nil {
		r.Warn(key, err)
		return 0, err
	}
	r.noteWritten(key, s)
	return 0, nil
}

// noteWritten remembers that the report and the requeues of seen have been stored.
func (r *Reporter) noteWritten(key types.NamespacedName, seen state) {
	if _, known := r.rollouts.Get(key); !known {
		return
	}
	r.rollouts.Update(key, func(s *state) {
		s.rewrites = 0
		if seen.isRewrite() {
			s.rewrites = min(seen.rewrites+1, maxRewrites)
		}
		s.requeued, s.written, s.writtenAt = seen.requeues, seen.report, time.Now()
	})
}

// isRewrite reports whether the same report has been written before.
func (s state) isRewrite() bool {
	return s.written.Condition == s.report.Condition && s.written.weight == s.report.weight
}

// nextWrite reports whether a stored status differs from the report, and how long its write must wait.
func (s state) nextWrite(ro *v1alpha1.Rollout) (wait time.Duration, differs bool) {
	stored := rollout.Condition(ro, rollout.TrafficRouted)
	sameReason := stored.Status == s.report.Status && stored.Reason == s.report.Reason
	keepsFailure := s.report.Reason == rollout.ReasonResumed && stored.Status == corev1.ConditionFalse
	shown := sameReason && stored.Message == s.report.Message || s.report.unneeded(ro) || keepsFailure
	switch {
	case shown && !s.report.correctsVerified(ro):
		return 0, false
	case time.Now().Before(s.report.notBefore) && !s.report.retractsVerified(ro):
		return time.Until(s.report.notBefore), true
	case s.report.onlyConfirms(ro) && time.Since(s.report.writtenAt) < confirmDelay:
		return time.Until(s.report.writtenAt.Add(confirmDelay)), true
	case !shown && sameReason && stored.Status == corev1.ConditionFalse:
		return time.Until(stored.LastUpdateTime.Add(messageInterval)), true
	case s.isRewrite():
		return time.Until(s.writtenAt.Add(rewriteDelay << s.rewrites)), true
	}
	return 0, true
}

// unneeded reports whether all is well and the Rollout has no condition yet. An ordinary update then costs no write.
func (r report) unneeded(ro *v1alpha1.Rollout) bool {
	return r.Condition == health.Routed && rollout.Condition(ro, rollout.TrafficRouted).Type == ""
}

// onlyConfirms reports whether the write would only turn Routed, or no condition, into Verified.
func (r report) onlyConfirms(ro *v1alpha1.Rollout) bool {
	stored := rollout.Condition(ro, rollout.TrafficRouted)
	noDoubt := stored.Type == "" || stored.Reason == rollout.ReasonRouted
	return r.Reason == rollout.ReasonVerified && !r.correctsVerified(ro) && noDoubt
}

// correctsVerified reports whether status.canary.weights.verified is out of
// date. The controller stores only the first answer that it gets for a weight.
func (r report) correctsVerified(ro *v1alpha1.Rollout) bool {
	weights := rollout.Weights(ro)
	if r.noCall || weights.Verified == nil || int64(weights.Canary.Weight) != r.weight {
		return false
	}
	if r.verified == nil {
		// At a weight that is still to be asked for, false keeps the step from ending.
		nothingToVerify := rollout.Promoted(ro) || ro.Status.Abort || r.unverified
		return !*weights.Verified && nothingToVerify
	}
	return *weights.Verified != *r.verified
}

// retractsVerified reports whether the status calls a weight verified that is not. Such a write is never delayed.
func (r report) retractsVerified(ro *v1alpha1.Rollout) bool {
	return r.correctsVerified(ro) && *rollout.Weights(ro).Verified
}

// writeTo puts the report in a Rollout's status. With requeue, it changes the condition's time if nothing else.
func (r report) writeTo(ro *v1alpha1.Rollout, requeue bool) {
	if r.correctsVerified(ro) {
		ro.Status.Canary.Weights.Verified = r.verified
	}
	last, now := rollout.Condition(ro, rollout.TrafficRouted), metav1.Now().Rfc3339Copy()
	same := health.StoredCondition(ro) == r.Condition
	if !requeue && (same || r.unneeded(ro)) {
		return
	}
	if r.Reason == rollout.ReasonResumed && last.Status == corev1.ConditionFalse {
		r.Condition, same = health.StoredCondition(ro), true // Its age must survive a restart.
	}
	next := v1alpha1.RolloutCondition{
		Type: rollout.TrafficRouted, Status: r.Status, Reason: r.Reason, Message: r.Message,
		LastUpdateTime: now, LastTransitionTime: metav1.NewTime(cmp.Or(r.since, now.Time)),
	}
	if last.Status == r.Status && last.Reason == r.Reason {
		next.LastTransitionTime = last.LastTransitionTime
	}
	if same && !last.LastUpdateTime.Before(&now) {
		next.LastUpdateTime.Time = last.LastUpdateTime.Add(time.Second) // Only a change requeues.
	}
	rollout.SetCondition(ro, next)
}
