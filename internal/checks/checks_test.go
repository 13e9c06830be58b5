package checks_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
)

type cases = map[string]routertest.CheckCase

const (
	rollout = `kind: Rollout
metadata: {name: web}
spec:
  template: {metadata: {labels: {app: web, tier: front}}}
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      canaryMetadata: {labels: {role: canary}}
      trafficRouting: {plugins: {lanekeeper/router: {%s}}}
      steps: [{setWeight: 20}]
status: {currentStepIndex: 0}
---
{kind: ReplicaSet, metadata: {name: web-old}, spec: {replicas: 2, template: {metadata: {labels: {app: web}}}},
  status: {availableReplicas: 2}}
---
{kind: Service, metadata: {name: web-stable}, spec: {selector: {` + pinned + `}, ports: [{port: 80}]}}
---
{kind: Service, metadata: {name: web-canary}, spec: {selector: {app: web}, ports: [{port: 80}]}}`
	pinned = "app: web, rollouts-pod-template-hash: old"
	// further marks the place for one more path.
	further = "#further\n"
)

// router is a config, its object for www.test, and a further path that leads to the Service named other.
type router struct{ block, object, path string }

func ingress(class, port string) string {
	return fmt.Sprintf(`{kind: Ingress, metadata: {name: %[1]s, annotations: {%[1]s: x}}, spec: {ingressClassName: %[1]s,
  rules: [{host: www.test, http: {paths: [%[2]s
  {path: /shop, pathType: Prefix, backend: {service: {name: web-stable, port: {%[3]s}}}}]}}]}}`, class, further, port)
}

const ingressPath = "{path: /api, pathType: Prefix, backend: {service: {name: other, port: {number: 80}}}},"

var routers = map[string]router{
	"alb":   {"alb: {ingress: alb, rootService: web-stable}", ingress("alb", "name: use-annotation"), ingressPath},
	"nginx": {"nginx: {stableIngress: nginx}", ingress("nginx", "number: 80"), ingressPath},
	"gateway": {
		"gatewayAPI: {httpRoute: web}",
		`{kind: HTTPRoute, metadata: {name: web}, spec: {parentRefs: [{name: public}], hostnames: [www.test], rules: [` + further +
			`  {backendRefs: [{name: web-stable, port: 80}, {name: web-canary, port: 80, weight: 0}]}]}}`,
		"{matches: [{path: {value: /api}}], backendRefs: [{name: other, port: 80}]},",
	},
	"istio": {
		"istio: {virtualService: {name: web}}",
		`{kind: VirtualService, metadata: {name: web}, spec: {gateways: [public], hosts: [www.test], http: [` + further +
			`  {route: [{destination: {host: web-stable}, weight: 100}, {destination: {host: web-canary}}]}]}}`,
		"{match: [{uri: {prefix: /api}}], route: [{destination: {host: other}}]},",
	},
}

func manifest(names ...string) string {
	var blocks, objects []string
	for _, name := range names {
		blocks, objects = append(blocks, routers[name].block), append(objects, routers[name].object)
	}
	return fmt.Sprintf(rollout, strings.Join(blocks, ", ")) + "\n---\n" + strings.Join(objects, "\n---\n")
}

func service(name, selector string) string {
	return "{kind: Service, metadata: {name: " + name + "}, spec: {selector: {" + selector + "}, ports: [{port: 80}]}}"
}

func TestEachServiceMustSelectThePodsThatItStandsFor(t *testing.T) {
	const unpinned = "[service-selects-other-revision]"
	pingPong := []string{
		"stableService: web-stable\n      canaryService: web-canary", "pingPong: {pingService: web-canary, pongService: web-stable}",
	}
	with := func(edits ...string) []string { return slices.Concat(pingPong, edits) }
	for name := range routers {
		all := cases{
			"a label that only the new pods have":  {Edits: []string{pinned, pinned + ", tier: front"}, Want: "warning [service-selects-no-pod]"},
			"the canary's Service has that label":  {Edits: []string{"selector: {app: web}", "selector: {tier: front}"}},
			"a label that the new pods lack":       {Edits: []string{"app: web, tier", "tier"}, Want: "refusal [service-selects-no-pod]"},
			"a Service that is about to be pinned": {Edits: []string{pinned, "app: web"}},
			"a Service that waits for stable's pods": {
				Edits: []string{pinned, "app: web", "availableReplicas: 2", "availableReplicas: 1"}, Want: "warning " + unpinned,
			},
		}
		if name != "nginx" {
			maps.Copy(all, cases{
				"ping-pong":                     {Edits: pingPong},
				"ping-pong with no hash":        {Edits: with(pinned, "app: web"), Want: "refusal " + unpinned},
				"ping-pong with an old hash":    {Edits: with("hash: old", "hash: older"), Want: "refusal " + unpinned},
				"ping-pong with no hash in Git": {Edits: with(pinned, "app: web", "web-old", "unrelated")},
				"ping-pong with no hash between updates": {
					Edits: with(pinned, "app: web", "status: {current", "status: {currentPodHash: old, current"), Want: "warning " + unpinned,
				},
			})
		}
		t.Run(name, func(t *testing.T) { routertest.RunChecks(t, manifest(name), all) })
	}
}

func TestAPathToThePodsOfEveryRevisionBypassesTheWeights(t *testing.T) {
	for name, r := range routers {
		toOther := []string{further, r.path}
		t.Run(name, func(t *testing.T) {
			routertest.RunChecks(t, manifest(name), cases{
				"all pods":              {Edits: toOther, More: service("other", "app: web"), Want: "warning [weights-bypassed]"},
				"no path leads there":   {More: service("other", "app: web")},
				"another application":   {Edits: toOther, More: service("other", "app: api")},
				"no selector":           {Edits: toOther, More: service("other", "")},
				"one revision":          {Edits: toOther, More: service("other", pinned)},
				"a preview":             {Edits: toOther, More: service("other", "app: web, role: canary")},
				"a path just to stable": {Edits: []string{further, strings.Replace(r.path, "other", "web-stable", 1)}},
			})
		})
	}
}

func TestEachSubsetMustBeAbleToHaveEndpoints(t *testing.T) {
	const empty, bypassed = "[istio-subset-selects-no-pod]", "warning [weights-bypassed]"
	const rule = "{kind: DestinationRule, metadata: {name: web}, spec: {host: web, subsets: [{name: a}, {name: b}, {name: c}]}}"
	bySubset := strings.NewReplacer(
		"Service: {name: web}}", "Service: {name: web}, destinationRule: {name: web, stableSubsetName: a, canarySubsetName: b}}",
		"{host: web-stable}", "{host: web, subset: a}", "{host: web-canary}", "{host: web, subset: b}",
	).Replace(manifest("istio")) + "\n---\n" + rule + "\n---\n" + service("web", "app: 'web'")
	to := func(destination string) []string {
		return []string{further, strings.Replace(routers["istio"].path, "other", destination, 1)}
	}
	routertest.RunChecks(t, bySubset, cases{
		"the host is the stableService":    {Edits: []string{"stableService: web-stable", "stableService: web"}, Want: "refusal " + empty},
		"the host is the canaryService":    {Edits: []string{"canaryService: web-canary", "canaryService: web"}, Want: "refusal " + empty},
		"the host selects one revision":    {Edits: []string{"app: 'web'", pinned}, Want: "refusal " + empty},
		"the host selects only the canary": {Edits: []string{"app: 'web'", "role: canary"}, Want: "refusal " + empty},
		"the host has a new label":         {Edits: []string{"app: 'web'", "tier: front"}, Want: "warning " + empty},
		"stable's subset has a new label":  {Edits: []string{"{name: a}", "{name: a, labels: {tier: front}}"}, Want: "warning " + empty},
		"a route with no subset":           {Edits: to("web"), Want: bypassed},
		"a route to a subset of all pods":  {Edits: to("web, subset: c"), Want: bypassed},
		"a route to a subset of others":    {Edits: append(to("web, subset: c"), "{name: c}", "{name: c, labels: {v: legacy}}")},
		"a route to stable's subset":       {Edits: to("web, subset: a")},
		"a route to the canary's subset":   {Edits: to("web, subset: b")},
	})
	own := []string{"{host: web-canary}", "{host: web-canary, subset: c}"}
	ofCanary := strings.Replace(rule, "host: web", "host: web-canary", 1)
	routertest.RunChecks(t, manifest("istio"), cases{
		"a subset of the canary's Service": {Edits: own, More: ofCanary},
		"that subset is not defined":       {Edits: own, More: rule, Want: "warning " + empty},
		"that subset selects other pods": {
			Edits: own, More: strings.Replace(ofCanary, "{name: c}", "{name: c, labels: {v: x}}", 1), Want: "refusal " + empty,
		},
	})
}

func TestNoRouterIsOpenWhereAnotherIsRestricted(t *testing.T) {
	const differs = "warning [access-differs]"
	on := func(class, annotation string) []string {
		return []string{class + ": x", class + ".ingress.kubernetes.io/" + annotation}
	}
	filter := func(kind string) []string {
		return []string{"{backendRefs", "{filters: [{type: " + kind + "}], backendRefs"}
	}
	policy := func(kind, target string) string {
		return "{apiVersion: example.com/v1, kind: " + kind + ", metadata: {name: p}, spec: {targetRefs: [" + target + "]}}"
	}
	login := on("nginx", "auth-url: 'https://login.test'")
	and := func(edits ...string) []string { return slices.Concat(login, edits) }
	routertest.RunChecks(t, manifest("nginx", "gateway"), cases{
		"a login":                   {Edits: login, Want: differs},
		"a password":                {Edits: on("nginx", "auth-type: basic"), Want: differs},
		"a client certificate":      {Edits: on("nginx", "auth-tls-secret: shop/ca"), Want: differs},
		"some addresses":            {Edits: on("nginx", "allowlist-source-range: 10.0.0.0/8"), Want: differs},
		"all addresses":             {Edits: on("nginx", "whitelist-source-range: 0.0.0.0/0")},
		"a wildcard host":           {Edits: and("[www.test]", "['*.test']"), Want: differs},
		"another host":              {Edits: and("[www.test]", "[api.test]")},
		"another path":              {Edits: and("{backendRefs", "{matches: [{path: {value: /public}}], backendRefs")},
		"a route in the mesh":       {Edits: and("{name: public}", "{name: web, kind: Service, group: ''}")},
		"a filter of the Gateway's": {Edits: and(filter("ExtensionRef")...)},
		"a login on both":           {Edits: and(filter("ExternalAuth")...)},
		"a login only on the route": {Edits: filter("ExternalAuth"), Want: differs},
		"a policy on the route":     {Edits: login, More: policy("SecurityPolicy", "{kind: HTTPRoute, name: web}")},
		"a policy on the Gateway":   {Edits: login, More: policy("AuthorizationPolicy", "{kind: Gateway, name: public}")},
		"a policy on another route": {Edits: login, More: policy("SecurityPolicy", "{kind: HTTPRoute, name: api}"), Want: differs},
	})
	routertest.RunChecks(t, manifest("nginx", "alb"), cases{
		"a login on NGINX": {Edits: login, Want: differs},
		"addresses on ALB": {Edits: on("alb", "inbound-cidrs: 10.0.0.0/8"), Want: differs},
		"a login on both":  {Edits: and(on("alb", "auth-type: oidc")...)},
		"no login on ALB":  {Edits: and(on("alb", "auth-type: none")...), Want: differs},
		"a security group": {Edits: and(on("alb", "security-groups: office")...)},
	})
	routertest.RunChecks(t, manifest("nginx", "istio"), cases{
		"a login on NGINX":       {Edits: login, Want: differs},
		"an AuthorizationPolicy": {Edits: login, More: policy("AuthorizationPolicy", "")},
		"only sidecars":          {Edits: and("gateways: [public]", "gateways: [mesh]")},
	})
}
