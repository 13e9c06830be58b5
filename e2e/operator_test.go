package e2e

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// expectOutput checks a command's exit code, and that its output matches each regular expression.
func expectOutput(t *testing.T, out harness.Output, code int, patterns ...string) {
	t.Helper()
	text := out.Stdout + out.Stderr
	t.Log("\n" + text)
	expect(t, "the exit code", out.Code, code)
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("the output does not match %s", pattern)
		}
	}
}

func TestTheAbortCommandMovesTheTrafficWithTheControllerAndPluginDead(t *testing.T) {
	controller, ns := isolated(t)
	web := midCanary(ns)
	controller.Kill()
	expectOutput(t, ns.Lanekeeper("status"), 0, `web +Paused +2/5 +20 +alb=20\+beta istio=20\+beta nginx=20\+beta`)
	watch := ns.StartLanekeeper("status", "web", "--watch")
	watch.AwaitLine("Paused", "istio=20+beta")
	expectOutput(t, ns.Lanekeeper("abort", "web", "--dry-run"), 0, "dry run", "web-canary 20 -> ")

	expectOutput(t, ns.Operate("abort", "web"), 0, "set status.abort", "removed route beta", "gets no traffic")
	expectSplits(t, ns, viaAll(anyRequest), only("web-stable"))
	expectSplits(t, ns, viaAll(betaRequest), only("web-stable"))
	watch.AwaitLine("Aborted", "alb=0 istio=0 nginx=0 ")
	code, _ := watch.Terminate()
	expect(t, "the exit code of the watch", code, 0)
	web.AwaitEvent("AbortedByOperator")

	// The plugin finds the objects as it would have left them.
	writes := ns.WritesDuring(func() {
		controller.Start()
		web.AwaitAborted()
	})
	expectNoWrites(t, writes.Routed())
	web.Retry()
	awaitCanary(ns, 20)
}

func TestTheAbortCommandTakesAllUpdatesAndNeedsForceWhileStableLacksPods(t *testing.T) {
	controller, ns := isolated(t)
	midCanary(ns)
	api := ns.Install(harness.App{Name: "api", Plugin: "nginx: {stableIngress: api}", Steps: twoPauses},
		harness.NGINXIngressYAML("api", "api-stable"))
	api.Release("api:v2")
	api.AwaitPaused(1)
	controller.Kill()
	limitStable(ns, 0)

	expectOutput(t, ns.Operate("abort", "--all"), 1, "minStableAvailable.*--force", "of 1 Rollout may")
	ns.ExpectSplit(harness.NGINX("api", "api"), harness.Split{"api-stable": 100, "api-canary": 0})
	expectSplits(t, ns, viaAll(betaRequest), canaryAt(20))
	expectOutput(t, ns.Operate("abort", "web", "--force"), 0, "already aborted")
	expectSplits(t, ns, allRouters, canaryAt(0))
}

func TestTheAbortCommandHoldsAfterAFullPromotionAndFailsWithinTheRollbackWindow(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{Plugin: istioBlock, Steps: twoPauses, Canary: "scaleDownDelaySeconds: 1"}, meshService)
	first := web.Get().Status.StableRS
	// The controller tells a rollback by creation times, which have whole seconds.
	time.Sleep(time.Until(ns.Get(harness.ReplicaSet, "web-"+first).GetCreationTimestamp().Add(time.Second)))
	lift := ns.LimitReady("web:v2", 1)
	web.Release("web:v2")
	web.AwaitPaused(1)
	web.PromoteFull()
	expectOutput(t, ns.Operate("abort", "web"), 0, "gets no traffic")
	lift()
	web.AwaitAborted()
	expect(t, "the stable revision", web.Get().Status.StableRS, first)

	web.Retry()
	web.PromoteFull()
	ns.Await("the first revision's pods to go", func() error { return harness.Equal(replicas(ns, first), "0") })
	ns.Patch(harness.RolloutKind, "web", `spec: {rollbackWindow: {revisions: 3}}`)
	ns.LimitReady("web:v1", 1)
	web.Release("web:v1")
	ns.Await("the rollback", func() error { return harness.Equal(web.Get().Status.CurrentPodHash, first) })
	expectOutput(t, ns.Operate("abort", "web"), 1, "erases the abort.*remove spec.rollbackWindow")
	ns.Await("the abort to be erased", func() error { return harness.Equal(web.Get().Status.Abort, false) })
	ns.Patch(harness.RolloutKind, "web", `spec: {rollbackWindow: null}`)
	web.Poke()
	expectOutput(t, ns.Operate("abort", "web"), 0, "gets no traffic")
	web.AwaitAborted()
}

func TestTheAbortCommandFailsIfAPromotionOvertakesIt(t *testing.T) {
	_, ns := isolated(t)
	web := ns.Install(harness.App{Plugin: istioBlock, Steps: `[{setWeight: 20}, {pause: {}}]`}, meshService)
	lift := ns.LimitReady("web:v2", 1)
	web.Release("web:v2")
	web.Promote()
	// This stops the reconcile that promotes between its routing and its write of the status.
	webhook := ns.HangStatusWhen(harness.RolloutKind, "web", "object.status.stableRS != oldObject.status.stableRS")
	lift()
	webhook.AwaitRequest()

	ended := make(chan harness.Output)
	go func() { ended <- ns.Operate("abort", "web") }()
	ns.AwaitSplit(harness.Istio("mesh", "main"), canaryAt(0))
	webhook.Release()
	expectOutput(t, <-ended, 1, "was promoted")
	web.AwaitHealthy()
}

func TestTheCleanupCommandRevertsADeletedRolloutAfterAnUninstall(t *testing.T) {
	// Not parallel: another test's plugin may clean up after any deleted Rollout.
	controller := cluster.StartController(t, harness.ControllerOptions{})
	ns := controller.Namespace(t)
	midCanary(ns)
	controller.Kill()
	expectOutput(t, ns.Lanekeeper("cleanup"), 0, "Nothing to clean up")
	ns.Delete(harness.RolloutKind, "web")

	// The kubeconfig of a dry run has no certificate authority, so only the ConfigMap can name the cluster.
	ns.Apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-root-ca.crt}, data: {ca.crt: %q}}",
		cluster.Config.CAData))
	expectOutput(t, ns.Lanekeeper("cleanup", "--dry-run"), 0, "VirtualService .*mesh: reverted")
	expectOutput(t, ns.Operate("cleanup"), 0, "web is gone")
	awaitAllStable(ns)
	for _, object := range writtenObjects {
		expect(t, "the record of "+object.name, recordOf(ns, object.kind, object.name), "")
	}
}

func TestDoctorFindsADeadControllerBadArgsAndAnAbsentHeaderRoute(t *testing.T) {
	controller, ns := isolated(t)
	web := ns.Install(harness.App{
		Plugin: istioBlock, Routing: betaRoute, Steps: `[{setCanaryScale: {replicas: 1}}, ` + betaStep + `, {pause: {}}]`,
	}, meshService)
	web.Release("web:v2")
	web.AwaitPaused(2)
	ns.AwaitSplit(betaRequest.ViaIstio("mesh"), only("web-canary"))
	home := ns.ControllerHome()
	args := "web --controller-namespace=" + home.Name
	// The harness's controllers share one ServiceAccount, which doctor does not find in this namespace. That is a fault.
	awaitFinding(ns, 1, args, "note controller not checked")
	controller.Kill()

	ns.Patch(harness.VirtualService, "mesh", "[{op: remove, path: /spec/http/0}]")
	awaitFinding(ns, 1, args, "fault weights", "lacks route beta")
	home.Patch(harness.Kind{Version: "v1", Kind: "ConfigMap"}, "argo-rollouts-config",
		`data: {trafficRouterPlugins: "[{name: lanekeeper/router, args: [--loglevel=debug]}]"}`)
	awaitFinding(ns, 1, args, "fault plugin", "unknown flag: --loglevel")
	web.Abort()
	awaitFinding(ns, 1, args, "fault controller", "since it was aborted", "lanekeeper abort web")

	home.Apply(fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: argo-rollouts-controller-lock},
  spec: {leaseDurationSeconds: 15, renewTime: %q}}`, time.Now().Add(-time.Minute).Format("2006-01-02T15:04:05.000000Z07:00")))
	expectOutput(t, ns.Lanekeeper("doctor", "--controller-namespace", home.Name), 1, "fault +controller .*no leader has renewed")
}
