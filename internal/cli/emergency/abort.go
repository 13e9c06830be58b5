// Package emergency aborts an update and moves its traffic, with the plugin's code and without the plugin.
package emergency

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/batch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/cluster"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/abort"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Outcome is what became of a Rollout's status.
type Outcome string

// The outcomes. There is none if status.abort could not be set.
const (
	NoUpdate       Outcome = "has no update in progress"
	NotOurs        Outcome = "is in an update, and does not use the plugin"
	Aborted        Outcome = "set status.abort"
	AlreadyAborted Outcome = "already aborted"
	// Reverted has stable's template again, and the former canary may still have traffic.
	Reverted Outcome = "already back on its stable revision"
)

// Drains reports whether the command moves the traffic off the canary after this outcome.
func (o Outcome) Drains() bool { return o == Aborted || o == AlreadyAborted || o == Reverted }

// Report is what one abort did.
type Report struct {
	Rollout traffic.Ref
	Outcome Outcome
	// Promoted is true when the Rollout's revision is the stable one.
	Promoted bool
	Result   apply.Result
	// Warnings do not keep traffic on the canary. Err says what does, or may.
	Warnings []error
	Err      error
}

// Aborter aborts updates.
type Aborter struct {
	Client *kube.Client
	// Force moves the traffic however few pods stable has.
	Force, DryRun  bool
	CrossNamespace plan.CrossNamespace
	// Reason is the user's, for the event.
	Reason string
}

// run is what the aborts of one command share.
type run struct {
	Aborter
	writer *batch.Writer
	scan   func() cluster.Scan
	names  func() cluster.Names
	user   func() string
	// begun is when the command started, by this machine's clock. Each event has that time, so that in the history it
	// comes before the plugin's own writes for the abort.
	begun time.Time
}

// Abort aborts stored Rollouts in parallel. It calls done with each report as it is ready, one at a time.
func (a Aborter) Abort(ctx context.Context, stored []resource.Object, done func(Report)) {
	r := &run{Aborter: a, writer: batch.NewWriter(a.Client, a.Client, a.Client), begun: time.Now()}
	r.user = sync.OnceValue(func() string { return findUser(ctx, a.Client) })
	namespaces := namespacesOf(stored)
	r.scan = sync.OnceValue(func() cluster.Scan { return cluster.ScanRecords(ctx, a.Client, namespaces...) })
	r.names = sync.OnceValue(func() cluster.Names { return cluster.FindNames(ctx, a.Client, namespaces...) })
	reports := make(chan Report)
	for _, object := range stored {
		go func() {
			report := Report{Rollout: traffic.RefOf(traffic.Rollout, object)}
			report.Err = recovery.Do(func() error { return r.abort(ctx, object, &report) })
			reports <- report
		}()
	}
	for range stored {
		done(<-reports)
	}
}

// namespacesOf lists the namespaces of the Rollouts, and of the objects that they name.
func namespacesOf(stored []resource.Object) []string {
	var namespaces []string
	for _, object := range stored {
		ro, err := rollout.Decode(object)
		if err != nil {
			continue
		}
		namespaces = append(namespaces, ro.Namespace)
		loaded := store.Load(config.LoaderFor(ro), ro)
		for _, ref := range slices.Concat(loaded.Named, loaded.Lists()) {
			namespaces = append(namespaces, ref.Namespace)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(namespaces)))
}

func (r *run) abort(ctx context.Context, stored resource.Object, report *Report) error {
	decoded, err := rollout.Decode(stored)
	if err != nil {
		return err
	}
	decoded, err = r.setAbort(ctx, decoded)
	if err != nil {
		return err
	}
	report.Outcome = outcomeFor(decoded)
	report.Promoted = rollout.Promoted(decoded) && decoded.Status.StableRS != ""
	if !report.Outcome.Drains() {
		return nil
	}
	mayPromote := !rollout.Promoted(decoded) && (decoded.Status.PromoteFull || rollout.CurrentStep(decoded) == nil)
	if report.Outcome == Aborted {
		rollout.SetAbort(decoded)
	}
	ro := cluster.Load(decoded, r.CrossNamespace).Select(ctx, r.Client)
	asked, shortage := r.request(ctx, ro)
	report.Result = abort.Apply(ctx, r.applier(decoded), abort.Request{
		Rollout: ro, Planner: ro.Planner(rollout.IntentFor(decoded, asked)),
		Recorded: func(context.Context) ([]traffic.Ref, error) { return r.recorded(decoded), nil },
		Options:  apply.Options{DecreaseOnly: shortage != nil, Priority: batch.Urgent},
	})
	eventErr := r.createEvent(ctx, decoded, *report)
	report.Warnings = append([]error{ro.ConfigErr, r.scan().Err, eventErr}, report.Result.Warnings...)
	return traffic.Join(r.checkDrained(ro, report.Result, shortage), r.checkAbortLasts(ctx, decoded, mayPromote))
}

// outcomeFor returns the outcome that setting status.abort would have. It changes nothing. A Rollout with promoteFull
// counts as not aborted yet, since the controller would erase its status.abort.
func outcomeFor(ro *v1alpha1.Rollout) Outcome {
	aborted := *ro
	aborted.Status.Abort = true
	reverted := rollout.Promoted(ro) && rollout.Aborting(ro)
	switch {
	case !rollout.Aborted(&aborted) && !reverted:
		return NoUpdate
	case !config.LoaderFor(ro).Uses(ro):
		return NotOurs
	case reverted:
		return Reverted
	case ro.Status.Abort && !ro.Status.PromoteFull:
		return AlreadyAborted
	}
	return Aborted
}

// setAbort sets status.abort, and returns the Rollout as it was just before. It fails if it was promoted meanwhile.
func (r *run) setAbort(ctx context.Context, ro *v1alpha1.Rollout) (*v1alpha1.Rollout, error) {
	if r.DryRun || outcomeFor(ro) != Aborted {
		return ro, nil
	}
	before := &v1alpha1.Rollout{} // One that is deleted meanwhile has no update.
	err := r.Client.UpdateRolloutStatus(ctx, rollout.Key(ro), func(live *v1alpha1.Rollout) error {
		before = live.DeepCopy()
		if outcomeFor(live) == Aborted {
			rollout.SetAbort(live)
		}
		return nil
	})
	if err != nil {
		// A controller that does not know of the abort would put the traffic back.
		return nil, errors.Join(err, rollout.Ref(ro).Errorf("status.abort is not set, so no traffic was moved").
			WithHint("correct that, and run this again"))
	}
	if before.UID == ro.UID && outcomeFor(before) == NoUpdate {
		return before, checkStillAborted(ro, before)
	}
	return before, nil
}

// request returns what the plugin would write for the abort. shortage is set if the canary keeps some weight, because
// stable lacks pods or they cannot be counted.
func (r *run) request(ctx context.Context, ro *store.Rollout) (asked rollout.Request, shortage error) {
	if r.Force {
		return rollout.NewRequest(ro.Rollout, 0, nil), nil
	}
	const force = "or give --force to move the traffic anyway"
	pods, err := ro.CountPods(ctx, rollout.ReplicaSets{Reader: r.Client, Selector: r.Client})
	if err != nil {
		if cause, ok := errors.AsType[*traffic.ObjectError](err); ok {
			err = fmt.Errorf("%s: %v", cause.Ref, cause.Cause) //nolint:errorlint // Its remedy would replace this one.
		}
		return rollout.KeepWeights(ro.Rollout), rollout.Ref(ro.Rollout).
			Errorf("the weights stay, as the pods cannot be counted (%w)", err).WithHint("correct that, %s", force)
	}
	asked = ro.RequestFor(pods)
	if asked.Lowest == 0 {
		return asked, nil
	}
	return asked, cluster.WithRemedy(ro.CheckStable(pods.Stable),
		fmt.Sprintf("it has %d, so make the pods of revision %s ready and run this again, %s",
			pods.Stable.Available, ro.Status.StableRS, force))
}

func (r *run) applier(ro *v1alpha1.Rollout) apply.Applier {
	if r.DryRun {
		return apply.Previewer(r.Client)
	}
	return apply.Applier{Reader: r.Client, Live: r.Client, Writer: guardedWriter{r.writer, r.Client, ro}}
}

// recorded lists the objects that have the Rollout's entry.
func (r *run) recorded(ro *v1alpha1.Rollout) []traffic.Ref {
	var refs []traffic.Ref
	for _, entry := range r.scan().Entries {
		if entry.Owner.Key() != rollout.Key(ro) || slices.Contains(refs, entry.Object) {
			continue
		}
		if entry.Owner.UID == string(ro.UID) || r.names().Owns(entry.Owner, ro.UID) {
			refs = append(refs, entry.Object)
		}
	}
	return refs
}
