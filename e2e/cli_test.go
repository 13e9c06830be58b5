package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// awaitFinding runs doctor until one finding, spelt "level check message -> remedy", holds all the parts.
func awaitFinding(ns *harness.Namespace, code int, args string, parts ...string) {
	ns.Await(fmt.Sprintf("doctor to exit %d and find %q", code, parts), func() error {
		out := ns.Lanekeeper(strings.Fields("doctor -o json " + args)...)
		var result struct {
			Rollouts []struct {
				Findings []struct{ Level, Check, Message, Remedy string }
			}
		}
		if err := json.Unmarshal([]byte(out.Stdout), &result); err != nil || len(result.Rollouts) != 1 || out.Code != code {
			return fmt.Errorf("%+v", out)
		}
	findings:
		for _, f := range result.Rollouts[0].Findings {
			if (f.Level == "ok") != (f.Remedy == "") {
				return fmt.Errorf("%+v should have a remedy unless it is ok", f)
			}
			for _, part := range parts {
				if !strings.Contains(fmt.Sprintf("%s %s %s -> %s", f.Level, f.Check, f.Message, f.Remedy), part) {
					continue findings
				}
			}
			return nil
		}
		return fmt.Errorf("%+v", out)
	})
}

func TestPlanForetellsWhatThePluginWritesAndRefuses(t *testing.T) {
	ns := parallel(t)
	ns.ApplyExample("all-routers.yaml")
	web := ns.Rollout("web")
	web.AwaitHealthy()
	ns.AwaitSplit(harness.NGINX("web", "office"), canaryAt(0))

	var foretold unstructured.UnstructuredList
	out := ns.Lanekeeper("plan", "web", "--step=1", "-o", "json")
	if err := foretold.UnmarshalJSON([]byte(out.Stdout)); err != nil || len(foretold.Items) != 3 {
		t.Fatalf("%v: %+v", err, out)
	}
	web.Release("web:v2")
	web.AwaitPaused(1)
	for _, want := range foretold.Items {
		got := ns.Get(want.GroupVersionKind(), want.GetName())
		for _, object := range []*unstructured.Unstructured{got, &want} {
			unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "rollouts.argoproj.io/lanekeeper")
		}
		expect(t, want.GetName(), []any{got.Object["spec"], got.GetAnnotations()}, []any{want.Object["spec"], want.GetAnnotations()})
	}
	if out := ns.Lanekeeper("plan", "web"); !strings.Contains(out.Stdout, "/web\nstep 1: pause (no change)\nstep 2") {
		t.Errorf("the plan does not go on from the current step: %+v", out)
	}

	web.Configure("istio: {virtualService: {routes: [man]}}")
	out = ns.Lanekeeper("plan", "web")
	line, _, _ := strings.Cut(out.Stderr, "\n")
	refusal, namesRollout := strings.CutPrefix(line, "error: Rollout "+ns.Name+"/web: ") // An event needs no such name.
	expect(t, "the exit code, the Rollout and the route",
		[]any{out.Code, namesRollout, strings.Contains(refusal, `"man"`)}, []any{1, true, true})
	web.AwaitRoutingError(refusal)
}

func TestDoctorSaysWhyARolloutIsNotMoving(t *testing.T) {
	// Every controller has the shared one's ServiceAccount, which doctor finds only if that one is installed.
	parallel(t)
	controller := cluster.StartController(t, harness.ControllerOptions{})
	ns := controller.Namespace(t)
	ns.ApplyExample("all-routers.yaml")
	web := ns.Rollout("web")
	web.AwaitHealthy()
	awaitFinding(ns, 0, "", "ok metadata")
	awaitFinding(ns, 0, "web", "ok weights", "VirtualService")
	awaitFinding(ns, 1, "web --service-account=nobody", "fault rbac", "patch virtualservices", "list targetgroupbindings")
	awaitFinding(ns, 1, "web --controller-namespace=default", "fault plugin", "trafficRouterPlugins")

	balancer := ns.LoadBalancer("public")
	balancer.Set(fakeaws.Behaviour{Frozen: true})
	web.Release("web:v2")
	awaitFinding(ns, 0, "web", "warning hold", "weight 20 is verified")
	balancer.Set(fakeaws.Behaviour{})
	web.AwaitPaused(1)
	awaitFinding(ns, 0, "web", "note rollout", "paused at step 1", "promote web")

	// With no plugin to repair them, faults stay for doctor to find.
	controller.Kill()
	ns.Patch(harness.VirtualService, "mesh", "[{op: replace, path: /spec/http/0/route/1/weight, value: 70}]")
	awaitFinding(ns, 1, "web", "fault weights", "has web-stable 80, web-canary 70, but should have web-stable 80, web-canary 20",
		harness.PatchManager)
	web.Abort()
	awaitFinding(ns, 1, "web", "fault weights", "public: it still gives the canary weight 20")
	web.Retry()
	balancer.RecreateTargetGroups()
	awaitFinding(ns, 1, "web", "fault metadata", "stale")
	ns.Delete(harness.Ingress, "office")
	awaitFinding(ns, 1, "web", "fault objects", "office: not found")
	if out := ns.Lanekeeper("doctor").Stdout; !strings.Contains(out, "  fault   objects ") || strings.Contains(out, "  ok ") {
		t.Errorf("a list should show the faults, and leave out what is in order:\n%s", out)
	}
	web.Configure("nginx: null")
	web.Configure("setle: 5s")
	awaitFinding(ns, 1, "web", "fault config", "setle", `"settle"`)

	web.Configure("setle: null")
	controller.Start()
	ns.AwaitSplit(harness.Istio("mesh", "main"), canaryAt(20))
	awaitFinding(ns, 0, "web", "ok metadata")
	balancer.Set(fakeaws.Behaviour{Frozen: true})
	web.PromoteFull()
	awaitFinding(ns, 0, "web", "warning hold", "after promotion for at most 5m0s")
}
