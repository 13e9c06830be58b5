package e2e

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/toolchain"
)

const (
	// oldestCommit is the first that wrote a record.
	oldestCommit = "f3e27f4f5ba97886008d1db7c29c3cd3d32a6f8f"
	// baselineCommit is the last release.
	baselineCommit = "6932b8bbebf31332a0872f47705c4f24bc299f1c"
)

func TestAnUpdateFinishesAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	ns, web := upgradeWithHeaderRoute(t)

	web.Promote()
	web.AwaitPaused(4)
	expectSplits(t, ns, viaAll(anyRequest), canaryAt(60))
	expectSplits(t, ns, viaAll(betaRequest), only("web-canary"))

	web.Promote()
	web.AwaitHealthy()
	expectOnlyStableRoutes(t, ns, web)
}

func TestAnUpdateAbortsAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	ns, web := upgradeWithHeaderRoute(t)

	web.Abort()
	web.AwaitAborted()
	expectOnlyStableRoutes(t, ns, web)
}

func TestReplacingTheOldestBinaryMidCanaryMovesNoTraffic(t *testing.T) {
	t.Parallel()
	controller := startControllerAt(t, oldestCommit)
	ns := controller.Namespace(t)
	web := installExample(ns, "all-routers.yaml")
	web.Release("web:v2")
	web.AwaitPaused(1)
	expectSplits(t, ns, allRouters, canaryAt(20))

	upgradePlugin(t, controller, ns, web)

	web.Abort()
	web.AwaitAborted()
	expectSplits(t, ns, allRouters, canaryAt(0))
	expect(t, "warnings", web.Events("TrafficRoutingWarning"), nil)
}

// startControllerAt starts a controller with the plugin of an earlier commit.
func startControllerAt(t *testing.T, commit string) *harness.Controller {
	t.Helper()
	plugin, err := cluster.PluginAt(t.Context(), commit)
	if errors.Is(err, harness.ErrNoHistory) {
		toolchain.SkipUnlessCI(t, "%v; run this test in a full clone", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	controller := cluster.StartController(t, harness.ControllerOptions{})
	restartWith(t, controller, harness.Publish(t, plugin))
	return controller
}

// upgradeWithHeaderRoute pauses an update under baselineCommit, at weight 20 with a header route on all three routers.
// It then replaces the binary.
func upgradeWithHeaderRoute(t *testing.T) (*harness.Namespace, *harness.Rollout) {
	t.Helper()
	controller := startControllerAt(t, baselineCommit)
	ns := controller.Namespace(t)
	web := installBeta(ns)
	web.Release("web:v2")
	web.AwaitPaused(2)
	awaitCanary(ns, 20)

	upgradePlugin(t, controller, ns, web)
	expectSplits(t, ns, viaAll(anyRequest), canaryAt(20))
	expectSplits(t, ns, viaAll(betaRequest), only("web-canary"))
	return ns, web
}

// upgradePlugin installs the binary under test. That may add keys to each record in one write, and change nothing else.
func upgradePlugin(t *testing.T, controller *harness.Controller, ns *harness.Namespace, web *harness.Rollout) {
	t.Helper()
	histories := map[string]func() []string{
		"ALB":   ns.History(harness.Ingress, "public"),
		"Istio": ns.History(harness.VirtualService, "mesh"),
		"NGINX": ns.History(harness.Ingress, harness.CanaryIngress("web", "office")),
	}
	restartWith(t, controller, harness.Publish(t, cluster.Plugin()))
	web.Poke()
	awaitALBStatus(ns, web, "public") // Earlier binaries did not ask AWS by default.
	expectIdle(t, ns, web)
	for router, history := range histories {
		versions := history()
		oldRouting, oldRecord := splitOffRecord(t, versions[0])
		var records []string
		for _, version := range versions {
			routing, record := splitOffRecord(t, version)
			expect(t, router+" across the upgrade", routing, oldRouting)
			records = append(records, record)
		}
		records = slices.Compact(records)
		if len(records) > 2 {
			t.Errorf("the %s record was rewritten more than once: %q", router, records)
		}
		newRecord := records[len(records)-1]
		if !extendsJSON(decodeJSON(t, newRecord), decodeJSON(t, oldRecord)) {
			t.Errorf("the %s record lost or changed a key:\nbefore %s\nafter  %s", router, oldRecord, newRecord)
		}
	}
}

// expectOnlyStableRoutes checks that the old binary's weights and header routes are gone.
func expectOnlyStableRoutes(t *testing.T, ns *harness.Namespace, web *harness.Rollout) {
	t.Helper()
	awaitAllStable(ns)
	expect(t, "ALB backends", ns.Field(harness.Ingress, "public", "{..service.name}"), "web-stable")
	expect(t, "Istio routes", ns.Field(harness.VirtualService, "mesh", "{.spec.http[*].name}"), "main")
	// A record that the new binary cannot read would have raised one.
	expect(t, "warnings", web.Events("TrafficRoutingWarning"), nil)
}

// splitOffRecord returns all that a proxy reads of an object, and the record, which must exist.
func splitOffRecord(t *testing.T, object string) (routing []any, record string) {
	t.Helper()
	var obj unstructured.Unstructured
	err := obj.UnmarshalJSON([]byte(object))
	if err != nil {
		t.Fatal(err)
	}
	annotations := obj.GetAnnotations()
	record = annotations[recordKey]
	if record == "" {
		t.Fatalf("%s %s has no record", obj.GetKind(), obj.GetName())
	}
	delete(annotations, recordKey)
	return []any{annotations, obj.Object["spec"]}, record
}

func decodeJSON(t *testing.T, text string) any {
	t.Helper()
	var value any
	err := json.Unmarshal([]byte(text), &value)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// extendsJSON reports whether next differs from old only by added keys.
func extendsJSON(next, old any) bool {
	switch old := old.(type) {
	case map[string]any:
		object, _ := next.(map[string]any)
		for key, value := range old {
			member, ok := object[key]
			if !ok || !extendsJSON(member, value) {
				return false
			}
		}
		return object != nil
	case []any:
		list, ok := next.([]any)
		return ok && slices.EqualFunc(list, old, extendsJSON)
	default:
		return next == old
	}
}
