package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// findUncoveredCopies makes the check of the cookie rules, or that of the header and mirror rules. A copy has a name
// of its own, so a policy that is attached to its base by sectionName does not cover it.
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
		errs := findRenumberedMatches(s, copies)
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

// escapes reports whether the copy takes requests out from under a policy: one on its base, or one that counts
// rules and is on a rule that the copy moves. A selector counts from any namespace, as kgateway's can.
func (c managedRule) escapes(p policy.Policy, route traffic.Object) bool {
	return slices.ContainsFunc(p.Targets, func(target any) bool {
		section := resource.String(target, "sectionName")
		number, _ := strconv.Atoi(strings.TrimPrefix(section, "rule-"))
		byPosition := number == c.base.Index+1 || number > c.base.Index && c.tiesWithBase(route.Kind)
		if section == "" || section != nameOf(c.base) && (!byPosition || !policy.CountsRules(p.Kind)) ||
			cmp.Or(resource.String(target, "kind"), route.Kind.Name) != route.Kind.Name {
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
