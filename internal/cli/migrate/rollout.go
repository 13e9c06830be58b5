package migrate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// routers are the names of the routers that Argo Rollouts also has built in.
var routers = func() (names []string) {
	for _, definition := range config.Routers(nil) {
		if definition.BuiltIn {
			names = append(names, definition.Name)
		}
	}
	return names
}()

// Routers names the built-in blocks that move, as in "alb, istio".
func Routers() string { return strings.Join(routers, ", ") }

// rollout works out what one Rollout is to become.
type rollout struct {
	Options
	object, canary, routing resource.Object
	// patch marks a fragment for kustomize, in which a key may be missing, and null deletes.
	patch bool

	refusals, warnings []string
	general            []string // warnings that hold for every Rollout
}

func newRollout(object resource.Object, options Options) *rollout {
	spec, canary := resource.Map(object, "spec"), resource.Map(object, routingPath[:3]...)
	namesPods := spec["selector"] != nil || spec["workloadRef"] != nil
	namesServices := canary["stableService"] != nil || canary["pingPong"] != nil
	return &rollout{
		Options: options, object: object, canary: canary, routing: resource.Map(object, routingPath...),
		patch: !namesPods && !namesServices,
	}
}

func (r *rollout) String() string {
	name := resource.String(r.object, "metadata", "namespace") + "/" + resource.String(r.object, "metadata", "name")
	return strings.TrimSpace("Rollout " + strings.TrimPrefix(name, "/"))
}

func (r *rollout) refuse(format string, args ...any) {
	r.refusals = append(r.refusals, fmt.Sprintf(format, args...))
}

func (r *rollout) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

// report returns the warnings and the refusals of a plan, under a name.
func (r *rollout) report(name string) (warnings []string, refused error) {
	warnings = slices.Clone(r.general)
	for _, warning := range r.warnings {
		warnings = append(warnings, name+": "+warning)
	}
	var errs []error
	for _, refusal := range r.refusals {
		errs = append(errs, fmt.Errorf("%s: %s", name, refusal))
	}
	return warnings, errors.Join(errs...)
}

// plan changes the object to what is intended, and returns the same changes for its text. They are nil if nothing
// moves.
func (r *rollout) plan() []change {
	// Other projects have a kind of this name.
	if version := resource.String(r.object, "apiVersion"); version != "" && !strings.HasPrefix(version, "argoproj.io/") {
		return nil
	}
	if r.Reverse {
		return r.planBack()
	}
	return r.planForward()
}

func (r *rollout) planForward() []change {
	moved := resource.Object{}
	for _, router := range routers {
		if block, ok := r.routing[router]; block != nil || ok && r.patch {
			moved[router] = block
		}
	}
	gateway, hasGateway := resource.Map(r.routing, "plugins")[config.GatewayPluginName]
	hasGateway = gateway != nil || hasGateway && r.patch
	if len(moved) == 0 && !hasGateway {
		return nil
	}
	plugins := r.mapping(r.routing, "plugins")
	ours := r.mapping(plugins, r.Plugin)
	names := slices.Sorted(maps.Keys(moved))
	for _, router := range names {
		r.checkVacant(ours, router)
		ours[router] = moved[router]
		delete(r.routing, router)
	}
	var changes []change
	if hasGateway {
		changes = r.gatewayForward(plugins, ours)
	}
	for _, message := range slices.Concat(r.checkBlock(ours)) {
		r.warn("the plugin will refuse this block: %s", message)
	}
	changes = append(changes, moveDown(names, []string{"plugins", r.Plugin}))
	oursHasOtherHeaderRouter := ours["istio"] != nil || ours[gatewayKey] != nil
	hasOtherHeaderRouter := oursHasOtherHeaderRouter || r.routing["apisix"] != nil || len(plugins) != 1
	if moved["alb"] != nil && !hasOtherHeaderRouter {
		changes = append(changes, r.respellHeaders(wildcardToPrefix))
	}
	r.warnForward(moved)
	return changes
}

func (r *rollout) planBack() []change {
	plugins := resource.Map(r.routing, "plugins")
	block, ok := plugins[r.Plugin]
	if !ok {
		return nil
	}
	have := resource.Map(block)
	unknownKeys, others := r.checkBlock(block)
	if len(unknownKeys) > 0 {
		r.refusals = unknownKeys
		return nil
	}
	for _, message := range others { // A name may be a placeholder that is filled in later.
		r.warn("the plugin refuses this block, and the routers that it moves to may too: %s", message)
	}
	var changes []change
	if gateway, ok := have[gatewayKey]; gateway != nil || ok && r.patch {
		changes = r.gatewayBack(plugins, have)
	}
	want := r.builtIn(runtime.DeepCopyJSON(have))
	if len(want) == 0 && len(changes) == 0 && len(r.refusals) == 0 {
		r.refuse("%s names no router; remove the key by hand", r.Plugin)
	}
	names := slices.Sorted(maps.Keys(want))
	for _, router := range names {
		r.checkVacant(r.routing, router)
		r.routing[router] = want[router]
	}
	delete(plugins, r.Plugin)
	if len(plugins) == 0 {
		delete(r.routing, "plugins")
	}
	if len(names) > 0 {
		changes = append(changes, amendAt(have, want, "plugins", r.Plugin),
			moveUp(before, names, "plugins", r.Plugin), moveUp(before, names, "plugins"))
	}
	r.warnBack(want)
	hasOtherHeaderRouter := r.routing["istio"] != nil || r.routing["apisix"] != nil || len(plugins) > 0
	if want["alb"] != nil && !hasOtherHeaderRouter {
		changes = append(changes, r.respellHeaders(prefixToWildcard))
	}
	if !r.patch {
		r.checkSteps(want)
	}
	return changes
}

// mapping returns the mapping under a key, which it adds if need be.
func (r *rollout) mapping(parent resource.Object, key string) resource.Object {
	child, ok := parent[key].(resource.Object)
	if !ok {
		if parent[key] != nil {
			r.refuse("%s is %.60s; make it a mapping, or remove it", key, resource.Text(parent[key]))
		}
		child = resource.Object{}
		parent[key] = child
	}
	return child
}

func (r *rollout) checkVacant(parent resource.Object, router string) {
	if parent[router] != nil {
		r.refuse("both trafficRouting and %s have a block for %s; combine the two by hand", r.Plugin, router)
	}
}

// checkBlock returns the plugin's messages about a block: those about unknown keys, and all others. A patch may be
// incomplete, so only its unknown keys count.
func (r *rollout) checkBlock(block any) (unknownKeys, others []string) {
	for _, err := range (config.Loader{Name: r.Plugin}).Check(json.RawMessage(resource.Text(block))) {
		_, message, _ := strings.Cut(err.Error(), ": ")
		if unknown, ok := errors.AsType[*config.UnknownKeyError](err); ok && !r.isPatchDirective(unknown.Path) {
			unknownKeys = append(unknownKeys, message)
		} else if !r.patch {
			others = append(others, message)
		}
	}
	return unknownKeys, others
}

// isPatchDirective reports whether a path ends in a key that kustomize reads and removes.
func (r *rollout) isPatchDirective(path string) bool {
	return r.patch && strings.HasSuffix("."+path, ".$patch")
}

// steps lists the value of each step of one kind.
func (r *rollout) steps(kind string) []resource.Object {
	var found []resource.Object
	for _, step := range resource.List(r.canary, "steps") {
		if value := resource.Map(step, kind); value != nil {
			found = append(found, value)
		}
	}
	return found
}

// matchesHeader reports whether a header step has a value of this kind that passes a test.
func (r *rollout) matchesHeader(kind string, test func(string) bool) bool {
	return slices.ContainsFunc(r.steps("setHeaderRoute"), func(step resource.Object) bool {
		return slices.ContainsFunc(resource.List(step, "match"), func(match any) bool {
			return test(resource.String(match, "headerValue", kind))
		})
	})
}

func (r *rollout) weightsExperiment() bool {
	return slices.ContainsFunc(r.steps("experiment"), func(step resource.Object) bool {
		return slices.ContainsFunc(resource.List(step, "templates"), func(template any) bool {
			return resource.Get(template, "weight") != nil
		})
	})
}

func (r *rollout) maxWeight() int64 { return cmp.Or(resource.Int(r.routing, "maxTrafficWeight"), 100) }

func virtualServices(istio any) []resource.Object {
	var services []resource.Object
	for _, item := range append([]any{resource.Get(istio, "virtualService")}, resource.List(istio, "virtualServices")...) {
		if service := resource.Map(item); service != nil {
			services = append(services, service)
		}
	}
	return services
}
