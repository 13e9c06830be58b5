package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// realALB is a namespace under the real load balancer controller, whose plugin verifies weights in moto.
type realALB struct {
	*harness.Namespace
	moto *conformance.Moto
	lbc  *harness.Process
}

func startRealALB(t *testing.T) realALB {
	t.Helper()
	t.Parallel()
	moto := conformance.StartMoto(t, cluster)
	ns := cluster.StartController(t, harness.ControllerOptions{Env: moto.Env()}).Namespace(t)
	return realALB{ns, moto, conformance.StartLBC(t, cluster, ns, moto)}
}

// awaitRules waits until the load balancer of an Ingress has exactly these rules, in this order.
func (alb realALB) awaitRules(ingress string, want ...string) {
	alb.Await("the rules of "+ingress, func() error {
		lb, err := alb.moto.LoadBalancer(alb.Namespace, ingress)
		if err != nil {
			return err
		}
		return harness.Equal("\n"+strings.Join(lb.Rules, "\n"), "\n"+strings.Join(want, "\n"))
	})
}

// realIngressYAML takes the entries of two YAML maps. In spec, ACTION is the backend of the action web-stable.
func realIngressYAML(name, annotations, spec string) string {
	return fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %s, annotations: {%s}}
spec: {ingressClassName: %s, %s}`,
		name, annotations, conformance.LBCClass, strings.ReplaceAll(spec, "ACTION",
			`{service: {name: web-stable, port: {name: use-annotation}}}`))
}

func weighted(conditions, ingress string, stable, canary int) string {
	return fmt.Sprintf("%s -> %[2]s-web-canary:%[4]d %[2]s-web-stable:%[3]d", conditions, ingress, stable, canary)
}

func TestRealLBCDeploysWeightsThatThePluginThenVerifies(t *testing.T) {
	alb := startRealALB(t)
	rule := func(host, pathType, path string) string {
		return fmt.Sprintf(`rules: [{host: %q, http: {paths: [{path: %q, pathType: %s, backend: ACTION}]}}]`, host, path, pathType)
	}
	// One recognised rule verifies an action, so each shape has an Ingress of its own. They share a load balancer.
	shapes := []struct{ ingress, annotations, spec, conditions string }{
		{"root", "", rule("root.test", "Prefix", "/"), "host=root.test path=/*"},
		{"prefix", "", rule("prefix.test", "Prefix", "/a"), "host=prefix.test path=/a,/a/*"},
		{"exact", "", rule("", "Exact", "/a/"), "path=/a/"},
		{"regex", `alb.ingress.kubernetes.io/use-regex-path-match: "True"`, rule("", "ImplementationSpecific", "/^/v[0-9]"),
			"path~^/v[0-9]"},
		{
			"joined", `alb.ingress.kubernetes.io/conditions.web-stable: '[
  {"field": "host-header", "hostHeaderConfig": {"values": ["also.test"]}},
  {"field": "path-pattern", "pathPatternConfig": {"values": ["/also"]}}]'`,
			rule("joined.test", "ImplementationSpecific", "/b*"), "host=also.test,joined.test path=/also,/b*",
		},
		{
			"narrowed", `alb.ingress.kubernetes.io/conditions.web-stable: '[
  {"field": "http-header", "httpHeaderConfig": {"httpHeaderName": "X-Team", "values": ["shop"]}},
  {"field": "http-request-method", "httpRequestMethodConfig": {"values": ["GET"]}},
  {"field": "query-string", "queryStringConfig": {"values": [{"key": "v", "value": "2"}]}},
  {"field": "source-ip", "sourceIpConfig": {"values": ["10.0.0.0/8"]}}]'`,
			rule("", "ImplementationSpecific", ""), "?v=2 method=GET source=10.0.0.0/8 x-team=shop",
		},
		{"fallback", "", "defaultBackend: ACTION", "default"},
	}
	var names, ingresses []string
	for i, shape := range shapes {
		group := fmt.Sprintf(`alb.ingress.kubernetes.io/group.name: shop, alb.ingress.kubernetes.io/group.order: "%d", `, i)
		names, ingresses = append(names, shape.ingress), append(ingresses,
			realIngressYAML(shape.ingress, group+shape.annotations, shape.spec))
	}
	awaitWeights := func(stable, canary int) {
		var want []string
		for _, shape := range shapes {
			want = append(want, weighted(shape.conditions, shape.ingress, stable, canary))
		}
		alb.awaitRules("root", want...)
	}
	web := alb.Install(harness.App{
		Plugin:  fmt.Sprintf(`alb: {ingresses: [%s], servicePort: 80}`, strings.Join(names, ", ")),
		Routing: `maxTrafficWeight: 1000`,
		Steps:   `[{setWeight: 1}, {pause: {}}]`,
	}, ingresses...)
	awaitWeights(100, 0)

	thaw := alb.lbc.Freeze()
	web.Release("web:v2")
	web.Await("at an unverified weight", func(ro *rolloutsv1.Rollout) bool {
		w := ro.Status.Canary.Weights
		return w.Canary.Weight == 1 && w.Verified != nil && !*w.Verified
	})
	web.Poke()
	expect(t, "step while the load balancer controller stands still", web.Step(), 0)
	thaw()
	web.AwaitPaused(1)
	expect(t, "the controller verified the weight", len(alb.Log("(stepIdx: 0) 1 verified")) > 0, true)
	awaitWeights(999, 1)

	alb.Await("moto's ARNs in the status", func() error {
		lb, err := alb.moto.LoadBalancer(alb.Namespace, "root")
		var got, want [][4]string
		for _, name := range names {
			want = append(want, [4]string{name, lb.ARN, lb.TargetGroups[name+"-web-stable"], lb.TargetGroups[name+"-web-canary"]})
		}
		status := web.Get().Status
		for _, s := range status.ALBs {
			got = append(got, [4]string{s.Ingress, s.LoadBalancer.ARN, s.StableTargetGroup.ARN, s.CanaryTargetGroup.ARN})
		}
		if err := errors.Join(err, harness.Equal(got, want)); err != nil {
			return err
		}
		return harness.Equal(status.ALB, &status.ALBs[len(names)-1])
	})

	web.Abort()
	web.AwaitAborted()
	awaitWeights(100, 0)
}

func TestRealLBCPutsAHeaderRuleRightBeforeItsBase(t *testing.T) {
	alb := startRealALB(t)
	routes := []struct{ match, condition string }{
		{`{headerName: X-User, headerValue: {exact: beta}}`, "x-user=beta"},
		{`{headerName: X-User, headerValue: {prefix: qa-}}`, "x-user=qa-*"},
		{`{headerName: X-User, headerValue: {regex: "id-[0-9]{1,3}"}}`, "x-user~^(id-[0-9]{1,3})$"},
		{`{headerName: X-User, headerValue: {exact: red}}, {headerName: x-user, headerValue: {exact: blue}}`, "x-user=blue,red"},
	}
	var steps []string
	for i, route := range routes {
		steps = append(steps,
			fmt.Sprintf(`{setHeaderRoute: {name: beta, match: [%s]}}, {setWeight: %d}, {pause: {}}`, route.match, 10*(i+1)))
	}
	web := alb.Install(harness.App{
		Plugin:  `alb: {ingress: web, servicePort: 80}`,
		Routing: `managedRoutes: [{name: beta}]`,
		Steps:   "[{setWeight: 5}, " + strings.Join(steps, ", ") + "]",
	}, harness.ServiceYAML("api", "api"), realIngressYAML("web",
		`alb.ingress.kubernetes.io/conditions.web-stable: '[{"field": "source-ip", "sourceIpConfig": {"values": ["10.0.0.0/8"]}}]'`,
		`rules: [{host: web.test, http: {paths: [
  {path: /, pathType: Prefix, backend: ACTION},
  {path: /api, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}},
  {path: /api/page, pathType: Exact, backend: ACTION}]}}]`))
	const (
		page = "host=web.test path=/api/page source=10.0.0.0/8"
		api  = "host=web.test path=/api,/api/* -> web-api"
		root = "host=web.test path=/* source=10.0.0.0/8"
	)
	atRest := []string{weighted(page, "web", 100, 0), api, weighted(root, "web", 100, 0)}
	alb.awaitRules("web", atRest...)

	web.Release("web:v2")
	for i, route := range routes {
		if i > 0 {
			web.Promote()
		}
		web.AwaitPaused(3*i + 3)
		weight, headerRule := 10*(i+1), " "+route.condition+" -> web-web-canary"
		alb.awaitRules("web", page+headerRule, weighted(page, "web", 100-weight, weight), api, root+headerRule,
			weighted(root, "web", 100-weight, weight))
	}

	web.Abort()
	web.AwaitAborted()
	alb.awaitRules("web", atRest...)
}
