// Package reconcile is the work loop of the stand-in controllers.
package reconcile

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const workers = 4

// Loop calls a function for each key that changed, never twice at once for one key, and retries failures.
type Loop[K comparable] struct {
	queue workqueue.TypedRateLimitingInterface[K]
	sync  func(context.Context, K) error
}

// NewLoop returns a Loop that calls sync once it runs.
func NewLoop[K comparable](sync func(context.Context, K) error) *Loop[K] {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[K](10*time.Millisecond, 5*time.Second)
	return &Loop[K]{workqueue.NewTypedRateLimitingQueue(backoff), sync}
}

// Add asks for a sync of one key.
func (l *Loop[K]) Add(key K) { l.queue.Add(key) }

// Watch asks for a sync of an object's keys, old and new, whenever it changes.
func (l *Loop[K]) Watch(informer cache.SharedInformer, keys func(client.Object) []K) error {
	changed := func(item any) {
		if gone, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = gone.Obj
		}
		if obj, ok := item.(client.Object); ok {
			for _, key := range keys(obj) {
				l.Add(key)
			}
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		DeleteFunc: changed,
		UpdateFunc: func(before, after any) { changed(before); changed(after) },
	})
	return err
}

// Run works until ctx ends.
func (l *Loop[K]) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for key, closed := l.queue.Get(); !closed; key, closed = l.queue.Get() {
				if l.sync(ctx, key) != nil {
					l.queue.AddRateLimited(key)
				} else {
					l.queue.Forget(key)
				}
				l.queue.Done(key)
			}
		})
	}
	<-ctx.Done()
	l.queue.ShutDown()
	wg.Wait()
}
