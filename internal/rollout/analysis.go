package rollout

import (
	"maps"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// AnalysisRef is an AnalysisRun or an Experiment that applies at the current step. Its failure aborts the update.
type AnalysisRef struct {
	// Ref has no name until the controller has started it.
	traffic.Ref
	// Paths maps each argument that comes from status.alb or status.albs to its
	// field path, by analysis. An AnalysisRun's are under the empty name.
	Paths map[string]map[string]string
	// Restarts is true when the controller may replace it with a new run.
	Restarts bool
}

// AnalysisRefs lists what the controller evaluates in a reconcile at the Rollout's step.
func AnalysisRefs(ro *v1alpha1.Rollout) []AnalysisRef {
	if Promoted(ro) || ro.Status.Abort || ro.Status.PromoteFull {
		return nil
	}
	var refs []AnalysisRef
	addRun := func(status *v1alpha1.RolloutAnalysisRunStatus, analysis v1alpha1.RolloutAnalysis) {
		run := ptr.Deref(status, v1alpha1.RolloutAnalysisRunStatus{})
		refs = append(refs, AnalysisRef{
			Ref:      traffic.Ref{Kind: traffic.AnalysisRun, Namespace: ro.Namespace, Name: run.Name},
			Paths:    map[string]map[string]string{"": albPaths(analysis.Args)},
			Restarts: run.Status == v1alpha1.AnalysisPhaseInconclusive || ro.Status.AbortedAt != nil,
		})
	}
	if slices.ContainsFunc(ro.Status.PauseConditions, func(p v1alpha1.PauseCondition) bool {
		return p.Reason == v1alpha1.PauseReasonInconclusiveAnalysis
	}) {
		return nil
	}
	status, step := ro.Status.Canary, ptr.Deref(CurrentStep(ro), v1alpha1.CanaryStep{})
	background := ptr.Deref(Canary(ro).Analysis, v1alpha1.RolloutAnalysisBackground{})
	if len(background.Templates) > 0 && StepIndex(ro) >= int(ptr.Deref(background.StartingStep, 0)) {
		addRun(status.CurrentBackgroundAnalysisRunStatus, background.RolloutAnalysis)
	}
	if step.Analysis != nil && len(ro.Status.PauseConditions) == 0 {
		addRun(status.CurrentStepAnalysisRunStatus, *step.Analysis)
	}
	if step.Experiment != nil {
		ref := AnalysisRef{
			Ref:   traffic.Ref{Kind: traffic.Experiment, Namespace: ro.Namespace, Name: status.CurrentExperiment},
			Paths: map[string]map[string]string{},
		}
		for _, analysis := range step.Experiment.Analyses {
			ref.Paths[analysis.Name] = albPaths(analysis.Args)
		}
		refs = append(refs, ref)
	}
	return refs
}

func albPaths(args []v1alpha1.AnalysisRunArgument) map[string]string {
	paths := map[string]string{}
	for _, arg := range args {
		if arg.ValueFrom != nil && arg.ValueFrom.FieldRef != nil &&
			strings.HasPrefix(arg.ValueFrom.FieldRef.FieldPath, "status.alb") {
			paths[arg.Name] = arg.ValueFrom.FieldRef.FieldPath
		}
	}
	return paths
}

// Starting reports whether the next reconcile may create the run.
func (a AnalysisRef) Starting() bool { return a.Name == "" || a.Restarts }

// Fields lists the field paths that its arguments take from status.alb and status.albs.
func (a AnalysisRef) Fields() []string {
	var fields []string
	for _, paths := range a.Paths {
		fields = slices.AppendSeq(fields, maps.Values(paths))
	}
	slices.Sort(fields)
	return fields
}

// Phase is the phase of an AnalysisRun or an Experiment.
func Phase(run resource.Object) v1alpha1.AnalysisPhase {
	return v1alpha1.AnalysisPhase(resource.String(run, "status", "phase"))
}
