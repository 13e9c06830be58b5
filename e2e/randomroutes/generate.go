package randomroutes

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// CaseHeader has the name of the case in every match of SharedHTTPRoutes.
const CaseHeader = "x-case"

type generator struct {
	*rand.Rand
	name string
	// usualHost is the one that most routes of the case have.
	usualHost string
}

func generate(count int, one func(generator) Case) []Case {
	cases := make([]Case, count)
	for i := range cases {
		g := generator{Rand: rand.New(rand.NewPCG(1, uint64(i))), name: fmt.Sprintf("case%03d", i)}
		g.usualHost = g.pick("a.example.com", "shop.example.com", `"*.example.com"`)
		cases[i] = one(g)
		cases[i].Name = g.name
	}
	return cases
}

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// upTo returns from one to most items.
func (g generator) upTo(most int, item func(i int) string) []string {
	items := make([]string, 1+g.IntN(most))
	for i := range items {
		items[i] = item(i)
	}
	return items
}

// join lists the items that are not empty.
func join(items ...string) string {
	var given []string
	for _, item := range items {
		if item != "" {
			given = append(given, item)
		}
	}
	return strings.Join(given, ", ")
}

// routes returns the Rollout's route and one or two others.
func (g generator) routes(route func(i int) string) []string {
	return append([]string{route(0)}, g.upTo(2, func(i int) string { return route(i + 1) })...)
}

// metadata gives the routes ages in any order, and some the same.
func (g generator) metadata(route int) string {
	return fmt.Sprintf(`{name: %s-%d, creationTimestamp: "2026-01-0%dT00:00:00Z"}`, g.name, route, 1+g.IntN(4))
}

func (g generator) isWeighted(route, rule int) bool {
	return route == 0 && (rule == 0 || g.IntN(2) == 0)
}

// rollout ignores that a weighted rule gets no request, since its copy may still take some.
func (g generator) rollout(router, shadowCheck string) string {
	const team = "{headerName: x-team, headerValue: {exact: qa}}"
	user := "{headerName: x-user, headerValue: {" + g.pick("exact: beta", "prefix: be", "regex: b.t.") + "}}"
	if !strings.HasPrefix(router, "istio") { // There the step would mean either header.
		user = join(user, g.pick("", team))
	}
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      steps: [{setCanaryScale: {replicas: 1}}, {setHeaderRoute: {name: beta, match: [%s]}}, {pause: {}}]
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins: {lanekeeper/router: {%s, ignoreChecks: [%s]}}`, user, router, shadowCheck)
}

func (g generator) path() string { return g.pick("/", "/", "/", "/", "/a", "/a", "/a/", "/ab", "/a/b") }

// hostnames has an exact one as long as the wildcard, and a longer one.
func (g generator) hostnames(everyHost string) string {
	return g.pick(g.usualHost, g.usualHost, "a.example.com", `"*.example.com"`, everyHost,
		"a.example.com, shop.example.com")
}

// HTTPRoutes gives each case a Gateway of its name and of the class istio, whose listener may have a hostname.
// A rule's timeout in seconds is its number.
func HTTPRoutes(count int, controller string) []Case {
	return generate(count, func(g generator) Case {
		listener := g.pick("", "", `hostname: "*.example.com"`, "hostname: "+g.usualHost)
		return g.httpRoutes(controller, g.name, listener, "")
	})
}

// SharedHTTPRoutes are for one Gateway with no hostname. CaseHeader keeps the cases apart, and adds the same to
// every match's rank. A rule rewrites the path to its number.
func SharedHTTPRoutes(count int, controller, gateway string) []Case {
	return generate(count, func(g generator) Case {
		return g.httpRoutes(controller, gateway, "", "{name: "+CaseHeader+", value: "+g.name+"}")
	})
}

func (g generator) httpRoutes(controller, gateway, listener, commonHeader string) Case {
	match := func(int) string {
		path := fmt.Sprintf("type: %s, value: %s", g.pick("PathPrefix", "PathPrefix", "PathPrefix", "Exact"), g.path())
		if g.IntN(10) == 0 {
			path = "type: RegularExpression, value: " + g.pick("/a.*", "/.*")
		}
		header := g.pick("", "", "", "", "{name: x-team, value: qa}", "{name: x-user, value: beta}")
		return "{" + join("path: {"+path+"}", g.pick("", "", "", "method: POST"), "headers: ["+join(commonHeader, header)+"]",
			g.pick("", "", "", "", `queryParams: [{name: q, value: "1"}]`)) + "}"
	}
	route := func(route int) string {
		rules := g.upTo(3, func(rule int) string {
			backends := "{name: other, port: 80}"
			if g.isWeighted(route, rule) {
				backends = "{name: web-stable, port: 80, weight: 100}, {name: web-canary, port: 80, weight: 0}"
			}
			return fmt.Sprintf(`
  - matches: [%s]
    backendRefs: [%s]
    timeouts: {request: %[3]ds}
    filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplaceFullPath, replaceFullPath: /%[3]d}}}]`,
				join(g.upTo(2, match)...), backends, ruleNumber(route, rule))
		})
		return fmt.Sprintf(`apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: %s
spec:
  parentRefs: [{name: %s}]
  hostnames: [%s]
  rules:%s`, g.metadata(route), gateway, g.hostnames(""), strings.Join(rules, ""))
	}
	return Case{
		Before: g.routes(route),
		Gateway: fmt.Sprintf(`apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: %s}
spec: {gatewayClassName: istio, listeners: [{%s}]}`, gateway, join("name: http, port: 80, protocol: HTTP", listener)),
		plan: []string{g.rollout("gatewayAPI: {httpRoute: "+g.name+"-0}", "gateway-shadowed-rule"), `
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: istio}
spec: {controllerName: ` + controller + `}`},
	}
}

// VirtualServices are behind a Gateway of Istio's own kind. A route's timeout in seconds is its number.
func VirtualServices(count int) []Case {
	return generate(count, func(g generator) Case {
		match := func(int) string {
			uri := g.pick("prefix: /", "prefix: "+g.path(), "prefix: "+g.path(), "exact: "+g.path(),
				"regex: "+g.pick(".*", "/a.*"))
			return "{" + join("uri: {"+uri+"}", g.pick("", "", "", "method: {exact: POST}"),
				g.pick("", "", "", "", "headers: {x-team: {exact: qa}}", "headers: {x-user: {exact: beta}}"),
				g.pick("", "", "", "", `queryParams: {q: {exact: "1"}}`)) + "}"
		}
		var weighted []string
		routes := g.routes(func(route int) string {
			rules := g.upTo(3, func(rule int) string {
				name, destinations := fmt.Sprint("rule", rule), "{destination: {host: other, port: {number: 80}}}"
				if g.isWeighted(route, rule) {
					weighted = append(weighted, name)
					destinations = "{destination: {host: web-stable, port: {number: 80}}, weight: 100}, " +
						"{destination: {host: web-canary, port: {number: 80}}, weight: 0}"
				}
				matches := "match: [" + join(g.upTo(2, match)...) + "]"
				return "\n  - {" + join("name: "+name, g.pick(matches, matches, matches, ""), "route: ["+destinations+"]",
					fmt.Sprintf("timeout: %ds", ruleNumber(route, rule))) + "}"
			})
			return fmt.Sprintf(`apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: %s
spec:
  gateways: [public]
  hosts: [%s]
  http:%s`, g.metadata(route), g.hostnames(`"*"`), strings.Join(rules, ""))
		})
		router := fmt.Sprintf("istio: {virtualService: {name: %s-0, routes: [%s]}}", g.name, join(weighted...))
		return Case{Before: routes, plan: []string{g.rollout(router, "istio-shadowed-route")}, Gateway: `
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {name: public}
spec: {servers: [{port: {name: http, number: 80, protocol: HTTP}, hosts: [` + g.hostnames(`"*"`) + `]}]}`}
	})
}

// Ingresses are two for each case, in a group of its name. A path has the weighted action, or a fixed response.
func Ingresses(count int, class string) []Case {
	return generate(count, func(g generator) Case {
		conditions := func() string {
			return g.pick("", "", `{"field": "http-request-method", "httpRequestMethodConfig": {"values": ["POST"]}}`,
				`{"field": "http-header", "httpHeaderConfig": {"httpHeaderName": "x-team", "values": ["qa"]}}`,
				`{"field": "query-string", "queryStringConfig": {"values": [{"key": "q", "value": "1"}]}}`)
		}
		ingress := func(member int) string {
			// The controller sorts by type and length, so the order of the paths matters only where they tie.
			path := func(action string) string {
				match := g.pick("/, pathType: Prefix", g.path()+", pathType: Prefix", g.path()+", pathType: Exact",
					g.path()+"*, pathType: ImplementationSpecific")
				return "\n      - {path: " + match + ", backend: {service: {name: " + action + ", port: {name: use-annotation}}}}"
			}
			ours := []string{"web-stable", "other"}[member]
			rules := g.upTo(2, func(int) string {
				paths := append(g.upTo(5, func(int) string { return path(g.pick(ours, "other", "other")) }), path(ours))
				host := g.pick("shop.example.com", "shop.example.com", "*.example.com", "")
				return fmt.Sprintf("\n  - host: %q\n    http:\n      paths:%s", host, strings.Join(paths, ""))
			})
			return fmt.Sprintf(`apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: %[1]s-%[2]d
  annotations:
    alb.ingress.kubernetes.io/group.name: %[1]s
    alb.ingress.kubernetes.io/group.order: "%[3]d"
    alb.ingress.kubernetes.io/actions.web-stable: '{"type": "forward", "forwardConfig": {"targetGroups": [
      {"serviceName": "web-stable", "servicePort": "80", "weight": 100}]}}'
    alb.ingress.kubernetes.io/actions.other: '{"type": "fixed-response", "fixedResponseConfig": {
      "contentType": "text/plain", "statusCode": "403"}}'
    alb.ingress.kubernetes.io/conditions.web-stable: '[%[4]s]'
    alb.ingress.kubernetes.io/conditions.other: '[%[5]s]'
spec:
  ingressClassName: %[6]s
  rules:%[7]s`, g.name, member, g.IntN(2), conditions(), conditions(), class, strings.Join(rules, ""))
		}
		return Case{
			Before: []string{ingress(0), ingress(1)},
			plan:   []string{g.rollout("alb: {ingress: "+g.name+"-0, servicePort: 80}", "alb-shadowed-path")},
		}
	})
}
