package plan

import (
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// claimedByOthers maps each claim that another entry holds to its Rollout. A claim lasts as long as its entry, and a
// Rollout writes nothing that another has claimed, even in an abort.
//
// An entry from before claims were stored holds what it has changed, unless this Rollout's entry has that too. Of two
// entries that store one claim, the first in the record holds it, so that one of them can always go on.
func (d *draft) claimedByOthers() map[string]record.Owner {
	owners := make(map[string]record.Owner, 2*len(d.others.Entries))
	var ours []string
	for _, other := range d.others.Entries {
		if other.Key() == d.entry.Key() {
			continue // To Istio, one name in several clusters is one workload.
		}
		claims := other.Claims
		if claims == nil && other.Fields != nil {
			if ours == nil {
				ours = slices.Concat(d.entry.Claims, d.entry.Fields.Claims(d.Kind.Fields))
			}
			claims = slices.DeleteFunc(other.Fields.Claims(d.Kind.Fields), func(claim string) bool {
				return slices.Contains(ours, claim)
			})
		}
		for _, claim := range claims {
			if !slices.Contains(d.entry.Claims, claim) || other.Compare(d.entry.Owner) < 0 {
				owners[claim] = other.Owner
			}
		}
	}
	return owners
}

// withoutOthersClaims returns a base without what other Rollouts own, so that reverting it leaves that alone.
func (d *draft) withoutOthersClaims(fields merge.Base) merge.Base {
	if len(d.claimed) == 0 {
		return fields
	}
	return fields.WithoutClaims(d.Kind.Fields, d.object().IsClaimed)
}

// checkClaims refuses claims that lack consent, or that another Rollout holds.
func (d *draft) checkClaims(claims []string) error {
	if refusal := d.refuseForeign(claims, d.isOffLimits); refusal != nil {
		return refusal
	}
	i := slices.IndexFunc(claims, d.object().IsClaimed)
	if i < 0 {
		return nil
	}
	owner := d.claimed[claims[i]]
	name, remedy := owner.String(), "delete that Rollout or take this object out of its config"
	if owner.Cluster != "" && d.cluster != "" && owner.Cluster != d.cluster {
		name += " of cluster " + owner.Cluster
		remedy += " (if that cluster is gone, remove its entry from annotation " + record.Annotation + ")"
	}
	return d.Errorf("%q %w by Rollout %s, so Rollout %s may not write it",
		claims[i], traffic.ErrClaimed, name, d.entry.Owner).
		WithHint("give each Rollout its own Services or subsets, or %s", remedy)
}

// isRefused reports whether the stored entry has no claims, and has changed what another Rollout owns.
func (d *draft) isRefused() bool {
	stored, _ := d.stored.Entry(d.entry.Owner)
	return stored.Claims == nil && d.checkClaims(stored.Fields.Claims(d.Kind.Fields)) != nil
}

// sortedClaims returns the claims sorted and without repeats, as an entry stores them.
func sortedClaims(claims []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(claims)))
}
