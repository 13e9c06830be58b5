package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

const (
	headerSteps = `spec: {strategy: {canary: {
  trafficRouting: {managedRoutes: [{name: beta}]},
  steps: [{setHeaderRoute: {name: beta, match: [{headerName: X-Beta, headerValue: {exact: "yes"}}]}},
    {setWeight: 20}, {setWeight: 60}, {setWeight: 80}]}}}`
	dynamicScale = `spec: {strategy: {canary: {dynamicStableScale: true}}}`
)

// withHeaderRoute has web at a weight on ALB and on Istio subsets, with a header route.
func withHeaderRoute(c *enginetest.Cluster, settings string, weight int32) {
	c.Put(enginetest.Ingress("web", "web"), enginetest.Subsets("web"))
	c.AddRollout("web", "alb: {ingress: web}, "+enginetest.SubsetsBlock("web")+settings)
	c.Patch("rollouts/web", headerSteps)
	c.Step("web", weight)
}

func setAvailable(c *enginetest.Cluster, hash string, pods int) {
	c.Patch("replicasets/web-"+hash, fmt.Sprintf("status: {availableReplicas: %d}", pods))
	synctest.Wait()
}

func expectCanary(t *testing.T, c *enginetest.Cluster, when string, weight int64, header bool) {
	t.Helper()
	synctest.Wait()
	alb, mesh := c.ALBWeight("web", "web"), c.IstioWeight("web")
	onALB := strings.Contains(resource.Text(c.Get("ingresses/web")["spec"]), "beta")
	onMesh := strings.Contains(resource.Text(c.Get("virtualservices/web")["spec"]), "beta")
	if alb != weight || mesh != weight || onALB != header || onMesh != header {
		t.Fatalf("%s: got weights %d and %d and header routes %t and %t, want %d and %t", when, alb, mesh, onALB, onMesh, weight, header)
	}
}

func warned(c *enginetest.Cluster, text string) bool {
	return slices.ContainsFunc(c.Events("Warning"), func(message string) bool { return strings.Contains(message, text) })
}

func TestTheWatchCarriesAnAbortOutWithNoCallAndNoWait(t *testing.T) {
	// The rate limit is used up by the time of the abort.
	enginetest.Run(t, enginetest.Options{Client: kube.Options{QPS: 0.5, Burst: 1}}, func(t *testing.T, c *enginetest.Cluster) {
		withHeaderRoute(c, "", 60)
		setAvailable(c, "old", 9)
		c.Abort("web")
		expectCanary(t, c, "at once", 0, false)
		if hash := c.Hashes("web").Canary; hash != "new" {
			t.Errorf("the canary's subset moved to %s before proxies could have the weights", hash)
		}
		kubetest.Advance(time.Minute)
		if hash := c.Hashes("web").Canary; hash != "old" || len(c.Events("Warning")) > 0 {
			t.Errorf("the canary's subset selects %s, and there are warnings %q", hash, c.Events("Warning"))
		}
	})
}

func TestALateCallDoesNotUndoAnAbortAndARetryRoutesAgain(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withHeaderRoute(c, "", 20)
		c.SetStep("web", 60)
		stale := c.Rollout("web")
		c.Abort("web")
		kubetest.Advance(time.Minute)
		if err := c.Call(stale, 60); err == nil {
			t.Error("the late call succeeded, so the controller would scale for its weight")
		}
		expectCanary(t, c, "after the late call", 0, false)

		// The watch has yet to show the retry, and must not act on what it last saw.
		resume := c.PauseWatches()
		c.Patch("rollouts/web", "status: {abort: false}")
		c.Step("web", 20)
		resume()
		kubetest.Advance(time.Minute)
		expectCanary(t, c, "after the retry", 20, true)
		if hash := c.Hashes("web").Canary; hash != "new" {
			t.Errorf("the canary's subset selects %s after the retry", hash)
		}
	})
}

func TestAnAbortOvertakesAnIncreaseThatIsStillInAWebhook(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withHeaderRoute(c, "", 20)
		c.Intercept("patch ingresses/web", kubetest.Once(kubetest.Delay(20*time.Second)))
		c.SetStep("web", 60)
		failed := make(chan error)
		go func() { failed <- c.Call(c.Rollout("web"), 60) }()
		synctest.Wait()

		c.Abort("web")
		kubetest.Advance(300 * time.Millisecond)
		expectCanary(t, c, "while the increase hangs", 0, false)
		if <-failed == nil {
			t.Error("the increase succeeded")
		}
		kubetest.Advance(time.Minute)
		expectCanary(t, c, "after the increase has ended", 0, false)
	})
}

func TestRemoveManagedRoutesBeginsAnAbortThatTheWatchHasMissed(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withHeaderRoute(c, "", 60)
		defer c.PauseWatches()()
		c.Abort("web")
		c.Engine.RemoveManagedRoutes(t.Context(), c.Rollout("web"))
		expectCanary(t, c, "with no SetWeight", 0, false)
	})
}

func TestAnAbortWaitsForMinStableAvailable(t *testing.T) {
	for settings, needed := range map[string]int{
		"": 5, ", minStableAvailable: 2": 2, ", minStableAvailable: 81%": 9, ", minStableAvailable: 99": 10,
	} {
		enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
			withHeaderRoute(c, settings, 60)
			setAvailable(c, "old", needed-1)
			c.Abort("web")
			expectCanary(t, c, "one pod short of"+settings, 60, false)
			kubetest.Advance(time.Minute)
			if reason := c.Condition("web").Reason; reason != rollout.ReasonAwaitingStablePods || !warned(c, "minStableAvailable") {
				t.Errorf("the condition says %s, and the warnings are %q", reason, c.Events("Warning"))
			}
			if hash := c.Hashes("web").Canary; hash != "new" {
				t.Errorf("the canary's subset selects %s while it has the traffic", hash)
			}

			setAvailable(c, "old", needed)
			expectCanary(t, c, "with the pods of"+settings, 0, false)
			if reason := c.Condition("web").Reason; reason != rollout.ReasonRouted {
				t.Errorf("the condition says %s after the abort", reason)
			}
		})
	}
}

func TestAnAbortWithDynamicStableScaleFollowsTheControllerAndEndsAtZero(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withHeaderRoute(c, "", 80)
		c.Patch("rollouts/web", dynamicScale)
		setAvailable(c, "old", 2)
		c.Abort("web")
		expectCanary(t, c, "at once", 80, false)
		setAvailable(c, "old", 8)
		c.MustReconcile("web", 20)
		expectCanary(t, c, "at the controller's step", 20, false)

		setAvailable(c, "old", 10)
		expectCanary(t, c, "with all of stable's pods", 0, false)
		setAvailable(c, "old", 9)
		c.MustReconcile("web", 5)
		kubetest.Advance(time.Minute)
		expectCanary(t, c, "when the controller asks for 5", 0, false)
		if warnings := c.Events("Warning"); len(warnings) > 0 {
			t.Errorf("there are warnings %q", warnings)
		}
	})
}

func TestATypoLeavesTheWeightsAndAnAbortStillStepsThemDown(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withHeaderRoute(c, "", 80)
		c.Patch("rollouts/web", dynamicScale)
		c.SetBlock("web", "alb: {ingress: wbe}, "+enginetest.SubsetsBlock("web"))
		if _, err := c.Reconcile("web", 80); err == nil {
			t.Fatal("the typo is no error")
		}
		kubetest.Advance(5 * time.Minute)
		expectCanary(t, c, "after the typo", 80, true)

		setAvailable(c, "old", 4)
		c.Abort("web")
		c.MustReconcile("web", 60)
		expectCanary(t, c, "in the abort", 60, false)
	})
}

func TestAnAbortThatSomeoneUndoesIsWrittenAgain(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withHeaderRoute(c, "", 60)
		c.Abort("web")
		for range 10 {
			kubetest.Advance(5 * time.Second)
			expectCanary(t, c, "with no controller", 0, false)
			c.SetIstioWeight("web", 50)
		}
		expectCanary(t, c, "at once", 0, false)
	})
}

func TestOtherWorkYieldsToAnAbortForAtMostASecond(t *testing.T) {
	for webhook, want := range map[time.Duration]time.Duration{
		300 * time.Millisecond: 300 * time.Millisecond, 20 * time.Second: time.Second,
	} {
		enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
			for _, name := range []string{"web", "cart"} {
				c.Put(enginetest.Ingress(name, name))
				c.AddRollout(name, "alb: {ingress: "+name+"}")
				c.Step(name, 20)
			}
			c.Intercept("patch ingresses/web", kubetest.Delay(webhook))
			c.Abort("web")
			synctest.Wait()
			start := time.Now()
			c.Step("cart", 40)
			if took := time.Since(start); took != want {
				t.Errorf("behind a webhook of %s, another Rollout's step took %s, not %s", webhook, took, want)
			}
			kubetest.Advance(time.Minute)
		})
	}
}

func TestAnAbortEndsWithItsRolloutAndDoesNotFightTheCleanup(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		onALBAndSubsets(c, "")
		c.Step("web", 20)
		c.Abort("web")
		kubetest.Advance(time.Minute)
		c.Intercept("patch destinationrules/web", kubetest.Delay(time.Second))
		c.ClearRequests()
		c.Delete("rollouts/web")
		kubetest.Advance(time.Minute)
		if writes := c.Requests("patch (ingresses|virtualservices|destinationrules)/web"); len(writes) != 3 {
			t.Errorf("cleaning up three objects took the writes %q", writes)
		}
	})
}
