package status

import (
	"cmp"
	"context"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/freshcache"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/queue"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const (
	// gather lets the writes of one step arrive, so that they make one line.
	gather = 100 * time.Millisecond
	// resync is how often the records, and objects that cannot be watched, are read again.
	resync = 30 * time.Second
)

// Watch follows the Rollouts of one namespace or all, and the objects that they route.
type Watch struct {
	Client *kube.Client
	// Name, if set, picks one Rollout.
	Namespace, Name string
	CrossNamespace  plan.CrossNamespace

	rollouts store.Map[resource.Object]
	records  freshcache.Cache[string, cluster.Scan]

	mu    sync.Mutex
	shown map[types.NamespacedName]Row
}

// Run gives show the first rows, and then each row that changes, until ctx ends or show fails.
func (w *Watch) Run(ctx context.Context, first []Row, show func([]Row) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if err := show(first); err != nil {
		return err
	}
	w.records.Timeout = resync
	w.records.Fetch = func(ctx context.Context, namespace string, _ cluster.Scan) (cluster.Scan, error) {
		return cluster.ScanRecords(ctx, w.Client, namespace), nil
	}
	changed := queue.New(queue.Options{Name: "watch", Workers: workers, MaxBackoff: resync},
		func(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
			again, err := w.update(ctx, key, show)
			if err != nil {
				stop(err)
			}
			return again, nil
		})
	w.shown = map[types.NamespacedName]Row{}
	for _, row := range first {
		w.shown[row.Key()] = row
		changed.Add(row.Key())
	}
	w.Client.OnEvent(func(event kube.Event) {
		for _, key := range event.Watchers {
			changed.AddAfter(key, gather)
		}
	})
	see := func(before, now resource.Object) {
		if key := cmp.Or(KeyOf(now), KeyOf(before)); w.Name == "" || key.Name == w.Name {
			w.rollouts.Set(key, now)
			if now == nil {
				w.rollouts.Take(key)
			}
			changed.AddAfter(key, gather)
		}
	}
	var running sync.WaitGroup
	start := sync.OnceFunc(func() { running.Go(func() { changed.Run(ctx) }) })
	stop(w.Client.FollowRollouts(ctx, kube.Followed{Namespace: w.Namespace}, start, see))
	running.Wait()
	return context.Cause(ctx)
}

// update shows a Rollout's row if it differs from the last, and returns when to look at it again.
func (w *Watch) update(ctx context.Context, key types.NamespacedName, show func([]Row) error) (time.Duration, error) {
	stored, _ := w.rollouts.Get(key)
	records, _ := w.records.Get(ctx, w.Namespace, time.Now().Add(-resync))
	inspector := Inspector{Reader: w.Client.Watching(key), CrossNamespace: w.CrossNamespace, Records: records}
	row := inspector.row(ctx, stored)

	w.mu.Lock()
	defer w.mu.Unlock()
	last, again := w.shown[key], resync
	w.shown[key] = row
	changed := ctx.Err() == nil && !reflect.DeepEqual(row, last)
	if row.Name == "" {
		row, again = newRow(key, Gone), 0
		delete(w.shown, key)
		w.Client.Retain(key)
	}
	if !changed {
		return again, nil
	}
	return again, show([]Row{row})
}
