package migrate

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config/lenient"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// builtIn turns the plugin's block into what the built-in routers take, and
// refuses what they cannot express. What they take already stays as it is.
func (r *rollout) builtIn(block resource.Object) resource.Object {
	if settle := block["settle"]; settle != nil && strings.Trim(fmt.Sprint(settle), "0.hms ") != "" {
		r.refuse("the built-ins have no settle; remove it, and use a timed pause")
	}
	delete(block, "settle")
	if block[gatewayKey] == nil {
		delete(block, gatewayKey)
	}
	for _, key := range slices.Sorted(maps.Keys(block)) {
		if !slices.Contains(routers, key) {
			r.refuseKey(key)
		}
	}
	if alb := resource.Map(block, "alb"); alb != nil {
		r.builtInALB(alb)
	}
	if istio := resource.Map(block, "istio"); istio != nil {
		r.builtInIstio(istio)
	}
	if nginx := resource.Map(block, "nginx"); nginx != nil {
		r.mergeIntoList("nginx", nginx, "stableIngress", "stableIngresses")
		trimPrefix(nginx)
	}
	if traefik := resource.Map(block, "traefik"); traefik != nil {
		r.builtInTraefik(traefik)
	}
	if len(r.refusals) > 0 || block == nil {
		return block
	}
	block = r.respell("", block, reflect.TypeFor[v1alpha1.RolloutTrafficRouting]())
	for _, service := range virtualServices(block["istio"]) {
		// The built-in router would read "svc" as the namespace.
		name, ok := strings.CutSuffix(resource.String(service, "name"), ".svc.cluster.local")
		if ok && strings.Contains(name, ".") {
			service["name"] = name
		}
	}
	return block
}

func (r *rollout) builtInALB(alb resource.Object) {
	r.mergeIntoList("alb", alb, "ingress", "ingresses", "additionalIngresses")
	trimPrefix(alb)
	if actions := lenient.Distinct(alb["actions"]); len(actions) > 1 {
		r.refuse("alb.actions names %d actions, and the built-in router weights one; keep one", len(actions))
	} else if len(actions) == 1 {
		alb["rootService"] = actions[0]
	}
	delete(alb, "actions")

	port, isNumber := lenient.Int(alb["servicePort"], 64)
	switch name, _ := lenient.Text(alb["servicePort"]); {
	case name != "" && !isNumber:
		r.refuse("alb.servicePort is the name %q, and the built-in router needs a number; give the port's number", name)
	case port == 0 && !r.patch:
		r.refuse("alb.servicePort is not set, and the built-in router needs it; give the Services' port number")
	case port == 0:
		r.warn("alb.servicePort is not set here, and the built-in router needs it; see that the base gives a number")
	}
	// Argo's schema requires both keys.
	if stickiness := resource.Map(alb, "stickinessConfig"); stickiness != nil && !r.patch {
		for key, zero := range (resource.Object{"enabled": false, "durationSeconds": int64(0)}) {
			if lenient.Blank(stickiness[key]) {
				stickiness[key] = zero
			}
		}
	}
}

func (r *rollout) builtInIstio(istio resource.Object) {
	r.mergeIntoList("istio", istio, "virtualService", "virtualServices")
	if rules := lenient.Distinct(istio["destinationRule"], istio["destinationRules"]); len(rules) > 1 {
		r.refuse("istio.destinationRules makes %d DestinationRules, and the built-in router keeps one; name one", len(rules))
	} else if len(rules) == 1 {
		istio["destinationRule"] = rules[0]
	}
	delete(istio, "destinationRules")
}

func (r *rollout) builtInTraefik(traefik resource.Object) {
	const one, several = "weightedTraefikServiceName", "weightedTraefikServiceNames"
	if names := lenient.Distinct(traefik[one], traefik[several]); len(names) > 1 {
		r.refuse("traefik.%s makes %d TraefikServices, and the built-in router weights one; name one", several, len(names))
	} else if len(names) == 1 {
		traefik[one] = names[0]
	}
	delete(traefik, several)
}

// mergeIntoList merges the keys for one object, for several and any extra keys into the key for several, such as
// ingresses. It does nothing if just one of the first two is in use. The built-ins take either of those, and no extra
// key.
func (r *rollout) mergeIntoList(router string, block resource.Object, one, several string, extra ...string) {
	var used []string
	var values []any
	for _, key := range append([]string{one, several}, extra...) {
		if len(lenient.Distinct(block[key])) > 0 {
			used = append(used, key)
			values = append(values, block[key])
		} else if slices.Contains(extra, key) {
			delete(block, key)
		}
	}
	if len(used) == 0 || len(used) == 1 && !slices.Contains(extra, used[0]) {
		return
	}
	if r.patch {
		r.refuse("%s has %s in a patch, which cannot be combined without its base; list them all in %s by hand", router,
			strings.Join(used, " and "), several)
	}
	for _, key := range used {
		delete(block, key)
	}
	block[several] = lenient.Distinct(values...)
}

func trimPrefix(block resource.Object) {
	if prefix, ok := block["annotationPrefix"].(string); ok {
		block["annotationPrefix"] = strings.TrimSuffix(strings.TrimSpace(prefix), "/")
	}
}

// respell gives each value of a block the type that a strict reader requires, and refuses a key that the type lacks.
func (r *rollout) respell(path string, block resource.Object, to reflect.Type) resource.Object {
	strict, errs := config.Respell(path, block, to)
	for _, err := range errs {
		if unknown, ok := errors.AsType[*config.UnknownKeyError](err); !ok {
			r.refuse("%v, which is not of the type that Argo requires; correct it", errors.Unwrap(err))
		} else if !r.isPatchDirective(unknown.Path) {
			r.refuseKey(unknown.Path)
		}
	}
	return strict
}

func (r *rollout) refuseKey(path string) {
	r.refuse("the built-in routers have no counterpart of %s; remove it, or keep this Rollout on the plugin", path)
}

// checkSteps refuses the steps and settings that Argo Rollouts would refuse once the blocks have moved back.
func (r *rollout) checkSteps(moved resource.Object) {
	has := func(routers ...string) bool {
		return slices.ContainsFunc(routers, func(router string) bool { return r.routing[router] != nil })
	}
	set := func(text string) bool { return text != "" }
	if len(r.steps("setHeaderRoute")) > 0 && !has("alb", "istio", "apisix", "plugins") {
		r.refuse("the built-in NGINX and Traefik routers have no setHeaderRoute; remove those steps")
	}
	if has("alb") && (r.matchesHeader("prefix", set) || r.matchesHeader("regex", set)) {
		r.refuse("the built-in ALB router matches no header by prefix or regex; use exact in setHeaderRoute, " +
			"where * and ? are wildcards")
	}
	if len(r.steps("setMirrorRoute")) > 0 && !has("istio", "plugins") {
		r.refuse("of the built-ins, only Istio has setMirrorRoute; remove those steps")
	}
	if r.weightsExperiment() && !has("alb", "istio", "smi", "plugins") {
		r.refuse("the built-in NGINX and Traefik routers give an experiment no weight; remove the weights from its templates")
	}
	outOf100 := moved["alb"] != nil || moved["istio"] != nil || moved["traefik"] != nil
	if has("maxTrafficWeight") && (!has("nginx", "plugins") || r.maxWeight() != 100 && outOf100) {
		r.refuse("of the built-ins, only NGINX has maxTrafficWeight; remove it, and give the steps' weights out of 100")
	}
	if r.canary["pingPong"] != nil && has("alb") && resource.String(r.routing, "alb", "rootService") == "" {
		r.refuse("with pingPong, the built-in router needs alb.rootService; set it to the action's name")
	}
	if r.canary["pingPong"] != nil && !has("alb", "istio", "plugins") {
		r.refuse("the built-in NGINX and Traefik routers have no pingPong; use stableService and canaryService")
	}
}
