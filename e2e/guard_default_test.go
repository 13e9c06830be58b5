package e2e

import (
	"fmt"
	"testing"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// policyLapse is how long the admission policy waits for a guard. Its clock counts whole seconds.
const policyLapse = 29 * time.Second

// startPlugin installs a canary Rollout, since the controller starts no plugin for a blue-green one.
func startPlugin(ns *harness.Namespace) {
	ns.Install(harness.App{Name: "other", Replicas: 1, Plugin: `nginx: {stableIngress: other}`},
		harness.NGINXIngressYAML("other", "other-stable"))
}

func awaitLog(ns *harness.Namespace, log func(...string) []string, text string) {
	ns.Await("the log to say "+text, func() error { return harness.Equal(len(log(text)) > 0, true) })
}

// guarded is the Rollout in the default install, whose plugin has no flags.
func guarded(t *testing.T, gates string) (previewed, *harness.Controller) {
	t.Helper()
	controller, ns := isolated(t)
	startPlugin(ns)
	awaitLog(ns, controller.Log, "guard is watching")
	return installPreviewed(t, ns, gates), controller
}

const policyRefusal = "ValidatingAdmissionPolicy 'lanekeeper-guard'"

// deployAtOnce is deploy for a revision that must not wait for the policy to lapse.
func (p previewed) deployAtOnce(image string) string {
	p.t.Helper()
	start := time.Now()
	hash := p.deploy(image)
	if took := time.Since(start); took >= policyLapse {
		p.t.Errorf("%s was held for %s", image, took)
	}
	return hash
}

// byWorkloadRef moves the pod template to a Deployment.
func (p previewed) byWorkloadRef() previewed {
	p.t.Helper()
	p.release = func(image string) {
		p.ns.Apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: %q}]
`, image))
	}
	p.release("web:v0")
	last := p.Get().Status.CurrentPodHash
	p.ns.Patch(harness.RolloutKind, "web", `spec: {template: null, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}`)
	moved := p.Await("at web:v0", func(ro *rolloutsv1.Rollout) bool { return ro.Status.CurrentPodHash != last })
	p.expectApproval(moved.Status.CurrentPodHash)
	return p
}

func TestByDefaultNoBlueGreenRevisionGoesLiveWithoutApproval(t *testing.T) {
	for _, source := range []string{"template", "workloadRef"} {
		t.Run(source, func(t *testing.T) {
			web, controller := guarded(t, byApproval)
			if source == "workloadRef" {
				web = web.byWorkloadRef()
			}

			// A guard that is late would lose its race, were it not for the policy.
			web.earn("web:v2")
			v2 := web.Get().Status.CurrentPodHash
			thaw := controller.FreezePlugin()
			web.release("web:v3")
			awaitLog(web.ns, web.ns.Log, policyRefusal)
			thaw()
			v3 := web.Await("at web:v3", func(ro *rolloutsv1.Rollout) bool { return ro.Status.CurrentPodHash != v2 }).Status.CurrentPodHash
			web.AwaitEvent(repairEvent, v3)
			web.expectApproval(v3)

			const trials = 8
			for trial := range trials {
				web.earn(fmt.Sprintf("web:approved%d", trial))
				web.expectApproval(web.deployAtOnce(fmt.Sprintf("web:next%d", trial)))
			}
			expect(t, "repairs", len(web.Events(repairEvent)), trials+1)
		})
	}
}

func TestByDefaultNoBlueGreenRevisionSkipsItsAnalysis(t *testing.T) {
	web, _ := guarded(t, byAnalysis)
	web.earn("web:v2")
	web.expectAnalysedAndLive(web.deployAtOnce("web:v3"))
}

func TestThePolicyHoldsNoReturnToTheStableOrActiveRevisionAndNoRolloutWithoutAGate(t *testing.T) {
	_, ns := isolated(t) // No guard runs, so only the policy decides.
	web := installPreviewed(t, ns, byApproval)
	web.earn("web:v2")
	web.expectLive(web.deploy("web:v1"))

	// An analysis that does not end keeps web:v3 active and not stable.
	ns.Apply(`
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: endless}
spec:
  metrics: [{name: endless, initialDelay: 1h, provider: {web: {url: "http://127.0.0.1"}}}]`)
	ns.Patch(harness.RolloutKind, "web", `spec: {strategy: {blueGreen: {postPromotionAnalysis: {templates: [{templateName: endless}]}}}}`)
	v3 := web.deploy("web:v3")
	web.Promote()
	web.Await("active", func(ro *rolloutsv1.Rollout) bool { return ro.Status.BlueGreen.ActiveSelector == v3 })

	// With no gate to skip, web:v4 inherits the checkpoint at once.
	ns.Patch(harness.RolloutKind, "web", `spec: {strategy: {blueGreen: {autoPromotionEnabled: true}}}`)
	ns.LimitReady("web:v4", 1)
	web.awaitPods(web.deploy("web:v4"), "3 1")
	expect(t, "checkpoint", pastPreview(web.Get()), true)

	ns.Patch(harness.RolloutKind, "web", `spec: {strategy: {blueGreen: {autoPromotionEnabled: false}}}`)
	expect(t, "revision", web.deploy("web:v3"), v3)
	web.awaitPods(v3, "3 3")
	expect(t, "active revision", web.active(), v3)
	expect(t, "refusals", len(ns.Log(policyRefusal)), 0)
}

func TestByDefaultARollbackToAnOlderRevisionIsNotHeld(t *testing.T) {
	web, controller := guarded(t, byApproval)
	web.makeHistory()

	// Within the window it keeps the checkpoint, without which it would stall.
	web.earn("web:v4")
	v4 := web.Get().Status.CurrentPodHash
	thaw, start := controller.FreezePlugin(), time.Now()
	web.release("web:v2")
	awaitLog(web.ns, web.ns.Log, policyRefusal)
	thaw()
	web.expectLive(web.Await("at web:v2", func(ro *rolloutsv1.Rollout) bool { return ro.Status.CurrentPodHash != v4 }).Status.CurrentPodHash)
	expect(t, "the rollback waited for the policy to lapse", time.Since(start) >= policyLapse, false)
	expect(t, "repairs", len(web.Events(repairEvent)), 0)

	// Without a window it is previewed like any revision.
	web.ns.Patch(harness.RolloutKind, "web", `spec: {rollbackWindow: null}`)
	web.earn("web:v5")
	web.expectApproval(web.deployAtOnce("web:v1"))
}

func TestWhereNoGuardRunsThePolicyLapses(t *testing.T) {
	for name, c := range map[string]struct {
		flags []string
		setUp func(*harness.Controller, *harness.Namespace)
	}{
		"no Rollout starts the plugin": {setUp: func(*harness.Controller, *harness.Namespace) {}},
		"the flag turns it off": {
			flags: []string{"--blue-green-guard=false"},
			setUp: func(_ *harness.Controller, ns *harness.Namespace) { startPlugin(ns) },
		},
		"the plugin hangs": {setUp: func(controller *harness.Controller, ns *harness.Namespace) {
			startPlugin(ns)
			controller.FreezePlugin()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			controller, ns := isolated(t, c.flags...)
			c.setUp(controller, ns)
			web := installPreviewed(t, ns, byApproval)
			web.earn("web:v2")
			v2, start := web.Get().Status.CurrentPodHash, time.Now()
			web.release("web:v3")
			// Other people's writes do not renew the wait.
			ns.Await("the policy to lapse", func() error {
				ns.Patch(harness.RolloutKind, "web", fmt.Sprintf(`metadata: {labels: {tick: "%d"}}`, time.Since(start)/(5*time.Second)))
				return harness.Equal(web.Get().Status.CurrentPodHash != v2, true)
			})
			expect(t, "it waited for a guard", time.Since(start) >= policyLapse, true)
			web.expectLive(web.Get().Status.CurrentPodHash)
			expect(t, "repairs", len(web.Events(repairEvent)), 0)
		})
	}
}

func TestThePluginsGuardLeavesAnotherInstancesRolloutsAlone(t *testing.T) {
	theirs, _ := unguarded(t, byAnalysis)
	theirs.hang()

	// Both a plugin with an instance id and the shared one, which has none, now list and repair their own.
	own := cluster.StartController(t, harness.ControllerOptions{})
	for _, ns := range []*harness.Namespace{own.Namespace(t), cluster.Namespace(t)} {
		startPlugin(ns)
		ours := installPreviewed(t, ns, byAnalysis)
		ours.earn("web:v2")
		theirs.Poke()
		ours.AwaitEvent(repairEvent, ours.deploy("web:v3"))
	}
	theirs.expectHung()
	expectNoWrites(t, theirs.ns.Writes().ByPlugin())
}

func TestANamespacedInstallWithoutThePolicyGuardsItsNamespace(t *testing.T) {
	t.Parallel()
	_, ns := cluster.StartNamespacedController(t)
	web := installPreviewed(t, ns, byAnalysis)
	web.LiftGuardPolicy()
	v3 := web.hang()

	startPlugin(ns)
	web.AwaitEvent(repairEvent, v3)
	web.expectAnalysedAndLive(v3)
}

func TestTheGuardOfANamespacedControllerStaysInItsNamespaceWhateverItsRights(t *testing.T) {
	t.Parallel()
	controller, ns := cluster.StartNamespacedController(t)
	ns.Apply(fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules: [{apiGroups: [argoproj.io], resources: [rollouts], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: %[1]s}]`, ns.Name))
	startPlugin(ns)
	awaitLog(ns, controller.Log, "guard is watching")
	expect(t, "watches of its namespace alone", len(controller.Log("guard is watching", "namespace="+ns.Name)), 1)
}
