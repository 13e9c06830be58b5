package cli

import (
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
)

func stripRecords(c *enginetest.Cluster, objects ...string) {
	for _, object := range objects {
		c.Patch(object, "metadata: {annotations: {"+record.Annotation+": null}}")
	}
}

func TestCommandsFindTheCanaryServiceDespiteATypoAndNoRecord(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		stripRecords(c, "ingresses/web", "virtualservices/web")
		c.Patch("rollouts/web", "spec: {strategy: {canary: {canaryService: web-canry}}}")
		register(c)
		c.Abort("web")
		expectRun(t, 0, []string{"status"}, "alb=20 istio=20 .*failure: .*web-canry")
		expectRun(t, 1, doctorWeb, "fault +weights +VirtualService shop/web: it still gives the canary weight 20")
		expectRun(t, 0, abortWeb, "gets no traffic")
		expectWeights(t, c, 0, 0)
	})
}

func TestCommandsFindTheCanarySubsetDespiteATypoAndNoRecord(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		stripRecords(c, "destinationrules/web", "virtualservices/web")
		c.SetBlock("web", "istio: {virtualService: {name: web}, destinationRule: {name: web, stableSubsetName: stable, canarySubsetName: canry}}")
		register(c)
		c.Abort("web")
		expectRun(t, 0, []string{"status"}, "istio=20 .*failure: .*canry")
		expectRun(t, 1, doctorWeb, "fault +weights +VirtualService shop/web: it still gives the canary weight 20")
		expectRun(t, 0, abortWeb, "gets no traffic")
		if weight := c.IstioWeight("web"); weight != 0 {
			t.Errorf("the weight is %d", weight)
		}
	})
}

func TestAbortFailsIfATypoHidesAnObjectThatHasNoRecord(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		stripRecords(c, "ingresses/web")
		c.SetBlock("web", "alb: {ingress: wbe}, istio: {virtualService: {name: web}}")
		expectRun(t, 1, abortWeb, "error: Ingress shop/wbe: it was not found")
		expectWeights(t, c, 20, 0)
	})
}

func TestAbortFailsWhileTheCanarySubsetCannotBeRead(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("get destinationrules/web", kubetest.Forbid)
		expectRun(t, 1, abortWeb, "error: DestinationRule shop/web")
	})
}

func TestAbortFailsIfTheRevisionIsPromotedBeforeTheStatusIsSet(t *testing.T) {
	for _, args := range [][]string{abortWeb, {"abort", "--all"}} {
		midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
			c.Intercept("patch rollouts/web/status", kubetest.Once(kubetest.Before(func() { c.Promote("web") })))
			expectRun(t, 1, args, "error: .*revision new was promoted.*template of revision old")
			if c.Rollout("web").Status.Abort {
				t.Error("a Rollout that was promoted meanwhile is aborted")
			}
		})
	}
}

func TestAbortFailsIfItCannotSeeThatTheAbortHolds(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Patch("rollouts/web", "status: {promoteFull: true}")
		c.Intercept("patch rollouts/web/status", kubetest.Before(func() { c.Intercept("get rollouts/web", kubetest.Fail) }))
		expectRun(t, 1, abortWeb, "error: Rollout shop/web: .*storage is down")
		expectWeights(t, c, 0, 0)
	})
}

func TestADroppedObjectThatRefusesWritesFailsTheAbortAndShowsItsRoute(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		c.SetBlock("web", "alb: {ingress: web}")
		c.Intercept("patch virtualservices/web", kubetest.Refuse)
		expectRun(t, 1, abortWeb, "error: VirtualService shop/web: .*webhook denied")
		c.SetIstioWeight("web", 0)
		expectRun(t, 0, []string{"status"}, `VirtualService/web=0\+beta .*no longer names it, and it still has route beta`)
	})
}

func TestStatusAndDoctorSayWhenTheyCannotLookForDroppedObjects(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		c.SetBlock("web", "alb: {ingress: web}")
		register(c)
		c.Intercept("patch virtualservices/web", kubetest.Refuse)
		expectRun(t, 1, abortWeb)
		c.Intercept("list virtualservices", kubetest.Fail)
		expectRun(t, 0, []string{"status"}, "failure: VirtualService .*storage is down")
		expectRun(t, 0, doctorWeb, "warning +weights +VirtualService .*storage is down")
	})
}
