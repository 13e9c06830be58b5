package gateway

import (
	"context"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// RegistrationTime returns the longest time that a controller of the routes needs to put a Service's new pods to use.
// It is zero unless one of them programs a cloud load balancer.
func (r *router) RegistrationTime(ctx context.Context, in *traffic.Intent, read traffic.Reader) time.Duration {
	var longest time.Duration
	for _, target := range r.Targets(in.NamespacedName) {
		route, _ := read.Get(ctx, target.Ref) // The plan reports a failed read.
		for _, controller := range controllersOf(route) {
			longest = max(longest, proxy.ForGateway(controller).Registration.Is)
		}
	}
	return longest
}

// StableReady waits for the stable Service's Endpoints, because a route's status says nothing of them.
func (*router) StableReady(ctx context.Context, in *traffic.Intent, env traffic.Env) traffic.Verification {
	return service.StableReady(ctx, in, env)
}
