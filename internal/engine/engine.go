package engine

import (
	"context"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/apply"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/batch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/albstatus"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/cleanup"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/drift"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/inventory"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/lock"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/status"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/verify"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/queue"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Options configure an Engine.
type Options struct {
	Loader config.Loader
	// RefreshInterval is the longest time between two refreshes of status.alb.
	RefreshInterval time.Duration
	// HoldLimit is the longest that a hold waits for weights or targets.
	HoldLimit time.Duration
	// Controller is what is known of the controller's flags, or nil. It is used if no first call comes.
	Controller *Controller
	Log        hclog.Logger
}

// Engine is safe for concurrent use.
type Engine struct {
	options Options
	client  *kube.Client
	writer  *batch.Writer
	locks   lock.Locks
	scope   *scope
	// hashes has every Rollout that the controller has called for, with the
	// hashes of its UpdateHash until the next SetWeight takes them.
	hashes     store.Map[*traffic.Pair]
	failedRuns store.Map[failedRun]
	// waiting has a token for each call that waits out a hold.
	waiting chan struct{}
	// missedAnswers loses a token whenever a call has waited in vain for a quick verification.
	missedAnswers *rate.Limiter

	store         *store.Store
	inventory     *inventory.Inventory
	status        *status.Reporter
	verifications *verify.Tracker
	drift         drift.Tracker
	cleanup       *cleanup.Cleaner
	albStatus     *albstatus.Syncer
	// aborts has the aborted Rollouts that are to be reconciled, and reconciles the others.
	aborts, reconciles *queue.Queue[types.NamespacedName]
	// faults has the aborted Rollouts whose config and objects are to be checked by findFaults.
	faults *queue.Queue[types.NamespacedName]
	// relinquishes has the objects that may have fields to relinquish.
	relinquishes *queue.Queue[ownedFields]
	// abortsBegun has the start of each abort that has yet to drain the canary.
	abortsBegun store.Map[time.Time]
}

// New returns an engine that answers calls at once. Its background work needs Run.
func New(client *kube.Client, options Options) *Engine {
	background := client.Background()
	e := &Engine{
		options: options, client: client, scope: newScope(options.Controller), store: store.New(options.Loader),
		writer:  batch.NewWriter(background, client, client.Urgent()),
		waiting: make(chan struct{}, maxWaitingCalls),

		missedAnswers: rate.NewLimiter(missedAnswersPerSecond, missedAnswersPerSecond),
	}
	e.status = status.New(background, e.store, e.manages, options.Log)
	newQueue := func(options queue.Options, aborts bool) *queue.Queue[types.NamespacedName] {
		return queue.New(options, func(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
			return 0, e.reconcile(ctx, key, aborts)
		})
	}
	// There are so many workers that aborts which hang in a webhook delay no other.
	e.aborts = newQueue(queue.Options{Name: "abort", Workers: 1000, MaxBackoff: 5 * time.Second}, true)
	e.reconciles = newQueue(queue.Options{Name: "reconcile", Workers: 32, MaxBackoff: waitPoll}, false)
	e.relinquishes = queue.New(queue.Options{Name: "relinquish", Workers: 4, MaxBackoff: time.Minute}, e.relinquish)
	e.faults = queue.New(queue.Options{Name: "faults", Workers: 4, MaxBackoff: faultsPoll}, e.findFaults)
	e.verifications = verify.New(verifyListener{e})
	e.albStatus = albstatus.New(background, e.store, albstatus.Options{
		Loader: options.Loader, Interval: options.RefreshInterval, Manages: e.manages, Warn: e.status.Warn,
	})
	e.inventory = inventory.New(background, options.Loader.Kinds(), func(key types.NamespacedName) {
		e.cleanup.Found(key)
	})
	e.cleanup = cleanup.New(cleanup.Options{
		Client: background, Applier: apply.Applier{Reader: background, Live: background, Writer: e.writer},
		Store: e.store, Inventory: e.inventory, Reporter: e.status, Locks: &e.locks,
		Loader: options.Loader, Covers: e.scope.covers, Forget: e.forget,
	})
	e.store.OnChange = e.copyChanged
	client.OnEvent(e.dispatch)
	return e
}

// Run does the work between calls until ctx ends, and returns once that has stopped.
func (e *Engine) Run(ctx context.Context) {
	ctx = hclog.WithContext(ctx, e.options.Log)
	var running sync.WaitGroup
	for _, run := range []func(context.Context){
		e.aborts.Run, e.reconciles.Run, e.status.Run, e.verifications.Run, e.cleanup.Run, e.albStatus.Run,
		e.relinquishes.Run, e.faults.Run, e.resync,
	} {
		running.Go(func() { run(ctx) })
	}
	running.Wait()
}

// Warn logs the error of a call that must not fail, and raises a Warning event for it.
func (e *Engine) Warn(ro *v1alpha1.Rollout, err error) { e.status.Warn(rollout.Key(ro), err) }

// manages reports whether a Rollout is our controller's and uses this plugin.
func (e *Engine) manages(ro *v1alpha1.Rollout) bool {
	return e.scope.covers(ro) && e.options.Loader.Uses(ro)
}

// applier returns an Applier that starts a watch, on a Rollout's behalf, of every object that it reads.
func (e *Engine) applier(client *kube.Client, key types.NamespacedName) apply.Applier {
	return apply.Applier{Reader: client.Watching(key), Live: client, Writer: e.writer}
}

// forget drops all that is kept of a Rollout.
func (e *Engine) forget(key types.NamespacedName) {
	e.client.Retain(key)
	e.hashes.Take(key)
	e.failedRuns.Take(key)
	e.store.Forget(key)
	e.inventory.Forget(key)
	e.albStatus.Forget(key)
	e.forgetResults(key)
}

// forgetResults drops the state that routing a Rollout has left, which a new Rollout of the same name must not inherit.
func (e *Engine) forgetResults(key types.NamespacedName) {
	e.abortsBegun.Take(key)
	e.verifications.Forget(key)
	e.drift.Forget(key)
	e.status.Forget(key)
}
