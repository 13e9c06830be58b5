package checks

import "github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"

// The checks that several routers have. Each router gives one its own id, with Check.On.
var (
	OtherController = traffic.Check{
		Severity: traffic.Refusal,
		Summary: "The Ingress belongs to [a controller](proxies.md) that does not read the router's annotations. It would " +
			"serve no weight, or serve a canary Ingress as an ordinary one. An unknown controller is a warning.",
	}
	MissingPort = traffic.Check{
		Severity: traffic.Refusal, When: traffic.Subject.ServesCanary,
		Summary: "A backend of stable or the canary names a port that its Service lacks, so its share would not be served. " +
			"It is a warning if the canary's names none, and its Service has several.",
	}
	OtherProtocol = traffic.Check{
		Severity: traffic.Warning,
		Summary: "By its `appProtocol`, or on Istio by its name, the canary's port has another protocol than stable's. On " +
			"Gateway API, an experiment's port counts too.",
	}
	Shadowed = traffic.Check{
		Severity: traffic.Refusal, StopsPromotion: true,
		Summary: "Earlier rules take the requests of all weighted ones. They can be in the same object, in an older route " +
			"or VirtualService of the namespace, or in another Ingress of the group. It is a warning if a rule, host " +
			"or gateway is left, or if the objects leave the order or the other rule's effect open. ALB's redirect to " +
			"HTTPS passes.",
	}
	Sibling = traffic.Check{
		Severity: traffic.Refusal, ProtectsOthers: true, When: traffic.Subject.HasRoutes,
		Summary: "A header, mirror or cookie rule would take requests from another rule for the same host and gateway, " +
			"as [that proxy](proxies.md) ranks them. Istio moves a catch-all route behind other VirtualServices, but " +
			"not a narrower copy of it. It is a warning if that depends on a setting of the proxy, on two regexes, on a " +
			"listener that cannot be read, or on a VirtualService's wildcard host.",
	}
	RuleLimits = traffic.Check{
		Severity: traffic.Refusal,
		Summary: "A weighted rule or its copy is past [the proxy's limits](proxies.md), or has a regex that the proxy " +
			"reads as text. AWS allows a rule 5 values, 3 in one condition, and 5 wildcards, or 6 in a path of your " +
			"own. A rule past that stops every change to the load balancer.",
	}
	HeaderUnderscore = traffic.Check{
		Severity: traffic.Warning,
		Summary: "A header route names a header with an underscore, which [the proxy](proxies.md) drops or refuses by " +
			"default.",
	}
	AffinityUnsupported = traffic.Check{
		Severity: traffic.Refusal, When: traffic.Subject.HasAffinity,
		Summary: "With `sessionAffinity`, the proxy [cannot set the cookie](proxies.md). Or another Rollout weights the " +
			"same rule, and the cookie rules would hold a copy of its weights.",
	}
	CookieLost = traffic.Check{
		Severity: traffic.Warning, When: traffic.Subject.HasAffinity,
		Summary: "Visitors do not stay on one version: the rule sets or removes `Set-Cookie`, the cookie's `domain` or " +
			"`path` does not cover it, another Rollout on the host uses the same cookie, or a rule without weights " +
			"names the same Service on [a proxy](proxies.md) that mixes them up.",
	}
	NotSticky = traffic.Check{
		Severity: traffic.Refusal, When: func(s traffic.Subject) bool { return s.Sticky },
		Summary: "The Rollout has `sessionAffinity` for another router, and this one's visitors would change versions " +
			"between requests. ALB needs group stickiness. NGINX needs `affinity: cookie` on the stable Ingress, and " +
			"no `affinity-canary-behavior: legacy` in the config. There it is a warning if the config names a " +
			"`canary-by-cookie`, or sets that behavior to `sticky`.",
	}
	RulePolicy = traffic.Check{
		Severity: traffic.Refusal, ProtectsOthers: true,
		Summary: "A rule would be copied to which a policy, such as a login, is attached by `sectionName`. The policy " +
			"would not cover the copy. That is also refused where [such policies](gateway-api.md#policies-on-named-rules) " +
			"may not be listed. The first id is for header and mirror steps, and the second for the cookie " +
			"rules of `sessionAffinity`.",
	}
)
