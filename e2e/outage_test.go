package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

func TestAnAbortGetsThroughAfterAnOutageOfTheAPIServerAndAfterARestoreOfEtcd(t *testing.T) {
	t.Parallel()
	own := cluster.StartClusterWithoutGatewayAPI(t)
	controller := own.StartController(t, harness.ControllerOptions{})
	ns := controller.Namespace(t)
	web := midCanary(ns)
	defer controller.Freeze()()
	// The fake load balancer controller has client-go's back-off, so it is not asked.
	routes := viaAll(anyRequest)[1:]
	abort := func() {
		begun := time.Now()
		web.Abort()
		awaitSplits(ns, routes, only("web-stable"))
		t.Logf("the abort took %s", time.Since(begun))
		expect(t, "the abort took under 5 s", time.Since(begun) < 5*time.Second, true)
	}

	restore := own.Outage(t, 20*time.Second)
	abort()
	for i := range 100 { // The versions after the restore stay lower.
		ns.Patch(harness.RolloutKind, "web", fmt.Sprintf(`metadata: {labels: {edit: "%d"}}`, i))
	}
	restore()
	ns.Patch(harness.Ingress, harness.CanaryIngress("web", "office"),
		`{"metadata": {"annotations": {"nginx.ingress.kubernetes.io/canary-weight": "77"}}}`)
	awaitSplits(ns, routes, canaryAt(20))
	abort()
	for _, line := range controller.Log("[WARN]", "lanekeeper") {
		if strings.Contains(line, "forbidden") || strings.Contains(line, "may not") {
			t.Errorf("the plugin warns of a right: %s", line)
		}
	}
}
