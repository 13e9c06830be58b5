// Package enginetest runs a real Engine on kubetest's API server, and plays the
// controller's calls. Time is that of a testing/synctest bubble.
package enginetest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/hashicorp/go-hclog"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/engine"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube/kubetest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// callTimeout is the deadline of each call.
const callTimeout = 30 * time.Second

// Options configure the plugin. The zero value has the usual routers, no AWS and no rate limit.
type Options struct {
	Routers []traffic.Definition
	Client  kube.Options
	// Controller is what the plugin has read of its parent's flags.
	Controller *engine.Controller
}

// Cluster is an API server and a running plugin.
type Cluster struct {
	*kubetest.Server
	Engine *engine.Engine
	// Stop ends the plugin, and returns once its engine has stopped.
	Stop func()

	t       *testing.T
	options Options
	logLock sync.Mutex
	log     strings.Builder
}

// Run runs a test in a bubble, with an empty cluster. A test that fails prints the plugin's log.
func Run(t *testing.T, options Options, test func(t *testing.T, c *Cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := &Cluster{Server: kubetest.NewServer(t), t: t, options: options}
		c.Start()
		t.Cleanup(func() {
			c.Stop()
			if t.Failed() {
				t.Log("the plugin's log:\n" + c.Log())
			}
		})
		test(t, c)
	})
}

// Start starts a plugin that remembers nothing. Call it after Stop.
func (c *Cluster) Start() {
	ctx, cancel := context.WithCancel(c.t.Context())
	c.Engine = engine.New(c.Client(ctx, c.options.Client), engine.Options{
		Loader:          config.Loader{Name: config.DefaultName, Routers: c.options.Routers},
		RefreshInterval: 30 * time.Second, HoldLimit: time.Minute, Controller: c.options.Controller,
		Log: hclog.New(&hclog.LoggerOptions{Level: hclog.Debug, Output: &c.log, Mutex: &c.logLock, TimeFormat: "04:05.000"}),
	})
	var running sync.WaitGroup
	running.Go(func() { c.Engine.Run(ctx) })
	c.Stop = func() {
		cancel()
		running.Wait()
	}
}

// Log returns what the plugin has logged, down to debug level.
func (c *Cluster) Log() string {
	c.logLock.Lock()
	defer c.logLock.Unlock()
	return c.log.String()
}

// Rollout returns the controller's copy of a Rollout, as of now.
func (c *Cluster) Rollout(name string) *v1alpha1.Rollout {
	c.t.Helper()
	stored := c.Get("rollouts/" + name)
	ro, err := rollout.Decode(stored)
	if stored == nil || err != nil {
		c.t.Fatalf("Rollout %s is missing or does not decode: %v", name, err)
	}
	return ro
}

// Condition returns a Rollout's TrafficRouted condition, or an empty one.
func (c *Cluster) Condition(name string) v1alpha1.RolloutCondition {
	c.t.Helper()
	return rollout.Condition(c.Rollout(name), rollout.TrafficRouted)
}

// Call makes the calls of one reconcile up to SetWeight, with a copy of a Rollout that may be stale.
func (c *Cluster) Call(ro *v1alpha1.Rollout, weight int32) error {
	if rollout.Promoted(ro) || ro.Status.Abort {
		c.Engine.RemoveManagedRoutes(c.t.Context(), ro)
	}
	c.Engine.UpdateHash(ro, traffic.Pair{Stable: ro.Status.StableRS, Canary: ro.Status.CurrentPodHash})
	ctx, cancel := context.WithTimeout(c.t.Context(), callTimeout)
	defer cancel()
	return c.Engine.SetWeight(ctx, ro, weight, nil)
}

// Reconcile plays one reconcile at a weight. If SetWeight succeeds, it asks
// VerifyWeight and stores the weights in the status, as the controller does.
func (c *Cluster) Reconcile(name string, weight int32) (engine.Verdict, error) {
	c.t.Helper()
	ro := c.Rollout(name)
	if err := c.Call(ro, weight); err != nil {
		return engine.NotVerified, err
	}
	verdict := c.Engine.VerifyWeight(c.t.Context(), ro, weight)
	weights, last := v1alpha1.TrafficWeights{
		Stable: v1alpha1.WeightDestination{Weight: 100 - weight, PodTemplateHash: ro.Status.StableRS},
		Canary: v1alpha1.WeightDestination{Weight: weight, PodTemplateHash: ro.Status.CurrentPodHash},
	}, rollout.Weights(ro)
	if verdict != engine.NoOpinion {
		weights.Verified = new(verdict == engine.Verified)
	}
	if weights.Stable != last.Stable || weights.Canary != last.Canary {
		c.Patch("rollouts/"+name, "status: {canary: {weights: "+resource.Text(weights)+"}}")
	}
	return verdict, nil
}

// Step puts a Rollout at a setWeight step, reconciles it, and waits until the plugin is idle. An error fails the test.
func (c *Cluster) Step(name string, weight int32) engine.Verdict {
	c.t.Helper()
	c.SetStep(name, weight)
	return c.MustReconcile(name, weight)
}

// SetStep puts a Rollout at its setWeight step of this weight, if it has one, and gives the canary its pods.
func (c *Cluster) SetStep(name string, weight int32) {
	c.t.Helper()
	for i, step := range rollout.Canary(c.Rollout(name)).Steps {
		if step.SetWeight != nil && *step.SetWeight == weight {
			c.Patch("rollouts/"+name, fmt.Sprintf("status: {currentStepIndex: %d}", i))
			c.ScaleCanary(name)
		}
	}
}

// ScaleCanary gives the canary the pods that its step needs, all available.
func (c *Cluster) ScaleCanary(name string) {
	ro := c.Rollout(name)
	c.Patch("replicasets/"+name+"-"+ro.Status.CurrentPodHash, fmt.Sprintf(
		"{spec: {replicas: %[1]d}, status: {replicas: %[1]d, availableReplicas: %[1]d}}", rollout.CanaryReplicas(ro)))
}

// MustReconcile is Reconcile, and waits until the plugin is idle. An error fails the test.
func (c *Cluster) MustReconcile(name string, weight int32) engine.Verdict {
	c.t.Helper()
	verdict, err := c.Reconcile(name, weight)
	if err != nil {
		c.t.Fatalf("SetWeight(%d) of %s: %v", weight, name, err)
	}
	synctest.Wait()
	return verdict
}

// Abort marks a Rollout as aborted. It makes no call.
func (c *Cluster) Abort(name string) {
	c.Patch("rollouts/"+name, "status: {abort: true, currentStepIndex: 0}")
}

// Promote makes a Rollout's new revision the stable one. It makes no call.
func (c *Cluster) Promote(name string) {
	ro := c.Rollout(name)
	hash, steps := ro.Status.CurrentPodHash, len(rollout.Canary(ro).Steps)
	c.Patch("services/"+name+"-stable", "spec: {selector: {rollouts-pod-template-hash: "+hash+"}}")
	c.Patch("rollouts/"+name, fmt.Sprintf("status: {stableRS: %s, currentStepIndex: %d}", hash, steps))
	c.ScaleCanary(name)
}
