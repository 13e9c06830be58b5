// Package queue is the work loop of every reconciler: a rate-limited queue with
// a bounded number of workers.
package queue

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/util/workqueue"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
)

const firstBackoff = 20 * time.Millisecond

// Reconcile brings one key up to date. It never runs twice at once for a key.
// An error or a panic brings another run after an exponential backoff. Otherwise
// a delay above zero brings another run after that delay.
type Reconcile[K comparable] func(ctx context.Context, key K) (requeueAfter time.Duration, err error)

// Options configure a Queue.
type Options struct {
	// Name labels the queue's metric.
	Name string
	// Workers is the most keys that are reconciled at once. An idle worker costs nothing.
	Workers int
	// MaxBackoff is the longest wait after an error.
	MaxBackoff time.Duration
}

// Queue is safe for concurrent use. A key that is added several times before its turn runs once.
type Queue[K comparable] struct {
	items     workqueue.TypedRateLimitingInterface[K]
	reconcile Reconcile[K]
	workers   int
}

// New returns a queue that takes keys at once, and works on them in Run.
func New[K comparable](options Options, reconcile Reconcile[K]) *Queue[K] {
	fifo := &measured[K]{Queue: workqueue.DefaultQueue[K](), depth: metrics.QueueDepth.WithLabelValues(options.Name)}
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[K]{
		Queue: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[K]{Queue: fifo}),
	})
	items := workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[K](firstBackoff, options.MaxBackoff),
		workqueue.TypedRateLimitingQueueConfig[K]{DelayingQueue: delaying},
	)
	return &Queue[K]{items: items, reconcile: reconcile, workers: options.Workers}
}

// Add asks for a run as soon as a worker is free.
func (q *Queue[K]) Add(key K) { q.items.Add(key) }

// AddAfter asks for a run after a delay. Of several delays for one key, the one that ends first counts.
func (q *Queue[K]) AddAfter(key K, delay time.Duration) { q.items.AddAfter(key, delay) }

// Run works until ctx ends, and returns once the runs under way have ended.
func (q *Queue[K]) Run(ctx context.Context) {
	context.AfterFunc(ctx, q.items.ShutDown)
	var running sync.WaitGroup
	defer running.Wait()
	for busy := make(chan struct{}, q.workers); ; {
		busy <- struct{}{}
		key, closed := q.items.Get()
		if closed || ctx.Err() != nil {
			return
		}
		running.Go(func() {
			q.process(ctx, key)
			<-busy
		})
	}
}

func (q *Queue[K]) process(ctx context.Context, key K) {
	defer q.items.Done(key)
	var requeueAfter time.Duration
	err := recovery.Do(func() (err error) {
		requeueAfter, err = q.reconcile(ctx, key)
		return err
	})
	if err != nil {
		q.items.AddRateLimited(key)
		return
	}
	q.items.Forget(key)
	if requeueAfter > 0 {
		q.items.AddAfter(key, requeueAfter)
	}
}

// measured is a FIFO that keeps the depth metric, also for keys that arrive after a delay.
type measured[K comparable] struct {
	workqueue.Queue[K]
	depth prometheus.Gauge
}

func (m *measured[K]) Push(key K) {
	m.Queue.Push(key)
	m.depth.Inc()
}

func (m *measured[K]) Pop() K {
	m.depth.Dec()
	return m.Queue.Pop()
}
