// Package inventory knows which objects have an entry of which Rollout. It
// learns that from records, so it also knows objects that no config names.
package inventory

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/freshcache"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Client lists records.
type Client interface {
	ID() string
	EachRecord(ctx context.Context, kind *traffic.Kind, namespace string, visit func(traffic.Ref, string)) error
}

// Inventory is safe for concurrent use.
type Inventory struct {
	client Client
	kinds  []*traffic.Kind
	found  func(types.NamespacedName)
	scans  freshcache.Cache[string, struct{}]

	mu sync.Mutex
	// entries has the UID in each entry, by Rollout and object.
	entries map[types.NamespacedName]map[traffic.Ref]types.UID
}

// New returns an empty inventory of these kinds. It calls found for each Rollout that gains an object.
func New(client Client, kinds []*traffic.Kind, found func(types.NamespacedName)) *Inventory {
	i := &Inventory{
		client: client, kinds: kinds, found: found,
		entries: map[types.NamespacedName]map[traffic.Ref]types.UID{},
	}
	i.scans.Fetch, i.scans.Spacing, i.scans.Timeout = i.scanRecords, time.Second, time.Minute
	return i
}

// Observe notes the entries of one object's record.
func (i *Inventory) Observe(ref traffic.Ref, text string) {
	parsed, _ := record.Parse(text, ref.Path())
	for _, entry := range parsed.Entries {
		// Another cluster's Rollout is not here to be found.
		if entry.Cluster == "" || entry.Cluster == i.client.ID() {
			i.Add(entry.Key(), ref, types.UID(entry.UID))
		}
	}
}

// Add notes that an object has an entry of a Rollout.
func (i *Inventory) Add(key types.NamespacedName, ref traffic.Ref, uid types.UID) {
	i.mu.Lock()
	if i.entries[key] == nil {
		i.entries[key] = map[traffic.Ref]types.UID{}
	}
	had, known := i.entries[key][ref]
	i.entries[key][ref] = uid
	i.mu.Unlock()
	if !known || had != uid {
		i.found(key)
	}
}

// Remove notes that an object no longer has an entry of a Rollout.
func (i *Inventory) Remove(key types.NamespacedName, ref traffic.Ref) {
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.entries[key], ref)
}

// Objects returns the objects that may have an entry of a Rollout, with the UID in each.
func (i *Inventory) Objects(key types.NamespacedName) map[traffic.Ref]types.UID {
	i.mu.Lock()
	defer i.mu.Unlock()
	return maps.Clone(i.entries[key])
}

// Forget drops all that is kept of a Rollout.
func (i *Inventory) Forget(key types.NamespacedName) {
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.entries, key)
}

// Scan lists the records in a namespace, or in all, unless an earlier Scan has done so. Watches show only the kinds
// that a config still names, and it may have changed while the plugin was down.
func (i *Inventory) Scan(ctx context.Context, namespace string) error {
	_, err := i.scans.Get(ctx, namespace, time.Time{})
	if err != nil {
		_, err = i.scans.Get(ctx, namespace, time.Now())
	}
	return err
}

func (i *Inventory) scanRecords(ctx context.Context, namespace string, done struct{}) (struct{}, error) {
	return done, errors.Join(recovery.Each(i.kinds, func(kind *traffic.Kind) error {
		err := i.client.EachRecord(ctx, kind, namespace, i.Observe)
		if errors.Is(err, traffic.ErrForbidden) {
			return nil // A kind that we may not read is not ours to clean up.
		}
		return err
	})...)
}
