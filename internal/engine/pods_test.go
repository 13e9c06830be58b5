package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
)

// skipToTheEnd puts web where a rollback within rollbackWindow does: past its steps, whose last weight is 80.
func skipToTheEnd(c *enginetest.Cluster, available int) {
	c.Patch("rollouts/web", "status: {currentStepIndex: 4, conditions: [{type: Progressing, status: 'True', lastUpdateTime: '"+
		time.Now().UTC().Format(time.RFC3339)+"'}]}")
	c.ScaleCanary("web")
	setAvailable(c, "new", available)
}

func onALBAndSubsets(c *enginetest.Cluster, settings string) {
	c.Put(enginetest.Ingress("web", "web"), enginetest.Subsets("web"))
	c.AddRollout("web", "alb: {ingress: web}, "+enginetest.SubsetsBlock("web")+settings)
}

func TestTheWeightFollowsTheCanarysPods(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, "")
		c.MustReconcile("web", 0)
		for _, at := range []struct{ pods, weight int }{{1, 10}, {5, 50}, {2, 50}, {9, 80}} {
			skipToTheEnd(c, at.pods)
			c.MustReconcile("web", 80)
			expectCanary(t, c, fmt.Sprint("with ", at.pods, " pods"), int64(at.weight), false)
		}
	})
}

func TestAnotherRevisionsWeightIsNotLeftOnTooFewPods(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, "")
		c.Step("web", 60)
		c.Patch("rollouts/web", "status: {canary: {weights: {canary: {podTemplateHash: between}}}}")
		skipToTheEnd(c, 1)
		c.MustReconcile("web", 80)
		expectCanary(t, c, "after the rollback", 10, false)
	})
}

func TestACanaryThatIsSmallOnPurposeGetsItsWeight(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, "")
		c.Patch("rollouts/web", `{spec: {strategy: {canary: {steps: [{setCanaryScale: {replicas: 2}}, {setWeight: 60}, {pause: {}}]}}},
  status: {currentStepIndex: 2}}`)
		setAvailable(c, "new", 1)
		c.MustReconcile("web", 60)
		expectCanary(t, c, "with one of its two pods", 10, false)
		setAvailable(c, "new", 2)
		c.MustReconcile("web", 60)
		expectCanary(t, c, "with both", 60, false)
	})
}

func TestALimitedWeightHoldsStablesScaleDownButNotTheCanarysPods(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, "")
		c.Patch("rollouts/web", dynamicScale)
		c.MustReconcile("web", 0)
		skipToTheEnd(c, 1)
		c.Patch("replicasets/web-new", "spec: {replicas: 1}")
		if err := c.Call(c.Rollout("web"), 80); err != nil {
			t.Fatalf("the controller cannot create the pods: %v", err)
		}
		c.Patch("replicasets/web-new", "spec: {replicas: 10}")
		if _, err := c.Reconcile("web", 80); !strings.HasPrefix(fmt.Sprint(err), "Waiting, not failing:") {
			t.Fatalf("the controller may shrink stable under its traffic: %v", err)
		}
		expectCanary(t, c, "in the hold", 10, false)

		kubetest.Advance(time.Minute)
		c.MustReconcile("web", 80)
		expectCanary(t, c, "past the hold's limit", 80, false)
	})
}

func TestCleanupWaitsForStablesPods(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, "")
		c.Step("web", 80)
		setAvailable(c, "old", 4)
		c.SetBlock("web", enginetest.SubsetsBlock("web"))
		kubetest.Advance(5 * time.Minute)
		if weight := c.ALBWeight("web", "web"); weight != 80 || !warned(c, "minStableAvailable") {
			t.Fatalf("the dropped Ingress has weight %d, and the warnings are %q", weight, c.Events("Warning"))
		}
		setAvailable(c, "old", 5)
		kubetest.Advance(time.Minute)
		if weight := c.ALBWeight("web", "web"); weight != 0 {
			t.Errorf("the dropped Ingress still has weight %d", weight)
		}
	})
}

func TestAStepWithNoPodsToRouteToIsNotHeld(t *testing.T) {
	const scaledToZero = `{spec: {strategy: {canary: {steps: [{setCanaryScale: {replicas: 0}}, {setWeight: 20}]}}},
  status: {currentStepIndex: 1}}`
	for patch, want := range map[string]engine.Verdict{
		"spec: {replicas: 0}":  engine.NoOpinion,
		scaledToZero:           engine.NoOpinion,
		"spec: {replicas: 10}": engine.NotVerified,
	} {
		enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
			onALBAndSubsets(c, ", settle: 5s")
			c.Patch("rollouts/web", patch)
			c.MustReconcile("web", 0)
			kubetest.Advance(5 * time.Second)
			if got := c.MustReconcile("web", 0); got != want {
				t.Errorf("with %s, weight 0 is %s", patch, got)
			}
		})
	}
}
