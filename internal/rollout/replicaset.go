package rollout

import (
	"cmp"
	"context"
	"errors"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Selector lists the objects that have some labels.
type Selector interface {
	Select(ctx context.Context, kind *traffic.Kind, namespace, labels string) ([]resource.Object, error)
}

// ReplicaSets reads the ReplicaSets of Rollouts.
type ReplicaSets struct {
	traffic.Reader
	Selector
}

// ReplicaSetRef returns a reference to the ReplicaSet that the controller makes for a revision.
func ReplicaSetRef(ro *v1alpha1.Rollout, hash string) traffic.Ref {
	return traffic.Ref{Kind: traffic.ReplicaSet, Namespace: ro.Namespace, Name: ro.Name + "-" + hash}
}

// StableSet returns stable's ReplicaSet. The error is ErrNotFound when reading manifests, and for a ReplicaSet that
// was adopted under another name.
func StableSet(ctx context.Context, read traffic.Reader, in *traffic.Intent) (resource.Object, error) {
	return read.Get(ctx, in.Ref(traffic.ReplicaSet, in.Name+"-"+in.StableRevision))
}

// PodLabels returns the labels that a ReplicaSet gives its pods, or nil.
func PodLabels(set resource.Object) map[string]string {
	return templateLabels(resource.Map(set, "spec"))
}

// Pods are the pods of one revision.
type Pods struct {
	// Available counts only pods that are to stay. Desired is the ReplicaSet's spec.replicas.
	Available, Desired int64
	// Created is its status.replicas.
	Created int64
}

// Revisions are the pods of the revisions that may have traffic.
type Revisions struct {
	Stable, Canary Pods
	// Routed are the pods that serve the canary's weight. Just after a new revision, they are still the former canary's.
	Routed Pods
}

// Revisions counts the pods of each revision that may have traffic.
func (r ReplicaSets) Revisions(ctx context.Context, ro *v1alpha1.Rollout) (Revisions, error) {
	routed := cmp.Or(Weights(ro).Canary.PodTemplateHash, ro.Status.CurrentPodHash)
	if Canary(ro).PingPong != nil && !Promoted(ro) {
		routed = ro.Status.CurrentPodHash // The controller moves that Service at once.
	}
	pods := map[string]Pods{}
	for hash := range sets.New(ro.Status.StableRS, ro.Status.CurrentPodHash, routed) {
		counted, err := r.Pods(ctx, ro, hash)
		if err != nil {
			return Revisions{}, err
		}
		pods[hash] = counted
	}
	return Revisions{Stable: pods[ro.Status.StableRS], Canary: pods[ro.Status.CurrentPodHash], Routed: pods[routed]}, nil
}

// Pods counts the pods of a revision. One without a ReplicaSet has none.
func (r ReplicaSets) Pods(ctx context.Context, ro *v1alpha1.Rollout, hash string) (Pods, error) {
	set, err := r.find(ctx, ro, hash)
	desired := resource.Int(set, "spec", "replicas")
	return Pods{
		Available: min(resource.Int(set, "status", "availableReplicas"), desired), Desired: desired,
		Created: resource.Int(set, "status", "replicas"),
	}, err
}

// find returns a revision's ReplicaSet, or nil if it has none.
func (r ReplicaSets) find(ctx context.Context, ro *v1alpha1.Rollout, hash string) (resource.Object, error) {
	set, err := r.Get(ctx, ReplicaSetRef(ro, hash))
	if err != nil && !errors.Is(err, traffic.ErrNotFound) {
		return nil, err
	}
	if resource.OwnedBy(set, string(ro.UID)) {
		return set, nil
	}
	// One that the Rollout has adopted may have another name.
	all, err := r.Select(ctx, traffic.ReplicaSet, ro.Namespace, v1alpha1.DefaultRolloutUniqueLabelKey+"="+hash)
	for _, set := range all {
		if resource.OwnedBy(set, string(ro.UID)) {
			return set, nil
		}
	}
	return nil, err
}

// Older returns the current and the stable ReplicaSet if the Rollout has a
// rollbackWindow and the current one is the older. Otherwise both are nil.
func Older(
	ctx context.Context, read traffic.Reader, ro *v1alpha1.Rollout,
) (current, stable resource.Object, err error) {
	if ro.Spec.RollbackWindow == nil || ro.Spec.RollbackWindow.Revisions <= 0 {
		return nil, nil, nil
	}
	current, err = read.Get(ctx, ReplicaSetRef(ro, ro.Status.CurrentPodHash))
	if err == nil {
		stable, err = read.Get(ctx, ReplicaSetRef(ro, ro.Status.StableRS))
	}
	switch {
	case err != nil && !errors.Is(err, traffic.ErrNotFound):
		return nil, nil, err
	case created(current) != "" && created(current) < created(stable):
		return current, stable, nil
	}
	return nil, nil, nil
}

// WithinRollbackWindow reports whether the update is a rollback for which the controller skips steps and analysis.
func (r ReplicaSets) WithinRollbackWindow(ctx context.Context, ro *v1alpha1.Rollout) (bool, error) {
	current, stable, err := Older(ctx, r, ro)
	if current == nil {
		return false, err
	}
	all, err := r.Select(ctx, traffic.ReplicaSet, ro.Namespace, v1alpha1.DefaultRolloutUniqueLabelKey)
	var between int32
	for _, set := range all {
		revision := resource.OwnedBy(set, string(ro.UID)) &&
			resource.Annotation(set, v1alpha1.ExperimentNameAnnotationKey) == ""
		if revision && created(current) < created(set) && created(set) < created(stable) {
			between++
		}
	}
	return err == nil && between < ro.Spec.RollbackWindow.Revisions, err
}

// created returns an object's creationTimestamp. The API server writes it in UTC, so the strings sort by time.
func created(o resource.Object) string { return resource.String(o, "metadata", "creationTimestamp") }
