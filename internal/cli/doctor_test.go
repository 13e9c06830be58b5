package cli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var doctorWeb = []string{"doctor", "web"}

// register installs the plugin with some arguments, under a controller that has every right and has seen web's spec.
func register(c *enginetest.Cluster, args ...string) {
	plugins := resource.Text([]resource.Object{{"name": "lanekeeper/router", "args": args}})
	c.Put(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: argo-rollouts-config, namespace: argo-rollouts},
  data: {trafficRouterPlugins: %q}}`, plugins))
	c.Patch("rollouts/web", fmt.Sprintf(`status: {observedGeneration: "%d", abort: false}`, c.Rollout("web").Generation))
	c.Mutate(func(object resource.Object) {
		if object["kind"] == "SubjectAccessReview" {
			object["status"] = resource.Object{"allowed": true}
		}
	})
}

func putLease(c *enginetest.Cluster, name string, age time.Duration) {
	c.Put(fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: %s, namespace: argo-rollouts},
  spec: {leaseDurationSeconds: 15, renewTime: %q}}`, name, time.Now().Add(-age).Format(time.RFC3339Nano)))
}

func putDeployment(c *enginetest.Cluster, available int, container string) {
	c.Put(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment,
  metadata: {name: argo-rollouts, namespace: argo-rollouts, labels: {app.kubernetes.io/component: rollouts-controller}},
  spec: {template: {spec: {containers: [{%s}]}}}, status: {availableReplicas: %d}}`, container, available))
}

func TestDoctorTellsWhetherTheControllerRuns(t *testing.T) {
	const lock = "argo-rollouts-controller-lock"
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		register(c)
		expectRun(t, 0, doctorWeb, "note +controller not checked")
		putLease(c, lock, time.Second)
		expectRun(t, 0, doctorWeb, "ok +controller")
		putDeployment(c, 0, "")
		expectRun(t, 1, doctorWeb, "fault +controller .*no available pod\n.*lanekeeper abort works without it")
		putDeployment(c, 1, "")
		putLease(c, lock, time.Minute)
		expectRun(t, 1, doctorWeb, "fault +controller .*no leader has renewed")

		// A clock that is ahead makes a Lease look old, though it is renewed.
		time.AfterFunc(2*time.Second, func() { putLease(c, lock, time.Minute) })
		expectRun(t, 0, doctorWeb, "ok +controller")
		putDeployment(c, 1, "args: [--leader-elect=false]")
		expectRun(t, 0, doctorWeb, "ok +controller")

		c.Patch("rollouts/web", "metadata: {labels: {argo-rollouts.argoproj.io/controller-instance-id: blue}}")
		putDeployment(c, 0, "args: [--instance-id, green]")
		putLease(c, lock+"-blue", 0)
		expectRun(t, 0, doctorWeb, "ok +controller .*lock-blue")
	})
}

func TestDoctorFindsAChangeThatNoReconcileHasFollowed(t *testing.T) {
	for change, patch := range map[string]string{
		"its spec changed": `{spec: {replicas: 9}, metadata: {managedFields: [{time: %q, fieldsV1: {"f:spec": {}}}]}}`,
		"its pause ended": `{spec: {strategy: {canary: {steps: [{setWeight: 20}, {pause: {duration: 1}}]}}},
  status: {observedGeneration: "2", currentStepIndex: 1, pauseConditions: [{reason: CanaryPauseStep, startTime: %q}]}}`,
	} {
		withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
			register(c)
			c.Patch("rollouts/web", fmt.Sprintf(patch, time.Now().Format(time.RFC3339)))
			kubetest.Advance(5 * time.Second)
			expectRun(t, 0, doctorWeb, "warning controller .*"+change)
			kubetest.Advance(15 * time.Second)
			expectRun(t, 1, doctorWeb, "fault +controller .*"+change)
		})
	}
}

func TestDoctorParsesThePluginsArgs(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		for _, arg := range []string{"--loglevel=debug", "--qps=many", "--hold-limit=0s", "--log-level debug", "debug", "--help"} {
			register(c, arg)
			expectRun(t, 1, doctorWeb, "fault +plugin .*cannot start with its args")
		}
		register(c, "--log-level", "debug")
		expectRun(t, 0, doctorWeb, "ok +plugin")
		putDeployment(c, 1, "env: [{name: LANEKEEPER_QPS, value: many}]")
		expectRun(t, 1, doctorWeb, "fault +plugin .*LANEKEEPER_QPS")
	})
}

func TestDoctorNamesTheRolloutThatMisspellsThePlugin(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Patch("rollouts/web", `spec: {strategy: {canary: {trafficRouting: {plugins:
  {lanekeeper/router: null, lanekeeper/routr: {istio: {virtualService: {name: web}}}}}}}}`)
		register(c)
		expectRun(t, 1, []string{"doctor", "-A"},
			`Rollout shop/web\n +fault +plugin .*registers lanekeeper/routr.*\n +-> use lanekeeper/router in`)
		expectRun(t, 0, []string{"status"}, "registers lanekeeper/routr")
	})
}

func TestDoctorMissesAHeaderRouteAtWeightZeroWhileTheCanaryHasAPod(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		c.SetIstioWeight("web", 0)
		c.Patch("rollouts/web", betaSteps)
		c.Patch("rollouts/web", "status: {canary: {weights: {canary: {weight: 0}}}}")
		register(c)
		expectRun(t, 1, doctorWeb, "fault +weights +VirtualService shop/web: it lacks route beta")
		c.Patch("replicasets/web-new", "status: {availableReplicas: 0}")
		expectRun(t, 0, doctorWeb)
	})
}

func TestDoctorKnowsHowAnAbortGoes(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		register(c)
		c.Abort("web")
		c.Patch("replicasets/web-old", "status: {availableReplicas: 4}")
		expectRun(t, 1, doctorWeb, "fault +weights .*only 4 available pods\n.*--force", "note +weights +DestinationRule")
		c.Patch("replicasets/web-old", "status: {availableReplicas: 9}")
		expectRun(t, 1, doctorWeb, "fault +weights .*weight 20.*\n.*run lanekeeper abort web -n shop\n")
		expectRun(t, 0, abortWeb)
		expectRun(t, 0, doctorWeb, "ok +weights .*canary on old")
	})
}

func TestDoctorKnowsEachReasonOfTheCondition(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		register(c)
		now := time.Now().Format(time.RFC3339)
		setCondition(c, "AwaitingStablePods", "short", now)
		expectRun(t, 1, doctorWeb, "fault +hold +short.*\n.*--force")
		c.SetIstioWeight("web", 10)
		setCondition(c, "AwaitingCanaryPods", "short", now)
		expectRun(t, 0, doctorWeb, "warning hold +short.*\n.*follows the pods")
		setCondition(c, "Rejected", "no", now)
		expectRun(t, 1, doctorWeb, "fault +routing .*Rejected")
	})
}

func TestDoctorTellsTheGatewayPluginFromLanekeeperUnderItsName(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Patch("rollouts/web", `spec: {strategy: {canary: {trafficRouting: {plugins:
  {lanekeeper/router: null, argoproj-labs/gatewayAPI: {httproute: web}}}}}}`)
		register(c)
		serve := func(location string) {
			plugins := fmt.Sprintf("[{name: argoproj-labs/gatewayAPI, location: %q, args: [-kubeClientQPS, '40']}]", location)
			c.Patch("configmaps/argo-rollouts/argo-rollouts-config", fmt.Sprintf("data: {trafficRouterPlugins: %q}", plugins))
		}
		for _, file := range []string{"v0.15.0/gatewayapi-plugin-linux-amd64", "rollouts-plugin-trafficrouter-gatewayapi"} {
			serve("file:///plugins/" + file)
			expectRun(t, 0, doctorWeb, "note +plugin .* is not Lanekeeper", `warning config +under Lanekeeper: .*"httproute"`)
		}
		serve("file:///gatewayapi-plugin/lanekeeper")
		expectRun(t, 1, doctorWeb, "ok +plugin .*its args parse", `fault +config .*"httproute"`)
	})
}

func TestDoctorAcceptsUpdateForPatchOnRoutes(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Patch("rollouts/web", `spec: {strategy: {canary: {trafficRouting: {plugins:
  {lanekeeper/router: {gatewayAPI: {httpRoute: missing}}}}}}}`)
		register(c)
		for lacking, want := range map[string]string{"patch": "ok +rbac", "patch update": "fault +rbac .*patch httproutes"} {
			c.Mutate(func(review resource.Object) {
				asked := resource.Map(review, "spec", "resourceAttributes")
				denied := asked["resource"] == "httproutes" && strings.Contains(lacking, resource.String(asked, "verb"))
				review["status"] = resource.Object{"allowed": !denied}
			})
			expectRun(t, 1, doctorWeb, want)
		}
	})
}

func TestDoctorNamesAControllerThatCannotDoMaxTrafficWeight(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Patch("rollouts/web", "spec: {strategy: {canary: {trafficRouting: {maxTrafficWeight: 1000}}}}")
		register(c)
		for version, affected := range map[string]bool{"v1.8.0": false, "v1.8.1": true, "v1.8.5": true, "v1.9.0": false} {
			putDeployment(c, 1, "image: 'registry.example.com/argo-rollouts:"+version+"'")
			if out, _, _ := lanekeeper(t, "", doctorWeb...); strings.Contains(out, "skips nearly every change") != affected {
				t.Errorf("under %s, doctor says:\n%s", version, out)
			}
		}
	})
}

func TestDoctorWarnsOfWhatTheNextUpdateWillMeet(t *testing.T) {
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Put(enginetest.VirtualService("web", "web"))
		c.AddRollout("web", "istio: {virtualService: {name: web}}")
		c.Patch("rollouts/web", "status: {currentPodHash: old, stableRS: old}")
		c.Put(`{apiVersion: networking.istio.io/v1beta1, kind: VirtualService, metadata: {name: web}, spec: {hosts: [web], http: [
  {route: [{destination: {host: other}}]},
  {route: [{destination: {host: web-stable}, weight: 100}, {destination: {host: web-canary}}]}]}}`)
		register(c)
		if out, _, _ := lanekeeper(t, "", doctorWeb...); !regexp.MustCompile("warning +istio-shadowed-route").MatchString(out) {
			t.Errorf("doctor says:\n%s", out)
		}
	})
}

func TestDoctorWarnsOfStepsWhoseNumbersDoNotFit(t *testing.T) {
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Patch("rollouts/web", `spec: {replicas: 10, strategy: {canary: {steps: [{setWeight: 20}, {pause: {}},
  {setCanaryScale: {replicas: 1}}, {setWeight: 50}, {setCanaryScale: {replicas: 0}}]}}}`)
		register(c)
		expectRun(t, 0, doctorWeb, "warning +canary-overloaded .*step 3", "warning +canary-scaled-to-zero .*step 4")
	})
}

func TestDoctorFindsTwoEntriesWithOneMetricsPort(t *testing.T) {
	const shared = "both serve metrics on port 8091"
	withSubsets(t, func(t *testing.T, c *enginetest.Cluster) {
		register(c)
		putDeployment(c, 1, `env: [{name: LANEKEEPER_METRICS_ADDR, value: ":8091"}]`)
		for second, warns := range map[string]bool{
			"name: argoproj-labs/gatewayAPI, location: /bin/lanekeeper":                              true,
			"name: acme/lanes, location: /bin/lanekeeper, args: ['--metrics-addr=0.0.0.0:8091']":     true,
			"name: argoproj-labs/gatewayAPI, location: /bin/lanekeeper, args: ['--metrics-addr=:1']": false,
			"name: argoproj-labs/gatewayAPI, location: /bin/gatewayapi-plugin-linux-amd64":           false,
			"name: argoproj-labs/contour, location: /bin/contour":                                    false,
		} {
			c.Put(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: argo-rollouts-config, namespace: argo-rollouts},
  data: {trafficRouterPlugins: "[{name: lanekeeper/router, location: /bin/lanekeeper}, {%s}]"}}`, second))
			if out, _, err := lanekeeper(t, "", append(doctorWeb, "-n", "shop")...); err != nil || strings.Contains(out, shared) != warns {
				t.Errorf("beside %s, got %v\n%s", second, err, out)
			}
		}
	})
}
