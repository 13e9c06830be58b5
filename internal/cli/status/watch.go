package status

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/doctor"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/freshcache"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/health"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/queue"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const (
	// debounce is how long a change waits, so that all the writes of one step make one line.
	debounce = 100 * time.Millisecond
	// resync is how often the records, the controller, and objects that cannot be watched, are read again.
	resync = 30 * time.Second
)

// Watch follows the Rollouts of one namespace or all, and the objects that they route.
type Watch struct {
	Client *kube.Client
	// Name, if set, picks one Rollout.
	Namespace, Name string
	CrossNamespace  plan.CrossNamespace
	// NewDoctor returns a Doctor with nothing cached, so that the controller is read again.
	NewDoctor func() *doctor.Doctor

	rollouts store.Map[resource.Object]
	shared   freshcache.Cache[string, Inspector]

	mu    sync.Mutex
	shown map[types.NamespacedName]Row
}

// Run calls show with the first rows, and then with each row that changes, until ctx ends or show fails.
func (w *Watch) Run(ctx context.Context, first []Row, show func([]Row) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if err := show(first); err != nil {
		return err
	}
	w.shared.Timeout = resync
	w.shared.Fetch = func(ctx context.Context, namespace string, _ Inspector) (Inspector, error) {
		return Inspector{Records: cluster.ScanRecords(ctx, w.Client, namespace), Doctor: w.NewDoctor()}, nil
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
			changed.AddAfter(key, debounce)
		}
	})
	onRollout := func(before, now resource.Object) {
		if key := cmp.Or(KeyOf(now), KeyOf(before)); w.Name == "" || key.Name == w.Name {
			w.rollouts.Set(key, now)
			if now == nil {
				w.rollouts.Take(key)
			}
			changed.AddAfter(key, debounce)
		}
	}
	var running sync.WaitGroup
	start := sync.OnceFunc(func() { running.Go(func() { changed.Run(ctx) }) })
	stop(w.Client.FollowRollouts(ctx, kube.Followed{Namespace: w.Namespace}, start, onRollout))
	running.Wait()
	return context.Cause(ctx)
}

// update shows a Rollout's row if it differs from the last, and returns when to look at it again.
func (w *Watch) update(ctx context.Context, key types.NamespacedName, show func([]Row) error) (time.Duration, error) {
	stored, _ := w.rollouts.Get(key)
	inspector, _ := w.shared.Get(ctx, w.Namespace, time.Now().Add(-resync))
	inspector.Reader, inspector.CrossNamespace = w.Client.Watching(key), w.CrossNamespace
	if inspector.Doctor == nil { // The records took too long.
		inspector.Doctor = w.NewDoctor()
	}
	row := inspector.row(ctx, stored)

	w.mu.Lock()
	defer w.mu.Unlock()
	last, again := w.shown[key], resync
	w.shown[key] = row
	changed := ctx.Err() == nil && !reflect.DeepEqual(row, last)
	if row.State == Aborted && slices.ContainsFunc(row.Problems, func(p Problem) bool { return p.Type == Hold }) {
		again = health.AbortGrace // A wait for the plugin becomes a failure by time alone.
	}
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
