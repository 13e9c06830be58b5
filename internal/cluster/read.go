package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/doc"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Get reads an object live.
func (c *Cluster) Get(ctx context.Context, ref traffic.Ref) (doc.Object, error) {
	s, err := c.serverFor(ctx, ref.Kind)
	if err != nil {
		return nil, err
	}
	raw, err := send(ctx, c.request(s, http.MethodGet, ref))
	if err != nil {
		c.cache.drop(ref)
		return nil, fault(ref, "read", err)
	}
	return c.cache.store(s, ref, raw)
}

// Read gives an object from the cache when a watch vouches for it, unless live
// is set. From now on the object is watched for the holder.
func (c *Cluster) Read(ctx context.Context, holder merge.Owner, ref traffic.Ref, live bool) (doc.Object, error) {
	s, err := c.serverFor(ctx, ref.Kind)
	if err != nil {
		return nil, err
	}
	if raw := c.cache.hold(s, holder, ref); raw != nil && !live {
		return doc.Parse(raw)
	}
	return c.Get(ctx, ref)
}

// Select lists live, in one namespace or all. A kind that the cluster lacks has no objects.
func (c *Cluster) Select(ctx context.Context, kind *traffic.Kind, namespace, labels string) ([]doc.Object, error) {
	s, err := c.serverFor(ctx, kind)
	if err != nil {
		return nil, err
	}
	ref := traffic.Ref{Kind: kind, Namespace: namespace}
	var all []doc.Object
	for next := ""; ; {
		request := c.request(s, http.MethodGet, ref).Param("limit", "250").Param("continue", next).Param("labelSelector", labels)
		raw, err := send(ctx, request)
		if err != nil {
			if err = fault(traffic.Ref{Kind: kind, Namespace: namespace, Name: "*"}, "read", err); errors.Is(err, traffic.ErrMissing) {
				err = nil
			}
			return nil, err
		}
		page, err := doc.Parse(raw)
		for _, item := range doc.List(page, "items") {
			delete(doc.Map(item, "metadata"), "managedFields")
			all = append(all, doc.Map(item))
		}
		if next = doc.String(page, "metadata", "continue"); next == "" {
			return all, err
		}
	}
}

type listKey struct {
	kind      *traffic.Kind
	namespace string
}

// List shares one listing among the Rollouts of a namespace, for kinds that may not be watched.
func (c *Cluster) List(ctx context.Context, kind *traffic.Kind, namespace string, since time.Time) ([]doc.Object, error) {
	return c.lists.Get(ctx, listKey{kind, namespace}, since)
}

func (c *Cluster) fetchList(ctx context.Context, key listKey, _ []doc.Object) ([]doc.Object, error) {
	return c.Select(ctx, key.kind, key.namespace, "")
}

// AsRollout gives a stored Rollout its type. The pod template is left out:
// routing never needs it, and the controller tolerates faults in it.
func AsRollout(stored doc.Object, err error) (*v1alpha1.Rollout, error) {
	if err != nil {
		return nil, err
	}
	var want merge.Want
	want.In("spec", "template").Drop()
	want.In("metadata", "managedFields").Drop()
	stored, err = merge.Merge(stored, nil, &want, nil)
	ro := &v1alpha1.Rollout{}
	if err == nil {
		err = json.Unmarshal([]byte(doc.Text(stored)), ro)
	}
	if err != nil {
		ref := traffic.Ref{Kind: traffic.Rollout, Namespace: doc.String(stored, "metadata", "namespace"), Name: doc.String(stored, "metadata", "name")}
		return nil, ref.Faultf("it does not decode (%w)", err).Fix("correct that field")
	}
	return ro, nil
}

// HasPod reads live whether the Rollout's latest revision has an available pod.
func (c *Cluster) HasPod(ctx context.Context, ro *v1alpha1.Rollout) (bool, error) {
	sets, err := c.Select(ctx, traffic.ReplicaSet, ro.Namespace, v1alpha1.DefaultRolloutUniqueLabelKey+"="+ro.Status.CurrentPodHash)
	for _, set := range sets {
		for _, owner := range doc.List(set, "metadata", "ownerReferences") {
			if doc.String(owner, "uid") == string(ro.UID) && doc.Int(set, "status", "availableReplicas") > 0 {
				return true, nil
			}
		}
	}
	return false, err
}
