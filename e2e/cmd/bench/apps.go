package main

import (
	"fmt"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const (
	weightSteps = `[{setWeight: 25}, {setWeight: 50}, {setWeight: 75}]`
	headerStep  = `{setHeaderRoute: {name: beta, match: [{headerName: X-Beta, headerValue: {exact: "yes"}}]}}`
	// The first order lets Lanekeeper add the route with the first weight. The second costs it a write more per router.
	headerFirst  = `[` + headerStep + `, {setWeight: 25}, {setWeight: 50}, {setWeight: 75}]`
	headerSecond = `[{setWeight: 25}, ` + headerStep + `, {setWeight: 50}, {setWeight: 75}]`
	pausingSteps = `[{setWeight: 50}, {pause: {}}]`
	// The canary has its pods by the first pause, so the step after it is only routing.
	sharedSteps = `[{setCanaryScale: {weight: 50}}, {pause: {}}, {setWeight: 50}, {pause: {}}]`

	sharedIngress = "shared"
)

// workload says what each Rollout of a fleet routes through.
type workload struct {
	size int
	// perALB is how many share a load balancer. With 0 they have none.
	perALB int
	// meshSteps, if set, are the steps, and add Istio subsets and an NGINX Ingress.
	meshSteps string
	// pausing is how many, from the first, have pausingSteps instead.
	pausing int
	// oneIngress puts them all in one namespace, each with an action on the same ALB Ingress.
	oneIngress bool
	builtIn    bool
	pluginArgs []string
	// flags are the controller's. pluginBinary, if set, is loaded in place of Lanekeeper.
	flags        []string
	pluginBinary string
	// hostSplit gives each a VirtualService that splits between its two Services, and httpRoute an HTTPRoute.
	hostSplit, httpRoute bool
	// traefik gives each a TraefikService that lists its two Services.
	traefik bool
}

// manifests are the objects of one Rollout, the Rollout last. Both sides get the same router blocks.
func (w workload) manifests(index int, albGroup string) []string {
	name := appName(index)
	app := harness.App{Name: name, Replicas: 4, Steps: weightSteps}
	var objects, blocks []string
	if w.perALB > 0 {
		objects = append(objects,
			harness.ALBIngressYAML(name, name+"-stable", "alb.ingress.kubernetes.io/group.name: "+albGroup))
		blocks = append(blocks, fmt.Sprintf("alb: {ingress: %s, servicePort: 80}", name))
	}
	if w.oneIngress {
		app.Steps = sharedSteps
		blocks = append(blocks, "alb: {ingress: "+sharedIngress+", servicePort: 80}")
	}
	if w.oneIngress && !w.builtIn { // This fleet is past AWS's quota of 100 target groups for a load balancer.
		blocks = append(blocks, "ignoreChecks: [alb-target-group-count]")
	}
	if w.meshSteps != "" {
		app.Steps, app.Routing = w.meshSteps, "managedRoutes: [{name: beta}]\n"
		objects = append(objects, harness.ServiceYAML(name, name), subsetsYAML(name),
			harness.NGINXIngressYAML(name+"-office", name+"-stable"))
		blocks = append(blocks, fmt.Sprintf(`
nginx: {stableIngress: %[1]s-office}
istio:
  virtualService: {name: %[1]s, routes: [main]}
  destinationRule: {name: %[1]s, stableSubsetName: stable, canarySubsetName: canary}`, name))
	}
	if w.hostSplit {
		objects = append(objects, harness.VirtualServiceYAML(name, name, ""))
		blocks = append(blocks, fmt.Sprintf("istio: {virtualService: {name: %s, routes: [main]}}", name))
	}
	if w.httpRoute {
		objects = append(objects, harness.GatewayYAML, harness.HTTPRouteYAML(name, name))
		blocks = append(blocks, fmt.Sprintf("gatewayAPI: {httpRoute: %s}", name))
	}
	if w.traefik {
		objects = append(objects, harness.TraefikServiceYAML(name, harness.BackendRefs(name)))
		blocks = append(blocks, fmt.Sprintf("traefik: {weightedTraefikServiceName: %s}", name))
	}
	if index < w.pausing {
		app.Steps = pausingSteps
	}
	if routers := strings.Join(blocks, "\n"); w.builtIn {
		app.Routing += routers
	} else {
		app.Plugin = routers
	}
	return append(objects, app.YAML())
}

func appName(i int) string { return fmt.Sprintf("app%03d", i) }

func sharedIngressYAML(size int) string {
	const path = "{path: /%[1]s, pathType: Prefix, " +
		"backend: {service: {name: %[1]s-stable, port: {name: use-annotation}}}}"
	var paths []string
	for i := range size {
		paths = append(paths, fmt.Sprintf(path, appName(i)))
	}
	return fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %s}
spec: {ingressClassName: alb, rules: [{http: {paths: [%s]}}]}
`, sharedIngress, strings.Join(paths, ", "))
}

func subsetsYAML(name string) string {
	return fmt.Sprintf(`
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: %[1]s}
spec:
  hosts: [%[1]s]
  http:
  - name: main
    route:
    - {destination: {host: %[1]s, subset: stable}, weight: 100}
    - {destination: {host: %[1]s, subset: canary}, weight: 0}
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: %[1]s}
spec:
  host: %[1]s
  subsets: [{name: stable, labels: {app: %[1]s}}, {name: canary, labels: {app: %[1]s}}]
`, name)
}
