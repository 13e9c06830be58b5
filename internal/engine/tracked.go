package engine

import (
	"context"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// tracked is what the engine remembers of a Rollout. All of it may be lost at
// any time: what must survive a restart is in the records.
type tracked struct {
	merge.Owner
	// turn is held by whatever writes routed objects for the Rollout.
	turn chan struct{}

	mu    sync.Mutex
	state state
}

type state struct {
	// ro is the latest copy, without its pod template. It is nil for a Rollout known only from a record.
	ro *v1alpha1.Rollout
	// called is true once the controller has called for it.
	called bool
	// doubted is true when the stored Rollout may be gone, or have another spec than ro.
	doubted bool
	// carriers are the objects that have its entry.
	carriers map[traffic.Ref]bool
	// repairing is the pass whose drift has brought a wake.
	repairing *pass
	fights    map[traffic.Ref]fight
	// described is true once status.alb has been ours to write.
	described bool
	// hashes are those of an UpdateHash, until the next SetWeight takes them.
	hashes *traffic.Pair
	// good is the last config that had no fault.
	good *config.Config
	// pass is the last SetWeight that got as far as planning.
	pass *pass
	// written is when this process last changed a routed object.
	written time.Time
	// stumbled is the object whose rise failed last.
	stumbled traffic.Ref
	gate     *gate
	// describeSince is how fresh the next status.alb must be.
	describeSince time.Time
	// failed is the run that was last seen to have failed, first at failedSince.
	failed      traffic.Ref
	failedSince time.Time
	// outcome is the error of the last SetWeight, if answered. They have all failed since failingSince.
	outcome      error
	answered     bool
	failingSince time.Time
	// news are the writes of the present turn.
	news   []string
	warned map[string]time.Time
}

// pass is one SetWeight. It is not changed once it is stored.
type pass struct {
	plan.Job
	config config.Config
	// broken is true when the Rollout's config has a fault, and config stands in for it.
	broken bool
	// written is when any of its objects was last changed for the Rollout.
	written time.Time
	// done is true when every object is as planned, and drained when stable has all traffic.
	done, drained bool
}

func (p pass) withoutRoutes() *pass {
	in := *p.Intent
	in.Routing, p.Intent = traffic.NoRoutes, &in
	return &p
}

func (r *tracked) enter(ctx context.Context) error {
	select {
	case r.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *tracked) leave() { <-r.turn }

func (r *tracked) busy() bool { return len(r.turn) > 0 }

// now returns a copy of the state. Its maps may only be used inside update.
func (r *tracked) now() state {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state
}

func (r *tracked) update(change func(*state)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.state)
}

func (r *tracked) see(ro *v1alpha1.Rollout) {
	light := *ro
	light.ManagedFields, light.Annotations, light.Spec.Template = nil, nil, corev1.PodTemplateSpec{}
	r.update(func(s *state) {
		if s.ro != nil && s.ro.UID != ro.UID {
			s.hashes, s.good, s.pass, s.gate = nil, nil, nil, nil
		}
		s.ro = &light
	})
}
