package engine_test

import (
	"cmp"
	"fmt"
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

func TestEachRouterKeepsItsOwnStickinessAndOneWithoutStopsIncreases(t *testing.T) {
	const (
		nginxPrefix  = "nginx.ingress.kubernetes.io/"
		nginxIngress = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {ingressClassName: nginx,
  rules: [{host: web.test, http: {paths: [{path: /, backend: {service: {name: web-stable, port: {number: 80}}}}]}}]}}`
		cookies = "sessionAffinity: {cookieName: lane}, istio: {virtualService: {name: web}}, gatewayAPI: {httpRoute: web}, "
	)
	for name, router := range map[string]struct {
		ingress, block string
		setSticky      func(c *enginetest.Cluster, on bool)
		weight         func(c *enginetest.Cluster) string
	}{
		"nginx": {
			nginxIngress, "nginx: {stableIngress: web}",
			func(c *enginetest.Cluster, on bool) {
				value := map[bool]string{true: "cookie", false: "null"}[on]
				c.Patch("ingresses/web", "metadata: {annotations: {"+nginxPrefix+"affinity: "+value+"}}")
			},
			func(c *enginetest.Cluster) string {
				return resource.Annotation(c.Get("ingresses/web-web-canary"), nginxPrefix+"canary-weight")
			},
		},
		"alb": {
			enginetest.Ingress("web", "web"), "alb: {ingress: web}",
			func(c *enginetest.Cluster, on bool) {
				c.SetBlock("web", fmt.Sprintf("%salb: {ingress: web, stickinessConfig: {enabled: %v, durationSeconds: 60}}", cookies, on))
			},
			func(c *enginetest.Cluster) string { return fmt.Sprint(c.ALBWeight("web", "web")) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
				c.Put(httpRoute("web", ""), enginetest.VirtualService("web", "web"), router.ingress, enginetest.Bindings("web"))
				c.AddRollout("web", cookies+router.block)
				expect := func(when string, weight int64) {
					t.Helper()
					expectCookies(t, c, when, weight > 0)
					if own, mesh := cmp.Or(router.weight(c), "0"), c.IstioWeight("web"); own != fmt.Sprint(weight) || mesh != weight {
						t.Errorf("%s, the weights are %s and %d, want %d", when, own, mesh, weight)
					}
				}
				refused := func(weight int32) {
					t.Helper()
					c.SetStep("web", weight)
					if _, err := c.Reconcile("web", weight); !strings.Contains(fmt.Sprint(err), "["+name+"-not-sticky]") {
						t.Errorf("weight %d gave %v", weight, err)
					}
				}
				refused(20)
				expect("without stickiness", 0)

				router.setSticky(c, true)
				synctest.Wait()
				c.Step("web", 20)
				expect("with stickiness", 20)

				router.setSticky(c, false)
				synctest.Wait()
				refused(40)
				expect("once it is gone", 20)

				c.Abort("web")
				c.MustReconcile("web", 0)
				expect("after the abort", 0)
			})
		})
	}
}
