package kube

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kwatch "k8s.io/apimachinery/pkg/watch"
	kcache "k8s.io/client-go/tools/cache"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Followed picks Rollouts. The zero value picks all of them.
type Followed struct {
	Namespace, Labels string
	// Skip, if set, makes a Rollout count as deleted, so that nothing of it is kept.
	Skip func(resource.Object) bool
}

func (f Followed) skips(stored resource.Object) bool { return f.Skip != nil && f.Skip(stored) }

// FollowRollouts tells see of each version of each Rollout, in order, until ctx
// ends. before is nil for a new Rollout and now for a deleted one; neither has a
// pod template. Versions are skipped only when a broken watch cannot be resumed.
// ready is called once see has had the first listing. Both run in the caller's goroutine.
//
// It fails if that listing does. Later failures are logged and tried again.
func (c *Client) FollowRollouts(
	ctx context.Context, which Followed, ready func(), see func(before, now resource.Object),
) error {
	following, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	ended := make(chan struct{})
	defer close(ended)
	client := c.local.objects(traffic.Rollout, which.Namespace)
	store := &follower{Followed: which, ready: ready, see: see, kept: map[traffic.Ref]resource.Object{}}
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		// The reflector's own options would have the API server ignore the limit.
		options = metav1.ListOptions{LabelSelector: which.Labels, Limit: listPageSize, Continue: options.Continue}
		page, err := client.List(ctx, options)
		if err != nil && !store.listed.Load() {
			fail(err)
			<-ended // Or the reflector would log the error too.
		}
		if err != nil {
			return nil, err
		}
		page.Items = slices.DeleteFunc(page.Items, func(o unstructured.Unstructured) bool { return which.skips(o.Object) })
		return page, nil
	}
	watch := func(ctx context.Context, options metav1.ListOptions) (kwatch.Interface, error) {
		options.LabelSelector = which.Labels
		return client.Watch(ctx, options)
	}
	source := &kcache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: watch}
	// Without a period the reflector waits on a global channel, which stops synctest's clock.
	kcache.NewReflector(source, &unstructured.Unstructured{}, store, 24*time.Hour).RunWithContext(following)

	if ctx.Err() != nil {
		return nil
	}
	all := traffic.Every(traffic.Rollout, which.Namespace)
	err := context.Cause(following)
	switch {
	case apierrors.IsNotFound(err):
		return all.Errorf("the cluster has no such kind").WithHint("install Argo Rollouts, or choose another cluster")
	case apierrors.IsForbidden(err):
		return explain(all, "read", err)
	}
	return all.Errorf("the read failed (%w)", err).WithHint("check the API server's address and your credentials")
}

// follower is a reflector's store that tells of each change.
type follower struct {
	Followed
	ready  func()
	see    func(before, now resource.Object)
	kept   map[traffic.Ref]resource.Object
	listed atomic.Bool
}

func (f *follower) Add(item any) error { return f.Update(item) }
func (f *follower) Resync() error      { return nil }

func (f *follower) Update(item any) error {
	if f.skips(content(item)) {
		return f.Delete(item)
	}
	now := trim(content(item))
	ref := traffic.RefOf(traffic.Rollout, now)
	f.see(f.kept[ref], now)
	f.kept[ref] = now
	return nil
}

func (f *follower) Delete(item any) error {
	ref := traffic.RefOf(traffic.Rollout, content(item))
	if before := f.kept[ref]; before != nil {
		delete(f.kept, ref)
		f.see(before, nil)
	}
	return nil
}

func (f *follower) Replace(items []any, _ string) error {
	gone := maps.Clone(f.kept)
	for _, item := range items {
		delete(gone, traffic.RefOf(traffic.Rollout, content(item)))
		_ = f.Update(item)
	}
	for _, before := range gone {
		_ = f.Delete(&unstructured.Unstructured{Object: before})
	}
	if !f.listed.Swap(true) {
		f.ready()
	}
	return nil
}

func content(item any) resource.Object {
	if object, ok := item.(*unstructured.Unstructured); ok {
		return object.Object
	}
	return nil
}
