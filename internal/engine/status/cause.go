package status

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/history"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// routedObject is how an object was left, the last time that it was brought in line with its Rollout.
type routedObject struct {
	splits     []traffic.Split
	intent     *traffic.Intent
	generation int64
	at         time.Time
}

// routedDuring reports whether the object was routed again while an entry's write was in flight, as by a second attempt
// at an abort.
func (o routedObject) routedDuring(entry apply.Entry) bool {
	moved := !entry.Settled() || !slices.Equal(entry.LiveRoutes, entry.Routes) // Otherwise Written may be an old write's.
	return moved && !entry.Written.IsZero() && entry.Written.Before(o.at.Truncate(time.Millisecond))
}

// causeOf says why an entry was written. last is empty for an object that this process has not routed.
// writers are the other field managers that changed it last.
func causeOf(applied *store.Applied, entry apply.Entry, last routedObject, writers []string) string {
	writer := ", last written by " + strings.Join(writers, " or ")
	switch {
	case last.routedDuring(entry):
		return stageOf(applied, last)
	case isRepair(applied, entry, last) && len(writers) == 0:
		return history.Repair
	case isRepair(applied, entry, last):
		return history.Repair + writer
	case last.drifted(entry) && len(writers) > 0:
		return stageOf(applied, last) + writer
	}
	return stageOf(applied, last)
}

// stageOf names the part of an update that a result belongs to.
func stageOf(applied *store.Applied, last routedObject) string {
	ro, in := applied.Rollout.Rollout, applied.Planner.Intent
	updated := last.intent != nil && !last.intent.Promoted && last.intent.Revision == in.Revision
	switch {
	case in.Aborting && rollout.Promoted(ro):
		return history.Rollback
	case in.Aborting:
		return history.Abort
	case in.Promoted && !updated && !rollout.StableMoved(ro):
		return history.NoUpdate
	case in.Promoted, ro.Status.PromoteFull, rollout.CurrentStep(ro) == nil:
		return history.Promotion + " of revision " + ro.Status.CurrentPodHash
	}
	steps := len(rollout.Canary(ro).Steps)
	return fmt.Sprintf("step %d/%d of revision %s", rollout.StepIndex(ro), steps, ro.Status.CurrentPodHash)
}

// isRepair reports whether an entry only puts back what was routed before.
func isRepair(applied *store.Applied, entry apply.Entry, last routedObject) bool {
	in := applied.Planner.Intent
	if last.intent == nil {
		// The status tells what an earlier process has routed.
		stored := rollout.Weights(applied.Rollout.Rollout).Canary
		routedBefore := stored.PodTemplateHash == in.Revision && int64(stored.Weight) == in.Weight && !in.Aborting
		return routedBefore && entry.Recorded && slices.ContainsFunc(entry.Splits, func(split traffic.Split) bool {
			return split.Live.CanaryWeight(in.Max) != split.Wanted.CanaryWeight(in.Max)
		})
	}
	if last.generation == applied.Rollout.Generation && sameIntent(*last.intent, *in) {
		return true
	}
	sameWanted := slices.EqualFunc(last.splits, entry.Splits, func(a, b traffic.Split) bool {
		return slices.Equal(a.Wanted, b.Wanted)
	})
	return last.drifted(entry) && sameWanted && last.intent.Aborting == in.Aborting
}

// sameIntent compares two intents, but for what they take from status.canary.weights, which follows each write.
func sameIntent(a, b traffic.Intent) bool {
	a.LastWeight, a.FormerExperiments = b.LastWeight, b.FormerExperiments
	return reflect.DeepEqual(a, b)
}

// drifted reports whether an entry has found a route with other weights than it was left with.
func (o routedObject) drifted(entry apply.Entry) bool {
	return slices.ContainsFunc(entry.Splits, func(now traffic.Split) bool {
		i := slices.IndexFunc(o.splits, func(before traffic.Split) bool { return before.Route == now.Route })
		return i >= 0 && !now.Settled() && !slices.Equal(weightedShares(o.splits[i].Wanted), weightedShares(now.Live))
	})
}

// weightedShares returns the destinations as text, without those of weight 0, which come and go with experiments.
func weightedShares(shares traffic.Shares) []string {
	var texts []string
	for _, share := range shares {
		if share.Weight > 0 || share.SelectsPods {
			texts = append(texts, share.String())
		}
	}
	return texts
}
