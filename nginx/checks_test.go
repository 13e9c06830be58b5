package nginx_test

import (
	"fmt"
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

func TestChecks(t *testing.T) {
	const class = "{kind: IngressClass, metadata: {name: %s}, spec: {controller: %s}}"
	const header = "{setHeaderRoute: {name: beta, match: [{headerName: x-user, headerValue: {exact: beta}}]}}"
	emptied := []string{"{pause: {}}", "{pause: {}}, {setWeight: 100}", "      steps:", "      dynamicStableScale: true\n      steps:"}
	static := func(pairs string) []string {
		return []string{"{nginx: {", "{nginx: {additionalIngressAnnotations: {" + pairs + "}, "}
	}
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
			Edits: emptied, More: fmt.Sprintf(class, "nginx", "higress.io/higress-controller"),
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
			Edits: []string{"annotations: {", "annotations: {" + persistent, "{pause: {}}", header}, Want: "warning [nginx-affinity-header]",
		},
		"a header route without affinity": {Edits: []string{"{pause: {}}", header}},
		"TLS passthrough": {Edits: []string{"annotations: {", "annotations: {" + prefix + `ssl-passthrough: "True"`},
			Want: "warning [nginx-not-proxied]"},
		"no TLS passthrough": {Edits: []string{"annotations: {", "annotations: {" + prefix + `ssl-passthrough: "false"`}},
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
