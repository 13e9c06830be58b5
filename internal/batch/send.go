package batch

import (
	"context"
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// send plans the requests in order on one copy of the object and writes the result, again after a conflict.
func send(ctx context.Context, client Client, ref traffic.Ref, requests []*waiter) (responses []Response, stored bool) {
	responses = make([]Response, len(requests))
	err := kube.RetryOnConflict(func() error {
		for i, request := range requests {
			responses[i] = Response{Change: request.Change}
		}
		return recovery.Do(func() error { return planAndWrite(ctx, client, ref, requests, responses) })
	})
	for i := range responses {
		if responses[i].Err == nil {
			responses[i].Err = err
			responses[i].sharedRefusal = kube.IsRefusal(err) && len(requests) > 1
			stored = stored || err == nil && responses[i].Change.Changed && !requests[i].DryRun
		}
	}
	return responses, stored
}

// planAndWrite is one attempt of send. It puts each request's own error in its response, and returns the shared one.
func planAndWrite(ctx context.Context, client Client, ref traffic.Ref, requests []*waiter, responses []Response) error {
	live, err := client.GetCached(ctx, ref)
	if err != nil && !errors.Is(err, traffic.ErrNotFound) {
		return err
	}
	next, changed := live, false
	var included []*waiter
	for i, request := range requests {
		responses[i] = request.planOn(next, changed)
		if responses[i].Err == nil && responses[i].Change.Changed {
			next, changed = responses[i].Change.Next, true
			included = append(included, request)
		}
	}
	if !changed {
		return nil
	}
	// A caller may end while the patch waits for the rate limit. The others are then planned again.
	withdrawn := func() bool { return slices.ContainsFunc(included, (*waiter).ended) }
	options := kube.WriteOptions{DryRun: requests[0].DryRun, Withdrawn: withdrawn}
	stored, err := client.Write(ctx, ref, live, next, options)
	if err != nil {
		return err
	}
	annotations := func(o resource.Object) resource.Object { return resource.Map(o, "metadata", "annotations") }
	if !resource.Equal(stored["spec"], next["spec"]) || !resource.Equal(annotations(stored), annotations(next)) {
		for i := range responses {
			responses[i].Mutated = stored
		}
	}
	return nil
}

// planOn plans the request for a copy of the object, which earlier requests may have changed.
func (w *waiter) planOn(object resource.Object, changed bool) (response Response) {
	// This check follows the read. So a caller that was preempted never writes over its successor's change.
	if w.ended() {
		return w.expired()
	}
	if !changed && resource.SameVersion(object, w.Change.Live) {
		return Response{Change: w.Change}
	}
	response.Err = recovery.Do(func() (err error) {
		response.Change, err = w.Replan(w.ctx, object)
		return err
	})
	return response
}

func (w *waiter) ended() bool { return w.ctx.Err() != nil }

// expired returns the response for a request whose context ended before it was sent.
func (w *waiter) expired() Response {
	err := w.Change.Errorf("the write %w before it began (%w)", traffic.ErrTransient, context.Cause(w.ctx)).
		WithHint("it is tried again; if this lasts, check the API server and its webhooks")
	return Response{Change: w.Change, Err: err}
}
