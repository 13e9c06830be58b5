package engine

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/health"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// faultsDelay puts off findFaults until an abort's writes have ended.
	faultsDelay = 2 * time.Second
	// faultsPoll is how often a fault is checked again, since its fix may be in an object that is not watched.
	faultsPoll = 30 * time.Second
)

// findFaults puts in the condition of an aborted Rollout the errors that its abort has ignored, such as a broken
// config. They never fail or hold a call. It only reads, and has a queue of its own, so that no abort waits for it.
func (e *Engine) findFaults(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	e.client.Yield(ctx)
	ro := e.store.Rollout(key)
	if ro == nil || !e.manages(ro.Rollout) || !e.store.Last(ro).Aborting() {
		return 0, nil
	}
	read := traffic.ReaderFunc(e.client.Background().GetCached)
	resolved, _ := rollout.WithWorkload(ctx, read, ro.Rollout) // The checks do without labels that cannot be read.
	_, faults := health.Faults(ctx, read, e.store.WithConfig(resolved).Select(ctx, read))
	if errors.Is(faults, traffic.ErrTransient) || ctx.Err() != nil {
		return 0, faults // A read that fails says nothing about the objects.
	}
	e.status.RecordFaults(key, faults)
	if faults == nil {
		return 0, nil
	}
	return faultsPoll, nil
}
