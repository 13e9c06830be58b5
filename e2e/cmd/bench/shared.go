package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

// sharedCost is what one step and one abort of a fleet on one Ingress took.
type sharedCost struct {
	// step and abort run from the first write to a Rollout until the Ingress has every weight.
	step, abort time.Duration
	writes      harness.Writes
}

func (b *bench) sharedRow() error {
	var builtIn, ours sharedCost
	w := workload{size: b.sharing, oneIngress: true, builtIn: true}
	var floor time.Duration
	err := try("shared-built-in", func(t *trial) {
		watched := b.install(t, w).watchWeights("alb")
		update(watched.members, "v2")
		builtIn = stepAndAbort(watched)
		floor = abortSharedDirectly(watched)
	})
	if err != nil {
		return err
	}
	w.builtIn = false
	err = try("shared-lanekeeper", func(t *trial) {
		watched := b.install(t, w).watchWeights("alb")
		update(watched.members, "v2")
		ours = stepAndAbort(watched)
	})
	if err != nil {
		return err
	}
	b.table.section("shared: %d Rollouts on one ALB Ingress go to weight 50 together, then abort together", b.sharing)
	b.table.seconds("seconds until the Ingress has every weight", builtIn.step, ours.step, 0.8)
	b.table.seconds("seconds until it has every abort", builtIn.abort, ours.abort, 0.3)
	b.table.floor(builtIn.abort, floor)
	b.table.count("stored writes to it", len(builtIn.writes.Stored()), len(ours.writes.Stored()), target{})
	b.table.count("conflicts", len(builtIn.writes.Conflicts()), len(ours.writes.Conflicts()), target{})
	return nil
}

// sharedQPSRow is the row shared under the rate limits of a large fleet, which no longer hold the built-in router back.
func (b *bench) sharedQPSRow() error {
	w := workload{size: b.sharing, oneIngress: true, flags: []string{"--qps=200", "--burst=400"}}
	var builtIn, ours, floor sharedCost
	measure := func(t *trial) sharedCost {
		watched := b.install(t, w).watchWeights("alb")
		return b.median(watched.fleet, func() sharedCost { return stepAndAbort(watched) })
	}
	err := try("shared-qps-lanekeeper", func(t *trial) { ours = measure(t) })
	if err == nil {
		err = try("shared-qps-idle", func(t *trial) { floor = b.idleFloor(t, w) })
	}
	if w.builtIn = true; err == nil {
		err = try("shared-qps-built-in", func(t *trial) { builtIn = measure(t) })
	}
	if err != nil {
		return err
	}
	b.table.section("shared-qps: %d Rollouts on one ALB Ingress, with --qps=200 --burst=400; the median of %d runs",
		b.sharing, b.runs)
	b.table.seconds("seconds until the Ingress has every weight", builtIn.step, ours.step, 0.6)
	b.table.compare("  floor: an idle plugin has had every call", "%.3f", builtIn.step.Seconds(), floor.step.Seconds(),
		target{})
	b.table.seconds("seconds until it has every abort", builtIn.abort, ours.abort, 0.25)
	b.table.compare("  floor: every abort is stored", "%.3f", builtIn.abort.Seconds(), floor.abort.Seconds(), target{})
	b.table.count("stored writes to it in the last run", len(builtIn.writes.Stored()), len(ours.writes.Stored()), target{})
	return nil
}

// median begins an update, and gives the median times of runs that each end in an abort. A retry comes between two.
func (b *bench) median(f *fleet, run func() sharedCost) (c sharedCost) {
	var steps, aborts []time.Duration
	update(f.members, "v2")
	for i := range b.runs {
		if i > 0 {
			f.settle()
			f.patchStatuses(f.members, retry)
		}
		c = run()
		f.Logf("the step took %.2f s and the abort %.2f s", c.step.Seconds(), c.abort.Seconds())
		steps, aborts = append(steps, c.step), append(aborts, c.abort)
	}
	slices.Sort(steps)
	slices.Sort(aborts)
	c.step, c.abort = steps[b.runs/2], aborts[b.runs/2]
	return c
}

func stepAndAbort(w *weights) (c sharedCost) {
	w.awaitPaused(w.members, 1)
	w.Logf("stepping and aborting")
	c.writes = w.writesDuring(func() {
		sent := w.patchStatuses(w.members, skipFirstPause)
		c.step = span(sent, w.awaitWeight(w.members, 50))
		w.awaitPaused(w.members, 3)
		sent = w.patchStatuses(w.members, abort)
		c.abort = span(sent, w.awaitWeight(w.members, 0))
		w.await("aborted", func(ro *rolloutsv1.Rollout) bool { return ro.Status.AbortedAt != nil })
	}).ToRoutedObjects()
	return c
}

// abortSharedDirectly retries an aborted fleet and aborts it again. Then it sends one patch with every weight itself.
func abortSharedDirectly(w *weights) time.Duration {
	w.Logf("measuring the floor")
	w.patchStatuses(w.members, retry)
	w.awaitPaused(w.members, 1)
	w.patchStatuses(w.members, skipFirstPause)
	w.awaitPaused(w.members, 3)

	const action = `{"type":"forward","forwardConfig":{"targetGroups":[` +
		`{"serviceName":"%[1]s-stable","servicePort":"80","weight":100},` +
		`{"serviceName":"%[1]s-canary","servicePort":"80","weight":0}]}}`
	actions := map[string]string{}
	for _, m := range w.members {
		actions[actionPrefix+m.name+"-stable"] = fmt.Sprintf(action, m.name)
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": actions}})
	w.must(err)
	sent := w.patchStatuses(w.members, abort)
	w.must(w.patch(w.members[0], harness.Ingress, sharedIngress, types.MergePatchType, string(patch)))
	return span(sent, w.awaitWeight(w.members, 0))
}

// span is the time from the first start to the last end.
func span(starts, ends []time.Time) time.Duration {
	return slices.MaxFunc(ends, time.Time.Compare).Sub(slices.MinFunc(starts, time.Time.Compare))
}
