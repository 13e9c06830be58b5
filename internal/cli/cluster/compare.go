package cluster

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/cleanup"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Load reads a Rollout's config as the plugin does. It gives nil for a Rollout that does not use the plugin.
func Load(ro *v1alpha1.Rollout, policy plan.CrossNamespace) *store.Rollout {
	loader := config.LoaderFor(ro)
	loader.CrossNamespace = policy
	if !loader.Uses(ro) {
		return nil
	}
	return store.Load(loader, ro)
}

// HasPlugins reports whether a stored Rollout, which may not decode, names any traffic router plugin.
func HasPlugins(stored resource.Object) bool {
	return resource.Get(stored, "spec", "strategy", "canary", "trafficRouting", "plugins") != nil
}

// Dropped is an object that a Rollout no longer names, and that still sends traffic to its canary or may.
type Dropped struct {
	traffic.Ref
	// Weight is nil if the object cannot be read.
	Weight *int64
	Routes []string
	Err    error
}

// Dropped returns a Rollout's dropped objects. It plans the cleanup of each, and reads the weight from what that would
// change.
func (s Scan) Dropped(ctx context.Context, read traffic.Reader, ro *store.Rollout) (all []Dropped) {
	for _, entry := range s.Entries {
		if entry.Owner.UID != string(ro.UID) || !cleanup.IsOrphan(ro, entry.Object) {
			continue
		}
		revert, err := apply.RevertOp(entry.Object, entry.Owner, plan.Everything).Plan(ctx, read)
		weight := revertedWeight(revert, rollout.MaxWeight(ro.Rollout))
		if err != nil {
			all = append(all, Dropped{Ref: entry.Object, Err: err})
		} else if weight > 0 || len(revert.LiveRoutes) > 0 {
			left := fmt.Sprint("gives the canary weight ", weight)
			if weight == 0 {
				left = "has route " + strings.Join(revert.LiveRoutes, ", ")
			}
			err = entry.Object.Errorf("the Rollout no longer names it, and it still %s", left).
				WithHint("the Rollout's TrafficRoutingWarning events say why it is not cleaned up")
			all = append(all, Dropped{Ref: entry.Object, Weight: &weight, Routes: revert.LiveRoutes, Err: err})
		}
	}
	return all
}

// revertedWeight is the part of maxWeight that a revert gives back to stable. Where
// stable has no weight of its own, as with NGINX, it is what the canary loses.
func revertedWeight(revert plan.Change, maxWeight int64) int64 {
	var gained, lost int64
	for _, field := range preview.Diff(revert.Kind, revert.Live, revert.Next) {
		if !strings.HasSuffix(strings.ToLower(field.Path[len(field.Path)-1]), "weight") {
			continue
		}
		before, _ := strconv.ParseInt(fmt.Sprint(field.Before), 10, 64) // One that is absent is 0.
		after, _ := strconv.ParseInt(fmt.Sprint(field.After), 10, 64)
		if after > before {
			gained = max(gained, 1, (after-before)*maxWeight/after)
		}
		lost = max(lost, before-after)
	}
	return cmp.Or(gained, lost)
}
