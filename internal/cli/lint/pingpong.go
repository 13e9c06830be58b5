package lint

import (
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
)

// checkBothPingAndPong fails for a manifest that lists both the ping and the pong Service. It is for the kinds that
// fail all requests while a listed backend has no endpoints.
func checkBothPingAndPong(atRest plan.Change, pingPong *v1alpha1.PingPongSpec) error {
	if pingPong == nil {
		return nil
	}
	for _, list := range atRest.Kind.Fields.ClaimedLists(atRest.Live) {
		listed := list.Identities(list.Items)
		if slices.Contains(listed, pingPong.PingService) && slices.Contains(listed, pingPong.PongService) {
			return atRest.
				Errorf("it lists both %s and %s, and between updates one has no endpoint, so each sync fails all requests "+
					"until it is repaired", pingPong.PingService, pingPong.PongService).
				WithHint("list only %s, and have syncs leave the list alone, as with lanekeeper ignore-rules", pingPong.PingService)
		}
	}
	return nil
}
