package engine_test

import (
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// advanceVersions changes the Rollout so often that the versions after a restore stay lower.
func advanceVersions(c *enginetest.Cluster) {
	for i := range 100 {
		c.Edit("rollouts/web", func(ro resource.Object) { resource.Map(ro, "status")["readyReplicas"] = i })
	}
	kubetest.Advance(time.Minute)
}

func TestAnAbortThatARestoreOfEtcdHasUndoneIsNotAppliedAgain(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withHeaderRoute(c, "", 60)
		restore := c.Snapshot()
		c.Abort("web")
		advanceVersions(c)
		lost := c.Rollout("web")
		c.ClearRequests()
		restartAPIServer(c, 20*time.Second, restore)
		kubetest.Advance(time.Minute)
		c.Engine.RemoveManagedRoutes(t.Context(), lost) // The controller's cache outlives a restore too.
		kubetest.Advance(time.Minute)
		expectCanary(t, c, "after the restore", 60, true)
		if writes := c.Requests("patch (ingresses|virtualservices)/web"); len(writes) > 0 {
			t.Errorf("there were the writes %q", writes)
		}
	})
}

func TestAnAbortAfterARestoreOfEtcdIsAppliedAndStays(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withHeaderRoute(c, "", 60)
		restore := c.Snapshot()
		advanceVersions(c)
		lost := c.Rollout("web")
		restartAPIServer(c, 20*time.Second, restore)
		kubetest.Advance(4 * time.Second)
		if err := c.Call(lost, 60); err != nil {
			t.Error(err)
		}
		c.Abort("web")
		expectCanary(t, c, "at once", 0, false)
		if err := c.Call(lost, 60); err == nil {
			t.Error("a call with a copy from before the restore succeeded")
		}
		expectCanary(t, c, "after that call", 0, false)
	})
}
