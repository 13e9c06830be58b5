package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// Each test here sees a check refuse a write. It then turns the check off, so that the real load balancer controller shows the harm.

const (
	albPrefix = "alb.ingress.kubernetes.io/"
	rootPath  = `rules: [{http: {paths: [{path: /, pathType: Prefix, backend: ACTION}]}}]`
	lone      = albPrefix + `actions.web-stable: '{"type": "forward",
  "forwardConfig": {"targetGroups": [{"serviceName": "web-stable", "servicePort": "80"}]}}', `
)

// startUnrouted deploys an Ingress with the stable Service alone. route then hands it to the plugin.
func (alb realALB) startUnrouted(annotations, stablePatch string) (web *harness.Rollout, route func(ignored string)) {
	web = alb.Install(harness.App{Canary: "trafficRouting: null"})
	alb.Patch(harness.Service, "web-stable", stablePatch)
	alb.Apply(realIngressYAML("web", lone+annotations, rootPath))
	return web, func(ignored string) {
		alb.Patch(harness.RolloutKind, "web", fmt.Sprintf(`spec: {strategy: {canary: {trafficRouting: {plugins: {%s: {
  alb: {ingress: web}, ignoreChecks: [%s]}}}}}}`, harness.PluginName, ignored))
	}
}

func TestRealLBCDropsTheLoginOfAServiceFromAWeightedAction(t *testing.T) {
	alb := startRealALB(t)
	web, route := alb.startUnrouted(albPrefix+`certificate-arn: "arn:aws:acm:us-east-1:123456789012:certificate/web"`,
		`metadata: {annotations: {`+albPrefix+`auth-type: cognito, `+albPrefix+
			`auth-idp-cognito: '{"userPoolARN": "arn", "userPoolClientID": "id", "userPoolDomain": "shop"}'}}`)
	alb.awaitRules("web", "path=/* -> authenticate-cognito web-web-stable")
	route("")
	web.AwaitRoutingError("[alb-service-auth]")
	route("alb-service-auth")
	alb.awaitRules("web", weighted("path=/*", "web", 100, 0))
}

func TestRealLBCFailsOnAClusterIPServiceAmongInstanceTargets(t *testing.T) {
	alb := startRealALB(t)
	web, route := alb.startUnrouted(albPrefix+"target-type: instance", `spec: {type: NodePort}`)
	alb.awaitRules("web", "path=/* -> web-web-stable")
	route("")
	web.AwaitRoutingError("[alb-instance-targets]")
	route("alb-instance-targets")
	alb.lbc.AwaitLine("Reconciler error", "port is empty")
}

func TestRealLBCJoinsTheGroupOfAClassAndItsEarlierMemberComesFirst(t *testing.T) {
	alb := startRealALB(t)
	alb.Apply(fmt.Sprintf(`
{apiVersion: elbv2.k8s.aws/v1beta1, kind: IngressClassParams, metadata: {name: %[1]s}, spec: {group: {name: all}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: %[1]s}
spec: {controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: %[1]s}}`, alb.Name))
	ofClass := strings.NewReplacer(conformance.LBCClass, alb.Name).Replace
	web := alb.Install(harness.App{Plugin: `alb: {ingress: web}`, Steps: `[{setWeight: 20}, {pause: {}}]`},
		harness.ServiceYAML("api", "api"),
		ofClass(realIngressYAML("web", albPrefix+"group.name: own", rootPath)),
		ofClass(realIngressYAML("api", "", strings.Replace(rootPath, "ACTION", "{service: {name: api, port: {number: 80}}}", 1))))
	web.Release("web:v2")
	web.AwaitRoutingError("[alb-shadowed-path]")
	web.Configure("ignoreChecks: [alb-shadowed-path]")
	web.AwaitPaused(1)
	alb.awaitRules("web", "path=/* -> api-api", weighted("path=/*", "web", 80, 20))
}
