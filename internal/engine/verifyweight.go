package engine

import (
	"context"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/verify"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// missedAnswersPerSecond limits how many waits for a quick verification may time out. Past that, calls do not wait. A
// data plane that never answers then costs the controller about one of its workers.
const missedAnswersPerSecond = 4

// Verdict is the answer to VerifyWeight.
type Verdict int

// The verdicts.
const (
	NotVerified Verdict = iota
	Verified
	NoOpinion
)

func (v Verdict) String() string { return [...]string{"not verified", "verified", "no opinion"}[v] }

// VerifyWeight says whether the last SetWeight has taken effect. It never waits
// for a data plane: it answers NotVerified, and the Rollout is requeued when that changes.
func (e *Engine) VerifyWeight(ctx context.Context, ro *v1alpha1.Rollout, weight int32) Verdict {
	ctx = e.logFor(ctx, ro)
	verdict := e.verdict(ro, weight)
	full := int64(weight) >= rollout.MaxWeight(ro)
	if verdict == NotVerified && full && e.analysisFailed(ctx, ro, full) {
		verdict = NoOpinion // At full weight, "not verified" would end the reconcile that aborts.
	}
	hclog.FromContext(ctx).Debug("VerifyWeight", "weight", weight, "verdict", verdict.String())
	return verdict
}

// verdict answers VerifyWeight from the last result. It has no opinion in an abort or for a Rollout with no steps,
// where "not verified" could only hold the abort up or crash the controller.
func (e *Engine) verdict(ro *v1alpha1.Rollout, weight int32) Verdict {
	applied, current := e.store.Applied(rollout.Key(ro))
	requested := min(int64(weight), rollout.MaxWeight(ro))
	waitsWithoutHold := current && applied.Wait != nil && !applied.Wait.Hold
	if waitsWithoutHold && !rollout.Aborting(ro) {
		// The weight is not what was asked. At full weight, saying so would keep the controller from creating pods.
		if requested == rollout.MaxWeight(ro) {
			return NoOpinion
		}
		return NotVerified
	}
	written := current && applied.Done() && applied.Requested == requested
	switch {
	case !rollout.Verifiable(ro):
		return NoOpinion
	case !written || applied.Planner.Intent.Aborting:
		return NotVerified
	case !verify.Verifies(applied.Rollout.Config):
		return NoOpinion
	case awaitsPods(applied) || applied.Verification == nil || applied.Verifying():
		return NotVerified
	case applied.Verification.State == traffic.Unverified:
		return NoOpinion
	}
	return Verified
}

// awaitsPods reports whether the pods of a setWeight step are not ready yet, so that the controller still asks for the
// weight before it. A canary that is meant to have no pod stays at weight 0, and that is verified.
func awaitsPods(applied *store.Applied) bool {
	ro := applied.Rollout.Rollout
	stepWeight, isWeightStep := rollout.StepWeight(rollout.CurrentStep(ro))
	behindStep := isWeightStep && stepWeight != applied.Requested && applied.Requested < rollout.MaxWeight(ro)
	return behindStep && rollout.CanaryReplicas(ro) > 0
}

func weightsKey(applied *store.Applied) verify.Key { return verify.Key{Rollout: applied.Rollout.Key()} }

// verifyWeights starts the verification of a result's weights, or finds the one under way, and returns its state. It
// returns nil where the controller would not wait for the answer. held says that a scale-down waits for it.
//
// It blocks briefly where the data plane is likely to answer within moments, as a Gateway does. The step then ends in
// the same reconcile, which saves two writes of the condition and a reconcile for each.
func (e *Engine) verifyWeights(c *call, applied *store.Applied, held bool) *traffic.Verification {
	ro, in, key := applied.Rollout.Rollout, applied.Planner.Intent, weightsKey(applied)
	needed := held || rollout.Verifiable(ro) && (!awaitsPods(applied) || !in.AtRest())
	if !needed || !verify.Verifies(applied.Rollout.Config) {
		e.verifications.Cancel(key)
		return nil
	}
	spec := verify.Weights(e.client.Background(), applied)
	result, _ := e.verifications.Check(key, spec)
	age := max(time.Since(applied.WrittenAt), 0) // Another node's clock may have written it.
	limit := verify.AnswerTime(c.ro.Config) - age
	worthWaiting := limit > 0 && !held && e.missedAnswers.Tokens() >= 1
	if result.State.Final() || !worthWaiting {
		return &result
	}
	ctx, cancel := context.WithTimeout(c.lease.Context, limit)
	defer cancel()
	e.verifications.Await(ctx, key)
	if !c.lease.Preempted() { // An abort ends the check, and it must not begin again.
		result, _ = e.verifications.Check(key, spec)
	}
	if !result.State.Final() {
		e.missedAnswers.Reserve()
	}
	return &result
}
