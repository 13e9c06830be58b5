package traefik_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/routertest"
)

func TestChecks(t *testing.T) {
	const refused = "refusal [traefik-sibling-route]"
	sibling := func(entryPoints, match string, priority int) string {
		return fmt.Sprintf("{kind: IngressRoute, metadata: {name: other, namespace: ops}, "+
			"spec: {entryPoints: [%s], routes: [{match: %q, priority: %d}]}}", entryPoints, match, priority)
	}
	const api = "Host(`shop.test`) && PathPrefix(`/api`)"
	onAPI := []string{base, api}
	ingress := func(class, annotation, path string) string {
		return fmt.Sprintf("{kind: Ingress, metadata: {name: other, namespace: ops, annotations: {traefik.ingress.kubernetes.io/%s}}, "+
			"spec: {ingressClassName: %q, rules: [{host: shop.test, http: {paths: [{path: %s, pathType: Prefix}]}}]}}", annotation, class, path)
	}
	const secure, publicClass = "router.tls: 'true'", "\n---\n{kind: IngressClass, metadata: {name: public}, spec: {controller: %s}}"
	routertest.RunChecks(t, clean, map[string]routertest.CheckCase{
		"an Ingress one above":              {Edits: onAPI, More: ingress("traefik", secure, "/api/"), Want: refused},
		"an Ingress two above":              {Edits: onAPI, More: ingress("traefik", secure, "/api/a")},
		"an Ingress for another path":       {Edits: onAPI, More: ingress("traefik", secure, "/app/")},
		"an Ingress with no class":          {Edits: onAPI, More: ingress("", secure, "/api/"), Want: refused},
		"an Ingress of another class":       {Edits: onAPI, More: ingress("nginx", secure, "/api/")},
		"an Ingress on another entry point": {Edits: onAPI, More: ingress("traefik", "router.entrypoints: 'admin, ops'", "/api/")},
		"an Ingress on both entry points":   {Edits: onAPI, More: ingress("traefik", "router.entrypoints: 'admin, web'", "/api/"), Want: refused},
		"an Ingress with a priority":        {More: ingress("traefik", fmt.Sprintf("router.priority: '%d'", len(base)+1), "/api"), Want: refused},
		"an Ingress whose class names Traefik": {
			Edits: onAPI, More: ingress("public", secure, "/api/") + fmt.Sprintf(publicClass, "traefik.io/ingress-controller"), Want: refused,
		},
		"an Ingress whose class may not be read": {Edits: onAPI, More: ingress("public", secure, "/api/"), Forbidden: "IngressClass"},

		"a longer match":             {More: sibling("", api, 0)},
		"one priority above":         {More: sibling("", api, len(base)+1), Want: refused},
		"the same priority":          {More: sibling("web", api, len(base)), Want: refused},
		"two above":                  {More: sibling("", api, len(base)+2)},
		"another entry point":        {More: sibling("admin", api, len(base)+1)},
		"another host of its length": {More: sibling("", "Host(`cart.test`)", 0)},
		"its host in capitals":       {More: sibling("", "Host(`SHOP.test`)", 0), Want: refused},
		"one of two hosts":           {More: sibling("", "Host(`a`) || Host(`shop.test`)", len(base)), Want: refused},
		"a pattern":                  {More: sibling("", "HostRegexp(`.+`)", len(base)), Want: refused},
		"a negation":                 {More: sibling("", "!Host(`cart.test`)", 0), Want: refused},
		"another path":               {Edits: onAPI, More: sibling("", strings.Replace(api, "api", "app", 1), 0)},
		"a path below":               {Edits: onAPI, More: sibling("", strings.Replace(api, "api", "api/", 1), 0), Want: refused},
		"a route of its own object": {
			Edits: []string{"  routes:\n", "  routes:\n  - {match: \"PathPrefix(`/api`)\"}\n"}, Want: refused,
		},
		"above a base at -1, whose copy cannot have 0": {
			Edits: []string{base + `",`, base + `", priority: -1,`}, More: sibling("", api, 1), Want: refused,
		},
		"weights alone, with no right to IngressRoutes": {
			Forbidden: "IngressRoute", Edits: []string{", ingressRoute: web", "", "Index: 1", "Index: 0"},
		},
		"an experiment without stable's container port": {
			Edits: []string{"{setWeight: 20}", "{experiment: {templates: [{name: baseline, weight: 10}]}}", "Index: 1", "Index: 0"},
			More: "{kind: Service, metadata: {name: web-stable}, spec: {ports: [{name: http, port: 80, targetPort: 8080}]}}\n---\n" +
				"{kind: Service, metadata: {name: baseline}, spec: {ports: [{name: http, port: 9090, targetPort: 9090}]}}",
			Want: "warning [traefik-experiment-port]",
		},
		"a canary without the port's name": {
			Edits: []string{"port: 80", "port: http"},
			More: "{kind: Service, metadata: {name: web-stable}, spec: {ports: [{name: http, port: 80}]}}\n---\n" +
				"{kind: Service, metadata: {name: web-canary}, spec: {ports: [{port: 80}]}}",
			Want: "refusal [traefik-service-port]",
		},
		"a canary without the port": {
			More: "{kind: Service, metadata: {name: web-canary}, spec: {ports: [{port: 81}]}}", Want: "refusal [traefik-service-port]",
		},
	})
}
