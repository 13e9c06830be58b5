package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/logging"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// resyncDelay is how long no new Rollout must have called before the rest are
	// requeued. A controller that has just started calls for all of them by itself.
	resyncDelay = 2 * time.Second
	resyncRetry = 5 * time.Second
)

// Controller is the controller that started the plugin.
type Controller struct {
	// Instance is its --instance-id, and Namespace one that it covers.
	Instance, Namespace string
	// Namespaced is its --namespaced.
	Namespaced bool
}

// scope is which Rollouts the controller covers. A plugin is given none of the controller's flags, so this is learnt
// from the instance-id label and the namespace of the first call.
type scope struct {
	once sync.Once
	// known is closed once the Controller is set.
	known chan struct{}
	Controller
	// only is the one namespace of a controller with --namespaced, whose role may allow more.
	only string
	// lastFirstCall is when a Rollout was last called for for the first time.
	lastFirstCall atomic.Pointer[time.Time]
}

// newScope takes what is known of the controller's flags, or nil.
func newScope(parent *Controller) *scope {
	s := &scope{known: make(chan struct{})}
	if parent != nil && parent.Namespaced {
		s.only = parent.Namespace
	}
	s.lastFirstCall.Store(new(time.Time))
	return s
}

func (s *scope) onFirstCall(ro *v1alpha1.Rollout) {
	s.lastFirstCall.Store(new(time.Now()))
	s.learn(Controller{Instance: ro.Labels[v1alpha1.LabelKeyControllerInstanceID], Namespace: ro.Namespace})
}

func (s *scope) learn(controller Controller) {
	s.once.Do(func() {
		s.Controller = controller
		close(s.known)
	})
}

// Controller waits for the first call, and returns the controller's instance id and a namespace that it covers.
func (e *Engine) Controller(ctx context.Context) (instance, namespace string, err error) {
	select {
	case <-e.scope.known:
		return e.scope.Instance, e.scope.Namespace, nil
	case <-ctx.Done():
		return "", "", ctx.Err()
	}
}

// covers reports whether a Rollout belongs to our controller.
func (s *scope) covers(ro *v1alpha1.Rollout) bool {
	select {
	case <-s.known:
		return ro.Labels[v1alpha1.LabelKeyControllerInstanceID] == s.Instance && (s.only == "" || s.only == ro.Namespace)
	default:
		return false
	}
}

// resync requeues, once, each Rollout that the controller has not called for since the plugin started. After a restart
// of the plugin alone, nothing else would begin to watch its objects.
func (e *Engine) resync(ctx context.Context) {
	if controller := e.options.Controller; controller != nil {
		// The controller starts the plugin and makes no call, if every Rollout's stable lacks pods.
		silence := time.AfterFunc(resyncDelay, func() { e.scope.learn(*controller) })
		defer silence.Stop()
	}
	select {
	case <-ctx.Done():
		return
	case <-e.scope.known:
	}
	for pause := resyncDelay; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pause = time.Until(e.scope.lastFirstCall.Load().Add(resyncDelay))
		if pause > 0 {
			continue
		}
		err := recovery.Do(func() error { return e.resume(ctx) })
		if err == nil {
			return
		}
		e.options.Log.Warn("cannot list Rollouts to resume watching them", "error", err.Error())
		pause = resyncRetry
	}
}

// resume requeues the Rollouts that have had no call, and finds the records of those that no longer exist.
func (e *Engine) resume(ctx context.Context) error {
	err := e.resumeIn(ctx, e.scope.only)
	if errors.Is(err, traffic.ErrForbidden) { // A namespaced install.
		err = e.resumeIn(ctx, e.scope.Namespace)
	}
	if err != nil && !errors.Is(err, traffic.ErrForbidden) {
		return err
	}
	// No call comes from a namespace whose last Rollout was deleted while the plugin was down.
	_ = e.inventory.Scan(ctx, e.scope.only) // A kind that stays unreadable is not ours to clean up.
	return nil
}

func (e *Engine) resumeIn(ctx context.Context, namespace string) error {
	var all []*v1alpha1.Rollout
	err := e.client.Background().Each(ctx, traffic.Rollout, namespace, kube.Selectors{}, func(stored resource.Object) {
		if resource.Get(stored, "spec", "strategy", "canary", "trafficRouting", "plugins") == nil {
			return
		}
		if ro, err := rollout.Decode(stored); err == nil && e.manages(ro) {
			all = append(all, ro)
		}
	})
	for _, ro := range all {
		key := rollout.Key(ro)
		if _, called := e.hashes.Get(key); !called {
			logging.Rollout(e.options.Log, key).Debug("requeueing, as no call has come since the start")
			e.cleanup.CheckLive(key) // That also watches it.
			e.status.Requeue(key, rollout.ReasonResumed, "Lanekeeper has started, and checks the routing again")
		}
	}
	return err
}
