package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

func TestWithNoFlagsStableKeepsItsPodsAndNothingIsPromotedWhileAWSAppliesNothing(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{Plugin: albOnWeb, Steps: `[{setWeight: 100}]`, Canary: `dynamicStableScale: true`},
		harness.ALBIngressYAML("web", "web-stable", ""))
	awaitALBStatus(ns, web, "web")
	stable, lb := web.Get().Status.StableRS, ns.LoadBalancer("web")

	lb.Set(fakeaws.Behaviour{Frozen: true})
	web.Release("web:v2")
	web.AwaitRoutingError("holding", "AWS does not show")
	ns.ExpectSplit(webAction, canaryAt(100))
	expect(t, "stable revision", web.Get().Status.StableRS, stable)
	expect(t, "stable pods", replicas(ns, stable), "5")

	lb.Set(fakeaws.Behaviour{})
	web.AwaitHealthy()
}

func TestTheLoadBalancerInTheStatusSurvivesAMoveFromTheBuiltInRouter(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]fakeaws.Behaviour{"with AWS": {}, "once AWS denies access": {Denied: true}} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := ns.Install(harness.App{Routing: albOnWeb, Steps: onePause}, harness.ALBIngressYAML("web", "web-stable", ""))
			web.Release("web:v2")
			web.AwaitPaused(1)
			awaitALBStatus(ns, web, "web")
			web.Promote()
			web.AwaitHealthy()

			ns.LoadBalancer("web").Set(trouble)
			history := ns.History(harness.RolloutKind, "web")
			ns.Patch(harness.RolloutKind, "web", `[{op: replace, path: /spec/strategy/canary/trafficRouting, value: {plugins: {`+
				harness.PluginName+`: {`+albOnWeb+`}}}}]`)
			ns.LoadBalancer("web").RecreateTargetGroups() // The new names show that the plugin has written the status.
			web.Release("web:v3")
			web.AwaitPaused(1)
			web.Poke()
			awaitALBStatus(ns, web, "web")
			for _, version := range history() {
				if !strings.Contains(version, ns.LoadBalancer("web").ARN) {
					t.Fatalf("the load balancer was lost for a time: %s", version)
				}
			}
		})
	}
}

// silentServer stands for a service that takes requests and never answers. It counts them.
func silentServer(t *testing.T) (url string, requests *atomic.Int64) {
	requests = &atomic.Int64{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

// deniedApp installs an App whose load balancer AWS refuses to describe.
func deniedApp(ns *harness.Namespace) *harness.Rollout {
	ns.Apply(harness.ALBIngressYAML("web", "web-stable", ""))
	ns.LoadBalancer("web").Set(fakeaws.Behaviour{Denied: true})
	return ns.Install(harness.App{Plugin: albOnWeb, Steps: `[{setWeight: 20}, {setWeight: 60}]`})
}

func TestWhereAWSCannotBeAskedThereIsOneWarningAndTheUpdateFinishes(t *testing.T) {
	_, ns := isolated(t)
	web := deniedApp(ns)
	web.Release("web:v2")
	web.AwaitHealthy()
	ns.AwaitSplit(webAction, canaryAt(0))
	awaitTargetGroups(ns, web, "web-stable", "web-canary", "web")

	warning := web.AwaitEvent("TrafficRoutingWarning", "AWS cannot be asked", "AccessDenied")
	expect(t, "warnings", web.Warnings(), []string{warning.Reason + ": " + warning.Message})
	expect(t, "times that it was said", len(ns.Log("[WARN]", "AWS cannot be asked")), 1)
}

func TestTheFlagInsistsOnAWSOrNeverAsksIt(t *testing.T) {
	t.Parallel()
	t.Run("true", func(t *testing.T) {
		_, ns := isolated(t, "--aws-verify-target-group=true")
		web := deniedApp(ns)
		web.Release("web:v2")
		web.AwaitEvent("TrafficRoutingWarning", "AWS did not describe", "AccessDenied")
		web.Await("at an unverified weight of 20", func(ro *rolloutsv1.Rollout) bool {
			w := ro.Status.Canary.Weights
			return w.Canary.Weight == 20 && w.Verified != nil && !*w.Verified
		})
		awaitAnswer(ns, "DescribeLoadBalancers")
		web.Poke()
		expect(t, "step", web.Step(), 0)

		ns.LoadBalancer("web").Set(fakeaws.Behaviour{})
		web.AwaitHealthy()
	})
	t.Run("false", func(t *testing.T) {
		_, ns := isolated(t, "--aws-verify-target-group=false")
		web := deniedApp(ns)
		web.Release("web:v2")
		web.AwaitHealthy()
		awaitTargetGroups(ns, web, "web-stable", "web-canary", "web")
		expect(t, "AWS calls", ns.LoadBalancer("web").Calls().Total(), 0)
		expect(t, "warnings", web.Warnings(), nil)
	})
}

func TestARolloutWithoutALBCausesNoAWSRequest(t *testing.T) {
	t.Parallel()
	url, requests := silentServer(t)
	ns := cluster.StartController(t, harness.ControllerOptions{Env: []string{"AWS_ENDPOINT_URL=" + url}}).Namespace(t)
	web := ns.Install(harness.App{Plugin: istioBlock + nginxBlock, Steps: `[{setWeight: 20}]`}, meshService, officeIngress)
	web.Release("web:v2")
	web.AwaitHealthy()
	expect(t, "requests", requests.Load(), 0)

	ns.Apply(publicIngress)
	web.Configure(albBlock)
	ns.Await("a request, which shows that the server would have seen one", func() error { return harness.Equal(requests.Load() > 0, true) })
}
