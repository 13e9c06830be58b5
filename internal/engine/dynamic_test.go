package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// withDynamicScale has web at a weight, and stable shrunk to the rest.
func withDynamicScale(c *enginetest.Cluster, weight int32) {
	onALBAndSubsets(c, "")
	c.Patch("rollouts/web", dynamicScale)
	c.Step("web", weight)
	setAvailable(c, "old", int(100-weight)/10)
}

func TestAReturnToStableNeverIncreasesTheWeight(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withDynamicScale(c, 80)
		setAvailable(c, "old", 10)
		c.Abort("web")
		kubetest.Advance(5 * time.Second)
		expectCanary(t, c, "after the abort", 0, false)

		setAvailable(c, "old", 6)
		c.Patch("rollouts/web", "status: {abort: false, currentPodHash: old, currentStepIndex: 4}")
		ro := c.Rollout("web")
		c.Engine.UpdateHash(ro, traffic.Pair{Stable: "old", Canary: "new"})
		if err := c.Engine.SetWeight(t.Context(), ro, 80, nil); err != nil {
			t.Fatal(err)
		}
		expectCanary(t, c, "after the revert", 0, false)
	})
}

// A hold keeps the status at the weight before.
func TestAnAbortFailsWhileTheLiveWeightIsAboveTheStatus(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, ", settle: 30s")
		c.Patch("rollouts/web", dynamicScale)
		_, _ = c.Reconcile("web", 20)
		kubetest.Advance(time.Minute)
		c.Step("web", 20)
		setAvailable(c, "old", 8)
		c.SetStep("web", 80)
		if _, err := c.Reconcile("web", 80); err == nil {
			t.Fatal("the step was not held")
		}
		c.Intercept("patch ingresses/web", kubetest.Fail)
		c.Abort("web")
		if _, err := c.Reconcile("web", 20); err == nil {
			t.Errorf("weight 20 succeeded while the Ingress has %d", c.ALBWeight("web", "web"))
		}
	})
}

func TestAnAbortFailsWhileStableIsFullAndTheWeightStays(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withDynamicScale(c, 20)
		setAvailable(c, "old", 10)
		c.Intercept("patch ingresses/web", kubetest.Fail)
		c.Abort("web")
		if _, err := c.Reconcile("web", 20); err == nil {
			t.Errorf("the abort succeeded while the Ingress has %d", c.ALBWeight("web", "web"))
		}
	})
}

func TestAStalledAbortKeepsOneCondition(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withDynamicScale(c, 80)
		c.Abort("web")
		c.ClearRequests()
		seen := ""
		for range 1200 {
			if version := c.Rollout("web").ResourceVersion; version != seen {
				seen = version
				c.MustReconcile("web", 80) // The controller reconciles whenever the Rollout changes.
			}
			kubetest.Advance(100 * time.Millisecond)
		}
		writes, reason := len(c.Requests("patch rollouts/web/status")), c.Condition("web").Reason
		if writes > 5 || reason != rollout.ReasonAwaitingStablePods {
			t.Errorf("after %d status writes the reason is %s", writes, reason)
		}
	})
}

func TestDriftIsRepairedBetweenTheStepsOfAnAbort(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withDynamicScale(c, 80)
		setAvailable(c, "old", 8)
		c.Abort("web")
		c.MustReconcile("web", 20)
		kubetest.Advance(time.Minute)
		c.SetIstioWeight("web", 80)
		kubetest.Advance(time.Second)
		expectCanary(t, c, "after the drift", 20, false)
	})
}

// A third revision arrives at weight 60, never becomes ready, and is aborted.
func TestAnAbortLeavesNoWeightOnASubsetWithoutPods(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withDynamicScale(c, 60)
		c.Put(fmt.Sprintf(`
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-next
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, uid: %s}]
spec: {replicas: 2}`, c.Rollout("web").UID))
		c.Patch("rollouts/web", "status: {currentPodHash: next, currentStepIndex: 0}")
		c.Abort("web")
		c.MustReconcile("web", 60)
		expectCanary(t, c, "after the call", 0, false)
	})
}

func TestAnAbortThatKeepsTheCanarysPodsHasStableScaledUp(t *testing.T) {
	for setting, want := range map[string]int32{
		"abortScaleDownDelaySeconds: 600": 99, "minPodsPerReplicaSet: 6": 99, "abortScaleDownDelaySeconds: 0": 80,
	} {
		enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
			withDynamicScale(c, 60)
			c.Patch("rollouts/web", "spec: {strategy: {canary: {"+setting+"}}}")
			c.Abort("web")
			setAvailable(c, "old", 8)
			c.MustReconcile("web", 20)
			kubetest.Advance(time.Minute)
			expectCanary(t, c, "with eight stable pods", 20, false)
			if got := rollout.Weights(c.Rollout("web")).Stable.Weight; got != want {
				t.Errorf("with %s the controller sizes stable for weight %d, not %d", setting, got, want)
			}
		})
	}
}
