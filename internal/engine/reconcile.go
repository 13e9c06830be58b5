package engine

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/batch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/drift"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/lock"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/logging"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// callDelay puts off a reconcile so that the controller's call comes first, which leaves nothing to do.
	callDelay = 50 * time.Millisecond
	// waitPoll is the longest time between two reconciles of a Rollout that is waiting.
	waitPoll = 10 * time.Second
	// experimentPoll is the time between two reads of an Experiment, which is not watched.
	experimentPoll = time.Second
)

// enqueue asks for a reconcile. An abort has a queue of its own, so that it never waits behind other work.
func (e *Engine) enqueue(key types.NamespacedName, delay time.Duration) {
	if ro := e.store.Rollout(key); ro != nil && rollout.Aborted(ro.Rollout) {
		e.aborts.AddAfter(key, delay)
		e.faults.AddAfter(key, faultsDelay)
	} else {
		e.reconciles.AddAfter(key, max(delay, callDelay))
	}
}

// checkDriftAfter asks for a reconcile that also looks for drift.
func (e *Engine) checkDriftAfter(key types.NamespacedName, delay time.Duration) {
	e.drift.CompareAfter(key, delay)
	e.enqueue(key, delay)
}

// reconcile routes a stored Rollout wherever no call will do so in time: in an abort, after drift, and while stable
// lacks pods. aborts says which of the two queues the key came from.
func (e *Engine) reconcile(ctx context.Context, key types.NamespacedName, aborts bool) error {
	ctx = logging.ForRollout(ctx, key)
	if !aborts {
		e.locks.Await(ctx, key, lock.Reconcile, time.Minute) // A call's own writes would look like drift.
	}
	ro := e.store.Rollout(key)
	if !e.mayRoute(ro) {
		return nil
	}
	if rollout.Aborted(ro.Rollout) != aborts {
		e.enqueue(key, 0)
		return nil
	}
	last := e.store.Last(ro)
	deadlineErr := e.enforceDeadline(ctx, ro, last)
	drifted, driftErr := e.findDrift(ctx, ro, last)
	needed, err := e.needsRouting(ctx, ro, last)
	if needed || len(drifted) > 0 {
		err = e.routeStored(ctx, ro, last, drifted)
	}
	return cmp.Or(err, driftErr, deadlineErr)
}

// mayRoute reports whether a stored Rollout is ours and shows what the controller would ask for. ro may be nil.
func (e *Engine) mayRoute(ro *store.Rollout) bool {
	exists := ro != nil && ro.DeletionTimestamp == nil
	if !exists || ro.Status.StableRS == "" || !e.manages(ro.Rollout) {
		return false
	}
	last := e.store.Last(ro).Rollout
	// Until the controller has accepted a spec, the status may count other steps.
	observed := ro.Status.ObservedGeneration == strconv.FormatInt(ro.Generation, 10) &&
		rollout.Condition(ro.Rollout, v1alpha1.InvalidSpec).Type == ""
	accepted := observed || last != nil && last.Generation == ro.Generation
	// Until its first pods are all there, the objects may route to the Deployment that the Rollout replaces.
	installing := last == nil && rollout.Promoted(ro.Rollout) && ro.Status.Canary.Weights == nil
	return rollout.Aborted(ro.Rollout) || accepted && !installing
}

// needsRouting reports whether a Rollout's traffic may lag behind it, with no call to come. It reads little.
func (e *Engine) needsRouting(ctx context.Context, ro *store.Rollout, last *store.Applied) (bool, error) {
	in := last.Planner.Intent
	unchanged := in != nil && last.Rollout.Generation == ro.Generation &&
		last.Rollout.Status.StableRS == ro.Status.StableRS && last.Rollout.Status.CurrentPodHash == ro.Status.CurrentPodHash
	aborted, stored := rollout.Aborted(ro.Rollout), rollout.Weights(ro.Rollout).Canary
	abortWritten := unchanged && in.Aborting && in.AtRest() && last.Done()
	switch {
	case last.Trigger != store.Call && !last.Settled(),
		aborted && !abortWritten,
		rollout.AbortOverflows(ro.Rollout): // The weight in the status is still to be lowered.
		return true, nil
	case !unchanged || stored.Weight > 0 || stored.PodTemplateHash != ro.Status.CurrentPodHash:
	case aborted, in.Promoted && in.AtRest() && last.Settled():
		return false, nil
	}
	// This also caches stable's ReplicaSet, which saves an abort its only read.
	sets := e.cachedReplicaSets(e.client.Background(), ro)
	stable, err := sets.Pods(ctx, ro.Rollout, ro.Status.StableRS)
	if err != nil || rollout.ControllerCalls(ro.Rollout, stable, 0) {
		return false, err
	}
	pods, err := sets.Revisions(ctx, ro.Rollout)
	return err == nil && !rollout.ControllerCalls(ro.Rollout, pods.Stable, rollout.DesiredWeight(ro.Rollout, pods)), err
}

// findDrift returns the objects that differ from the last result. It looks only when checkDriftAfter has made that due.
func (e *Engine) findDrift(ctx context.Context, ro *store.Rollout, last *store.Applied) ([]traffic.Ref, error) {
	if !last.Done() || rollout.Aborted(ro.Rollout) && !last.Planner.Intent.Aborting {
		return nil, nil
	}
	due, wait := e.drift.TakeDue(ro.Key())
	if wait > 0 {
		e.enqueue(ro.Key(), wait)
	}
	if !due {
		return nil, nil
	}
	drifted, err := drift.Find(ctx, traffic.ReaderFunc(e.client.Background().GetCached), last.Planner)
	hclog.FromContext(ctx).Debug("looked for drift", "drifted", len(drifted), "error", err)
	if err != nil {
		e.drift.CompareAfter(ro.Key(), 0)
	}
	return drifted, err
}

// mayRepair reports whether drifted objects may be repaired now, and counts the repair. If all of them have been
// repaired too often, it names the other writer in a Warning and asks for a later check.
func (e *Engine) mayRepair(c *call, drifted []traffic.Ref) bool {
	var retry time.Duration
	for _, ref := range drifted {
		wait := e.drift.Repair(c.key, ref, !rollout.Promoted(c.ro.Rollout))
		if wait == 0 {
			metrics.DriftRepairs.WithLabelValues(ref.Kind.Name).Inc()
			return true
		}
		live, _ := c.client.Get(c.lease.Context, ref) // The cache has only the latest field managers.
		writer := cmp.Or(c.client.LastWriter(live), "another writer")
		e.status.Warn(c.key, ref.Errorf("%s keeps undoing Lanekeeper's changes, so repairs slow down", writer).
			WithHint("make it ignore the fields that Lanekeeper owns"))
		retry = min(cmp.Or(retry, wait), wait)
	}
	if retry > 0 {
		e.checkDriftAfter(c.key, retry)
	}
	return retry == 0
}

// routeStored takes the Rollout's lock and does what a call would do. drifted was found by comparing with last.
func (e *Engine) routeStored(ctx context.Context, ro *store.Rollout, last *store.Applied, drifted []traffic.Ref) error {
	key, priority, writes := ro.Key(), lock.Reconcile, batch.Normal
	if rollout.Aborted(ro.Rollout) {
		priority, writes = lock.Abort, batch.Urgent
	}
	abortWritten := last.Drained() && len(drifted) == 0 && last.Planner.Intent.Aborting
	if writes == batch.Normal || abortWritten {
		e.client.Yield(ctx)
	}
	lease, err := e.locks.Lock(ctx, key, priority)
	if err != nil {
		return err
	}
	defer lease.Unlock()
	c := e.newCall(key, lease, writes)
	if writes == batch.Urgent {
		_ = e.refresh(lease.Context, ro.Rollout) // A failed read stops no abort.
	} else if _, err := e.readStored(lease.Context, c.client, ro.Rollout); err != nil {
		e.cleanup.CheckLive(key)
		return err
	}
	c.ro = e.store.Rollout(key)
	driftOutdated := len(drifted) > 0 && e.store.Last(c.ro) != last
	if !e.mayRoute(c.ro) || rollout.Aborted(c.ro.Rollout) != rollout.Aborted(ro.Rollout) || driftOutdated {
		e.checkDriftAfter(key, 0) // What was seen is out of date.
		return nil
	}
	if !e.mayRepair(c, drifted) {
		return nil
	}
	if writes == batch.Normal {
		resolved, err := rollout.WithWorkload(lease.Context, c.client, c.ro.Rollout)
		e.status.Warn(key, err)
		c.ro = e.store.WithConfig(resolved)
	}
	c.ro = e.selectObjects(lease.Context, c.client, c.ro)
	asked, err := e.requestFor(c)
	if asked == nil {
		e.drift.CompareAfter(key, 0)
		return err
	}
	return cmp.Or(e.routeWithoutCall(c, *asked), err)
}

// routeWithoutCall routes a request that requestFor has worked out, and asks for another reconcile if the result waits.
func (e *Engine) routeWithoutCall(c *call, asked request) error {
	last := e.store.Begin(c.ro)
	applied := e.route(c, asked, last)
	ownsStatus := asked.trigger == store.NoCall || asked.stalled || rollout.AbortOverflows(c.ro.Rollout)
	if ownsStatus && !c.lease.Preempted() {
		applied.Err = traffic.Join(applied.Err, e.storeWeights(c, asked, applied))
	}
	e.publish(c, applied)
	if c.lease.Preempted() {
		return lock.ErrPreempted
	}
	c.log.Debug("routed without a call", "weight", asked.Weight, "error", applied.Err)
	e.status.Warn(c.key, applied.Err)
	step := rollout.CurrentStep(c.ro.Rollout)
	atExperiment := step != nil && step.Experiment != nil && !c.ro.Status.Abort
	switch {
	case applied.Err != nil:
		return applied.Err
	case applied.Planner.Intent.Aborting && applied.Drained() && applied.Result.Has(apply.Skipped):
		if last.Drained() && time.Since(applied.WrittenAt) > subsetDelay {
			return errors.New("a change that moves no traffic has failed") // It has been warned of.
		}
		e.enqueue(c.key, subsetDelay)
	case applied.Wait != nil && time.Now().Before(applied.Wait.Until):
		e.enqueue(c.key, time.Until(applied.Wait.Until))
	case asked.trigger == store.NoCall && atExperiment:
		e.enqueue(c.key, experimentPoll)
	case applied.Wait != nil, abortStepsDown(applied.Planner.Intent):
		e.enqueue(c.key, waitPoll)
	}
	return nil
}
