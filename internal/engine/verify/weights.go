package verify

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine/store"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Client is what a check may read.
type Client interface {
	GetCached(ctx context.Context, ref traffic.Ref) (resource.Object, error)
	WatchedVersion(ref traffic.Ref) uint64
	traffic.Lister
}

// Env returns what a router may read in one attempt.
func Env(client Client, notBefore time.Time) traffic.Env {
	return traffic.Env{Reader: plan.NewView(traffic.ReaderFunc(client.GetCached)), Lister: client, NotBefore: notBefore}
}

// Verifies reports whether a config asks for its weights to be verified.
func Verifies(cfg config.Config) bool {
	return cfg.Settle > 0 || len(verifiersOf(cfg)) > 0
}

// verifiersOf lists the routers whose data plane can be asked.
func verifiersOf(cfg config.Config) []verifyingRouter {
	routers := config.RoutersWith[verifyingRouter](cfg)
	return slices.DeleteFunc(routers, func(r verifyingRouter) bool { return !r.Verifies() })
}

// AnswerTime returns how soon after a write its verification is likely to end. It is 0 if settle or a slow router makes
// that not worth waiting for.
func AnswerTime(cfg config.Config) (longest time.Duration) {
	for _, verifier := range verifiersOf(cfg) {
		quick, isQuick := verifier.(traffic.QuickVerifier)
		if !isQuick || cfg.Settle > 0 {
			return 0
		}
		longest = max(longest, quick.AnswerTime())
	}
	return longest
}

// Weights returns the check that the weights of a result are in effect: settle has passed since the last write, and
// every router that verifies agrees.
func Weights(client Client, applied *store.Applied) Spec {
	cfg, planner := applied.Rollout.Config, applied.Planner
	spec := Spec{
		ID: ID{
			Weight: planner.Intent.Weight, WrittenAt: applied.WrittenAt.UnixMilli(),
			Revision: applied.Rollout.Status.CurrentPodHash, Settle: cfg.Settle,
		},
		Since: applied.WrittenAt, Delay: cfg.Settle,
		Pending: planner.Intent.Rollout().Errorf("weight %d is not verified yet", applied.Requested).
			WithHint("this ends by itself"),
	}
	verifiers := verifiersOf(cfg)
	if len(verifiers) == 0 {
		return spec
	}
	spec.Verify = func(ctx context.Context, notBefore time.Time) traffic.Verification {
		return attempt{client, planner, Env(client, notBefore)}.askAll(ctx, verifiers)
	}
	return spec
}

type verifyingRouter interface {
	traffic.Router
	traffic.Verifier
}

// attempt is one attempt to verify weights.
type attempt struct {
	client  Client
	planner plan.Planner
	env     traffic.Env
}

// askAll asks the routers in parallel, and returns the least favourable answer.
func (a attempt) askAll(ctx context.Context, routers []verifyingRouter) traffic.Verification {
	var mu sync.Mutex
	all := traffic.Verification{State: traffic.Verified}
	panics := recovery.Each(routers, func(router verifyingRouter) error {
		result := a.ask(ctx, router)
		mu.Lock()
		defer mu.Unlock()
		all = all.And(result)
		return nil
	})
	if err := errors.Join(panics...); err != nil {
		return traffic.Polled(err)
	}
	return all
}

func (a attempt) ask(ctx context.Context, router verifyingRouter) traffic.Verification {
	planner, env, watched := a.planner, a.env, true
	// A router compares its data plane with the objects, so they must hold what we wrote.
	planner.Routers = []traffic.Router{router}
	for _, target := range planner.Targets() {
		watched = watched && a.client.WatchedVersion(target.Ref) > 0
		change, err := planner.Plan(ctx, target, env, time.Now())
		if err == nil && !change.Settled() {
			err = target.Errorf("it no longer holds the weights that were written").WithHint("Lanekeeper writes them again")
		}
		if err != nil {
			return traffic.Polled(err)
		}
	}
	result := router.Verify(ctx, planner.Intent, env)
	if !router.Verifies() {
		return traffic.Verification{State: traffic.Unverified, Reason: result.Reason}
	}
	result.Poll = result.Poll || !watched && !result.State.Final()
	return result
}
