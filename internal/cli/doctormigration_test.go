package cli

import (
	"strings"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/enginetest"
)

func TestDoctorSaysWhichRolloutsCanMoveAndWhatTheOthersNeed(t *testing.T) {
	migration := []string{"doctor", "--migration", "-A"}
	inCluster(t, func(t *testing.T, c *enginetest.Cluster) {
		c.Stop()
		for _, name := range []string{"web", "cart", "done"} {
			c.Put(enginetest.Ingress(name, name))
			c.AddRollout(name, "alb: {ingress: "+name+"}")
			c.Patch("rollouts/"+name, "status: {currentPodHash: old, currentStepIndex: 4}")
		}
		for _, name := range []string{"web", "cart"} {
			c.Patch("rollouts/"+name, "spec: {strategy: {canary: {trafficRouting: {plugins: null, alb: {ingress: "+name+", servicePort: 80}}}}}")
		}
		c.Put("{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: plain}, spec: {strategy: {canary: {}}}}")
		register(c)
		c.Patch("rollouts/cart", `status: {observedGeneration: "2"}`)
		c.ClearRequests()
		expectRun(t, 0, migration, "shop/cart can move now\nRollout shop/web can move now\n",
			"Can move now: 2. Not yet: 0. Moved already: 1. No router to move: 1.")
		if writes := strings.Join(c.Requests(anyWrite), ""); strings.Contains(writes, "rollouts") || strings.Contains(writes, "ingresses") {
			t.Errorf("it sent %s", writes)
		}

		for _, change := range []struct{ patch, undo, want string }{
			{"status: {currentPodHash: new}", "status: {currentPodHash: old}", "it is in an update\n.*wait until it is promoted"},
			{"status: {abort: true}", "status: {abort: false}", "its update is aborted"},
			{"status: {replicas: 12, updatedReplicas: 10}", "status: {replicas: 10}", `old ReplicaSets still have pods \(2\)`},
			{
				"spec: {strategy: {canary: {trafficRouting: {alb: {ingress: gone}}}}}",
				"spec: {strategy: {canary: {trafficRouting: {alb: {ingress: cart}}}}}", "Ingress shop/gone: not found",
			},
		} {
			c.Patch("rollouts/cart", change.patch)
			expectRun(t, 1, migration, "shop/web can move now\nRollout shop/cart cannot move yet\n(.*\n)* +fault .*"+change.want)
			c.Patch("rollouts/cart", change.undo)
		}

		putDeployment(c, 0, "")
		expectRun(t, 1, migration, "^Installation\n +fault +controller ", "Can move now: 0. Not yet: 2.")
		putDeployment(c, 1, "args: [--aws-verify-target-group]")
		expectRun(t, 0, migration)
		register(c, "--aws-verify-target-group=false")
		expectRun(t, 1, append(migration, "-o", "json"), `"migration": "blocked"`, "take --aws-verify-target-group=false out")
		register(c, "--aws-verify-target-group")
		expectRun(t, 0, migration)
		c.Put("{apiVersion: v1, kind: ConfigMap, metadata: {name: argo-rollouts-config, namespace: argo-rollouts}}")
		expectRun(t, 1, migration, "no argo-rollouts-config ConfigMap registers lanekeeper/router", "Not yet: 2")
	})
}
