// Package config reads Lanekeeper's block of a Rollout, and makes its routers.
package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/gateway"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// DefaultName is the name under which the docs register the plugin.
	DefaultName = "lanekeeper/router"
	// GatewayPluginName is that of the Gateway API plugin whose place Lanekeeper can take.
	GatewayPluginName = gateway.PluginName
	// DefaultNamespace is where the controller is usually installed.
	DefaultNamespace = "argo-rollouts"
)

// maxConfig is the size limit of a block, in bytes of JSON.
const maxConfig = 64 << 10

// Config is a decoded plugin block: its routers and its settings.
type Config struct {
	Routers []traffic.Router
	Settings
	// CrossNamespace is copied from the Loader.
	CrossNamespace plan.CrossNamespace
}

// Loader reads configs for one installation of the plugin.
type Loader struct {
	// Name is the name under which the plugin is registered.
	Name string
	// Routers are those that a block may name. Nil means Routers(nil).
	Routers []traffic.Definition
	// CrossNamespace limits what Rollouts write in other namespaces.
	CrossNamespace plan.CrossNamespace
}

// LoaderFor returns a Loader for commands, which cannot know the plugin's registered name. It takes the block named
// DefaultName, or else the first whose name contains "lanekeeper" or that holds one of our routers.
func LoaderFor(ro *v1alpha1.Rollout) Loader {
	plugins := rollout.Routing(ro).Plugins
	if _, usual := plugins[DefaultName]; usual {
		return Loader{Name: DefaultName}
	}
	for _, name := range slices.Sorted(maps.Keys(plugins)) {
		config, _ := Loader{}.parse(plugins[name])
		if len(config.Routers) > 0 || strings.Contains(name, "lanekeeper") {
			return Loader{Name: name}
		}
	}
	// It comes last, since the other plugin may be what serves it.
	if _, dropIn := plugins[GatewayPluginName]; dropIn {
		return Loader{Name: GatewayPluginName}
	}
	return Loader{Name: DefaultName}
}

// Definitions lists the routers that a block may name.
func (l Loader) Definitions() []traffic.Definition {
	if l.Routers == nil {
		return Routers(nil)
	}
	return l.Routers
}

// Kinds lists every kind that a router writes.
func (l Loader) Kinds() []*traffic.Kind {
	var kinds []*traffic.Kind
	for _, definition := range l.Definitions() {
		for _, kind := range definition.Writes {
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

// BlockType is the struct that a block decodes into: a field for each router, then the Settings.
func (l Loader) BlockType() reflect.Type {
	var fields []reflect.StructField
	for _, definition := range l.Definitions() {
		fields = append(fields, reflect.StructField{
			Name: strings.ToUpper(definition.Name), Type: reflect.PointerTo(definition.Config),
			Tag: reflect.StructTag(fmt.Sprintf("json:%q help:%q", definition.Name, definition.Help)),
		})
	}
	return reflect.StructOf(slices.AppendSeq(fields, reflect.TypeFor[Settings]().Fields()))
}

// Uses reports whether a Rollout has a block for this plugin.
func (l Loader) Uses(ro *v1alpha1.Rollout) bool {
	_, ok := rollout.Routing(ro).Plugins[l.Name]
	return ok
}

// Load decodes and validates a Rollout's config. With an error it still returns the valid parts, which an abort needs.
func (l Loader) Load(ro *v1alpha1.Rollout) (Config, error) {
	raw, ok := rollout.Routing(ro).Plugins[l.Name]
	if !ok {
		return Config{}, rollout.Ref(ro).Errorf("trafficRouting.plugins has no %s", l.Name).
			WithHint("use the name under which argo-rollouts-config registers the plugin")
	}
	config, errs := l.parse(raw)
	for _, err := range errs {
		if invalid, ok := errors.AsType[*traffic.ObjectError](err); ok {
			invalid.Ref, invalid.Cause = rollout.Ref(ro), fmt.Errorf("%s config: %w", l.Name, invalid.Cause)
		}
	}
	return config, errors.Join(append(errs, l.checkOverlap(ro, config)...)...)
}

// Check returns what is wrong with a block. Each error is a *traffic.ObjectError that names no Rollout.
func (l Loader) Check(raw json.RawMessage) []error {
	_, errs := l.parse(raw)
	return errs
}

func (l Loader) parse(raw json.RawMessage) (Config, []error) {
	if len(raw) > maxConfig {
		cause := fmt.Sprintf("it is %d bytes long, over the limit of %d", len(raw), maxConfig)
		return Config{}, []error{traffic.Invalid(cause, "shorten it")}
	}
	block, errs := l.decode(raw)
	config := Config{CrossNamespace: l.CrossNamespace}
	copyFields(reflect.ValueOf(&config.Settings).Elem(), block)
	var routerErrs []error
	config.Routers, routerErrs = l.construct(block)
	if len(errs) == 0 { // A misspelt key would also show as a missing one.
		errs = routerErrs
	}
	if len(errs) == 0 && len(config.Routers) == 0 {
		var names []string
		for _, definition := range l.Definitions() {
			names = append(names, definition.Name)
		}
		errs = append(errs, traffic.Invalid("it names no router", "add a block for one of "+strings.Join(names, ", ")))
	}
	return config, slices.Concat(errs, config.check(), l.checkAffinity(config), l.checkIDs(config.IgnoreChecks))
}

// decode returns a value of BlockType. Under the name of a plugin that
// a router replaces, the block has that router's keys and the Settings.
func (l Loader) decode(raw json.RawMessage) (reflect.Value, []error) {
	block := reflect.New(l.BlockType()).Elem()
	replacing := slices.IndexFunc(l.Definitions(), func(d traffic.Definition) bool {
		return d.Replaces != "" && d.Replaces == l.Name
	})
	if replacing < 0 {
		return block, decode(raw, block)
	}
	definition := l.Definitions()[replacing]
	flat := reflect.New(flatType(definition)).Elem()
	errs := decode(raw, flat)
	block.Field(replacing).Set(reflect.New(definition.Config))
	copyFields(block.Field(replacing).Elem(), flat)
	copyFields(block, flat)
	return block, errs
}

// flatType has a router's keys beside the Settings.
func flatType(definition traffic.Definition) reflect.Type {
	own := slices.Collect(definition.Config.Fields())
	return reflect.StructOf(slices.AppendSeq(own, reflect.TypeFor[Settings]().Fields()))
}

// copyFields fills in each field of a struct that another has too.
func copyFields(to, from reflect.Value) {
	for field, value := range to.Fields() {
		if source := from.FieldByName(field.Name); source.IsValid() {
			value.Set(source)
		}
	}
}

// construct makes the router of each definition that the block names.
func (l Loader) construct(block reflect.Value) (routers []traffic.Router, errs []error) {
	for i, definition := range l.Definitions() {
		if block.Field(i).IsNil() {
			continue
		}
		router, err := definition.New(block.Field(i).Elem())
		routers = append(routers, router)
		for _, err := range traffic.Flatten(err) {
			if invalid, ok := errors.AsType[*traffic.ObjectError](err); ok {
				invalid.Cause = fmt.Errorf("%s: %w", definition.Name, invalid.Cause)
			}
			errs = append(errs, err)
		}
	}
	return routers, errs
}

// Refs lists the objects that the config has a Rollout write.
func (c Config) Refs(ro *v1alpha1.Rollout) []traffic.Ref {
	var refs []traffic.Ref
	for _, router := range c.Routers {
		for _, target := range router.Targets(rollout.Key(ro)) {
			refs = append(refs, target.Ref)
		}
	}
	return refs
}

// Planner returns the planner for an intent under this config.
func (c Config) Planner(in *traffic.Intent) plan.Planner {
	return plan.Planner{
		Intent: in, Routers: c.Routers, CrossNamespace: c.CrossNamespace, IgnoreChecks: c.IgnoreChecks,
		Cookie: c.SessionAffinity,
	}
}

// Has reports whether the config names a router.
func (c Config) Has(name string) bool {
	return slices.ContainsFunc(c.Routers, func(router traffic.Router) bool { return router.Name() == name })
}

// RoutersWith returns the config's routers that implement T, such as traffic.Verifier.
func RoutersWith[T any](c Config) []T {
	var capable []T
	for _, router := range c.Routers {
		if found, ok := router.(T); ok {
			capable = append(capable, found)
		}
	}
	return capable
}
