package cli

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var abortWeb = []string{"abort", "web"}

func hasBetaRoute(c *enginetest.Cluster) bool {
	return len(resource.List(c.Get("virtualservices/web"), "spec", "http")) > 1
}

func TestAbortMovesTheTrafficWithNoPluginAndASecondRunWritesNothing(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		expectRun(t, 0, abortWeb, "set status.abort", "VirtualService shop/web: .*web-canary 20 -> .*web-canary 0; removed route beta")
		expectWeights(t, c, 0, 0)
		if !c.Rollout("web").Status.Abort || hasBetaRoute(c) || !strings.Contains(fmt.Sprint(c.Events("Normal")), "lanekeeper abort") {
			t.Error("it should set status.abort, remove the route and leave an event")
		}
		c.ClearRequests()
		expectRun(t, 0, abortWeb, "already aborted\n  The canary gets no traffic")
		expectNoWrites(t, c)
	})
}

func TestAbortFinishesAnAbortAndKeepsEachEntrysCluster(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		signAs(c, "inpods")
		c.Abort("web")
		expectRun(t, 0, abortWeb, "already aborted", "canary on new -> .*canary on old")
		if c.IstioWeight("web") != 0 || c.Hashes("web") != (traffic.Pair{Stable: "old", Canary: "old"}) {
			t.Errorf("the weight is %d, and the hashes are %v", c.IstioWeight("web"), c.Hashes("web"))
		}
		for _, object := range []string{"virtualservices/web", "destinationrules/web"} {
			if text := recordOf(c, object); strings.Count(text, `"uid"`) != 1 || !strings.Contains(text, `"cluster":"inpods"`) {
				t.Errorf("the record of %s is %s", object, text)
			}
		}
	})
}

func TestAbortWithDryRunWritesNothing(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		expectRun(t, 0, []string{"abort", "web", "--dry-run"}, `\(dry run\)`, "web-canary 20 -> ", "would get no traffic")
		expectNoWrites(t, c)
	})
}

func TestAbortKeepsTheWeightsWhileStableLacksPodsUnlessForced(t *testing.T) {
	for name, change := range map[string]func(*enginetest.Cluster){
		"minStableAvailable": func(c *enginetest.Cluster) { c.Patch("replicasets/web-old", "status: {availableReplicas: 4}") },
		"dynamicStableScale": func(c *enginetest.Cluster) {
			c.Patch("rollouts/web", "spec: {strategy: {canary: {dynamicStableScale: true}}}")
			c.Patch("replicasets/web-old", "status: {availableReplicas: 8}")
		},
		"cannot be counted": func(c *enginetest.Cluster) { c.Intercept("get replicasets/.*", kubetest.Forbid) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("LANEKEEPER_FORCE", "true")
			midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
				change(c)
				expectRun(t, 1, abortWeb, "Ingress shop/web: it still gives the canary weight 20", name+".*--force")
				expectWeights(t, c, 20, 20)
				if hasBetaRoute(c) {
					t.Error("the header route should not wait for stable")
				}
				expectRun(t, 0, []string{"abort", "web", "--force"})
				expectWeights(t, c, 0, 0)
			})
		})
	}
}

func TestAbortFindsObjectsThatOnlyARecordNames(t *testing.T) {
	for _, block := range []string{"alb: {ingress: wbe}, istio: {virtualService: {name: wbe}}", "abl: {}"} {
		midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
			c.SetBlock("web", block)
			allow := c.Intercept("list virtualservices", kubetest.Forbid)
			expectRun(t, 1, abortWeb, "not all could be listed")
			expectWeights(t, c, 0, 20)
			allow()
			expectRun(t, 0, abortWeb, "VirtualService shop/web: .*from its record; removed route beta", "warning: ")
			expectWeights(t, c, 0, 0)
		})
	}
}

func TestAbortFailsWhileAnObjectMaySendTrafficToTheCanary(t *testing.T) {
	for want, change := range map[string]func(*enginetest.Cluster){
		"Ingress shop/web: .*webhook denied": func(c *enginetest.Cluster) { c.Intercept("patch ingresses/web", kubetest.Refuse) },
		"Ingress shop/web: .*user who may":   func(c *enginetest.Cluster) { c.Intercept("get ingresses/web", kubetest.Forbid) },
		"status.abort is not set":            func(c *enginetest.Cluster) { c.Intercept("patch rollouts/.*", kubetest.Forbid) },
		"primary cluster":                    func(c *enginetest.Cluster) { c.Delete("virtualservices/web") },
		"also routes with nginx": func(c *enginetest.Cluster) {
			c.Patch("rollouts/web", "spec: {strategy: {canary: {trafficRouting: {nginx: {stableIngress: office}}}}}")
		},
		"kubectl argo rollouts abort web": func(c *enginetest.Cluster) {
			c.Patch("rollouts/web", "spec: {strategy: {canary: {trafficRouting: null}}}")
		},
	} {
		midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
			change(c)
			expectRun(t, 1, abortWeb, "error: .*"+want)
		})
	}
}

func TestAbortLeavesARolloutWithNoUpdateAlone(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Promote("web")
		expectRun(t, 0, abortWeb, "no update in progress")
		expectRun(t, 0, []string{"abort", "--all"}, "No update is in progress in namespace shop")
		expectRun(t, 1, []string{"abort"}, "name or --all")
		expectRun(t, 1, []string{"abort", "web", "--all"}, "name or --all")
		expectNoWrites(t, c)
	})
}

func TestAbortAllRunsInParallelAndGoesOnAfterAFailure(t *testing.T) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		names := []string{"a", "b", "c", "d"}
		for _, name := range names {
			c.Put(enginetest.VirtualService(name, name))
			c.AddRollout(name, "istio: {virtualService: {name: "+name+"}}")
			c.Step(name, 20)
		}
		c.Stop()
		c.Intercept("patch virtualservices/.*", kubetest.Delay(time.Second))
		c.Intercept("patch virtualservices/a", kubetest.Refuse)
		start := time.Now()
		expectRun(t, 1, []string{"abort", "--all"}, "VirtualService shop/a: .*denied", "of 1 Rollout may")
		if took := time.Since(start); took >= 2*time.Second || c.IstioWeight("b")+c.IstioWeight("c")+c.IstioWeight("d") != 0 {
			t.Errorf("it took %s, or left some weight", took)
		}
	})
}

func TestAbortBesideARunningPluginAgreesWithIt(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Start()
		c.Step("web", 20)
		c.Patch("replicasets/web-old", "status: {availableReplicas: 4}")
		expectRun(t, 0, []string{"abort", "web", "--force"})
		kubetest.Advance(0) // A write of the plugin's that has lost the race may still be on its way.
		c.ClearRequests()
		kubetest.Advance(time.Minute)
		expectWeights(t, c, 0, 0)
		if writes := c.Requests("patch (ingresses|virtualservices)/.*"); len(writes) > 0 {
			t.Errorf("the plugin went on to send %q", writes)
		}
	})
}

func TestAbortNeverUndoesARetry(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		retry := func(_ context.Context, _ kubetest.Request, serve func() error) error {
			c.Patch("rollouts/web", "status: {abort: false}")
			time.Sleep(time.Second)
			c.Start()
			_, _ = c.Reconcile("web", 40)
			return serve()
		}
		c.Intercept("patch virtualservices/web", kubetest.Once(retry))
		expectRun(t, 1, abortWeb, "retried")
		if c.IstioWeight("web") != 40 || c.Hashes("web").Canary != "new" {
			t.Errorf("the weight is %d, and the hashes are %v", c.IstioWeight("web"), c.Hashes("web"))
		}
	})
}

func TestCommandsFollowTheCrossNamespacePolicy(t *testing.T) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Stop()
		c.Put(strings.Replace(enginetest.VirtualService("web", "web"), "{name: web}", "{name: web, namespace: mesh}", 1))
		c.Patch("virtualservices/mesh/web", `spec: {http: [{name: main, route: [
  {destination: {host: web-stable.shop.svc.cluster.local}, weight: 80},
  {destination: {host: web-canary.shop.svc.cluster.local}, weight: 20}]}]}`)
		c.AddRollout("web", "istio: {virtualService: {name: web.mesh}}")
		expectRun(t, 0, []string{"plan", "web"})
		expectRun(t, 0, []string{"plan", "web", "--cross-namespace=own-services"})
		expectRun(t, 1, []string{"plan", "web", "--cross-namespace=consent"}, "no consent")
		expectRun(t, 0, []string{"status", "--cross-namespace=consent"}, "no consent")
		expectRun(t, 1, []string{"abort", "web", "--cross-namespace=consent"}, "no consent")
		register(c, "--cross-namespace=consent")
		expectRun(t, 1, []string{"doctor", "web"}, "fault +objects .*no consent")
		expectRun(t, 0, abortWeb)
	})
}

func TestAbortFailsWhileTheCanarySubsetCannotBeWritten(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		allow := c.Intercept("patch destinationrules/web", kubetest.Refuse)
		expectRun(t, 1, abortWeb, "canary 20 -> ", "warning: .*webhook denied", "error: DestinationRule shop/web: .*canary's pods")
		allow()
		expectRun(t, 0, abortWeb, "canary on new -> .*canary on old")
	})
}

func TestAbortCallsOffAFullPromotion(t *testing.T) {
	for _, status := range []string{"promoteFull: true", "promoteFull: true, abort: true, abortedAt: '2000-01-01T00:00:00Z'"} {
		midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
			c.Patch("rollouts/web", "status: {"+status+"}")
			expectRun(t, 0, abortWeb, "set status.abort", "gets no traffic")
			if status := c.Rollout("web").Status; !status.Abort || status.PromoteFull {
				t.Errorf("abort is %t, and promoteFull %t", status.Abort, status.PromoteFull)
			}
		})
	}
}

func TestAbortFailsInARollbackWithinTheWindow(t *testing.T) {
	midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Patch("rollouts/web", "spec: {rollbackWindow: {revisions: 1}}")
		stable := c.Get("replicasets/web-old")
		resource.Map(stable, "metadata")["creationTimestamp"] = time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
		c.Delete("replicasets/web-old")
		c.Put(resource.Text(stable))
		expectRun(t, 1, []string{"abort", "web", "--dry-run"}, "error: .*rollbackWindow")
		expectRun(t, 1, abortWeb, "error: .*erases the abort.*template of revision old")
		expectWeights(t, c, 0, 0)
		c.Patch("rollouts/web", "spec: {rollbackWindow: null}")
		expectRun(t, 0, abortWeb)
	})
}

func TestAbortAfterTheLastStepWaitsForAPromotionThatIsUnderWay(t *testing.T) {
	for name, tc := range map[string]struct {
		// status is what the controller writes a second after the abort.
		status, want string
		code         int
		took         time.Duration
	}{
		"it promotes":       {"stableRS: new", "error: .*revision new was promoted.*template of revision old", 1, time.Second},
		"it sees the abort": {"abortedAt: '2000-01-01T00:00:00Z'", "gets no traffic", 0, time.Second},
		"it is down":        {"", "gets no traffic", 0, 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			midUpdate(t, func(t *testing.T, c *enginetest.Cluster) {
				c.Patch("rollouts/web", "status: {currentStepIndex: 2}")
				start := time.Now()
				time.AfterFunc(time.Second, func() {
					expectWeights(t, c, 0, 0)
					c.Patch("rollouts/web", "status: {"+tc.status+"}")
				})
				expectRun(t, tc.code, abortWeb, tc.want)
				if took := time.Since(start).Round(time.Second); took != tc.took {
					t.Errorf("it took %s", took)
				}
				kubetest.Advance(time.Second)
			})
		})
	}
}
