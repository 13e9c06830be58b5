package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
)

// servedBy writes a status for the route that has no observedGeneration.
func servedBy(c *enginetest.Cluster, controller, resolvedRefs string) {
	c.Patch("httproutes/web", fmt.Sprintf(`status: {parents: [{parentRef: {name: public}, controllerName: %s,
  conditions: [{type: Accepted, status: "True"}, {type: ResolvedRefs, status: %q}]}]}`, controller, resolvedRefs))
}

func TestACloudLoadBalancerGetsTimeToRegisterThePromotedPods(t *testing.T) {
	for controller, wait := range map[string]time.Duration{
		"networking.gke.io/gateway": time.Minute, "gateway.k8s.aws/alb": 15 * time.Second, "istio.io/gateway-controller": 0,
	} {
		enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
			c.Put(httpRoute("web", ""))
			servedBy(c, controller, "True")
			c.AddRollout("web", "gatewayAPI: {httpRoute: web, disableVerification: true}")
			if err := promoteWithSettle(c, 100); err != nil {
				t.Fatal(err)
			}
			for waited := time.Second; waited < wait; waited += time.Second {
				kubetest.Advance(time.Second)
				c.MustReconcile("web", 0) // A hold would fail it.
				expectRouteWeight(t, c, fmt.Sprintf("after %s on %s", waited, controller), "web", 100)
			}
			kubetest.Advance(time.Second)
			c.MustReconcile("web", 0)
			expectRouteWeight(t, c, "after the wait on "+controller, "web", 0)
			if warnings := c.Events("Warning"); len(warnings) > 0 {
				t.Errorf("%s gives the warnings %q", controller, warnings)
			}
		})
	}
}

func TestAStepDoesNotWaitForAGenerationThatLinkerdNeverReports(t *testing.T) {
	const linkerd = "linkerd.io/policy-controller"
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""))
		servedBy(c, linkerd, "True")
		c.AddRollout("web", "gatewayAPI: {httpRoute: web}")
		if verdict := c.Step("web", 20); verdict != engine.NoOpinion {
			t.Errorf("weight 20 is %s", verdict)
		}
		kubetest.Advance(time.Minute)
		if warnings := c.Events("Warning"); len(warnings) > 0 {
			t.Errorf("there are the warnings %q", warnings)
		}
		servedBy(c, linkerd, "False")
		kubetest.Advance(time.Second)
		if verdict := c.Step("web", 10); verdict != engine.NotVerified {
			t.Errorf("a weight that Linkerd refuses is %s", verdict)
		}
	})
}
