package emergency

import (
	"context"
	"fmt"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/history"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
)

const (
	// userWait and eventWait are how long the command waits to learn its user, and for its event to be stored.
	userWait  = 2 * time.Second
	eventWait = 5 * time.Second
	// maxReasonLength is how many characters of a reason are kept.
	maxReasonLength = 1000
)

// createEvent records who aborted, why, and what that changed. It comes after the traffic has moved.
// Its error is only a warning.
func (r *run) createEvent(ctx context.Context, ro *v1alpha1.Rollout, report Report) error {
	wrote := report.Result.Has(apply.Created, apply.Patched)
	if r.DryRun || report.Outcome != Aborted && !wrote && r.Reason == "" {
		return nil
	}
	r.Client.Yield(ctx) // Other Rollouts of this command may still be writing.
	opening := "Aborted with lanekeeper abort"
	if r.Force {
		opening += " --force"
	}
	opening += " by " + r.user()
	if r.Reason != "" {
		opening += fmt.Sprintf(", reason %.*q", maxReasonLength, r.Reason)
	}
	sentences := []string{opening}
	for _, entry := range report.Result.Entries {
		sentences = append(sentences, history.Describe(entry, history.Abort, nil))
	}
	ctx, cancel := context.WithTimeout(ctx, eventWait)
	defer cancel()
	return r.Client.CreateEvent(ctx, kube.RolloutEvent{
		Rollout: rollout.Key(ro), UID: ro.UID, Time: r.begun,
		Type: corev1.EventTypeNormal, Reason: history.AbortedByOperator, Message: history.Join(sentences...),
	})
}

// findUser returns the name of the Kubernetes user. Before Kubernetes 1.28, which serves SelfSubjectReview at v1, it is
// unknown.
func findUser(ctx context.Context, client *kube.Client) string {
	ctx, cancel := context.WithTimeout(ctx, userWait)
	defer cancel()
	name, err := client.User(ctx)
	if err != nil || name == "" {
		return "an unknown user"
	}
	return name
}
