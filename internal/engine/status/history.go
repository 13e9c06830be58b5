package status

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/history"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/logging"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// A Rollout's first repairBurst repairs get an event each, and it earns another in each repairRefill. The others are
	// counted, and get one event together after repairInterval. No other change is ever left out.
	repairBurst    = 10
	repairRefill   = 5 * time.Minute
	repairInterval = time.Minute
	// eventRetryLimit is how long an event is tried again while the API server is down.
	eventRetryLimit = 10 * time.Minute
)

// changes is the state behind the events for one Rollout's changes of traffic.
type changes struct {
	objects map[traffic.Ref]routedObject
	repairs flowcontrol.PassiveRateLimiter
	// deferred is the last of deferredCount repairs that have had no event. The first was at deferredSince.
	deferred      change
	deferredCount int
	deferredSince time.Time
}

// change is what one pass wrote, with a sentence for each object.
type change struct {
	uid       types.UID
	time      time.Time
	sentences []string
}

// RecordWrites logs each write of a routing, and raises one event for all of them.
func (r *Reporter) RecordWrites(applied *store.Applied) {
	key, written := applied.Rollout.Key(), change{uid: applied.Rollout.UID, time: time.Now()}
	r.changes.Update(key, func(c *changes) {
		if c.objects == nil {
			c.objects = map[traffic.Ref]routedObject{}
		}
		mayRecur := true // Repairs and rollbacks come again for as long as their cause lasts.
		for _, entry := range applied.Result.Entries {
			last := c.objects[entry.Ref]
			if entry.Wrote() || entry.Action == apply.RolledBack {
				cause := causeOf(applied, entry, last, lists.Filter(entry.Writers, r.client.IsOtherManager))
				written.sentences = append(written.sentences, history.Describe(entry, cause, last.splits))
				mayRecur = mayRecur && (!entry.Wrote() || strings.HasPrefix(cause, history.Repair))
			}
			if entry.Wrote() && !last.routedDuring(entry) || entry.Action == apply.Unchanged {
				c.objects[entry.Ref] = routedObject{
					splits: entry.Splits, intent: applied.Planner.Intent, generation: applied.Rollout.Generation, at: written.time,
				}
			}
		}
		if mayRecur && len(written.sentences) > 0 && !c.mayReportRepair() {
			r.deferRepair(key, c, written)
		} else {
			r.reportChange(key, c, written)
		}
	})
	r.Warn(key, applied.Result.Warnings...)
}

// RecordCleanup is RecordWrites for a cleanup.
func (r *Reporter) RecordCleanup(key types.NamespacedName, result apply.Result) {
	written := change{time: time.Now()}
	if ro := r.store.Rollout(key); ro != nil {
		written.uid = ro.UID
	}
	r.changes.Update(key, func(c *changes) {
		for _, entry := range result.Entries {
			if entry.Wrote() {
				sentence := history.Describe(entry, history.Cleanup, c.objects[entry.Ref].splits)
				written.sentences = append(written.sentences, sentence)
			}
			if entry.Wrote() || entry.Action == apply.Unchanged {
				delete(c.objects, entry.Ref)
			}
		}
		r.reportChange(key, c, written)
	})
	r.Warn(key, result.Warnings...)
}

// mayReportRepair reports whether a repair may have an event of its own, and counts it if so.
func (c *changes) mayReportRepair() bool {
	if c.repairs == nil {
		c.repairs = flowcontrol.NewTokenBucketPassiveRateLimiter(float32(1/repairRefill.Seconds()), repairBurst)
	}
	return c.deferredCount == 0 && c.repairs.TryAccept()
}

// deferRepair counts a repair, to be reported with the others of its interval.
func (r *Reporter) deferRepair(key types.NamespacedName, c *changes, repair change) {
	logging.Rollout(r.log, key).Debug(history.Join(repair.sentences...))
	if c.deferredCount == 0 {
		c.deferredSince = repair.time
		r.deferred.AddAfter(key, repairInterval)
	}
	c.deferred = repair
	c.deferredCount++
}

// endInterval reports the repairs that were deferred.
func (r *Reporter) endInterval(_ context.Context, key types.NamespacedName) (time.Duration, error) {
	if _, known := r.changes.Get(key); known {
		r.changes.Update(key, func(c *changes) { r.reportDeferred(key, c) })
	}
	return 0, nil
}

// reportChange logs a change and raises its event, after those of the deferred repairs that came before it.
func (r *Reporter) reportChange(key types.NamespacedName, c *changes, written change) {
	if len(written.sentences) > 0 {
		r.reportDeferred(key, c)
		r.raise(key, written)
	}
}

func (r *Reporter) reportDeferred(key types.NamespacedName, c *changes) {
	if c.deferredCount == 0 {
		return
	}
	if c.deferredCount > 1 {
		c.deferred.sentences[len(c.deferred.sentences)-1] += fmt.Sprintf(". This is the last of %d such changes since %s",
			c.deferredCount, c.deferredSince.UTC().Format(time.RFC3339))
	}
	r.raise(key, c.deferred)
	c.deferred, c.deferredCount = change{}, 0
}

// raise logs a change and queues its event. A Rollout that is known only from a record gets no event.
func (r *Reporter) raise(key types.NamespacedName, written change) {
	for _, sentence := range written.sentences {
		logging.Rollout(r.log, key).Info(sentence)
	}
	if written.uid != "" {
		r.events.Add(&kube.RolloutEvent{
			Rollout: key, UID: written.uid, Time: written.time,
			Type: corev1.EventTypeNormal, Reason: history.TrafficRouted, Message: history.Join(written.sentences...),
		})
	}
}

// createEvent stores an event, and retries while the API server is down. It does not use client-go's recorder, which
// would merge the event with an earlier one of the same message.
func (r *Reporter) createEvent(ctx context.Context, event *kube.RolloutEvent) (time.Duration, error) {
	err := r.client.Background().CreateEvent(ctx, *event)
	if errors.Is(err, traffic.ErrTransient) && time.Since(event.Time) < eventRetryLimit {
		return 0, err
	}
	if err != nil {
		logging.Rollout(r.log, event.Rollout).Debug("dropped an event", "error", err)
	}
	return 0, nil
}
