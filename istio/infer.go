package istio

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// inferRoles is roles for an abort. It also trusts the record, and does without a
// DestinationRule that it cannot read. With an error, some destination with
// traffic may be the canary, and the result knows only the others.
func (r *router) inferRoles(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (*roles, error) {
	roles := newRoles(in, obj)
	var unread []destinationRule
	for _, rule := range r.rules {
		live, err := read.Get(ctx, in.Ref(destinationRuleKind, rule.Name))
		if err != nil {
			unread = append(unread, rule)
			continue
		}
		at := parseHost(resource.String(live, "spec", "host"), in.Namespace)
		roles.rules = append(roles.rules, hostRule{rule, at, live})
	}
	roles.widen(obj)
	var errs []error
	for _, rule := range unread {
		hosts, err := r.inferHosts(obj, rule, roles)
		errs = append(errs, err)
		for _, host := range hosts {
			roles.rules = append(roles.rules, hostRule{rule, host, nil})
		}
	}
	roles.recorded = recordedDestinations(obj.Entry)
	return roles, errors.Join(errs...)
}

// candidate is a host with a subset of the canary's name, and the evidence that it is the Rollout's.
type candidate struct {
	host
	recorded, named, hasTraffic bool
}

// inferHosts finds the host of a DestinationRule from the VirtualService alone.
func (r *router) inferHosts(obj traffic.Object, rule destinationRule, roles *roles) ([]host, error) {
	candidates := r.candidates(obj, rule, roles)
	where := func(keep func(c *candidate) bool) (hosts []host) {
		for _, c := range candidates {
			if keep(c) {
				hosts = append(hosts, c.host)
			}
		}
		return hosts
	}
	if hosts := where(func(c *candidate) bool { return c.recorded }); len(hosts) > 0 {
		return hosts, nil
	}
	for _, evidence := range []func(c *candidate) bool{
		func(c *candidate) bool { return c.named },
		func(c *candidate) bool { return c.host == host{name: rule.Name, namespace: roles.in.Namespace} },
		func(c *candidate) bool { return c.namespace == roles.in.Namespace },
	} {
		if hosts := where(evidence); len(hosts) == 1 {
			return hosts, nil
		}
	}
	var names []string
	for _, host := range where(func(c *candidate) bool { return c.hasTraffic }) {
		names = append(names, host.name)
	}
	if len(names) == 0 {
		return nil, nil
	}
	return nil, obj.Errorf("without DestinationRule %s it is unclear whether subset %s of %s is this Rollout's canary",
		rule.Name, rule.CanarySubsetName, list(names)).
		WithHint("restore the DestinationRule, or move the canary's weight by hand")
}

// candidates leaves out hosts that another DestinationRule or another Rollout accounts for.
func (r *router) candidates(obj traffic.Object, rule destinationRule, roles *roles) []*candidate {
	recorded := recordedDestinations(obj.Entry)
	var candidates []*candidate
	for _, section := range sections {
		named, _ := r.named(obj, section, roles.in)
		for i, route := range resource.List(obj.Doc, "spec", section) {
			managed := slices.Contains(roles.in.ManagedRoutes, resource.String(route, "name"))
			for _, item := range resource.List(route, "route") {
				key, target := destinationIdentity(item), resource.Get(item, "destination")
				if resource.String(target, "subset") != rule.CanarySubsetName || roles.of(target) != traffic.Unmanaged ||
					obj.IsClaimed(key) || obj.IsOffLimits(key) {
					continue
				}
				at := parseHost(resource.String(target, "host"), roles.holder)
				j := slices.IndexFunc(candidates, func(c *candidate) bool { return c.host == at })
				if j < 0 {
					j = len(candidates)
					candidates = append(candidates, &candidate{host: at})
				}
				c := candidates[j]
				c.recorded = c.recorded || recorded.Has(key) || slices.Contains(obj.Entry.Claims, key)
				c.named = c.named || named[i]
				c.hasTraffic = c.hasTraffic || managed || resource.Int(item, "weight") > 0 && !isPreview(route)
			}
		}
	}
	return candidates
}

// recordedDestinations joins the bases of all destination lists in an entry.
func recordedDestinations(entry record.Entry) merge.Base {
	all := merge.Base{}
	for _, section := range sections {
		routes := entry.Fields.In("spec", section)
		for _, key := range slices.Sorted(maps.Keys(routes)) {
			maps.Copy(all, routes.In(key, "route"))
		}
	}
	return all
}
