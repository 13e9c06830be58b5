package traffic

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestALimitStopsAnIncreaseAndNeverLowers(t *testing.T) {
	for seed := range uint64(20000) {
		random := rand.New(rand.NewPCG(seed, 5))
		most := []int64{10, 100, 1000, 100000}[random.IntN(4)]
		maxWeight := []int64{999, math.MaxInt32}[random.IntN(2)]
		in := &Intent{Max: most, Weight: random.Int64N(most + 1), IncreaseLimit: new(random.Int64N(most+1) * random.Int64N(2))}
		third := []Role{Unmanaged, Reserved, Experimental, Retired}[random.IntN(4)]
		route := []Destination{{Role: Stable, Live: 1 + random.Int64N(500)}, {Role: Canary, Live: random.Int64N(200) * random.Int64N(2)}}
		if third == Reserved { // A route with additional subsets adds up to Max, and only Istio has them.
			maxWeight = math.MaxInt32
			route[1].Live = random.Int64N(most * 8 / 10)
			route[0].Live = most*9/10 - route[1].Live
			route = append(route, Destination{Role: third, Live: most / 10})
		} else if random.IntN(2) == 0 {
			route = append(route, Destination{Role: third, Live: random.Int64N(50), Share: most / 10})
		}
		held := weightsByRole(route)
		live := float64(held[Canary]) / float64(held.whole())
		limit, weight := float64(*in.IncreaseLimit)/float64(most), float64(in.Weight)/float64(most)
		if limit >= weight || live >= weight || third >= Experimental && max(live, limit) > 0.8 {
			continue // The limit plays no part, or the experiment leaves too little.
		}

		var desired Desired
		division, err := desired.Divide(in, Object{}, "route", route, maxWeight)
		if err != nil || slices.Max(division.Weights) > maxWeight {
			t.Fatalf("seed %d: %v became %v: %v", seed, route, division.Weights, err)
		}
		if live >= limit && (third < Experimental || len(route) == 2) && !slices.Equal(division.Weights, liveWeights(route)) {
			t.Fatalf("seed %d: %v is at its limit, and became %v", seed, route, division.Weights)
		}
		next := slices.Clone(route)
		for i := range next {
			if next[i].Role.Ours() {
				next[i].Live = division.Weights[i]
			}
		}
		next = slices.DeleteFunc(next, func(d Destination) bool { return d.Role == Retired })
		held = weightsByRole(next)
		got, want, unit := float64(held[Canary])/float64(held.whole()), max(limit, live), 1/float64(held.whole())
		if want > 0.9 && third == Reserved {
			want = got // Stable has nothing left to give the subset.
		}
		if maxWeight == 999 && most > 999 {
			want += unit / 2 // Scaling down to the largest weight rounds once more.
			unit *= 2
		} else if got > want {
			t.Fatalf("seed %d: %v became %v, which is past %f", seed, route, next, want)
		}
		if got > want+unit || got < want-1.5*unit {
			t.Fatalf("seed %d: %v became %v, which gives %f and not %f", seed, route, next, got, want)
		}

		obj := Object{}
		obj.Entry.Sums = desired.Sums
		again, err := new(Desired).Divide(in, obj, "route", next, maxWeight)
		if err != nil || !slices.Equal(again.Weights, liveWeights(next)) {
			t.Fatalf("seed %d: at %d of %d, limit %d, %v became %v, then %v", seed, in.Weight, most, *in.IncreaseLimit, route, next, again.Weights)
		}
	}
}

func TestCanaryWeight(t *testing.T) {
	for name, c := range map[string]struct {
		stable, canary, third int64
		role                  Role
		want                  int64
	}{
		"at rest":                     {100, 0, 0, Unmanaged, 0},
		"no weights":                  {0, 0, 0, Unmanaged, 0},
		"rounded":                     {1, 2, 0, Unmanaged, 67},
		"too small to round to 1":     {999, 1, 0, Unmanaged, 1},
		"beside an unmanaged one":     {40, 40, 20, Unmanaged, 50},
		"beside an additional subset": {30, 50, 20, Reserved, 50},
		"with an experiment":          {70, 20, 10, Experimental, 30},
		"with an ended experiment":    {90, 0, 10, Retired, 10},
	} {
		shares := Shares{{Role: Stable, Weight: c.stable}, {Role: Canary, Weight: c.canary}, {Role: c.role, Weight: c.third}}
		if got := shares.CanaryWeight(100); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
