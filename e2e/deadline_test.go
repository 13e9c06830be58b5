package e2e

import (
	"fmt"
	"strings"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// installRefused installs a Rollout whose every increase is refused, as the canary's backendRef has a wrong port.
func installRefused(ns *harness.Namespace, abort bool) *harness.Rollout {
	web := installOnGateway(ns, harness.App{Plugin: gatewayBlock, Steps: onePause},
		strings.Replace(webHTTPRoute, `"web-canary","port":80`, `"web-canary","port":81`, 1))
	ns.Patch(harness.RolloutKind, "web", fmt.Sprintf(`spec: {progressDeadlineSeconds: 4, progressDeadlineAbort: %t}`, abort))
	return web
}

func TestEachRefusedRevisionIsAbortedAtItsDeadline(t *testing.T) {
	ns := parallel(t)
	web := installRefused(ns, true)
	for _, image := range []string{"web:v2", "web:v3"} {
		before := web.Get().Status.CurrentPodHash
		web.Release(image)
		web.Await("aborted", func(ro *rolloutsv1.Rollout) bool { return ro.Status.Abort && ro.Status.CurrentPodHash != before })
		web.AwaitAborted()
		ns.ExpectSplit(webRule, canaryAt(0))
	}
	if reconciles := len(ns.Log("Started syncing rollout")); reconciles > 300 {
		t.Errorf("the controller spins: it made %d reconciles", reconciles)
	}
}

func TestARefusedUpdateIsDegradedAtItsDeadlineAndGoesOnOnceCorrected(t *testing.T) {
	ns := parallel(t)
	web := installRefused(ns, false)
	web.Release("web:v2")
	web.Await("degraded", func(ro *rolloutsv1.Rollout) bool {
		return ro.Status.Phase == rolloutsv1.RolloutPhaseDegraded && strings.Contains(ro.Status.Message, "ProgressDeadlineExceeded")
	})
	ns.ExpectSplit(webRule, canaryAt(0))

	ns.Apply(webHTTPRoute)
	web.AwaitPaused(1)
	ns.ExpectSplit(webRule, canaryAt(20))
}
