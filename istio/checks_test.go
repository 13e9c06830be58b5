package istio_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
)

const clean = `kind: Rollout
metadata: {name: web}
spec:
  template: {metadata: {labels: {app: web}}}
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins: {lanekeeper/router: {istio: {virtualService: {name: web}}}}
      steps: [{setWeight: 20}, {pause: {}}]
status: {currentStepIndex: 1}
---
kind: Service
metadata: {name: web-stable}
spec: {ports: [{name: http, port: 80, targetPort: 8080}]}
---
kind: Service
metadata: {name: web-canary}
spec: {ports: [{port: 80, targetPort: 8080, name: http}]}
---
kind: VirtualService
metadata: {name: web, creationTimestamp: "2026-02-01T00:00:00Z"}
spec:
  hosts: [shop.example.com]
  gateways: [edge/public]
  http:
  - name: main
    route:
    - {destination: {host: web-stable}, weight: 100}
    - {destination: {host: web-canary}, weight: 0}`

const (
	pause        = `{pause: {}}`
	header       = `{setHeaderRoute: {name: beta, match: [{headerName: x-user, headerValue: {exact: beta}}]}}`
	experiment   = `{experiment: {templates: [{name: trial, weight: 10}]}}`
	mirror       = `{setMirrorRoute: {name: beta, match: [{path: {prefix: /cart}}]}}`
	hosts        = "  hosts: [shop.example.com]\n  gateways: [edge/public]\n"
	older, newer = "01", "03"
)

func other(month, gateway, route string) string {
	return fmt.Sprintf(`{kind: VirtualService, metadata: {namespace: edge, name: other, creationTimestamp: "2026-%s-01T00:00:00Z"},
  spec: {hosts: [Shop.example.com], gateways: [%s], http: [{%s}]}}`, month, gateway, route)
}

func TestChecks(t *testing.T) {
	const api, delegate = "match: [{uri: {prefix: /api}}]", "delegate: {namespace: shop, name: web}"
	headerStep, asDelegate := []string{pause, header}, []string{pause, header, hosts, ""}
	inShop := strings.NewReplacer("namespace: edge", "namespace: shop").Replace
	bySubset := []string{
		"Service: {name: web}}", "Service: {name: web}, destinationRule: {name: web, stableSubsetName: a, canarySubsetName: b}}",
		"host: web-stable", "host: web, subset: a", "host: web-canary", "host: web, subset: b",
		"      steps:", "      canaryMetadata: {labels: {role: canary}}\n      steps:",
	}
	subsets := func(stable, canary string) string {
		return "{kind: DestinationRule, metadata: {name: web}, spec: {host: web, subsets: [{name: a, labels: {" + stable +
			"}}, {name: b, labels: {" + canary + "}}]}}"
	}
	routertest.RunChecks(t, clean, map[string]routertest.CheckCase{
		"a header copy precedes a newer sibling": {
			Edits: headerStep, More: other(newer, "public", api), Want: "refusal [istio-sibling-route]",
		},
		"a route that is named like the second of two others": {
			Edits: []string{pause, header, "  - name: main\n", `  - name: main
    match: [{port: 1}]
    route: &both [{destination: {host: web-stable}, weight: 100}, {destination: {host: web-canary}}]
  - {name: main, match: [{port: 2}], route: *both}
  - {name: "main#2", match: [{port: 3}], route: [{destination: {host: other}}]}
  - name: last
`},
		},
		"an older sibling stays in front": {Edits: headerStep, More: other(older, "public", api)},
		"a sibling that spells out our short host": {
			Edits: []string{pause, header, "[shop.example.com]", "[web]"}, Want: "refusal [istio-sibling-route]",
			More: strings.Replace(other(newer, "./public", api), "Shop.example.com", "web.shop.svc.cluster.local", 1),
		},
		"a sibling that names our gateway with a domain": {
			Edits: headerStep, More: other(newer, "public.edge.example.org", api), Want: "refusal [istio-sibling-route]",
		},
		"a sibling whose wildcard a Gateway may narrow": {
			Edits: headerStep, More: strings.Replace(other(newer, "public", api), "Shop.example.com", "'*.example.com'", 1),
			Want: "warning [istio-sibling-route]",
		},
		"a sibling on another gateway":         {Edits: headerStep, More: other(newer, "office", api)},
		"a newer catch-all got nothing before": {Edits: headerStep, More: other(newer, "public", "")},
		"a mirror of other paths":              {Edits: []string{pause, mirror}, More: other(newer, "public", api)},
		"a base that is no catch-all": {
			Edits: []string{pause, header, "name: main", "match: [{uri: {prefix: /a}}]"}, More: other(newer, "public", api),
		},
		"a sibling's match for sidecars only": {
			Edits: headerStep, More: other(newer, "public, mesh", "match: [{uri: {prefix: /api}, gateways: [mesh]}]"),
		},
		"a sibling's match for our gateway": {
			Edits: headerStep, More: other(newer, "public, mesh", "match: [{uri: {prefix: /api}, gateways: [public]}]"),
			Want: "refusal [istio-sibling-route]",
		},
		"an older sibling that spells out the default exportTo": {
			Edits: headerStep, More: strings.Replace(other(older, "public", api), "hosts:", "exportTo: ['*'], hosts:", 1),
		},
		"a root with a null match": {
			Edits: append([]string{"name: main", "match: [{uri: {prefix: /a}}]"}, asDelegate...),
			More:  other(older, "public", "match: [null], "+delegate),
		},
		"an older catch-all":                  {More: other(older, "public", ""), Want: "warning [istio-shadowed-route]"},
		"an older catch-all of the namespace": {More: inShop(other(older, "edge/public", "")), Want: "refusal [istio-shadowed-route]"},
		"an older catch-all that leaves a host": {
			Edits: []string{"[shop.example.com]", "[shop.example.com, www.example.com]"},
			More:  inShop(other(older, "edge/public", "")), Want: "warning [istio-shadowed-route]",
		},
		"an older catch-all that leaves the mesh": {
			Edits: []string{"edge/public", "edge/public, mesh"}, More: inShop(other(older, "edge/public", "")),
			Want: "warning [istio-shadowed-route]",
		},
		"an earlier route that leaves another weighted one": {
			Edits: []string{"  - name: main\n    route:", "  - " + api + "\n  - match: [{uri: {exact: /api/a}}]\n    route: &both",
				"weight: 0}", "weight: 0}\n  - route: *both"},
			Want: "warning [istio-shadowed-route]",
		},
		"one of two roots drops the route": {
			Edits: asDelegate, Want: "warning [istio-delegate-conflict]",
			More: other(older, "public", "match: [{headers: {x-user: {regex: b.*}}}], "+delegate+"}, {"+api+", "+delegate),
		},
		"a host with two labels, and ServiceEntries that may not be read": {
			Edits: []string{"host: web-canary", "host: web-canary.shop"}, Forbidden: "ServiceEntry", Want: "warning [istio-short-host]",
		},
		"a canary subset that selects no pod": {Edits: bySubset, More: subsets("", "v: x"), Want: "refusal [istio-subset-selects-no-pod]"},
		"a stable subset that selects no pod": {Edits: bySubset, More: subsets("app: wbe", ""),
			Want: "refusal [istio-subset-selects-no-pod]"},
		"a subset with the label of canaryMetadata": {Edits: bySubset, More: subsets("app: web", "role: canary")},
		"the other subset with that label": {
			Edits: bySubset, More: subsets("role: canary", ""), Want: "refusal [istio-subset-selects-no-pod]",
		},
		"subsets with labels that Istio adds": {
			Edits: bySubset, More: subsets("topology.kubernetes.io/zone: a", "service.istio.io/canonical-name: web"),
		},
		"a subset with a well-known label that no pod has": {
			Edits: bySubset, More: subsets("", "app.kubernetes.io/name: web"), Want: "refusal [istio-subset-selects-no-pod]",
		},
		"a header copy precedes an older catch-all": {
			Edits: headerStep, More: other(older, "public", ""), Want: "refusal [istio-sibling-route]",
		},
		"a delegate's copy precedes its root's sibling": {
			Edits: asDelegate, Want: "refusal [istio-sibling-route]",
			More: strings.Replace(other(older, "public", delegate), "other", "root", 1) + "\n---\n" + other(newer, "public", api),
		},
		"an older VirtualService in the mesh": {
			Edits: []string{"edge/public", "mesh"}, Want: "refusal [istio-shadowed-route]",
			More: strings.Replace(other(older, "", api), "edge", "shop", 1),
		},
		"an earlier, wider route": {
			Edits: []string{"- name: main", "- " + api + "\n  - match: [{uri: {exact: /api/a}}]"}, Want: "refusal [istio-shadowed-route]",
		},
		"an earlier, narrower route": {Edits: []string{"- name: main", "- " + api + "\n  - name: main"}},
		"a root that fits":           {Edits: asDelegate, More: other(older, "public", api+", "+delegate)},
		"no root":                    {Edits: asDelegate, Want: "refusal [istio-delegate-without-root]"},
		"a root that leaves out the delegate's namespace": {
			Edits: asDelegate, More: other(older, "public", "delegate: {name: web}"), Want: "refusal [istio-delegate-without-root]",
		},
		"a root that ignores case": {
			Edits: asDelegate, Want: "refusal [istio-delegate-conflict]",
			More: other(older, "public", "match: [{uri: {prefix: /a}, ignoreUriCase: true}], "+delegate),
		},
		"a root with a regex on the header": {
			Edits: asDelegate, Want: "refusal [istio-delegate-conflict]",
			More: other(older, "public", "match: [{headers: {x-user: {regex: b.*}}}], "+delegate),
		},
		"a root for other source labels": {
			Edits: []string{hosts, "", "name: main", "match: [{sourceLabels: {app: a}}]"}, Want: "refusal [istio-delegate-conflict]",
			More: other(older, "public", "match: [{sourceLabels: {app: b}}], "+delegate),
		},
		"a root for further source labels": {
			Edits: []string{hosts, "", "name: main", "match: [{sourceLabels: {app: a}}]"},
			More:  other(older, "public", "match: [{sourceLabels: {app: a, team: b}}], "+delegate),
		},
		"a gateway that the root's match lacks": {
			Edits: []string{hosts, "", "name: main", "match: [{gateways: [public]}]"}, Want: "refusal [istio-delegate-conflict]",
			More: other(older, "public", "match: [{gateways: [public]}], "+delegate),
		},
		"the root's gateway with its namespace": {
			Edits: []string{hosts, "", "name: main", "match: [{gateways: [edge/public]}]"},
			More:  other(older, "public", "match: [{gateways: [public, mesh]}], "+delegate),
		},
		"a root with a mirror": {
			Edits: []string{pause, mirror, hosts, ""}, Want: "refusal [istio-delegate-mirror]",
			More: other(older, "public", "mirror: {host: audit}, "+delegate),
		},
		"a container's port": {
			Edits: []string{"{host: web-canary}", "{host: web-canary, port: {number: 8080}}"}, Want: "refusal [istio-destination-port]",
		},

		"HTTP/2 on one side":     {Edits: []string{"{name: http,", "{name: grpc-api,"}, Want: "warning [istio-port-protocol]"},
		"a host with two labels": {Edits: []string{"host: web-canary", "host: web-canary.shop"}, Want: "refusal [istio-short-host]"},
		"a ServiceEntry for that host": {
			Edits: []string{"host: web-canary", "host: web-canary.shop"},
			More:  "{kind: ServiceEntry, metadata: {name: short}, spec: {hosts: [web-canary.shop]}}",
		},
		"a mesh's own names": {Edits: []string{"host: web-stable", "host: web-stable.mesh.internal", "host: web-canary",
			"host: web-canary.mesh.internal"}},
		"a remote twin is not ours": {Edits: []string{"weight: 0}", "weight: 0}\n    - {destination: {host: web-stable.eu.internal}}"}},
		"a subset with a label that no pod has, which no route uses": {
			Edits: []string{
				"Service: {name: web}}", "Service: {name: web}, destinationRule: {name: web, stableSubsetName: a, canarySubsetName: b}}",
			},
			More: "{kind: DestinationRule, metadata: {name: web}, spec: {host: web, subsets: [\n" +
				"{name: a, labels: {rollouts-pod-template-hash: old}}, {name: b, labels: {v: x}}]}}",
			Want: "warning [istio-subset-selects-no-pod]",
		},
		"an experiment without the container port": {
			Edits: []string{pause, experiment}, Want: "warning [istio-experiment-port]",
			More: "{kind: Service, metadata: {name: trial}, spec: {ports: [{port: 9090}]}}",
		},
	})
}

func TestARouteThatAnEnvoyFilterNamesIsNotCopied(t *testing.T) {
	const refused = "refusal [istio-envoy-filter]"
	const login = `{kind: EnvoyFilter, metadata: {namespace: edge, name: login}, spec: {configPatches: [{applyTo: HTTP_ROUTE,
  match: {context: GATEWAY, routeConfiguration: {vhost: {name: "shop.example.com:443", route: {name: main}}}},
  patch: {operation: MERGE}}]}}`
	but := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(login) }
	step, inMesh := []string{pause, header}, []string{pause, header, hosts, "  hosts: [web]\n"}
	root := "\n---\n" + other(older, "public", "name: all, delegate: {namespace: shop, name: web}")
	routertest.RunChecks(t, clean, map[string]routertest.CheckCase{
		"a header step":         {Edits: step, More: login, Want: refused},
		"a mirror step":         {Edits: []string{pause, mirror}, More: login, Want: refused},
		"sessionAffinity":       {Edits: []string{"{istio:", "{sessionAffinity: {cookieName: lane}, istio:"}, More: login, Want: refused},
		"a weight alone":        {More: login},
		"no right to list them": {Edits: step, More: login, Forbidden: "EnvoyFilter"},
		"another route":         {Edits: step, More: but("name: main", "name: main.v2")},
		"every route":           {Edits: step, More: but("name: main", "action: ANY")},
		"another host":          {Edits: step, More: but("shop.example", "cart.example")},
		"any host":              {Edits: step, More: but("shop.example.com:443", ""), Want: refused},
		"a host of a wildcard":  {Edits: []string{pause, header, "[shop.example.com]", "['*.example.com']"}, More: login, Want: refused},
		"a route put before it": {Edits: step, More: but("MERGE", "INSERT_BEFORE"), Want: refused},
		"a route put after it":  {Edits: step, More: but("MERGE", "INSERT_AFTER")},
		"inbound routes":        {Edits: step, More: but("GATEWAY", "SIDECAR_INBOUND")},
		"sidecars only":         {Edits: step, More: but("GATEWAY", "SIDECAR_OUTBOUND")},
		"gateways only":         {Edits: inMesh, More: but("shop.example.com:443", "")},
		"a sidecar's short domain": {
			Edits: inMesh, More: but("GATEWAY", "SIDECAR_OUTBOUND", `name: "shop.example.com:443"`, "domainName: web.shop"), Want: refused,
		},
		"a named match": {
			Edits: []string{pause, header, "name: main", "name: main\n    match: [{name: v2, port: 80}]"},
			More:  but("name: main", "name: main.v2"), Want: refused,
		},
		"a delegate's route": {
			Edits: []string{pause, header, hosts, ""}, More: but("name: main", "name: all-main") + root, Want: refused,
		},
		"the same without its root's": {Edits: []string{pause, header, hosts, ""}, More: login + root},
	})
}

// The module e2e/istio has Istio compile the results of these cases.
func TestEachCheckFindsTheCaseThatIstioConfirms(t *testing.T) {
	paths, _ := filepath.Glob("testdata/conformance-*/in.yaml")
	confirmed := 0
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		ignored := regexp.MustCompile(`ignoreChecks: (\[.*\])`).FindStringSubmatch(string(text))
		if ignored == nil {
			continue
		}
		confirmed++
		w := routertest.Parse(t, strings.Replace(string(text), ignored[0], "", 1))
		if _, warnings, errs := w.Reconcile(t, w.Rollouts[0]); !strings.Contains(fmt.Sprint(warnings, errs), ignored[1]) {
			t.Errorf("%s has the warnings %q and the errors %q", path, warnings, errs)
		}
	}
	if confirmed == 0 {
		t.Error("no case turns a check off")
	}
}

func TestChecksOfSessionAffinity(t *testing.T) {
	const api, lost = "match: [{uri: {prefix: /api}}]", "warning [istio-affinity-cookie-lost]"
	response := func(action string) []string { return []string{"name: main", "headers: {response: {" + action + "}}"} }
	entry := func(keys string) []string {
		return []string{"creationTimestamp", `annotations: {rollouts.argoproj.io/lanekeeper:
  '{"version": 1, "object": "shop/web", "rollouts": [{"namespace": "shop", "name": "cart", ` + keys + `}]}'}, creationTimestamp`}
	}
	cookieOf := func(name string) string {
		rule := affinity.Split{Cookie: affinity.Cookie{Name: name}, Revision: "x", Weight: 5, Max: 100}.Rules()[0]
		return "match: [{uri: {prefix: /cart}, headers: {cookie: {regex: '" + rule.Pattern + "'}}}]"
	}
	withAffinity := strings.Replace(clean, "{istio:", "{sessionAffinity: {cookieName: lane}, istio:", 1)
	routertest.RunChecks(t, withAffinity, map[string]routertest.CheckCase{
		"a cookie route precedes a newer sibling": {More: other(newer, "public", api), Want: "refusal [istio-sibling-route]"},
		"an older sibling stays in front":         {More: other(older, "public", api)},
		"another Rollout in the route": {
			Edits: append(entry(`"claims": ["cart"]`), "weight: 0}", "weight: 0}\n    - {destination: {host: cart}, weight: 100}"),
			Want:  "refusal [istio-affinity-unsupported]",
		},
		"a sibling has the same cookie": {More: other(older, "public", cookieOf("lane")), Want: lost},
		"a sibling has another cookie":  {More: other(older, "public", cookieOf("plane"))},
		"another delegate has the same cookie": {
			Edits: []string{hosts, ""}, Want: lost,
			More: other(older, "public", "match: [{uri: {prefix: /cart}}], delegate: {name: cart}}, {delegate: {namespace: shop, name: web}") +
				"\n---\n{kind: VirtualService, metadata: {namespace: edge, name: cart}, spec: {http: [{" + cookieOf("lane") + "}]}}",
		},
		"a domain of the host":                 {Edits: []string{"lane}", "lane, domain: example.com}"}},
		"another domain":                       {Edits: []string{"lane}", "lane, domain: example.org}"}, Want: lost},
		"a path that does not cover the route": {Edits: []string{"lane}", "lane, path: /shop}"}, Want: lost},
		"the route adds a cookie":              {Edits: response("add: {Set-Cookie: a=b}")},
		"the route sets a cookie":              {Edits: response("set: {Set-Cookie: a=b}"), Want: lost},
		"the route removes cookies":            {Edits: response("remove: [set-cookie]"), Want: lost},
		"another Rollout has the same cookie":  {Edits: entry(`"affinity": {"cookie": "lane=; Path=/"}`), Want: lost},
	})
}
