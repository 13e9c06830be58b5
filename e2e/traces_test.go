package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/rig"
)

// The blocks for the Ingress public, the VirtualService mesh and the Ingress office. Built-in routers take them too.
const (
	albBlock   = "alb: {ingress: public, servicePort: 80}\n"
	istioBlock = "istio: {virtualService: {name: mesh, routes: [main]}}\n"
	nginxBlock = "nginx: {stableIngress: office}\n"
	allBlocks  = albBlock + istioBlock + nginxBlock
)

var (
	publicIngress = rig.ALBIngressYAML("public", "web-stable", "")
	meshService   = rig.VirtualServiceYAML("mesh", "web", "")
	officeIngress = rig.NGINXIngressYAML("office", "web-stable")

	// anyRequest has no header that a route looks for.
	anyRequest = rig.Request{}
)

// viaAll traces a request through the objects of allBlocks.
func viaAll(request rig.Request) []rig.Route {
	return []rig.Route{request.ViaALB("public"), request.ViaIstio("mesh"), request.ViaNGINX("web", "office")}
}

// only is the split of a traced request that can reach one destination.
func only(destination string) rig.Split { return rig.Split{destination: 100} }

// routing is all that decides where the objects of allBlocks send traffic.
func routing(ns *rig.Namespace) []string {
	return []string{
		routingOf(ns, rig.Ingress, "public"), routingOf(ns, rig.VirtualService, "mesh"),
		routingOf(ns, rig.Ingress, "office"), routingOf(ns, rig.Ingress, rig.CanaryIngress("web", "office")),
	}
}

// routingOf is an object's spec and annotations, without Lanekeeper's record.
func routingOf(ns *rig.Namespace, kind rig.Kind, name string) string {
	annotations := ns.Get(kind, name).GetAnnotations()
	delete(annotations, "rollouts.argoproj.io/lanekeeper")
	return fmt.Sprintln(annotations, ns.Field(kind, name, "{.spec}"))
}

// awaitPromoted also waits for a whole pass over the promoted Rollout, so that every router is at rest.
func awaitPromoted(web *rig.Rollout) {
	web.AwaitHealthy()
	web.Poke()
}

func expectNever(t *testing.T, versions []string, text string) {
	t.Helper()
	if len(versions) < 2 {
		t.Errorf("want a history with a write in it, got %v", versions)
	}
	for _, version := range versions {
		if strings.Contains(version, text) {
			t.Errorf("a version holds %s: %s", text, version)
		}
	}
}
