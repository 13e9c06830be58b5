// Package cleanup reverts a Rollout's changes to the objects that it no longer
// names. No call comes for a deleted Rollout, so it writes routes by itself,
// and it acts only on a live read of the Rollout.
package cleanup

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/batch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/inventory"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/lock"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/status"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/logging"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/queue"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// callGrace is how long the controller gets to call for a Rollout that is known only from a record, before it is read.
const callGrace = time.Second

// Options are what a Cleaner works with.
type Options struct {
	Client    *kube.Client
	Applier   apply.Applier
	Store     *store.Store
	Inventory *inventory.Inventory
	Reporter  *status.Reporter
	Locks     *lock.Locks
	Loader    config.Loader
	// Covers is false for a Rollout of another controller.
	Covers func(*v1alpha1.Rollout) bool
	// Forget drops all that the engine keeps of a Rollout.
	Forget func(types.NamespacedName)
}

// Cleaner reverts, in the background, the entries that Rollouts no longer need. It is safe for concurrent use.
type Cleaner struct {
	Options
	queue         *queue.Queue[types.NamespacedName]
	needsLiveRead store.Map[bool]
}

// New returns a Cleaner that works once Run is called.
func New(options Options) *Cleaner {
	c := &Cleaner{Options: options}
	c.queue = queue.New(queue.Options{Name: "cleanup", Workers: 32, MaxBackoff: time.Minute}, c.Reconcile)
	return c
}

// Run works until ctx ends.
func (c *Cleaner) Run(ctx context.Context) { c.queue.Run(ctx) }

// Check asks for a comparison of a Rollout's latest copy with the objects that have its entry.
func (c *Cleaner) Check(key types.NamespacedName) { c.queue.Add(key) }

// Found is Check for a Rollout that a record has just named.
func (c *Cleaner) Found(key types.NamespacedName) { c.queue.AddAfter(key, callGrace) }

// CheckLive is Check with a live read of the Rollout, for one that may be gone.
func (c *Cleaner) CheckLive(key types.NamespacedName) {
	c.needsLiveRead.Set(key, true)
	c.queue.Add(key)
}

// Reconcile cleans up after one Rollout.
func (c *Cleaner) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	ctx = logging.ForRollout(ctx, key)
	known := c.Store.Rollout(key)
	if known != nil {
		_ = c.Inventory.Scan(ctx, key.Namespace) // What cannot be listed cannot be cleaned up, and the rest still can.
	}
	suspected, _ := c.needsLiveRead.Take(key)
	if !suspected && known != nil && c.nothingToRevert(known.Select(ctx, traffic.ReaderFunc(c.Client.GetCached))) {
		return 0, nil
	}
	lease, err := c.Locks.Lock(ctx, key, lock.Cleanup)
	if err != nil {
		return 0, err
	}
	defer lease.Unlock()
	err = c.cleanUp(lease, key)
	if lease.Preempted() {
		c.CheckLive(key)
		return 0, nil
	}
	if err != nil {
		c.needsLiveRead.Set(key, true)
		c.Reporter.Warn(key, err)
	}
	return 0, err
}

// nothingToRevert reports whether a Rollout is still ours, and names every object that has its entry.
func (c *Cleaner) nothingToRevert(ro *store.Rollout) bool {
	manages := c.Covers(ro.Rollout) && c.Loader.Uses(ro.Rollout) && ro.DeletionTimestamp == nil
	return manages && len(Ops(ro, c.Client.ID(), c.Inventory.Objects(ro.Key()))) == 0
}

// cleanUp reads the Rollout live and reverts what it no longer needs. It forgets one that is gone or not ours.
func (c *Cleaner) cleanUp(lease *lock.Lease, key types.NamespacedName) error {
	ctx, log := lease.Context, hclog.FromContext(lease.Context)
	forget := func() { c.Forget(key) }
	known := c.Store.Rollout(key)
	live, err := rollout.Get(ctx, c.Client, key)
	switch {
	case errors.Is(err, traffic.ErrNotFound) || err == nil && live.DeletionTimestamp != nil:
		log.Debug("cleaning up, as the Rollout is deleted")
		c.markDeleted(known)
		err = c.revert(ctx, key, DeletedOps(key, c.Client.ID(), c.Inventory.Objects(key)), nil)
		if err == nil {
			lease.IfHeld(forget)
		}
		return err
	case errors.Is(err, traffic.ErrForbidden) && c.Store.Rollout(key) == nil, err == nil && !c.Covers(live):
		log.Debug("no cleanup, as the Rollout is another controller's")
		lease.IfHeld(forget)
		return nil
	case err != nil:
		return err
	}

	if err := c.Client.Watch(ctx, key, rollout.Ref(live)); err != nil {
		return err
	}
	ro := c.Store.Replace(known, live).Select(ctx, c.Client)
	if err := c.pruneOrphans(ctx, ro); err != nil || c.Loader.Uses(ro.Rollout) {
		return err
	}
	if len(ro.Named)+len(ro.Lists()) == 0 { // Otherwise it has moved to another registration of this plugin.
		if err := c.clearStatus(ctx, key); err != nil {
			return err
		}
	}
	log.Debug("forgetting the Rollout, as it no longer uses this plugin")
	lease.IfHeld(forget)
	return nil
}

// markDeleted marks the stored copy as deleted, so that the engine's reconcile does not write again what cleanup
// reverts. The copy must be from before the live read, so that a successor of the same name is the newer.
func (c *Cleaner) markDeleted(known *store.Rollout) {
	if known != nil {
		deleted := *known.Rollout
		deleted.DeletionTimestamp = new(metav1.Now())
		c.Store.Observe(&deleted)
	}
}

// pruneOrphans reverts the objects that an existing Rollout no longer names, as far as CheckSafe allows.
func (c *Cleaner) pruneOrphans(ctx context.Context, ro *store.Rollout) error {
	if errors.Is(ro.SelectErr, traffic.ErrTransient) {
		return ro.SelectErr
	}
	if ro.SelectErr != nil || ro.ConfigErr != nil && c.Loader.Uses(ro.Rollout) {
		hclog.FromContext(ctx).Debug("no cleanup, as the config does not say which objects it names")
		return nil //nolint:nilerr // SetWeight reports it.
	}
	objects := c.Inventory.Objects(ro.Key())
	orphan := func(ref traffic.Ref, _ types.UID) bool { return IsOrphan(ro, ref) }
	var blocker error
	if slices.ContainsFunc(slices.Collect(maps.Keys(objects)), func(ref traffic.Ref) bool { return IsOrphan(ro, ref) }) {
		blocker = CheckSafe(ctx, rollout.ReplicaSets{Reader: c.Client, Selector: c.Client}, ro)
	}
	if blocker != nil {
		hclog.FromContext(ctx).Debug("leaving the objects that the Rollout no longer names", "reason", blocker)
		maps.DeleteFunc(objects, orphan)
	}
	return traffic.Join(c.revert(ctx, ro.Key(), Ops(ro, c.Client.ID(), objects), ro), blocker)
}

// revert applies the ops. ro is nil for a deleted Rollout.
func (c *Cleaner) revert(ctx context.Context, key types.NamespacedName, ops []apply.Op, ro *store.Rollout) error {
	result := c.Applier.Apply(ctx, ops, apply.Options{Priority: batch.Background})
	c.Reporter.RecordCleanup(key, result)
	for _, entry := range result.Entries {
		switch {
		case !entry.Wrote() && entry.Action != apply.Unchanged:
		case ro != nil && slices.Contains(ro.Named, entry.Ref):
			c.Inventory.Add(key, entry.Ref, ro.UID)
		default:
			c.Inventory.Remove(key, entry.Ref)
		}
	}
	return traffic.Join(result.Err(), Relinquish(ctx, c.Client, result))
}

// Relinquish gives up our ownership of fields in the objects that a cleanup has left without a record. The others are
// still watched for a Rollout, and the engine does this for them.
func Relinquish(ctx context.Context, client *kube.Client, result apply.Result) error {
	original := func(live resource.Object) resource.Object {
		if resource.Annotation(live, record.Annotation) != "" {
			return nil // Another Rollout has written it since.
		}
		return live
	}
	var errs []error
	for _, entry := range result.Entries {
		if entry.Wrote() && !entry.StillRecorded {
			errs = append(errs, client.Relinquish(ctx, entry.Ref, original))
		}
	}
	return traffic.Join(errs...)
}

func (c *Cleaner) clearStatus(ctx context.Context, key types.NamespacedName) error {
	return c.Client.UpdateRolloutStatus(ctx, key, func(ro *v1alpha1.Rollout) error {
		if !c.Loader.Uses(ro) {
			ClearStatus(c.Loader, ro)
		}
		return nil
	})
}
