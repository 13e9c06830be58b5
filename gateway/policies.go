package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// findUncoveredCopies returns the check of the cookie rules, or that of the header and mirror rules. It finds a policy
// that is attached to a base by sectionName, and so does not cover the copy, which has another name. A login may be at
// stake, so it also refuses where the policies may not be listed.
func (r *router) findUncoveredCopies(cookies bool) func(context.Context, traffic.Subject) error {
	return func(ctx context.Context, s traffic.Subject) error {
		if !slices.ContainsFunc(s.Routes, func(step traffic.ManagedRoute) bool { return step.IsAffinity() == cookies }) {
			return nil
		}
		copies, err := r.read(s.Intent, s.Object).copyRules(s.Routes)
		copies = slices.DeleteFunc(copies, func(c managedRule) bool { return c.step.IsAffinity() != cookies })
		if len(copies) == 0 {
			return err
		}
		named := slices.ContainsFunc(copies, func(c managedRule) bool { return nameOf(c.base) != "" })
		policies, unread := policy.List(ctx, s, s.Namespace, named)
		errs := append(findRenumberedMatches(s, copies), findEscapedFilters(ctx, s, copies))
		for _, c := range copies {
			i := slices.IndexFunc(policies, func(p policy.Policy) bool { return c.escapes(p, s.Object) })
			switch {
			case i >= 0:
				err = s.Errorf("%s is attached to a rule by sectionName, and would miss requests once %s copies %s",
					policies[i].Ref, c.step.Step(), c.base).
					WithHint("attach the policy to the whole route, or choose another rule with ruleName")
			case unread != nil:
				err = s.Errorf("%s would copy %s, and a policy on that rule, such as a login, cannot be ruled out: %w",
					c.step.Step(), c.base, unread).WithHint("or else go without %s", c.step.Step())
			default:
				continue
			}
			errs = append(errs, &traffic.RouteError{Route: c.step.Name, Err: err})
		}
		return errors.Join(errs...)
	}
}

// escapes reports whether the copy takes requests away from a policy: one on its base, or one that names a rule by a
// position which the copy changes. A selector counts from any namespace, as kgateway's can.
func (c managedRule) escapes(p policy.Policy, route traffic.Object) bool {
	return slices.ContainsFunc(p.Targets, func(target any) bool {
		section := resource.String(target, "sectionName")
		number, _ := strconv.Atoi(strings.TrimPrefix(section, "rule-"))
		byPosition := policy.CountsRules(p.Kind) && c.copiesOrMoves(route.Kind, number-1)
		namesRule := section != "" && (section == nameOf(c.base) || byPosition)
		if !namesRule || cmp.Or(resource.String(target, "kind"), route.Kind.Name) != route.Kind.Name {
			return false
		}
		if name := resource.String(target, "name"); name != "" {
			return name == route.Name && cmp.Or(resource.String(target, "namespace"), p.Namespace) == route.Namespace
		}
		for key, value := range resource.Map(target, "matchLabels") {
			if resource.String(route.Doc, "metadata", "labels", key) != resource.String(value) {
				return false
			}
		}
		return true
	})
}

// copiesOrMoves reports whether the rule at an index is the copy's base, or a later rule that the copy moves down.
func (c managedRule) copiesOrMoves(kind *traffic.Kind, index int) bool {
	return index == c.base.Index || index > c.base.Index && c.tiesWithBase(kind)
}

// findEscapedFilters finds each copy that takes requests out from under an EnvoyFilter. Istio gives an Envoy route
// the name of its rule, or else namespace.route.index.
func findEscapedFilters(ctx context.Context, s traffic.Subject, copies []managedRule) error {
	proxies, _ := proxiesOf(ctx, s, s.Doc) // The sibling check reports a failed read.
	if !slices.ContainsFunc(proxies, func(p proxy.Proxy) bool { return p.EnvoyFilters.Is }) {
		return nil
	}
	patches, err := policy.RoutePatches(ctx, s, s.Namespace)
	errs, parents := []error{err}, parentsOf(s.Doc)
	hosts, inMesh := hostnamesOf(s.Doc), lists.Filter(parents, parent.isMesh)
	if len(inMesh) > 0 {
		hosts = []string{""} // Its parent Services give the hosts.
	}
	for _, c := range copies {
		patch, found := lists.Find(patches, func(p policy.RoutePatch) bool {
			position, ofRoute := strings.CutPrefix(p.Route, s.Namespace+"."+s.Name+".")
			index, err := strconv.Atoi(position)
			byPosition := ofRoute && err == nil && c.copiesOrMoves(s.Kind, index)
			return (p.Route == nameOf(c.base) || byPosition) && p.MayApply(hosts, len(inMesh) < len(parents), len(inMesh) > 0)
		})
		if found {
			errs = append(errs, &traffic.RouteError{Route: c.step.Name, Err: s.
				Errorf("%s patches the route %q by name, and would miss requests once %s copies %s",
					patch.Ref, patch.Route, c.step.Step(), c.base).
				WithHint("patch the whole virtual host, or choose another rule with ruleName")})
		}
	}
	return errors.Join(errs...)
}
