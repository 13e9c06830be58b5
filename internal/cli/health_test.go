package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

const (
	istioWeb  = "istio: {virtualService: {name: web}}"
	configMap = "configmaps/argo-rollouts/argo-rollouts-config"
)

// failingSince is the metric behind the alert LanekeeperRoutingFails, or 0.
func failingSince() int64 {
	families, _ := prometheus.DefaultGatherer.Gather()
	for _, family := range families {
		for _, sample := range family.GetMetric() {
			labels := fmt.Sprint(sample.GetLabel())
			ours := strings.Contains(labels, `"web"`) && strings.Contains(labels, rollout.ReasonRoutingFailed)
			if strings.Contains(family.GetName(), "blocked_since") && ours {
				return int64(sample.GetGauge().GetValue())
			}
		}
	}
	return 0
}

func TestAnAbortGetsThroughAFaultAndDoesNotHideIt(t *testing.T) {
	const shadowed = `spec: {http: [{name: all, route: [{destination: {host: other}}]}, {name: main, route: [
  {destination: {host: web-stable}, weight: 80}, {destination: {host: web-canary}, weight: 20}]}]}`
	for want, breakIt := range map[string]func(*enginetest.Cluster){
		"VirtualService shop/web: not found": func(c *enginetest.Cluster) { c.Delete("virtualservices/web") },
		"setle":                              func(c *enginetest.Cluster) { c.SetBlock("web", istioWeb+", setle: 1s") },
		"route all":                          func(c *enginetest.Cluster) { c.Patch("virtualservices/web", shadowed) },
	} {
		inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
			metrics.Forget("shop", "web")
			c.Put(enginetest.VirtualService("web", "web"))
			c.AddRollout("web", istioWeb)
			c.Patch("rollouts/web", "spec: {progressDeadlineSeconds: 120}")
			c.Step("web", 20)
			breakIt(c)
			register(c)
			c.SetStep("web", 40)
			if _, err := c.Reconcile("web", 40); err == nil {
				t.Fatalf("%s is no error", want)
			}
			kubetest.Advance(10 * time.Second)
			since := failingSince()
			expectFailing := func() {
				t.Helper()
				c.MustReconcile("web", 0)
				for range 20 {
					condition := c.Condition("web")
					began := condition.LastTransitionTime.Unix()
					if condition.Status != "False" || !strings.Contains(condition.Message, want) || began != since || failingSince() != since {
						t.Fatalf("after %s at %d, the condition is %+v and the metric %d", want, since, condition, failingSince())
					}
					kubetest.Advance(4 * time.Second)
				}
			}

			c.Abort("web")
			c.Patch("rollouts/web", fmt.Sprintf("status: {abortedAt: %q}", time.Now().Format(time.RFC3339)))
			expectFailing()
			expectRun(t, 1, doctorWeb, "fault .*"+want)
			expectRun(t, 0, []string{"status"}, "Aborted .*failure.*"+want)
			c.ClearRequests()
			expectFailing()
			expectNoWrites(t, c)
			c.Stop()
			c.Start()
			expectFailing()

			c.Put(enginetest.VirtualService("web", "web"))
			c.SetBlock("web", istioWeb)
			kubetest.Advance(5 * time.Second)
			if condition := c.Condition("web"); condition.Status != "True" || failingSince() != 0 {
				t.Errorf("once %s is corrected, the condition is %+v and the metric %d", want, condition, failingSince())
			}
		})
	}
}

func TestTheConditionShowsAFaultThatComesAfterAnAbort(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Start()
		c.Abort("web")
		c.MustReconcile("web", 0)
		kubetest.Advance(time.Minute)
		if condition := c.Condition("web"); condition.Status == "False" {
			t.Errorf("with nothing wrong, the condition is %+v", condition)
		}
		c.Delete("destinationrules/web")
		kubetest.Advance(10 * time.Second)
		if condition := c.Condition("web"); condition.Reason != rollout.ReasonRoutingFailed {
			t.Errorf("the condition is %+v", condition)
		}
	})
}

func TestStatusShowsEachFaultThatDoctorFinds(t *testing.T) {
	for want, change := range map[string]func(*enginetest.Cluster){
		"the controller is not running": func(c *enginetest.Cluster) { putDeployment(c, 0, "") },
		"no leader has renewed":         func(c *enginetest.Cluster) { putLease(c, "argo-rollouts-controller-lock", time.Minute) },
		"registers lanekeeper/router":   func(c *enginetest.Cluster) { c.Delete(configMap) },
		"cannot start with its args":    func(c *enginetest.Cluster) { register(c, "--qps=many") },
		"DestinationRule shop/web: subsets has": func(c *enginetest.Cluster) {
			c.Patch("destinationrules/web", "spec: {subsets: [{name: stable, labels: {app: web}}, {name: canary, labels: {app: web}}]}")
		},
		"still gives the canary weight 20": func(c *enginetest.Cluster) {
			c.Patch("rollouts/web", "spec: {strategy: {canary: {dynamicStableScale: true}}}")
			c.Abort("web")
		},
	} {
		withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
			register(c)
			c.Patch("rollouts/web", "status: {canary: {weights: {verified: true}}}")
			expectRun(t, 0, []string{"status"}, "istio=20 +yes +-\n")
			change(c)
			expectRun(t, 0, []string{"status"}, "istio=20 +(no|-) +failure: .*"+want)
			expectRun(t, 1, doctorWeb, "fault .*"+want)
		})
	}
}

func TestStatusSaysWhenItMayNotLookAtTheController(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		register(c)
		c.Intercept("(get|list) (leases|deployments).*", kubetest.Forbid)
		expectRun(t, 0, []string{"status"}, "cannot tell whether the controller runs")
	})
}

func TestDoctorChecksTheInstallationWithNoRollout(t *testing.T) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		all := []string{"doctor", "-A"}
		putDeployment(c, 1, "")
		expectRun(t, 1, all, "^Installation\n +fault +plugin .*registers lanekeeper/router")
		c.Put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: argo-rollouts-config, namespace: argo-rollouts},
  data: {trafficRouterPlugins: "[{name: acme/lanes, location: file:///bin/lanekeeper}]"}}`)
		expectRun(t, 0, all, "^No Rollouts found, and no fault in the installation.\n$")
		putDeployment(c, 0, "")
		expectRun(t, 1, all, "fault +controller")
	})
}

func TestDoctorGivesAHealthyClusterOneLineAndItsFaultOnce(t *testing.T) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		for _, name := range []string{"web", "cart", "search"} {
			c.Put(enginetest.VirtualService(name, name))
			c.AddRollout(name, "istio: {virtualService: {name: "+name+"}}")
			c.Step(name, 20)
			c.Patch("rollouts/"+name, `status: {observedGeneration: "1", pauseConditions: [{reason: CanaryPauseStep}]}`)
		}
		register(c)
		putDeployment(c, 1, "")
		expectRun(t, 0, []string{"doctor", "-A"}, "^No fault found in the installation or in 3 Rollouts.\n$")

		putDeployment(c, 0, "")
		expectRun(t, 1, []string{"doctor", "-A"}, "^Installation\n +fault +controller .*\n +-> .*\n(Error: found 1 fault\n)?$")
		out, _, _ := lanekeeper(t, "", "doctor", "-A", "-o", "json")
		var result doctorResult
		if err := json.Unmarshal([]byte(out), &result); err != nil || result.Faults != 1 || !result.Rollouts[2].Findings.Has("fault") {
			t.Errorf("%v: %s", err, out)
		}
	})
}

func TestAStepTakenWhileACommandReadsIsNoFault(t *testing.T) {
	for command, want := range map[string]string{"status": "1/4 +40 +istio=40 +- +-\n", "doctor": "^No fault found"} {
		inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
			c.Put(enginetest.VirtualService("web", "web"))
			c.AddRollout("web", istioWeb)
			c.Step("web", 20)
			register(c)
			putDeployment(c, 1, "")
			kubetest.Advance(time.Minute)
			var stepped atomic.Bool
			c.Intercept("list rollouts", func(_ context.Context, _ kubetest.Request, serve func() error) error {
				err := serve()
				if !stepped.Swap(true) {
					c.Step("web", 40)
				}
				return err
			})
			expectRun(t, 0, []string{command}, want)
		})
	}
}

func TestDoctorLooksAtThePluginsEntryBeforeAnyRolloutUsesIt(t *testing.T) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		c.AddRollout("web", istioWeb)
		c.Patch("rollouts/web", "spec: {strategy: {canary: {trafficRouting: null}}}")
		register(c)
		putDeployment(c, 1, "")
		expectRun(t, 0, []string{"doctor", "-A"}, "^No fault found in the installation or in 1 Rollout.\n$")
		c.Delete(configMap)
		expectRun(t, 0, []string{"doctor", "-A"}, "^Installation\n +warning +plugin .*registers lanekeeper/router")
	})
}

func TestAnAbortIsNoFaultUntilThePluginHasHadTimeToWriteIt(t *testing.T) {
	const waiting = "istio=20 .* hold: .*still gives the canary weight 20"
	const failing = "istio=20 .* failure: .*still gives the canary weight 20"
	for name, patch := range map[string]string{
		"by the controller": "status: {abort: true, abortedAt: %q}",
		"by kubectl": `{status: {abort: true}, metadata: {managedFields: [
  {manager: kubectl-argo-rollouts, subresource: status, time: %q, fieldsV1: {"f:status": {"f:abort": {}}}}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
				register(c)
				abortIn := func(d time.Duration) {
					c.Patch("rollouts/web", fmt.Sprintf(patch, time.Now().Add(d).Format(time.RFC3339)))
				}
				abortIn(0)
				expectRun(t, 0, []string{"status"}, waiting)
				expectRun(t, 0, []string{"status", "-A"}, waiting)
				expectRun(t, 0, doctorWeb, "warning +weights .*still gives the canary weight 20")

				kubetest.Advance(5 * time.Second)
				expectRun(t, 0, []string{"status"}, failing)
				expectRun(t, 1, doctorWeb, "fault +weights")

				abortIn(time.Hour) // The user's clock is behind.
				expectRun(t, 1, doctorWeb, "fault +weights")

				abortIn(0)
				putDeployment(c, 0, "")
				expectRun(t, 1, doctorWeb, "fault +weights")
			})
		})
	}
}

func TestStatusSpellsOutAFaultOfTheInstallationOnce(t *testing.T) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		for _, name := range []string{"web", "cart"} {
			c.Put(enginetest.VirtualService(name, name))
			c.AddRollout(name, "istio: {virtualService: {name: "+name+"}}")
			c.Step(name, 20)
		}
		register(c, "--qps=many")
		putDeployment(c, 0, "")
		const row = ` .* failure: controller \[1\] \| failure: plugin \[2\]\n`
		expectRun(t, 0, []string{"status"},
			"^NAME.*\ncart"+row+"web"+row+`\n\[1\] the controller is not running.*\n\[2\] .*cannot start with its args.*\n$`)
		expectRun(t, 0, []string{"status", "web"}, "\nweb .* failure: the controller is not running")
		if out := expectRun(t, 0, []string{"status", "-o", "json"}); strings.Count(out, "the controller is not running") != 2 {
			t.Errorf("a program must find the fault under each Rollout:\n%s", out)
		}
	})
}

func TestDoctorChecksAControllerWithAnInstanceIDBeforeAnyRolloutExists(t *testing.T) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		all := []string{"doctor", "-A"}
		c.Put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: argo-rollouts-config, namespace: argo-rollouts},
  data: {trafficRouterPlugins: "[{name: lanekeeper/router}]"}}`)
		putDeployment(c, 1, "args: [--instance-id=blue]")
		expectRun(t, 0, all, "^No Rollouts found, and no fault in the installation.\n$")
		putDeployment(c, 0, "args: [--instance-id=blue]")
		expectRun(t, 1, all, "fault +controller .*no available pod")
		putDeployment(c, 1, "args: [--instance-id=blue], env: [{name: LANEKEEPER_QPS, value: many}]")
		expectRun(t, 1, all, "fault +plugin .*LANEKEEPER_QPS")
	})
}
