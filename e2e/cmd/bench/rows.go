package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	listers "github.com/argoproj/argo-rollouts/pkg/client/listers/rollouts/v1alpha1"
	"golang.org/x/time/rate"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/fakeaws"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const (
	otherLoadBalancers = 300
	// AWS's limit on the calls that describe load balancers.
	awsRate, awsBurst = 10, 40
	// restingPerALB keeps within AWS's 100 target groups on a load balancer.
	restingPerALB = 40
)

var slowAWS = fakeaws.Behaviour{Lag: 2 * time.Second, Latency: 20 * time.Millisecond}

type bench struct {
	settings
	cluster *harness.Cluster
	store   listers.RolloutLister
	table   table
}

func (b *bench) addOtherLoadBalancers() error {
	for i := range otherLoadBalancers {
		if err := b.cluster.AWS.LoadBalancer(fmt.Sprint("other", i)).Deploy(&fakeaws.Config{}); err != nil {
			return err
		}
	}
	return nil
}

// cost is what one update of a fleet took.
type cost struct {
	// promoted and routed run from the first image change.
	promoted, routed time.Duration
	// writes and calls are counted until the fleet has settled.
	writes harness.Writes
	calls  fakeaws.Calls
}

func (b *bench) update(t *trial, w workload) cost { return b.updateFleet(b.install(t, w)) }

func (b *bench) updateFleet(f *fleet) (c cost) {
	b.cluster.AWS.Set(slowAWS)
	defer b.cluster.AWS.Set(fakeaws.Behaviour{})
	old := map[string]string{}
	for _, m := range f.members {
		old[m.name] = m.ns.Rollout(m.name).Get().Status.StableRS
	}

	f.Logf("updating")
	c.writes = f.writesDuring(func() {
		before, start := b.cluster.AWS.Calls(), time.Now()
		update(f.members, "v2")
		f.await("promoted", func(ro *rolloutsv1.Rollout) bool {
			return promoted(ro) && ro.Status.StableRS != old[ro.Name]
		})
		c.promoted = time.Since(start)
		f.await("routed to stable", routed)
		c.routed = time.Since(start)
		f.settle()
		c.calls = since(before, b.cluster.AWS.Calls())
	}).ToRoutedObjects()
	return c
}

func since(before, now fakeaws.Calls) fakeaws.Calls {
	for action := range now {
		if now[action] -= before[action]; now[action] == 0 {
			delete(now, action)
		}
	}
	return now
}

func (b *bench) updateBoth(row string, w workload) (builtIn, ours cost, err error) {
	w.builtIn = true
	if err = try(row+"-built-in", func(t *trial) { builtIn = b.update(t, w) }); err == nil {
		w.builtIn = false
		err = try(row+"-lanekeeper", func(t *trial) { ours = b.update(t, w) })
	}
	return builtIn, ours, err
}

func (b *bench) albRow() error {
	builtIn, ours, err := b.updateBoth("alb", workload{size: b.rollouts, perALB: b.rollouts})
	if err != nil {
		return err
	}
	b.table.section("alb: %d Rollouts on one ALB, %d other load balancers; AWS is %s behind and answers in %s",
		b.rollouts, otherLoadBalancers, slowAWS.Lag, slowAWS.Latency)
	b.addTimes(builtIn, ours, 0.5)
	b.addCalls(builtIn, ours, 0.05)
	return nil
}

// albsRow gives only Lanekeeper AWS's rate limit. The built-in router would be throttled, and then promotes unverified.
func (b *bench) albsRow() error {
	var builtIn, ours cost
	w := workload{size: b.rollouts, perALB: 1, builtIn: true}
	err := try("albs-built-in", func(t *trial) { builtIn = b.update(t, w) })
	if err != nil {
		return err
	}
	w.builtIn, w.pluginArgs = false, []string{"--alb-refresh-interval=5s"}
	b.cluster.AWS.LimitRate(awsRate, awsBurst)
	defer b.cluster.AWS.LimitRate(float64(rate.Inf), 0)
	if err := try("albs-lanekeeper", func(t *trial) { ours = b.update(t, w) }); err != nil {
		return err
	}
	b.table.section("albs: %d Rollouts with an ALB each; only Lanekeeper is held to %d calls a second after a burst of %d",
		b.rollouts, awsRate, awsBurst)
	b.addTimes(builtIn, ours, 0.8)
	b.addCalls(builtIn, ours, 0.3)
	return nil
}

func (b *bench) addCalls(builtIn, ours cost, bound float64) {
	theirs, mine := builtIn.calls.Total(), ours.calls.Total()
	b.table.count("AWS calls", theirs, mine, ratioAtMost(bound, float64(theirs), float64(mine)))
	actions := maps.Clone(builtIn.calls)
	maps.Copy(actions, ours.calls)
	for _, action := range slices.Sorted(maps.Keys(actions)) {
		b.table.count("  "+action, builtIn.calls[action], ours.calls[action], target{})
	}
	b.addWrites(builtIn.writes, ours.writes, target{}, target{})
}

func (b *bench) meshRow() error {
	for _, order := range []struct{ name, steps string }{{"first", headerFirst}, {"second", headerSecond}} {
		builtIn, ours, err := b.updateBoth("mesh-"+order.name, workload{size: b.rollouts, meshSteps: order.steps})
		if err != nil {
			return err
		}
		b.table.section("mesh: %d Rollouts, each with Istio subsets and an NGINX Ingress; the header step comes %s",
			b.rollouts, order.name)
		b.addTimes(builtIn, ours, 0.8)
		fewer := ratioAtMost(0.7, float64(len(builtIn.writes.Stored())), float64(len(ours.writes.Stored())))
		b.addWrites(builtIn.writes, ours.writes, fewer, none(len(ours.writes.Unchanged())))
	}
	return nil
}

func (b *bench) traefikRow() error {
	builtIn, ours, err := b.updateBoth("traefik", workload{size: b.rollouts, traefik: true})
	if err != nil {
		return err
	}
	b.table.section("traefik: %d Rollouts, each with a TraefikService", b.rollouts)
	b.addTimes(builtIn, ours, 1)
	b.addWrites(builtIn.writes, ours.writes, target{}, none(len(ours.writes.Unchanged())))
	return nil
}

func (b *bench) addTimes(builtIn, ours cost, bound float64) {
	theirs, mine := builtIn.promoted.Seconds(), ours.promoted.Seconds()
	b.table.compare("seconds until all are promoted and healthy", "%.1f", theirs, mine,
		ratioAtMost(bound, theirs, mine))
	b.table.compare("seconds until all route to stable again", "%.1f", builtIn.routed.Seconds(), ours.routed.Seconds(),
		target{})
}

func (b *bench) addWrites(builtIn, ours harness.Writes, stored, unchanged target) {
	b.table.count("stored writes to routed objects", len(builtIn.Stored()), len(ours.Stored()), stored)
	resources := []string{"destinationrules", "httproutes", "ingresses", "traefikservices", "virtualservices"}
	for _, resource := range resources {
		if theirs, mine := len(builtIn.Stored().To(resource)), len(ours.Stored().To(resource)); theirs+mine > 0 {
			b.table.count("  to "+resource, theirs, mine, target{})
		}
	}
	b.table.count("  that changed nothing", len(builtIn.Unchanged()), len(ours.Unchanged()), unchanged)
	b.table.count("dry runs", len(builtIn.DryRuns()), len(ours.DryRuns()), target{})
	refused := func(ws harness.Writes) int { return len(ws) - len(ws.Stored()) - len(ws.DryRuns()) }
	b.table.count("refused writes, such as conflicts", refused(builtIn), refused(ours), target{})
}

// restRows runs the rows rest and ingresses, which share a fleet.
// The built-in routers have no process of their own to measure.
func (b *bench) restRows() error {
	return try("rest", func(t *trial) {
		f := b.install(t, workload{size: b.resting, perALB: restingPerALB, meshSteps: headerFirst})
		t.Logf("watching for %s", b.window)
		var resting float64
		before := b.cluster.AWS.Calls()
		writes := f.writesDuring(func() { resting = f.peakRSS(b.window) }).ByPlugin()
		b.table.section(
			"rest: %d Rollouts, each on ALB, Istio and NGINX, %d to a namespace and %d to an ALB, watched for %s",
			b.resting, perNamespace, restingPerALB, b.window)
		b.table.alone("the plugin's writes of any kind", "%.0f", float64(len(writes)), none(len(writes)))
		b.table.alone("the plugin's peak RSS in MiB", "%.1f", resting, under(100, resting))
		b.table.alone("AWS calls", "%.0f", float64(since(before, b.cluster.AWS.Calls()).Total()), target{})
		if !b.has("ingresses") {
			return
		}

		t.Logf("adding %d Ingresses, then watching for %s", b.ingresses, b.window)
		for i := range b.ingresses {
			f.namespaces[i%len(f.namespaces)].Apply(harness.NGINXIngressYAML(fmt.Sprint("unmanaged", i), "elsewhere"))
		}
		more := f.peakRSS(b.window) - resting
		b.table.section("ingresses: %d more in the same namespaces, which no Rollout names", b.ingresses)
		b.table.alone("growth of the plugin's peak RSS in MiB", "%.1f", more, under(20, more))
	})
}
