package traffic

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Lower moves weight from a route's canary and experiment destinations to its
// first stable one, until they have no more than the intent gives them. It never
// increases them, and no weight passes limit. It returns each destination's
// weight, and fails if there is weight to move and no stable destination.
func (d *Desired) Lower(in *Intent, route string, destinations []Destination, limit int64) (Division, error) {
	weights := lists.Map(destinations, func(d Destination) int64 { return d.Live })
	held, stable := weightsByRole(destinations), indexOf(destinations, Stable)
	freed := lowerWeights(weights, destinations, in, held.whole())
	switch {
	case freed == 0:
	case stable < 0:
		return Division{}, errors.New("sends traffic to the canary and has no stable destination")
	case weights[stable]+freed > limit:
		// Stable cannot take it all, so the others must shrink to keep their share.
		weights[stable] = limit
		lowerWeights(weights, destinations, in, limit)
	default:
		weights[stable] += freed
	}
	if freed > 0 {
		d.Direction = Decrease
	}
	d.Splits = append(d.Splits, newSplit(route, destinations, weights))
	division := Division{Weights: weights}
	if stable >= 0 {
		division.Rest = min(limit, held.own()-held[Stable]+destinations[stable].Live)
	}
	return division, nil
}

// lowerWeights caps the weights at the intent's shares of whole, and returns the weight that this frees.
func lowerWeights(weights []int64, destinations []Destination, in *Intent, whole int64) (freed int64) {
	canary := whole * in.Weight / in.Max
	for i, destination := range destinations {
		was := weights[i]
		switch destination.Role {
		case Canary:
			weights[i] = min(was, canary)
			canary -= weights[i]
		case Experimental:
			weights[i] = min(was, whole*destination.Share/in.Max)
		case Retired:
			weights[i] = 0
		default:
		}
		freed += was - weights[i]
	}
	return freed
}

// ExperimentRole returns the role of a Service that is neither stable nor canary, and its weight out of Max.
func (in *Intent) ExperimentRole(service string) (Role, int64) {
	for _, experiment := range in.Experiments {
		if experiment.Service == service {
			return Experimental, experiment.Weight
		}
	}
	if slices.Contains(in.FormerExperiments, service) {
		return Retired, 0
	}
	return Unmanaged, 0
}

// RecordedRole infers a destination's role from what the record would revert. One that would be removed is Retired,
// one that would get a weight above 0 is Stable, and any other whose weight would change is the Canary.
func RecordedRole(list merge.Base, key string) Role {
	restored := resource.List(list.In(key)["weight"])
	switch {
	case list.Owns(key):
		return Retired
	case len(restored) == 1 && resource.Int(restored[0]) > 0:
		return Stable
	case list.In(key).Has("weight"):
		return Canary
	}
	return Unmanaged
}

// RecordedRoles returns the RecordedRole of each of the Rollout's destinations anywhere in a base, by identity.
func RecordedRoles(base merge.Base) map[string]Role {
	roles := map[string]Role{}
	base = WithoutBorrowed(base)
	for _, key := range slices.Sorted(maps.Keys(base)) {
		if role := RecordedRole(base, key); role != Unmanaged {
			roles[key] = role
		} else if below := base.In(key); below != nil {
			maps.Copy(roles, RecordedRoles(below))
		}
	}
	return roles
}

// WithoutBorrowed returns a base without the lists that came from Desired.Borrowed. It recognises those by their
// having more than one weight above 0 to put back: the canary's as well as stable's.
func WithoutBorrowed(base merge.Base) merge.Base {
	rest, restored := maps.Clone(base), 0
	for key := range base {
		if RecordedRole(base, key) == Stable {
			restored++
		} else if below := base.In(key); below != nil {
			rest[key] = map[string]any(WithoutBorrowed(below))
		}
	}
	if restored > 1 {
		return merge.Base{}
	}
	return rest
}

// MentionsCanary reports whether a text names one of these destinations other
// than stable, on any port and with any domain.
func MentionsCanary(text string, roles map[string]Role) bool {
	for key, role := range roles {
		if role == Stable || key == "" {
			continue
		}
		host, subset, _ := strings.Cut(key, "/")
		name, _, _ := strings.Cut(strings.ReplaceAll(host, ":", "."), ".")
		if strings.Contains(text, name) && strings.Contains(text, subset) {
			return true
		}
	}
	return false
}
