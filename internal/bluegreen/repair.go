package bluegreen

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/doc"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	checkpointField = "scaleUpPreviewCheckPoint"
	eventReason     = "InheritedCheckpointCleared"
)

// Guard clears checkpoints that a revision did not earn. It changes no other
// field, so it can hold a revision back and can never promote one.
type Guard struct {
	Cluster *cluster.Cluster
	// Namespace is empty for every namespace.
	Namespace string
	// DryRun reports repairs and writes nothing.
	DryRun bool
	// Repaired is told of each repair. It may be called from several goroutines.
	Repaired func(rollout traffic.Ref, hash string)
}

// Once repairs what one listing shows. A Rollout that fails does not stop the others.
func (g *Guard) Once(ctx context.Context) error {
	var suspects []traffic.Ref
	errs := []error{g.Cluster.Each(ctx, traffic.Rollout, g.Namespace, "", func(stored doc.Object) {
		if suspect(stored, revision{}) {
			suspects = append(suspects, traffic.RefOf(traffic.Rollout, stored))
		}
	})}
	for _, ref := range suspects {
		if err := ctx.Err(); err != nil {
			return traffic.Join(append(errs, err)...)
		}
		_, err := g.repair(ctx, ref, revision{})
		errs = append(errs, err)
	}
	return traffic.Join(errs...)
}

// revision is one pod template of one Rollout.
type revision struct{ uid, hash string }

func revisionOf(stored doc.Object) revision {
	return revision{doc.String(stored, "metadata", "uid"), doc.String(stored, "status", "currentPodHash")}
}

func hasCheckpoint(stored doc.Object) bool {
	return doc.Get(stored, "status", "blueGreen", checkpointField) == true
}

// suspect reports a Rollout that is worth a live look, which one that does not decode is too.
func suspect(stored doc.Object, heir revision) bool {
	if !hasCheckpoint(stored) {
		return false
	}
	ro, err := cluster.AsRollout(stored, nil)
	return err != nil || inherited(ro, heir)
}

// inherited judges a checkpoint. heir is the revision, if any, that was seen to inherit it.
func inherited(ro *v1alpha1.Rollout, heir revision) bool {
	return unearned(ro) || pastGates(ro) && heir == revision{string(ro.UID), ro.Status.CurrentPodHash}
}

// repair decides on a live read, and returns the revision whose checkpoint it cleared, if any.
func (g *Guard) repair(ctx context.Context, ref traffic.Ref, heir revision) (cleared revision, err error) {
	// Once begun, a repair gets its event. Each request has a deadline of its own.
	ctx = context.WithoutCancel(ctx)
	err = cluster.Retry(func() error {
		stored, err := g.Cluster.Get(ctx, ref)
		ro, err := cluster.AsRollout(stored, err)
		if err != nil || !inherited(ro, heir) {
			return ignoreMissing(err)
		}
		if fast, err := g.fastRollback(ctx, ro); fast || err != nil {
			return err
		}
		// Without its checkpoint, a revision that serves would shrink to the preview's size.
		if live, err := serving(ctx, ro, g.Cluster); live || err != nil {
			return err
		}
		if !g.DryRun {
			if _, err := g.Cluster.Write(ctx, ref, stored, withoutCheckpoint(stored), cluster.Status); err != nil {
				return err
			}
		}
		cleared = revisionOf(stored)
		return nil
	})
	if cleared == (revision{}) {
		return cleared, err
	}
	g.Repaired(ref, cleared.hash)
	if g.DryRun {
		return cleared, nil
	}
	return cleared, g.Cluster.EventNow(ctx, merge.Owner{Namespace: ref.Namespace, Name: ref.Name}, cleared.uid, corev1.EventTypeNormal, eventReason,
		fmt.Sprintf("Cleared the %s that revision %s inherited, so that it goes through its own preview", checkpointField, cleared.hash))
}

func withoutCheckpoint(stored doc.Object) doc.Object {
	next, status := maps.Clone(stored), maps.Clone(doc.Map(stored, "status"))
	blueGreen := maps.Clone(doc.Map(status, "blueGreen"))
	delete(blueGreen, checkpointField)
	next["status"], status["blueGreen"] = status, blueGreen
	return next
}

// fastRollback reports a rollback within rollbackWindow, as the controller counts
// it. That skips the gates at which a checkpoint is earned, so it needs the one it has.
func (g *Guard) fastRollback(ctx context.Context, ro *v1alpha1.Rollout) (bool, error) {
	current, stable, err := olderSet(ctx, ro, g.Cluster)
	if current == nil {
		return false, err
	}
	var between int32
	err = g.Cluster.Each(ctx, traffic.ReplicaSet, ro.Namespace, v1alpha1.DefaultRolloutUniqueLabelKey, func(set doc.Object) {
		if doc.OwnedBy(set, string(ro.UID)) && doc.Annotation(set, v1alpha1.ExperimentNameAnnotationKey) == "" &&
			created(current) < created(set) && created(set) < created(stable) {
			between++
		}
	})
	return between < ro.Spec.RollbackWindow.Revisions, err
}

func ignoreMissing(err error) error {
	if errors.Is(err, traffic.ErrMissing) {
		return nil
	}
	return err
}
