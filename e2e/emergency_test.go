package e2e

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// layout is one way to tell stable from the canary, on every router that has it.
type layout struct {
	app            harness.App
	objects        []string
	via            func(harness.Request) []harness.Route
	stable, canary string
	// mirrors is true where Istio is the only router, since no other can copy requests.
	mirrors bool
}

var layouts = map[string]layout{
	"Services": {
		app: harness.App{Plugin: allBlocks}, objects: []string{publicIngress, meshService, officeIngress},
		via: viaAll, stable: "web-stable", canary: "web-canary",
	},
	"subsets": {
		app: harness.App{Plugin: subsetBlock, Canary: noServices}, objects: []string{subsetObjects("", "")},
		via:    func(r harness.Request) []harness.Route { return viaAll(r)[1:2] },
		stable: "stable", canary: "canary", mirrors: true,
	},
	"ping-pong": {
		app: harness.App{
			Plugin: "alb: {ingress: public, rootService: root, servicePort: 80}\n" + istioBlock,
			Canary: noServices + "pingPong: {pingService: ping, pongService: pong}",
		},
		objects: pingPongScenario().objects,
		via:     func(r harness.Request) []harness.Route { return viaAll(r)[:2] },
		stable:  "ping", canary: "pong",
	},
}

var gatewayLayout = layout{
	app: harness.App{Plugin: gatewayBlock}, objects: []string{harness.GatewayYAML, webHTTPRoute},
	via: func(r harness.Request) []harness.Route {
		return []harness.Route{r.ViaGateway(harness.HTTPRoute, "web")}
	},
	stable: "web-stable", canary: "web-canary",
}

// start installs ten pods with more keys in the plugin's block, and takes a second revision to weight 20 and its routes.
func (l layout) start(ns *harness.Namespace, keys string) *harness.Rollout {
	app, routes := l.app, betaStep
	if l.mirrors {
		routes += `, {setMirrorRoute: {name: copy, percentage: 35, match: [{method: {exact: GET}}]}}`
	}
	app.Replicas, app.Plugin, app.Routing = 10, app.Plugin+keys, "managedRoutes: [{name: beta}, {name: copy}]"
	app.Steps = `[{setWeight: 20}, ` + routes + `, {pause: {}}]`
	web := ns.Install(app, l.objects...)
	web.Release("web:v2")
	l.awaitCanary(ns)
	return web
}

func (l layout) at20() harness.Split { return harness.Split{l.stable: 80, l.canary: 20} }

func (l layout) awaitCanary(ns *harness.Namespace) {
	if l.mirrors {
		ns.Rollout("web").AwaitPaused(3)
		ns.AwaitSplit(anyRequest.MirroredBy("mesh"), harness.Split{l.canary: 35})
	} else {
		ns.Rollout("web").AwaitPaused(2)
	}
	awaitSplits(ns, l.via(anyRequest), l.at20())
	awaitSplits(ns, l.via(betaRequest), only(l.canary))
}

// awaitWeightsAlone waits until the header and mirror routes are gone, and every request is split in one way.
func (l layout) awaitWeightsAlone(ns *harness.Namespace, want harness.Split) {
	awaitSplits(ns, l.via(betaRequest), want)
	awaitSplits(ns, l.via(anyRequest), want)
	ns.AwaitSplit(anyRequest.MirroredBy("mesh"), harness.Split{})
}

// limitStable makes exactly some of the first revision's pods available, which must be stable.
func limitStable(ns *harness.Namespace, pods int) (lift func()) {
	lift = ns.LimitReady("web:v1", pods)
	stable := "web-" + ns.Rollout("web").Get().Status.StableRS
	ns.Await("stable's available pods", func() error {
		return harness.Equal(cmp.Or(ns.Field(harness.ReplicaSet, stable, "{.status.availableReplicas}"), "0"), fmt.Sprint(pods))
	})
	return lift
}

func TestAnAbortMovesTheTrafficWhileTheControllerIsFrozenAndARetryRoutesAgain(t *testing.T) {
	t.Parallel()
	controller := cluster.StartController(t, harness.ControllerOptions{})
	namespaces := map[string]*harness.Namespace{}
	for name, l := range layouts {
		namespaces[name] = controller.Namespace(t)
		l.start(namespaces[name], "")
	}

	thaw := controller.Freeze()
	for name, l := range layouts {
		namespaces[name].Rollout("web").Abort()
		l.awaitWeightsAlone(namespaces[name], only(l.stable))
	}
	thaw()
	for name, l := range layouts {
		web := namespaces[name].Rollout("web")
		web.AwaitAborted()
		web.Retry()
		l.awaitCanary(namespaces[name])
	}
}

// In an abort the controller moves the canary Service before it makes any call. While that fails, it only backs off.
func TestAnAbortMovesTheTrafficWhileTheControllerBacksOff(t *testing.T) {
	ns := parallel(t)
	web := midCanary(ns)
	allow := ns.Refuse(harness.Service, "web-canary")
	web.Abort()
	awaitAllStable(ns)
	web.Poke()
	expect(t, "the controller got through", web.Get().Status.AbortedAt != nil, false)
	allow()
	web.AwaitAborted()
}

func TestAnAbortMovesTheTrafficWhileStableLacksOnePodOfTen(t *testing.T) {
	t.Parallel()
	for name, l := range layouts {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := l.start(ns, "")
			limitStable(ns, 9)
			web.Abort()
			l.awaitWeightsAlone(ns, only(l.stable))
			if name == "subsets" {
				ns.Await("the canary subset to select stable", func() error {
					return harness.Equal(subsetHash(ns, "canary"), web.Get().Status.StableRS)
				})
			}
		})
	}
}

func TestALateCallNeverUndoesAnAbort(t *testing.T) {
	_, ns := isolated(t)
	web := midCanary(ns)
	// The controller puts the selector back before it routes, so this stops a reconcile that began before the abort.
	webhook := ns.Hang(harness.Service, "web-canary")
	ns.Patch(harness.Service, "web-canary", `spec: {selector: {rollouts-pod-template-hash: null}}`)
	ns.Patch(harness.RolloutKind, "web", `metadata: {labels: {reconcile: now}}`)
	webhook.AwaitRequest()
	web.Abort()
	awaitAllStable(ns)
	expect(t, "requests that ended in the webhook first", webhook.Ended(), nil)

	timeline := ns.Timeline()
	webhook.Release()
	web.AwaitAborted()
	expectAlways(t, timeline(), canaryAt(0), allRouters...)
	expectAlways(t, timeline(), only("web-stable"), viaAll(betaRequest)[1:]...)
}

func TestAnAbortWithDynamicStableScaleFollowsTheControllerAndEndsAtZero(t *testing.T) {
	t.Parallel()
	// With a minimum of pods, the controller never gets below the first step's weight.
	for name, minimum := range map[string]string{"with no minimum": "", "with minPodsPerReplicaSet": "minPodsPerReplicaSet: 2"} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := ns.Install(harness.App{
				Replicas: 10, Plugin: allBlocks, Routing: betaRoute, Canary: "dynamicStableScale: true\n" + minimum,
				Steps: `[{setWeight: 5}, {setWeight: 40}, ` + betaStep + `, {setWeight: 80}, {pause: {}}]`,
			}, publicIngress, meshService, officeIngress)
			web.Release("web:v2")
			web.AwaitPaused(4)
			limitStable(ns, 2)

			web.Abort()
			awaitSplits(ns, viaAll(betaRequest), canaryAt(80))
			lift := limitStable(ns, 6)
			awaitSplits(ns, allRouters, canaryAt(40))
			web.Poke()
			expectSplits(t, ns, allRouters, canaryAt(40))

			lift()
			awaitSplits(ns, allRouters, canaryAt(0))
			timeline := ns.Timeline()
			web.Poke()
			web.Poke()
			expectAlways(t, timeline(), canaryAt(0), allRouters...)
		})
	}
}

func TestAnAbortWithDynamicStableScaleEndsAtZeroThoughTheCanaryKeepsItsPods(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setting, steps, kept string }{
		"a delay":                   {"abortScaleDownDelaySeconds: 600", "{setWeight: 20}, {setWeight: 60}", "6"},
		"a delay, and stable short": {"abortScaleDownDelaySeconds: 600", "{setWeight: 60}, {setWeight: 80}", "8"},
		"a minimum":                 {"minPodsPerReplicaSet: 3", "{setWeight: 20}, {setWeight: 60}", "3"},
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := ns.Install(harness.App{
				Replicas: 10, Plugin: istioBlock, Canary: "dynamicStableScale: true\n" + c.setting, Steps: "[" + c.steps + ", {pause: {}}]",
			}, meshService)
			web.Release("web:v2")
			web.AwaitPaused(2)
			status := web.Get().Status
			web.Abort()
			ns.AwaitSplit(harness.Istio("mesh", "main"), canaryAt(0))
			expect(t, "stable's pods", replicas(ns, status.StableRS), "10")
			expect(t, "the canary's pods", replicas(ns, status.CurrentPodHash), c.kept)
		})
	}
}

func TestAnAbortPointsTheCanarySubsetAtStableBeforeItsPodsGo(t *testing.T) {
	ns := parallel(t)
	web := subsetsAt60(ns)
	ns.Patch(harness.VirtualService, "mesh", `[{op: add, path: /spec/http/0,
  value: {name: preview, match: [{uri: {prefix: /preview}}], route: [{destination: {host: web, subset: canary}}]}}]`)
	preview, status := harness.Request{Path: "/preview"}.ViaIstio("mesh"), web.Get().Status
	timeline := ns.Timeline()

	web.Abort()
	ns.Await("the canary's pods to go", func() error { return harness.Equal(replicas(ns, status.CurrentPodHash), "0") })
	expect(t, "the canary subset's hash", subsetHash(ns, "canary"), status.StableRS)
	expectAlways(t, timeline(), only("canary"), preview)
	expectNoTrafficToNowhere(t, timeline(), preview)

	web.Retry()
	web.AwaitPaused(1)
	expect(t, "the canary subset's hash after a retry", subsetHash(ns, "canary"), status.CurrentPodHash)
}
