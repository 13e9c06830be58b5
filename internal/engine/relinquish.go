package engine

import (
	"context"
	"slices"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// relinquishDelay puts off relinquish until an update's last writes, and the status that a proxy's controller answers
// them with, have passed.
const relinquishDelay = time.Second

// ownedFields is an object with the fieldsV1 of our entry in its managedFields.
type ownedFields struct {
	ref  traffic.Ref
	json string
}

// relinquish gives up our ownership of the fields that have their original values again, so that a team's server-side
// apply meets no conflict. It sends a request only if the cached object shows such a field.
func (e *Engine) relinquish(ctx context.Context, owned ownedFields) (time.Duration, error) {
	client := e.client.Background()
	original := func(live resource.Object) resource.Object {
		stored, err := record.Parse(resource.Annotation(live, record.Annotation), owned.ref.Path())
		if err != nil {
			return nil
		}
		if slices.ContainsFunc(stored.Entries, e.usesPingPong) {
			return nil // The Service that has the weight in Git may be the one without pods, so an apply had better fail.
		}
		return plan.Original(owned.ref.Kind, live, stored)
	}
	fields, _ := resource.Parse([]byte(owned.json)) // The API server wrote it.
	cached, err := client.GetCached(ctx, owned.ref)
	if err == nil && !resource.Equal(fields, kube.WithoutPutBack(fields, cached, original(cached))) {
		err = client.Relinquish(ctx, owned.ref, original)
	}
	if kube.IsRefusal(err) {
		e.options.Log.Debug("keeping the ownership of fields", "object", owned.ref, "reason", err)
		return 0, nil
	}
	return 0, err
}

func (e *Engine) usesPingPong(entry record.Entry) bool {
	ro := e.store.Rollout(entry.Key())
	return ro != nil && ro.Spec.Strategy.Canary != nil && ro.Spec.Strategy.Canary.PingPong != nil
}
