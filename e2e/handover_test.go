package e2e

import (
	"fmt"
	"strings"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// leaveBuiltInSubsets moves a Rollout off the built-in Istio router. From v1.11 it first takes the step that migrate
// asks for, since a conflict in the controller's clean-up of the DestinationRule mesh would crash that controller.
func leaveBuiltInSubsets(ns *harness.Namespace, web *harness.Rollout, move func()) {
	if !cluster.ControllerBefore("v1.11") {
		// A test is so quick that a reconcile may still be on its way, and put the annotation back.
		const key = rolloutsv1.ManagedByRolloutsKey
		defer ns.RefuseWhen(harness.DestinationRule, "mesh", fmt.Sprintf("%q in object.metadata.?annotations.orValue({})", key))()
		ns.Patch(harness.DestinationRule, "mesh", "metadata: {annotations: {"+key+": null}}")
		web.Poke()
	}
	move()
}

func TestAHandOverInEitherDirectionKeepsTheWeightsAtRestAndMidCanary(t *testing.T) {
	ns := parallel(t)
	const blocks = albBlock + subsetBlock + nginxBlock
	web := ns.Install(harness.App{Routing: blocks, Steps: twoPauses}, publicIngress, officeIngress, subsetObjects("", ""))
	objects := append([]writtenObject{{harness.DestinationRule, "mesh"}}, writtenObjects...)
	inFlow := strings.ReplaceAll(strings.TrimSpace(blocks), "\n", ", ")
	route := func(routing string) {
		ns.Patch(harness.RolloutKind, "web", `[{op: replace, path: /spec/strategy/canary/trafficRouting, value: `+routing+`}]`)
		web.Poke()
	}
	toPlugin := func() {
		leaveBuiltInSubsets(ns, web, func() { route("{plugins: {" + harness.PluginName + ": {" + inFlow + "}}}") })
	}
	toBuiltIn := func() {
		route("{" + inFlow + "}")
		awaitNoRecord(ns, objects...)
	}
	expectAt := func(weight int, handOver func()) {
		t.Helper()
		timeline := ns.Timeline()
		handOver()
		status := web.Get().Status
		ns.Await("the subsets' hashes", func() error {
			const key = rolloutsv1.DefaultRolloutUniqueLabelKey
			return harness.Equal([]string{subsetLabels(ns, "stable")[key], subsetLabels(ns, "canary")[key]},
				[]string{status.StableRS, status.CurrentPodHash})
		})
		// Argo's own clean-up may reset the ALB action for a moment.
		ns.AwaitSplit(harness.ALB("public", "web-stable"), canaryAt(weight))
		expectAlways(t, timeline(), canaryAt(weight), harness.NGINX("web", "office"))
		expectAlways(t, timeline(), harness.Split{"stable": 100 - weight, "canary": weight}, harness.Istio("mesh", "main"))
	}

	expectAt(0, toPlugin)
	web.Release("web:v2")
	web.AwaitPaused(1)
	expectAt(20, toBuiltIn)
	expectAt(20, toPlugin)
	web.Promote()
	web.AwaitPaused(3)
	expectAt(60, web.Poke)
	web.Promote()
	awaitPromoted(web)
	expectAt(0, toBuiltIn)
}

func TestAHeaderRouteOfTheBuiltInRoutersIsTakenOverAndEndsWithTheUpdate(t *testing.T) {
	ns := parallel(t)
	app := harness.App{Routing: betaRoute + albBlock + istioBlock,
		Steps: `[{setCanaryScale: {replicas: 1}}, ` + betaStep + `, {pause: {}}]`}
	// The built-in's header step panics on an Ingress without annotations, and its rule loses to a path of type Prefix.
	public := strings.Replace(harness.ALBIngressYAML("public", "web-stable", "example.com/team: payments"),
		"path: /, pathType: Prefix", `path: "/*", pathType: ImplementationSpecific`, 1)
	web := ns.Install(app, public, meshService)
	routes := viaAll(betaRequest)[:2]
	web.Release("web:v2")
	web.AwaitPaused(2)
	awaitSplits(ns, routes, only("web-canary"))

	app.Routing, app.Plugin = betaRoute, albBlock+istioBlock
	ns.Apply(strings.Replace(app.YAML(), "web:v1", "web:v2", 1))
	web.Poke()
	awaitSplits(ns, routes, only("web-canary"))
	expect(t, "Istio routes", len(strings.Fields(ns.Field(harness.VirtualService, "mesh", "{.spec.http[*].name}"))), 2)

	web.Abort()
	web.AwaitAborted()
	awaitSplits(ns, routes, only("web-stable"))
	expect(t, "Istio routes", ns.Field(harness.VirtualService, "mesh", "{.spec.http[*].name}"), "main")
	expect(t, "ALB backends", ns.Field(harness.Ingress, "public", "{..service.name}"), "web-stable")
}

func TestACanaryIngressRestoredFromABackupIsAdopted(t *testing.T) {
	ns := parallel(t)
	owners := map[string]string{
		"ownerless": `null`,
		"stale":     `[{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, uid: before-the-restore, controller: true}]`,
	}
	for stable, owner := range owners {
		canary := harness.CanaryIngress("web", stable)
		ns.Apply(harness.NGINXIngressYAML(stable, "web-stable"), harness.NGINXIngressYAML(canary, "web-canary"))
		ns.Patch(harness.Ingress, canary, fmt.Sprintf(`
metadata:
  ownerReferences: %s
  annotations: {%[2]scanary: "true", %[2]scanary-weight: "35", example.com/restored: "yes"}`, owner, nginxPrefix))
	}
	web := ns.Install(harness.App{Plugin: `nginx: {stableIngresses: [ownerless, stale]}`})
	for stable := range owners {
		canary := harness.CanaryIngress("web", stable)
		ns.ExpectSplit(harness.NGINX("web", stable), canaryAt(0))
		expect(t, "owners of "+canary, ns.Field(harness.Ingress, canary, "{.metadata.ownerReferences[*].uid}"), string(web.Get().UID))
		expect(t, "annotation of "+canary, ns.Get(harness.Ingress, canary).GetAnnotations()["example.com/restored"], "yes")
	}
}
