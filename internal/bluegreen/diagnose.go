package bluegreen

import (
	"context"
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Diagnose returns why a blue-green Rollout will never cut over, from one snapshot. It returns nothing for any other
// Rollout, and needs no pod template. It may read the active Service and two ReplicaSets; a failed read is a finding.
func Diagnose(ctx context.Context, ro *v1alpha1.Rollout, read traffic.Reader) []error {
	if !checkpointLacksAnalysis(ro) && !mayBeStalledRollback(ro) {
		return nil
	}
	if live, err := isActive(ctx, ro, read); live || err != nil {
		return traffic.Flatten(err)
	}
	older, _, err := rollout.Older(ctx, read, ro)
	if err != nil {
		return traffic.Flatten(err)
	}
	// A rollback skips gates by design, so it is only stuck once its pods are there.
	if older != nil && !hasAwaitedPods(ro, older) {
		return nil
	}
	ref, hash := rollout.Ref(ro), ro.Status.CurrentPodHash
	promote := fmt.Sprintf("`kubectl argo rollouts promote --full %s -n %s`", ro.Name, ro.Namespace)
	switch {
	case checkpointLacksAnalysis(ro):
		remedy := fmt.Sprintf("run `lanekeeper guard --once -n %s`", ro.Namespace)
		if older != nil {
			remedy += ", or for a rollback within rollbackWindow " + promote
		}
		return []error{ref.Errorf("revision %s inherited scaleUpPreviewCheckPoint from an earlier one, "+
			"so it is past its preview without having passed prePromotionAnalysis", hash).WithHint("%s", remedy)}
	case older != nil:
		return []error{ref.Errorf("the rollback to revision %s has its pods, but within rollbackWindow "+
			"the controller neither pauses nor cuts over", hash).WithHint("run %s", promote)}
	}
	return nil
}

// mayBeStalledRollback reports whether an update with a rollbackWindow has a pause or an analysis ahead, and is neither
// at it nor past it. In a rollback, the controller skips the pause and then waits for it. That takes
// previewReplicaCount on v1.10.1, but not on v1.8.5. The guard leaves it alone, as only a promotion ends it.
func mayBeStalledRollback(ro *v1alpha1.Rollout) bool {
	strategy, status := ro.Spec.Strategy.BlueGreen, &ro.Status
	mayRollBack := previewing(ro) && ro.Spec.RollbackWindow != nil && !status.Abort
	paused := ro.Spec.Paused || status.ControllerPause || len(status.PauseConditions) > 0
	reachedGate := status.BlueGreen.ScaleUpPreviewCheckPoint || status.BlueGreen.PrePromotionAnalysisRunStatus != nil
	return mayRollBack && hasGate(strategy) && !paused && !reachedGate
}

// hasAwaitedPods reports whether the ReplicaSet has exactly the pods that the controller waits for.
func hasAwaitedPods(ro *v1alpha1.Rollout, set resource.Object) bool {
	want := rollout.Replicas(ro)
	preview := ro.Spec.Strategy.BlueGreen.PreviewReplicaCount
	if preview != nil && !ro.Status.BlueGreen.ScaleUpPreviewCheckPoint {
		want = int64(*preview)
	}
	return resource.Int(set, "spec", "replicas") == want && resource.Int(set, "status", "availableReplicas") == want
}
