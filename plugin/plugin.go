// Package plugin serves the Argo Rollouts controller's RPC calls. It gives each call a deadline, keeps a panic from
// ending the process, and decides which errors the controller may see. It is for the lanekeeper binary alone.
//
// One reconcile of the controller makes these calls, in order:
//
//  1. RemoveManagedRoutes, if the Rollout is promoted, aborted or fully promoting, or its canary has no pod.
//  2. SetHeaderRoute or SetMirrorRoute, if that is the current step.
//  3. UpdateHash, SetWeight and VerifyWeight.
//
// Only then does it run analyses, scale ReplicaSets, check the progress deadline and write the status. An error from
// any call but VerifyWeight ends the reconcile there. While stable lacks the pods for its share of the traffic, the
// controller makes no SetWeight call, though its steps go on.
package plugin

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/rollout/trafficrouting/plugin/rpc"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/metrics"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// routingEngine answers the calls. Only SetWeight may fail: an error from any
// other call would keep an abort's SetWeight from coming.
type routingEngine interface {
	UpdateHash(ro *v1alpha1.Rollout, hashes traffic.Pair)
	RemoveManagedRoutes(ctx context.Context, ro *v1alpha1.Rollout)
	SetWeight(ctx context.Context, ro *v1alpha1.Rollout, weight int32, experiments []v1alpha1.WeightDestination) error
	VerifyWeight(ctx context.Context, ro *v1alpha1.Rollout, weight int32) engine.Verdict
	Warn(ro *v1alpha1.Rollout, err error)
}

// Serve answers the controller until it hangs up. connect runs at the
// start, and again at each call after it has failed.
func Serve(connect func() (*engine.Engine, error), timeout time.Duration) {
	impl := &router{connect: func() (routingEngine, error) { return connect() }, timeout: timeout}
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: handshake,
		Plugins:         goplugin.PluginSet{"RpcTrafficRouterPlugin": &rpc.RpcTrafficRouterPlugin{Impl: impl}},
		Logger:          hclog.Default(),
	})
}

var handshake = goplugin.HandshakeConfig{
	ProtocolVersion: 1, MagicCookieKey: "ARGO_ROLLOUTS_RPC_PLUGIN", MagicCookieValue: "trafficrouter",
}

// Launched reports whether the controller started this process.
func Launched() bool { return os.Getenv(handshake.MagicCookieKey) != "" }

type router struct {
	connect func() (routingEngine, error)
	timeout time.Duration

	mu     sync.Mutex
	engine routingEngine
}

// InitPlugin starts the engine in the background, since no other call may ever follow. It runs under the controller's
// global lock and is never retried, so it neither waits nor fails.
func (r *router) InitPlugin() types.RpcError {
	go func() { _, _ = r.ensureEngine() }() // SetWeight tries again, and reports a failure.
	return types.RpcError{}
}

func (*router) Type() string { return "Lanekeeper" }

// SetWeight routes the Rollout. It is the only call that returns errors.
func (r *router) SetWeight(
	ro *v1alpha1.Rollout, weight int32, experiments []v1alpha1.WeightDestination,
) types.RpcError {
	err := r.call("SetWeight", func(ctx context.Context, e routingEngine) error {
		return e.SetWeight(ctx, ro, weight, experiments)
	})
	if err == nil {
		return types.RpcError{}
	}
	// The controller uses the text as a format, and shows it on one line.
	return types.RpcError{ErrorString: strings.NewReplacer("%", " percent", "\n", ". ").Replace(err.Error())}
}

var verdicts = map[engine.Verdict]types.RpcVerified{
	engine.NotVerified: types.NotVerified, engine.Verified: types.Verified, engine.NoOpinion: types.NotImplemented,
}

// VerifyWeight says whether the weight is in effect. It never returns an error: the controller would ignore that, and
// promote an unverified weight.
func (r *router) VerifyWeight(
	ro *v1alpha1.Rollout, weight int32, _ []v1alpha1.WeightDestination,
) (types.RpcVerified, types.RpcError) {
	verdict := engine.NoOpinion
	r.callAndWarn("VerifyWeight", ro, func(ctx context.Context, e routingEngine) {
		if rollout.Verifiable(ro) {
			verdict = engine.NotVerified // This is the answer if the engine panics.
		}
		verdict = e.VerifyWeight(ctx, ro, weight)
	})
	return verdicts[verdict], types.RpcError{}
}

func (r *router) UpdateHash(
	ro *v1alpha1.Rollout, canary, stable string, _ []v1alpha1.WeightDestination,
) types.RpcError {
	r.callAndWarn("UpdateHash", ro, func(_ context.Context, e routingEngine) {
		e.UpdateHash(ro, traffic.Pair{Stable: stable, Canary: canary})
	})
	return types.RpcError{}
}

func (r *router) RemoveManagedRoutes(ro *v1alpha1.Rollout) types.RpcError {
	r.callAndWarn("RemoveManagedRoutes", ro, func(ctx context.Context, e routingEngine) { e.RemoveManagedRoutes(ctx, ro) })
	return types.RpcError{}
}

// SetHeaderRoute does nothing. The controller completes a route step even when it has skipped this call, so SetWeight
// derives the routes from all the steps so far.
func (*router) SetHeaderRoute(*v1alpha1.Rollout, *v1alpha1.SetHeaderRoute) types.RpcError {
	return types.RpcError{}
}

// SetMirrorRoute does nothing, like SetHeaderRoute.
func (*router) SetMirrorRoute(*v1alpha1.Rollout, *v1alpha1.SetMirrorRoute) types.RpcError {
	return types.RpcError{}
}

// callAndWarn runs a call that must not fail. A panic becomes a Warning event, and a failure to connect is left for
// SetWeight to report.
func (r *router) callAndWarn(method string, ro *v1alpha1.Rollout, f func(context.Context, routingEngine)) {
	_ = r.call(method, func(ctx context.Context, e routingEngine) error {
		err := recovery.Do(func() error {
			f(ctx, e)
			return nil
		})
		if err != nil {
			metrics.Errors.WithLabelValues(method).Inc()
			e.Warn(ro, err)
		}
		return nil
	})
}

// call runs f with the engine under the call timeout, records the metrics, and returns a panic as an error.
func (r *router) call(method string, f func(context.Context, routingEngine) error) error {
	metrics.Calls.WithLabelValues(method).Inc()
	timer := prometheus.NewTimer(metrics.CallDuration.WithLabelValues(method))
	defer timer.ObserveDuration()
	return recovery.Do(func() error {
		e, err := r.ensureEngine()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(context.Background(), r.timeout)
		defer cancel()
		return f(ctx, e)
	})
}

// ensureEngine returns the engine, and creates it if no earlier attempt has succeeded.
func (r *router) ensureEngine() (routingEngine, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.engine == nil {
		e, err := r.connect()
		if err != nil {
			return nil, err
		}
		r.engine = e
	}
	return r.engine, nil
}
