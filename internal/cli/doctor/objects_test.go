package doctor

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// silentSource has an Ingress, and says nothing of its load balancer.
type silentSource struct{ traffic.Router }

func (silentSource) Targets(key types.NamespacedName) []traffic.Target {
	return []traffic.Target{{Ref: traffic.Ref{Kind: ingress.Kind, Namespace: key.Namespace, Name: "web"}}}
}

func (silentSource) ALBStatus(context.Context, *traffic.Intent, traffic.Env, []v1alpha1.ALBStatus) ([]v1alpha1.ALBStatus, error) {
	return nil, nil
}

func TestASourceThatReturnsNoStatusGivesAWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &diagnosis{Doctor: &Doctor{Client: kubetest.NewServer(t).Client(t.Context(), kube.Options{})}, ro: &v1alpha1.Rollout{}}
		e.checkMetadata(t.Context(), config.Config{Routers: []traffic.Router{silentSource{}}})
		if len(e.Findings) != 1 || e.Findings[0].Level != Warning {
			t.Errorf("the findings are %+v", e.Findings)
		}
	})
}
