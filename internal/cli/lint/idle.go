package lint

import (
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
)

// checkIdleSide finds a manifest that lists both ping and pong, on a kind that fails for a backend without endpoints.
func checkIdleSide(atRest plan.Change, sides *v1alpha1.PingPongSpec) error {
	if sides == nil {
		return nil
	}
	for _, list := range atRest.Kind.Fields.ClaimedLists(atRest.Live) {
		listed := list.Identities(list.Items)
		if slices.Contains(listed, sides.PingService) && slices.Contains(listed, sides.PongService) {
			return atRest.
				Errorf("it lists both %s and %s, and between updates one has no endpoint, so each sync fails all requests "+
					"until it is repaired", sides.PingService, sides.PongService).
				WithHint("list only %s, and have syncs leave the list alone, as with lanekeeper ignore-rules", sides.PingService)
		}
	}
	return nil
}
