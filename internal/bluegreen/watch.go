package bluegreen

import (
	"context"
	"sync"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/queue"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// workers is how many repairs run at once. Each races the controller, so none should wait for a slow one.
const workers = 4

// Watch repairs Rollouts as they change, until ctx ends and the repairs under
// way are done. It calls ready once it has seen every Rollout, and fails only if
// it cannot list them at the start. A failed repair goes to warn and is tried again.
// It keeps a Rollout in memory only while that has a checkpoint.
func (g *Guard) Watch(ctx context.Context, ready func(), warn func(error)) error {
	seen := inheritances{heirs: map[traffic.Ref]revision{}}
	options := queue.Options{Name: "guard", Workers: workers, MaxBackoff: time.Minute}
	repairs := queue.New(options, func(ctx context.Context, ref traffic.Ref) (time.Duration, error) {
		err := kube.RetryOnConflict(func() error { return g.repair(ctx, ref, seen.heir(ref)) })
		if err != nil {
			warn(err)
		}
		return 0, err
	})
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { repairs.Run(ctx) })
	defer running.Wait()
	defer stop()
	holders := kube.Followed{Namespace: g.Namespace, Labels: g.Labels, Skip: lacksCheckpoint}
	return g.Client.FollowRollouts(ctx, holders, ready, func(before, now resource.Object) {
		seen.observe(before, now)
		if now != nil {
			repairs.Add(traffic.RefOf(traffic.Rollout, now))
		}
	})
}

// inheritances remembers the revisions that arrived while a checkpoint was set, as they do without the admission
// policy.
type inheritances struct {
	mu    sync.Mutex
	heirs map[traffic.Ref]revision
}

// observe compares two successive versions of a Rollout. One that has no checkpoint is nil.
func (m *inheritances) observe(before, now resource.Object) {
	was, is := revisionOf(before), revisionOf(now)
	if before == nil || was == is {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	ref := traffic.RefOf(traffic.Rollout, before)
	delete(m.heirs, ref)
	// After a gap in the watch, a new stable revision means that the old checkpoint was spent.
	sameStable := resource.String(before, "status", "stableRS") == resource.String(now, "status", "stableRS")
	if was.uid == is.uid && sameStable {
		m.heirs[ref] = is
	}
}

func (m *inheritances) heir(ref traffic.Ref) revision {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.heirs[ref]
}
