// Package status reports on routing: in the Rollout's TrafficRouted condition, in events, in the log and in the metrics
// of each Rollout.
package status

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/logging"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/queue"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// warningInterval is how long a warning is not repeated. A failing reconcile comes again within milliseconds.
const warningInterval = 5 * time.Minute

// Reporter writes conditions and events in the background. It is safe for concurrent use, and only Run and Reconcile
// wait.
type Reporter struct {
	client *kube.Client
	store  *store.Store
	// manages is false for a Rollout that is not, or no longer, this plugin's.
	manages func(*v1alpha1.Rollout) bool
	log     hclog.Logger
	queue   *queue.Queue[types.NamespacedName]
	// events has the events that are yet to be stored, and deferred the Rollouts with repairs that have had none.
	events   *queue.Queue[*kube.RolloutEvent]
	deferred *queue.Queue[types.NamespacedName]

	rollouts store.Map[state]
	changes  store.Map[changes]
}

// state is what is kept of one Rollout.
type state struct {
	report report
	// requeues counts the requeues asked for, and requeued those that a write has carried out.
	requeues, requeued int
	// written is the last report that was stored, at writtenAt, and for the rewrites-th time in a row.
	written   report
	writtenAt time.Time
	rewrites  int

	warned  map[string]time.Time
	routers sets.Set[string]
}

// New returns a reporter that writes conditions once Run is called.
func New(client *kube.Client, store *store.Store, manages func(*v1alpha1.Rollout) bool, log hclog.Logger) *Reporter {
	r := &Reporter{client: client, store: store, manages: manages, log: log}
	r.queue = queue.New(queue.Options{Name: "status", Workers: 16, MaxBackoff: 30 * time.Second}, r.Reconcile)
	r.events = queue.New(queue.Options{Name: "events", Workers: 1, MaxBackoff: 30 * time.Second}, r.createEvent)
	r.deferred = queue.New(queue.Options{Name: "repair-events", Workers: 1, MaxBackoff: time.Minute}, r.endInterval)
	return r
}

// Run works until ctx ends.
func (r *Reporter) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { r.queue.Run(ctx) })
	running.Go(func() { r.events.Run(ctx) })
	running.Go(func() { r.deferred.Run(ctx) })
	running.Wait()
}

// Forget drops all that is kept of a Rollout, and its metrics.
func (r *Reporter) Forget(key types.NamespacedName) {
	r.rollouts.Take(key)
	last, _ := r.changes.Take(key)
	r.reportDeferred(key, &last)
	metrics.Forget(key.Namespace, key.Name)
}

// Warn logs errors that do not stop the update, and raises a Warning event for each. It skips nil errors, and those
// that it has reported within warningInterval.
func (r *Reporter) Warn(key types.NamespacedName, errs ...error) {
	for _, err := range traffic.Flatten(errs...) {
		message, repeated := err.Error(), false
		r.rollouts.Update(key, func(s *state) {
			if s.warned == nil {
				s.warned = map[string]time.Time{}
			}
			maps.DeleteFunc(s.warned, func(_ string, at time.Time) bool { return time.Since(at) > warningInterval })
			_, repeated = s.warned[message]
			if !repeated {
				s.warned[message] = time.Now()
			}
			if errors.Is(err, traffic.ErrCannotAsk) {
				s.warned[message] = time.Now().AddDate(100, 0, 0) // It is never repeated.
			}
		})
		if !repeated {
			logging.Rollout(r.log, key).Warn(message)
			r.event(key, corev1.EventTypeWarning, "TrafficRoutingWarning", message)
		}
	}
}

func (r *Reporter) event(key types.NamespacedName, kind, reason, message string) {
	if ro := r.store.Rollout(key); ro != nil {
		r.client.RecordEvent(kube.RolloutEvent{Rollout: key, UID: ro.UID, Type: kind, Reason: reason, Message: message})
	}
}
