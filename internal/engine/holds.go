package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/albstatus"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// holdPrefix sets a hold apart from a failure. The controller gives both the same event reason.
	holdPrefix = "Waiting, not failing:"
	// metadataLimit is the longest that an analysis is held for status.alb.
	metadataLimit = 5 * time.Second

	// canaryHoldLimit caps the hold of a canary's scale-down, which also keeps stable or a fix from getting its pods.
	canaryHoldLimit = 30 * time.Second

	// maxWaitingCalls is how many calls may wait out a hold at once. It leaves most of the controller's ten workers free.
	maxWaitingCalls = 4
	// maxCallWait is the longest that one call waits, and how long
	// after the earliest end of a hold waiting is still tried.
	maxCallWait = 10 * time.Second
)

// hold describes an error from SetWeight that keeps the controller from its next move, such as a scale-down. The
// controller shows it as a Warning and backs off, so a hold is used only where nothing else protects traffic.
type hold struct {
	reason string
	// what names the move that is held, and cause says why. A nil cause means that there is nothing to wait for.
	what  string
	cause error
	since time.Time
	// delay is the least that it lasts, and limit the most.
	delay, limit time.Duration
}

// waitFor turns a hold into a store.Wait. It returns nil if the hold has no cause, or with a Warning if it is past its
// limit.
func (e *Engine) waitFor(c *call, h hold) *store.Wait {
	ref := traffic.RolloutRef(c.key)
	switch {
	case h.cause == nil:
		return nil
	case time.Since(h.since) >= h.limit:
		e.status.Warn(c.key, fmt.Errorf("%s: reached the limit of %s on holding %s, and goes on: %w",
			ref, h.limit, h.what, h.cause))
		return nil
	}
	message := fmt.Sprintf("%s: holding %s for at most %s: %v", ref, h.what, h.limit, h.cause)
	return &store.Wait{Reason: h.reason, Message: message, Since: h.since, Until: h.since.Add(h.delay), Hold: true}
}

// nextScaleDown returns the hold, without its cause, that keeps the controller from removing pods which proxies may
// still send requests to. It is nil if the controller's next move removes no such pods. That move is read from the
// Rollout's status, which advances only when SetWeight succeeds, so the hold survives a restart.
func (e *Engine) nextScaleDown(applied, last *store.Applied) *hold {
	ro, in, delay := applied.Rollout.Rollout, applied.Planner.Intent, applied.Rollout.Config.ScaleDownDelay()
	h := &hold{reason: rollout.ReasonAwaitingWeights}
	if kept := rollout.StableScaleDown(ro, in); kept < delay {
		h.what, h.since, h.delay = "the scale-down of stable", applied.WrittenAt, delay-kept
		h.limit = e.options.HoldLimit + h.delay
		return h
	}
	old, kept := rollout.OldRevision(ro, in)
	h.what = "the scale-down of revision " + old.PodTemplateHash
	if old.Weight > 0 && old.PodTemplateHash != last.OldRevision && last.Rollout != nil {
		// The controller may have taken its traffic away itself, by moving a Service.
		applied.OldRevision, applied.DecreasedAt = old.PodTemplateHash, time.Now()
	}
	if canaryKept := rollout.CanaryScaleDown(ro, applied.Requested); canaryKept < kept {
		h.what, kept = "the scale-down of the canary", canaryKept
	}
	delay = min(delay, canaryHoldLimit)
	if abortStepsDown(in) {
		delay = config.MinScaleDownDelay
	}
	h.since, h.delay = applied.DecreasedAt, delay-kept
	h.limit = min(e.options.HoldLimit, canaryHoldLimit) + h.delay
	if kept >= delay || time.Since(h.since) >= h.limit {
		return nil
	}
	return h
}

// abortStepsDown reports whether an abort still leaves the canary some weight while stable is scaled up. A hold stops
// that scale-up, so it is then as short as possible and waits for no verification.
func abortStepsDown(in *traffic.Intent) bool { return in.Aborting && !in.AtRest() }

// holdScaleDown returns a hold until the weights are verified and the delay has passed, and then nil. The delay applies
// after a verification too, which shows only that a proxy's controller has the weights.
func (e *Engine) holdScaleDown(c *call, applied *store.Applied, h hold) *store.Wait {
	switch {
	case applied.Verifying():
		h.cause = applied.Verification.Reason
	case time.Since(h.since) < h.delay:
		h.cause = fmt.Errorf("proxies get %s to see the weights; this ends by itself", h.delay)
	}
	return e.waitFor(c, h)
}

// waitOutHold blocks until the hold of a scale-down may have ended, and reports whether it did wait. That saves
// returning the hold, which costs a Warning and up to 10 s of the controller's back-off.
func (e *Engine) waitOutHold(c *call, applied *store.Applied) bool {
	if !applied.Awaits(rollout.ReasonAwaitingWeights) || time.Since(applied.Wait.Until) > maxCallWait {
		return false
	}
	select {
	case e.waiting <- struct{}{}:
		defer func() { <-e.waiting }()
	default:
		return false
	}
	ctx, cancel := context.WithTimeout(c.lease.Context, maxCallWait)
	defer cancel()
	e.verifications.Await(ctx, weightsKey(applied))
	select {
	case <-time.After(time.Until(applied.Wait.Until)):
	case <-ctx.Done():
	}
	return c.lease.Context.Err() == nil
}

func (e *Engine) specChanged(c *call) bool {
	latest := e.store.Rollout(c.key)
	return latest != nil && latest.Generation > c.ro.Generation
}

// holdMetadata returns a hold if an analysis is about to start and the controller's copy of the Rollout lacks a fresh
// status.alb. The analysis takes its arguments from that copy.
func (e *Engine) holdMetadata(c *call, last *store.Applied) *store.Wait {
	ro := c.ro.Rollout
	var fields []string
	for _, check := range rollout.AnalysisRefs(ro) {
		if check.Starting() {
			fields = append(fields, check.Fields()...)
		}
	}
	if len(fields) == 0 || albstatus.SourceOf(c.ro.Config) == nil {
		return nil
	}
	if skipped, _ := c.replicaSets().WithinRollbackWindow(c.lease.Context, ro); skipped {
		c.log.Debug("no hold for status.alb, as a rollback within rollbackWindow starts no analysis")
		return nil
	}
	since := metadataHoldStart(ro, last)
	// Even past the limit, the refresh gets a second.
	ctx, cancel := context.WithTimeout(c.lease.Context, max(time.Until(since.Add(metadataLimit)), time.Second))
	defer cancel()
	albs, err := e.albStatus.Refresh(ctx, c.ro, time.Now().Add(-min(time.Since(since), time.Second)))
	empty := slices.IndexFunc(fields, func(field string) bool { return rollout.ALBField(albs, field) == "" })
	switch {
	case err != nil:
	case empty >= 0:
		err = fmt.Errorf("%s has no value; check the path and the load balancer, "+
			"and that the plugin may ask AWS if it is the load balancer's", fields[empty])
	case !rollout.HasALBs(ro, albs):
		err = errors.New("status.alb has just changed; this ends by itself")
	}
	return e.waitFor(c, hold{
		reason: rollout.ReasonAwaitingMetadata, what: "an analysis that uses status.alb", cause: err,
		since: since, limit: metadataLimit,
	})
}

func metadataHoldStart(ro *v1alpha1.Rollout, last *store.Applied) time.Time {
	condition := rollout.Condition(ro, rollout.TrafficRouted)
	switch {
	case last.Awaits(rollout.ReasonAwaitingMetadata):
		return last.Wait.Since
	case last.Rollout == nil && condition.Reason == rollout.ReasonAwaitingMetadata:
		return condition.LastTransitionTime.Time // An earlier process began this hold.
	}
	return time.Now()
}
