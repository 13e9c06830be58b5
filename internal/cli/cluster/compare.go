package cluster

import (
	"context"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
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

// Compare plans a request on a Rollout's objects, and writes nothing. Each entry has the live and the wanted weights.
// The error is what the plugin would refuse with.
func Compare(ctx context.Context, read traffic.Reader, ro *store.Rollout, asked rollout.Request) (apply.Result, error) {
	planner := ro.Planner(rollout.IntentFor(ro.Rollout, asked))
	result := apply.Preview(ctx, read, apply.RouteOps(planner), apply.Options{DecreaseOnly: true})
	for i, entry := range result.Entries {
		if entry.Wrote() {
			result.Entries[i].Action = apply.Skipped
		}
	}
	warnings, refusal := planner.Refusals()
	result.Warnings = append(warnings, result.Warnings...)
	return result, traffic.Join(ro.ConfigErr, refusal, result.Err())
}

// StepRequest is what a Rollout's current step asks for once it has its pods.
func StepRequest(ro *v1alpha1.Rollout) rollout.Request {
	if ro.Status.StableRS == "" {
		return rollout.NewRequest(ro, 0, nil)
	}
	asked := rollout.NewRequest(ro, rollout.WeightAtStep(ro), nil)
	if step := rollout.CurrentStep(ro); step != nil && step.Experiment != nil && !ro.Status.Abort {
		asked.Experiments = rollout.Weights(ro).Additional
	}
	return asked
}
