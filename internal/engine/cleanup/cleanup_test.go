package cleanup_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/batch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/cleanup"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	onlyWeb = "istio: {virtualService: {name: web}}"
	both    = "istio: {virtualServices: [{name: web}, {name: extra}]}"
)

// run starts with the Rollout "web" at weight 20 on two objects. Another Rollout keeps the namespace's watches open.
func run(t *testing.T, options enginetest.Options, test func(t *testing.T, c *enginetest.Cluster)) {
	enginetest.Run(t, options, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(enginetest.VirtualService("web", "web"), enginetest.VirtualService("extra", "web"), enginetest.VirtualService("api", "api"))
		c.AddRollout("web", both)
		c.AddRollout("api", "istio: {virtualService: {name: api}}")
		c.Step("web", 20)
		c.Step("api", 20)
		kubetest.Advance(time.Minute)
		c.ClearRequests()
		test(t, c)
	})
}

func wantReverted(t *testing.T, c *enginetest.Cluster, names ...string) {
	t.Helper()
	for _, name := range names {
		if text := resource.Annotation(c.Get("virtualservices/"+name), record.Annotation); c.IstioWeight(name) != 0 || text != "" {
			t.Errorf("%s has weight %d and the record %q", name, c.IstioWeight(name), text)
		}
	}
}

func TestAStaleCallAfterADeletionWritesNothing(t *testing.T) {
	run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		stale := c.Rollout("web")
		c.Delete("rollouts/web")
		kubetest.Advance(time.Minute)
		wantReverted(t, c, "web", "extra")
		c.ClearRequests()
		err := c.Call(stale, 40)
		kubetest.Advance(time.Minute)
		if writes := c.Requests("patch .*"); err == nil || len(writes) > 0 {
			t.Errorf("the call sent %q and returned %v", writes, err)
		}
		wantReverted(t, c, "web", "extra")
	})
}

func TestAStaleCallThatCannotReadTheRolloutIsCleanedUpAfter(t *testing.T) {
	run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		stale := c.Rollout("web")
		c.Delete("rollouts/web")
		kubetest.Advance(time.Minute)
		c.Intercept("get rollouts/web", kubetest.Once(kubetest.Fail))
		_ = c.Call(stale, 40)
		kubetest.Advance(time.Minute)
		wantReverted(t, c, "web", "extra")
	})
}

func TestADeletionDuringACallIsCleanedUpAfterIt(t *testing.T) {
	run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("patch virtualservices/web", kubetest.Once(kubetest.Before(func() {
			c.Delete("rollouts/web")
			time.Sleep(5 * time.Second)
		})))
		_ = c.Call(c.Rollout("web"), 40)
		synctest.Wait()
		wantReverted(t, c, "web", "extra")
	})
}

func TestARolloutThatWasDeletedWhileThePluginWasDownIsCleanedUp(t *testing.T) {
	run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Stop()
		c.Delete("rollouts/web")
		c.Start()
		c.Step("api", 20)
		kubetest.Advance(time.Minute)
		wantReverted(t, c, "web", "extra")
	})
}

// recreate replaces a Rollout at weight 20 so quickly that no read finds it gone.
func recreate(c *enginetest.Cluster, block string) {
	c.Put(enginetest.Subsets("web"))
	c.AddRollout("web", block)
	c.Step("web", 20)
	kubetest.Advance(time.Minute)
	c.MustReconcile("web", 20)
	resume := c.PauseWatches()
	c.Delete("rollouts/web")
	c.AddRollout("web", block)
	resume()
	kubetest.Advance(time.Minute)
}

func TestARecreatedRolloutLosesItsPredecessorsWeightsAndHashes(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		recreate(c, enginetest.SubsetsBlock("web"))
		if c.IstioWeight("web") != 0 || c.Hashes("web") != (traffic.Pair{}) {
			t.Errorf("the weight is %d and the hashes are %v", c.IstioWeight("web"), c.Hashes("web"))
		}
		c.Step("web", 40)
		kubetest.Advance(time.Minute)
		if c.IstioWeight("web") != 40 || c.Hashes("web").Canary != "new" {
			t.Errorf("after its own step, the weight is %d and the hashes are %v", c.IstioWeight("web"), c.Hashes("web"))
		}
	})
}

func TestARecreatedRolloutDoesNotInheritTheCondition(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		recreate(c, "settle: 1s, "+enginetest.SubsetsBlock("web"))
		if condition := c.Condition("web"); condition.Type != "" {
			t.Errorf("before any call, the condition is %s: %s", condition.Reason, condition.Message)
		}
	})
}

func TestOnlyAConfigThatDecodesLeadsToACleanup(t *testing.T) {
	run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.SetBlock("web", "isto: {virtualService: {name: web}}")
		kubetest.Advance(time.Minute)
		if writes := c.Requests("patch virtualservices/.*"); len(writes) > 0 {
			t.Errorf("a typo led to %q", writes)
		}
		c.SetBlock("web", onlyWeb)
		kubetest.Advance(time.Minute)
		wantReverted(t, c, "extra")
		if c.IstioWeight("web") != 20 {
			t.Errorf("the object that is still named has weight %d", c.IstioWeight("web"))
		}
	})
}

func TestAHangingCleanupDelaysNoCall(t *testing.T) {
	run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		remove := c.Intercept("patch virtualservices/extra", kubetest.Hang)
		c.SetBlock("web", onlyWeb)
		kubetest.Advance(time.Second)
		if len(c.Requests("patch virtualservices/extra")) != 1 {
			t.Fatalf("no cleanup hangs: %q", c.Requests(".*"))
		}
		begun := time.Now()
		c.Step("web", 40)
		if time.Since(begun) > 0 {
			t.Errorf("the step took %s", time.Since(begun))
		}
		c.Abort("web")
		c.MustReconcile("web", 0)
		if time.Since(begun) > 2*time.Second || c.IstioWeight("web") != 0 {
			t.Errorf("the abort took %s, and left weight %d", time.Since(begun), c.IstioWeight("web"))
		}
		remove()
		kubetest.Advance(3 * time.Minute)
		wantReverted(t, c, "extra")
	})
}

func TestCleanupsLeaveTheCallsRateLimitAlone(t *testing.T) {
	run(t, enginetest.Options{Client: kube.Options{QPS: 1, Burst: 5}}, func(t *testing.T, c *enginetest.Cluster) {
		var names []string
		for i := range 10 {
			name := fmt.Sprint("gone", i)
			names = append(names, name)
			c.Put(enginetest.VirtualService(name, name))
			c.AddRollout(name, "istio: {virtualService: {name: "+name+"}}")
			c.Step(name, 20)
		}
		kubetest.Advance(5 * time.Minute)
		for _, name := range names {
			c.Delete("rollouts/" + name)
		}
		synctest.Wait()
		for range 3 {
			for _, weight := range []int32{40, 20} {
				begun := time.Now()
				c.Step("api", weight)
				if time.Since(begun) > 0 {
					t.Fatalf("a step took %s", time.Since(begun))
				}
				kubetest.Advance(4 * time.Second)
			}
		}
		kubetest.Advance(5 * time.Minute)
		wantReverted(t, c, names...)
	})
}

func TestARefusedCleanupBacksOffAndGoesOn(t *testing.T) {
	run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		remove := c.Intercept("patch virtualservices/extra", kubetest.Refuse)
		c.Delete("rollouts/web")
		kubetest.Advance(5 * time.Minute)
		wantReverted(t, c, "web")
		c.ClearRequests()
		kubetest.Advance(10 * time.Minute)
		if attempts := len(c.Requests("patch virtualservices/.*")); attempts != 10 {
			t.Errorf("it tried %d times in ten minutes", attempts)
		}
		remove()
		kubetest.Advance(time.Minute)
		wantReverted(t, c, "extra")
	})
}

func TestRelinquishReadsOnlyTheObjectsThatLostTheirRecord(t *testing.T) {
	run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Stop()
		client := c.Client(t.Context(), kube.Options{})
		ro := store.Load(config.Loader{Name: config.DefaultName}, c.Rollout("web"))
		owner, scopes := rollout.Owner(ro.Rollout, client.ID()), map[string]plan.Scope{"web": plan.Traffic, "extra": plan.Everything}
		var ops []apply.Op
		for _, ref := range ro.Named {
			ops = append(ops, apply.RevertOp(ref, owner, scopes[ref.Name]))
		}
		applier := apply.Applier{Reader: client, Live: client, Writer: batch.NewWriter(client, client, client)}
		result := applier.Apply(t.Context(), ops, apply.Options{})
		if c.IstioWeight("web") != 0 || result.Err() != nil {
			t.Fatalf("the weight is %d, and the error %v", c.IstioWeight("web"), result.Err())
		}
		c.ClearRequests()
		err := cleanup.Relinquish(t.Context(), client, result)
		if reads := c.Requests("get .*"); err != nil || !slices.Equal(reads, []string{"get virtualservices/extra"}) {
			t.Errorf("it read %q and returned %v", reads, err)
		}
	})
}
