// Package batch lets Rollouts that share an object share its writes. Changes that wait for one object are planned in
// order on one copy and sent as one patch, so they never conflict with each other.
//
// One Rollout's bad change must not block another's. If the API server refuses a shared patch, each change is tried
// alone. If a patch hangs, as in a webhook, the next of its priority is sent beside it, and each of its changes is
// tried alone too. Lower priorities wait for an abort however long it takes.
package batch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// overtakeAfter is how long a change waits for a patch of lower priority.
	overtakeAfter = 250 * time.Millisecond
	// hangAfter is the age at which a patch may be hanging in a webhook, because of any one of its changes.
	hangAfter = time.Second
	// After a patch of a busy object, the next waits gatherFactor times as long as that took, and at most maxGather.
	// Every patch costs the API server and each watcher the whole object, so fewer and fuller ones end sooner.
	gatherFactor = 3
	maxGather    = 400 * time.Millisecond
)

// Priority orders the writes that wait for one object, whichever Rollouts they are for, and chooses their rate limit at
// the API server. Who may work on one Rollout is a matter of lock.Priority.
type Priority int

// The priorities, from the lowest.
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
	// BeginUrgentWrite makes other work yield until done is called.
	BeginUrgentWrite() (done func())
}

// Request is one Rollout's change to one object.
type Request struct {
	// Change is sent as it is while the object still is Change.Live.
	Change plan.Change
	// Replan plans the change for another version of the object, which is nil if the object is gone.
	// It must be safe for concurrent use, since a change can be in two patches.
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

	mu    sync.Mutex
	lines map[traffic.Ref]*line
}

// line is the queue of requests for one object. It exists only while it has some, or is pausing to gather more. The
// Writer's lock guards it.
type line struct {
	waiting []*waiter
	// patches are in flight, oldest first. All carry the object's resourceVersion, so at most one is stored.
	patches []*patch
	// gatherUntil is when the next patch may begin, unless it is an abort's.
	gatherUntil time.Time
}

// patch is one request to the API server, which carries the changes of one or more waiters.
type patch struct {
	requests []*waiter
	priority Priority
	begun    time.Time
	// hung is true once the patch is older than hangAfter.
	hung   bool
	cancel context.CancelFunc
}

// waiter is a Request whose caller waits in Write.
type waiter struct {
	Request
	ctx context.Context
	// alone is true once a patch that it shared has been refused, or has hung while a later one was stored.
	alone, answered bool
	done            chan Response
}

// NewWriter returns a Writer that sends each priority through its own client.
func NewWriter(background, normal, urgent Client) *Writer {
	return &Writer{
		clients: map[Priority]Client{Background: background, Normal: normal, Urgent: urgent},
		lines:   map[traffic.Ref]*line{},
	}
}

// Write sends a change, and plans it again after a conflict. If a shared patch
// is refused or hangs, the change is tried alone.
//
// No patch that holds the change begins after ctx has ended. One that has begun
// is waited for, so a slow admission webhook cannot outlast every attempt.
func (w *Writer) Write(ctx context.Context, request Request) Response {
	if request.Priority == Urgent {
		done := w.clients[Urgent].BeginUrgentWrite()
		defer done()
	}
	ctx, cancel := context.WithCancel(ctx) // A patch that it has left behind must not send the change again.
	defer cancel()
	ref, r := request.Change.Ref, &waiter{Request: request, ctx: ctx, done: make(chan Response, 1)}
	w.update(ref, func(l *line) { l.add(r) })
	stop := context.AfterFunc(ctx, func() { w.update(ref, func(*line) {}) })
	defer stop()
	return <-r.done
}

// update changes an object's line under the lock, and then starts its next patch if it is time for one.
func (w *Writer) update(ref traffic.Ref, change func(*line)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	l := cmp.Or(w.lines[ref], &line{})
	w.lines[ref] = l
	change(l)
	l.dropEnded()
	if requests := l.next(); len(requests) > 0 {
		ctx, cancel := context.WithCancel(context.Background()) // The patch belongs to no single caller.
		p := &patch{requests: requests, priority: requests[0].Priority, begun: time.Now(), cancel: cancel}
		l.patches = append(l.patches, p)
		go w.runPatch(ctx, ref, p)
	}
	if len(l.waiting)+len(l.patches) == 0 && !l.gathers() {
		delete(w.lines, ref)
	}
}

// runPatch sends a patch and hands out its responses. Meanwhile it updates the line whenever the patch's age lets
// another begin.
func (w *Writer) runPatch(ctx context.Context, ref traffic.Ref, p *patch) {
	defer p.cancel()
	overtake := time.AfterFunc(overtakeAfter, func() { w.update(ref, func(*line) {}) })
	defer overtake.Stop()
	hang := time.AfterFunc(hangAfter, func() { w.update(ref, func(l *line) { l.markHung(p) }) })
	defer hang.Stop()
	responses, stored := send(ctx, w.clients[p.priority], ref, p.requests)
	w.update(ref, func(l *line) {
		busy := len(p.requests)+len(l.waiting) > 1
		if stored && busy && p.priority != Urgent {
			pause := min(gatherFactor*time.Since(p.begun), maxGather)
			l.gatherUntil = time.Now().Add(pause)
			time.AfterFunc(pause, func() { w.update(ref, func(*line) {}) })
		}
		l.finish(p, responses, stored)
	})
}

func (l *line) gathers() bool { return time.Now().Before(l.gatherUntil) }

func (l *line) add(requests ...*waiter) {
	for _, r := range requests {
		if !slices.Contains(l.waiting, r) {
			l.waiting = append(l.waiting, r)
		}
	}
}

func (l *line) inFlight(r *waiter) bool {
	return slices.ContainsFunc(l.patches, func(p *patch) bool { return slices.Contains(p.requests, r) })
}

// dropEnded removes the requests that are answered, or whose callers' contexts have ended. One that is only past its
// deadline still gets the answer of a patch in flight.
func (l *line) dropEnded() {
	for _, r := range l.waiting {
		if r.ended() && (!l.inFlight(r) || errors.Is(r.ctx.Err(), context.Canceled)) {
			r.answer(r.expired())
		}
	}
	l.waiting = slices.DeleteFunc(l.waiting, func(r *waiter) bool { return r.answered })
}

// markHung queues each change of a shared patch to be tried alone too. The patch goes on, as the webhook may be slow
// for all.
func (l *line) markHung(p *patch) {
	p.hung = true
	if len(p.requests) > 1 && slices.Contains(l.patches, p) {
		l.add(p.requests...)
	}
}

// finish hands out the responses of a patch. If it was stored, the other patches can
// only meet a conflict. They are cancelled, so that their changes need not wait for that.
func (l *line) finish(p *patch, responses []Response, stored bool) {
	position := slices.Index(l.patches, p)
	if position < 0 {
		return // It was cancelled.
	}
	l.patches = slices.Delete(l.patches, position, position+1)
	for i, r := range p.requests {
		if responses[i].sharedRefusal {
			r.alone = true
			l.add(r)
		} else {
			r.answer(responses[i])
		}
	}
	if !stored {
		return
	}
	for i, lost := range l.patches {
		lost.cancel()
		for _, r := range lost.requests {
			r.alone = r.alone || lost.hung && i < position
		}
		l.add(lost.requests...)
	}
	l.patches = nil
}

// next removes and returns the first request of the highest priority, with all that can share its patch. It returns nil
// while they must wait.
func (l *line) next() (taken []*waiter) {
	ready := slices.DeleteFunc(slices.Clone(l.waiting), (*waiter).ended)
	if len(ready) == 0 {
		return nil
	}
	first := slices.MaxFunc(ready, func(a, b *waiter) int { return cmp.Compare(a.Priority, b.Priority) })
	if first.Priority != Urgent && l.gathers() {
		return nil
	}
	for _, p := range l.patches {
		overtakes := p.priority < first.Priority && time.Since(p.begun) >= overtakeAfter
		if !overtakes && (p.priority != first.Priority || !p.hung) {
			return nil
		}
	}
	shares := func(r *waiter) bool {
		return !r.alone && !l.inFlight(r) && r.Priority == first.Priority && r.DryRun == first.DryRun
	}
	taken = slices.DeleteFunc(ready, func(r *waiter) bool { return r != first && (!shares(first) || !shares(r)) })
	l.waiting = slices.DeleteFunc(l.waiting, func(r *waiter) bool { return slices.Contains(taken, r) })
	return taken
}

// answer sends a waiter its response, unless it has had one. The caller has the Writer's lock.
func (w *waiter) answer(response Response) {
	if !w.answered {
		w.answered = true
		w.done <- response
	}
}
