package kube

import (
	"context"
	"hash/maphash"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var recordSeed = maphash.MakeSeed()

// watchKey names a watch. A watch for single objects keeps only their versions, and one for a list their summaries too.
type watchKey struct {
	source
	isList bool
}

// watch is the follower that keeps the cache current. It runs while an object or a list uses it. The cache's lock
// guards it.
type watch struct {
	watchKey
	cache *cache
	users map[traffic.Ref]*cached
	stop  context.CancelFunc
	// seen is nil until the first list has come.
	seen map[traffic.Ref]seen
	// open is true while the API server is sending events.
	open bool
	// forbidden is the verb that RBAC refused at the last attempt, if any.
	forbidden string
	// begun is closed once the first watch is open, or the attempt has failed.
	begun    chan struct{}
	endBegin func()
}

// seen is the last version of an object, with a hash of its record.
type seen struct {
	version, record uint64
	summary         resource.Object
}

// attach moves an object or a list to its watch on a server, which it starts if need be. The caller has the lock.
func (c *cache) attach(ref traffic.Ref, object *cached, s *server) {
	key := watchKey{source{server: s, kind: ref.Kind, namespace: ref.ListNamespace()}, ref.IsList()}
	key.metadataOnly = !ref.IsList() && !ref.Kind.WatchedInFull
	if object.watch != nil && object.watch.watchKey == key {
		return
	}
	c.detach(ref, object)
	w := c.watches[key]
	if w == nil {
		ctx, stop := context.WithCancel(c.client.life)
		w = &watch{watchKey: key, cache: c, users: map[traffic.Ref]*cached{}, stop: stop, begun: make(chan struct{})}
		w.endBegin = sync.OnceFunc(func() { close(w.begun) })
		c.watches[key] = w
		go c.client.follow(ctx, key.source, w)
	}
	w.users[ref], object.watch, object.cachedCopy = object, w, cachedCopy{}
}

// detach takes an object off its watch, and ends the watch if that was its last user. The caller has the lock.
func (c *cache) detach(ref traffic.Ref, object *cached) {
	w := object.watch
	if w == nil {
		return
	}
	delete(w.users, ref)
	if len(w.users) == 0 {
		w.stop()
		delete(c.watches, w.watchKey)
	}
}

func (w *watch) reduce(whole resource.Object) resource.Object {
	if w.isList {
		return w.kind.Summarize(whole)
	}
	return trim(whole)
}

// listed sends an event for every watched object, changed or not, since work may have failed or read live meanwhile.
func (w *watch) listed(items []item) {
	w.cache.dispatch(func() (events []Event) {
		afterGap := w.seen != nil
		w.seen = make(map[traffic.Ref]seen, len(items))
		for _, it := range items {
			events = append(events, w.observe(it)...)
		}
		if w.isList {
			return w.listChanged()
		}
		for ref, object := range w.users {
			now, exists := w.seen[ref]
			if afterGap && now.version != object.version {
				object.cachedCopy = cachedCopy{} // Even the order of versions is in doubt.
			}
			if !exists {
				events = append(events, w.observe(item{ref: ref, deleted: true})...)
			}
		}
		return events
	})
}

func (w *watch) opened() {
	defer w.endBegin()
	w.cache.mu.Lock()
	defer w.cache.mu.Unlock()
	w.open, w.forbidden = true, ""
}

func (w *watch) changed(it item) {
	if !w.isList && !w.metadataOnly && !it.deleted {
		w.cache.put(w.server, it.ref, it.object)
	}
	w.cache.dispatch(func() []Event {
		before := w.seen[it.ref].summary
		events := w.observe(it)
		if w.isList && !w.sameSummary(before, w.seen[it.ref].summary) {
			return w.listChanged()
		}
		return events
	})
}

// ended marks the watch as closed, and sends the watchers an event when RBAC begins to refuse it.
func (w *watch) ended(verb string, err error) {
	defer w.endBegin()
	if !apierrors.IsForbidden(err) {
		verb = ""
	}
	w.cache.dispatch(func() (events []Event) {
		before := w.forbidden
		w.open, w.forbidden = false, verb
		if verb == "" || verb == before {
			return nil
		}
		for ref, object := range w.users {
			events = append(events, Event{Ref: ref, Watchers: object.watchers.UnsortedList(), Forbidden: true})
		}
		return events
	})
}

// observe records a version. It returns an event if that is of a single object with a watcher or a record.
func (w *watch) observe(it item) []Event {
	before, known := w.seen[it.ref]
	now := seen{version: it.version, record: maphash.String(recordSeed, it.record)}
	if w.isList {
		now.summary = it.object
	}
	w.seen[it.ref] = now
	event := Event{Ref: it.ref, Object: it.object, Record: it.record, Owned: it.owned, Listed: !w.open}
	event.Recorded = known && it.record != "" && now.record != before.record
	if it.deleted {
		delete(w.seen, it.ref)
		event = Event{Ref: it.ref, Deleted: true}
	}
	if object := w.users[it.ref]; object != nil {
		// That includes a Rollout that has already read this version, since it may not have planned with it.
		event.Watchers = object.watchers.UnsortedList()
		if it.deleted {
			object.raw = nil
		}
	} else if event.Record == "" {
		return nil
	}
	return []Event{event}
}

func (w *watch) sameSummary(a, b resource.Object) bool {
	if w.namespace == "" && a != nil && b != nil { // No selector reads such a list, and labels change often.
		a, b = resource.Without(a, "metadata", "labels"), resource.Without(b, "metadata", "labels")
	}
	return resource.Equal(a, b)
}

// listChanged drops the list that was made of the summaries, and returns its event.
func (w *watch) listChanged() (events []Event) {
	for ref, list := range w.users {
		list.decoded = nil
		events = append(events, Event{Ref: ref, Watchers: list.watchers.UnsortedList()})
	}
	return events
}

// dispatch runs update under the lock, and delivers its events outside it.
func (c *cache) dispatch(update func() []Event) {
	c.mu.Lock()
	events := update()
	handler := c.handler
	c.mu.Unlock()
	if handler == nil {
		return
	}
	for _, event := range events {
		_ = recovery.Do(func() error { // Do logs a panic, and the other events still go out.
			handler(event)
			return nil
		})
	}
}
