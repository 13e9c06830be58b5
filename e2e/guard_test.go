package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// The gates that a preview must pass.
const (
	byApproval = `autoPromotionEnabled: false`
	byAnalysis = `prePromotionAnalysis: {templates: [{templateName: smoke}]}`
)

const repairEvent = "InheritedCheckpointCleared"

// previewed is the blue-green Rollout web: three pods, of which one previews.
type previewed struct {
	*harness.Rollout
	t  *testing.T
	ns *harness.Namespace
	// release sets the image of the pod template.
	release func(image string)
}

// unguarded is the Rollout as Argo alone runs it: no policy sees it, and no Rollout starts its controller's plugin.
func unguarded(t *testing.T, gates string) (previewed, *harness.Namespace) {
	t.Helper()
	_, ns := isolated(t)
	web := installPreviewed(t, ns, gates)
	web.LiftGuardPolicy()
	return web, ns
}

func installPreviewed(t *testing.T, ns *harness.Namespace, gates string) previewed {
	t.Helper()
	smoke := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "true") }))
	t.Cleanup(smoke.Close)
	ns.Apply(harness.ServiceYAML("web-active", "web"), fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: smoke, labels: %s}
spec:
  metrics: [{name: smoke, successCondition: result == true, provider: {web: {url: %q}}}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: "web:v1"}]
  strategy:
    blueGreen: {activeService: web-active, previewReplicaCount: 1, scaleDownDelayRevisionLimit: 0, %s}
`, ns.InstanceLabels(), smoke.URL, gates))
	web := previewed{ns.Rollout("web"), t, ns, ns.Rollout("web").Release}
	web.AwaitHealthy()
	return web
}

func pastPreview(ro *rolloutsv1.Rollout) bool { return ro.Status.BlueGreen.ScaleUpPreviewCheckPoint }

// deploy updates to an image and returns its hash.
func (p previewed) deploy(image string) string {
	p.t.Helper()
	last := p.Get().Status.CurrentPodHash
	p.release(image)
	return p.Await("at "+image, func(ro *rolloutsv1.Rollout) bool { return ro.Status.CurrentPodHash != last }).Status.CurrentPodHash
}

// earn takes an image through its gates, and keeps it short of pods until lift.
func (p previewed) earn(image string) (lift func()) {
	p.t.Helper()
	lift = p.ns.LimitReady(image, 1)
	p.deploy(image)
	if automatic := p.Get().Spec.Strategy.BlueGreen.AutoPromotionEnabled; automatic != nil && !*automatic {
		p.Promote()
	}
	p.Await("past its preview", pastPreview)
	return lift
}

// hang leaves web:v3 with all its pods and no analysis, and returns its hash.
func (p previewed) hang() string {
	p.t.Helper()
	p.earn("web:v2")
	lift := p.ns.LimitReady("web:v3", 0)
	hash := p.deploy("web:v3")
	p.awaitPods(hash, "3 0")
	lift()
	p.awaitPods(hash, "3 3")
	p.Poke()
	p.expectHung()
	return hash
}

func (p previewed) expectHung() {
	p.t.Helper()
	status := p.Get().Status
	expect(p.t, "message", status.Message, "active service cutover pending")
	expect(p.t, "checkpoint", status.BlueGreen.ScaleUpPreviewCheckPoint, true)
	expect(p.t, "analysis", status.BlueGreen.PrePromotionAnalysisRunStatus, nil)
}

// awaitPods waits for a revision's wanted and available pods.
func (p previewed) awaitPods(hash, want string) {
	p.t.Helper()
	set := harness.Kind{Group: "apps", Version: "v1", Kind: "ReplicaSet"}
	p.ns.Await("the pods of "+hash, func() error {
		field := func(path string) string { return cmp.Or(p.ns.Field(set, "web-"+hash, path), "0") }
		return harness.Equal(field("{.spec.replicas}")+" "+field("{.status.availableReplicas}"), want)
	})
}

func (p previewed) active() string {
	p.t.Helper()
	return p.ns.Field(harness.Service, "web-active", "{.spec.selector.rollouts-pod-template-hash}")
}

func (p previewed) expectLive(hash string) {
	p.t.Helper()
	p.AwaitHealthy()
	expect(p.t, "active revision", p.active(), hash)
}

func (p previewed) expectAnalysedAndLive(hash string) {
	p.t.Helper()
	p.expectLive(hash)
	run := p.Get().Status.BlueGreen.PrePromotionAnalysisRunStatus
	if run == nil || run.Status != rolloutsv1.AnalysisPhaseSuccessful || !strings.Contains(run.Name, hash) {
		p.t.Errorf("revision %s went live after the analysis %+v", hash, run)
	}
}

// expectApproval checks that the revision waits at preview size, and goes live once approved.
func (p previewed) expectApproval(hash string) {
	p.t.Helper()
	paused := p.Await("paused or live", func(ro *rolloutsv1.Rollout) bool {
		return len(ro.Status.PauseConditions) > 0 || ro.Status.StableRS == hash
	})
	if p.active() == hash {
		p.t.Fatalf("revision %s went live without approval", hash)
	}
	expect(p.t, "pods in preview", paused.Status.UpdatedReplicas, 1)
	p.Promote()
	p.expectLive(hash)
}

// makeHistory leaves web:v3 stable, web:v2 within the rollback window and web:v1 outside it.
func (p previewed) makeHistory() {
	p.t.Helper()
	p.ns.Patch(harness.RolloutKind, "web", `spec: {rollbackWindow: {revisions: 1}}`)
	for _, image := range []string{"web:v2", "web:v3"} {
		// The controller orders revisions by the second in which each was made.
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
		p.expectApproval(p.deploy(image))
	}
}

func (p previewed) watch(flags ...string) harness.Guard {
	p.t.Helper()
	guard := p.ns.StartGuard(append(flags, "-n", p.ns.Name)...)
	guard.AwaitLine("Watching")
	return guard
}

func (p previewed) repairLine(verb, hash string) string {
	return fmt.Sprintf("Rollout %s/web: %s the checkpoint that revision %s inherited", p.ns.Name, verb, hash)
}

func (p previewed) expectEnd(end func() (int, []string), want ...string) {
	p.t.Helper()
	code, lines := end()
	expect(p.t, "exit code", code, 0)
	expect(p.t, "output", lines, want)
}

func TestGuardOnceFreesAHungRollout(t *testing.T) {
	web, ns := unguarded(t, byAnalysis)
	v3 := web.hang()

	web.expectEnd(ns.StartGuard("-n", ns.Name, "--once", "--dry-run").AwaitEnd, web.repairLine("would clear", v3))
	expectNoWrites(t, ns.Writes().ByPlugin())
	web.expectHung()

	web.expectEnd(ns.StartGuard("-n", ns.Name, "--once").AwaitEnd, web.repairLine("cleared", v3))
	expect(t, "events at exit", len(web.Events(repairEvent)), 1)
	web.expectAnalysedAndLive(v3)
	web.expectEnd(ns.StartGuard("-n", ns.Name, "--once").AwaitEnd,
		"No Rollout in namespace "+ns.Name+" is stuck on an inherited checkpoint")
}

// Not parallel: this guard would cure the other tests' Rollouts.
func TestGuardAsDeployedFreesARolloutThatHungBeforeItStarted(t *testing.T) {
	ns := cluster.StartController(t, harness.ControllerOptions{}).Namespace(t)
	web := installPreviewed(t, ns, byAnalysis)
	web.LiftGuardPolicy()
	v3 := web.hang()

	pod := ns.DeployedGuard()
	expect(t, "account", pod.ServiceAccountName, "argo-rollouts")
	expect(t, "command", pod.Containers[0].Args[0], "guard")
	guard := ns.StartGuard(pod.Containers[0].Args[1:]...)
	guard.AwaitLine("Watching the Rollouts in the cluster")
	web.AwaitEvent(repairEvent, v3)
	web.expectAnalysedAndLive(v3)
	code, _ := guard.Terminate()
	expect(t, "exit code", code, 0)
}

func TestGuardThatOnlyReportsSeesARevisionGoLiveUnapproved(t *testing.T) {
	web, ns := unguarded(t, byApproval)
	guard := web.watch("--dry-run")
	web.earn("web:v2")
	lift := ns.LimitReady("web:v3", 0)
	v3 := web.deploy("web:v3")
	guard.AwaitLine("would clear")
	web.Poke()
	lift()

	web.expectLive(v3)
	web.expectEnd(guard.Terminate, "Watching the Rollouts in namespace "+ns.Name, web.repairLine("would clear", v3))
	expectNoWrites(t, ns.Writes().ByPlugin())
}

func TestGuardWithNamespacedRightsKeepsTheApproval(t *testing.T) {
	web, ns := unguarded(t, byApproval)
	code, lines := ns.StartNamespacedGuard("-A").AwaitEnd()
	if text := strings.Join(lines, "\n"); code != 1 || !strings.Contains(text, "forbidden") || !strings.Contains(text, "give -n") {
		t.Errorf("-A with rights in one namespace: exit code %d, and %s", code, text)
	}

	ns.StartNamespacedGuard().AwaitLine("Watching", ns.Name)
	web.earn("web:v2")
	lift := ns.LimitReady("web:v3", 0)
	v3 := web.deploy("web:v3")
	web.AwaitEvent(repairEvent, v3)
	web.awaitPods(v3, "1 0")
	lift()
	web.expectApproval(v3)
	expect(t, "events", len(web.Events(repairEvent)), 1)
}

func TestGuardLeavesOrdinaryUpdatesAlone(t *testing.T) {
	for name, gates := range map[string]string{"approval": byApproval, "analysis": byAnalysis} {
		t.Run(name, func(t *testing.T) {
			web, ns := unguarded(t, gates)
			guard := web.watch()

			lift := web.earn("web:v2")
			v2 := web.Get().Status.CurrentPodHash
			ns.Patch(harness.RolloutKind, "web", `spec: {replicas: 5}`)
			web.awaitPods(v2, "5 1")
			web.Abort()
			web.AwaitAborted()
			web.Retry()
			web.Await("retried", func(ro *rolloutsv1.Rollout) bool { return ro.Status.AbortedAt == nil })
			lift()
			web.expectLive(v2)

			web.earn("web:v3")
			web.expectLive(web.deploy("web:v2"))
			expectNoWrites(t, ns.Writes().ByPlugin())

			// The same guard does act on the fault.
			web.earn("web:v4")
			ns.LimitReady("web:v5", 0)
			v5 := web.deploy("web:v5")
			web.AwaitEvent(repairEvent, v5)
			web.expectEnd(guard.Terminate, "Watching the Rollouts in namespace "+ns.Name, web.repairLine("cleared", v5))
			expect(t, "writes", len(ns.Writes().ByPlugin().To("rollouts/status").Stored()), 1)
		})
	}
}

func TestGuardSparesARevisionThatTheActiveServiceSelects(t *testing.T) {
	controller, ns := isolated(t)
	web := installPreviewed(t, ns, byAnalysis)
	web.LiftGuardPolicy()
	v3 := web.hang()
	// The controller writes the Service first, and could end before it writes the status.
	controller.Kill()
	ns.Patch(harness.Service, "web-active", fmt.Sprintf(`spec: {selector: {rollouts-pod-template-hash: %q}}`, v3))

	web.expectEnd(ns.StartGuard("-n", ns.Name, "--once").AwaitEnd,
		"No Rollout in namespace "+ns.Name+" is stuck on an inherited checkpoint")
	web.expectHung()
}

func TestGuardLeavesTheCheckpointToARollbackWithinTheWindowOnly(t *testing.T) {
	web, ns := unguarded(t, byApproval)
	web.makeHistory()
	guard := web.watch()

	web.earn("web:v4")
	ns.LimitReady("web:v1", 0)
	v1 := web.deploy("web:v1")
	web.AwaitEvent(repairEvent, v1)
	web.awaitPods(v1, "1 0")
	ns.LimitReady("web:v1", 1)
	web.Promote()
	web.Await("past its preview", pastPreview)

	lift := ns.LimitReady("web:v2", 0)
	v2 := web.deploy("web:v2")
	web.awaitPods(v2, "3 0")
	web.Poke()
	lift()
	web.expectLive(v2)
	web.expectEnd(guard.Terminate, "Watching the Rollouts in namespace "+ns.Name, web.repairLine("cleared", v1))

	// Without a checkpoint, such a rollback stays at the preview's size, and does not pause either.
	ns.LimitReady("web:v1", 3)
	web.deploy("web:v1")
	web.awaitPods(v1, "1 1")
	web.Poke()
	expect(t, "pauses", len(web.Get().Status.PauseConditions), 0)
	expect(t, "active revision", web.active(), v2)
	web.PromoteFull()
	web.expectLive(v1)
}
