package engine_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// promoteWithSettle promotes web from a weight, and returns the outcome of the reconcile that follows.
func promoteWithSettle(c *enginetest.Cluster, weight int32) error {
	c.Patch("rollouts/web", "status: {currentStepIndex: 4}")
	c.ScaleCanary("web")
	c.MustReconcile("web", weight)
	kubetest.Advance(time.Minute)
	c.Promote("web")
	c.Patch("rollouts/web", "status: {conditions: [{type: Completed, status: 'True', lastTransitionTime: '"+
		time.Now().UTC().Format(time.RFC3339)+"'}]}")
	_, err := c.Reconcile("web", 0)
	return err
}

func TestSettleCoversTheReturnToStableWithoutAHold(t *testing.T) {
	for _, restart := range []bool{false, true} {
		enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
			onALBAndSubsets(c, ", settle: 5s")
			if err := promoteWithSettle(c, 100); err != nil || c.Hashes("web").Stable != "new" {
				t.Fatalf("the promotion gave %v, and the subsets %v", err, c.Hashes("web"))
			}
			if restart {
				c.Stop()
				c.Start()
			}
			c.MustReconcile("web", 0)
			kubetest.Advance(4900 * time.Millisecond)
			if verdict := c.MustReconcile("web", 0); verdict != engine.NotVerified {
				t.Errorf("weight 0 is %s while the canary's side has the traffic", verdict)
			}
			expectCanary(t, c, "before settle has passed", 100, false)

			c.ClearRequests()
			kubetest.Advance(100 * time.Millisecond)
			if len(c.Requests("patch rollouts/web/status")) == 0 {
				t.Error("the Rollout was not requeued")
			}
			c.MustReconcile("web", 0)
			expectCanary(t, c, "after settle", 0, false)
			if verified := rollout.Weights(c.Rollout("web")).Verified; verified != nil || len(c.Events("Warning")) > 0 {
				t.Errorf("status.canary.weights.verified is set, or there are warnings: %q", c.Events("Warning"))
			}
		})
	}
}

func TestTheWaitAfterAPromotionHoldsOnlyWhenPodsAreAtRisk(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, ", settle: 5s")
		c.Patch("rollouts/web", "spec: {strategy: {canary: {scaleDownDelaySeconds: 0}}}")
		if promoteWithSettle(c, 80) == nil {
			t.Error("the controller may scale down old pods that proxies still take for stable")
		}
	})
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, ", settle: 5s")
		if err := promoteWithSettle(c, 100); err != nil {
			t.Fatal(err)
		}
		c.Patch("rollouts/web", "status: {currentPodHash: next, currentStepIndex: 0}")
		if _, err := c.Reconcile("web", 0); err == nil || c.Hashes("web").Canary != "new" {
			t.Errorf("a new revision may take the canary's side while it has the traffic: %v, %v", err, c.Hashes("web"))
		}
		kubetest.Advance(5 * time.Second)
		c.MustReconcile("web", 0)
		expectCanary(t, c, "after settle", 0, false)
	})
}

func TestACallWaitsOutSettleBeforeStableShrinksUnlessAnAbortComes(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, ", settle: 5s")
		c.Patch("rollouts/web", dynamicScale)
		c.MustReconcile("web", 0)
		start := time.Now()
		if verdict := c.Step("web", 20); verdict != engine.NoOpinion || time.Since(start) != 5*time.Second {
			t.Errorf("the step is %s after %s", verdict, time.Since(start))
		}

		c.SetStep("web", 40)
		failed := make(chan error)
		go func() { failed <- c.Call(c.Rollout("web"), 40) }()
		synctest.Wait()
		start = time.Now()
		c.Abort("web")
		if err := <-failed; err == nil || time.Since(start) > 0 {
			t.Errorf("the abort ended the call with %v after %s", err, time.Since(start))
		}
		expectCanary(t, c, "after the abort", 0, false)
	})
}

func TestTheReturnToStableEndsWithoutACall(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, ", settle: 5s")
		if err := promoteWithSettle(c, 100); err != nil {
			t.Fatal(err)
		}
		setAvailable(c, "new", 9) // The controller makes no call from now on.
		kubetest.Advance(11 * time.Second)
		expectCanary(t, c, "after settle", 0, false)
	})
}

func TestAnAbortOfAPromotedRolloutDoesNotSkipSettle(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, ", settle: 30s")
		if err := promoteWithSettle(c, 100); err != nil {
			t.Fatal(err)
		}
		c.Patch("rollouts/web", "status: {abort: true}")
		c.MustReconcile("web", 0)
		expectCanary(t, c, "before settle has passed", 100, false)
	})
}

func TestWithDynamicStableScaleTheReturnToStableWaitsForItsEndpoints(t *testing.T) {
	const promotedPod = `subsets: [{addresses: [{ip: 10.0.0.2}]}]`
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(enginetest.Ingress("web", "web"), enginetest.VirtualService("web", "web"),
			`{apiVersion: v1, kind: Endpoints, metadata: {name: web-stable}}`,
			`{apiVersion: v1, kind: Endpoints, metadata: {name: web-canary}, `+promotedPod+`}`)
		c.AddRollout("web", "alb: {ingress: web}, istio: {virtualService: {name: web}}")
		c.Patch("rollouts/web", dynamicScale)
		if err := promoteWithSettle(c, 100); err != nil {
			t.Fatal(err)
		}
		kubetest.Advance(6 * time.Second)
		c.MustReconcile("web", 0)
		expectCanary(t, c, "while stable has no endpoint", 100, false)

		c.Patch("endpoints/web-stable", promotedPod)
		kubetest.Advance(3 * time.Second)
		c.MustReconcile("web", 0)
		expectCanary(t, c, "once stable has the promoted pod", 0, false)
		if warnings := c.Events("Warning"); len(warnings) > 0 {
			t.Errorf("got the warnings %q", warnings)
		}
	})
}
