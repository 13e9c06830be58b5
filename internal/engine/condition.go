package engine

import (
	"context"
	"errors"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/doc"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var statusShape = (&merge.Shape{Identity: func(condition any) string { return doc.String(condition, "type") }}).At("status", "conditions")

// wake has the controller reconcile a Rollout, by updating our condition. The
// controller may overwrite it, so nothing depends on what it says.
func (e *Engine) wake(ctx context.Context, r *tracked, status corev1.ConditionStatus, reason, message string) error {
	return e.patchStatus(ctx, e.cluster, r, func(ro *v1alpha1.Rollout, want *merge.Want) error {
		last, now := rollout.Condition(ro, rollout.TrafficRouted), metav1.Now().Rfc3339Copy()
		next := v1alpha1.RolloutCondition{
			Type: rollout.TrafficRouted, Status: status, Reason: reason, Message: message,
			LastUpdateTime: now, LastTransitionTime: now,
		}
		if last.Status == status && last.Reason == reason {
			next.LastTransitionTime = last.LastTransitionTime
			if last.Message == message && !last.LastUpdateTime.Before(&now) {
				next.LastUpdateTime.Time = last.LastUpdateTime.Add(time.Second) // Only a change wakes.
			}
		}
		value, err := cluster.Plain(next)
		want.In("conditions", string(rollout.TrafficRouted)).Set(value)
		return err
	})
}

// patchStatus writes what edit wants below status, guarded against the
// controller's own writes. It does nothing for a Rollout that is gone.
func (e *Engine) patchStatus(ctx context.Context, c *cluster.Cluster, r *tracked, edit func(*v1alpha1.Rollout, *merge.Want) error) error {
	ref := traffic.RolloutRef(r.Owner)
	err := cluster.Retry(func() error {
		stored, err := c.Read(ctx, r.Owner, ref, false)
		ro, err := cluster.AsRollout(stored, err)
		if err != nil {
			return err
		}
		var want merge.Want
		if err := edit(ro, want.In("status")); err != nil {
			return err
		}
		next, err := merge.Merge(stored, nil, &want, statusShape)
		if err == nil && doc.Text(next["status"]) != doc.Text(stored["status"]) {
			_, err = c.Write(ctx, ref, stored, next, cluster.Status)
		}
		return err
	})
	if errors.Is(err, traffic.ErrMissing) {
		return nil
	}
	return err
}
