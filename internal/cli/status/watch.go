package status

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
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

	mu       sync.Mutex
	rollouts map[types.NamespacedName]resource.Object
	changed  sets.Set[types.NamespacedName]
	signal   chan struct{}
	shown    map[types.NamespacedName]Row
	records  cluster.Scan
}

// Run gives show all rows once, and then those that have changed, until ctx ends or show fails.
func (w *Watch) Run(ctx context.Context, show func([]Row) error) error {
	w.rollouts, w.shown = map[types.NamespacedName]resource.Object{}, map[types.NamespacedName]Row{}
	w.changed, w.signal = sets.New[types.NamespacedName](), make(chan struct{}, 1)
	w.Client.OnEvent(func(event kube.Event) { w.mark(event.Watchers...) })
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ready, ended := make(chan struct{}), make(chan error, 1)
	which := kube.Followed{Namespace: w.Namespace}
	go func() { ended <- w.Client.FollowRollouts(ctx, which, func() { close(ready) }, w.see) }()
	select {
	case err := <-ended:
		return err
	case <-ready:
	}

	// Lists make the first rows quickly. The next round starts the watches.
	w.records = cluster.ScanRecords(ctx, w.Client, w.Namespace)
	snapshot := &cluster.Snapshot{Client: w.Client, AllNamespaces: w.Namespace == ""}
	rows := w.update(ctx, func(types.NamespacedName) traffic.Reader { return snapshot })
	w.markAll()
	ticker := time.NewTicker(resync)
	defer ticker.Stop()
	for first := true; ctx.Err() == nil; first = false {
		if first || len(rows) > 0 {
			err := show(rows)
			if err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			w.records = cluster.ScanRecords(ctx, w.Client, w.Namespace)
			w.markAll()
		case <-w.signal:
			time.Sleep(gather)
		}
		rows = w.update(ctx, w.Client.Watching)
	}
	return nil
}

func (w *Watch) see(before, now resource.Object) {
	key := KeyOf(now)
	if now == nil {
		key = KeyOf(before)
	}
	if w.Name != "" && key.Name != w.Name {
		return
	}
	w.mu.Lock()
	w.rollouts[key] = now
	if now == nil {
		delete(w.rollouts, key)
	}
	w.mu.Unlock()
	w.mark(key)
}

func (w *Watch) mark(keys ...types.NamespacedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changed.Insert(keys...)
	select {
	case w.signal <- struct{}{}:
	default:
	}
}

func (w *Watch) markAll() { w.mark(slices.Collect(maps.Keys(w.shown))...) }

// take returns the Rollouts that were marked, and the copies of those that exist.
func (w *Watch) take() (keys sets.Set[types.NamespacedName], stored []resource.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	keys, w.changed = w.changed, sets.New[types.NamespacedName]()
	for key := range keys {
		if object := w.rollouts[key]; object != nil {
			stored = append(stored, object)
		}
	}
	return keys, stored
}

// update returns the rows that differ from those shown.
func (w *Watch) update(ctx context.Context, reader func(types.NamespacedName) traffic.Reader) []Row {
	gone, stored := w.take()
	var changed []Row
	for _, row := range (Inspector{Reader: reader, CrossNamespace: w.CrossNamespace, Records: w.records}).Rows(ctx, stored) {
		gone.Delete(row.Key())
		if !reflect.DeepEqual(row, w.shown[row.Key()]) {
			changed = append(changed, row)
		}
		w.shown[row.Key()] = row
	}
	for key := range gone {
		if _, shown := w.shown[key]; shown {
			changed = append(changed, newRow(key, Gone))
		}
		delete(w.shown, key)
		w.Client.Retain(key)
	}
	return changed
}
