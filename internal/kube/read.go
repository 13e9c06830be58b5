package kube

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Get reads an object, or a list, live.
func (c *Client) Get(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
	if ref.Kind == policy.Kinds {
		return c.local.policies.list(ctx, ref)
	} else if ref.IsList() {
		return c.getList(ctx, ref)
	}
	s, err := c.serverFor(ctx, ref.Kind)
	if err != nil {
		return nil, err
	}
	stored, err := send(ctx, c, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return atServedVersion(ctx, s, ref.Kind, func() (*unstructured.Unstructured, error) {
			return s.objects(ref.Kind, ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		})
	})
	if err != nil {
		c.cache.drop(ref)
		return nil, explain(ref, "read", err)
	}
	c.cache.put(s, ref, stored.Object)
	return stored.Object, nil
}

// getList lists a kind live, and returns the summaries of its objects. It fails for a kind that the cluster lacks.
func (c *Client) getList(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
	var summaries []resource.Object
	err := c.eachItem(ctx, source{kind: ref.Kind, namespace: ref.ListNamespace()}, func(it item) {
		summaries = append(summaries, ref.Kind.Summarize(it.object))
	})
	if err != nil {
		return nil, err
	}
	return ref.NewList(summaries), nil
}

// GetCached returns an object from the cache if a watch shows it to be current, and otherwise reads it live.
func (c *Client) GetCached(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
	if err := c.denials.get(ref); err != nil {
		return nil, err
	}
	s, err := c.serverFor(ctx, ref.Kind)
	if err != nil {
		return nil, err
	}
	c.cache.awaitList(ctx, ref)
	switch decoded, raw := c.cache.get(s, ref); {
	case decoded != nil:
		return decoded, nil
	case raw != nil:
		return resource.Parse(raw)
	}
	object, err := c.Get(ctx, ref)
	c.denials.note(ref, err)
	return object, err
}

// Watching returns a reader like GetCached that also watches, for a Rollout, whatever it reads.
func (c *Client) Watching(key types.NamespacedName) traffic.Reader {
	return traffic.ReaderFunc(func(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
		if ref.Kind.Optional && !c.Watches(key, ref) {
			// A watch that RBAC refuses, or of a kind that the cluster lacks, would only fill the log.
			if _, err := c.GetCached(ctx, ref); err != nil {
				return nil, err
			}
		}
		if err := c.Watch(ctx, key, ref); err != nil {
			return nil, err
		}
		return c.GetCached(ctx, ref)
	})
}

// Each lists live and page by page, in one namespace or all. A kind that the
// cluster lacks has no objects.
func (c *Client) Each(
	ctx context.Context, kind *traffic.Kind, namespace string, selectors Selectors, visit func(resource.Object),
) error {
	return ignoreNotFound(c.eachItem(ctx, source{kind: kind, namespace: namespace, Selectors: selectors}, func(it item) {
		visit(resource.Without(it.object, "metadata", "managedFields"))
	}))
}

func ignoreNotFound(err error) error {
	if errors.Is(err, traffic.ErrNotFound) {
		return nil
	}
	return err
}

// Selectors narrow a list. The zero value selects everything.
type Selectors struct{ Labels, Fields string }

// Select lists the objects that have some labels.
func (c *Client) Select(ctx context.Context, kind *traffic.Kind, namespace, labels string) ([]resource.Object, error) {
	var all []resource.Object
	err := c.Each(ctx, kind, namespace, Selectors{Labels: labels}, func(o resource.Object) { all = append(all, o) })
	return all, err
}

// EachRecord visits the record annotation of each object that has one, in one namespace or all.
func (c *Client) EachRecord(
	ctx context.Context, kind *traffic.Kind, namespace string, visit func(ref traffic.Ref, text string),
) error {
	return ignoreNotFound(c.eachItem(ctx, source{kind: kind, namespace: namespace, metadataOnly: true}, func(it item) {
		if it.record != "" {
			visit(it.ref, it.record)
		}
	}))
}

// eachItem lists a source on the server that holds its kind.
func (c *Client) eachItem(ctx context.Context, from source, visit func(item)) (err error) {
	from.server, err = c.serverFor(ctx, from.kind)
	if err != nil {
		return err
	}
	if _, err := c.list(ctx, from, visit); err != nil {
		return explain(traffic.Every(from.kind, from.namespace), "read", err)
	}
	return nil
}

type listKey struct {
	kind      *traffic.Kind
	namespace string
}

// List returns a namespace's objects from a listing that began no earlier than notBefore. Rollouts share these
// listings, which are for kinds that may not be watched.
func (c *Client) List(
	ctx context.Context, kind *traffic.Kind, namespace string, notBefore time.Time,
) ([]resource.Object, error) {
	return c.lists.Get(ctx, listKey{kind, namespace}, notBefore)
}

func (c *Client) fetchList(ctx context.Context, key listKey, _ []resource.Object) ([]resource.Object, error) {
	return c.Select(ctx, key.kind, key.namespace, "")
}
