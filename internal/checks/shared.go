package checks

import "github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"

// The checks that several routers have. Each router gives one its own id, with Check.On.
var (
	// OtherController refuses since the controller would serve no weight, or serve a canary Ingress as an ordinary one.
	// It only warns of an unknown controller.
	OtherController = traffic.Check{
		Severity: traffic.Refusal,
		Summary:  "The Ingress belongs to [a controller](proxies.md) that does not read this router's annotations.",
	}
	// MissingPort only warns of a backend that names no port, while its Service has several.
	MissingPort = traffic.Check{
		Severity: traffic.Refusal, When: traffic.Subject.ServesCanary,
		Summary: "A stable or canary backend names a port that its Service lacks.",
	}
	// OtherProtocol compares appProtocol, and on Istio the port's name too. On Gateway API it also covers experiments.
	OtherProtocol = traffic.Check{
		Severity: traffic.Warning,
		Summary:  "The canary's port has another protocol than stable's.",
	}
	// Shadowed looks in the same object, in older routes or VirtualServices of the namespace, and in the other Ingresses
	// of a group. It only warns if some rule, host or gateway still gets requests, or if the order or the other rule's
	// effect is uncertain. ALB's redirect to HTTPS passes.
	Shadowed = traffic.Check{
		Severity: traffic.Refusal, StopsPromotion: true,
		Summary: "Earlier rules take the requests of the weighted ones, so the canary would get none.",
	}
	// Sibling ranks rules as the proxy does. Istio moves a catch-all route behind other VirtualServices, but not a
	// narrower copy of it. It only warns if the result depends on a setting of the proxy, on two regexes, on a listener
	// that cannot be read, or on a VirtualService's wildcard host.
	Sibling = traffic.Check{
		Severity: traffic.Refusal, ProtectsOthers: true, When: traffic.Subject.HasRoutes,
		Summary: "A header, mirror or cookie rule would take requests from another rule for the same host.",
	}
	// RuleLimits takes the limits from package proxy. On ALB, one rule past them stops every change to the load balancer.
	RuleLimits = traffic.Check{
		Severity: traffic.Refusal,
		Summary:  "A weighted rule or its copy is past the proxy's limits, or has a regex that the proxy reads as text.",
	}
	HeaderUnderscore = traffic.Check{
		Severity: traffic.Warning,
		Summary:  "A header route names a header with an underscore, which the proxy drops or refuses by default.",
	}
	// AffinityUnsupported refuses a rule that two Rollouts weight, since cookie rules would copy the other's weights.
	AffinityUnsupported = traffic.Check{
		Severity: traffic.Refusal, When: traffic.Subject.HasAffinity,
		Summary: "With `sessionAffinity`, the proxy [cannot set the cookie](proxies.md), or " +
			"another Rollout weights the same rule.",
	}
	// CookieLost finds a rule that sets or removes Set-Cookie, a domain or path that does not cover the rule, another
	// Rollout on the host with the same cookie, and a rule without weights that names the same Service on a proxy that
	// gives both the same filters.
	CookieLost = traffic.Check{
		Severity: traffic.Warning, When: traffic.Subject.HasAffinity,
		Summary: "The `sessionAffinity` cookie would be overwritten, removed or not sent, so " +
			"visitors would change versions.",
	}
	// NotSticky asks ALB for group stickiness. It asks NGINX for "affinity: cookie" on the stable Ingress, and for no
	// "affinity-canary-behavior: legacy" in the config. There it only warns if the config names a canary-by-cookie, or
	// sets that behavior to sticky.
	NotSticky = traffic.Check{
		Severity: traffic.Refusal, When: func(s traffic.Subject) bool { return s.Sticky },
		Summary: "The Rollout has `sessionAffinity`, and this router lacks stickiness of its own.",
	}
	// RulePolicy also refuses where such policies may not be listed, since a login may be at stake. It has one id for
	// header and mirror steps, and one for the cookie rules of sessionAffinity.
	RulePolicy = traffic.Check{
		Severity: traffic.Refusal, ProtectsOthers: true,
		Summary: "A policy or an EnvoyFilter, as for a login, names one rule and would not cover that rule's copy.",
	}
)
