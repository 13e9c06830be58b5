package gateway

import (
	"cmp"
	"context"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func (r *router) Checks() []traffic.Check {
	return []traffic.Check{
		checks.Sibling.On("gateway-sibling-rule", r.findTakenRequests),
		checks.RulePolicy.On("gateway-rule-policy", r.findUncoveredCopies(false)),
		{
			ID: "gateway-mirror-unsupported", Severity: traffic.Refusal, Find: findUnsupportedMirror,
			Summary: "The route's controller cannot mirror, or cannot mirror a percentage.",
		},
		checks.HeaderUnderscore.On("gateway-header-underscore", findUnderscore),
		checks.RuleLimits.On("gateway-rule-limits", r.findRejectedMatches).
			Only(func(s traffic.Subject) bool { return hasMatches(s.Kind) && s.ServesCanary() }),
		checks.AffinityUnsupported.On("gateway-affinity-unsupported", r.findUnsupportedAffinity),
		checks.CookieLost.On("gateway-affinity-cookie-lost", r.findLostCookie),
		checks.RulePolicy.On("gateway-affinity-rule-name", r.findUncoveredCopies(true)),
		{
			ID: "gateway-reference-grant", Severity: traffic.Refusal, Find: findMissingGrant,
			Summary: "The route is in another namespace, and no ReferenceGrant lets it refer to the Rollout's Services.",
		},
		{
			ID: "gateway-unresolved-refs", Severity: traffic.Refusal, Find: r.findUnresolvedRefs,
			Summary: "The route's status has `ResolvedRefs=False`, so some backend's share is answered with 500.",
		},
		checks.MissingPort.On("gateway-backend-port", r.findMissingPort),
		checks.OtherProtocol.On("gateway-app-protocol", r.findOtherProtocol),
		service.ExperimentPortCheck("gateway"),
		checks.Shadowed.On("gateway-shadowed-rule", r.findShadowedRule),
		{
			ID: "gateway-session-persistence", Severity: traffic.Warning, Find: r.findSessionPersistence,
			Summary: "A weighted rule has `sessionPersistence`, which on some Gateways overrides the weights, even 0.",
		},
		{
			ID: "gateway-no-parent", Severity: traffic.Refusal, StopsPromotion: true, Find: findNoParent,
			Summary: "The route has no `parentRefs`, so no Gateway serves it.",
		},
	}
}

// findUnresolvedRefs refuses an increase while the status has ResolvedRefs=False, and warns of a backend without
// endpoints. It passes a write that removes an ended experiment, since the status may be about that Service.
func (r *router) findUnresolvedRefs(_ context.Context, s traffic.Subject) error {
	retires := slices.ContainsFunc(s.Splits, func(split traffic.Split) bool {
		return slices.ContainsFunc(split.Live, func(share traffic.Share) bool { return share.Role == traffic.Retired })
	})
	if retires || r.disableVerification {
		return nil
	}
	generation := resource.Int(s.Doc, "metadata", "generation")
	var warning error
	for _, status := range statusesOf(s.Doc) {
		if err := status.refusal(s.Ref, generation, "ResolvedRefs", "False"); err != nil && s.Direction == traffic.Increase {
			return err
		}
		if s.ServesCanary() {
			endpoints := proxy.ForGateway(status.controller).Status.Is.Endpoints
			warning = cmp.Or(warning, status.refusal(s.Ref, generation, endpoints, "False"))
		}
	}
	return traffic.WarnUnless(false, warning)
}

// findMissingGrant finds a Service that a route of another namespace may not refer to. A mesh route needs no grant.
func findMissingGrant(ctx context.Context, s traffic.Subject) error {
	needsGrants := slices.ContainsFunc(parentsOf(s.Doc), func(p parent) bool { return !p.isMesh() })
	if s.Namespace == s.Intent.Namespace || !needsGrants || s.Direction != traffic.Increase {
		return nil
	}
	grants, err := traffic.List(ctx, s, referenceGrantKind, s.Intent.Namespace)
	if err != nil {
		return err
	}
	for _, split := range s.Splits {
		for _, share := range split.Wanted {
			used := share.Role.Ours() && share.Weight > 0 || share.Role == traffic.Canary && len(s.Routes) > 0
			allows := func(grant resource.Object) bool { return grantAllows(grant, s.Ref, share.Name) }
			if used && !slices.ContainsFunc(grants, allows) {
				return s.Errorf("no ReferenceGrant lets it refer to %s", s.Intent.Ref(service.Kind, share.Name)).
					WithHint("create one in namespace %s, from the %ss of namespace %s to Services; "+
						"for experiments, give it no name under to", s.Intent.Namespace, s.Kind.Name, s.Namespace)
			}
		}
	}
	return nil
}

func grantAllows(grant resource.Object, route traffic.Ref, serviceName string) bool {
	return slices.ContainsFunc(resource.List(grant, "spec", "from"), func(from any) bool {
		return resource.String(from, "group") == group && resource.String(from, "kind") == route.Kind.Name &&
			resource.String(from, "namespace") == route.Namespace
	}) && slices.ContainsFunc(resource.List(grant, "spec", "to"), func(to any) bool {
		return isService(to) && cmp.Or(resource.String(to, "name"), serviceName) == serviceName
	})
}
