package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// expectCleanedUp waits for the one end state of the objects of allBlocks.
func expectCleanedUp(t *testing.T, ns *harness.Namespace) {
	t.Helper()
	awaitNoRecord(ns, writtenObjects...)
	awaitSplits(ns, []harness.Route{betaRequest.ViaALB("public"), betaRequest.ViaNGINX("web", "office")}, only("web-stable"))
	expect(t, "ALB backends", ns.Field(harness.Ingress, "public", "{..service.name}"), "web-stable")
	expect(t, "Istio routes", ns.Field(harness.VirtualService, "mesh", "{.spec.http[*].name}"), "main")
	expect(t, "NGINX weight", ns.Get(harness.Ingress, officeCanary).GetAnnotations()[nginxPrefix+"canary-weight"], "0")
	if services := ns.Field(harness.Ingress, officeCanary, "{..service.name}"); strings.Contains(services, "web") {
		t.Errorf("the NGINX canary still names %s", services)
	}
}

func TestADeletedRolloutLeavesStableWithItsWholeShare(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{Plugin: albBlock + subsetBlock + nginxBlock, Routing: betaRoute, Steps: betaSteps}, publicIngress,
		officeIngress,
		subsetObjects(`{destination: {host: web, subset: legacy}, weight: 50}, {destination: {host: web, subset: stable}, weight: 50},
    {destination: {host: web, subset: canary}, weight: 0}`, `{name: legacy, labels: {version: old}}`))
	web.Release("web:v2")
	web.AwaitPaused(2)
	ns.ExpectSplit(harness.Istio("mesh", "main"), harness.Split{"legacy": 50, "stable": 40, "canary": 10})
	annotateWritten(ns, "example.com/team", "payments")

	ns.Delete(harness.RolloutKind, "web")
	expectCleanedUp(t, ns)
	awaitNoRecord(ns, writtenObject{harness.DestinationRule, "mesh"})
	ns.ExpectSplit(betaRequest.ViaIstio("mesh"), harness.Split{"legacy": 50, "stable": 50})
	expect(t, "subsets' labels", ns.Field(harness.DestinationRule, "mesh", "{.spec.subsets[*].labels}"),
		`{"app":"web"} {"app":"web"} {"version":"old"}`)
	expectAnnotated(t, ns, "example.com/team", "payments")
}

func TestAnObjectDroppedFromTheConfigIsCleanedUpAndCanReturn(t *testing.T) {
	ns := parallel(t)
	web := midCanary(ns)
	awaitALBStatus(ns, web, "public")

	timeline := ns.Timeline()
	web.Configure(`{alb: null, nginx: null}`)
	awaitNoRecord(ns, writtenObjects[0], writtenObjects[2])
	awaitSplits(ns, []harness.Route{betaRequest.ViaALB("public"), betaRequest.ViaNGINX("web", "office")}, only("web-stable"))
	ns.Await("the ALB status to go", func() error {
		return harness.Equal(ns.Field(harness.RolloutKind, "web", "{.status.alb}{.status.albs}"), "")
	})

	web.Configure(allBlocks)
	awaitCanary(ns, 20)
	expectAlways(t, timeline(), canaryAt(20), harness.Istio("mesh", "main"))

	// Without trafficRouting, the controller never calls again.
	ns.Patch(harness.RolloutKind, "web", `spec: {strategy: {canary: {trafficRouting: null, steps: `+twoPauses+`}}}`)
	expectCleanedUp(t, ns)
	ns.ExpectSplit(anyRequest.ViaIstio("mesh"), only("web-stable"))
}

func TestAMisspeltKeyCleansUpNothing(t *testing.T) {
	ns := parallel(t)
	web := midCanary(ns)
	writes := ns.WritesDuring(func() {
		web.Configure(`{istio: null, istoi: {virtualService: {name: mesh, routes: [main]}}}`)
		awaitRoutingError(ns, "istoi")
		web.Configure(istioBlock + "istoi: null")
		web.Poke()
	})
	expectNoWrites(t, writes.Routed())
	awaitCanary(ns, 20)
}

func TestRolloutsDeletedBetweenQuickStepsKeepNoCanaryWeight(t *testing.T) {
	ns := parallel(t)
	// This one keeps the plugin's watch of the namespace open.
	web := ns.Install(harness.App{Plugin: istioBlock, Steps: twoPauses}, meshService)
	var steps []string
	for weight := 41; weight <= 60; weight++ {
		steps = append(steps, fmt.Sprintf("{setWeight: %d}", weight))
	}
	var apps []*harness.Rollout
	for i := range 12 {
		name := fmt.Sprint("app", i)
		ns.Apply(harness.VirtualServiceYAML(name, name, ""), harness.App{
			Name: name, Steps: "[" + strings.Join(steps, ", ") + ", {pause: {}}]",
			Plugin: "istio: {virtualService: {name: " + name + ", routes: [main]}}",
		}.YAML())
		apps = append(apps, ns.Rollout(name))
	}
	for _, app := range apps {
		app.AwaitHealthy()
	}
	for _, app := range apps {
		app.Release(app.Name + ":v2")
	}
	left := slices.Clone(apps)
	ns.Await("each Rollout to be deleted at a step of its own", func() error {
		left = slices.DeleteFunc(left, func(app *harness.Rollout) bool {
			status := app.Get().Status
			due := status.CurrentPodHash != status.StableRS && int(*status.CurrentStepIndex) > slices.Index(apps, app)%6
			if due {
				ns.Delete(harness.RolloutKind, app.Name)
			}
			return due
		})
		return harness.Equal(len(left), 0)
	})

	// A reconcile that was under way can write after the first cleanup, so look twice.
	for range 2 {
		web.Poke()
		for _, app := range apps {
			ns.AwaitSplit(anyRequest.ViaIstio(app.Name), only(app.Name+"-stable"))
			awaitNoRecord(ns, writtenObject{harness.VirtualService, app.Name})
		}
	}
}

func TestACallThatArrivesAfterTheCleanupOfADeletedRolloutLeavesNoWeight(t *testing.T) {
	_, ns := isolated(t)
	// This one keeps the plugin's watches of the namespace open.
	ns.Install(harness.App{Name: "other", Plugin: "istio: {virtualService: {name: other}}"},
		harness.VirtualServiceYAML("other", "other", ""))
	web := ns.Install(harness.App{Plugin: istioBlock, Steps: `[{pause: {}}, {setWeight: 20}, {pause: {}}]`}, meshService)
	web.Release("web:v2")
	web.AwaitPaused(0)
	// The controller moves the canary Service in the same reconcile as it sets the first weight, and just before.
	webhook := ns.Hang(harness.Service, "web-canary")
	web.SkipPause()
	webhook.AwaitRequest()
	ns.Delete(harness.RolloutKind, "web")
	awaitNoRecord(ns, writtenObjects[1])

	reconciles := func() int { return len(ns.Log("Reconciliation completed", "rollout=web")) }
	before := reconciles()
	webhook.Release()
	ns.Await("the late reconcile to end", func() error { return harness.Equal(reconciles() > before, true) })
	ns.AwaitSplit(anyRequest.ViaIstio("mesh"), only("web-stable"))
	awaitNoRecord(ns, writtenObjects[1])
}

func TestARolloutThatIsCreatedAgainPinsNoSubsetToTheOldPods(t *testing.T) {
	controller, ns := isolated(t)
	web := subsetsAt60(ns)
	status := web.Get().Status
	old := []string{status.StableRS, status.CurrentPodHash}
	lift := ns.LimitReady("web:v3", 0)

	// The plugin gets no chance to find the Rollout missing.
	thaw := controller.FreezePlugin()
	ns.Delete(harness.RolloutKind, "web")
	for _, hash := range old {
		ns.Delete(harness.ReplicaSet, "web-"+hash)
	}
	ns.Apply(strings.Replace(harness.App{Plugin: subsetBlock, Steps: twoPauses, Canary: noServices}.YAML(), "web:v1", "web:v3", 1))
	thaw()
	for _, subset := range []string{"stable", "canary"} {
		ns.Await("subset "+subset+" to lose its old hash", func() error {
			return harness.Equal(slices.Contains(old, subsetHash(ns, subset)), false)
		})
	}

	lift()
	awaitPromoted(web)
	ns.ExpectSplit(anyRequest.ViaIstio("mesh"), only("stable"))
	expect(t, "the stable subset's hash", subsetHash(ns, "stable"), web.Get().Status.StableRS)
}

func TestStaleEntriesOfARecordGoInFewWritesAndLetAnAbortThrough(t *testing.T) {
	const stale = 200
	ns := parallel(t)
	web := subsetsAt60(ns)
	var record map[string]any
	if err := json.Unmarshal([]byte(recordOf(ns, harness.VirtualService, "mesh")), &record); err != nil {
		t.Fatal(err)
	}
	for i := range stale {
		entry := map[string]string{"namespace": ns.Name, "name": fmt.Sprint("deleted-", i), "uid": fmt.Sprint(i)}
		record["rollouts"] = append(record["rollouts"].([]any), entry)
	}
	text, err := json.Marshal(record)
	if err != nil {
		t.Fatal(err)
	}

	writes := ns.WritesDuring(func() {
		ns.Patch(harness.VirtualService, "mesh", fmt.Sprintf(`metadata: {annotations: {%s: %q}}`, recordKey, text))
		web.Abort()
		web.AwaitAborted()
		ns.ExpectSplit(anyRequest.ViaIstio("mesh"), only("stable"))
		ns.Await("the stale entries to go", func() error {
			return harness.Equal(strings.Count(recordOf(ns, harness.VirtualService, "mesh"), "deleted-"), 0)
		})
	}).ByPlugin().Routed()
	if len(writes) > stale/2 { // The slower the reads, the fewer entries share a write.
		t.Errorf("%d stale entries took %d writes", stale, len(writes))
	}
}
