package preview

import (
	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// These limits keep the play of one update to a few seconds. The plugin plans one step at a time, and has neither.
const (
	maxSteps      = 1000
	maxRouteSteps = 200_000
)

// CheckSize refuses an update that is too long to play through. weighted is the number of routes that a step weights.
func CheckSize(cfg config.Config, ro *v1alpha1.Rollout, weighted int) error {
	const remedy = "use fewer steps or routes, or look at one step with lanekeeper plan --step"
	steps := len(rollout.Canary(ro).Steps)
	if steps > maxSteps {
		return rollout.Ref(ro).Errorf("its %d steps are past the limit of %d", steps, maxSteps).WithHint(remedy)
	}
	copies := len(rollout.Routing(ro).ManagedRoutes)
	if cfg.SessionAffinity != nil {
		copies += steps // Each earlier weight has a cookie rule.
	}
	if routes := weighted * (1 + copies); steps*routes > maxRouteSteps {
		return rollout.Ref(ro).
			Errorf("its %d steps times up to %d routes are past the limit of %d", steps, routes, maxRouteSteps).
			WithHint(remedy)
	}
	return nil
}
