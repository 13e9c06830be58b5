package bluegreen

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	checkpointField    = "scaleUpPreviewCheckPoint"
	eventReason        = "InheritedCheckpointCleared"
	revisionAnnotation = "rollout.argoproj.io/revision"
	// rollbackAnnotation has the number of a revision that the admission policy lets keep the checkpoint.
	rollbackAnnotation = "rollouts.argoproj.io/lanekeeper-rollback"
)

// Guard clears checkpoints that a revision has inherited. It changes nothing else that the controller reads, so it can
// hold a revision back and can never promote one.
type Guard struct {
	Client *kube.Client
	// Namespace and the selector Labels pick the Rollouts. Either may be empty.
	Namespace, Labels string
	// DryRun reports repairs and writes nothing.
	DryRun bool
	// Repaired is called for each repair, possibly from several goroutines.
	Repaired func(ref traffic.Ref, hash string)
}

// Once repairs what one listing shows. A Rollout that fails does not stop the others.
func (g *Guard) Once(ctx context.Context) error {
	var holders []traffic.Ref
	selectors := kube.Selectors{Labels: g.Labels}
	errs := []error{g.Client.Each(ctx, traffic.Rollout, g.Namespace, selectors, func(stored resource.Object) {
		if !lacksCheckpoint(stored) {
			holders = append(holders, traffic.RefOf(traffic.Rollout, stored))
		}
	})}
	for _, ref := range holders {
		if err := ctx.Err(); err != nil {
			return traffic.Join(append(errs, err)...)
		}
		errs = append(errs, kube.RetryOnConflict(func() error { return g.repair(ctx, ref, revision{}) }))
	}
	return traffic.Join(errs...)
}

// revision is one pod template of one Rollout.
type revision struct{ uid, hash string }

func revisionOf(stored resource.Object) revision {
	return revision{resource.String(stored, "metadata", "uid"), resource.String(stored, "status", "currentPodHash")}
}

func lacksCheckpoint(stored resource.Object) bool {
	return resource.Get(stored, "status", "blueGreen", checkpointField) != true
}

// inherited reports whether a Rollout's checkpoint is from an earlier revision. heir is the revision, if any, that was
// seen to inherit it.
func inherited(ro *v1alpha1.Rollout, heir revision) bool {
	isHeir := heir == revision{string(ro.UID), ro.Status.CurrentPodHash}
	return checkpointLacksAnalysis(ro) || checkpointSkipsGate(ro) && isHeir
}

// repair clears an inherited checkpoint. It decides on a live read, and fails with kube.ErrConflict if the Rollout
// changes before the write.
func (g *Guard) repair(ctx context.Context, ref traffic.Ref, heir revision) error {
	// Once begun, a repair gets its event. Each request has a deadline of its own.
	ctx = context.WithoutCancel(ctx)
	stored, err := g.Client.Get(ctx, ref)
	if err != nil && !errors.Is(err, traffic.ErrNotFound) {
		return err
	}
	if lacksCheckpoint(stored) {
		return nil
	}
	ro, err := rollout.Decode(stored)
	if err != nil {
		return err
	}
	next, err := g.nextHash(ctx, ro, revisionNumber(stored))
	if err != nil {
		return err
	}
	if next != "" {
		// Check the status that the controller is about to write. A new revision ends a full promotion.
		ro.Status.CurrentPodHash, ro.Status.PromoteFull = next, false
		heir = revision{string(ro.UID), next}
	}
	if !inherited(ro, heir) {
		return nil
	}
	// A rollback within the window skips the gates at which a checkpoint is earned, so it needs the one it has.
	fast, err := rollout.ReplicaSets{Reader: g.Client, Selector: g.Client}.WithinRollbackWindow(ctx, ro)
	if fast && next != "" {
		return g.admitRollback(ctx, ref, stored)
	}
	if fast || err != nil {
		return err
	}
	// Without its checkpoint, a revision that serves would shrink to the preview's size.
	if live, err := isActive(ctx, ro, g.Client); live || err != nil {
		return err
	}
	return g.clear(ctx, ro, stored)
}

// nextHash returns the hash of a revision that the controller has begun and that
// the status does not name yet, or "". The admission policy keeps a Rollout there.
//
// The controller numbers a new pod template, also a workloadRef's, on its
// ReplicaSet and on the Rollout before it writes the status. A hash that we
// computed would differ from the controller's with the version of Kubernetes' types.
func (g *Guard) nextHash(ctx context.Context, ro *v1alpha1.Rollout, number int) (string, error) {
	current, err := g.Client.Get(ctx, rollout.ReplicaSetRef(ro, ro.Status.CurrentPodHash))
	if err != nil && !errors.Is(err, traffic.ErrNotFound) {
		return "", err
	}
	if revisionNumber(current) >= number {
		return "", nil
	}
	var next string
	selectors := kube.Selectors{Labels: v1alpha1.DefaultRolloutUniqueLabelKey}
	err = g.Client.Each(ctx, traffic.ReplicaSet, ro.Namespace, selectors, func(set resource.Object) {
		hash := resource.String(set, "metadata", "labels", v1alpha1.DefaultRolloutUniqueLabelKey)
		if resource.OwnedBy(set, string(ro.UID)) && revisionNumber(set) == number && hash != ro.Status.CurrentPodHash {
			next = hash
		}
	})
	return next, err
}

// revisionNumber returns 0 for a Rollout or a ReplicaSet that has none.
func revisionNumber(o resource.Object) int {
	number, _ := strconv.Atoi(resource.Annotation(o, revisionAnnotation))
	return number
}

// admitRollback annotates the Rollout so that the admission policy lets the latest revision keep the checkpoint. The
// policy cannot read ReplicaSets, so it cannot recognise a rollback itself.
func (g *Guard) admitRollback(ctx context.Context, ref traffic.Ref, stored resource.Object) error {
	number := resource.Annotation(stored, revisionAnnotation)
	if g.DryRun || resource.Annotation(stored, rollbackAnnotation) == number {
		return nil
	}
	admitted := resource.With(stored, number, "metadata", "annotations", rollbackAnnotation)
	_, err := g.Client.Write(ctx, ref, stored, admitted, kube.WriteOptions{})
	return err
}

func (g *Guard) clear(ctx context.Context, ro *v1alpha1.Rollout, stored resource.Object) error {
	ref, hash := rollout.Ref(ro), ro.Status.CurrentPodHash
	if g.DryRun {
		g.Repaired(ref, hash)
		return nil
	}
	cleared := resource.Without(stored, "status", "blueGreen", checkpointField)
	if _, err := g.Client.Write(ctx, ref, stored, cleared, kube.WriteOptions{Status: true}); err != nil {
		return err
	}
	g.Repaired(ref, hash)
	return g.Client.CreateEvent(ctx, kube.RolloutEvent{
		Rollout: rollout.Key(ro), UID: ro.UID, Type: corev1.EventTypeNormal, Reason: eventReason,
		Message: fmt.Sprintf("Cleared the %s that revision %s inherited, so that it goes through its own preview",
			checkpointField, hash),
	})
}
