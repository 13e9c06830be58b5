package e2e

import (
	"fmt"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/rig"
)

func primarySecret(kubeconfig string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: istio-primary, labels: {istio.argoproj.io/primary-cluster: "true"}}
stringData: {primary: %q}`, kubeconfig)
}

func TestIstioFollowsThePrimaryClusterSecretOfTheControllersNamespaceOnly(t *testing.T) {
	t.Parallel()
	controller := cluster.StartController(t, rig.ControllerOptions{})
	local := controller.Namespace(t)
	primary, kubeconfig := local.InSecondCluster()
	main := anyRequest.ViaIstio("web")
	primary.ApplyExample("istio.yaml")

	// Whoever may write a Secret in some namespace must not be able to redirect everyone's routing.
	local.Apply(primarySecret(kubeconfig))
	web := installExample(local, "istio.yaml")
	web.Release("web:v2")
	web.AwaitPaused(1)
	local.ExpectSplit(main, rig.Split{"stable": 80, "canary": 20})
	expectNoWrites(t, primary.Writes())

	localWrites := local.WritesDuring(func() {
		local.ControllerHome().Apply(primarySecret("clusters: ["))
		controller.KillPlugin() // A new plugin reads the Secret at once.
		web.Poke()
		t.Log(web.AwaitEvent("TrafficRoutingError", "Secret", "istio-primary").Message)
		expectNoWrites(t, primary.Writes())

		local.ControllerHome().Apply(primarySecret(kubeconfig))
		web.Promote()
		web.AwaitPaused(3)
		primary.ExpectSplit(main, rig.Split{"stable": 40, "canary": 60})
		status := web.Get().Status
		expect(t, "hashes in the primary cluster", primary.Field(rig.DestinationRule, "web", "{.spec.subsets[*].labels.rollouts-pod-template-hash}"),
			status.StableRS+" "+status.CurrentPodHash)

		web.Abort()
		web.AwaitAborted()
		primary.ExpectSplit(main, only("stable"))
	})
	expectNoWrites(t, localWrites.Routed())
}
