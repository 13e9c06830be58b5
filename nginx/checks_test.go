package nginx_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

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
        plugins: {lanekeeper/router: {nginx: {stableIngress: web}}}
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
kind: Ingress
metadata: {name: web, annotations: {}}
spec:
  ingressClassName: nginx
  rules: [{host: web.test, http: {paths: [{path: /, backend: {service: {name: web-stable, port: {number: 80}}}}]}}]`

func other(annotations, class, host, service string) string {
	return fmt.Sprintf(`{kind: Ingress, metadata: {name: other, annotations: {%s}}, spec: {ingressClassName: %s,
  rules: [{host: %s, http: {paths: [{path: /, backend: {service: {name: %s, port: {number: 80}}}}]}}]}}`, annotations, class, host, service)
}

const (
	class      = "{kind: IngressClass, metadata: {name: %s}, spec: {controller: %s}}"
	headerStep = "{setHeaderRoute: {name: beta, match: [{headerName: x-user, headerValue: {exact: beta}}]}}"
)

var emptied = []string{"{pause: {}}", "{pause: {}}, {setWeight: 100}", "      steps:", "      dynamicStableScale: true\n      steps:"}

func static(pairs string) []string {
	return []string{"{nginx: {", "{nginx: {additionalIngressAnnotations: {" + pairs + "}, "}
}

func TestChecks(t *testing.T) {
	stored := strings.NewReplacer("name: other,", `name: other, creationTimestamp: "2026-01-01T00:00:00Z",`).Replace
	routertest.RunChecks(t, clean, map[string]routertest.CheckCase{
		"the class alb":                 {Edits: []string{"Name: nginx", "Name: alb"}, Want: "refusal [nginx-other-controller]"},
		"ingress-nginx under that name": {Edits: []string{"Name: nginx", "Name: alb"}, More: fmt.Sprintf(class, "alb", "k8s.io/ingress-nginx")},
		"the class traefik":             {Edits: []string{"Name: nginx", "Name: traefik"}, Want: "refusal [nginx-other-controller]"},
		"a second ingress-nginx":        {More: fmt.Sprintf(class, "nginx", "k8s.io/internal-ingress-nginx")},
		"F5's controller": {More: fmt.Sprintf(class, "nginx", "nginx.org/ingress-controller"),
			Want: "refusal [nginx-other-controller]"},
		"a canary without the port":       {Edits: []string{"[{port: 80,", "[{port: 81,"}, Want: "refusal [nginx-canary-port]"},
		"a port by its targetPort":        {Edits: []string{"number: 80", "number: 8080"}},
		"a preview host":                  {More: other("", "nginx", "preview.test", "web-canary"), Want: "warning [nginx-shared-backend]"},
		"a preview host of another class": {More: other("", "office", "preview.test", "web-canary")},
		"a second canary": {More: other(prefix+`canary: "true"`, "nginx", "web.test", "beta"),
			Want: "warning [nginx-shared-backend]"},
		"dynamicStableScale": {
			Edits: []string{"      steps:", "      dynamicStableScale: true\n      steps:"}, Want: "warning [nginx-dynamic-stable-scale]",
		},
		"dynamicStableScale, and a later step with the full weight": {Edits: emptied, Want: "refusal [nginx-dynamic-stable-scale]"},
		"the same under a class that may not be read": {
			Edits: emptied, Forbidden: "IngressClass", Want: "refusal [nginx-dynamic-stable-scale]",
		},
		"the same on another product": {
			Edits: emptied, More: fmt.Sprintf(class, "nginx", "example.com/ingress"),
			Want: "warning [nginx-dynamic-stable-scale] warning [nginx-other-controller]",
		},
		"the full weight alone":        {Edits: emptied[:2]},
		"a class that may not be read": {Forbidden: "IngressClass", Want: "warning [nginx-other-controller]"},
		"an older preview host":        {More: stored(other("", "nginx", "preview.test", "web-canary")), Want: "refusal [nginx-shared-backend]"},
		"an older second canary": {
			More: stored(other(prefix+`canary: "true"`, "nginx", "web.test", "beta")), Want: "refusal [nginx-shared-backend]",
		},
		"a redirect": {Edits: []string{"annotations: {", "annotations: {" + prefix + "permanent-redirect: 'https://new.test'"},
			Want: "refusal [nginx-not-proxied]"},
		"a Service that selects no pod": {
			Edits: []string{"{ports: [{port: 80,", "{selector: {app: wbe}, ports: [{port: 80,"}, Want: "refusal [service-selects-no-pod]",
		},
		"a static header with an underscore": {Edits: static("canary-by-header: x_lane"), Want: "warning [nginx-header-underscore]"},
		"a static value with an @": {
			Edits: static("canary-by-header: x-user, canary-by-header-value: a@b.test"), Want: "warning [nginx-annotation-value]",
		},
		"a static cookie with an =":  {Edits: static("canary-by-cookie: a=b"), Want: "warning [nginx-annotation-value]"},
		"a static pattern with an @": {Edits: static("canary-by-header: x-user, canary-by-header-pattern: a@b, canary-by-cookie: a_b")},
		"balanced affinity":          {Edits: []string{"annotations: {", "annotations: {" + cookie}, Want: "warning [nginx-affinity-mode]"},
		"persistent affinity":        {Edits: []string{"annotations: {", "annotations: {" + persistent}},
		"balanced affinity that never pins to the canary": {Edits: []string{
			"annotations: {", "annotations: {" + cookie, "{nginx: {", "{nginx: {additionalIngressAnnotations: {" + behavior + ": legacy}, ",
		}},
		"a header route with affinity": {
			Edits: []string{"annotations: {", "annotations: {" + persistent, "{pause: {}}", headerStep}, Want: "warning [nginx-affinity-header]",
		},
		"a header route without affinity": {Edits: []string{"{pause: {}}", headerStep}},
		"TLS passthrough": {Edits: []string{"annotations: {", "annotations: {" + prefix + `ssl-passthrough: "True"`},
			Want: "warning [nginx-not-proxied]"},
		"no TLS passthrough": {Edits: []string{"annotations: {", "annotations: {" + prefix + `ssl-passthrough: "false"`}},
	})
}

func TestChecksOnTraefik(t *testing.T) {
	const refused = "refusal [nginx-sibling-path]"
	and := slices.Concat[[]string]
	statusBy := func(manager string) []string {
		return []string{"web, annotations:", "web, managedFields: [{manager: " + manager + ", subresource: status}], annotations:"}
	}
	header := []string{"{pause: {}}", headerStep}
	traefik := statusBy("traefik")
	onTraefik, named := and(header, traefik), and(header, []string{"Name: nginx", "Name: nginx-traefik"})
	sibling := func(path string, edits ...string) string {
		return strings.NewReplacer(append(edits, "path: /,", "path: '"+path+"',")...).Replace(other("", "nginx", "web.test", "api"))
	}
	rewrites := []string{"annotations: {}", "annotations: {" + prefix + "rewrite-target: /$2}"}
	routertest.RunChecks(t, clean, map[string]routertest.CheckCase{
		"a short sibling":            {Edits: onTraefik, More: sibling("/api"), Want: refused},
		"the longest that is taken":  {Edits: onTraefik, More: sibling("/12345678"), Want: refused},
		"one character more":         {Edits: onTraefik, More: sibling("/123456789")},
		"in another namespace":       {Edits: onTraefik, More: sibling("/api", "name: other", "name: other, namespace: ops"), Want: refused},
		"another Ingress for stable": {Edits: onTraefik, More: sibling("/admin", "name: api", "name: web-stable"), Want: refused},
		"a path with its own canary": {
			Edits: and(onTraefik, []string{"paths: [", "paths: [{path: /a, backend: {service: {name: web-stable, port: {number: 80}}}}, "}),
		},
		"another host":           {Edits: onTraefik, More: sibling("/api", "web.test", "api.test")},
		"a base for every host":  {Edits: and(onTraefik, []string{"host: web.test, ", ""}), More: sibling("/"), Want: refused},
		"another class":          {Edits: onTraefik, More: sibling("/api", "Name: nginx", "Name: office")},
		"a path beside the base": {Edits: and(onTraefik, []string{"path: /,", "path: /ap,"}), More: sibling("/api")},
		"a longer regex":         {Edits: onTraefik, More: sibling("/dashboard(/|$)(.*)", rewrites...), Want: refused},
		"a regex beside the base": {
			Edits: and(onTraefik, []string{"path: /,", "path: '/app(/|$)(.*)',"}), More: sibling("/other(/|$)(.*)", rewrites...),
		},
		"a static cookie rule": {Edits: and(traefik, static("canary-by-cookie: beta")), More: sibling("/api"), Want: refused},
		"weights alone":        {Edits: traefik, More: sibling("/api")},
		"no sign of Traefik":   {Edits: header, More: sibling("/api")},
		"by the class's controller": {
			Edits: header, More: sibling("/api") + "\n---\n" + fmt.Sprintf(class, "nginx", "traefik.io/nginx"), Want: refused,
		},
		"by the class's name": {Edits: named, More: sibling("/api", "Name: nginx", "Name: nginx-traefik"), Want: refused},
		"a status by ingress-nginx": {
			Edits: and(named, statusBy("nginx-ingress-controller")), More: sibling("/api", "Name: nginx", "Name: nginx-traefik"),
		},
		// ingress-nginx may still serve its class while Traefik writes the status.
		"dynamicStableScale to 100%": {Edits: and(traefik, emptied), Want: "refusal [nginx-dynamic-stable-scale]"},
		"a preview host": {
			Edits: traefik, More: other("", "nginx", "preview.test", "web-canary"), Want: "warning [nginx-shared-backend]",
		},
		"dynamicStableScale on Traefik's own class": {Edits: emptied, More: fmt.Sprintf(class, "nginx", "traefik.io/nginx")},
	})
}

func TestChecksOnHigress(t *testing.T) {
	const refused = "refusal [nginx-weight-ignored]"
	header, higress := []string{"{pause: {}}", headerStep}, fmt.Sprintf(class, "nginx", "higress.io/higress-controller")
	routertest.RunChecks(t, clean, map[string]routertest.CheckCase{
		"a weight alone":        {More: higress},
		"a header route alone":  {Edits: slices.Concat(header, []string{"setWeight: 20", "setWeight: 0"}), More: higress},
		"both":                  {Edits: header, More: higress, Want: refused},
		"by the class's name":   {Edits: slices.Concat(header, []string{"Name: nginx", "Name: higress"}), Want: refused},
		"a weight and a cookie": {Edits: static("canary-by-cookie: beta"), More: higress, Want: refused},
	})
}

func TestSessionAffinityOnAnotherRouterNeedsTheIngressesOwn(t *testing.T) {
	const route = `
---
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: public}]
  rules: [{backendRefs: [{name: web-stable, port: 80, weight: 100}, {name: web-canary, port: 80, weight: 0}]}]`
	both := strings.NewReplacer("{nginx: {", "{sessionAffinity: {cookieName: lane}, gatewayAPI: {httpRoute: web}, nginx: {",
		"annotations: {}", "annotations: {"+persistent+"}").Replace(clean) + route
	const config = "stableIngress: web"
	onCanary := func(annotation string) string { return config + ", additionalIngressAnnotations: {" + annotation + "}" }
	routertest.RunChecks(t, both, map[string]routertest.CheckCase{
		"no affinity":        {Edits: []string{persistent, ""}, Want: "refusal [nginx-not-sticky]"},
		"a legacy canary":    {Edits: []string{config, onCanary(behavior + ": legacy")}, Want: "refusal [nginx-not-sticky]"},
		"affinity elsewhere": {Edits: []string{persistent, "", config, onCanary(behavior + ": sticky")}, Want: "warning [nginx-not-sticky]"},
		"an own cookie":      {Edits: []string{persistent, "", config, onCanary("canary-by-cookie: beta")}, Want: "warning [nginx-not-sticky]"},
		"the full weight":    {Edits: []string{persistent, "", "setWeight: 20", "setWeight: 100"}},
	})
}
