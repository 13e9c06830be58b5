package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
)

func TestANamespacedControllersPluginRoutesNoOtherNamespace(t *testing.T) {
	for namespace, weight := range map[string]int64{kubetest.Namespace: 20, "other": 0} {
		options := enginetest.Options{Controller: &engine.Controller{Namespace: namespace, Namespaced: true}}
		enginetest.Run(t, options, func(t *testing.T, c *enginetest.Cluster) {
			c.Put(enginetest.VirtualService("web", "web"))
			c.AddRollout("web", "istio: {virtualService: {name: web}}")
			c.Patch("rollouts/web", `status: {observedGeneration: "1", canary: {weights: {canary: {podTemplateHash: new}}}}`)
			c.SetStep("web", 20)
			setAvailable(c, "old", 6)
			kubetest.Advance(time.Minute)
			if got := c.IstioWeight("web"); got != weight {
				t.Errorf("under a controller in %s, the canary has weight %d, not %d", namespace, got, weight)
			}
		})
	}
}

func TestChecksThatSeeOnlyOneNamespaceSaySo(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("list httproutes", func(ctx context.Context, request kubetest.Request, serve func() error) error {
			if request.Namespace == "" {
				return kubetest.Forbid(ctx, request, serve)
			}
			return serve()
		})
		c.Put(httpRoute("web", ""))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web}")
		c.Step("web", 20)
		expectRouteWeight(t, c, "without the right", "web", 20)
		if !warned(c, "only with those in its own namespace") {
			t.Errorf("the warnings are %q", c.Events("Warning"))
		}
	})
}
