package cluster

import (
	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Load reads a Rollout's config as the plugin does. It gives nil for a Rollout that does not use the plugin.
func Load(ro *v1alpha1.Rollout, policy plan.CrossNamespace) *store.Rollout {
	loader := config.LoaderFor(ro)
	loader.CrossNamespace = policy
	if !loader.Uses(ro) {
		return nil
	}
	return store.Load(loader, ro)
}

// HasPlugins reports whether a stored Rollout, which may not decode, names any traffic router plugin.
func HasPlugins(stored resource.Object) bool {
	return resource.Get(stored, "spec", "strategy", "canary", "trafficRouting", "plugins") != nil
}
