package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/verify"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// recordedDelay puts off the drift check after a write by Lanekeeper, so that the write's result is published first.
	recordedDelay = time.Second
	// neighbourDelay puts off the drift check after other Rollouts' writes to a shared object, which seldom matter here.
	neighbourDelay = 10 * time.Second
)

// dispatch turns a change in the cluster into work for the reconcilers.
func (e *Engine) dispatch(event kube.Event) {
	if event.Ref.Kind == traffic.Rollout && !event.Forbidden {
		e.rolloutChanged(event)
		return
	}
	recorded, _ := record.Parse(event.Record, event.Ref.Path()) // One that does not parse has no entries.
	for _, key := range event.Watchers {
		if event.Ref.Kind == traffic.ReplicaSet {
			e.enqueue(key, 0)
			continue
		}
		if event.Forbidden {
			e.checkWatches(key)
			continue
		}
		if event.Ref.IsList() {
			e.cleanup.Check(key) // An object may have ceased to match a selector.
		}
		switch {
		case event.Recorded && !event.Listed && e.keepsEntry(key, event.Ref, recorded):
			e.checkDriftAfter(key, neighbourDelay)
		case event.Recorded:
			e.checkDriftAfter(key, recordedDelay)
		default:
			e.checkDriftAfter(key, 0)
			e.verifications.ObjectChanged(key)
			e.albStatus.RefreshSoon(key) // The load balancer may have come.
		}
	}
	if event.Owned != "" && len(event.Watchers) > 0 {
		e.relinquishes.AddAfter(ownedFields{event.Ref, event.Owned}, relinquishDelay)
	}
	e.inventory.Observe(event.Ref, event.Record)
}

// keepsEntry reports whether an object's record still has the entry that a Rollout wrote last.
// A restored backup has an earlier one, or none.
func (e *Engine) keepsEntry(key types.NamespacedName, ref traffic.Ref, recorded record.Record) bool {
	last, _ := e.store.Applied(key)
	if last == nil || !last.Done() {
		return false
	}
	stored, exists := recorded.Entry(last.Planner.Intent.Owner())
	return exists && slices.ContainsFunc(last.Result.Entries, func(entry apply.Entry) bool {
		return entry.Ref == ref && entry.Written.Equal(stored.Written)
	})
}

// rolloutChanged stores the Rollout of a watch event, and queues the work that follows from it.
func (e *Engine) rolloutChanged(event kube.Event) {
	if len(event.Watchers) == 0 {
		return
	}
	key := event.Watchers[0]
	ro, err := rollout.Decode(event.Object)
	if event.Deleted || err != nil {
		e.cleanup.CheckLive(key)
		return
	}
	before := e.store.Rollout(key)
	e.store.Observe(ro)
	if event.Listed && before != nil && rollout.Newer(before.Rollout, ro) {
		e.cleanup.CheckLive(key) // etcd may have been restored.
	}
	if !e.client.Watches(key, event.Ref) {
		e.cleanup.CheckLive(key) // It was forgotten meanwhile, and no event would end this copy.
		return
	}
	e.status.RolloutChanged(key)
	e.cleanup.Check(key)
	if before == nil || before.Generation != ro.Generation {
		e.albStatus.RefreshSoon(key)
	}
}

// copyChanged queues a reconcile for each new copy of a Rollout in the store. So an abort begins with whichever read,
// call or event shows it first.
func (e *Engine) copyChanged(before, latest *store.Rollout) {
	if before != nil && before.UID != latest.UID {
		e.forgetResults(latest.Key())
	}
	e.startAbortClock(before, latest)
	e.enqueue(latest.Key(), 0)
}

// verifyListener passes the results of verification on to the controller and to users.
type verifyListener struct {
	*Engine
}

func (l verifyListener) CheckChanged(key verify.Key, id verify.ID, result traffic.Verification) {
	l.enqueue(key.Rollout, 0)
	if key.Purpose.Promotion {
		l.status.Requeue(key.Rollout, "", "")
		return
	}
	l.status.RecordVerification(key.Rollout, time.UnixMilli(id.WrittenAt), result)
}

func (l verifyListener) CheckOverdue(key verify.Key, reason error) {
	if applied, _ := l.store.Applied(key.Rollout); applied == nil || applied.Err == nil {
		l.status.Warn(key.Rollout, reason) // Otherwise SetWeight has said what is wrong.
	}
}
