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
	// A Rollout's first repairBurst repairs are told of one by one, and it earns another in each repairRefill.
	// The others are counted, and told of together after repairInterval.
	repairBurst    = 10
	repairRefill   = 5 * time.Minute
	repairInterval = time.Minute
	// eventRetryLimit is how long an event is tried again while the API server is down.
	eventRetryLimit = 10 * time.Minute
)

// changes is what is kept to tell of one Rollout's changes of traffic.
type changes struct {
	objects map[traffic.Ref]routedObject
	repairs flowcontrol.PassiveRateLimiter
	// untold is the last of untoldCount repairs that have had no event. The first was at untoldSince.
	untold      change
	untoldCount int
	untoldSince time.Time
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
			if entry.Wrote() && !last.overtook(entry) || entry.Action == apply.Unchanged {
				c.objects[entry.Ref] = routedObject{
					splits: entry.Splits, intent: applied.Planner.Intent, generation: applied.Rollout.Generation, at: written.time,
				}
			}
		}
		if mayRecur && len(written.sentences) > 0 && !c.mayTellOfRepair() {
			r.putOff(key, c, written)
		} else {
			r.tell(key, c, written)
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
		r.tell(key, c, written)
	})
	r.Warn(key, result.Warnings...)
}

func (c *changes) mayTellOfRepair() bool {
	if c.repairs == nil {
		c.repairs = flowcontrol.NewTokenBucketPassiveRateLimiter(float32(1/repairRefill.Seconds()), repairBurst)
	}
	return c.untoldCount == 0 && c.repairs.TryAccept()
}

// putOff counts a repair, to be told of with the others of its interval.
func (r *Reporter) putOff(key types.NamespacedName, c *changes, repair change) {
	logging.Rollout(r.log, key).Debug(history.Join(repair.sentences...))
	if c.untoldCount == 0 {
		c.untoldSince = repair.time
		r.untold.AddAfter(key, repairInterval)
	}
	c.untold = repair
	c.untoldCount++
}

// endInterval tells of the repairs that were put off.
func (r *Reporter) endInterval(_ context.Context, key types.NamespacedName) (time.Duration, error) {
	if _, known := r.changes.Get(key); known {
		r.changes.Update(key, func(c *changes) { r.tellUntold(key, c) })
	}
	return 0, nil
}

// tell tells of a change, after the repairs that came before it.
func (r *Reporter) tell(key types.NamespacedName, c *changes, written change) {
	if len(written.sentences) > 0 {
		r.tellUntold(key, c)
		r.raise(key, written)
	}
}

func (r *Reporter) tellUntold(key types.NamespacedName, c *changes) {
	if c.untoldCount == 0 {
		return
	}
	if c.untoldCount > 1 {
		c.untold.sentences[len(c.untold.sentences)-1] += fmt.Sprintf(". This is the last of %d such changes since %s",
			c.untoldCount, c.untoldSince.UTC().Format(time.RFC3339))
	}
	r.raise(key, c.untold)
	c.untold, c.untoldCount = change{}, 0
}

// raise raises no event for a Rollout that is known only from a record.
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

// createEvent does without client-go's recorder, which would merge an event with an earlier one of the same message.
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
