package engine_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// runWithAffinity starts at weight 20, on an HTTPRoute and a VirtualService.
func runWithAffinity(t *testing.T, test func(*testing.T, *enginetest.Cluster)) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""))
		c.Put(enginetest.VirtualService("web", "web"))
		c.AddRollout("web", "sessionAffinity: {cookieName: lane}, istio: {virtualService: {name: web}}, gatewayAPI: {httpRoute: web}")
		c.Step("web", 20)
		expectCookies(t, c, "at weight 20", true)
		test(t, c)
	})
}

func expectCookies(t *testing.T, c *enginetest.Cluster, when string, want bool) {
	t.Helper()
	for _, path := range []string{"httproutes/web", "virtualservices/web"} {
		spec := resource.Text(c.Get(path)["spec"])
		if strings.Contains(spec, "session-affinity-canary") != want || strings.Contains(spec, "lane=") != want {
			t.Errorf("%s, %s has %s", when, path, spec)
		}
	}
}

func TestAnAbortFreesEveryVisitorWithNoCall(t *testing.T) {
	runWithAffinity(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Abort("web")
		synctest.Wait()
		expectCookies(t, c, "after the abort", false)
	})
}

func TestCookieRulesStayWhileAFullPromotionWaitsForPods(t *testing.T) {
	runWithAffinity(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Patch("rollouts/web", "status: {promoteFull: true}")
		c.Engine.RemoveManagedRoutes(t.Context(), c.Rollout("web"))
		expectCookies(t, c, "after RemoveManagedRoutes", true)
		c.MustReconcile("web", 20)
		expectCookies(t, c, "after SetWeight", true)

		c.Promote("web")
		c.MustReconcile("web", 0)
		kubetest.Advance(time.Hour)
		c.MustReconcile("web", 0)
		expectCookies(t, c, "after the promotion", false)
	})
}

func TestCookieRulesGoInAFullPromotionWhoseCanaryHasNoPod(t *testing.T) {
	runWithAffinity(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Patch("replicasets/web-new", "status: {availableReplicas: 0}")
		c.Patch("rollouts/web", "status: {promoteFull: true}")
		c.MustReconcile("web", 0)
		expectCookies(t, c, "after the reconcile", false)
	})
}

func TestADeletedRolloutLeavesNoCookieRule(t *testing.T) {
	runWithAffinity(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Delete("rollouts/web")
		kubetest.Advance(time.Minute)
		expectCookies(t, c, "after the cleanup", false)
	})
}
