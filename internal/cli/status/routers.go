package status

import (
	"context"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/health"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Router is what the objects of one router hold.
type Router struct {
	Name string `json:"name"`
	// Weight and LowestWeight are the most and the least that any of its routes
	// gives the canary and experiments. Both are nil when an object cannot be read.
	Weight       *int64 `json:"weight"`
	LowestWeight *int64 `json:"lowestWeight"`
	// Routes are the header and mirror routes that exist.
	Routes []string `json:"routes"`
}

// routersOf reads each router's objects from a preview of the current step.
func routersOf(ctx context.Context, read traffic.Reader, ro *store.Rollout, planned apply.Result) []Router {
	routers := []Router{}
	for _, router := range ro.Config.Routers {
		own, known := planned.Of(router.Name()), true
		if !own.WeightsKnown() {
			// An abort finds the destinations by what they point at, also in an object that cannot be planned.
			found, _ := health.Compare(ctx, read, ro, rollout.KeepWeights(ro.Rollout))
			own = found.Of(router.Name())
			known = !slices.ContainsFunc(own.Entries, func(entry apply.Entry) bool {
				return !entry.Kind.SelectsPods && (len(entry.Splits) == 0 || entry.NotFound)
			})
		}
		described := routerOf(router.Name(), own, rollout.MaxWeight(ro.Rollout))
		if !known {
			described.Weight, described.LowestWeight = nil, nil
		}
		routers = append(routers, described)
	}
	return routers
}

func routerOf(name string, result apply.Result, maxWeight int64) Router {
	router := Router{Name: name, Routes: []string{}}
	var weights []int64
	for _, entry := range result.Entries {
		if entry.Kind.SelectsPods {
			continue
		}
		for _, split := range entry.Splits {
			weights = append(weights, split.Live.CanaryWeight(maxWeight))
		}
		router.Routes = append(router.Routes, entry.LiveRoutes...)
	}
	slices.Sort(router.Routes)
	router.Routes = slices.Compact(router.Routes)
	if len(weights) > 0 {
		router.Weight, router.LowestWeight = new(slices.Max(weights)), new(slices.Min(weights))
	}
	return router
}
