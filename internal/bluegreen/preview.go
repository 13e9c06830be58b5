// Package bluegreen is the guard: it finds and repairs blue-green Rollouts that meet a bug in the controller.
//
// With previewReplicaCount, status.blueGreen.scaleUpPreviewCheckPoint says that a revision has passed its preview. The
// controller keeps it when the pod template changes, so the next revision inherits it and skips its gates:
//
//   - With prePromotionAnalysis, it gets no AnalysisRun and never cuts over. Any snapshot shows that.
//   - With only a pause, it goes live unapproved. That shows only at the change of revision, and afterwards
//     cannot be told from an approved one.
//
// The admission policy in deploy/guard/policy refuses the controller's status write for that change, for up to 30 s, so
// that the guard acts first.
package bluegreen

import (
	"context"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// previewing reports whether a blue-green update has yet to cut over. It is false for a full promotion and a return to
// stable, which are meant to skip the preview.
func previewing(ro *v1alpha1.Rollout) bool {
	status := &ro.Status
	blueGreen := ro.Spec.Strategy.BlueGreen != nil && ro.DeletionTimestamp == nil
	updating := status.StableRS != "" && status.CurrentPodHash != status.StableRS && !status.PromoteFull
	beforeCutover := status.BlueGreen.ActiveSelector != "" && status.CurrentPodHash != status.BlueGreen.ActiveSelector
	return blueGreen && updating && beforeCutover
}

func hasPause(strategy *v1alpha1.BlueGreenStrategy) bool {
	return strategy.AutoPromotionSeconds > 0 || strategy.AutoPromotionEnabled != nil && !*strategy.AutoPromotionEnabled
}

func hasAnalysis(strategy *v1alpha1.BlueGreenStrategy) bool {
	return strategy.PrePromotionAnalysis != nil && len(strategy.PrePromotionAnalysis.Templates) > 0
}

// checkpointSkipsGate reports whether a checkpoint is set that lets the revision past a pause or an analysis.
func checkpointSkipsGate(ro *v1alpha1.Rollout) bool {
	strategy := ro.Spec.Strategy.BlueGreen
	hasCheckpoint := previewing(ro) && ro.Status.BlueGreen.ScaleUpPreviewCheckPoint
	return hasCheckpoint && strategy.PreviewReplicaCount != nil && hasGate(strategy)
}

func hasGate(strategy *v1alpha1.BlueGreenStrategy) bool {
	return hasPause(strategy) || hasAnalysis(strategy)
}

// checkpointLacksAnalysis reports whether a revision has the checkpoint without having passed prePromotionAnalysis.
func checkpointLacksAnalysis(ro *v1alpha1.Rollout) bool {
	if !checkpointSkipsGate(ro) || !hasAnalysis(ro.Spec.Strategy.BlueGreen) {
		return false
	}
	// A retry's run is named "-pre.1" and so on, and may follow one that did earn the checkpoint.
	run := ro.Status.BlueGreen.PrePromotionAnalysisRunStatus
	return run == nil || run.Status != v1alpha1.AnalysisPhaseSuccessful && strings.HasSuffix(run.Name, "-pre")
}

// isActive reports whether the active Service selects the latest revision. It is a reconcile ahead of the status.
func isActive(ctx context.Context, ro *v1alpha1.Rollout, read traffic.Reader) (bool, error) {
	ref := traffic.Ref{Kind: service.Kind, Namespace: ro.Namespace, Name: ro.Spec.Strategy.BlueGreen.ActiveService}
	active, err := read.Get(ctx, ref)
	return service.Revision(active) == ro.Status.CurrentPodHash, err
}
