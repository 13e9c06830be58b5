package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
)

// Role is what a destination is to a Rollout.
type Role int

// The roles.
const (
	Unmanaged Role = iota // someone else's: keeps its weight
	Reserved              // an additional subset: keeps its weight, at stable's cost
	Stable
	Canary
	Experimental // a destination of the running experiment
	Retired      // ours, and no longer wanted
)

// Ours reports whether the Rollout decides the destination's weight.
func (r Role) Ours() bool { return r >= Stable }

// Destination is one destination of a route.
type Destination struct {
	// Key is its identity in the list, and Label its name for people.
	Key, Label string
	Role       Role
	// Live is the weight that it has; Share, for an Experimental, its part of Intent.Max.
	Live, Share int64
}

// Division is a route's new weights, one for each destination.
type Division struct {
	Weights []int64
	// Rest is what stable holds after cleanup.
	Rest int64
}

// restWeight is what stable holds at rest when it has a route to itself.
const restWeight = 100

// Divide shares out one route, which has exactly one Stable and one Canary destination, and
// notes the outcome in d. No weight exceeds limit. It fails only on an increase that
// the weight left by unmanaged destinations cannot express.
func (d *Desired) Divide(
	in *Intent, obj Object, route string, destinations []Destination, limit int64,
) (Division, error) {
	held, live, stable := holdingsOf(destinations), liveWeights(destinations), indexOf(destinations, Stable)
	unmanaged, reserved := held[Unmanaged], held[Reserved]
	in, limited, reached := in.Limit(held[Canary], held.whole())
	shares := in.shares(destinations)

	var division Division
	switch {
	case unmanaged > 0:
		sum := record.Sum{Ours: min(total(live), limit), Others: unmanaged + reserved}
		if kept := obj.Entry.Sums[route]; kept.Others == sum.Others && kept.Ours > 0 && !in.Promoted {
			sum.Ours = min(kept.Ours, limit)
		}
		d.keep(route, sum)
		division = Division{Weights: apportion(shares, sum.Ours, stable), Rest: sum.Ours}
		if away(shares, stable, 0) > away(live, stable, 0) && !in.Aborting && !limited {
			if err := checkNear(division.Weights, shares, stable); err != nil {
				return division, err
			}
		}
	case reserved > 0:
		// The subsets' weights are parts of Max, unless the route is written in percent.
		whole := in.Max
		kept := obj.Entry.Sums[route]
		inPercent := kept.Ours+kept.Others == restWeight || total(live)+reserved == restWeight
		if whole != restWeight && inPercent {
			whole = restWeight
			d.keep(route, record.Sum{Ours: whole - reserved, Others: reserved})
		}
		division = Division{Weights: apportion(shares, whole, stable), Rest: max(0, whole-reserved)}
		division.Weights[stable] = max(0, division.Weights[stable]-reserved)
	case proportional(live, shares) && slices.Max(live) <= limit:
		division = Division{Weights: slices.Clone(live), Rest: restWeight}
	case shares[stable] == total(shares):
		division = Division{Weights: apportion(shares, restWeight, stable), Rest: restWeight}
	default:
		division = Division{Weights: shrink(shares, limit), Rest: restWeight}
	}
	if limited {
		applyLimit(division.Weights, in, destinations, reached, limit)
	}
	if division.Weights[stable] == total(division.Weights) {
		division.Rest = division.Weights[stable]
	}
	d.Direction = max(d.Direction, direction(live, division.Weights, stable, unmanaged+reserved))
	d.Splits = append(d.Splits, describe(route, destinations, division.Weights))
	return division, nil
}

func (d *Desired) keep(route string, sum record.Sum) {
	if d.Sums == nil {
		d.Sums = map[string]record.Sum{}
	}
	d.Sums[route] = sum
}

func (in *Intent) shares(destinations []Destination) []int64 {
	shares, stable := make([]int64, len(destinations)), indexOf(destinations, Stable)
	for i, dest := range destinations {
		switch dest.Role {
		case Canary:
			shares[i] = in.Weight
		case Experimental:
			shares[i] = dest.Share
		default:
		}
	}
	shares[stable] = max(0, in.Max-total(shares))
	return shares
}

// apportion divides sum exactly. A share above zero gets at least 1, and when
// sum is too small for that, stable gets it all.
func apportion(shares []int64, sum int64, stable int) []int64 {
	weights, whole := make([]int64, len(shares)), total(shares)
	var positive []int
	for i, share := range shares {
		if share > 0 {
			positive = append(positive, i)
			weights[i] = max(1, share*sum/whole)
		}
	}
	if int64(len(positive)) > sum {
		clear(weights)
		weights[stable] = sum
		return weights
	}
	owed := func(a, b int) int {
		return cmp.Compare(shares[a]*sum-weights[a]*whole, shares[b]*sum-weights[b]*whole)
	}
	for total(weights) < sum {
		weights[slices.MaxFunc(positive, owed)]++
	}
	for total(weights) > sum {
		positive = slices.DeleteFunc(positive, func(i int) bool { return weights[i] == 1 })
		weights[slices.MinFunc(positive, owed)]--
	}
	return weights
}

// shrink scales weights down until none exceeds limit.
func shrink(weights []int64, limit int64) []int64 {
	largest := slices.Max(weights)
	if largest <= limit {
		return weights
	}
	scaled := make([]int64, len(weights))
	for i, weight := range weights {
		if weight > 0 {
			scaled[i] = max(1, (weight*limit+largest/2)/largest)
		}
	}
	return scaled
}

// checkNear accepts a share that is within 2 points, or a quarter, of the wanted one.
func checkNear(weights, shares []int64, stable int) error {
	sum := total(weights)
	if sum == 0 {
		return errors.New("other destinations hold all of its weight")
	}
	for i, share := range shares {
		wanted, got := float64(share)/float64(total(shares)), float64(weights[i])/float64(sum)
		if i != stable && share > 0 && (got == 0 || math.Abs(got-wanted) > max(0.02, wanted/4)) {
			return fmt.Errorf("stable and canary hold a weight of only %d, which would give %.3g percent where %.3g is wanted",
				sum, 100*got, 100*wanted)
		}
	}
	return nil
}

func direction(from, to []int64, stable int, others int64) Direction {
	before, after := away(from, stable, others), away(to, stable, others)
	switch {
	case after < before:
		return Decrease
	case after == before && (after == 0 || proportional(from, to)):
		return NoWeightChange
	}
	return Increase
}

// away is the part of a route's traffic that goes to our destinations other than stable.
func away(weights []int64, stable int, others int64) float64 {
	return float64(total(weights)-weights[stable]) / float64(max(1, total(weights)+others))
}

func proportional(a, b []int64) bool {
	sumA, sumB := total(a), total(b)
	for i := range a {
		if a[i]*sumB != b[i]*sumA {
			return false
		}
	}
	return sumA > 0 && sumB > 0
}

func total(weights []int64) int64 {
	var sum int64
	for _, weight := range weights {
		sum += weight
	}
	return sum
}

func describe(route string, destinations []Destination, weights []int64) Split {
	var live, wanted Shares
	for i, dest := range destinations {
		was := Share{Name: dest.Label, Role: dest.Role, Weight: dest.Live}
		live = append(live, was)
		if !dest.Role.Ours() {
			wanted = append(wanted, was)
		} else if dest.Role != Retired {
			wanted = append(wanted, Share{Name: dest.Label, Role: dest.Role, Weight: weights[i]})
		}
	}
	return Split{Route: route, Live: live, Wanted: wanted}
}
