package istio

import (
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// candidate is a host that has a subset of the canary's name. The evidence that it is the Rollout's is that the record
// has it, or that a route which the config names does. hasTraffic is true if that subset gets requests.
type candidate struct {
	host
	recorded, named, hasTraffic bool
}

// inferHosts guesses the host of an unreadable DestinationRule from the VirtualService, for an abort. It tries the
// strongest evidence first. If none decides, and a candidate has traffic, the abort must fail.
func (t *table) inferHosts(rule destinationRule) {
	candidates := t.candidates(rule)
	for i, evidence := range []func(c *candidate) bool{
		func(c *candidate) bool { return c.recorded },
		func(c *candidate) bool { return c.named },
		func(c *candidate) bool { return c.host == host{name: rule.Name, namespace: t.Intent.Namespace} },
		func(c *candidate) bool { return c.namespace == t.Intent.Namespace },
	} {
		fitting := lists.Filter(candidates, evidence)
		if len(fitting) == 1 || i == 0 && len(fitting) > 0 { // Only the record may give several hosts.
			for _, c := range fitting {
				t.rules = append(t.rules, hostRule{rule, c.host, nil})
			}
			return
		}
	}
	if used := lists.Filter(candidates, func(c *candidate) bool { return c.hasTraffic }); used != nil {
		names := lists.Map(used, func(c *candidate) string { return c.name })
		t.Unclear = errors.Join(t.Unclear, t.
			Errorf("without DestinationRule %s it is unclear whether subset %s of %s is this Rollout's canary",
				rule.Name, rule.CanarySubsetName, listFirst(names)).
			WithHint("restore the DestinationRule, or move the canary's weight by hand"))
	}
}

// candidates returns the hosts that may be the rule's, without those of another DestinationRule or Rollout.
func (t *table) candidates(rule destinationRule) (candidates []*candidate) {
	recorded := traffic.RecordedRoles(t.Entry.Fields)
	for _, route := range t.Rules {
		managed := slices.Contains(t.Intent.ManagedRoutes, resource.String(route.Doc, "name"))
		for _, b := range route.Backends {
			if resource.String(b.Doc, "destination", "subset") != rule.CanarySubsetName || b.Role != traffic.Unmanaged ||
				t.IsClaimed(b.Claim) || t.IsOffLimits(b.Claim) {
				continue
			}
			at := parseHost(resource.String(b.Doc, "destination", "host"), t.holder)
			i := slices.IndexFunc(candidates, func(c *candidate) bool { return c.host == at })
			if i < 0 {
				i, candidates = len(candidates), append(candidates, &candidate{host: at})
			}
			c := candidates[i]
			c.recorded = c.recorded || recorded[b.Claim].Ours() || slices.Contains(t.Entry.Claims, b.Claim)
			c.named = c.named || route.Named
			c.hasTraffic = c.hasTraffic || managed || b.Live > 0 && !route.IsPreview()
		}
	}
	return candidates
}
