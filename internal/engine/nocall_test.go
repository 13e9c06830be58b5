package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// push gives the Rollout web a new revision with one of two pods, as the controller does. It makes no call.
func push(c *enginetest.Cluster) {
	c.Put(fmt.Sprintf(`
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-newer
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, uid: %s}]
spec: {replicas: 2}
status: {replicas: 2, availableReplicas: 1}`, c.Rollout("web").UID))
	c.Patch("rollouts/web", "status: {currentPodHash: newer, currentStepIndex: 0}")
}

func TestTrafficFollowsTheRolloutWhileStableLacksPods(t *testing.T) {
	for name, test := range map[string]struct {
		from      int32
		available int
		event     func(*enginetest.Cluster)
		weight    int64
		canary    string
	}{
		"a step":         {20, 1, func(c *enginetest.Cluster) { c.SetStep("web", 60) }, 60, "new"},
		"a new revision": {60, 9, push, 0, "newer"},
		"a revert": {60, 9, func(c *enginetest.Cluster) {
			c.Patch("rollouts/web", "status: {currentPodHash: old, currentStepIndex: 4}")
		}, 0, "old"},
		"a reset": {80, 1, func(c *enginetest.Cluster) { c.SetIstioWeight("web", 0) }, 80, "new"},
		"a backup after an abort": {60, 9, func(c *enginetest.Cluster) {
			c.Abort("web")
			kubetest.Advance(time.Minute)
			c.SetIstioWeight("web", 60)
		}, 0, "old"},
		"wiped subsets during a revert that waits": {60, 1, func(c *enginetest.Cluster) {
			c.Patch("rollouts/web", "status: {currentPodHash: old, currentStepIndex: 4}")
			kubetest.Advance(time.Minute)
			c.Patch("destinationrules/web", "spec: {subsets: [{name: stable}, {name: canary}]}")
		}, 60, "new"},
		"a new revision that stable cannot relieve": {60, 1, push, 60, "new"},
	} {
		t.Run(name, func(t *testing.T) {
			enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
				c.Put(enginetest.Subsets("web"))
				c.AddRollout("web", enginetest.SubsetsBlock("web"))
				c.Patch("rollouts/web", "spec: {strategy: {canary: {stableService: null, canaryService: null}}}")
				c.Step("web", test.from)
				setAvailable(c, "old", test.available)
				test.event(c)
				kubetest.Advance(2 * time.Second)
				if weight, hashes := c.IstioWeight("web"), c.Hashes("web"); weight != test.weight || hashes.Canary != test.canary {
					t.Errorf("the canary has weight %d and hashes %v, want %d and %s", weight, hashes, test.weight, test.canary)
				}
				kubetest.Advance(time.Minute)
				if stored := rollout.Weights(c.Rollout("web")).Canary.Weight; int64(stored) != test.weight {
					t.Errorf("status.canary.weights has %d", stored)
				}
				c.ClearRequests()
				kubetest.Advance(time.Minute)
				if writes := c.Requests("^(patch|update)"); len(writes) > 0 {
					t.Errorf("it goes on writing: %q", writes)
				}
			})
		})
	}
}

func TestNothingGetsAheadOfAControllerThatWillCall(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(enginetest.Subsets("web"))
		c.AddRollout("web", enginetest.SubsetsBlock("web"))
		c.Step("web", 20)
		c.SetStep("web", 60)
		kubetest.Advance(time.Minute)
		if weight := c.IstioWeight("web"); weight != 20 {
			t.Errorf("the weight is %d before the call", weight)
		}
	})
}

func TestWithNoCallAWorkloadRefsPodsAreChecked(t *testing.T) {
	for label, weight := range map[string]int64{"web": 60, "other": 20} {
		enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
			c.Put(enginetest.Subsets("web"),
				"{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {app: "+label+"}}}}}")
			c.AddRollout("web", enginetest.SubsetsBlock("web"))
			c.Patch("rollouts/web", "spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
			c.Step("web", 20)
			setAvailable(c, "old", 1)
			c.SetStep("web", 60)
			kubetest.Advance(time.Minute)
			if got := c.IstioWeight("web"); got != weight {
				t.Errorf("with pods labelled app=%s, the canary has weight %d, not %d", label, got, weight)
			}
		})
	}
}
