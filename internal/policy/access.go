package policy

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// authorizationKind is Istio's AuthorizationPolicy. It has no sectionName, so discovery does not find it.
var authorizationKind = &traffic.Kind{
	Name: "AuthorizationPolicy", APIVersion: "security.istio.io/v1beta1", Resource: "authorizationpolicies",
	Optional: true,
}

// restricting matches the kinds of policy that can ask for a login or limit source addresses.
var restricting = regexp.MustCompile(`Security|Auth|Access|Agentgateway|^TrafficPolicy$`)

// Authorizations returns Istio's AuthorizationPolicies, or none if they cannot be listed.
func Authorizations(ctx context.Context, read traffic.Reader) []resource.Object {
	all, _ := traffic.List(ctx, read, authorizationKind, "")
	return all
}

// MayRestrict reports whether a policy that can keep clients out may be attached to one of these routes and Gateways.
func MayRestrict(ctx context.Context, read traffic.Reader, objects []traffic.Ref) bool {
	policies, _ := List(ctx, read, objects[0].Namespace, true)
	for _, object := range Authorizations(ctx, read) {
		policies = append(policies, Policy{traffic.RefOf(authorizationKind, object), targetsOf(resource.Map(object, "spec"))})
	}
	return slices.ContainsFunc(policies, func(p Policy) bool {
		return restricting.MatchString(p.Kind.Name) && slices.ContainsFunc(objects, p.mayCover)
	})
}

// mayCover reports whether the policy may apply to an object. One with a selector, or with no target, may apply to
// every object of its namespace.
func (p Policy) mayCover(object traffic.Ref) bool {
	isObject := func(target any) bool {
		return cmp.Or(resource.String(target, "name"), object.Name) == object.Name &&
			cmp.Or(resource.String(target, "kind"), object.Kind.Name) == object.Kind.Name
	}
	return p.Namespace == object.Namespace && (len(p.Targets) == 0 || slices.ContainsFunc(p.Targets, isObject))
}
