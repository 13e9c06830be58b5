package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/conformance"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// What examples/blue-green.yaml says.
const (
	blueGreenRecipe = "blue-green.yaml"
	recipeImage     = "argoproj/rollouts-demo:blue"
	recipeReplicas  = 5
	recipePause     = 2
)

var previewRequest = harness.Request{Header: "X-Preview: yes"}

func TestTheBlueGreenRecipeSwitchesInOneWriteOnALB(t *testing.T) {
	t.Parallel()
	controller := cluster.StartController(t, harness.ControllerOptions{})
	ns := controller.Namespace(t)
	expectOutput(t, ns.Shell("lanekeeper lint --strict examples/"+blueGreenRecipe), 0, "0 errors, 0 warnings")
	web := installExample(ns, blueGreenRecipe)
	timeline := ns.Timeline()
	expectTraffic := func(users, preview string) {
		t.Helper()
		ns.ExpectSplit(anyRequest.ViaALB("public"), only(users))
		ns.ExpectSplit(harness.Request{Header: "X-Preview: no"}.ViaALB("public"), only(users))
		ns.ExpectSplit(previewRequest.ViaALB("public"), only(preview))
	}

	// With one pod missing there is no preview, and nobody is asked.
	lift := ns.LimitReady("web:v2", recipeReplicas-1)
	web.Release("web:v2")
	web.Await("short of one pod", func(ro *rolloutsv1.Rollout) bool { return ro.Status.AvailableReplicas == 2*recipeReplicas-1 })
	web.Poke()
	expect(t, "step", web.Step(), 0)
	expectTraffic("web-ping", "web-ping")
	lift()
	web.AwaitPaused(recipePause)
	expectTraffic("web-ping", "web-pong")
	expect(t, "healthy targets of the preview", healthyTargets(ns, "web-pong"), recipeReplicas)

	// The old revision stays stable until AWS shows the switch, and its pods stay for a while after that.
	blue := web.Get().Status.StableRS
	ns.LoadBalancer("public").Set(fakeaws.Behaviour{Frozen: true})
	web.Promote()
	ns.AwaitSplit(harness.ALB("public", "web"), harness.Split{"web-ping": 0, "web-pong": 100})
	web.Poke()
	expect(t, "the stable revision before AWS shows the switch", web.Get().Status.StableRS, blue)
	ns.LoadBalancer("public").Set(fakeaws.Behaviour{})
	switched := time.Now()
	awaitPromoted(web)
	expectTraffic("web-pong", "web-pong")
	ns.Await("the old pods to go", func() error { return harness.Equal(ns.Field(harness.ReplicaSet, "web-"+blue, "{.spec.replicas}"), "0") })
	// The controller rounds its deadline down to a second.
	if stayed := time.Since(switched); stayed < 29*time.Second {
		t.Errorf("the old pods went %s after their traffic, want 30s", stayed)
	}

	web.Release("web:v3")
	web.AwaitPaused(recipePause)
	expectTraffic("web-pong", "web-ping")
	web.Promote()
	awaitPromoted(web)
	expectTraffic("web-ping", "web-ping")

	// A rollback does not pause.
	web.Release("web:v2")
	awaitPromoted(web)
	expectTraffic("web-pong", "web-pong")
	expect(t, "Warnings", web.Warnings(), nil)

	// An abort does not even wait for the controller.
	web.Release("web:v4")
	web.AwaitPaused(recipePause)
	expectTraffic("web-pong", "web-ping")
	thaw := controller.Freeze()
	web.Abort()
	ns.AwaitSplit(previewRequest.ViaALB("public"), only("web-pong"))
	thaw()
	web.AwaitAborted()
	expectTraffic("web-pong", "web-pong")
	isTheAbort := func(warning string) bool { return strings.HasPrefix(warning, "RolloutAborted: ") }
	expect(t, "Warnings but for the abort's own", len(slices.DeleteFunc(web.Warnings(), isTheAbort)), 0)

	moments := timeline()
	expectFullServicesToKeepTheirSelectors(t, moments)
	var splits []harness.Split
	for _, m := range moments {
		splits = append(splits, m.Split(harness.ALB("public", "web")))
	}
	ping, pong := harness.Split{"web-ping": 100, "web-pong": 0}, harness.Split{"web-ping": 0, "web-pong": 100}
	expect(t, "every split that the action had", slices.CompactFunc(splits, maps.Equal), []harness.Split{ping, pong, ping, pong})
}

// healthyTargets counts those that AWS shows for a Service of the Ingress public.
func healthyTargets(ns *harness.Namespace, service string) (healthy int) {
	for _, target := range ns.LoadBalancer("public").Shown().TargetGroups[ns.TargetGroupARN("public", service)].Targets {
		if target.Healthy {
			healthy++
		}
	}
	return healthy
}

// expectFullServicesToKeepTheirSelectors checks each Service to which an action of the Ingress public gives weight, the
// preview's included. It must have all its pods, and the selector that it had a moment earlier.
func expectFullServicesToKeepTheirSelectors(t *testing.T, moments []harness.Moment) {
	t.Helper()
	for i, m := range moments {
		for _, action := range albActions(m) {
			for service, weight := range m.Split(action) {
				if weight == 0 {
					continue
				}
				if ready := m.ReadyPods(m.Selector(service)); ready != recipeReplicas {
					t.Fatalf("after %s, %s sends traffic to %s, which has %d ready pods", m.After, action, service, ready)
				}
				if !maps.Equal(m.Selector(service), moments[max(0, i-1)].Selector(service)) {
					t.Fatalf("after %s, %s has another selector, while %s sends it traffic", m.After, service, action)
				}
			}
		}
	}
}

// The fake of AWS serves no requests, so here Traefik takes the load balancer's place.
func TestNoRequestFailsWithTheBlueGreenRecipe(t *testing.T) {
	t.Parallel()
	// The routes are called recipe, since an IngressRoute for the same host in another namespace would be a rival.
	const backends = `[{name: web-ping, port: 80, weight: 100}, {name: web-pong, port: 80, weight: 0}]`
	t.Run("Gateway API", func(t *testing.T) {
		ns := parallel(t)
		traefik := conformance.StartGateway(t, cluster, ns)
		ns.Apply(conformance.RouteYAML(harness.HTTPRoute, "recipe", "[{backendRefs: "+backends+"}]"),
			recipeWith(t, "gatewayAPI: {httpRoute: recipe}"))
		followRecipeUnderLoad(ns, traefik)
	})
	t.Run("Traefik's kinds", func(t *testing.T) {
		ns := parallel(t)
		traefik := conformance.StartTraefikForCRDs(t, cluster, ns)
		ns.Apply(traefikObjects("recipe", backends), recipeWith(t, traefikBlockWithRoute("recipe")))
		followRecipeUnderLoad(ns, traefik)
	})
}

// recipeWith returns the recipe without its Ingress, and with another router's block in place of alb.
func recipeWith(t *testing.T, block string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(cluster.Root(), "examples", blueGreenRecipe))
	if err != nil {
		t.Fatal(err)
	}
	isIngress := func(document string) bool { return strings.Contains(document, "\nkind: Ingress\n") }
	documents := slices.DeleteFunc(strings.Split(string(text), "\n---\n"), isIngress)
	return regexp.MustCompile(`alb:(\n {14}.*)+`).ReplaceAllLiteralString(strings.Join(documents, "\n---\n"), block)
}

// followRecipeUnderLoad promotes two revisions, rolls back and aborts, while requests come with and without the
// preview's header. It goes on until the pods that lost their traffic have stopped.
func followRecipeUnderLoad(ns *harness.Namespace, traefik *conformance.Traefik) {
	web := ns.Rollout("web")
	web.AwaitHealthy()
	users := traefik.StartLoad(requestTo("recipe"))
	testers := traefik.StartLoad(requestTo("recipe").With("X-Preview", "yes"))
	expectImages := func(live, preview string) {
		testers.AwaitImages(harness.Split{preview: 50})
		users.AwaitImages(harness.Split{live: 50})
	}
	preview := func(live, next string) {
		web.Release(next)
		web.AwaitPaused(recipePause)
		expectImages(live, next)
	}
	awaitLive := func(image string) {
		web.AwaitHealthy()
		expectImages(image, image)
	}

	preview(recipeImage, "web:v2")
	web.Promote()
	awaitLive("web:v2")
	ns.AwaitStopped(recipeImage)

	preview("web:v2", "web:v3")
	web.Promote()
	awaitLive("web:v3")
	web.Release("web:v2")
	awaitLive("web:v2")

	// This revision takes the Service of v3, whose pods are still running.
	preview("web:v2", "web:v4")
	web.Abort()
	expectImages("web:v2", "web:v2")
	ns.AwaitStopped("web:v3")
	ns.AwaitStopped("web:v4")
	expectImages("web:v2", "web:v2")

	users.Stop()
	testers.Stop()
}
