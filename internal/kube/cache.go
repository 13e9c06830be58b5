package kube

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// cache keeps whole objects, only those that a Rollout watches, and one watch
// for each kind and namespace among them. A copy is served only while its watch
// is open and has seen no later version. So no read waits for a watch, and every
// read sees our own writes.
//
// It orders resourceVersion as a number. One that is not a number is never cached.
type cache struct {
	// client has no rate limit.
	client *Client

	mu      sync.Mutex
	objects map[traffic.Ref]*cached
	watched map[types.NamespacedName]sets.Set[traffic.Ref]
	watches map[watchKey]*watch
	handler func(Event)
}

const (
	// manyWatchers is the number of Rollouts from which an object is also kept decoded.
	manyWatchers = 8
	// firstListWait is how long a read waits for a new watch of its list, before it lists for itself.
	firstListWait = 2 * time.Second
)

// cached is one watched object or list.
type cached struct {
	watchers sets.Set[types.NamespacedName]
	watch    *watch
	cachedCopy
}

type cachedCopy struct {
	// raw is JSON, which is several times smaller than its decoded form.
	raw     []byte
	version uint64
	// decoded is kept too for an object that many Rollouts read, and counts only while raw is set. A list has no raw.
	decoded resource.Object
}

func newCache(client *Client) *cache {
	return &cache{
		client:  client,
		objects: map[traffic.Ref]*cached{},
		watched: map[types.NamespacedName]sets.Set[traffic.Ref]{},
		watches: map[watchKey]*watch{},
	}
}

// Event reports a new version of an object or a list that a Rollout watches, or that has a record.
type Event struct {
	Ref traffic.Ref
	// Watchers are the Rollouts that watch the object.
	Watchers []types.NamespacedName
	// Object is the new version, for kinds that are watched in full.
	Object resource.Object
	// Record is the object's record annotation. Recorded is true when this version has changed it, which means that
	// Lanekeeper wrote it.
	Record   string
	Recorded bool
	// Owned is the fieldsV1 of our entry in the object's managedFields, as JSON.
	Owned   string
	Deleted bool
	// Listed is true when the version is from the list with which a watch begins.
	Listed bool
	// Forbidden is true when nothing has changed, but RBAC does not let the object be watched.
	Forbidden bool
}

// OnEvent sets the function that gets each Event. It must not block.
func (c *Client) OnEvent(handler func(Event)) {
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	c.cache.handler = handler
}

// Watch watches an object for a Rollout, until Retain drops it.
func (c *Client) Watch(ctx context.Context, key types.NamespacedName, ref traffic.Ref) error {
	if ref.Kind.Unwatched || c.denials.get(ref) != nil {
		return nil
	}
	s, err := c.serverFor(ctx, ref.Kind)
	if err != nil {
		return err
	}
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	if c.cache.watched[key] == nil {
		c.cache.watched[key] = sets.New[traffic.Ref]()
	}
	c.cache.watched[key].Insert(ref)
	object := c.cache.objects[ref]
	if object == nil {
		object = &cached{watchers: sets.New[types.NamespacedName]()}
		c.cache.objects[ref] = object
	}
	object.watchers.Insert(key)
	c.cache.attach(ref, object, s)
	return nil
}

// Retain stops watching all of a Rollout's objects but these, and those that RBAC refuses.
// A watch ends with its last object.
func (c *Client) Retain(key types.NamespacedName, refs ...traffic.Ref) {
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	for ref := range c.cache.watched[key] {
		if slices.Contains(refs, ref) && c.denials.get(ref) == nil {
			continue
		}
		c.cache.watched[key].Delete(ref)
		object := c.cache.objects[ref]
		object.watchers.Delete(key)
		if len(object.watchers) == 0 {
			delete(c.cache.objects, ref)
			c.cache.detach(ref, object)
		}
	}
	if len(c.cache.watched[key]) == 0 {
		delete(c.cache.watched, key)
	}
}

// Watches reports whether a Rollout watches an object.
func (c *Client) Watches(key types.NamespacedName, ref traffic.Ref) bool {
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	return c.cache.watched[key].Has(ref)
}

// WatchedVersion returns the latest version that an open watch has shown of an
// object. It is 0 when there is no such watch, or the object does not exist.
func (c *Client) WatchedVersion(ref traffic.Ref) uint64 {
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	if object := c.cache.objects[ref]; object != nil && object.watch.open {
		return object.watch.seen[ref].version
	}
	return 0
}

// CheckWatch returns an error that says what is lost if RBAC does not let an object be watched, and otherwise nil.
func (c *Client) CheckWatch(ref traffic.Ref) error {
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	object := c.cache.objects[ref]
	if object == nil || object.watch.forbidden == "" {
		return nil
	}
	when := "after up to a minute"
	if object.watch.forbidden == "list" {
		when = "at the Rollout's next reconcile"
	}
	return traffic.Every(ref.Kind, ref.Namespace).
		Errorf("the controller may not watch them, so status is polled, and drift and new labels are seen only %s", when).
		WithHint("grant it list and watch on %s", ref.Kind.Resource)
}

// awaitList waits briefly for the watch of a list to open. The Rollouts that need the list then share that watch's
// first reading, which can be long.
func (c *cache) awaitList(ctx context.Context, ref traffic.Ref) {
	c.mu.Lock()
	list := c.objects[ref]
	if list == nil || !ref.IsList() {
		c.mu.Unlock()
		return
	}
	begun := list.watch.begun
	c.mu.Unlock()
	select {
	case <-begun:
	case <-ctx.Done():
	case <-time.After(firstListWait):
	}
}

// get returns an object or a list, decoded or else as JSON. Both are nil unless an open watch shows it to be current.
func (c *cache) get(s *server, ref traffic.Ref) (decoded resource.Object, raw []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	object := c.objects[ref]
	if object == nil || object.watch.server != s || !object.watch.open {
		return nil, nil
	}
	if ref.IsList() && object.decoded == nil {
		var summaries []resource.Object
		for _, seen := range object.watch.seen {
			summaries = append(summaries, seen.summary)
		}
		object.decoded = ref.NewList(summaries)
	}
	seen, exists := object.watch.seen[ref]
	if ref.IsList() || exists && object.raw != nil && seen.version <= object.version {
		return object.decoded, object.raw
	}
	return nil, nil
}

// put keeps an answer of the API server, if the object is watched and the cache has no such recent version.
func (c *cache) put(s *server, ref traffic.Ref, stored resource.Object) {
	version := resource.Version(resource.String(stored, "metadata", "resourceVersion"))
	c.mu.Lock()
	wanted := c.lacks(s, ref, version)
	c.mu.Unlock()
	if !wanted {
		return
	}
	stored = trimKeepingManagers(stored)
	raw := []byte(resource.Text(stored))
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.lacks(s, ref, version) {
		return
	}
	object := c.objects[ref]
	object.raw, object.version, object.decoded = raw, version, nil
	if len(object.watchers) >= manyWatchers {
		object.decoded = stored
	}
}

// lacks reports whether an object is watched on this server, and this version would add to its copy. The caller has the
// lock.
func (c *cache) lacks(s *server, ref traffic.Ref, version uint64) bool {
	object := c.objects[ref]
	return object != nil && object.watch.server == s && version > 0 &&
		(version > object.version || version == object.version && object.raw == nil)
}

func (c *cache) drop(ref traffic.Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if object := c.objects[ref]; object != nil {
		object.raw = nil
	}
}

// trim returns an object without managedFields and most of its pod template. They are often most of it, and routing
// never reads them.
func trim(o resource.Object) resource.Object {
	if resource.Get(o, "spec", "template") != nil { // A Rollout or a ReplicaSet.
		labels := resource.Get(o, "spec", "template", "metadata", "labels")
		o = resource.With(o, resource.With(nil, labels, "metadata", "labels"), "spec", "template")
		o = resource.Without(o, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	}
	return resource.Without(o, "metadata", "managedFields")
}
