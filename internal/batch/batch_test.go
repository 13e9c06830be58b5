package batch_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/batch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var (
	kind   = &traffic.Kind{Name: "Widget", APIVersion: "example.com/v1", Resource: "widgets"}
	shared = traffic.Ref{Kind: kind, Namespace: kubetest.Namespace, Name: "shared"}
)

type fixture struct {
	*kubetest.Server
	writer *batch.Writer
}

func run(t *testing.T, options kube.Options, test func(t *testing.T, f fixture)) {
	synctest.Test(t, func(t *testing.T) {
		s := kubetest.NewServer(t, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: shared}, spec: {theirs: x}}")
		client := s.Client(t.Context(), options)
		test(t, fixture{s, batch.NewWriter(client.Background(), client, client.Urgent())})
	})
}

// set is the request to set one field of the spec.
func (f fixture) set(field string, priority batch.Priority) batch.Request {
	replan := func(_ context.Context, live resource.Object) (plan.Change, error) {
		next, spec := maps.Clone(live), maps.Clone(resource.Map(live, "spec"))
		next["spec"], spec[field] = spec, "x"
		return plan.Change{Ref: shared, Live: live, Next: next, Changed: !resource.Equal(live, next)}, nil
	}
	change, _ := replan(context.Background(), f.Get("widgets/shared"))
	return batch.Request{Change: change, Replan: replan, Priority: priority}
}

// start submits a request, and returns once it is sent or waits.
func (f fixture) start(ctx context.Context, request batch.Request) <-chan batch.Response {
	done := make(chan batch.Response, 1)
	go func() { done <- f.writer.Write(ctx, request) }()
	synctest.Wait()
	return done
}

// occupy keeps a patch in flight for half a second, so that the next requests gather.
func (f fixture) occupy(ctx context.Context) {
	f.Intercept("patch .*", kubetest.Once(kubetest.Delay(time.Second/2)))
	f.start(ctx, f.set("first", batch.Normal))
}

func (f fixture) wantFields(t *testing.T, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(resource.Map(f.Get("widgets/shared"), "spec"))); !slices.Equal(got, want) {
		t.Errorf("the spec has %v, not %v", got, want)
	}
}

func TestRequestsThatWaitShareOnePatch(t *testing.T) {
	run(t, kube.Options{}, func(t *testing.T, f fixture) {
		f.occupy(t.Context())
		var responses []<-chan batch.Response
		for i := range 100 {
			responses = append(responses, f.start(t.Context(), f.set(fmt.Sprint("field", i), batch.Normal)))
		}
		for _, done := range responses {
			if response := <-done; response.Err != nil || response.Mutated != nil {
				t.Fatalf("a request ended with %+v", response)
			}
		}
		if patches, spec := f.Requests("patch .*"), resource.Map(f.Get("widgets/shared"), "spec"); len(patches) != 2 || len(spec) != 102 {
			t.Errorf("%d patches stored %d fields, not 2 and 102", len(patches), len(spec))
		}
	})
}

func TestADryRunNeverSharesARealPatch(t *testing.T) {
	run(t, kube.Options{}, func(t *testing.T, f fixture) {
		f.occupy(t.Context())
		dry := f.set("dry", batch.Normal)
		dry.DryRun = true
		f.start(t.Context(), f.set("real", batch.Normal))
		if response := <-f.start(t.Context(), dry); response.Err != nil {
			t.Error(response.Err)
		}
		f.wantFields(t, "first", "real", "theirs")
	})
}

func TestAConflictIsPlannedAgain(t *testing.T) {
	run(t, kube.Options{}, func(t *testing.T, f fixture) {
		f.Intercept("patch .*", kubetest.Once(kubetest.Before(func() { f.Patch("widgets/shared", "spec: {later: x}") })))
		response := f.writer.Write(t.Context(), f.set("ours", batch.Normal))
		if response.Err != nil || resource.Get(response.Change.Live, "spec", "later") == nil {
			t.Errorf("the response is %+v", response)
		}
		f.wantFields(t, "later", "ours", "theirs")
	})
}

func TestABadChangeBlocksNoOther(t *testing.T) {
	run(t, kube.Options{}, func(t *testing.T, f fixture) {
		f.Intercept("patch .*", func(ctx context.Context, request kubetest.Request, serve func() error) error {
			if resource.Get(request.Body, "spec", "refused") != nil {
				return kubetest.Refuse(ctx, request, serve)
			}
			return serve()
		})
		f.occupy(t.Context())
		unplannable := f.set("unplannable", batch.Normal)
		unplannable.Replan = func(context.Context, resource.Object) (plan.Change, error) {
			return plan.Change{}, errors.New("no plan")
		}
		a, refused := f.start(t.Context(), f.set("a", batch.Normal)), f.start(t.Context(), f.set("refused", batch.Normal))
		failed, b := f.start(t.Context(), unplannable), f.start(t.Context(), f.set("b", batch.Normal))
		if err := errors.Join((<-a).Err, (<-b).Err); err != nil {
			t.Errorf("a good change failed: %v", err)
		}
		if !kube.IsRefusal((<-refused).Err) || (<-failed).Err == nil {
			t.Error("a bad change succeeded")
		}
		f.wantFields(t, "a", "b", "first", "theirs")
	})
}

func TestAnUrgentRequestOvertakesAHungPatchAndThoseThatWait(t *testing.T) {
	run(t, kube.Options{}, func(t *testing.T, f fixture) {
		f.Intercept("patch .*", kubetest.Once(kubetest.Delay(20*time.Second)))
		slow := f.start(t.Context(), f.set("slow", batch.Normal))
		f.start(t.Context(), f.set("waiting", batch.Normal))
		begun := time.Now()
		if err := f.writer.Write(t.Context(), f.set("urgent", batch.Urgent)).Err; err != nil || time.Since(begun) > time.Second/2 {
			t.Errorf("the urgent request took %s: %v", time.Since(begun), err)
		}
		<-slow
		synctest.Wait()
		f.wantFields(t, "slow", "theirs", "urgent", "waiting")
	})
}

func TestAWriteOutlivesItsCallersDeadline(t *testing.T) {
	run(t, kube.Options{}, func(t *testing.T, f fixture) {
		f.Intercept("patch .*", kubetest.Delay(14*time.Second))
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		if err := f.writer.Write(ctx, f.set("ours", batch.Normal)).Err; err != nil {
			t.Error(err)
		}
		f.wantFields(t, "ours", "theirs")
	})
}

func TestNoPatchBeginsAfterItsCallerIsCancelled(t *testing.T) {
	for name, tc := range map[string]struct {
		options kube.Options
		prepare func(context.Context, fixture)
	}{
		"behind another patch": {prepare: func(ctx context.Context, f fixture) { f.occupy(ctx) }},
		"during the read":      {prepare: func(_ context.Context, f fixture) { f.Intercept("get .*", kubetest.Delay(time.Second)) }},
		"at the rate limit":    {options: kube.Options{QPS: 1, Burst: 1}, prepare: func(context.Context, fixture) {}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, tc.options, func(t *testing.T, f fixture) {
				tc.prepare(t.Context(), f)
				ctx, cancel := context.WithCancel(t.Context())
				cancelled, other := f.start(ctx, f.set("cancelled", batch.Normal)), f.start(t.Context(), f.set("other", batch.Normal))
				cancel()
				if err := (<-cancelled).Err; !errors.Is(err, context.Canceled) || !errors.Is(err, traffic.ErrTransient) {
					t.Errorf("the cancelled request ended with %v", err)
				}
				if err := (<-other).Err; err != nil {
					t.Errorf("the other request ended with %v", err)
				}
				if resource.Get(f.Get("widgets/shared"), "spec", "cancelled") != nil {
					t.Error("the cancelled change was stored")
				}
			})
		})
	}
}

// hangOn has a webhook take 18 s over each patch that holds a field.
func (f fixture) hangOn(field string) {
	f.Intercept("patch .*", func(ctx context.Context, request kubetest.Request, serve func() error) error {
		if resource.Get(request.Body, "spec", field) != nil {
			return kubetest.Delay(18*time.Second)(ctx, request, serve)
		}
		return serve()
	})
}

func TestAChangeThatHangsInAWebhookHoldsUpNoOther(t *testing.T) {
	for _, priority := range []batch.Priority{batch.Normal, batch.Urgent} {
		for _, sharesPatch := range []bool{false, true} {
			run(t, kube.Options{}, func(t *testing.T, f fixture) {
				f.hangOn("hung")
				if sharesPatch {
					f.Intercept("patch .*", kubetest.Once(kubetest.Delay(100*time.Millisecond)))
					f.start(t.Context(), f.set("first", priority))
				}
				begun, hung := time.Now(), f.start(t.Context(), f.set("hung", priority))
				var others []<-chan batch.Response
				for i := range 20 {
					others = append(others, f.start(t.Context(), f.set(fmt.Sprint("field", i), priority)))
				}
				for _, done := range others {
					if err := (<-done).Err; err != nil || time.Since(begun) > 2500*time.Millisecond {
						t.Fatalf("at priority %d, sharing %t, a change took %s: %v", priority, sharesPatch, time.Since(begun), err)
					}
				}
				if err := (<-hung).Err; err != nil {
					t.Errorf("the slow change ended with %v", err)
				}
			})
		}
	}
}

// Until its call returns, the controller can do nothing for the abort, such as scaling stable up.
func TestAnAbortedCallDoesNotWaitForTheHungPatchThatItShares(t *testing.T) {
	run(t, kube.Options{}, func(t *testing.T, f fixture) {
		f.hangOn("hung")
		f.occupy(t.Context())
		ctx, abort := context.WithCancel(t.Context())
		hung, aborted := f.start(t.Context(), f.set("hung", batch.Normal)), f.start(ctx, f.set("aborted", batch.Normal))
		kubetest.Advance(600 * time.Millisecond)
		abort()
		if begun := time.Now(); (<-aborted).Err == nil || time.Since(begun) > time.Second {
			t.Errorf("the call ended after %s", time.Since(begun))
		}
		<-hung
	})
}

func TestAbortsStillShareAPatchBehindAWebhookThatIsSlowForAll(t *testing.T) {
	run(t, kube.Options{}, func(t *testing.T, f fixture) {
		f.Intercept("patch .*", kubetest.Delay(14*time.Second))
		begun := time.Now()
		var responses []<-chan batch.Response
		for i := range 20 {
			responses = append(responses, f.start(t.Context(), f.set(fmt.Sprint("field", i), batch.Urgent)))
			kubetest.Advance(600 * time.Millisecond)
		}
		for _, done := range responses {
			if err := (<-done).Err; err != nil || time.Since(begun) > 28*time.Second {
				t.Fatalf("an abort took %s: %v", time.Since(begun), err)
			}
		}
	})
}

func TestABusyObjectGathersRequestsButNoAbort(t *testing.T) {
	run(t, kube.Options{}, func(t *testing.T, f fixture) {
		f.Intercept("patch .*", kubetest.Delay(100*time.Millisecond))
		var last <-chan batch.Response
		for i := range 20 {
			last = f.start(t.Context(), f.set(fmt.Sprint("field", i), batch.Normal))
			kubetest.Advance(60 * time.Millisecond)
		}
		<-last
		if patches := f.Requests("patch .*"); len(patches) != 4 {
			t.Errorf("20 requests took %d patches, not 4", len(patches))
		}
		begun := time.Now()
		response := f.writer.Write(t.Context(), f.set("abort", batch.Urgent))
		if took := time.Since(begun); response.Err != nil || took != 100*time.Millisecond {
			t.Errorf("the abort took %s, with the error %v", took, response.Err)
		}
	})
}
