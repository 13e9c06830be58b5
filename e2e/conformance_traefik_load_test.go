package e2e

import (
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// installer installs an App behind a route or an Ingress for its host.
type installer func(*harness.Namespace, harness.App) *harness.Rollout

func TestNoRequestFailsThroughAnUpdateAndAnAbortOnNGINX(t *testing.T) {
	ns := parallel(t)
	expectNoRequestToFail(t, ns, conformance.StartTraefik(t, cluster, ns), func(ns *harness.Namespace, app harness.App) *harness.Rollout {
		// Unlike ingress-nginx, whose class this is, Traefik serves the canary while stable has no pod.
		app.Plugin = "nginx: {stableIngress: " + app.Name + "}\nignoreChecks: [nginx-dynamic-stable-scale]"
		return ns.Install(app, harness.NGINXIngressYAML(app.Name, app.Name+"-stable"))
	})
}

// expectNoRequestToFail promotes one revision, replaces the next and aborts a third,
// while requests come with and without the canary's header.
// It goes on until the pods that lost their traffic have stopped.
func expectNoRequestToFail(t *testing.T, ns *harness.Namespace, traefik *conformance.Traefik, install installer) {
	t.Helper()
	for name, scaling := range map[string]string{
		"fixed":   `{scaleDownDelaySeconds: 1, abortScaleDownDelaySeconds: 1}`,
		"dynamic": `{dynamicStableScale: true}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns, traefik := ns.For(t), traefik.For(t)
			v1, v2, v3, v4 := name+":v1", name+":v2", name+":v3", name+":v4"
			ro := install(ns, harness.App{Name: name, Canary: scaling, Routing: `managedRoutes: [{name: beta}]`,
				Steps: `[{setWeight: 20}, ` + betaHeaderStep + `, {pause: {}}, {setWeight: 60}, {pause: {}}]`})
			plain := traefik.StartLoad(requestTo(name))
			beta := traefik.StartLoad(requestTo(name).With("X-User", "beta"))
			expectImages := func(byWeight harness.Split, byHeader string) {
				beta.AwaitImages(harness.Split{byHeader: 10})
				plain.AwaitImages(byWeight)
			}
			toSixty := func(stable, canary string) {
				ro.Release(canary)
				ro.AwaitPaused(2)
				expectImages(harness.Split{stable: 8, canary: 2}, canary)
				ro.Promote()
				ro.AwaitPaused(4)
				expectImages(harness.Split{stable: 4, canary: 6}, canary)
			}

			toSixty(v1, v2)
			ro.Promote()
			ro.AwaitHealthy()
			ns.AwaitStopped(v1)
			traefik.AwaitAnswers(requestTo(name), answersOf(name, 10, 0))
			expectImages(harness.Split{v2: 10}, v2)

			toSixty(v2, v3)
			toSixty(v2, v4)
			ns.AwaitStopped(v3)
			ro.Abort()
			ro.AwaitAborted()
			ns.AwaitStopped(v4)
			traefik.AwaitAnswers(requestTo(name), answersOf(name, 10, 0))
			expectImages(harness.Split{v2: 10}, v2)

			plain.Stop()
			beta.Stop()
		})
	}
	t.Run("late endpoints", func(t *testing.T) {
		t.Parallel()
		promoteWithLateEndpoints(ns.For(t), traefik.For(t), install)
	})
}

// promoteWithLateEndpoints promotes when the stable Service has no pod left, and holds back its new endpoints.
func promoteWithLateEndpoints(ns *harness.Namespace, traefik *conformance.Traefik, install installer) {
	ro := install(ns, harness.App{Name: "late", Canary: `dynamicStableScale: true`, Steps: `[{setWeight: 100}, {pause: {}}]`})
	load := traefik.StartLoad(requestTo("late"))
	ro.Release("late:v2")
	ro.AwaitPaused(1)
	ns.AwaitStopped("late:v1")

	thaw := ns.FreezeEndpoints("late-stable")
	ro.Promote()
	ro.Await("promoted", func(ro *rolloutsv1.Rollout) bool { return ro.Status.StableRS == ro.Status.CurrentPodHash })
	ro.Poke()
	traefik.AwaitAnswers(requestTo("late"), answersOf("late", 0, 10))

	thaw()
	traefik.AwaitAnswers(requestTo("late"), answersOf("late", 10, 0))
	load.Stop()
}

// This is the control for the tests above: a load does see the failures that they rule out.
func TestRequestsToAScaledDownReplicaSetFail(t *testing.T) {
	ns := parallel(t)
	traefik := conformance.StartTraefik(t, cluster, ns)
	ns.Apply(harness.BackendYAML("api"), harness.NGINXIngressYAML("api", "api"))
	load := traefik.StartLoad(requestTo("api"))
	load.AwaitImages(harness.Split{"api:v1": 10})
	expect(t, "the failures while the pod runs", len(load.Failures()), 0)

	// The proxy still has the address of a pod that has stopped.
	thaw := ns.FreezeEndpoints("api")
	ns.Patch(harness.ReplicaSet, "api", `spec: {replicas: 0}`)
	load.AwaitFailure("502 Bad Gateway")

	// The Service has no endpoint.
	thaw()
	load.AwaitFailure("503 Service Unavailable")

	ns.Patch(harness.ReplicaSet, "api", `spec: {replicas: 1}`)
	load.AwaitImages(harness.Split{"api:v1": 10})
}
