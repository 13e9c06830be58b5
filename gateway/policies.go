package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// findUncoveredCopies makes the check of the cookie rules, or that of the header and mirror rules. A copy has a name
// of its own, so a policy that is attached to its base by sectionName does not cover it.
func (r *router) findUncoveredCopies(cookies bool) func(context.Context, traffic.Subject) error {
	return func(ctx context.Context, s traffic.Subject) error {
		if !slices.ContainsFunc(s.Routes, func(step traffic.Route) bool { return step.IsAffinity() == cookies }) {
			return nil
		}
		copies, err := r.read(s.Intent, s.Object).copyRules(s.Routes)
		copies = slices.DeleteFunc(copies, func(c managedRule) bool {
			return nameOf(c.base) == "" || c.step.IsAffinity() != cookies
		})
		if len(copies) == 0 {
			return err
		}
		policies, unread := policy.List(ctx, s, s.Namespace)
		var errs []error
		for _, c := range copies {
			i := slices.IndexFunc(policies, func(p policy.Policy) bool { return isAttached(p, s.Object, c.base) })
			switch {
			case i >= 0:
				err = s.Errorf("%s is attached to %s by its name, and would not cover the copy that %s makes",
					policies[i].Ref, c.base, c.step.Step()).
					WithHint("attach the policy to the whole route, or choose another rule with ruleName")
			case unread != nil:
				err = s.Errorf("%s would copy %s, and a policy on that name, such as a login, cannot be ruled out: %w",
					c.step.Step(), c.base, unread).WithHint("or else take the rule's name away")
			default:
				continue
			}
			errs = append(errs, &traffic.RouteError{Route: c.step.Name, Err: err})
		}
		return errors.Join(errs...)
	}
}

// isAttached reports whether a policy names a rule. A selector counts from any namespace, as kgateway's can.
func isAttached(p policy.Policy, route traffic.Object, r weighted.Rule) bool {
	return slices.ContainsFunc(p.Targets, func(target any) bool {
		if resource.String(target, "sectionName") != nameOf(r) ||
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
