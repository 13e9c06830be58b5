package gateway

import (
	"cmp"
	"context"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func (r *router) Checks() []traffic.Check {
	return []traffic.Check{
		{
			ID: "gateway-sibling-rule", Severity: traffic.Refusal, ProtectsOthers: true,
			When: traffic.Subject.HasRoutes, Find: r.findTakenRequests,
			Summary: "A header, mirror or cookie rule would take requests from another rule, in the same route or in " +
				"another for the same host and port, as [that proxy](proxies.md) ranks them. It is a warning if that " +
				"depends on a setting of the proxy, on two regexes, or on a listener that cannot be read.",
		},
		{
			ID: "gateway-rule-policy", Severity: traffic.Refusal, ProtectsOthers: true, Find: r.findUncoveredCopies(false),
			Summary: "A header or mirror step would copy a rule to which a policy, such as a login, is attached by " +
				"`sectionName`. The policy would not cover the copy. The step is also refused where [such " +
				"policies](gateway-api.md#policies-on-named-rules) may not be listed.",
		},
		{
			ID: "gateway-mirror-unsupported", Severity: traffic.Refusal, Find: findUnsupportedMirror,
			Summary: "The route's controller cannot mirror, or cannot mirror a percentage, by the `supportedFeatures` of its " +
				"GatewayClass or else by [the table](proxies.md).",
		},
		{
			ID: "gateway-header-underscore", Severity: traffic.Warning, Find: findUnderscore,
			Summary: "A header route names a header with an underscore, which [the proxy](proxies.md) drops or refuses by " +
				"default.",
		},
		{
			ID: "gateway-rule-limits", Severity: traffic.Refusal,
			When: func(s traffic.Subject) bool { return hasMatches(s.Kind) && s.ServesCanary() }, Find: r.findRejectedMatches,
			Summary: "A weighted rule or its copy is past [the proxy's limits](proxies.md), or has a regex that the proxy " +
				"reads as text. The route's status would not tell.",
		},
		{
			ID: "gateway-affinity-unsupported", Severity: traffic.Refusal,
			When: traffic.Subject.HasAffinity, Find: r.findUnsupportedAffinity,
			Summary: "With `sessionAffinity`, the route's controller [cannot set the cookie](proxies.md). Or another " +
				"Rollout weights the same rule, and the cookie rules would hold a copy of its weights.",
		},
		{
			ID: "gateway-affinity-cookie-lost", Severity: traffic.Warning,
			When: traffic.Subject.HasAffinity, Find: r.findLostCookie,
			Summary: "Visitors do not stay on one version: the rule sets or removes `Set-Cookie`, the cookie's `domain` or " +
				"`path` does not cover it, another Rollout on the host uses the same cookie, or a rule without " +
				"weights names the same Service on [a proxy](proxies.md) that mixes them up.",
		},
		{
			ID: "gateway-affinity-rule-name", Severity: traffic.Refusal, ProtectsOthers: true, Find: r.findUncoveredCopies(true),
			Summary: "The same as `gateway-rule-policy`, for the cookie rules of `sessionAffinity`, which take most " +
				"requests.",
		},
		{
			ID: "gateway-reference-grant", Severity: traffic.Refusal, Find: findMissingGrant,
			Summary: "The route is in another namespace, and no ReferenceGrant lets it refer to a Service that is to " +
				"get requests. They would be answered with 500.",
		},
		{
			ID: "gateway-unresolved-refs", Severity: traffic.Refusal, Find: r.findUnresolvedRefs,
			Summary: "The route's status has `ResolvedRefs=False`, so some backend's share is answered with 500. " +
				"A backend that the status shows to have no endpoint is a warning.",
		},
		{
			ID: "gateway-backend-port", Severity: traffic.Refusal,
			When: traffic.Subject.ServesCanary, Find: r.findMissingPort,
			Summary: "The canary's backendRef names a port that its Service lacks. Its share would be answered with 500.",
		},
		{
			ID: "gateway-app-protocol", Severity: traffic.Warning, Find: r.findOtherProtocol,
			Summary: "The port of the canary's or an experiment's Service has another `appProtocol` than stable's, " +
				"so the Gateway speaks another protocol to those pods.",
		},
		service.ExperimentPortCheck("gateway"),
		{
			ID: "gateway-shadowed-rule", Severity: traffic.Refusal, StopsPromotion: true, Find: r.findShadowedRule,
			Summary: "Earlier rules, or those of an older route of the namespace with the same hostnames and parents, take " +
				"the requests of all weighted rules. It is a warning if a rule, hostname or parent is left, if the " +
				"other route is in another namespace or in a file, or if the order depends on the Gateway.",
		},
		{
			ID: "gateway-session-persistence", Severity: traffic.Warning, Find: r.findSessionPersistence,
			Summary: "A weighted rule has `sessionPersistence`. On some Gateways that overrides the weights, even 0.",
		},
		{
			ID: "gateway-no-parent", Severity: traffic.Refusal, StopsPromotion: true, Find: findNoParent,
			Summary: "The route has no `parentRefs`, so nothing serves it. It is a warning between updates, and if the route " +
				"has a status or another route may delegate to it.",
		},
	}
}

// findUnresolvedRefs passes a write that takes out an experiment that has ended, since the
// status may be about its Service.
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
			allows := func(grant resource.Object) bool { return allows(grant, s.Ref, share.Name) }
			if used && !slices.ContainsFunc(grants, allows) {
				return s.Errorf("no ReferenceGrant lets it refer to %s", s.Intent.Ref(service.Kind, share.Name)).
					WithHint("create one in namespace %s, from the %ss of namespace %s to Services; "+
						"for experiments, give it no name under to", s.Intent.Namespace, s.Kind.Name, s.Namespace)
			}
		}
	}
	return nil
}

func allows(grant resource.Object, route traffic.Ref, serviceName string) bool {
	return slices.ContainsFunc(resource.List(grant, "spec", "from"), func(from any) bool {
		return resource.String(from, "group") == group && resource.String(from, "kind") == route.Kind.Name &&
			resource.String(from, "namespace") == route.Namespace
	}) && slices.ContainsFunc(resource.List(grant, "spec", "to"), func(to any) bool {
		return isService(to) && cmp.Or(resource.String(to, "name"), serviceName) == serviceName
	})
}
