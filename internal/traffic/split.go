package traffic

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
)

// Split is one weighted route, or the subsets of one object, before and after a change.
type Split struct {
	Route        string
	Live, Wanted Shares
}

// Settled reports whether the route already is as wanted.
func (s Split) Settled() bool { return slices.Equal(s.Live, s.Wanted) }

// Share is the weight of one destination, or the pods of one subset.
type Share struct {
	Name   string
	Role   Role
	Weight int64
	// SelectsPods marks a subset, which has a pod template hash and no weight. Without a hash it selects all pods.
	SelectsPods bool
	Hash        string
}

func (s Share) String() string {
	if s.SelectsPods {
		return s.Name + " on " + cmp.Or(s.Hash, "all pods")
	}
	return s.Name + " " + strconv.FormatInt(s.Weight, 10)
}

// Shares are all the destinations of a route.
type Shares []Share

// String reads like "web-stable 80, web-canary 20".
func (shares Shares) String() string { return strings.Join(lists.Map(shares, Share.String), ", ") }

// CanaryWeight returns what the canary and experiments hold of the Rollout's own share, out of maxWeight. It is
// rounded, and never 0 if they have any weight.
func (shares Shares) CanaryWeight(maxWeight int64) int64 {
	var held roleWeights
	for _, share := range shares {
		held[share.Role] += share.Weight
	}
	away := held.own() - held[Stable]
	if away <= 0 {
		return 0
	}
	return max(1, (away*maxWeight+held.whole()/2)/held.whole())
}

// WithoutExperiments returns a copy in which the shares of experiments count as stable's.
func (shares Shares) WithoutExperiments() Shares {
	shares = slices.Clone(shares)
	for i := range shares {
		if shares[i].Role == Experimental || shares[i].Role == Retired {
			shares[i].Role = Stable
		}
	}
	return shares
}
