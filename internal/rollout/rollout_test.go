package rollout

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"sigs.k8s.io/yaml"
)

// with lays each piece of YAML over a Rollout that is releasing new in place of old.
func with(t *testing.T, pieces ...string) *v1alpha1.Rollout {
	t.Helper()
	ro := &v1alpha1.Rollout{Status: v1alpha1.RolloutStatus{StableRS: "old", CurrentPodHash: "new"}}
	for _, piece := range pieces {
		if err := yaml.UnmarshalStrict([]byte(piece), ro); err != nil {
			t.Fatal(err)
		}
	}
	return ro
}

func routed(stable, canary string, weight int) string {
	return fmt.Sprintf("status: {canary: {weights: {stable: {podTemplateHash: %q}, canary: {podTemplateHash: %q, weight: %d}}}}",
		stable, canary, weight)
}

func TestOnlyAnAbortOrAReturnToStableIsARetreat(t *testing.T) {
	for name, c := range map[string]struct {
		status, weights string
		want            bool
	}{
		"a release":          {"", routed("old", "new", 20), false},
		"an abort":           {"status: {abort: true}", routed("old", "new", 20), true},
		"a return to stable": {"status: {currentPodHash: old}", routed("old", "new", 20), true},
		"a finished return":  {"status: {currentPodHash: old}", routed("old", "old", 0), false},
		"a promotion":        {"status: {stableRS: new}", routed("old", "new", 100), false},
		"a third revision":   {"status: {currentPodHash: newer}", routed("old", "new", 20), false},
		"a first install":    {"status: {stableRS: new}", "", false},
	} {
		if got := Aborting(with(t, c.status, c.weights)); got != c.want {
			t.Errorf("%s gives %t", name, got)
		}
	}
}

func TestOnlyAnUpdateThatRoutingHasStoppedHasARoutingDeadline(t *testing.T) {
	conditions := func(progressing, routed string) string {
		return fmt.Sprintf(`status: {conditions: [{type: Progressing, reason: %q, lastUpdateTime: "2026-01-01T00:00:00Z"},
			{type: TrafficRouted, reason: %s, lastTransitionTime: "2026-01-01T00:01:00Z"}]}`, progressing, routed)
	}
	const base = `spec: {strategy: {canary: {steps: [{setWeight: 20}, {analysis: {}}]}}}`
	const atAnalysis = "status: {currentStepIndex: 1}"
	for name, c := range map[string]struct {
		progressing, routed, change string
		want                        bool
	}{
		"a failure":                     {routed: ReasonRoutingFailed, want: true},
		"a rejection":                   {routed: ReasonRejected, want: true},
		"a silent proxy":                {routed: ReasonVerifying, want: true},
		"a failure in an analysis":      {routed: ReasonRoutingFailed, change: atAnalysis, want: true},
		"a silent proxy in an analysis": {routed: ReasonVerifying, change: atAnalysis},
		"a wait for pods":               {routed: ReasonAwaitingCanaryPods},
		"a pause":                       {progressing: "RolloutPaused", routed: ReasonRoutingFailed},
		"an update that has failed":     {progressing: reasonTimedOut, routed: ReasonRoutingFailed},
		"an abort":                      {routed: ReasonRoutingFailed, change: "status: {abort: true}"},
		"a promotion":                   {routed: ReasonRoutingFailed, change: "status: {stableRS: new}"},
	} {
		deadline, got := RoutingDeadline(with(t, base, conditions(c.progressing, c.routed), c.change))
		if got != c.want || !deadline.Equal(time.Date(2026, 1, 1, 0, 11, 0, 0, time.UTC)) {
			t.Errorf("%s gives %s and %t", name, deadline, got)
		}
	}
}

func TestChecksAreWhatTheControllerEvaluatesAtTheStep(t *testing.T) {
	const base = `
spec:
  strategy:
    canary:
      analysis: {startingStep: 1, templates: [{templateName: errors}]}
      steps:
      - setWeight: 20
      - analysis:
          args:
          - {name: group, valueFrom: {fieldRef: {fieldPath: status.alb.canaryTargetGroup.name}}}
          - {name: app, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          - {name: limit, value: "5"}
      - experiment: {analyses: [{name: a, args: [{name: lb, valueFrom: {fieldRef: {fieldPath: "status.albs[0].loadBalancer.arn"}}}]}]}
status:
  currentStepIndex: 1
  canary: {currentBackgroundAnalysisRunStatus: {name: all, status: Running}}
`
	const background, step = "AnalysisRun all false []", "AnalysisRun  true [status.alb.canaryTargetGroup.name]"
	for change, want := range map[string][]string{
		"":                              {background, step},
		"status: {currentStepIndex: 0}": nil,
		"status: {currentStepIndex: 3}": {background},
		"status: {abort: true}":         nil,
		"status: {promoteFull: true}":   nil,
		"status: {stableRS: new}":       nil,
		"status: {currentStepIndex: 2, canary: {currentExperiment: x}}":  {background, "Experiment x false [status.albs[0].loadBalancer.arn]"},
		"status: {pauseConditions: [{reason: CanaryPauseStep}]}":         {background},
		"status: {pauseConditions: [{reason: InconclusiveAnalysisRun}]}": nil,
		`status: {abortedAt: "2026-01-01T00:00:00Z"}`:                    {"AnalysisRun all true []", step},
	} {
		var got []string
		for _, check := range AnalysisRefs(with(t, base, change)) {
			got = append(got, fmt.Sprintf("%s %s %t %v", check.Kind.Name, check.Name, check.Starting(), check.Fields()))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gives %q, not %q", change, got, want)
		}
	}
}

func TestALBFieldReadsAPathAsTheControllerDoes(t *testing.T) {
	albs := []v1alpha1.ALBStatus{{Ingress: "first", CanaryTargetGroup: v1alpha1.AwsResourceRef{FullName: "canary/1f"}}, {Ingress: "last"}}
	for path, want := range map[string]string{
		"status.alb.ingress":                        "last",
		"status.albs[0].canaryTargetGroup.fullName": "canary/1f",
		"status.albs[1].canaryTargetGroup.fullName": "",
		"status.albs[2].ingress":                    "",
		"status.albs[-1].ingress":                   "",
		"status.alb":                                "",
	} {
		if got := ALBField(albs, path); got != want || ALBField(nil, path) != "" {
			t.Errorf("%s gives %q, not %q", path, got, want)
		}
	}
}
