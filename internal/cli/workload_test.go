package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestAWorkloadRefsPodsAreChecked(t *testing.T) {
	example, err := os.ReadFile("../../examples/istio.yaml")
	if err != nil {
		t.Fatal(err)
	}
	rollout := regexp.MustCompile(`(?m)^  template:\n(    .*\n)+`).
		ReplaceAllString(string(example), "  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}\n")
	with := func(app string) string {
		return rollout + "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, " +
			"spec: {template: {metadata: {labels: {app: " + app + "}}}}}\n"
	}
	if report, _ := lintJSON(t, with("web"), "-f", "-"); len(report.Findings) > 0 {
		t.Errorf("the right labels gave %+v", report.Findings)
	}
	expectFinding(t, rollout, "warning [missing-object] Deployment", "workloadRef")
	expectFinding(t, with("shop"), "error [invalid-rollout] .*app=web", "selector")
	rollout = edited(t, rollout, "matchLabels:\n      app: web", "matchLabels:\n      app: shop")
	expectFinding(t, with("shop"), "error [istio-subset-selects-no-pod] app=web", "apiVersion")
	if _, errs, err := lanekeeper(t, with("shop"), "plan", "-f", "-"); err == nil || !strings.Contains(errs, "app=web") {
		t.Errorf("plan gave %v:\n%s", err, errs)
	}
}
