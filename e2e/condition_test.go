package e2e

import (
	"fmt"
	"strings"
	"testing"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// awaitCondition waits until the TrafficRouted condition, as "Status/Reason: message", begins with a text.
func awaitCondition(ns *harness.Namespace, rollout, want string) {
	ns.Await("the condition of "+rollout+" to be "+want, func() error {
		got := ns.Field(harness.RolloutKind, rollout,
			`{range .status.conditions[?(@.type=="TrafficRouted")]}{.status}/{.reason}: {.message}{end}`)
		if !strings.HasPrefix(got, want) {
			return fmt.Errorf("it is %q", got)
		}
		return nil
	})
}

// From v1.11 the status has a duration, which the plugin's Go types lack.
func TestThePluginsStatusPatchesKeepFieldsThatItDoesNotKnow(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{Plugin: nginxBlock + "settle: 5m", Steps: twoPauses}, officeIngress)
	versions := ns.History(harness.RolloutKind, "web")
	web.Release("web:v2")
	awaitCondition(ns, "web", "Unknown/Verifying")
	for _, version := range versions() {
		expect(t, "has status.duration", strings.Contains(version, `"rolloutStartedAt":`), !cluster.ControllerBefore("v1.11"))
	}
}

func TestTheConditionFollowsVerificationAndAnAbort(t *testing.T) {
	ns := parallel(t)
	web := ns.Install(harness.App{Plugin: nginxBlock + "settle: 1s", Steps: twoPauses}, officeIngress)
	web.Release("web:v2")
	web.AwaitPaused(1)
	// Nothing has answered, so nothing is verified. If settle passed within one slow reconcile, there was nothing to say.
	ns.Await("the condition to be Routed, or absent", func() error {
		reason := ns.Field(harness.RolloutKind, "web", `{.status.conditions[?(@.type=="TrafficRouted")].reason}`)
		return harness.Equal(strings.TrimPrefix(reason, "Routed"), "")
	})

	web.Configure("settle: 5m")
	web.Promote()
	ns.AwaitSplit(harness.NGINX("web", "office"), canaryAt(60))
	awaitCondition(ns, "web", "Unknown/Verifying")

	web.Abort()
	web.AwaitAborted()
	awaitCondition(ns, "web", "True/Routed")
}

func TestTheConditionReturnsToRoutedAfterARestart(t *testing.T) {
	controller, ns := isolated(t)
	other := ns.Install(harness.App{Name: "other", Plugin: "nginx: {stableIngress: other}"},
		harness.NGINXIngressYAML("other", "other-stable"))
	web := ns.Install(harness.App{Plugin: nginxBlock, Steps: twoPauses}, officeIngress)
	web.Release("web:v2")
	web.AwaitPaused(1)

	// The other Rollout starts the plugin again, and the repair shows that it has requeued web.
	web.Poke()
	controller.KillPlugin()
	ns.Delete(harness.Ingress, officeCanary)
	other.Poke()
	ns.AwaitSplit(harness.NGINX("web", "office"), canaryAt(20))
	awaitCondition(ns, "web", "True/Routed")
}

func TestTheStatusShowsAVerifiedWeightAndNoUnverifiedOneAfterPromotion(t *testing.T) {
	t.Parallel()
	for name, block := range map[string]string{"a Gateway": gatewayBlock, "AWS": albBlock} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web := ns.Install(harness.App{Plugin: block, Steps: onePause}, publicIngress, harness.GatewayYAML, webHTTPRoute)
			web.Release("web:v2")
			web.AwaitPaused(1)
			web.Poke()
			web.Await("verified", func(ro *rolloutsv1.Rollout) bool { return ptr.Deref(ro.Status.Canary.Weights.Verified, false) })

			web.Promote()
			awaitPromoted(web)
			web.Await("not unverified", func(ro *rolloutsv1.Rollout) bool { return ptr.Deref(ro.Status.Canary.Weights.Verified, true) })
		})
	}
}
