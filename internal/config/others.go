package config

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// BuiltIn returns a Rollout's built-in router blocks as a Config. Our routers accept those blocks as they are.
func (l Loader) BuiltIn(ro *v1alpha1.Rollout) Config {
	routing := rollout.Routing(ro)
	routing.Plugins = nil
	all, _ := resource.Parse([]byte(resource.Text(routing)))
	blocks := resource.Object{}
	for _, definition := range l.Definitions() {
		if definition.BuiltIn && all[definition.Name] != nil {
			blocks[definition.Name] = all[definition.Name]
		}
	}
	if len(blocks) == 0 {
		return Config{}
	}
	config, _ := l.parse(json.RawMessage(resource.Text(blocks)))
	return config
}

// AllBlocks is the config of all of a Rollout's plugin blocks together, since
// Lanekeeper may be registered under two names during an upgrade.
func (l Loader) AllBlocks(ro *v1alpha1.Rollout) Config {
	var all Config
	plugins := rollout.Routing(ro).Plugins
	for _, name := range slices.Sorted(maps.Keys(plugins)) {
		l.Name = name
		config, _ := l.parse(plugins[name])
		all.Routers = append(all.Routers, config.Routers...)
	}
	return all
}

// checkOverlap refuses a built-in block that writes the same objects as the config, or that cannot run beside it.
func (l Loader) checkOverlap(ro *v1alpha1.Rollout, config Config) []error {
	builtIn := l.BuiltIn(ro)
	for _, d := range l.Definitions() {
		if d.Exclusive != "" && builtIn.Has(d.Name) && config.Has(d.Name) {
			return []error{rollout.Ref(ro).
				Errorf("a built-in %s block stands beside the one in %s, and %s", d.Name, l.Name, d.Exclusive).
				WithHint("move its objects into the plugin's block and remove trafficRouting.%s", d.Name)}
		}
	}
	var errs []error
	theirs := builtIn.Refs(ro)
	for _, ref := range config.Refs(ro) {
		if slices.Contains(theirs, ref) {
			errs = append(errs, rollout.Ref(ro).Errorf("both a built-in block and %s would write %s", l.Name, ref).
				WithHint("remove the built-in block from trafficRouting"))
		}
	}
	return errs
}
