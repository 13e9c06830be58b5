package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

func TestWhenOneObjectRefusesNoneIncreasesAndTheOthersStillDecrease(t *testing.T) {
	t.Parallel()
	// The first object's increase is written for real, and the others' are tried dry.
	for _, i := range []int{0, 2} {
		refuser := writtenObjects[i]
		t.Run(refuser.name, func(t *testing.T) {
			ns := parallel(t)
			web := midCanary(ns)
			allow := ns.Refuse(refuser.kind, refuser.name)

			timeline := ns.Timeline()
			web.Promote()
			awaitRoutingError(ns, ns.Name+"/"+refuser.name, harness.RefusalMessage)
			expectAlways(t, timeline(), canaryAt(20), allRouters...)

			web.Abort()
			awaitSplits(ns, slices.Delete(viaAll(anyRequest), i, i+1), only("web-stable"))
			awaitSplits(ns, slices.Delete(viaAll(betaRequest), i, i+1), only("web-stable"))
			ns.ExpectSplit(allRouters[i], canaryAt(20))

			allow()
			web.AwaitAborted()
			awaitAllStable(ns)
			expectNoTrafficToNowhere(t, timeline(), allRouters...)
		})
	}
}

func TestAFailedAnalysisAbortsDuringARefusedIncrease(t *testing.T) {
	ns := parallel(t)
	var failing atomic.Bool
	monitor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"failing": %t}`, failing.Load())
	}))
	t.Cleanup(monitor.Close)
	web := ns.Install(harness.App{Plugin: allBlocks, Steps: twoPauses, Canary: `analysis: {templates: [{templateName: health}]}`},
		publicIngress, meshService, officeIngress, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: health}
spec:
  metrics: [{name: health, interval: 1s, failureCondition: result.failing, provider: {web: {url: %q}}}]`, monitor.URL))
	ns.RefuseWhen(harness.Ingress, officeCanary, `object.metadata.annotations["`+nginxPrefix+`canary-weight"] == "60"`)
	web.Release("web:v2")
	web.Promote()
	awaitRoutingError(ns, harness.RefusalMessage)
	expectSplits(t, ns, allRouters, canaryAt(20))

	failing.Store(true)
	web.AwaitAborted()
	awaitSplits(ns, allRouters, canaryAt(0))
}

func TestAnAbortFromFullWeightGetsThroughWhileAWSIsDown(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{Plugin: allBlocks, Steps: `[{setWeight: 100}, {pause: {}}]`}, publicIngress, meshService, officeIngress)
	stable := web.Get().Status.StableRS
	ns.LoadBalancer("public").Set(fakeaws.Behaviour{Down: true})
	web.Release("web:v2")
	awaitSplits(ns, allRouters, canaryAt(100))

	web.Abort()
	web.AwaitAborted()
	expectSplits(t, ns, allRouters, canaryAt(0))
	expect(t, "stable revision", web.Get().Status.StableRS, stable)
}

func TestTheProgressDeadlineAbortsACanaryThatNeverStarts(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]func(*harness.Namespace){
		"with sound routing":    func(*harness.Namespace) {},
		"with a missing object": func(ns *harness.Namespace) { ns.Delete(harness.VirtualService, "mesh") },
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := midCanary(ns)
			ns.LimitReady("web:v3", 0)
			trouble(ns)
			ns.Patch(harness.RolloutKind, "web", `[{op: replace, path: /spec/template/spec/containers/0/image, value: "web:v3"},
  {op: add, path: /spec/progressDeadlineSeconds, value: 2}, {op: add, path: /spec/progressDeadlineAbort, value: true}]`)

			web.Await("aborted", func(ro *rolloutsv1.Rollout) bool { return ro.Status.Abort })
			awaitSplits(ns, []harness.Route{betaRequest.ViaALB("public"), betaRequest.ViaNGINX("web", "office")}, only("web-stable"))
		})
	}
}

func TestOneUnreadyStablePodDoesNotBlockAStep(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{Plugin: subsetBlock, Steps: twoPauses, Canary: `{stableService: null, canaryService: null}`},
		subsetObjects("", ""))
	ns.LimitReady("web:v1", 4)
	web.Await("short of one pod", func(ro *rolloutsv1.Rollout) bool { return ro.Status.AvailableReplicas == 4 })
	timeline := ns.Timeline()

	web.Release("web:v2")
	web.Promote()
	web.AwaitPaused(3)
	ns.ExpectSplit(harness.Istio("mesh", "main"), harness.Split{"stable": 40, "canary": 60})
	expect(t, "the canary subset's hash", subsetLabels(ns, "canary")[rolloutsv1.DefaultRolloutUniqueLabelKey],
		web.Get().Status.CurrentPodHash)
	expectNoTrafficToNowhere(t, timeline(), harness.Istio("mesh", "main"))
}

func TestAnAbortGetsPastAnAnnotationThatAPolicyRefuses(t *testing.T) {
	ns := parallel(t)
	web := midCanary(ns)
	ns.RefuseWhen(harness.Ingress, officeCanary, `"`+nginxPrefix+`server-snippet" in object.metadata.annotations`)
	web.Configure("nginx: {additionalIngressAnnotations: {server-snippet: x}}")
	awaitRoutingError(ns, harness.RefusalMessage)

	web.Abort()
	web.AwaitAborted()
	awaitAllStable(ns)
}

// The controller's first SetWeight for a revision with no pod comes before UpdateHash.
func TestANewRevisionNeverSendsTrafficToTheFormerStableSubset(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{Plugin: subsetBlock, Steps: `[{setWeight: 100}, {pause: {}}]`}, subsetObjects("", ""))
	web.Release("web:v2")
	web.AwaitPaused(1)
	allow := ns.Refuse(harness.DestinationRule, "mesh")
	web.Promote()
	awaitRoutingError(ns, "DestinationRule", harness.RefusalMessage)

	ns.LimitReady("web:v3", 0)
	web.Release("web:v3")
	web.Await("at the new revision", func(ro *rolloutsv1.Rollout) bool { return ro.Status.CurrentPodHash != ro.Status.StableRS })
	web.Poke()
	ns.ExpectSplit(harness.Istio("mesh", "main"), harness.Split{"stable": 0, "canary": 100})

	allow()
	ns.AwaitSplit(harness.Istio("mesh", "main"), harness.Split{"stable": 100, "canary": 0})
}

// subsetsAt60 installs web on Istio subsets, and takes a second revision to weight 60.
func subsetsAt60(ns *harness.Namespace) *harness.Rollout {
	web := ns.Install(harness.App{Plugin: subsetBlock, Steps: `[{setWeight: 60}, {pause: {}}]`,
		Canary: noServices + "abortScaleDownDelaySeconds: 1"}, subsetObjects("", ""))
	web.Release("web:v2")
	web.AwaitPaused(1)
	return web
}

// The controller scales the canary away once it calls the Rollout aborted, so the traffic must have left by then.
func TestAnAbortFindsItsDestinationsInObjectsThatNoLongerFitTheConfig(t *testing.T) {
	t.Parallel()
	rename := func(ns *harness.Namespace) {
		ns.Patch(harness.VirtualService, "mesh", `[{op: replace, path: /spec/http/0/name, value: primary}]`)
	}
	strip := func(ns *harness.Namespace) {
		ns.Delete(harness.DestinationRule, "mesh")
		ns.Patch(harness.VirtualService, "mesh", `metadata: {annotations: {`+recordKey+`: null}}`)
	}
	misspell := func(ns *harness.Namespace) {
		ns.Rollout("web").Configure("istio: {destinationRule: {canarySubsetName: canari}}")
		awaitRoutingError(ns, "canari")
		ns.Patch(harness.VirtualService, "mesh", `metadata: {annotations: {`+recordKey+`: null}}`)
	}
	for name, edit := range map[string]func(*harness.Namespace){
		"a renamed route": rename, "no DestinationRule and no record": strip, "a misspelt subset and no record": misspell,
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := subsetsAt60(ns)
			edit(ns)
			awaitRoutingError(ns)
			web.Abort()
			web.AwaitAborted()
			ns.ExpectSplit(anyRequest.ViaIstio("mesh"), only("stable"))
		})
	}
	t.Run("a renamed ALB action", func(t *testing.T) {
		ns := parallel(t)
		web := pausedOnALB(ns, harness.App{Steps: onePause})
		const actions = "/metadata/annotations/alb.ingress.kubernetes.io~1actions."
		ns.Patch(harness.Ingress, "web", `[{op: move, from: `+actions+`web-stable, path: `+actions+`primary},
  {op: replace, path: /spec/rules/0/http/paths/0/backend/service/name, value: primary}]`)
		awaitRoutingError(ns)
		web.Abort()
		web.AwaitAborted()
		ns.ExpectSplit(anyRequest.ViaALB("web"), only("web-stable"))
	})
}

func TestAnAbortKeepsTheCanarysPodsWhileARouteCannotBeDrained(t *testing.T) {
	ns := parallel(t)
	web := subsetsAt60(ns)
	ns.Patch(harness.VirtualService, "mesh", `[{op: remove, path: /spec/http/0/route/0}]`)
	web.Abort()
	web.Poke()
	before := routingErrors(ns)
	web.Poke()
	status := web.Get().Status
	expect(t, "SetWeight still fails", routingErrors(ns) > before, true)
	expect(t, "the controller calls it aborted", status.AbortedAt != nil, false)
	expect(t, "canary pods", replicas(ns, status.CurrentPodHash), "3")

	ns.Patch(harness.VirtualService, "mesh",
		`[{op: add, path: /spec/http/0/route/0, value: {destination: {host: web, subset: stable}, weight: 40}}]`)
	web.AwaitAborted()
	ns.ExpectSplit(anyRequest.ViaIstio("mesh"), only("stable"))
	ns.Await("the canary's pods to go", func() error { return harness.Equal(replicas(ns, status.CurrentPodHash), "0") })
}
