package engine_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

func httpRoute(name, labels string) string {
	return fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %s, labels: {%s}}
spec:
  parentRefs: [{name: public}]
  hostnames: [%[1]s.example.com]
  rules:
  - backendRefs: [{name: web-stable, port: 80, weight: 100}, {name: web-canary, port: 80, weight: 0}]`, name, labels)
}

func routeRules(c *enginetest.Cluster, name string) []any {
	return resource.List(c.Get("httproutes/"+name), "spec", "rules")
}

func expectRouteWeight(t *testing.T, c *enginetest.Cluster, when, name string, want int64) {
	t.Helper()
	if got := resource.Int(resource.List(routeRules(c, name)[0], "backendRefs")[1], "weight"); got != want {
		t.Errorf("%s, HTTPRoute %s gives the canary %d, want %d", when, name, got, want)
	}
}

// answer writes the route's status, and waits until the plugin is idle.
func answer(c *enginetest.Cluster, accepted, reason string) {
	writeStatus(c, accepted, reason)
	synctest.Wait()
}

// writeStatus writes the route's status for its present generation.
func writeStatus(c *enginetest.Cluster, accepted, reason string) {
	c.Patch("httproutes/web", fmt.Sprintf(`status: {parents: [{parentRef: {name: public}, controllerName: example.com/gateway,
  conditions: [{type: Accepted, status: %q, reason: %s, observedGeneration: %[3]d},
    {type: ResolvedRefs, status: "True", observedGeneration: %[3]d}]}]}`,
		accepted, reason, resource.Int(c.Get("httproutes/web"), "metadata", "generation")))
}

func TestAStepWaitsForTheRoutesStatusAndARefusalHoldsIt(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web}")
		answer(c, "True", "Accepted")
		c.Step("web", 20)
		if verdict := c.MustReconcile("web", 20); verdict != engine.NotVerified {
			t.Errorf("weight 20 is %s by the status of the generation before", verdict)
		}
		answer(c, "False", "NotAllowedByListeners")
		kubetest.Advance(time.Hour)
		verdict, condition := c.MustReconcile("web", 20), c.Condition("web")
		if verdict != engine.NotVerified || !strings.Contains(condition.Message, "NotAllowedByListeners") {
			t.Errorf("a refused weight is %s, with the condition %v", verdict, condition)
		}
		answer(c, "True", "Accepted")
		if reason := c.Condition("web").Reason; reason != rollout.ReasonVerified || c.MustReconcile("web", 20) != engine.Verified {
			t.Errorf("the watch did not verify an accepted weight: %s", reason)
		}
	})
}

func TestAQuickAnswerOfTheGatewayVerifiesAWeightInTheSameReconcile(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web}")
		step := func(weight int32) {
			time.AfterFunc(50*time.Millisecond, func() { writeStatus(c, "True", "Accepted") })
			began := time.Now()
			if verdict := c.Step("web", weight); verdict != engine.Verified || time.Since(began) > 100*time.Millisecond {
				t.Errorf("after %s, weight %d is %s", time.Since(began), weight, verdict)
			}
			kubetest.Advance(time.Second)
		}
		step(20)
		step(40)
		kubetest.Advance(4 * time.Second)
		writes, message := c.Requests("patch rollouts/web/status"), c.Condition("web").Message
		if len(writes) != 1 || message != "Weight 40 is in effect" {
			t.Errorf("after two steps and the writes %q, the condition says %q", writes, message)
		}
		step(60)
		if message := c.Condition("web").Message; message != "Weight 60 is in effect" {
			t.Errorf("at weight 60, the condition still says %q", message)
		}
	})
}

func TestASilentGatewayDelaysOneCallForEachWriteAndNoAbort(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web}")
		began := time.Now()
		c.Step("web", 20)
		c.Step("web", 20)
		if waited := time.Since(began); waited != 250*time.Millisecond {
			t.Errorf("two calls took %s", waited)
		}

		time.AfterFunc(10*time.Millisecond, func() { c.Abort("web") })
		began = time.Now()
		_, err := c.Reconcile("web", 40)
		synctest.Wait()
		if err == nil || time.Since(began) != 10*time.Millisecond {
			t.Errorf("the call that was aborted ended with %v after %s", err, time.Since(began))
		}
		expectRouteWeight(t, c, "after an abort during the wait", "web", 0)
	})
}

func TestAWriteByAClockThatIsAheadDoesNotLengthenTheWaitInACall(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web}")
		c.Step("web", 20)
		c.Stop()
		ahead := strings.Replace(resource.Annotation(c.Get("httproutes/web"), record.Annotation), "T00:", "T01:", 1)
		c.Patch("httproutes/web", fmt.Sprintf("metadata: {annotations: {%s: %q}}", record.Annotation, ahead))
		c.Start()
		began := time.Now()
		c.MustReconcile("web", 20)
		if waited := time.Since(began); waited > 250*time.Millisecond {
			t.Errorf("the call took %s", waited)
		}
	})
}

func TestASilentGatewayDoesNotTieUpTheControllersWorkers(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		var names []string
		for i := range 10 {
			name := fmt.Sprint("app", i)
			names = append(names, name)
			c.Put(strings.ReplaceAll(httpRoute(name, ""), "web-", name+"-"))
			c.AddRollout(name, "gatewayAPI: {httpRoute: "+name+"}")
		}
		began := time.Now()
		for _, weight := range []int32{20, 40} {
			var workers sync.WaitGroup
			for _, name := range names {
				workers.Go(func() {
					if _, err := c.Reconcile(name, weight); err != nil {
						t.Error(err)
					}
				})
			}
			workers.Wait()
		}
		if waited := time.Since(began); waited != 250*time.Millisecond {
			t.Errorf("two rounds of calls took %s, where only the first should wait", waited)
		}
	})
}

func TestAGatewayThatWritesNoStatusCostsABoundedWaitThatARestartDoesNotRenew(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web, verificationTimeout: 20s}")
		written := time.Now()
		c.Step("web", 20)
		kubetest.Advance(time.Until(written.Add(15 * time.Second)))
		c.Stop()
		c.Start()
		c.MustReconcile("web", 20)
		kubetest.Advance(4900 * time.Millisecond)
		if verdict := c.MustReconcile("web", 20); verdict != engine.NotVerified {
			t.Errorf("before the timeout, the verdict is %s", verdict)
		}
		kubetest.Advance(100 * time.Millisecond)
		reason := c.Condition("web").Reason
		verdict := c.MustReconcile("web", 20)
		if verdict != engine.NoOpinion || reason != rollout.ReasonUnverified || !warned(c, "has written no status") {
			t.Errorf("after it, the verdict is %s, the reason %s, and the warnings %q", verdict, reason, c.Events("Warning"))
		}
	})
}

func TestAnEditOfARefusedRouteWaitsForTheGatewaysNextAnswer(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web, verificationTimeout: 5s}")
		c.Step("web", 20)
		answer(c, "False", "NotAllowedByListeners")
		kubetest.Advance(time.Hour)

		c.Patch("httproutes/web", "spec: {hostnames: [other.example.com]}")
		kubetest.Advance(4900 * time.Millisecond)
		if verdict := c.MustReconcile("web", 20); verdict != engine.NotVerified {
			t.Errorf("before the Gateway has seen the edit, the verdict is %s", verdict)
		}
		kubetest.Advance(100 * time.Millisecond)
		if verdict := c.MustReconcile("web", 20); verdict != engine.NoOpinion {
			t.Errorf("once it has been silent for the timeout, the verdict is %s", verdict)
		}
	})
}

func TestAReconcileDoesNotShortenTheWaitAfterAnEditOfARefusedRoute(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web, verificationTimeout: 5m}")
		c.Step("web", 20)
		answer(c, "False", "NotAllowedByListeners")
		kubetest.Advance(time.Hour)

		c.MustReconcile("web", 20)
		c.Patch("httproutes/web", "spec: {hostnames: [other.example.com]}")
		synctest.Wait()
		c.MustReconcile("web", 20)
		kubetest.Advance(5*time.Minute - time.Second)
		if verdict := c.MustReconcile("web", 20); verdict != engine.NotVerified {
			t.Errorf("before the Gateway has seen the edit, the verdict is %s", verdict)
		}
		kubetest.Advance(time.Second)
		if verdict := c.MustReconcile("web", 20); verdict != engine.NoOpinion {
			t.Errorf("once it has been silent for the timeout, the verdict is %s", verdict)
		}
	})
}

func TestARouteIsPickedUpAndCleanedUpAsItsLabelsChange(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("first", "app: web"), httpRoute("second", ""))
		c.AddRollout("web", "gatewayAPI: {httpRouteSelector: {matchLabels: {app: web}}, disableVerification: true}")
		c.Step("web", 20)
		kubetest.Advance(time.Minute)
		expectRouteWeight(t, c, "without the label", "second", 0)

		c.Patch("httproutes/second", "metadata: {labels: {app: web}}")
		kubetest.Advance(time.Second)
		expectRouteWeight(t, c, "with the label", "second", 20)

		c.Patch("httproutes/first", "metadata: {labels: {app: null}}")
		kubetest.Advance(time.Second)
		expectRouteWeight(t, c, "after losing the label", "first", 0)
		if metadata := resource.Map(c.Get("httproutes/first"), "metadata"); metadata["annotations"] != nil || metadata["labels"] != nil {
			t.Errorf("cleanup left %v", metadata)
		}

		c.Abort("web")
		synctest.Wait()
		expectRouteWeight(t, c, "after an abort", "second", 0)
	})
}

func TestAnAbortReachesSelectedRoutesThatCanNoLongerBeListed(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("watch httproutes", kubetest.Forbid)
		c.Put(httpRoute("web", "app: web"))
		c.AddRollout("web", "gatewayAPI: {httpRouteSelector: {matchLabels: {app: web}}}")
		c.Step("web", 20)
		c.Intercept("list httproutes", kubetest.Fail)
		kubetest.Advance(time.Minute)
		if _, err := c.Reconcile("web", 40); err == nil {
			t.Error("an increase succeeded while the routes were unknown")
		}
		kubetest.Advance(time.Minute)
		expectRouteWeight(t, c, "while the list fails", "web", 20)
		c.Abort("web")
		synctest.Wait()
		expectRouteWeight(t, c, "after an abort", "web", 0)
	})
}

func TestAListThatHangsDoesNotHoldUpAnAbort(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("watch httproutes", kubetest.Forbid)
		c.Put(httpRoute("web", "app: web"))
		c.AddRollout("web", "gatewayAPI: {httpRouteSelector: {matchLabels: {app: web}}}")
		c.Step("web", 20)
		c.Intercept("list httproutes", kubetest.Hang)
		c.Abort("web")
		kubetest.Advance(500 * time.Millisecond)
		expectRouteWeight(t, c, "after an abort", "web", 0)
		if _, err := c.Reconcile("web", 0); err != nil {
			t.Errorf("the controller's call failed: %v", err)
		}
	})
}

func TestAnAbortFailsWhileItCannotKnowWhichRoutesAreSelected(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", "app: web"))
		c.AddRollout("web", "gatewayAPI: {httpRouteSelector: {matchLabels: {app: web}}}")
		c.Step("web", 20)
		c.Stop()
		restore := c.Intercept("list httproutes", kubetest.Fail)
		c.Abort("web")
		c.Start()
		if _, err := c.Reconcile("web", 0); err == nil {
			t.Error("the abort reported success, and the controller would take the canary's pods")
		}
		restore()
		kubetest.Advance(time.Minute)
		c.MustReconcile("web", 0)
		expectRouteWeight(t, c, "once the list works", "web", 0)
	})
}

func TestWithoutWatchStatusIsPolledAndAWarningSaysWhatIsLost(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept("watch httproutes", kubetest.Forbid)
		c.Put(httpRoute("web", ""))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web}")
		c.Step("web", 20)
		answer(c, "True", "Accepted")
		kubetest.Advance(time.Second)
		if verdict := c.MustReconcile("web", 20); verdict != engine.Verified || !warned(c, "may not watch") {
			t.Errorf("the verdict is %s, with the warnings %q", verdict, c.Events("Warning"))
		}
	})
}

func TestAPartialMirrorIsNeverStoredByACRDThatDropsPercent(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web}")
		c.Mutate(func(object resource.Object) {
			for _, rule := range resource.List(object, "spec", "rules") {
				delete(resource.Map(rule), "name")
				for _, filter := range resource.List(rule, "filters") {
					delete(resource.Map(filter, "requestMirror"), "percent")
				}
			}
		})
		const step = `spec: {strategy: {canary: {trafficRouting: {managedRoutes: [{name: shadow}]},
  steps: [{setMirrorRoute: {name: shadow, percentage: %d, match: [{method: {exact: GET}}]}}]}}}`
		c.Patch("rollouts/web", fmt.Sprintf(step, 10))
		_, err := c.Reconcile("web", 0)
		if !strings.Contains(fmt.Sprint(err), "drops percent") || len(routeRules(c, "web")) != 1 {
			t.Errorf("a mirror of 10%% gave %v, and the rules %v", err, routeRules(c, "web"))
		}
		c.Patch("rollouts/web", fmt.Sprintf(step, 100))
		c.MustReconcile("web", 0)
		c.ClearRequests()
		c.MustReconcile("web", 0)
		if writes := c.Requests("(patch|dry-run) httproutes/web"); len(writes) > 0 || len(routeRules(c, "web")) != 2 {
			t.Errorf("a whole mirror gave the rules %v, and then the writes %q", routeRules(c, "web"), writes)
		}
	})
}

func TestARestartLongAfterAPromotionDoesNotLetTheOldPodsGo(t *testing.T) {
	const endpoints = "{apiVersion: v1, kind: Endpoints, metadata: {name: %s}, subsets: [{addresses: [{ip: %s}]}]}"
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""), fmt.Sprintf(endpoints, "web-stable", "10.0.0.1"), fmt.Sprintf(endpoints, "web-canary", "10.0.0.2"))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web, disableVerification: true}, settle: 5s")
		if err := promoteWithSettle(c, 100); err != nil {
			t.Fatal(err)
		}
		kubetest.Advance(time.Minute)
		for _, when := range []string{"before the restart", "after it"} {
			if _, err := c.Reconcile("web", 0); err == nil {
				t.Errorf("%s there is no hold, though stable's endpoints are the old pods", when)
			}
			c.Stop()
			c.Start()
		}
	})
}

// This is report 4710 of Argo Rollouts.
func TestWeightReturnsToStableOnlyOnceItsEndpointsAreThePromotedPods(t *testing.T) {
	const endpoints = "{apiVersion: v1, kind: Endpoints, metadata: {name: %s}, subsets: [{addresses: [{ip: %s}]}]}"
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(httpRoute("web", ""), fmt.Sprintf(endpoints, "web-stable", "10.0.0.1"), fmt.Sprintf(endpoints, "web-canary", "10.0.0.2"))
		c.AddRollout("web", "gatewayAPI: {httpRoute: web, disableVerification: true}")
		if err := promoteWithSettle(c, 100); err != nil {
			t.Fatal(err)
		}
		kubetest.Advance(10 * time.Second)
		c.MustReconcile("web", 0)
		expectRouteWeight(t, c, "while stable's endpoints are the old pods", "web", 100)
		c.Put(fmt.Sprintf(endpoints, "web-stable", "10.0.0.2"))
		kubetest.Advance(5 * time.Second)
		c.MustReconcile("web", 0)
		expectRouteWeight(t, c, "once they are the new pods", "web", 0)
	})
}

func TestARouteIsFoundAtTheVersionThatTheClusterServesAlsoAfterAnUpgrade(t *testing.T) {
	enginetest.Run(t, enginetest.Options{}, func(t *testing.T, c *enginetest.Cluster) {
		c.Intercept(".* httproutes.*", func(_ context.Context, request kubetest.Request, serve func() error) error {
			if c.Get("httproutes/web")["apiVersion"] != request.Group+"/"+request.Version {
				return apierrors.NewNotFound(schema.GroupResource{Resource: request.Resource}, request.Name)
			}
			return serve()
		})
		c.AddRollout("web", "gatewayAPI: {httpRoute: web, disableVerification: true}")
		if _, err := c.Reconcile("web", 20); !strings.Contains(fmt.Sprint(err), "install the Gateway API CRD httproutes") {
			t.Errorf("without the CRD, the error is %v", err)
		}
		c.Put(strings.Replace(httpRoute("web", ""), "/v1", "/v1beta1", 1))
		kubetest.Advance(10 * time.Second)
		c.Step("web", 20)
		expectRouteWeight(t, c, "at v1beta1", "web", 20)
		kubetest.Advance(time.Second)
		c.Patch("httproutes/web", "apiVersion: gateway.networking.k8s.io/v1")
		c.BreakDiscovery(errors.New("the connection broke"))
		c.Abort("web")
		if _, err := c.Reconcile("web", 0); err == nil {
			t.Error("an abort took the route for deleted, while it could not tell its version")
		}
		c.BreakDiscovery(nil)
		kubetest.Advance(10 * time.Second)
		expectRouteWeight(t, c, "aborted at v1", "web", 0)
	})
}
