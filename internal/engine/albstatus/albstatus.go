// Package albstatus keeps status.alb and status.albs fresh, and the arguments
// that running analyses took from them.
package albstatus

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/logging"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/queue"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// analysisInterval is the refresh interval while a running analysis uses status.alb.
	analysisInterval = 2 * time.Second
	minInterval      = 100 * time.Millisecond
	refreshTimeout   = 2 * time.Minute
	// gatherInterval aligns the refreshes of Rollouts that have a status already, so that they share their reads of AWS.
	gatherInterval = 2 * time.Second
)

// Source is a router that can describe its Application Load Balancers.
type Source interface {
	traffic.Router
	// ALBStatus returns status.albs. What cannot be looked up keeps its value in last, and the error says why.
	ALBStatus(
		ctx context.Context, in *traffic.Intent, env traffic.Env, last []v1alpha1.ALBStatus,
	) ([]v1alpha1.ALBStatus, error)
}

// SourceOf returns the config's Source, or nil.
func SourceOf(cfg config.Config) Source {
	if sources := config.RoutersWith[Source](cfg); len(sources) > 0 {
		return sources[0]
	}
	return nil
}

// Options configure a Syncer.
type Options struct {
	Loader config.Loader
	// Interval is the longest time between two refreshes.
	Interval time.Duration
	// Manages is false for a Rollout that is not, or no longer, this plugin's.
	Manages func(*v1alpha1.Rollout) bool
	Warn    func(key types.NamespacedName, errs ...error)
}

// Syncer refreshes each Rollout's status.alb, on request and on a timer. It is safe for concurrent use.
type Syncer struct {
	Options
	client *kube.Client
	store  *store.Store
	// idle has the Rollouts that are not updating. Their reads of AWS have the lowest priority, and can take minutes.
	active, idle *queue.Queue[types.NamespacedName]
	notBefore    store.Map[time.Time]
}

// New returns a Syncer that works once Run is called.
func New(client *kube.Client, store *store.Store, options Options) *Syncer {
	s := &Syncer{Options: options, client: client, store: store}
	newQueue := func(name string, idle bool) *queue.Queue[types.NamespacedName] {
		return queue.New(queue.Options{Name: name, Workers: 64, MaxBackoff: options.Interval},
			func(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
				return s.reconcile(ctx, key, idle)
			})
	}
	s.active, s.idle = newQueue("albstatus", false), newQueue("albstatus-idle", true)
	return s
}

// Run works until ctx ends.
func (s *Syncer) Run(ctx context.Context) {
	var idle sync.WaitGroup
	idle.Go(func() { s.idle.Run(ctx) })
	s.active.Run(ctx)
	idle.Wait()
}

// RefreshSoon asks for a refresh from reads that begin after now. It does not wait.
func (s *Syncer) RefreshSoon(key types.NamespacedName) {
	now := time.Now()
	s.notBefore.Set(key, now)
	var delay time.Duration
	if ro := s.store.Rollout(key); ro != nil && len(rollout.ALBs(ro.Rollout)) > 0 {
		delay = now.Truncate(gatherInterval).Add(gatherInterval).Sub(now)
	}
	s.active.AddAfter(key, delay)
}

// Forget drops all that is kept of a Rollout.
func (s *Syncer) Forget(key types.NamespacedName) { s.notBefore.Take(key) }

func (s *Syncer) reconcile(ctx context.Context, key types.NamespacedName, inIdleQueue bool) (time.Duration, error) {
	ro := s.store.Rollout(key)
	if ro == nil || ro.ConfigErr != nil {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(logging.ForRollout(ctx, key), refreshTimeout)
	defer cancel()
	if SourceOf(ro.Config) == nil {
		return 0, s.removeLeftover(ctx, ro)
	}
	idle := (rollout.Promoted(ro.Rollout) || ro.Status.Abort) && len(rollout.ALBs(ro.Rollout)) > 0
	switch {
	case idle && !inIdleQueue:
		s.idle.Add(key)
		return 0, nil
	case !idle && inIdleQueue:
		s.active.Add(key)
		return 0, nil
	}
	return s.refreshAll(ctx, ro, idle), nil
}

// refreshAll refreshes the status and the running analyses, and returns the time until the next refresh.
func (s *Syncer) refreshAll(ctx context.Context, ro *store.Rollout, idle bool) time.Duration {
	key := ro.Key()
	running := slices.DeleteFunc(rollout.AnalysisRefs(ro.Rollout), func(c rollout.AnalysisRef) bool {
		return c.Name == "" || len(c.Fields()) == 0
	})
	interval := s.Interval
	if len(running) > 0 {
		interval = min(interval, analysisInterval)
	}
	tick := time.Now().Truncate(interval) // Rollouts share their ticks, and so their look-ups.

	asked, _ := s.notBefore.Get(key)
	notBefore := slices.MaxFunc([]time.Time{tick, asked}, time.Time.Compare)
	priority := traffic.Refresh
	if idle {
		priority = traffic.IdleRefresh
	}
	albs, err := s.refresh(ctx, ro, notBefore, priority)
	hclog.FromContext(ctx).Debug("refreshed status.alb", "idle", idle, "error", err)
	// Where routing has failed, SetWeight has said what is wrong. A refresh that timed out waiting its turn is no fault.
	if applied, _ := s.store.Applied(key); (applied == nil || applied.Err == nil) && ctx.Err() == nil {
		s.Warn(key, err)
	}
	s.Warn(key, s.updateRuns(ctx, running, albs))
	return max(time.Until(tick.Add(interval)), minInterval)
}

// Refresh brings the stored status up to date now, and returns what it should be.
// An AWS that cannot be asked is no error here, since waiting would not help.
func (s *Syncer) Refresh(ctx context.Context, ro *store.Rollout, notBefore time.Time) ([]v1alpha1.ALBStatus, error) {
	albs, err := s.refresh(ctx, ro, notBefore, traffic.Awaited)
	return albs, traffic.Without(err, traffic.ErrCannotAsk)
}

// refresh looks up status.albs and returns it. It writes the status only if that differs from the given copy's.
func (s *Syncer) refresh(
	ctx context.Context, ro *store.Rollout, notBefore time.Time, priority traffic.Priority,
) ([]v1alpha1.ALBStatus, error) {
	env := traffic.Env{
		Reader: plan.NewView(traffic.ReaderFunc(s.client.GetCached)), Lister: s.client,
		NotBefore: notBefore, Priority: priority,
	}
	albs, lookupErr := lookUp(ctx, ro, env)
	if rollout.HasALBs(ro.Rollout, albs) {
		return albs, lookupErr
	}
	err := s.client.UpdateRolloutStatus(ctx, ro.Key(), func(stored *v1alpha1.Rollout) error {
		current := store.Load(s.Loader, stored)
		if s.Manages(stored) && current.ConfigErr == nil && SourceOf(current.Config) != nil {
			// The stored Rollout has the last good values, and the present roles of ping and pong.
			albs, lookupErr = lookUp(ctx, current, env)
			rollout.SetALBs(stored, albs)
		}
		return nil
	})
	return albs, traffic.Join(lookupErr, err)
}

// lookUp asks the Rollout's Source for status.albs. It returns nil if nothing is known of any load balancer.
func lookUp(ctx context.Context, ro *store.Rollout, env traffic.Env) ([]v1alpha1.ALBStatus, error) {
	albs, err := SourceOf(ro.Config).ALBStatus(ctx, rollout.Intent(ro.Rollout, 0, nil), env, rollout.ALBs(ro.Rollout))
	// While nothing is known, an analysis should fail on a missing path, not query an empty name.
	if !slices.ContainsFunc(albs, func(s v1alpha1.ALBStatus) bool { return s != v1alpha1.ALBStatus{Ingress: s.Ingress} }) {
		albs = nil
	}
	return albs, err
}

func (s *Syncer) removeLeftover(ctx context.Context, ro *store.Rollout) error {
	if !IsLeftover(s.Loader, ro.Rollout) {
		return nil
	}
	hclog.FromContext(ctx).Debug("removing status.alb, as no router keeps it")
	return s.client.UpdateRolloutStatus(ctx, ro.Key(), func(stored *v1alpha1.Rollout) error {
		if s.Manages(stored) && stored.Generation == ro.Generation {
			rollout.SetALBs(stored, nil)
		}
		return nil
	})
}

// IsLeftover reports whether a Rollout has a status.alb that none of its routers keeps.
func IsLeftover(loader config.Loader, ro *v1alpha1.Rollout) bool {
	return len(rollout.ALBs(ro)) > 0 && rollout.Routing(ro).ALB == nil && SourceOf(loader.AllBlocks(ro)) == nil
}
