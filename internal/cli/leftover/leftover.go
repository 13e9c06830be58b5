// Package leftover cleans up after Rollouts that are gone or no longer use the plugin, without the plugin.
package leftover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/batch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/cleanup"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/history"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// workers is how many Rollouts are cleaned up at once.
const workers = 16

// State says whether a Rollout still exists and uses the plugin, which decides whether its objects are reverted.
type State int

// The states.
const (
	Unknown State = iota // it could not be read, or all its entries are another cluster's
	InUse
	Deleted
	MovedAway // it exists, and no longer uses the plugin
)

// Report is what was done for one Rollout.
type Report struct {
	Rollout types.NamespacedName
	State   State
	Result  apply.Result
	// BuiltIn are the objects whose weights a built-in router takes over.
	BuiltIn       []traffic.Ref
	ClearedStatus bool
	// Foreign are other clusters' entries, which stay.
	Foreign []cluster.Entry
	Err     error
}

// Cleaner cleans up after the Rollouts of one namespace, or of all.
type Cleaner struct {
	Client    *kube.Client
	Namespace string
	DryRun    bool
	// Warn is called with an error about the optional kinds that the user may not list. Those do not fail the cleanup.
	Warn func(error)
}

// run is one call of Clean.
type run struct {
	Cleaner
	applier apply.Applier
	names   cluster.Names
	// partial is true when some records could not be listed.
	partial bool
}

// Clean cleans up, and returns a report for each Rollout that has an entry in a record or the plugin's condition,
// sorted by name. The error says what could not be read.
func (c Cleaner) Clean(ctx context.Context) ([]Report, error) {
	var scope []string
	if c.Namespace != "" {
		scope = []string{c.Namespace}
	}
	scan := cluster.ScanRecords(ctx, c.Client, scope...)
	c.Warn(scan.Forbidden)
	entries, listErr := c.rolloutsWithCondition(ctx)
	for _, entry := range scan.Entries {
		if c.Namespace == "" || entry.Owner.Namespace == c.Namespace {
			entries[entry.Owner.Key()] = append(entries[entry.Owner.Key()], entry)
		}
	}
	r := run{Cleaner: c, names: cluster.FindNames(ctx, c.Client, scope...), partial: scan.Err != nil}
	r.applier = apply.Applier{Reader: c.Client, Live: c.Client, Writer: batch.NewWriter(c.Client, c.Client, c.Client)}
	if c.DryRun {
		r.applier = apply.Previewer(c.Client)
	}

	byName := func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) }
	keys := slices.SortedFunc(maps.Keys(entries), byName)
	reports := make([]Report, len(keys))
	workqueue.ParallelizeUntil(ctx, workers, len(keys), func(i int) {
		reports[i].Rollout = keys[i]
		reports[i].Err = recovery.Do(func() error { return r.clean(ctx, entries[keys[i]], &reports[i]) })
	})
	unreadable := slices.DeleteFunc(scan.Unreadable, func(err error) bool {
		cause, ok := errors.AsType[*traffic.ObjectError](err)
		return ok && c.Namespace != "" && cause.Ref.Namespace != c.Namespace
	})
	return reports, traffic.Join(append(unreadable, scan.Err, listErr, ctx.Err())...)
}

// rolloutsWithCondition returns a map with a key, and no entries yet, for each Rollout that has the plugin's condition.
func (c Cleaner) rolloutsWithCondition(ctx context.Context) (map[types.NamespacedName][]cluster.Entry, error) {
	found := map[types.NamespacedName][]cluster.Entry{}
	err := c.Client.Each(ctx, traffic.Rollout, c.Namespace, kube.Selectors{}, func(stored resource.Object) {
		ro, err := rollout.Decode(stored)
		if err == nil && rollout.Condition(ro, rollout.TrafficRouted).Type != "" {
			found[rollout.Key(ro)] = nil
		}
	})
	return found, err
}

func (r run) clean(ctx context.Context, entries []cluster.Entry, report *Report) error {
	live, err := rollout.Get(ctx, r.Client, report.Rollout)
	if err != nil && !errors.Is(err, traffic.ErrNotFound) {
		return err
	}
	var uid types.UID
	if live != nil {
		uid = live.UID
	}
	var ours []cluster.Entry
	for _, entry := range entries {
		if r.names.Owns(entry.Owner, uid) {
			ours = append(ours, entry)
		} else {
			report.Foreign = append(report.Foreign, entry)
		}
	}
	hasCondition := live != nil && rollout.Condition(live, rollout.TrafficRouted).Type != ""
	switch {
	case len(ours) == 0 && !hasCondition:
		return nil
	case live == nil || live.DeletionTimestamp != nil:
		report.State = Deleted
		return r.revert(ctx, nil, ours, report)
	case config.LoaderFor(live).Uses(live):
		report.State = InUse
		return nil
	}
	report.State = MovedAway
	return r.cleanExisting(ctx, store.Load(config.LoaderFor(live), live).Select(ctx, r.Client), ours, report)
}

// cleanExisting cleans up after a Rollout that exists and no longer uses the plugin. While stable lacks pods, the
// objects that no built-in router has taken over keep their weights.
func (r run) cleanExisting(ctx context.Context, ro *store.Rollout, entries []cluster.Entry, report *Report) error {
	report.BuiltIn = ro.BuiltIn
	isOrphan := func(entry cluster.Entry) bool { return cleanup.IsOrphan(ro, entry.Object) }
	var blocker error
	if slices.ContainsFunc(entries, isOrphan) {
		blocker = cleanup.CheckSafe(ctx, rollout.ReplicaSets{Reader: r.Client, Selector: r.Client}, ro)
	}
	if blocker != nil {
		entries = slices.DeleteFunc(entries, isOrphan)
		remedy := fmt.Sprintf("run this again once the pods of revision %s are ready", ro.Status.StableRS)
		blocker = cluster.WithRemedy(blocker, remedy)
	}
	err := r.revert(ctx, ro, entries, report)
	r.createEvent(ctx, ro, report.Result)
	if err != nil || blocker != nil {
		return traffic.Join(err, blocker)
	}
	report.ClearedStatus, err = r.clearStatus(ctx, ro.Rollout)
	return err
}

// createEvent records a cleanup in an event on the Rollout. It ignores a failure, since the user may lack that right.
func (r run) createEvent(ctx context.Context, ro *store.Rollout, result apply.Result) {
	var sentences []string
	for _, entry := range result.Entries {
		sentences = append(sentences, history.Describe(entry, history.Cleanup, nil))
	}
	if message := history.Join(sentences...); message != "" && !r.DryRun {
		_ = r.Client.CreateEvent(ctx, kube.RolloutEvent{
			Rollout: ro.Key(), UID: ro.UID, Type: corev1.EventTypeNormal, Reason: history.TrafficRouted, Message: message,
		})
	}
}

// clearStatus removes the plugin's part of a Rollout's status, and reports whether there was any.
func (r run) clearStatus(ctx context.Context, ro *v1alpha1.Rollout) (cleared bool, err error) {
	edit := func(live *v1alpha1.Rollout) error {
		before, loader := resource.Text(live.Status), config.LoaderFor(live)
		if !loader.Uses(live) {
			cleanup.ClearStatus(loader, live)
		}
		cleared = resource.Text(live.Status) != before
		return nil
	}
	if r.DryRun {
		err = edit(ro.DeepCopy())
	} else {
		err = r.Client.UpdateRolloutStatus(ctx, rollout.Key(ro), edit)
	}
	return cleared && err == nil, err
}
