package engine_test

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
)

// restartAPIServer refuses connections for a while, and then for a second forbids
// everything, as an API server does until it has read the roles.
func restartAPIServer(c *enginetest.Cluster, down time.Duration, meanwhile func()) {
	listen := c.Intercept(".*", func(context.Context, kubetest.Request, func() error) error { return syscall.ECONNREFUSED })
	c.BreakDiscovery(syscall.ECONNREFUSED)
	c.ExpireWatches()
	kubetest.Advance(down)
	meanwhile()
	allow := c.Intercept(".*", kubetest.Forbid)
	listen()
	kubetest.Advance(time.Second)
	allow()
	c.BreakDiscovery(nil)
}

func TestAbortsAndRepairsAreBackWithin5SecondsOfTheAPIServer(t *testing.T) {
	for _, down := range []time.Duration{20 * time.Second, 10 * time.Minute} {
		enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
			withHeaderRoute(c, "", 60)
			restartAPIServer(c, down, func() { c.SetIstioWeight("web", 0) })
			kubetest.Advance(4 * time.Second)
			expectCanary(t, c, "after a reset", 60, true)
			restartAPIServer(c, down, func() { c.Abort("web") })
			kubetest.Advance(4 * time.Second)
			expectCanary(t, c, "after an abort", 0, false)
			kubetest.Advance(time.Minute)
			if warned(c, "may not") || warned(c, "forbidden") || warned(c, "not allowed") {
				t.Errorf("there are warnings about rights among %q", c.Events("Warning"))
			}
		})
	}
}

func TestAMissingRightIsStillToldOfAfterARestartOfTheAPIServer(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		withHeaderRoute(c, "", 60)
		restartAPIServer(c, 20*time.Second, func() { c.Intercept("watch virtualservices", kubetest.Forbid) })
		kubetest.Advance(30 * time.Second) // Events that failed in the outage are tried again first.
		if !warned(c, "may not watch") {
			t.Errorf("the warnings are %q", c.Events("Warning"))
		}
	})
}
