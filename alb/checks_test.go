package alb_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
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
        plugins: {lanekeeper/router: {alb: {ingress: web}}}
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
  ingressClassName: alb
  rules: [{host: web.test, http: {paths: [
    {path: /, pathType: Prefix, backend: {service: {name: web-stable, port: {name: use-annotation}}}}]}}]`

const (
	pause      = `{pause: {}}`
	header     = `{setHeaderRoute: {name: beta, match: [{headerName: x-user, headerValue: {exact: beta}}]}}`
	experiment = `{experiment: {templates: [{name: trial, weight: 10}]}}`
	prefix     = "alb.ingress.kubernetes.io/"
	cognito    = "auth-type: cognito"
	redirect   = `actions.web-stable: '{"type":"redirect","redirectConfig":{"protocol":"HTTPS","port":"443"}}'`
	weighted   = `actions.web-stable: '{"type":"forward","forwardConfig":{"targetGroups":[` +
		`{"serviceName":"web-stable","servicePort":"80","weight":100},{"serviceName":"web-canary","servicePort":"80","weight":0}]}}'`
)

func onIngress(annotation string) []string {
	return []string{"web, annotations: {", "web, annotations: {" + prefix + annotation + ", "}
}

func onService(name, annotation string) []string {
	return []string{"metadata: {name: " + name, "metadata: {annotations: {" + prefix + annotation + "}, name: " + name}
}

func pingPong(more string) []string {
	return []string{"      steps:", "      pingPong: {pingService: web-canary, pongService: web-stable}\n      " + more + "\n      steps:"}
}

func class(params string) string {
	return `{kind: IngressClass, metadata: {name: alb}, spec: {parameters: {apiGroup: elbv2.k8s.aws, name: p}}}
---
{kind: IngressClassParams, metadata: {name: p}, spec: {` + params + `}}`
}

func binding(label, targetType string) string {
	return fmt.Sprintf(`{kind: TargetGroupBinding, metadata: {name: b, labels: {ingress.k8s.aws/%s}},
  spec: {serviceRef: {name: web-stable}, targetType: %s}}`, label, targetType)
}

func member(namespace, group string, paths int) string {
	path := `{path: /, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}},`
	return fmt.Sprintf(`{kind: Ingress, metadata: {namespace: %s, name: api, annotations: {%sgroup.name: %s}},
  spec: {ingressClassName: alb, rules: [{host: "*.test", http: {paths: [%s]}}]}}`, namespace, prefix, group, strings.Repeat(path, paths))
}

// memberWithServices is a later Ingress of the group shop, which forwards to n Services.
func memberWithServices(n int) string {
	text := member("zoo", "shop", n)
	for i := range n {
		text = strings.Replace(text, "{name: api, port", fmt.Sprintf("{name: api%d, port", i), 1)
	}
	return text
}

// memberWithAction is an Ingress of the group shop, whose one path uses an action named web-stable.
func memberWithAction(namespace, action string) string {
	return strings.NewReplacer("name: api, annotations: {", "name: acting, annotations: {"+prefix+action+", ",
		"{name: api, port: {number: 80}}", "{name: web-stable, port: {name: use-annotation}}").Replace(member(namespace, "shop", 1))
}

func TestAChangeOfWeightsLeavesAListOfIngressesAsItIs(t *testing.T) {
	w := updating(t, onIngress(teamsAction))
	atStep := ingress.Kind.Summarize(w.Objects[ingressKey])
	w.Rollouts[0].Spec.Strategy.Canary.Steps[0].SetWeight = new(int32(5))
	w.MustReconcile(t, w.Rollouts[0])
	expectGroups(t, w, "web-stable 95, web-canary 5")
	if later := ingress.Kind.Summarize(w.Objects[ingressKey]); !resource.Equal(atStep, later) {
		t.Errorf("each step would wake every Rollout of the group: %s became %s", resource.Text(atStep), resource.Text(later))
	}
}

func TestChecks(t *testing.T) {
	type c = routertest.CheckCase
	and := slices.Concat[[]string]
	headerStep, experimentStep := []string{pause, header}, []string{pause, experiment}
	nodePorts := []string{"spec: {ports", "spec: {type: NodePort, ports", "spec: {ports", "spec: {type: NodePort, ports"}
	sticky, dynamic := stickyConfig, []string{"      steps:", "      dynamicStableScale: true\n      steps:"}
	stickyTargets := onService("web-canary", "target-group-attributes: 'a=b, stickiness.enabled = true'")
	grouped := onIngress("group.name: shop")
	otherAction := func(action string) []string {
		path := "paths: [{path: /old, pathType: Exact, backend: {service: {name: old, port: {name: use-annotation}}}},"
		return and(grouped, onIngress("actions.old: '"+action+"'"), []string{"paths: [", path})
	}
	action := func(name string) string { return "{service: {name: " + name + ", port: {name: use-annotation}}}" }
	earlier := func(name, port string) []string {
		return []string{"rules: [", "rules: [{http: {paths: [{path: /b*, backend: {service: {name: " + name + ", port: {" + port + "}}}}]}}, ",
			"{path: /, pathType", "{path: /b, pathType"}
	}
	toHTTPS := onIngress(`actions.secure: '{"Type":"redirect","RedirectConfig":{"Protocol":"HTTPS","Port":"443","Path":"/#{path}"}}'`)
	routertest.RunChecks(t, clean, map[string]c{
		"a Service's login":      {Edits: onService("web-stable", cognito), Want: "refusal [alb-service-auth]"},
		"the Ingress has it too": {Edits: and(onService("web-stable", cognito), onIngress(cognito))},
		"no HTTPS listener":      {Edits: and(onService("web-stable", cognito), onIngress(`listen-ports: '[{"HTTP":80}]'`))},
		"a login that is already ignored": {
			Edits: and(onService("web-stable", cognito), onIngress(weighted)), Want: "warning [alb-service-auth-ignored]",
		},
		"a header rule past the login": {
			Edits: and(headerStep, onIngress(cognito), onService("web-canary", "auth-type: none")), Want: "refusal [alb-service-auth]",
		},
		"sticky targets":                    {Edits: stickyTargets, Want: "refusal [alb-target-stickiness]"},
		"sticky targets in a sticky action": {Edits: and(stickyTargets, sticky)},
		"sticky ping-pong":                  {Edits: and(sticky, pingPong("")), Want: "refusal [alb-ping-pong-stickiness]"},
		"sticky ping-pong whose pods outlast the cookie": {
			Edits: and(sticky, pingPong("scaleDownDelaySeconds: 60")), Want: "warning [alb-ping-pong-stickiness]",
		},
		"stickiness, and a step that empties stable": {
			Edits: and(sticky, dynamic, []string{pause, pause + ", {setWeight: 100}"}), Want: "refusal [alb-dynamic-stable-scale-stickiness]",
		},
		"stickiness with dynamicStableScale": {Edits: and(sticky, dynamic), Want: "warning [alb-dynamic-stable-scale-stickiness]"},
		"dynamicStableScale alone":           {Edits: dynamic},
		"stickiness for an hour":             {Edits: and(sticky, []string{"Seconds: 60", "Seconds: 3600"})},
		"stickiness for a day": {Edits: and(onIngress(teamsAction), []string{`Seconds":60`, `Seconds":86400`}),
			Want: "warning [alb-long-stickiness]"},
		"a ClusterIP canary of instances": {Edits: and(nodePorts[:2], onIngress("target-type: instance")),
			Want: "refusal [alb-instance-targets]"},
		"a class that makes them ip": {Edits: and(nodePorts[:2], onIngress("target-type: instance")), More: class("targetType: ip")},
		"an experiment and a binding of instances": {
			Edits: and(nodePorts, experimentStep), More: binding("stack-name: web", "instance"), Want: "refusal [alb-instance-targets]",
		},
		"an experiment and a binding of addresses": {Edits: and(nodePorts, experimentStep), More: binding("stack-name: web", "ip")},
		"an experiment and no sign of the type":    {Edits: and(nodePorts, experimentStep), Want: "warning [alb-default-target-type]"},
		"an experiment without the container port": {
			Edits: experimentStep, Want: "warning [alb-experiment-port]",
			More: "{kind: Service, metadata: {name: trial}, spec: {ports: [{port: 9090}]}}",
		},
		"a health check on one Service": {Edits: onService("web-stable", "healthcheck-path: /up"), Want: "warning [alb-services-differ]"},
		"too many wildcards": {
			Edits: and(headerStep, []string{"path: /, pathType: Prefix", "path: '/*/*/*/*/*/?'"}), Want: "refusal [alb-rule-limits]",
		},
		"too many values": {
			Edits: onIngress(`conditions.web-stable: '[{"field":"host-header","hostHeaderConfig":{"values":["a","b","c","d"]}}]'`),
			Want:  "refusal [alb-path-limits]",
		},
		"100 rules in the group": {Edits: and(headerStep, grouped), More: member("zoo", "shop", 98)},
		"101 rules in the group": {Edits: and(headerStep, grouped), More: member("zoo", "shop", 99),
			Want: "warning [alb-rule-count]"},
		"100 target groups":                {Edits: grouped, More: memberWithServices(98)},
		"101 target groups":                {Edits: grouped, More: memberWithServices(99), Want: "refusal [alb-target-group-count]"},
		"100 target groups and a redirect": {Edits: otherAction(`{"type":"redirect"}`), More: memberWithServices(98)},
		"101 with that of another action": {
			Edits: otherAction(`{"type":"forward","forwardConfig":{"targetGroups":[{"targetGroupARN":"arn:old","weight":1}]}}`),
			More:  memberWithServices(98), Want: "refusal [alb-target-group-count]",
		},
		"101 with that of another member's action": {
			Edits: grouped, More: memberWithServices(98) + "\n---\n" + memberWithAction("zoo", weighted), Want: "refusal [alb-target-group-count]",
		},
		"100 and another member's redirect": {
			Edits: grouped, More: memberWithServices(98) + "\n---\n" + memberWithAction("zoo", redirect),
		},
		"an earlier member's action": {
			Edits: grouped, More: memberWithAction("api", weighted), Want: "refusal [alb-shadowed-path]",
		},
		"an earlier member's redirect to HTTPS":     {Edits: grouped, More: memberWithAction("api", redirect)},
		"101 target groups, of which none is added": {Edits: and(grouped, onIngress(weighted)), More: memberWithServices(99)},

		"an earlier member":                    {Edits: grouped, More: member("api", "shop", 1), Want: "refusal [alb-shadowed-path]"},
		"a member that group.order puts later": {Edits: and(grouped, onIngress("group.order: '-1'")), More: member("api", "shop", 1)},
		"another group":                        {Edits: grouped, More: member("api", "other", 1)},
		"a class that joins both": {
			Edits: grouped, More: member("api", "other", 1) + "\n---\n" + class("group: {name: all}"), Want: "refusal [alb-shadowed-path]",
		},
		"an earlier rule": {
			Edits: []string{"rules: [", "rules: [{http: {paths: [{path: '/*', backend: {service: {name: api}}}]}}, "},
			Want:  "refusal [alb-shadowed-path]",
		},
		"an earlier rule that leaves another path": {
			Edits: and(earlier("api", "number: 80"), []string{"paths: [\n", "paths: [{path: /a, backend: " + action("web-stable") + "},\n"}),
			Want:  "warning [alb-shadowed-path]",
		},
		"an earlier path to the stable Service itself": {Edits: earlier("web-stable", "number: 80"), Want: "refusal [alb-shadowed-path]"},
		"an earlier fixed response": {
			Edits: and(earlier("stop", "name: use-annotation"), onIngress(`actions.stop: '{"type":"fixed-response"}'`)),
			Want:  "refusal [alb-shadowed-path]",
		},
		"an earlier redirect": {
			Edits: and(earlier("https", "name: use-annotation"),
				onIngress(`actions.https: '{"Type":"redirect","RedirectConfig":{"Host":"new.test"}}'`)),
			Want: "refusal [alb-shadowed-path]",
		},
		"a redirect to HTTPS under any name": {Edits: and(earlier("secure", "name: use-annotation"), toHTTPS)},
		"a redirect to HTTPS with no such listener": {
			Edits: and(earlier("secure", "name: use-annotation"), toHTTPS, onIngress(`listen-ports: '[{"HTTP":80}]'`)),
			Want:  "refusal [alb-shadowed-path]",
		},
		"a redirect to another path under the usual name": {
			Edits: and(earlier("ssl-redirect", "name: use-annotation"),
				onIngress(`actions.ssl-redirect: '{"type":"redirect","redirectConfig":{"protocol":"HTTPS","path":"/new"}}'`)),
			Want: "refusal [alb-shadowed-path]",
		},
		"an earlier action that is missing":     {Edits: earlier("other", "name: use-annotation"), Want: "refusal [alb-shadowed-path]"},
		"an earlier member on another listener": {Edits: and(grouped, onIngress("certificate-arn: arn")), More: member("api", "shop", 1)},
		"a class that may not be read": {Forbidden: "IngressClass",
			Want: "warning [alb-other-controller] warning [alb-shadowed-path] warning [alb-target-group-count]"},
		"a class of Traefik": {
			More: "{kind: IngressClass, metadata: {name: alb}, spec: {controller: traefik.io/ingress-controller}}",
			Want: "refusal [alb-other-controller]",
		},
		"a class of an unknown controller": {
			More: "{kind: IngressClass, metadata: {name: alb}, spec: {controller: example.com/ingress}}", Want: "warning [alb-other-controller]",
		},
		"an earlier path that sorts later": {Edits: []string{"paths: [", "paths: [{path: '/*', backend: {service: {name: api}}},"}},
	})
}

func TestAHeaderRuleNeverCoversTheDefaultBackendOfAGroupThatAClassNames(t *testing.T) {
	text, _, _ := strings.Cut(strings.Replace(clean, pause, header, 1), "  rules:")
	text += "  defaultBackend: {service: {name: web-stable, port: {name: use-annotation}}}\n---\n"
	for evidence, refused := range map[string]bool{
		class("group: {name: all}"): true, binding("stack: all", "ip"): true, binding("stack-name: web", "ip"): false,
	} {
		w := routertest.Parse(t, text+evidence)
		if _, _, errs := w.Reconcile(t, w.Rollouts[0]); strings.Contains(fmt.Sprint(errs), "members of group all") != refused {
			t.Errorf("with %s, the errors are %v", evidence, errs)
		}
	}
}

func TestARegexThatEndsInAQuoteIsWrappedIntoAValidOne(t *testing.T) {
	w := routertest.Parse(t, strings.Replace(clean, pause, strings.Replace(header, "exact: beta", `regex: '\Qa.b'`, 1), 1))
	w.MustReconcile(t, w.Rollouts[0])
	if got := resource.Annotation(w.Objects["Ingress shop/web"], prefix+"conditions.beta"); !strings.Contains(got, `"^(a\\.b)$"`) {
		t.Errorf("the conditions are %s", got)
	}
}

func TestSessionAffinityOnAnotherRouterNeedsTheActionsOwn(t *testing.T) {
	const (
		sticky = ", stickinessConfig: {enabled: true, durationSeconds: 60}"
		mesh   = `
---
kind: VirtualService
metadata: {name: web}
spec:
  hosts: [web]
  http: [{name: main, route: [{destination: {host: web-stable}, weight: 100}, {destination: {host: web-canary}, weight: 0}]}]`
	)
	both := strings.Replace(clean, "{alb: {ingress: web",
		"{sessionAffinity: {cookieName: lane}, istio: {virtualService: {name: web}}, alb: {ingress: web"+sticky, 1) + mesh
	own := "annotations: {" + prefix +
		strings.Replace(weighted, "]}}", `],"targetGroupStickinessConfig":{"enabled":true,"durationSeconds":60}}}`, 1) + "}"
	routertest.RunChecks(t, both, map[string]routertest.CheckCase{
		"no stickiness":    {Edits: []string{sticky, ""}, Want: "refusal [alb-not-sticky]"},
		"the action's own": {Edits: []string{sticky, "", "annotations: {}", own}},
		"turned off":       {Edits: []string{"enabled: true", "enabled: false", "annotations: {}", own}, Want: "refusal [alb-not-sticky]"},
	})
}
