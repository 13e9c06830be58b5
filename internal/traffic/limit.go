package traffic

import "slices"

// Limit applies IncreaseLimit to a route whose canary now holds part of whole. If the limit keeps that route
// from reaching Weight, it returns AtLimit and limited is true. reached then says that the route is at the
// limit already, or past it.
func (in *Intent) Limit(part, whole int64) (allowed *Intent, limited, reached bool) {
	whole = max(1, whole)
	if in.IncreaseLimit == nil || *in.IncreaseLimit >= in.Weight || part*in.Max >= in.Weight*whole {
		return in, false, false
	}
	return in.AtLimit(), true, part*in.Max >= *in.IncreaseLimit*whole
}

// AtLimit returns the intent with IncreaseLimit as its weight.
func (in *Intent) AtLimit() *Intent {
	limited := *in
	limited.Weight = max(0, *in.IncreaseLimit)
	return &limited
}

// roleWeights is the total weight of each role in a route.
type roleWeights [Retired + 1]int64

func weightsByRole(destinations []Destination) (held roleWeights) {
	for _, destination := range destinations {
		held[destination.Role] += destination.Live
	}
	return held
}

// own is the weight of the Rollout's destinations.
func (h roleWeights) own() int64 { return h[Stable] + h[Canary] + h[Experimental] + h[Retired] }

// whole is the weight that corresponds to Intent.Max. It includes additional subsets, which take their weight from
// stable, unless unmanaged destinations have weight too.
func (h roleWeights) whole() int64 {
	if h[Unmanaged] > 0 {
		return h.own()
	}
	return h.own() + h[Reserved]
}

// applyLimit corrects weights that were divided at the limit, so that rounding
// takes the canary neither past the limit nor below its live share.
func applyLimit(weights []int64, atLimit *Intent, destinations []Destination, reached bool, maxWeight int64) {
	held, live := weightsByRole(destinations), liveWeights(destinations)
	// An experiment that is more than one unit from its share, or has ended, needs new weights.
	experimentChanged := slices.ContainsFunc(destinations, func(d Destination) bool {
		off := d.Live*atLimit.Max - d.Share*held.whole()
		missesShare := max(off, -off) > atLimit.Max || d.Live == 0 && d.Share > 0
		return d.Role == Retired || d.Role == Experimental && missesShare
	})
	liveIsValid := held.own() > 0 && slices.Max(live) <= maxWeight
	if reached && !experimentChanged && liveIsValid {
		copy(weights, live)
		return
	}
	stable, canary := indexOf(destinations, Stable), indexOf(destinations, Canary)
	whole := total(weights) + held.whole() - held.own()
	both := weights[stable] + weights[canary]
	allowed := max(whole*atLimit.Weight/atLimit.Max, whole*held[Canary]/max(1, held.whole()))
	weights[canary] = min(allowed, both)
	weights[stable] = both - weights[canary]
	copy(weights, shrink(weights, maxWeight))
}

func indexOf(destinations []Destination, role Role) int {
	return slices.IndexFunc(destinations, func(d Destination) bool { return d.Role == role })
}

// liveWeights returns each destination's live weight, with 0 for one that is not the Rollout's.
func liveWeights(destinations []Destination) []int64 {
	live := make([]int64, len(destinations))
	for i, destination := range destinations {
		if destination.Role.Ours() {
			live[i] = destination.Live
		}
	}
	return live
}
