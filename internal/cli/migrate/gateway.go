package migrate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/gateway"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config/lenient"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const (
	// gatewayKey is the router's key in our block.
	gatewayKey = "gatewayAPI"
	// gatewayPlugin is how warnings name the version of the other plugin that they were checked against.
	gatewayPlugin = "the Gateway API plugin (v0.15.0)"
)

// settings are the keys that are siblings of gatewayAPI in our block, but lie among the router's own keys under the
// other plugin's name.
var settings = func() (keys []string) {
	for field := range reflect.TypeFor[config.Settings]().Fields() {
		keys = append(keys, field.Tag.Get("json"))
	}
	return keys
}()

// gatewayForward moves the Gateway API plugin's block into ours.
func (r *rollout) gatewayForward(plugins, ours resource.Object) []change {
	if ours[gatewayKey] != nil {
		r.refuse("both %s and the %s block of %s are set; combine the two by hand",
			config.GatewayPluginName, gatewayKey, r.Plugin)
	}
	ours[gatewayKey] = plugins[config.GatewayPluginName]
	delete(plugins, config.GatewayPluginName)
	changes := []change{
		rename(gatewayKey, "plugins", config.GatewayPluginName),
		moveDown([]string{gatewayKey}, []string{r.Plugin}, "plugins"),
	}
	block := resource.Map(ours, gatewayKey)
	// Each is moved up to directly after the block, so going backward keeps their order.
	for _, key := range slices.Backward(settings) {
		value, ok := block[key]
		if !ok {
			continue
		}
		if _, taken := ours[key]; taken {
			r.refuse("both %s and %s have %s; remove one", config.GatewayPluginName, r.Plugin, key)
		}
		ours[key] = value
		delete(block, key)
		if len(block) == 0 {
			delete(ours, gatewayKey)
		}
		changes = append(changes, moveUp(after, []string{key}, "plugins", r.Plugin, gatewayKey))
	}
	r.warnForwardGateway()
	return changes
}

// gatewayBack moves the gatewayAPI block out of ours. The settings go with it, unless other routers need them too.
func (r *rollout) gatewayBack(plugins, ours resource.Object) []change {
	if _, taken := plugins[config.GatewayPluginName]; taken {
		r.refuse("both %s and the %s block of %s are set; combine the two by hand",
			config.GatewayPluginName, gatewayKey, r.Plugin)
	}
	var changes []change
	plugins[config.GatewayPluginName] = ours[gatewayKey]
	if have := resource.Map(ours, gatewayKey); have != nil {
		// The other plugin takes each value only in its own type.
		want := r.respell(gatewayKey, have, reflect.TypeFor[gateway.Config]())
		plugins[config.GatewayPluginName] = want
		changes = append(changes, amendAt(have, maps.Clone(want), "plugins", r.Plugin, gatewayKey))
	}
	delete(ours, gatewayKey)

	block := resource.Map(plugins, config.GatewayPluginName)
	alone := !slices.ContainsFunc(routers, func(router string) bool { return ours[router] != nil })
	for _, key := range settings {
		if value, ok := ours[key]; ok && alone && block != nil {
			block[key] = value
			delete(ours, key)
			changes = append(changes, moveDown([]string{key}, []string{gatewayKey}, "plugins", r.Plugin))
		}
	}
	r.warnBackGateway(block, alone)
	return append(changes,
		moveUp(after, []string{gatewayKey}, "plugins", r.Plugin), rename(config.GatewayPluginName, "plugins", gatewayKey))
}

func (r *rollout) warnForwardGateway() {
	r.general = append(r.general,
		"give the controller the role of deploy/kustomize/gateway-api, or deploy/helm/values-gateway-api.yaml",
		"on Gateway API, each step now waits until the routes' status accepts it; disableVerification turns that off")
	if len(r.steps("setMirrorRoute")) > 0 {
		r.warn("%s ignored mirror steps; they now send the canary copies of requests, "+
			"or stop the update where the Gateway cannot mirror", gatewayPlugin)
	}
	set := func(text string) bool { return text != "" }
	if r.matchesHeader("prefix", set) || r.matchesHeader("regex", set) {
		r.warn("on Gateway API, a header's prefix is now taken literally, and its regex must match the whole value")
	}
	if r.weightsExperiment() {
		r.warn("on Gateway API, an experiment now gets its weight in every weighted rule, not only in the first HTTP rule")
	}
}

// warnBackGateway names what the other plugin ignores. None of it is refused,
// since Lanekeeper still follows all of it when it is registered under that plugin's name.
func (r *rollout) warnBackGateway(block resource.Object, alone bool) {
	r.general = append(r.general, fmt.Sprintf("register %s in the argo-rollouts-config ConfigMap first; "+
		"%s needs the right to update routes, which Lanekeeper's role does not give",
		config.GatewayPluginName, gatewayPlugin))
	ignores := func(what, result string) { r.warn("%s ignores %s, so %s", gatewayPlugin, what, result) }
	const everyRule = "it weights every rule that names the Rollout's Services"
	for _, key := range slices.Sorted(maps.Keys(block)) {
		switch value := block[key]; {
		case lenient.Blank(value):
		case strings.HasSuffix(key, "RuleName"):
			ignores(key, everyRule)
		case slices.ContainsFunc(resource.List(value), hasRuleName):
			ignores("ruleName in "+key, everyRule)
		case key == "disableVerification", key == "verificationTimeout":
			ignores(key, "no step waits for the routes' status")
		case key == "settle":
			ignores(key, "no step waits after its write; use a timed pause")
		case key == "sessionAffinity":
			ignores(key, "each request is split anew")
		case key == "minStableAvailable":
			ignores(key, "an abort waits for all of stable's pods")
		}
	}
	if len(r.steps("setMirrorRoute")) > 0 {
		ignores("mirror steps", "its routes copy no requests to the canary")
	}
	if total := r.maxWeight(); total != 100 {
		ignores("maxTrafficWeight", fmt.Sprintf("it reads each weight as out of 100, not %d; change the steps", total))
	}
	if r.canary["pingPong"] != nil {
		ignores("pingPong", "it finds no backend to weight; use stableService and canaryService")
	}
	if r.weightsExperiment() {
		r.warn("%s gives an experiment its weight only in the first rule of an HTTPRoute", gatewayPlugin)
	}
	if r.removesOneOfSeveralRoutes() {
		r.warn("with %s, a step that removes one header route removes them all", gatewayPlugin)
	}
	if !alone {
		r.warn("its routers are now written one after another, so a failure can leave them at different weights")
	}
}

func hasRuleName(route any) bool { return !lenient.Blank(resource.Get(route, "ruleName")) }

func (r *rollout) removesOneOfSeveralRoutes() bool {
	names, removes := map[string]bool{}, false
	for _, step := range r.steps("setHeaderRoute") {
		names[resource.String(step, "name")] = true
		removes = removes || step["match"] == nil
	}
	return removes && len(names) > 1
}
