// Package cluster has the reads that several commands share.
package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/freshcache"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// listTimeout bounds the list of one kind.
const listTimeout = 5 * time.Minute

// Snapshot reads many objects with one list for each kind and namespace, or with allNamespaces
// for each kind. Where a list fails, it reads the object alone. It is safe for concurrent use.
func Snapshot(client *kube.Client, allNamespaces bool) traffic.Reader {
	type listing map[traffic.Ref]resource.Object
	lists := freshcache.Cache[traffic.Ref, listing]{Timeout: listTimeout}
	lists.Fetch = func(ctx context.Context, list traffic.Ref, _ listing) (listing, error) {
		objects := listing{}
		keep := func(object resource.Object) { objects[traffic.RefOf(list.Kind, object)] = object }
		return objects, client.Each(ctx, list.Kind, list.Namespace, kube.Selectors{}, keep)
	}
	return traffic.ReaderFunc(func(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
		list := traffic.Ref{Kind: ref.Kind}
		if !allNamespaces {
			list.Namespace = ref.ListNamespace()
		}
		objects, err := lists.Get(ctx, list, time.Time{})
		switch {
		case err != nil, len(objects) == 0 && ref.Kind.Install != "": // An empty list may mean a missing CRD.
			return client.Get(ctx, ref)
		case ref.IsList():
			return ref.NewList(slices.Collect(maps.Values(objects))), nil
		case objects[ref] == nil:
			return nil, ref.NotFound()
		}
		return objects[ref], nil
	})
}
