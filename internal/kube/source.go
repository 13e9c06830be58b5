package kube

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	kwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/pager"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// pageSize is small, so that a crowded namespace costs little memory.
	pageSize = 100
	// A watch begins again after minPause, or after up to maxPause while it is refused. Jitter adds as much again.
	minPause, maxPause = time.Second, 30 * time.Second
)

// source is what a list or a watch covers: one server's objects of a kind, in one namespace or all.
type source struct {
	server    *server
	kind      *traffic.Kind
	namespace string
	Selectors
	metadataOnly bool
}

// item is one version of an object. If only metadata was read, it has record and owned in place of the object.
type item struct {
	ref     traffic.Ref
	version uint64
	record  string
	owned   string
	object  resource.Object
	deleted bool
}

func (s source) item(stored runtime.Object, manager string) (it item) {
	if object, err := meta.Accessor(stored); err == nil {
		it.ref = traffic.Ref{Kind: s.kind, Namespace: object.GetNamespace(), Name: object.GetName()}
		it.version = resource.Version(object.GetResourceVersion())
	}
	switch stored := stored.(type) {
	case *unstructured.Unstructured:
		it.object = stored.Object
	case *metav1.PartialObjectMetadata:
		it.record = stored.Annotations[record.Annotation]
		for _, entry := range stored.ManagedFields {
			if entry.Manager == manager && entry.FieldsV1 != nil {
				it.owned = string(entry.FieldsV1.Raw)
			}
		}
	}
	return it
}

// list visits the objects page by page, and returns the version of the listing.
func (c *Client) list(ctx context.Context, from source, visit func(item)) (string, error) {
	version := make(chan string, 1) // The pager reads in a goroutine of its own.
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := send(ctx, c, func(ctx context.Context) (runtime.Object, error) {
			return atServedVersion(ctx, from.server, from.kind, func() (runtime.Object, error) {
				if from.metadataOnly {
					return from.server.metadataOf(from.kind, from.namespace).List(ctx, options)
				}
				return from.server.objects(from.kind, from.namespace).List(ctx, options)
			})
		})
		if list, ok := page.(metav1.ListInterface); ok && err == nil && options.Continue == "" {
			version <- list.GetResourceVersion()
		}
		return page, err
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 0
	options := metav1.ListOptions{LabelSelector: from.Labels, FieldSelector: from.Fields}
	err := pages.EachListItem(ctx, options, func(stored runtime.Object) error {
		visit(from.item(stored, c.options.FieldManager))
		return nil
	})
	if err != nil {
		return "", err
	}
	return <-version, nil
}

// follower receives the objects of a source and their changes, in one goroutine.
type follower interface {
	// reduce returns as much of an object as the follower needs.
	reduce(whole resource.Object) resource.Object
	// listed gets all that exist. If the watch then begins, opened is called, and changed gets each later version.
	listed(items []item)
	opened()
	changed(it item)
	// ended gets the verb, "list" or "watch", that ended an attempt, and its error if it had one.
	ended(verb string, err error)
}

// follow lists and watches until ctx ends.
//
// It is not client-go's reflector for two reasons. That waits up to a minute after an outage. It also resumes
// a broken watch from the last version seen, and after a restore of etcd such a watch stays open and silent.
func (c *Client) follow(ctx context.Context, from source, f follower) {
	var last error
	for unrefused := time.Now(); ctx.Err() == nil; {
		begun := time.Now()
		verb, err := c.listAndWatch(ctx, from, f)
		f.ended(verb, err)
		if err != nil && last == nil && ctx.Err() == nil {
			utilruntime.HandleErrorWithContext(ctx, err, "Failed to "+verb, "kind", from.kind.Name, "namespace", from.namespace)
		}
		last = err
		endedAtOnce := verb == "watch" && time.Since(begun) < minPause
		if !isLasting(err) && !endedAtOnce {
			unrefused = time.Now()
		}
		pause := wait.Jitter(min(max(begun.Sub(unrefused), minPause), maxPause), 1)
		select {
		case <-ctx.Done():
		case <-time.After(pause - time.Since(begun)):
		}
	}
}

// isLasting reports whether the API server has answered with an error that a quick retry would meet again.
func isLasting(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsTooManyRequests(err) ||
		apierrors.IsNotFound(err) || errors.Is(err, errNotServed)
}

// listAndWatch lists once and watches until that ends. It returns the verb that it got to, with the error if any.
func (c *Client) listAndWatch(ctx context.Context, from source, f follower) (verb string, err error) {
	reduce := func(it item) item {
		if it.object != nil {
			it.object = f.reduce(it.object)
		}
		return it
	}
	var items []item
	var version string
	if !from.kind.NoListOrPatch { // Otherwise the watch has no version, and begins with an event for each object.
		version, err = c.list(ctx, from, func(it item) { items = append(items, reduce(it)) })
	}
	if err != nil {
		return "list", err
	}
	f.listed(items)

	start := from.server.objects(from.kind, from.namespace).Watch
	if from.metadataOnly {
		start = from.server.metadataOf(from.kind, from.namespace).Watch
	}
	events, err := start(ctx, metav1.ListOptions{LabelSelector: from.Labels, ResourceVersion: version})
	if err != nil {
		return "watch", err
	}
	defer events.Stop()
	f.opened()
	for event := range events.ResultChan() {
		if event.Type == kwatch.Error {
			break // Most often the version has expired. A lasting error comes again with the next list.
		}
		it := reduce(from.item(event.Object, c.options.FieldManager))
		it.deleted = event.Type == kwatch.Deleted
		f.changed(it)
	}
	return "watch", nil
}
