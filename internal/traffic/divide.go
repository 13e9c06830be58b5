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
	Retired      // added by the Rollout and no longer wanted, as after an experiment
)

// Ours reports whether the Rollout decides the destination's weight.
func (r Role) Ours() bool { return r >= Stable }

// Destination is one destination of a route.
type Destination struct {
	// Key is its identity in the list, and Label its name for people.
	Key, Label string
	Role       Role
	// Live is its current weight. Share is set for the role Experimental, to its wanted weight out of Intent.Max.
	Live, Share int64
}

// Division is a route's new weights, one for each destination.
type Division struct {
	Weights []int64
	// Rest is what stable holds after cleanup.
	Rest int64
}

// restWeight is stable's weight between updates, in a route with no other weighted destination.
const restWeight = 100

// Divide returns the weights for one route, which has exactly one Stable and one Canary destination, and adds the
// route's Split, Sum and Direction to d. No weight exceeds limit.
//
// Unmanaged destinations keep their weights, and the Rollout divides only what its own hold. If a route gives
// legacy 20 and stable 80, then at weight 50 stable and canary get 40 each, and rounding never changes that
// total. Without other destinations the weights add up to Intent.Max, but those already in the right ratio,
// such as 4/1 for 80/20, stay.
//
// It fails only on an increase that the weight left by unmanaged destinations cannot express.
func (d *Desired) Divide(
	in *Intent, obj Object, route string, destinations []Destination, limit int64,
) (Division, error) {
	held, live, stable := weightsByRole(destinations), liveWeights(destinations), indexOf(destinations, Stable)
	unmanaged, reserved := held[Unmanaged], held[Reserved]
	in, limited, reached := in.Limit(held[Canary], held.whole())
	shares := in.shares(destinations)

	var division Division
	switch {
	case unmanaged > 0:
		sum := record.Sum{Ours: min(total(live), limit), Others: unmanaged + reserved}
		// During an update the recorded share holds, unless someone has changed the others' weights.
		if kept := obj.Entry.Sums[route]; kept.Others == sum.Others && kept.Ours > 0 && !in.Promoted {
			sum.Ours = min(kept.Ours, limit)
		}
		d.recordSum(route, sum)
		division = Division{Weights: apportion(shares, sum.Ours, stable), Rest: sum.Ours}
		if canaryFraction(shares, stable, 0) > canaryFraction(live, stable, 0) && !in.Aborting && !limited {
			if err := checkPrecision(division.Weights, shares, stable); err != nil {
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
			d.recordSum(route, record.Sum{Ours: whole - reserved, Others: reserved})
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
	d.Splits = append(d.Splits, newSplit(route, destinations, division.Weights))
	return division, nil
}

func (d *Desired) recordSum(route string, sum record.Sum) {
	if d.Sums == nil {
		d.Sums = map[string]record.Sum{}
	}
	d.Sums[route] = sum
}

// shares returns each destination's wanted weight out of Max. Stable gets what the others leave.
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

// apportion returns weights in the ratio of shares that add up to exactly sum. A share above zero gets at least 1, and
// when sum is too small for that, stable gets it all.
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

// checkPrecision fails if a weight other than stable's misses its share by more than 2 percentage points and by more
// than a quarter of that share, or is 0 for a share that is not.
func checkPrecision(weights, shares []int64, stable int) error {
	sum := total(weights)
	if sum == 0 {
		return errors.New("other destinations hold all of its weight")
	}
	for i, share := range shares {
		wanted, got := float64(share)/float64(total(shares)), float64(weights[i])/float64(sum)
		tooFar := got == 0 || math.Abs(got-wanted) > max(0.02, wanted/4)
		if i != stable && share > 0 && tooFar {
			return fmt.Errorf("stable and canary hold a weight of only %d, which would give %.3g percent where %.3g is wanted",
				sum, 100*got, 100*wanted)
		}
	}
	return nil
}

func direction(from, to []int64, stable int, others int64) Direction {
	before, after := canaryFraction(from, stable, others), canaryFraction(to, stable, others)
	switch {
	case after < before:
		return Decrease
	case after == before && (after == 0 || proportional(from, to)):
		return NoWeightChange
	}
	return Increase
}

// canaryFraction returns the part of a route's traffic that the Rollout's destinations other than stable get.
func canaryFraction(weights []int64, stable int, others int64) float64 {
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

func newSplit(route string, destinations []Destination, weights []int64) Split {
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
