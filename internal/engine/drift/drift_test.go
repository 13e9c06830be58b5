package drift_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// run starts with a Rollout at weight 20.
func run(t *testing.T, test func(t *testing.T, c *enginetest.Cluster)) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(enginetest.VirtualService("web", "web"))
		c.Patch("virtualservices/web", "metadata: {managedFields: [{manager: argocd, time: '2000-01-01T00:00:00Z'}]}")
		c.AddRollout("web", "istio: {virtualService: {name: web}}")
		c.Step("web", 20)
		kubetest.Advance(time.Minute)
		test(t, c)
	})
}

// undo changes the weight, and returns how long its repair took, to the second. No call comes.
func undo(t *testing.T, c *enginetest.Cluster) time.Duration {
	t.Helper()
	begun, weight := time.Now(), c.IstioWeight("web")
	c.SetIstioWeight("web", 50)
	for synctest.Wait(); c.IstioWeight("web") != weight; kubetest.Advance(50 * time.Millisecond) {
		if time.Since(begun) > 10*time.Minute {
			t.Fatal("the weight was not repaired")
		}
	}
	return time.Since(begun).Round(time.Second)
}

func TestDuringAnUpdateNoRepairWaitsMoreThanTwoSeconds(t *testing.T) {
	for _, aborted := range []bool{false, true} {
		run(t, func(t *testing.T, c *enginetest.Cluster) {
			if aborted {
				c.Abort("web")
				kubetest.Advance(time.Minute)
			}
			for i, seconds := range []int{0, 0, 0, 0, 0, 2, 2, 2, 2} {
				if waited := undo(t, c); waited != time.Duration(seconds)*time.Second {
					t.Fatalf("repair %d waited %s, not %d s", i+1, waited, seconds)
				}
			}
		})
	}
}

func promote(c *enginetest.Cluster) {
	c.Promote("web")
	c.MustReconcile("web", 0)
}

func TestAtRestRepairsAreFreeFiveTimesAndThenBackOff(t *testing.T) {
	run(t, func(t *testing.T, c *enginetest.Cluster) {
		promote(c)
		for i, seconds := range []int{0, 0, 0, 0, 0, 2, 3, 6, 12, 24, 48, 96, 192, 300, 300} {
			if waited := undo(t, c); waited != time.Duration(seconds)*time.Second {
				t.Fatalf("repair %d waited %s, not %d s", i+1, waited, seconds)
			}
			if warnings := fmt.Sprint(c.Events("Warning")); strings.Contains(warnings, "argocd keeps undoing") != (i >= 5) {
				t.Fatalf("after repair %d the warnings are %s", i+1, warnings)
			}
		}
	})
}

func TestARepairThatLastsAMinuteResetsTheBackoff(t *testing.T) {
	run(t, func(t *testing.T, c *enginetest.Cluster) {
		promote(c)
		for range 11 {
			undo(t, c)
		}
		kubetest.Advance(50 * time.Second)
		if waited := undo(t, c); waited == 0 {
			t.Error("a repair that lasted 50 s reset the backoff")
		}
		kubetest.Advance(61 * time.Second)
		for i := range 5 {
			if waited := undo(t, c); waited != 0 {
				t.Errorf("after the reset, repair %d waited %s", i+1, waited)
			}
		}
	})
}

func TestAChangeToOtherFieldsIsNoDrift(t *testing.T) {
	run(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Patch("virtualservices/web", "spec: {hosts: [other]}")
		kubetest.Advance(time.Minute)
		if writes := c.Requests("patch rollouts/.*"); len(writes) > 0 {
			t.Errorf("it sent %q", writes)
		}
	})
}

func TestAFailedReadIsNoDriftAndIsTriedAgain(t *testing.T) {
	for _, failure := range []kubetest.Interceptor{kubetest.Fail, kubetest.Forbid, kubetest.Hang} {
		run(t, func(t *testing.T, c *enginetest.Cluster) {
			remove := c.Intercept("get virtualservices/web", failure)
			c.SetIstioWeight("web", 0)
			kubetest.Advance(5 * time.Minute)
			if condition := c.Condition("web"); condition.Type != "" {
				t.Errorf("while reads fail, the condition is %+v", condition)
			}
			remove()
			kubetest.Advance(2 * time.Minute)
			if weight := c.IstioWeight("web"); weight != 20 {
				t.Errorf("once reads succeed, the weight is %d", weight)
			}
		})
	}
}

func TestDriftDuringACallIsSeenAfterIt(t *testing.T) {
	run(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("patch virtualservices/web", kubetest.Once(func(_ context.Context, _ kubetest.Request, serve func() error) error {
			defer time.Sleep(5 * time.Second)
			defer c.SetIstioWeight("web", 0)
			return serve()
		}))
		c.Step("web", 40)
		kubetest.Advance(time.Second)
		if weight := c.IstioWeight("web"); weight != 40 {
			t.Errorf("the weight is %d", weight)
		}
	})
}

// share starts with two Rollouts at weight 20 on one Ingress.
func share(t *testing.T, test func(t *testing.T, c *enginetest.Cluster)) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(enginetest.Ingress("shared", "web", "shop"))
		for _, name := range []string{"web", "shop"} {
			c.AddRollout(name, "alb: {ingress: shared, servicePort: 80}")
			c.Step(name, 20)
		}
		kubetest.Advance(time.Minute)
		test(t, c)
	})
}

func TestANeighboursWritesAreComparedTogether(t *testing.T) {
	share(t, func(t *testing.T, c *enginetest.Cluster) {
		comparisons := func() (count int) {
			for line := range strings.Lines(c.Log()) {
				if strings.Contains(line, "looked for drift") && strings.Contains(line, "web") {
					count++
				}
			}
			return count
		}
		before := comparisons()
		for _, weight := range []int32{40, 60, 80} {
			c.Step("shop", weight)
			kubetest.Advance(2 * time.Second)
		}
		kubetest.Advance(time.Minute)
		if made := comparisons() - before; made != 1 {
			t.Errorf("three writes of another Rollout brought %d comparisons, not 1", made)
		}
	})
}

func TestABackupOfASharedObjectIsRepairedWithinTwoSeconds(t *testing.T) {
	share(t, func(t *testing.T, c *enginetest.Cluster) {
		backup := c.Get("ingresses/shared")
		c.Step("web", 40)
		kubetest.Advance(time.Minute)
		c.Edit("ingresses/shared", func(live resource.Object) {
			resource.Map(live, "metadata")["annotations"] = resource.Get(backup, "metadata", "annotations")
		})
		kubetest.Advance(2 * time.Second)
		if weight := c.ALBWeight("shared", "web"); weight != 40 {
			t.Errorf("the canary has weight %d, not 40", weight)
		}
	})
}
