// Package batch lets Rollouts that share an object share its writes. Changes
// that wait for one object are planned in order on one copy and sent as one
// patch, so they never conflict with each other.
package batch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// overtakeAfter is how long a change waits for a patch of lower priority, which may hang in a webhook.
const overtakeAfter = 250 * time.Millisecond

// Priority orders the changes that wait for one object, and chooses their rate limit.
type Priority int

// The priorities.
const (
	Background Priority = iota // cleanup
	Normal                     // a call from the controller
	Urgent                     // an abort
)

// Client reads and writes objects.
type Client interface {
	GetCached(ctx context.Context, ref traffic.Ref) (resource.Object, error)
	Write(
		ctx context.Context, ref traffic.Ref, live, next resource.Object, options kube.WriteOptions,
	) (resource.Object, error)
	// BeginUrgentWrite has other work yield until done is called.
	BeginUrgentWrite() (done func())
}

// Request is one Rollout's change to one object.
type Request struct {
	// Change is sent as it is while the object still is Change.Live.
	Change plan.Change
	// Replan plans the change for another version of the object, which is nil if the object is gone.
	Replan   func(ctx context.Context, live resource.Object) (plan.Change, error)
	DryRun   bool
	Priority Priority
}

// Response is what became of a Request.
type Response struct {
	// Change is the last plan. Without an error, it has been stored or needed no write.
	Change plan.Change
	// Mutated is what the API server stored, if that differs from what was sent.
	Mutated resource.Object
	Err     error

	// sharedRefusal marks an error that another Rollout's change may have caused.
	sharedRefusal bool
}

// Writer is safe for concurrent use.
type Writer struct {
	clients map[Priority]Client

	mu      sync.Mutex
	objects map[traffic.Ref]*object
}

// object is the requests for one object. It exists only while there are some.
type object struct {
	waiting []*waiter
	// sending has the start of the patch in flight, for each priority that has one.
	sending map[Priority]time.Time
	// writers counts the calls of Write by priority. It includes those that are between two attempts.
	writers map[Priority]int
}

type waiter struct {
	Request
	ctx   context.Context
	alone bool
	done  chan Response
}

// NewWriter returns a Writer that sends each priority through its own client.
func NewWriter(background, normal, urgent Client) *Writer {
	return &Writer{
		clients: map[Priority]Client{Background: background, Normal: normal, Urgent: urgent},
		objects: map[traffic.Ref]*object{},
	}
}

// Write sends a change, and plans it again after a conflict. If a shared patch
// is refused, the change is tried alone.
//
// No patch that holds the change begins after ctx has ended. One that has begun
// is waited for, so a slow admission webhook cannot outlast every attempt.
func (w *Writer) Write(ctx context.Context, request Request) Response {
	if request.Priority == Urgent {
		done := w.clients[Urgent].BeginUrgentWrite()
		defer done()
	}
	w.count(request, 1)
	defer w.dispatch(request.Change.Ref) // Requests of lower priority may have waited behind it.
	defer w.count(request, -1)
	response := w.retry(ctx, request, false)
	if response.sharedRefusal {
		return w.retry(ctx, request, true)
	}
	return response
}

func (w *Writer) count(request Request, delta int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	ref := request.Change.Ref
	if w.objects[ref] == nil {
		w.objects[ref] = &object{sending: map[Priority]time.Time{}, writers: map[Priority]int{}}
	}
	writers := w.objects[ref].writers
	writers[request.Priority] += delta
	if writers[request.Priority] == 0 {
		delete(writers, request.Priority)
	}
}

func (w *Writer) retry(ctx context.Context, request Request, alone bool) (response Response) {
	_ = kube.RetryOnConflict(func() error { // The response holds the error.
		response = w.submit(&waiter{Request: request, ctx: ctx, alone: alone, done: make(chan Response, 1)})
		return response.Err
	})
	return response
}

func (w *Writer) submit(request *waiter) Response {
	ref := request.Change.Ref
	w.mu.Lock()
	w.objects[ref].waiting = append(w.objects[ref].waiting, request)
	w.mu.Unlock()
	w.dispatch(ref)

	overtake := time.AfterFunc(overtakeAfter, func() { w.dispatch(ref) })
	defer overtake.Stop()
	select {
	case response := <-request.done:
		return response
	case <-request.ctx.Done():
	}
	removed := w.remove(ref, request)
	if removed {
		return request.expired()
	}
	return <-request.done
}

// remove takes a request out of the line, unless its patch has begun.
func (w *Writer) remove(ref traffic.Ref, request *waiter) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	o := w.objects[ref]
	if o == nil || !slices.Contains(o.waiting, request) {
		return false
	}
	o.waiting = slices.DeleteFunc(o.waiting, func(other *waiter) bool { return other == request })
	return true
}

// dispatch starts the object's next patch, if it is time for one.
func (w *Writer) dispatch(ref traffic.Ref) {
	w.mu.Lock()
	defer w.mu.Unlock()
	o := w.objects[ref]
	if o == nil {
		return
	}
	if len(o.writers)+len(o.sending) == 0 {
		delete(w.objects, ref)
		return
	}
	requests := o.next()
	if len(requests) == 0 {
		return
	}
	priority := requests[0].Priority
	o.sending[priority] = time.Now()
	go func() {
		responses := send(w.clients[priority], ref, requests)
		w.mu.Lock()
		delete(o.sending, priority)
		w.mu.Unlock()
		for i, request := range requests {
			request.done <- responses[i]
		}
		w.dispatch(ref)
	}()
}

// next takes the first request of the highest priority, with all that can share its patch.
func (o *object) next() []*waiter {
	if len(o.waiting) == 0 {
		return nil
	}
	first := slices.MaxFunc(o.waiting, func(a, b *waiter) int { return cmp.Compare(a.Priority, b.Priority) })
	for priority, started := range o.sending {
		if priority >= first.Priority || time.Since(started) < overtakeAfter {
			return nil
		}
	}
	for priority := range o.writers {
		if priority > first.Priority {
			return nil // It met a conflict, and this patch would cause the next.
		}
	}
	var taken, rest []*waiter
	for _, request := range o.waiting {
		shares := !first.alone && !request.alone && request.Priority == first.Priority && request.DryRun == first.DryRun
		if shares || request == first {
			taken = append(taken, request)
		} else {
			rest = append(rest, request)
		}
	}
	o.waiting = rest
	return taken
}
