package kube_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var (
	widgetKind = &traffic.Kind{Name: "Widget", APIVersion: "example.com/v1", Resource: "widgets", Grant: "ask for it"}
	widget     = traffic.Ref{Kind: widgetKind, Namespace: kubetest.Namespace, Name: "web"}
	web        = types.NamespacedName{Namespace: kubetest.Namespace, Name: "web"}
)

const widgetYAML = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}, spec: {size: 1}}"

func run(t *testing.T, test func(t *testing.T, s *kubetest.Server, client *kube.Client)) {
	synctest.Test(t, func(t *testing.T) {
		s := kubetest.NewServer(t, widgetYAML)
		test(t, s, s.Client(t.Context(), kube.Options{}))
	})
}

// size reads a widget as a Rollout does, with a watch.
func size(t *testing.T, client *kube.Client, ref traffic.Ref) int64 {
	t.Helper()
	object, err := client.Watching(web).Get(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
	return resource.Int(object, "spec", "size")
}

func resize(ctx context.Context, client *kube.Client, live resource.Object, size int64, options kube.WriteOptions) error {
	next := maps.Clone(live)
	next["spec"] = resource.Object{"size": size}
	_, err := client.Write(ctx, widget, live, next, options)
	return err
}

func TestReadsSeeOurWritesWhileTheWatchLags(t *testing.T) {
	run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
		size(t, client, widget)
		resume := s.PauseWatches()
		s.ClearRequests()
		err := errors.Join(
			resize(t.Context(), client, s.Get("widgets/web"), 2, kube.WriteOptions{}),
			resize(t.Context(), client, s.Get("widgets/web"), 3, kube.WriteOptions{DryRun: true}),
		)
		if got := size(t, client, widget); got != 2 || err != nil || len(s.Requests("get .*")) > 0 {
			t.Errorf("after a write and a dry run, the size is %d, after %q: %v", got, s.Requests(".*"), err)
		}
		s.Intercept("patch .*", kubetest.LoseAnswer)
		err = resize(t.Context(), client, s.Get("widgets/web"), 4, kube.WriteOptions{})
		if got := size(t, client, widget); got != 4 || !errors.Is(err, traffic.ErrTransient) {
			t.Errorf("after a lost answer, the size is %d: %v", got, err)
		}
		resume()
		s.Patch("widgets/web", "spec: {size: 5}")
		synctest.Wait()
		if got := size(t, client, widget); got != 5 {
			t.Errorf("after another writer, the size is %d", got)
		}
	})
}

func TestTheCacheServesNothingBetweenAnExpiredWatchAndTheNext(t *testing.T) {
	run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
		size(t, client, widget)
		s.ExpireWatches()
		synctest.Wait()
		s.Patch("widgets/web", "spec: {size: 2}")
		if got := size(t, client, widget); got != 2 {
			t.Errorf("the size is %d while no watch is open", got)
		}
		kubetest.Advance(time.Minute)
		size(t, client, widget)
		s.ClearRequests()
		if got := size(t, client, widget); got != 2 || len(s.Requests(".*")) > 0 {
			t.Errorf("with the next watch, the size is %d after %q", got, s.Requests(".*"))
		}
	})
}

func TestADeletionWhileNoWatchIsOpenIsStillReported(t *testing.T) {
	run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
		size(t, client, widget)
		events := make(chan kube.Event, 10)
		client.OnEvent(func(event kube.Event) { events <- event })
		s.ExpireWatches()
		s.Delete("widgets/web")
		kubetest.Advance(time.Minute)
		if len(events) != 1 {
			t.Fatalf("there are %d events", len(events))
		}
		if event := <-events; !event.Deleted || !slices.Contains(event.Watchers, web) {
			t.Errorf("the event is %+v", event)
		}
	})
}

// openWatches counts the watches of a server whose client has not left.
func openWatches(s *kubetest.Server) *atomic.Int32 {
	var open atomic.Int32
	s.Intercept("watch .*", func(ctx context.Context, _ kubetest.Request, serve func() error) error {
		open.Add(1)
		context.AfterFunc(ctx, func() { open.Add(-1) })
		return serve()
	})
	return &open
}

func TestRolloutsShareAWatchThatEndsWithTheLast(t *testing.T) {
	run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
		open, api := openWatches(s), types.NamespacedName{Namespace: kubetest.Namespace, Name: "api"}
		_ = client.Watch(t.Context(), api, widget)
		size(t, client, widget)
		for _, key := range []types.NamespacedName{web, api} {
			if open.Load() != 1 {
				t.Errorf("before %s leaves, %d watches are open", key, open.Load())
			}
			client.Retain(key)
			synctest.Wait()
		}
		if open.Load() != 0 {
			t.Error("a watch is still open")
		}
	})
}

// The bubble also fails this test if any goroutine is left.
func TestEverythingEndsWithTheClientsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := kubetest.NewServer(t, widgetYAML)
		ctx, cancel := context.WithCancel(t.Context())
		client, open := s.Client(ctx, kube.Options{}), openWatches(s)
		size(t, client, widget)
		client.RecordEvent(kube.RolloutEvent{Rollout: web, Type: "Normal", Reason: "Tested", Message: "before"})
		s.Intercept("patch .*", kubetest.Hang)
		written := make(chan error, 1)
		go func() { written <- resize(t.Context(), client, s.Get("widgets/web"), 2, kube.WriteOptions{}) }()
		synctest.Wait()

		cancel()
		synctest.Wait()
		if open.Load() != 0 || len(written) == 0 {
			t.Errorf("%d watches are open, and %d of 1 writes have ended", open.Load(), len(written))
		}
		client.RecordEvent(kube.RolloutEvent{Rollout: web, Type: "Normal", Reason: "Tested", Message: "after"})
		kubetest.Advance(time.Hour)
		if events := s.Events("Normal"); !slices.Equal(events, []string{"before"}) {
			t.Errorf("the events are %q", events)
		}
	})
}

// hosts is a transport that has a server for each host name.
type hosts map[string]*kubetest.Server

func (h hosts) RoundTrip(request *http.Request) (*http.Response, error) {
	return h[request.URL.Host].RoundTrip(request)
}

func primarySecret(host string) string {
	kubeconfig := "{current-context: a, contexts: [{name: a, context: {cluster: a}}], " +
		"clusters: [{name: a, cluster: {server: 'http://" + host + "'}}]}"
	return `
apiVersion: v1
kind: Secret
metadata: {name: primary, namespace: argo-rollouts, labels: {istio.argoproj.io/primary-cluster: "true"}}
data: {config: ` + base64.StdEncoding.EncodeToString([]byte(kubeconfig)) + "}"
}

func TestAnIdleWatchFollowsThePrimaryClustersSecret(t *testing.T) {
	run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
		before, after := kubetest.NewServer(t, widgetYAML), kubetest.NewServer(t, widgetYAML)
		usual := http.DefaultTransport // A kubeconfig without TLS uses it.
		http.DefaultTransport = hosts{"before.invalid": before, "after.invalid": after}
		defer func() { http.DefaultTransport = usual }()
		openBefore, openAfter := openWatches(before), openWatches(after)
		kind := *widgetKind
		kind.InPrimaryCluster = true

		s.Put(primarySecret("before.invalid"))
		size(t, client, traffic.Ref{Kind: &kind, Namespace: kubetest.Namespace, Name: "web"})
		s.Put(primarySecret("after.invalid"))
		kubetest.Advance(15 * time.Second)
		if openBefore.Load() != 0 || openAfter.Load() != 1 || len(s.Requests(".* widgets.*")) > 0 {
			t.Errorf("%d watches use the old Secret and %d the new one", openBefore.Load(), openAfter.Load())
		}
	})
}

func TestAListFollowsThePrimaryClustersSecret(t *testing.T) {
	run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
		before, after := kubetest.NewServer(t), kubetest.NewServer(t, widgetYAML)
		usual := http.DefaultTransport
		http.DefaultTransport = hosts{"before.invalid": before, "after.invalid": after}
		defer func() { http.DefaultTransport = usual }()
		openBefore, openAfter := openWatches(before), openWatches(after)
		kind := *widgetKind
		kind.InPrimaryCluster = true

		s.Put(primarySecret("before.invalid"))
		_, _ = traffic.List(t.Context(), client.Watching(web), &kind, kubetest.Namespace)
		s.Put(primarySecret("after.invalid"))
		kubetest.Advance(15 * time.Second)
		if openBefore.Load() != 0 || openAfter.Load() != 1 {
			t.Errorf("%d watches use the old Secret and %d the new one", openBefore.Load(), openAfter.Load())
		}
		if found, err := traffic.List(t.Context(), client.Watching(web), &kind, kubetest.Namespace); len(found) != 1 {
			t.Errorf("the list has %d objects: %v", len(found), err)
		}
	})
}

func TestWriteErrorsSayWhetherToTryAgain(t *testing.T) {
	is := func(target error) func(error) bool { return func(err error) bool { return errors.Is(err, target) } }
	for name, tc := range map[string]struct {
		intercept kubetest.Interceptor
		want      func(error) bool
	}{
		"a webhook of 29 s": {kubetest.Delay(29 * time.Second), is(nil)},
		"no answer":         {kubetest.Hang, is(traffic.ErrTransient)},
		"an internal error": {kubetest.Fail, is(traffic.ErrTransient)},
		"no permission":     {kubetest.Forbid, is(traffic.ErrForbidden)},
		"a denial":          {kubetest.Refuse, kube.IsRefusal},
	} {
		run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
			s.Intercept("patch .*", tc.intercept)
			if err := resize(t.Context(), client, s.Get("widgets/web"), 2, kube.WriteOptions{}); !tc.want(err) {
				t.Errorf("%s gives %v", name, err)
			}
		})
	}
}

func TestAKindOutsideStockRBACIsUpdatedWherePatchIsForbidden(t *testing.T) {
	run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
		kind := *widgetKind
		kind.NeedsRole = true
		ref := traffic.Ref{Kind: &kind, Namespace: widget.Namespace, Name: widget.Name}
		s.Patch("widgets/web", "spec: {colour: red}")
		s.Intercept("patch widgets/web", kubetest.Forbid)
		write := func(live resource.Object, size int64) error {
			_, err := client.Write(t.Context(), ref, live, resource.With(live, size, "spec", "size"), kube.WriteOptions{})
			return err
		}
		first := s.Get("widgets/web")
		if err := resize(t.Context(), client, first, 2, kube.WriteOptions{}); !errors.Is(err, traffic.ErrForbidden) {
			t.Errorf("a kind of stock RBAC gave %v", err)
		}
		if err := write(first, 2); err != nil {
			t.Fatal(err)
		}
		if err := write(first, 3); !errors.Is(err, kube.ErrConflict) {
			t.Errorf("a stale copy gave %v", err)
		}
		s.Intercept("put widgets/web", kubetest.Forbid)
		if err := write(s.Get("widgets/web"), 4); !errors.Is(err, traffic.ErrForbidden) {
			t.Errorf("with neither right, got %v", err)
		}
		if got := resource.Text(s.Get("widgets/web")["spec"]); got != `{"colour":"red","size":2}` {
			t.Errorf("the spec is %s", got)
		}
	})
}

func TestAWriteFromAStaleCopyIsAConflict(t *testing.T) {
	run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
		stale := s.Get("widgets/web")
		s.Patch("widgets/web", "spec: {size: 2}")
		changed := resize(t.Context(), client, stale, 3, kube.WriteOptions{})
		_, created := client.Write(t.Context(), widget, nil, stale, kube.WriteOptions{})
		s.Delete("widgets/web")
		for _, err := range []error{changed, created, resize(t.Context(), client, stale, 3, kube.WriteOptions{})} {
			if !errors.Is(err, kube.ErrConflict) {
				t.Errorf("a write ended with %v", err)
			}
		}
	})
}

func TestTheTimeoutBeginsAfterTheRateLimitAndEachClientHasItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := kubetest.NewServer(t, widgetYAML).Client(t.Context(), kube.Options{QPS: 1.0 / 64, Burst: 1})
		begun := time.Now()
		for _, c := range []*kube.Client{client.Background(), client, client.Urgent(), client.Urgent()} {
			_, _ = c.Get(t.Context(), widget)
		}
		unlimited := time.Since(begun)
		if _, err := client.Get(t.Context(), widget); err != nil || unlimited > 0 || time.Since(begun) < time.Minute {
			t.Errorf("the first reads took %s, and the limited one %s: %v", unlimited, time.Since(begun), err)
		}
	})
}

func TestListsAndWatchesReadEveryPage(t *testing.T) {
	run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
		for i := range 260 {
			s.Put(fmt.Sprintf("{apiVersion: example.com/v1, kind: Widget, metadata: {name: a%d, labels: {a: b}, annotations: {%s: x}}}",
				i, record.Annotation))
		}
		selected, err := client.Select(t.Context(), widgetKind, kubetest.Namespace, "a=b")
		if pages := len(s.Requests("list .*")); len(selected) != 260 || pages < 2 || err != nil {
			t.Errorf("Select found %d objects in %d pages: %v", len(selected), pages, err)
		}
		records := 0
		err = client.EachRecord(t.Context(), widgetKind, "", func(traffic.Ref, string) { records++ })
		if records != 260 || err != nil {
			t.Errorf("EachRecord found %d records: %v", records, err)
		}
		size(t, client, widget)
		if client.WatchedVersion(widget) == 0 {
			t.Error("the watch missed an object of the last page")
		}
	})
}

func TestUpdateRolloutStatusChangesOnlyWhatWasEdited(t *testing.T) {
	run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
		s.Put(`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {template: {a: b}},
			status: {future: 1, canary: {future: 2}, message: old}}`)
		s.Intercept("patch .*", kubetest.Once(kubetest.Before(func() { s.Patch("rollouts/web", "status: {stableRS: theirs}") })))
		for range 2 {
			err := client.UpdateRolloutStatus(t.Context(), web, func(ro *v1alpha1.Rollout) error {
				ro.Status.Message, ro.Status.Canary.CurrentExperiment = "", "ours"
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		const want = `{"canary":{"currentExperiment":"ours","future":2},"future":1,"stableRS":"theirs"}`
		if got, patches := resource.Text(s.Get("rollouts/web")["status"]), s.Requests("patch .*"); got != want || len(patches) != 2 {
			t.Errorf("the status is %s after %q", got, patches)
		}
	})
}

func TestAReadThatOnlyChecksNeedIsNotTriedAgainForAMinuteOnceItIsForbidden(t *testing.T) {
	run(t, func(t *testing.T, s *kubetest.Server, client *kube.Client) {
		optional, kind := widget, *widgetKind
		kind.Optional, optional.Kind = true, &kind
		allow := s.Intercept("get .*", kubetest.Forbid)
		for range 3 {
			if _, err := client.GetCached(t.Context(), optional); !errors.Is(err, traffic.ErrForbidden) {
				t.Errorf("the read ends with %v", err)
			}
		}
		allow()
		kubetest.Advance(61 * time.Second)
		if _, err := client.GetCached(t.Context(), optional); err != nil || len(s.Requests("get widgets.*")) != 2 {
			t.Errorf("after %q, the read ends with %v", s.Requests(".*"), err)
		}
	})
}
