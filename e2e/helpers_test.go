package e2e

import (
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// twoPauses pauses at step 1 with weight 20, and at step 3 with weight 60.
const twoPauses = `[{setWeight: 20}, {pause: {}}, {setWeight: 60}, {pause: {}}]`

// parallel runs the test beside the others, in a namespace of the shared controller.
func parallel(t *testing.T) *harness.Namespace {
	t.Helper()
	t.Parallel()
	return cluster.Namespace(t)
}

// isolated is parallel with a controller of its own, for a test that ties up workers or stops a process.
func isolated(t *testing.T, pluginArgs ...string) (*harness.Controller, *harness.Namespace) {
	t.Helper()
	t.Parallel()
	controller := cluster.StartController(t,
		harness.ControllerOptions{Flags: []string{"--qps=1000", "--burst=2000"}, PluginArgs: pluginArgs})
	return controller, controller.Namespace(t)
}

// canaryAt is the split between the two Services of the App web.
func canaryAt(weight int) harness.Split {
	return harness.Split{"web-stable": 100 - weight, "web-canary": weight}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if err := harness.Equal(got, want); err != nil {
		t.Errorf("%s: %v", what, err)
	}
}

func expectNoWrites(t *testing.T, writes harness.Writes) {
	t.Helper()
	if len(writes) > 0 {
		t.Errorf("want no writes, got %v", writes)
	}
}

// expectIdle checks that reconciles with nothing to do write nothing, and that the audit log would have shown it.
func expectIdle(t *testing.T, ns *harness.Namespace, ro *harness.Rollout) {
	t.Helper()
	ro.Poke()
	if len(ns.Writes().ByPlugin().Routed()) == 0 {
		t.Fatal("the audit log shows no write by the plugin at all")
	}
	// The status follows in the background, so a write for an earlier change may still arrive. It must not go on.
	ns.Await("reconciles with no write of the status", func() error {
		writes := ns.WritesDuring(func() {
			for range 3 {
				ro.Poke()
			}
		})
		expectNoWrites(t, writes.Routed())
		return harness.Equal(len(writes.ByPlugin().To("rollouts", "rollouts/status")), 0)
	})
}
