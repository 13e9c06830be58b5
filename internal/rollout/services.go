package rollout

import (
	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Services lists the Services whose selectors the controller sets for a Rollout.
func Services(ro *v1alpha1.Rollout) []traffic.Ref {
	canary := Canary(ro)
	names := []string{canary.StableService, canary.CanaryService}
	if canary.PingPong != nil {
		names = append(names, canary.PingPong.PingService, canary.PingPong.PongService)
	}
	var refs []traffic.Ref
	for _, name := range names {
		if name != "" {
			refs = append(refs, traffic.Ref{Kind: service.Kind, Namespace: ro.Namespace, Name: name})
		}
	}
	return refs
}
