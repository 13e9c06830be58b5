package migrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// DuringUpdate begins each warning that does not hold for a Rollout at rest.
const DuringUpdate = "applied during an update, "

const baseToo = "this looks like a patch; migrate its base too"

// warnForward warns of each way in which the plugin will treat these blocks differently from the built-in routers.
func (r *rollout) warnForward(moved resource.Object) {
	r.general = append(r.general, fmt.Sprintf("register %s in the argo-rollouts-config ConfigMap first, "+
		"and apply this only while the Rollout is promoted and its old ReplicaSets are at zero", r.Plugin))
	if r.patch {
		r.warn(baseToo)
	}
	headers := len(r.steps("setHeaderRoute")) > 0
	if moved["alb"] != nil {
		if r.canary["dynamicStableScale"] == true {
			r.warn(DuringUpdate + "this can send all traffic to stable, which dynamicStableScale has shrunk")
		}
		if headers {
			r.warn("on ALB, a header step now covers each of the action's paths, so one that had no effect starts to work")
		}
		if r.matchesHeader("exact", hasWildcard) {
			r.warn("on ALB, * and ? in an exact header value are now taken literally; use prefix or regex")
		}
	}
	if istio := moved["istio"]; istio != nil {
		r.warnForwardIstio(istio, headers)
	}
	if nginx := moved["nginx"]; nginx != nil {
		r.general = append(r.general, "the first write to an NGINX canary Ingress removes the canary* "+
			"annotations that its block does not ask for")
		if headers {
			r.warn("header steps are now carried out on NGINX too, and replace a static canary-by-header rule while they last")
		}
		if total := r.maxWeight(); total < 100 {
			r.warn("on NGINX, a weight is now out of maxTrafficWeight %d and was read as out of 100, "+
				"so each step sends more traffic to the canary", total)
		}
	}
	if moved["traefik"] != nil {
		r.general = append(r.general, "a TraefikService must be in the group traefik.io; "+
			"once the plugin routes it, list only the stable Service there")
	}
	if total := r.maxWeight(); total != 100 && (moved["alb"] != nil || moved["istio"] != nil || moved["traefik"] != nil) {
		r.warn("maxTrafficWeight %d now holds for ALB, Istio and Traefik too", total)
	}
}

func (r *rollout) warnForwardIstio(istio any, headers bool) {
	r.general = append(r.general, "if Istio's primary-cluster Secret is outside the controller's namespace, copy it there")
	if resource.Get(istio, "destinationRule") != nil {
		r.warn(DuringUpdate + "this makes both subsets select every revision's pods until the " +
			"plugin labels them again")
		r.general = append(r.general, "Argo Rollouts v1.11.0 can crash as it cleans up a DestinationRule; just before you "+
			"apply this, remove the annotation "+v1alpha1.ManagedByRolloutsKey+" from the rule in the cluster")
	}
	if headers || len(r.steps("setMirrorRoute")) > 0 {
		r.warn("on Istio, a header or mirror route now takes only the requests of the weighted routes, " +
			"with their rewrites, timeouts and retries")
	}
	for _, service := range virtualServices(istio) {
		name := resource.String(service, "name")
		if strings.HasSuffix(name, ".svc.cluster.local") && strings.Count(name, ".") > 3 {
			r.warn("the VirtualService %s was looked for in the namespace svc, and is now looked for in the one before it", name)
		}
	}
}

// warnBack warns of each way in which the built-in routers will treat these blocks differently from the plugin.
func (r *rollout) warnBack(moved resource.Object) {
	r.general = append(r.general, "apply this only while the Rollout is promoted, and unregister the plugin last")
	if r.patch {
		r.warn(baseToo)
	}
	if moved["alb"] != nil || moved["istio"] != nil {
		r.general = append(r.general, "the built-ins delete other destinations and subsets beside the Rollout's; "+
			"move any to objects of their own first")
	}
	if moved["traefik"] != nil {
		r.warn("the built-in Traefik router needs both Services in the TraefikService; list the canary there, with weight 0")
	}
	headers := len(r.steps("setHeaderRoute")) > 0
	if moved["alb"] != nil && headers {
		r.warn("the built-in ALB router's header rule loses to every Prefix and Exact path, " +
			"so header steps may have no effect")
	}
	if moved["alb"] != nil && r.matchesHeader("exact", hasWildcard) {
		r.warn("on ALB, * and ? in an exact header value become wildcards")
	}
	for _, service := range virtualServices(moved["istio"]) {
		routes := slices.Concat(
			resource.List(service, "routes"), resource.List(service, "tlsRoutes"), resource.List(service, "tcpRoutes"))
		if !r.patch && len(routes) == 0 {
			r.warn("no routes of the VirtualService %s are named; "+
				"the built-in router needs their names unless there is only one", resource.String(service, "name"))
		}
	}
	if moved["nginx"] != nil && headers {
		r.warn("the built-in NGINX router ignores header steps")
	}
	if total := r.maxWeight(); moved["nginx"] != nil && total < 100 {
		r.warn("on NGINX, a weight was out of maxTrafficWeight %d and will be read as out of 100, "+
			"so each step sends less traffic to the canary", total)
	}
}

func hasWildcard(value string) bool { return strings.ContainsAny(value, "*?") }
