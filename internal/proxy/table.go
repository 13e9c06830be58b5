package proxy

import (
	"regexp"
	"time"
)

var eitherRegexOrder = []Order{RegexLast, RegexFirst}

// awsRule has AWS's quotas for a listener rule, whichever object it is made from.
var awsRule = Fact[Limits]{
	Is: Limits{Weight: 999, Match: Size{Values: 5, Wildcards: 5, LargestCondition: 3, LongestValue: 128}},
	// A rule past a quota stops every change to the load balancer. Its host and path take up to three values.
	Source: "Quotas for your Application Load Balancers; aws-load-balancer-controller, " +
		"pkg/gateway/routeutils/route_rule_condition.go",
}

// table is searched from the top. A source is a repository and a file in it.
var table = []Proxy{
	{
		Name: "AWS Load Balancer Controller", Router: "gatewayAPI",
		GatewayController: regexp.MustCompile(`^gateway\.k8s\.aws/`),
		Ranking: Fact[Ranking]{
			Is:     Ranking{Orders: []Order{RegexLast}},
			Source: "aws-load-balancer-controller, pkg/gateway/routeutils/route_rule_precedence.go",
		},
		Headers: Fact[Spelling]{
			Is:     Globs,
			Note:   "Header values ignore case. Regexes need v3.2.0.",
			Source: "aws-load-balancer-controller, pkg/gateway/routeutils/route_rule_condition.go",
		},
		Mirror:  Fact[Support]{Is: No, Source: "aws-load-balancer-controller, pkg/gateway/routeutils/route_rule_action.go"},
		Cookies: Fact[Support]{Is: No, Source: "aws-load-balancer-controller, pkg/gateway/routeutils/route_rule_action.go"},
		MatchFilter: Fact[string]{
			Is:     "ListenerRuleConfiguration",
			Source: "aws-load-balancer-controller, pkg/gateway/routeutils/route_rule_condition.go",
		},
		Limits: awsRule,
		Registration: Fact[time.Duration]{
			Is:     15 * time.Second,
			Note:   "Promoted pods get 15 s to register, or `settle` if longer.",
			Source: "assumed: one default health check, as for the alb router",
		},
	},
	{
		Name: "Cilium", Router: "gatewayAPI", GatewayController: regexp.MustCompile(`^io\.cilium/`),
		Ranking: Fact[Ranking]{
			Is:     Ranking{Orders: []Order{RegexFirst}},
			Source: "cilium/cilium, operator/pkg/model/translation/envoy_virtual_host.go",
		},
		Limits: Fact[Limits]{
			Is: Limits{RegexProgram: 100},
			// One regex past the limit stops every change to the Gateway.
			Note:   "Keep `cookieName` under 20 characters.",
			Source: "envoyproxy/envoy, source/common/common/regex.cc; cilium/cilium, issue 41314",
		},
	},
	{
		Name: "Envoy Gateway", Router: "gatewayAPI", GatewayController: regexp.MustCompile(`^gateway\.envoyproxy\.io/`),
		Ranking: Fact[Ranking]{
			Is: Ranking{Orders: []Order{MethodAsHeader}},
			// The copy for a step with two headers outranks a rule for POST.
			Source: "envoyproxy/gateway, internal/gatewayapi/sort.go",
		},
		DropsUnderscores: Fact[bool]{
			Is: true,
			// It refuses such a request, unless withUnderscoresAction allows it.
			Source: "envoyproxy/gateway, api/v1alpha1/clienttrafficpolicy_types.go",
		},
		Mirror: Fact[Support]{
			Note: "Versions 1.6.0 to 1.6.5, 1.7.0 and 1.7.1 answer 500 for mirrored requests while the canary has no " +
				"ready pod.",
			Source: "envoyproxy/gateway, internal/gatewayapi/filters.go",
		},
		Status: Fact[Status]{
			Is:     Status{Endpoints: "BackendsAvailable"},
			Source: "envoyproxy/gateway, internal/gatewayapi/route.go",
		},
	},
	{
		Name: "GKE Gateway", Router: "gatewayAPI", GatewayController: regexp.MustCompile(`^networking\.gke\.io/`),
		Ranking: Fact[Ranking]{Is: Ranking{Orders: eitherRegexOrder}, Source: "assumed, as its code is not public"},
		Status: Fact[Status]{
			Is:     Status{Awaited: []string{"Reconciled"}},
			Source: "kubernetes-sigs/gateway-api, issue 642; not confirmed",
		},
		Registration: Fact[time.Duration]{
			Is:     time.Minute,
			Note:   "Promoted pods get 60 s to register.",
			Source: "argoproj/argo-rollouts, issue 4710, in which requests failed until 44 s after the promotion",
		},
	},
	{
		Name: "Istio", Router: "gatewayAPI", GatewayController: regexp.MustCompile(`^istio\.io/`),
		Ranking: Fact[Ranking]{
			Is:     Ranking{Orders: []Order{ByHostname}},
			Note:   "Routes of one host with different hostnames rank by age.",
			Source: "istio/istio, pilot/pkg/config/kube/gateway/conversion.go and pilot/pkg/networking/core/gateway.go",
		},
		EnvoyFilters: Fact[bool]{Is: true, Source: "istio/istio, pilot/pkg/networking/core/envoyfilter/rc_patch.go"},
		Tested:       "its controller and route compiler",
	},
	{
		Name: "kgateway", Router: "gatewayAPI", GatewayController: regexp.MustCompile(`^kgateway\.dev/kgateway$`),
		Ranking: Fact[Ranking]{
			Is:     Ranking{Orders: []Order{RegexFirst}, Optional: []Order{RegexUnranked}},
			Note:   "A longer regex path does not outrank a shorter one.",
			Source: "kgateway-dev/kgateway, translator/routeutils/sortable_route.go",
		},
	},
	{
		Name: "Kong", Router: "gatewayAPI", GatewayController: regexp.MustCompile(`^konghq\.com/`),
		Ranking: Fact[Ranking]{
			// HeadersFirst is the order of the traditional routers, which are the default of Kong and of its chart.
			Is:     Ranking{Orders: []Order{RegexLast, RegexFirst, HeadersFirst}, SharesPorts: true},
			Note:   "A header outranks a longer path. With `router_flavor: expressions`, ignore `gateway-sibling-rule`.",
			Source: "Kong/kong, kong/router/transform.lua; Kong/charts, charts/kong/values.yaml",
		},
		Mirror: Fact[Support]{
			Is:     No,
			Source: "Kong/kubernetes-ingress-controller, internal/dataplane/translator/subtranslator/httproute.go",
		},
		Cookies: Fact[Support]{
			Is:     No,
			Source: "Kong/kubernetes-ingress-controller, internal/admission/validation/gateway/httproute.go",
		},
		Status: Fact[Status]{
			Is:     Status{Awaited: []string{"Programmed"}, Refusing: []string{"Programmed"}, OmitsResolvedRefs: true},
			Source: "Kong/kubernetes-ingress-controller, internal/controllers/gateway/httproute_controller.go",
		},
	},
	{
		Name: "Linkerd", Router: "gatewayAPI", GatewayController: regexp.MustCompile(`^linkerd\.io/`),
		Ranking: Fact[Ranking]{
			Is:     Ranking{Orders: eitherRegexOrder},
			Source: "linkerd/linkerd2-proxy, linkerd/http/route/src/http/match.rs",
		},
		Mirror: Fact[Support]{
			Is: No,
			// It ignores every version of a route that has a mirror, and so every later weight.
			Source: "linkerd/linkerd2, policy-controller/k8s/index/src/outbound/index.rs",
		},
		Status: Fact[Status]{
			Is:     Status{OmitsGeneration: true},
			Note:   "Steps go on unverified.",
			Source: "linkerd/linkerd2, issue 14964",
		},
	},
	{
		Name: "NGINX Gateway Fabric", Router: "gatewayAPI", GatewayController: regexp.MustCompile(`^gateway\.nginx\.org/`),
		Ranking: Fact[Ranking]{
			Is:     Ranking{Orders: eitherRegexOrder},
			Source: "nginx/nginx-gateway-fabric, internal/controller/state/dataplane/sort.go",
		},
		Headers: Fact[Spelling]{
			Is:     Lookahead,
			Note:   "Before 2.6, a header's value cannot have `:` or `$`.",
			Source: "nginx/nginx-gateway-fabric, internal/controller/nginx/config/validation/http_njs_match.go",
		},
		MirrorPercent: Fact[Support]{
			Is:     InLaterVersions,
			Note:   "Before 2.1, it mirrors every request, whatever the percentage.",
			Source: "nginx/nginx-gateway-fabric, CHANGELOG.md",
		},
		Cookies: Fact[Support]{Is: No, Source: "nginx/nginx-gateway-fabric, internal/controller/state/graph/backend_refs.go"},
	},
	{
		Name: "Traefik", Router: "gatewayAPI", GatewayController: regexp.MustCompile(`^traefik\.io/gateway-controller$`),
		Ranking: Fact[Ranking]{
			Is: Ranking{Orders: []Order{Score}, SharesPorts: true},
			// A header outranks a narrower hostname, so the copy of a rule for *.example.com would take requests for
			// admin.example.com. Each copy also raises its route's earlier rules as much as one character of a hostname.
			Source: "traefik/traefik, pkg/provider/kubernetes/gateway/httproute.go",
		},
		Mirror: Fact[Support]{
			Is: No,
			// Version 3.7 answers 500 for a rule with a mirror.
			Note:   "Mirrors need 3.8.3, and a GatewayClass that lists them.",
			Source: "traefik/traefik, pkg/provider/kubernetes/gateway/httproute.go",
		},
		MixesFilters: Fact[bool]{
			Is:     true,
			Note:   "Before 3.7.6, unweighted rules for the same Service also set the cookie.",
			Source: "traefik/traefik, pkg/provider/kubernetes/gateway/httproute.go",
		},
		Tested: "real requests",
	},

	{
		Name: "AWS Load Balancer Controller, EKS Auto Mode", Router: "alb", Classes: []string{"alb"},
		IngressController: regexp.MustCompile(`^(ingress\.k8s\.aws|eks\.amazonaws\.com)/alb$`),
		Mirror:            Fact[Support]{Is: No, Source: "aws-load-balancer-controller, pkg/ingress/config_types.go"},
		Cookies: Fact[Support]{
			Is: No,
			// The action has stickiness of its own.
			Source: "aws-load-balancer-controller, pkg/ingress/config_types.go",
		},
		Limits: awsRule,
		Tested: "its controller, on a stand-in for AWS",
	},
	{Name: "Istio", Router: "istio", Tested: "its validator and route compiler"},
	{
		Name: "Traefik", Router: "traefik",
		Mirror: Fact[Support]{
			Is: No,
			// Its mirror has no match, so it would copy writes too.
			Source: "traefik/traefik, pkg/server/service/loadbalancer/mirror/mirror.go",
		},
		Cookies: Fact[Support]{
			Note:   "`sessionAffinity` needs a TraefikService, and allows one partial weight.",
			Source: "traefik/traefik, pkg/server/service/loadbalancer/wrr/wrr.go",
		},
		Tested: "real requests",
	},

	// These Ingress controllers read neither ALB actions nor canary annotations.
	{Name: "Azure Application Gateway", IngressController: regexp.MustCompile(`^azure/application-gateway$`),
		Classes: []string{"azure/application-gateway", "azure-application-gateway"}},
	{Name: "Cilium", IngressController: regexp.MustCompile(`^cilium\.io/`), Classes: []string{"cilium"}},
	{Name: "Contour", IngressController: regexp.MustCompile(`^projectcontour\.io/`), Classes: []string{"contour"}},
	{Name: "F5 NGINX Ingress Controller", IngressController: regexp.MustCompile(`^nginx\.org/`)},
	{Name: "GKE Ingress", Classes: []string{"gce", "gce-internal"}},
	{Name: "Istio", IngressController: regexp.MustCompile(`^istio\.io/`), Classes: []string{"istio"}},
	{Name: "Kong", IngressController: regexp.MustCompile(`^ingress-controllers\.konghq\.com/`), Classes: []string{"kong"}},
	{Name: "Traefik's ordinary Ingress provider", Classes: []string{"traefik"},
		IngressController: regexp.MustCompile(`^traefik\.io/ingress-controller$`)},

	{
		// An installation may rename its controller, but the name usually keeps the word nginx.
		Name: "ingress-nginx", Router: "nginx", IngressController: regexp.MustCompile(`nginx`), Classes: []string{"nginx"},
		Mirror: Fact[Support]{Is: No, Source: "kubernetes/ingress-nginx, internal/ingress/annotations/canary/main.go"},
		Cookies: Fact[Support]{
			Is: No,
			// Its own annotation affinity: cookie does that job.
			Source: "kubernetes/ingress-nginx, internal/ingress/annotations/canary/main.go",
		},
		DropsUnderscores: Fact[bool]{
			Is: true,
			// It drops such a header, unless enable-underscores-in-headers is on.
			Source: "kubernetes/ingress-nginx, internal/ingress/controller/config/config.go",
		},
		KeepsOldest: Fact[bool]{Is: true, Source: "kubernetes/ingress-nginx, internal/ingress/controller/controller.go"},
		NeedsStablePod: Fact[bool]{
			Is: true,
			// It answers 503 while stable has no pod.
			Note:   "`dynamicStableScale` cannot go to the full weight.",
			Source: "kubernetes/ingress-nginx, rootfs/etc/nginx/lua/balancer.lua",
		},
	},
	{
		// By default it serves the IngressClass of ingress-nginx and writes no status, so no object tells the two apart.
		Name: "Traefik's ingress-nginx provider", Router: "nginx", Keyword: "traefik",
		RanksByLength: Fact[bool]{
			Is: true,
			Note: "A header rule on `/` would also take requests for a short path such as `/api`. Lanekeeper refuses that " +
				"if it can tell Traefik from ingress-nginx, so turn on the provider's `publishService`.",
			Source: "traefik/traefik, pkg/provider/kubernetes/ingress-nginx/translator.go",
		},
		Mirror:  Fact[Support]{Is: No, Source: "traefik/traefik, pkg/provider/kubernetes/ingress-nginx/annotations.go"},
		Cookies: Fact[Support]{Is: No, Source: "traefik/traefik, pkg/provider/kubernetes/ingress-nginx/annotations.go"},
		Tested:  "real requests",
	},
	{
		Name: "Higress", Router: "nginx", Keyword: "higress", IngressController: regexp.MustCompile(`^higress\.io/`),
		Mirror:  Fact[Support]{Is: No, Source: "alibaba/higress, pkg/ingress/kube/annotations/canary.go"},
		Cookies: Fact[Support]{Is: No, Source: "alibaba/higress, pkg/ingress/kube/annotations/canary.go"},
		Headers: Fact[Spelling]{
			Note:   "An `exact` header step also matches the value `always`.",
			Source: "alibaba/higress, pkg/ingress/kube/annotations/canary.go",
		},
		RuleDisablesWeight: Fact[bool]{
			Is:     true,
			Note:   "It ignores the weight beside a header or cookie rule, so Lanekeeper refuses the two together.",
			Source: "alibaba/higress, pkg/ingress/kube/annotations/annotations.go",
		},
	},
}
