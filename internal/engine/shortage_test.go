package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

// runShortOfPods runs a test on subsets or Services, with more keys in the block and in strategy.canary.
func runShortOfPods(t *testing.T, subsets bool, extra, canary string, test func(c *enginetest.Cluster)) {
	t.Helper()
	enginetest.Run(t, enginetest.Options{}, func(_ *testing.T, c *enginetest.Cluster) {
		if subsets {
			c.Put(enginetest.Subsets("web"))
			c.AddRollout("web", enginetest.SubsetsBlock("web")+extra)
			c.Patch("rollouts/web", "spec: {strategy: {canary: {stableService: null, canaryService: null}}}")
		} else {
			c.Put(enginetest.VirtualService("web", "web"))
			c.AddRollout("web", "istio: {virtualService: {name: web}}"+extra)
		}
		c.Patch("rollouts/web", "spec: {strategy: {canary: {"+canary+"}}}")
		test(c)
	})
}

func state(c *enginetest.Cluster) string {
	w := rollout.Weights(c.Rollout("web"))
	return fmt.Sprintf("live %d, stored %d/%s verified=%v, %s", c.IstioWeight("web"), w.Canary.Weight,
		w.Canary.PodTemplateHash, w.Verified == nil || *w.Verified, c.Condition("web").Reason)
}

func TestNoWeightStaysOnACanaryServiceThatHasFollowedACrashedRevision(t *testing.T) {
	for _, dynamic := range []bool{false, true} {
		runShortOfPods(t, false, "", fmt.Sprint("dynamicStableScale: ", dynamic), func(c *enginetest.Cluster) {
			c.Step("web", 60)
			setAvailable(c, "old", 4)
			push(c)
			c.Patch("services/web-canary", "spec: {selector: {rollouts-pod-template-hash: newer}}")
			kubetest.Advance(time.Second)
			setAvailable(c, "newer", 0)
			if dynamic {
				setAvailable(c, "old", 8)
			}
			kubetest.Advance(5 * time.Minute)
			if c.IstioWeight("web") != 0 {
				t.Errorf("dynamic=%v: %s", dynamic, state(c))
			}
		})
	}
}

func TestASubsetThatKeepsWeightKeepsItsPodsThroughAPush(t *testing.T) {
	runShortOfPods(t, true, "", "dynamicStableScale: true", func(c *enginetest.Cluster) {
		c.MustReconcile("web", 0)
		c.SetStep("web", 20)
		setAvailable(c, "old", 1)
		kubetest.Advance(2 * time.Second)
		push(c)
		setAvailable(c, "newer", 0)
		kubetest.Advance(5 * time.Minute)
		if c.IstioWeight("web") > 0 && c.Hashes("web").Canary == "newer" {
			t.Errorf("%s, subsets %v", state(c), c.Hashes("web"))
		}
	})
}

func TestAPushRightAfterAPromotionReturnsTheTrafficToStable(t *testing.T) {
	runShortOfPods(t, true, ", settle: 20s", "", func(c *enginetest.Cluster) {
		c.Step("web", 80)
		c.Patch("rollouts/web", "status: {currentStepIndex: 4}")
		c.ScaleCanary("web")
		c.MustReconcile("web", 100)
		kubetest.Advance(time.Minute)
		c.Promote("web")
		c.MustReconcile("web", 0)
		kubetest.Advance(2 * time.Second)
		setAvailable(c, "new", 4)
		push(c)
		setAvailable(c, "newer", 0)
		kubetest.Advance(5 * time.Minute)
		if c.IstioWeight("web") > 0 {
			t.Errorf("%s, subsets %v", state(c), c.Hashes("web"))
		}
	})
}

func TestACallThatHasWaitedFailsIfTheSpecChangedMeanwhile(t *testing.T) {
	runShortOfPods(t, false, "", "dynamicStableScale: true", func(c *enginetest.Cluster) {
		c.Step("web", 80)
		c.Patch("rollouts/web", "status: {currentStepIndex: 4}")
		c.ScaleCanary("web")
		time.AfterFunc(time.Second, func() {
			c.Patch("rollouts/web", "spec: {template: {metadata: {labels: {v: old}}}}")
		})
		start := time.Now()
		if verdict, err := c.Reconcile("web", 100); err == nil {
			t.Errorf("success (%s) after %s for a spec that was replaced after 1s", verdict, time.Since(start))
		}
	})
}

func TestMinPodsPerReplicaSetCountsForSetCanaryScale(t *testing.T) {
	for _, stable := range []int{1, 9} {
		runShortOfPods(t, false, "", "dynamicStableScale: true, minPodsPerReplicaSet: 2, "+
			"steps: [{setCanaryScale: {replicas: 1}}, {setWeight: 20}, {pause: {}}]", func(c *enginetest.Cluster) {
			c.MustReconcile("web", 0)
			c.Patch("replicasets/web-new", "{spec: {replicas: 2}, status: {replicas: 2, availableReplicas: 2}}")
			c.Patch("rollouts/web", "status: {currentStepIndex: 1}")
			setAvailable(c, "old", stable)
			if stable == 9 {
				_, _ = c.Reconcile("web", 20)
			}
			kubetest.Advance(time.Minute)
			if c.IstioWeight("web") != 20 {
				t.Errorf("stable=%d: %s", stable, state(c))
			}
		})
	}
}

func TestOneFailureAfterALongWaitForStableAbortsNothing(t *testing.T) {
	runShortOfPods(t, true, "", "steps: [{setWeight: 20}, {analysis: {}}, {setWeight: 60}]", func(c *enginetest.Cluster) {
		c.Patch("rollouts/web", "spec: {progressDeadlineAbort: true}")
		c.Step("web", 60)
		setAvailable(c, "old", 1)
		push(c)
		setAvailable(c, "newer", 2)
		c.Patch("rollouts/web", fmt.Sprintf(`status: {currentStepIndex: 1, conditions: [{type: Progressing, status: "True", `+
			`reason: ReplicaSetUpdated, lastUpdateTime: %q}]}`, time.Now().UTC().Format(time.RFC3339)))
		kubetest.Advance(11 * time.Minute)
		before := state(c)
		c.Delete("destinationrules/web")
		kubetest.Advance(time.Second)
		if c.Rollout("web").Status.Abort {
			t.Errorf("aborted after 1s of failure; before: %s", before)
		}
	})
}

func TestAnAbortThatStopsOnItsWaySaysSo(t *testing.T) {
	runShortOfPods(t, false, "", "dynamicStableScale: true", func(c *enginetest.Cluster) {
		c.Step("web", 60)
		setAvailable(c, "old", 6)
		c.Abort("web")
		kubetest.Advance(time.Second)
		c.MustReconcile("web", 40)
		kubetest.Advance(10 * time.Minute)
		if c.Condition("web").Status != "False" {
			t.Errorf("%s", state(c))
		}
	})
}

func TestSettleDoesNotSlowTheStepsOfAnAbort(t *testing.T) {
	runShortOfPods(t, false, ", settle: 30s", "dynamicStableScale: true", func(c *enginetest.Cluster) {
		c.Step("web", 80)
		setAvailable(c, "old", 2)
		c.Abort("web")
		c.MustReconcile("web", 80)
		setAvailable(c, "old", 4)
		start := time.Now()
		for _, err := c.Reconcile("web", 60); err != nil; _, err = c.Reconcile("web", 60) {
			kubetest.Advance(time.Second)
		}
		if time.Since(start) > 6*time.Second {
			t.Errorf("one step of the abort kept stable from growing for %s", time.Since(start))
		}
	})
}

func TestAHoldThatDriftKeepsRenewingEndsAtTheProgressDeadline(t *testing.T) {
	runShortOfPods(t, false, "", "dynamicStableScale: true", func(c *enginetest.Cluster) {
		c.Step("web", 20)
		c.SetStep("web", 40)
		c.Patch("rollouts/web", fmt.Sprintf(`{spec: {progressDeadlineSeconds: 120, progressDeadlineAbort: true}, status: {conditions: `+
			`[{type: Progressing, status: "True", reason: ReplicaSetUpdated, lastUpdateTime: %q}]}}`, time.Now().UTC().Format(time.RFC3339)))
		stop, start := make(chan struct{}), time.Now()
		defer close(stop)
		go func() {
			for {
				select {
				case <-stop:
					return
				case <-time.After(3 * time.Second):
					c.SetIstioWeight("web", 0)
				}
			}
		}()
		for time.Since(start) < 3*time.Minute {
			if c.Rollout("web").Status.Abort {
				return
			}
			_, _ = c.Reconcile("web", 40)
			time.Sleep(10 * time.Second)
		}
		t.Errorf("still held: %s", state(c))
	})
}
