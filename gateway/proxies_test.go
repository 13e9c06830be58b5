package gateway_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
)

const (
	aws      = "gateway.k8s.aws/alb"
	cilium   = "io.cilium/gateway-controller"
	envoy    = "gateway.envoyproxy.io/gatewayclass-controller"
	fabric   = "gateway.nginx.org/nginx-gateway-controller"
	istio    = "istio.io/gateway-controller"
	kgateway = "kgateway.dev/kgateway"
	kong     = "konghq.com/kic-gateway-controller"
	linkerd  = "linkerd.io/policy-controller"
	traefik  = "traefik.io/gateway-controller"
	unknown  = "example.com/gateway"
)

// on gives the edits for a route that a controller serves.
func on(controller string, edits ...[]string) []string {
	return append(slices.Concat(edits...), unknown, controller)
}

func withRule(rule string) []string {
	return []string{"status: {parents", "  - " + rule + "\nstatus: {parents"}
}

func withHostname(hostname string) []string {
	return []string{"  rules:", "  hostnames: ['" + hostname + "']\n  rules:"}
}

func withMatches(matches string) []string {
	return []string{"- backendRefs", "- matches: " + matches + "\n    backendRefs"}
}

// headers is a header step that asks for the headers x-0, x-1 and so on.
func headers(values ...string) []string {
	var matches []string
	for i, value := range values {
		matches = append(matches, fmt.Sprintf("{headerName: x-%d, headerValue: {%s}}", i, value))
	}
	return then("{setHeaderRoute: {name: beta, match: [" + strings.Join(matches, ", ") + "]}}")
}

func gatewayYAML(name, listeners string) string {
	return "\n---\n{kind: Gateway, metadata: {name: " + name + "}, spec: {gatewayClassName: edge, listeners: " + listeners + "}}"
}

func TestACopyIsRankedAsItsProxyRanksIt(t *testing.T) {
	const refused, warned = "refusal [gateway-sibling-rule]", "warning [gateway-sibling-rule]"
	one, two := headers("exact: a"), headers("exact: a", "exact: b")
	admin := withRule("{matches: [{path: {value: /admin}}], backendRefs: [{name: admin}]}")
	post := withRule("{matches: [{method: POST}], backendRefs: [{name: orders}]}")
	team := withRule("{matches: [{headers: [{type: RegularExpression, name: x-team, value: q.}]}], backendRefs: [{name: qa}]}")
	wildcard, shop := withHostname("*.example.com"), withHostname("shop.example.com")
	route := func(parent, hostname, match string) string {
		return fmt.Sprintf("{kind: HTTPRoute, metadata: {name: other}, spec: {parentRefs: [%s], hostnames: [%s], "+
			"rules: [{matches: [%s], backendRefs: [{name: other}]}]}}", parent, hostname, match)
	}
	const public, query = "{name: public}", "{queryParams: [{name: v, value: old}]}"
	narrower, withQuery := route(public, "admin.example.com", "{}"), route(public, "shop.example.com", query)
	const http = "[{name: http, port: 80}]"
	secondGateway := route("{name: second}", "admin.example.com", "{}") + gatewayYAML("public", http)
	slash, noSlash := withMatches("[{path: {value: /a/}}]"), withRule("{matches: [{path: {value: /a}, queryParams: [{name: v, value: old}]}]}")
	regexes := slices.Concat(withMatches("[{path: {type: RegularExpression, value: /a/b.*}}]"),
		withRule("{matches: [{path: {type: RegularExpression, value: /a.*}, queryParams: [{name: v, value: old}]}]}"))
	api := route(public, "shop.example.com", "{path: {value: /api}}") + gatewayYAML("public", "[{port: 80, hostname: shop.example.com}]")
	// The rule for /health has no copy, and its route's hostname is one character shorter than the other's.
	health := slices.Concat(withMatches("[{path: {value: /shop}}]"), withRule("{matches: [{path: {value: /health}}]}"), wildcard)
	routertest.RunChecks(t, plain, map[string]routertest.CheckCase{
		"a last slash on Istio":            {Edits: on(istio, one, slash, noSlash), Want: refused},
		"a last slash on AWS":              {Edits: on(aws, one, slash, noSlash)},
		"a shorter regex on kgateway":      {Edits: on(kgateway, one, regexes), Want: warned},
		"a shorter regex on Envoy Gateway": {Edits: on(envoy, one, regexes)},
		"the listener's hostname on Istio": {Edits: on(istio, one), More: api, Want: refused},
		"the same, spelled alike":          {Edits: on(istio, one, shop), More: api},
		"the same on Envoy Gateway":        {Edits: on(envoy, one), More: api},
		"a rule that a copy raises on Traefik": {
			Edits: on(traefik, one, health), More: route(public, "ab.example.com", "{path: {value: /health}}"), Want: refused,
		},
		"one that stays below": {Edits: on(traefik, one, health), More: route(public, "shop.example.com", "{path: {value: /health}}")},

		"a longer path on Istio":            {Edits: on(istio, one, admin)},
		"a longer path on Kong":             {Edits: on(kong, one, admin), Want: refused},
		"a longer path on an unknown proxy": {Edits: on(unknown, one, admin), Want: warned},
		"a longer path in a manifest":       {Edits: slices.Concat(one, admin, []string{"status: {parents", "unread: {parents"})},

		"a method on Cilium":                      {Edits: on(cilium, two, post)},
		"a method on Envoy Gateway":               {Edits: on(envoy, two, post), Want: refused},
		"the same, and one header":                {Edits: on(envoy, one, post)},
		"a method on an unknown proxy":            {Edits: on(unknown, two, post), Want: refused},
		"a header with a regex on Cilium":         {Edits: on(cilium, one, team)},
		"a header with a regex on Envoy Gateway":  {Edits: on(envoy, one, team), Want: refused},
		"a narrower hostname on Istio":            {Edits: on(istio, one, wildcard), More: narrower},
		"a narrower hostname on Traefik":          {Edits: on(traefik, one, wildcard), More: narrower, Want: refused},
		"the same, for a route with no hostname":  {Edits: on(traefik, one), More: narrower, Want: refused},
		"a narrower hostname on Kong":             {Edits: on(kong, one, wildcard), More: narrower, Want: refused},
		"another hostname on Traefik":             {Edits: on(traefik, one, shop), More: narrower},
		"another Gateway of one Traefik":          {Edits: on(traefik, one), More: secondGateway + gatewayYAML("second", http), Want: refused},
		"another Gateway on another port":         {Edits: on(traefik, one), More: secondGateway + gatewayYAML("second", "[{port: 81}]")},
		"no hostname, and a listener without one": {Edits: on(istio, one), More: withQuery + gatewayYAML("public", http)},
		"no hostname, and an unread listener":     {Edits: on(istio, one), More: withQuery, Want: warned},
		"no hostname but the listener's": {
			Edits: on(istio, one), More: withQuery + gatewayYAML("public", "[{port: 80, hostname: shop.example.com}]"), Want: refused,
		},
		"a sibling on the listener of another port": {
			Edits: on(istio, one, shop, []string{"[{name: public}]", "[{name: public, sectionName: https}]"}),
			More: route("{name: public, port: 80}", "shop.example.com", query) +
				gatewayYAML("public", "[{name: http, port: 80}, {name: https, port: 443}]"),
		},
	})
}

func TestOnlyARouteThatTheListenerIsSureToAdmitExcusesACopy(t *testing.T) {
	const query = "queryParams: [{name: v, value: old}]"
	edits := on(envoy, headers("exact: a"), withRule("{matches: [{"+query+"}], backendRefs: [{name: old}]}"))
	third := func(namespace string) string {
		return "{kind: HTTPRoute, metadata: {name: third, namespace: " + namespace + "}, spec: {" +
			"parentRefs: [{name: public, namespace: shop}], rules: [{matches: [{headers: [{name: x-0, value: a}], " + query + "}]}]}}"
	}
	routertest.RunChecks(t, plain, map[string]routertest.CheckCase{
		"in the same namespace": {Edits: edits, More: third("shop")},
		"in another namespace":  {Edits: edits, More: third("cart"), Want: "refusal [gateway-sibling-rule]"},
	})
}

func TestARuleThatAnEnvoyFilterNamesIsNotCopied(t *testing.T) {
	const refused = "refusal [gateway-rule-policy]"
	filter := func(vhost, route string) string {
		return "{kind: EnvoyFilter, metadata: {name: login, namespace: edge}, spec: {configPatches: [{applyTo: HTTP_ROUTE, " +
			"match: {routeConfiguration: {vhost: {name: '" + vhost + "', route: {name: " + route + "}}}}, patch: {operation: MERGE}}]}}"
	}
	one, shop := headers("exact: a"), withHostname("shop.example.com")
	later, mirrorAll := withRule("{matches: [{path: {value: /admin}}]}"), then("{setMirrorRoute: {name: beta, match: [{path: {prefix: /}}]}}")
	routertest.RunChecks(t, plain, map[string]routertest.CheckCase{
		"by its name":             {Edits: on(istio, one, named), More: filter("", "shop"), Want: refused},
		"by its position":         {Edits: on(istio, one), More: filter("shop.example.com:80", "shop.web.0"), Want: refused},
		"a later rule that stays": {Edits: on(istio, one, later), More: filter("", "shop.web.1")},
		"a later rule that moves": {Edits: on(istio, mirrorAll, later), More: filter("", "shop.web.1"), Want: refused},
		"another route":           {Edits: on(istio, one), More: filter("", "shop.cart.0")},
		"another host":            {Edits: on(istio, one, named, shop), More: filter("cart.example.com:80", "shop")},
		"another proxy":           {Edits: on(envoy, one, named), More: filter("", "shop")},
		"no right to list them":   {Edits: on(istio, one, named), More: filter("", "shop"), Forbidden: "EnvoyFilter"},
	})
}

func TestARegexPathIsShadowedOnlyWhereItRanksLast(t *testing.T) {
	regex := slices.Concat(withMatches("[{path: {type: RegularExpression, value: /a.*}}]"), withRule("{backendRefs: [{name: old}]}"))
	cases := map[string]routertest.CheckCase{}
	for _, controller := range []string{cilium, envoy, kgateway, kong, traefik, unknown} {
		cases[controller] = routertest.CheckCase{Edits: on(controller, regex)}
	}
	for _, controller := range []string{aws, istio} {
		cases[controller] = routertest.CheckCase{Edits: on(controller, regex), Want: "refusal [gateway-shadowed-rule]"}
	}
	routertest.RunChecks(t, plain, cases)
}

func TestAMirrorNeedsTheSupportOfItsClassOrElseOfTheTable(t *testing.T) {
	const refused, warned = "refusal [gateway-mirror-unsupported]", "warning [gateway-mirror-unsupported]"
	const mirrors, percents = "{name: HTTPRouteRequestMirror}", "{name: HTTPRouteRequestPercentageMirror}"
	all, half := then(mirrorStep), then(strings.Replace(mirrorStep, "beta,", "beta, percentage: 50,", 1))
	class := func(controller string, features ...string) string {
		return fmt.Sprintf("{kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: %s}, status: {supportedFeatures: [%s]}}",
			controller, strings.Join(features, ", ")) + gatewayYAML("public", "[]")
	}
	routertest.RunChecks(t, plain, map[string]routertest.CheckCase{
		"Linkerd":                      {Edits: on(linkerd, all), Want: refused},
		"Kong":                         {Edits: on(kong, all), Want: refused},
		"Istio":                        {Edits: on(istio, half)},
		"Istio, with an unread class":  {Edits: on(istio, half), Forbidden: "Gateway"},
		"a Traefik that lists nothing": {Edits: on(traefik, all), More: class(traefik), Want: refused},
		"a Traefik that lists mirrors": {Edits: on(traefik, half), More: class(traefik, mirrors, percents)},
		"the same, on a GRPCRoute": {
			Edits: on(traefik, all, []string{"httpRoute", "grpcRoute", "kind: HTTPRoute", "kind: GRPCRoute"},
				[]string{"method: {exact: GET}", "path: {prefix: /shop.Cart/}"}),
			More: class(traefik, mirrors, percents), Want: refused,
		},
		"an unknown proxy":                 {Edits: on(unknown, half)},
		"one that lists no mirrors":        {Edits: on(unknown, all), More: class(unknown, "{name: HTTPRoute}"), Want: refused},
		"one that lists them the old way":  {Edits: on(unknown, all), More: class(unknown, "HTTPRouteRequestMirror")},
		"one that lists no percentage":     {Edits: on(unknown, half), More: class(unknown, mirrors), Want: refused},
		"a percentage on some NGINX":       {Edits: on(fabric, half), Want: warned},
		"a percentage on a later NGINX":    {Edits: on(fabric, half), More: class(fabric, mirrors, percents)},
		"no percentage on some such NGINX": {Edits: on(fabric, all)},
	})
}

func TestAMatchKeepsToTheLimitsOfItsProxy(t *testing.T) {
	const refused = "refusal [gateway-rule-limits]"
	api, host := withMatches("[{path: {value: /api}}]"), withHostname("shop.example.com")
	three := headers("exact: a", "exact: b", "exact: c")
	grpc := []string{"httpRoute", "grpcRoute", "kind: HTTPRoute", "kind: GRPCRoute"}
	limited := []string{"- backendRefs", "- filters: [{type: ExtensionRef, extensionRef: {kind: ListenerRuleConfiguration}}]\n    backendRefs"}
	named := strings.TrimPrefix(gatewayYAML("public", "[{port: 80, hostname: a.test}]"), "\n---\n")
	twoValues := append(headers("exact: a", "exact: b"), "x-1", "x-0")
	routertest.RunChecks(t, plain, map[string]routertest.CheckCase{
		"five values":             {Edits: on(aws, api, three)},
		"six values":              {Edits: on(aws, api, host, three), Want: refused},
		"the same on Istio":       {Edits: on(istio, api, host, three)},
		"the listener's hostname": {Edits: on(aws, api, three), More: named, Want: refused},
		"a long value":            {Edits: on(aws, headers("exact: "+strings.Repeat("a", 129))), Want: refused},
		"six values in the weighted rule": {
			Edits: on(aws, host, withMatches("[{path: {value: /api}, headers: [{name: x-a, value: 'a,b,c'}]}]")), Want: refused,
		},
		"a prefix on a GRPCRoute":                {Edits: on(aws, grpc, headers("prefix: qa-"))},
		"a regex on a GRPCRoute":                 {Edits: on(aws, grpc, headers("regex: a|b")), Want: refused},
		"a regex on an HTTPRoute":                {Edits: on(aws, headers("regex: a|b"))},
		"a filter that counts matches":           {Edits: on(aws, limited, three)},
		"the same, and a step that adds a match": {Edits: on(aws, limited, twoValues), Want: "refusal [gateway-rule-policy]"},
	})
}

func TestAHeaderIsSpelledAsItsProxyReadsIt(t *testing.T) {
	for _, c := range []struct{ controller, given, want string }{
		{istio, "regex: a|b", "RegularExpression ^(?:a|b)$"},
		{fabric, "regex: a|b", "RegularExpression ^(a|b)(?!.)"},
		{fabric, "prefix: qa.", `RegularExpression ^qa\..*`},
		{aws, "prefix: qa-", "Exact qa-*"},
		{aws, `exact: 'a,b\c'`, `Exact a\,b\\c`},
		{aws, "exact: a*", `RegularExpression ^a\*$`},
		{aws, "regex: .+", "Exact ?*"},
	} {
		w := routertest.Parse(t, strings.NewReplacer(on(c.controller, headers(c.given))...).Replace(plain))
		w.MustReconcile(t, w.Rollouts[0])
		w.CheckSettled(t)
		rules := resource.List(w.Objects["HTTPRoute shop/web"], "spec", "rules")
		header := resource.List(resource.List(rules[1], "matches")[0], "headers")[0]
		if got := resource.String(header, "type") + " " + resource.String(header, "value"); got != c.want {
			t.Errorf("%s on %s: got %s, want %s", c.given, c.controller, got, c.want)
		}
	}
}

func TestARegexPastTheLimitOfItsProxyIsNeverWritten(t *testing.T) {
	for controller, refused := range map[string]bool{cilium: true, envoy: false} {
		w := routertest.Parse(t, strings.NewReplacer(on(controller, headers("regex: '[a-f0-9]{64}'"))...).Replace(plain))
		if _, _, errs := w.Reconcile(t, w.Rollouts[0]); refused != strings.Contains(fmt.Sprint(errs), "regex program of size 130") {
			t.Errorf("%s gives %v", controller, errs)
		}
	}
}

func TestABackendWithoutEndpointsIsShown(t *testing.T) {
	unavailable := []string{"controllerName:", "conditions: [{type: BackendsAvailable, status: 'False'}], controllerName:"}
	routertest.RunChecks(t, plain, map[string]routertest.CheckCase{
		"Envoy Gateway": {Edits: on(envoy, unavailable), Want: "warning [gateway-unresolved-refs]"},
	})
}
