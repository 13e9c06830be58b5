package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const (
	analysisHoldLimit = 5 * time.Second

	albArgs = `args: [{name: load-balancer, valueFrom: {fieldRef: {fieldPath: status.alb.loadBalancer.fullName}}},
  {name: target-group, valueFrom: {fieldRef: {fieldPath: "status.albs[0].canaryTargetGroup.fullName"}}}]`
	analysisStep   = `{analysis: {templates: [{templateName: error-rate}], ` + albArgs + `}}`
	experimentStep = `{experiment: {templates: [{name: trial, specRef: canary}],
  analyses: [{name: errors, templateName: error-rate, requiredForCompletion: true, ` + albArgs + `}]}}`
)

// rarelyRefreshing is a controller whose plugin's timer never helps.
func rarelyRefreshing(t *testing.T, args ...string) *harness.Controller {
	return cluster.StartController(t, harness.ControllerOptions{PluginArgs: append(args, "--alb-refresh-interval=1000h")})
}

func TestAnalysisMeasuresARecreatedTargetGroup(t *testing.T) {
	t.Parallel()
	controller := rarelyRefreshing(t)

	t.Run("a running AnalysisRun", func(t *testing.T) {
		t.Parallel()
		ns := controller.Namespace(t)
		web := installCloudWatch(ns, `{op: replace, path: /spec/metrics/0/interval, value: 1h}`)
		web.Release("web:v2")
		web.AwaitPaused(1)
		run, old := awaitMeasurements(ns, 1), canaryDimension(ns)

		recreateTargetGroups(ns, "web")
		ns.AwaitAnalysis("has the new name", func(run *rolloutsv1.AnalysisRun) bool {
			return slices.ContainsFunc(run.Spec.Args, func(arg rolloutsv1.Argument) bool {
				return "targetgroup/"+*arg.Value == canaryDimension(ns)
			})
		})
		ns.Patch(harness.AnalysisRun, run.Name, `[{op: replace, path: /spec/metrics/0/interval, value: 1s}]`)
		later := awaitMeasurements(ns, 2)
		expect(t, "AnalysisRun", later.UID, run.UID)
		expect(t, "inconclusive measurements", later.Status.MetricResults[0].Inconclusive, 0)
		expect(t, "target groups measured", ns.LoadBalancer("web").Measured(), []string{old, canaryDimension(ns)})
	})

	for name, step := range map[string]string{"a new AnalysisRun": analysisStep, "a new Experiment": experimentStep} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := controller.Namespace(t)
			web := pausedBefore(ns, step)
			outdateStatus(ns)
			web.SkipPause()
			web.AwaitRoutingError("holding")
			expectFreshAnalysis(t, ns, web)
		})
	}

	t.Run("but waits for a silent AWS only until the limit", func(t *testing.T) {
		t.Parallel()
		ns := controller.Namespace(t)
		web := pausedBefore(ns, analysisStep)
		ns.LoadBalancer("web").Set(fakeaws.Behaviour{Latency: time.Hour})
		start := time.Now()
		web.SkipPause()
		expectLimit(t, web, start.Add(analysisHoldLimit))
		web.AwaitPaused(3)
	})
}

func TestAfterARestartAnAnalysisStartsFreshAndItsHoldKeepsItsLimit(t *testing.T) {
	t.Parallel()
	controller := rarelyRefreshing(t)
	ns, down := controller.Namespace(t), controller.Namespace(t)
	web, held := pausedBefore(ns, analysisStep), pausedBefore(down, analysisStep)

	down.LoadBalancer("web").Set(fakeaws.Behaviour{Down: true})
	held.SkipPause()
	held.AwaitRoutingError("holding")
	held.Await("showing its hold, or past it on a slow machine", func(ro *rolloutsv1.Rollout) bool {
		return *ro.Status.CurrentStepIndex > 2 ||
			slices.ContainsFunc(ro.Status.Conditions, func(c rolloutsv1.RolloutCondition) bool { return c.Reason == "AwaitingMetadata" })
	})
	limit := time.Now().Add(analysisHoldLimit)
	controller.Kill()
	before := heldReconciles(down)

	outdateStatus(ns)
	web.SkipPause()
	time.Sleep(time.Until(limit))
	controller.Start()
	expectFreshAnalysis(t, ns, web)
	held.AwaitPaused(3)
	expect(t, "held reconciles after the limit", heldReconciles(down)-before, 0)
}

func TestAFailedAnalysisAbortsAtFullWeightWhileAWSIsDown(t *testing.T) {
	ns := parallel(t)
	web := installCloudWatch(ns, `{op: replace, path: /spec/metrics/0/interval, value: 1s}`)
	ns.Patch(harness.RolloutKind, web.Name, `spec: {strategy: {canary: {steps: `+onePause+`}}}`)
	web.Release("web:v2")
	web.AwaitPaused(1)
	awaitMeasurements(ns, 1)
	stable, lb := web.Get().Status.StableRS, ns.LoadBalancer("web")

	lb.Set(fakeaws.Behaviour{Down: true})
	web.Promote()
	ns.AwaitSplit(webAction, canaryAt(100))
	lb.SetMetric("HTTPCode_Target_5XX_Count", 2)
	web.AwaitAborted()
	ns.AwaitSplit(webAction, canaryAt(0))
	expect(t, "stable revision", web.Get().Status.StableRS, stable)
	ns.AwaitAnalysis("has failed", func(run *rolloutsv1.AnalysisRun) bool { return run.Status.Phase == rolloutsv1.AnalysisPhaseFailed })
}

// installCloudWatch installs the example with no initial delay, and with one more JSON patch operation on its template.
func installCloudWatch(ns *harness.Namespace, operation string) *harness.Rollout {
	web := installExample(ns, "cloudwatch.yaml")
	ns.Patch(harness.AnalysisTemplate, "error-rate", `[{op: remove, path: /spec/metrics/0/initialDelay}, `+operation+`]`)
	awaitALBStatus(ns, web, "web")
	return web
}

// pausedBefore pauses an update before step 2, which measures once.
func pausedBefore(ns *harness.Namespace, step string) *harness.Rollout {
	web := installCloudWatch(ns, `{op: add, path: /spec/metrics/0/count, value: 1}, {op: remove, path: /spec/metrics/0/inconclusiveLimit}`)
	ns.Patch(harness.RolloutKind, web.Name,
		`spec: {strategy: {canary: {analysis: null, steps: [{setWeight: 20}, {pause: {}}, `+step+`, {pause: {}}]}}}`)
	web.Release("web:v2")
	web.AwaitPaused(1)
	return web
}

// outdateStatus re-creates the target groups, and slows AWS so that no refresh in the background wins the race.
func outdateStatus(ns *harness.Namespace) {
	recreateTargetGroups(ns, "web")
	ns.LoadBalancer("web").Set(fakeaws.Behaviour{Latency: 200 * time.Millisecond})
}

func expectFreshAnalysis(t *testing.T, ns *harness.Namespace, web *harness.Rollout) {
	t.Helper()
	awaitMeasurements(ns, 1)
	expect(t, "target groups measured", ns.LoadBalancer("web").Measured(), []string{canaryDimension(ns)})
	web.AwaitPaused(3)
	// So it began with that name, and was not put right in time by luck.
	expectNoWrites(t, ns.Writes().ByPlugin().To("analysisruns", "experiments"))
}

// canaryDimension is CloudWatch's name for the canary's present target group.
func canaryDimension(ns *harness.Namespace) string {
	arn := ns.TargetGroupARN("web", "web-canary")
	return arn[strings.LastIndexByte(arn, ':')+1:]
}

func awaitMeasurements(ns *harness.Namespace, count int32) *rolloutsv1.AnalysisRun {
	return ns.AwaitAnalysis("has enough successful measurements", func(run *rolloutsv1.AnalysisRun) bool {
		return len(run.Status.MetricResults) > 0 && run.Status.MetricResults[0].Successful >= count
	})
}
