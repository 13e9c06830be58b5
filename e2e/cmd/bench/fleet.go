package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/pkg/client/clientset/versioned"
	informers "github.com/argoproj/argo-rollouts/pkg/client/informers/externalversions/rollouts/v1alpha1"
	listers "github.com/argoproj/argo-rollouts/pkg/client/listers/rollouts/v1alpha1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/e2e/internal/harness"
)

const (
	perNamespace = 10
	// writers is how many requests the benchmark has under way when it acts on many Rollouts together.
	writers = 8
	// stall is how long a fleet may go without one more Rollout arriving.
	stall = 10 * time.Minute
	// A fleet has settled after quiet without a write. One that keeps writing is measured after restless all the same.
	quiet, restless = 3 * time.Second, time.Minute
)

// The fields of a Rollout's status that move it on.
const (
	abort          = `"abort":true`
	retry          = `"abort":false`
	skipFirstPause = `"pauseConditions":null,"controllerPause":false,"currentStepIndex":2`
)

// watchRollouts follows every Rollout until the process ends. Polling would load the API server that is being timed.
func watchRollouts(config *rest.Config) (listers.RolloutLister, error) {
	clientset, err := versioned.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	informer := informers.NewRolloutInformer(clientset, "", 0, cache.Indexers{})
	go informer.Run(nil)
	return listers.NewRolloutLister(informer.GetIndexer()), nil
}

// fleet is a controller with its Rollouts.
type fleet struct {
	*trial
	cluster    *harness.Cluster
	controller *harness.Controller
	store      listers.RolloutLister
	namespaces []*harness.Namespace
	members    []member
}

type member struct {
	ns   *harness.Namespace
	name string
}

// install returns a fleet at rest. It goes when the trial ends.
func (b *bench) install(t *trial, w workload) *fleet {
	t.Logf("installing %d Rollouts", w.size)
	// No other controller runs, so this one may have Argo's default class.
	options := harness.ControllerOptions{
		Flags: append([]string{"--alb-ingress-classes=alb"}, w.flags...), PluginArgs: w.pluginArgs,
		PluginBinary: w.pluginBinary,
	}
	if w.perALB > 0 {
		options.Flags = append(options.Flags, "--aws-verify-target-group")
	} else {
		// The built-in router does not verify, so the plugin must not either.
		options.PluginArgs = append(slices.Clip(w.pluginArgs), "--aws-verify-target-group=false")
	}
	f := &fleet{trial: t, cluster: b.cluster, controller: b.cluster.StartController(t, options), store: b.store}
	for i := range w.size {
		if i == 0 || i%perNamespace == 0 && !w.oneIngress {
			ns := f.controller.Namespace(t)
			f.namespaces = append(f.namespaces, ns)
			t.Cleanup(func() {
				t.must(b.cluster.Client.DeleteAllOf(context.Background(), &networkingv1.Ingress{},
					client.InNamespace(ns.Name)))
			})
		}
		m := member{f.namespaces[len(f.namespaces)-1], appName(i)}
		if i == 0 && w.oneIngress {
			m.ns.Apply(sharedIngressYAML(w.size))
		}
		m.ns.Apply(w.manifests(i, fmt.Sprintf("%s-%d", t.name, i/max(1, w.perALB)))...)
		f.members = append(f.members, m)
	}
	t.Cleanup(f.controller.Kill) // First, so that it does not answer the deletions.
	f.await("installed", func(ro *rolloutsv1.Rollout) bool {
		described := w.builtIn || w.perALB == 0 || ro.Status.ALB != nil && ro.Status.ALB.CanaryTargetGroup.ARN != "" &&
			ro.Status.ALB.LoadBalancer.ARN != ""
		return routed(ro) && described
	})
	f.settle()
	return f
}

// promoted holds once the latest revision is stable and healthy.
func promoted(ro *rolloutsv1.Rollout) bool {
	return ro.Status.ObservedGeneration == strconv.FormatInt(ro.Generation, 10) &&
		ro.Status.Phase == rolloutsv1.RolloutPhaseHealthy && ro.Status.StableRS == ro.Status.CurrentPodHash
}

// routed holds once the routers have also gone back to the stable side.
func routed(ro *rolloutsv1.Rollout) bool {
	// The built-in ALB router leaves its first answer in verified.
	weights, builtIn := ro.Status.Canary.Weights, len(ro.Spec.Strategy.Canary.TrafficRouting.Plugins) == 0
	return promoted(ro) && weights != nil && weights.Stable.PodTemplateHash == ro.Status.StableRS &&
		weights.Canary.Weight == 0 && (ptr.Deref(weights.Verified, true) || builtIn)
}

func (f *fleet) await(what string, met func(*rolloutsv1.Rollout) bool) {
	f.awaitSome(f.members, what, met)
}

// awaitPaused waits until some members are paused at a step, and the fleet has settled.
func (f *fleet) awaitPaused(members []member, step int32) {
	f.awaitSome(members, "paused", func(ro *rolloutsv1.Rollout) bool {
		return len(ro.Status.PauseConditions) > 0 && *ro.Status.CurrentStepIndex == step
	})
	f.settle()
}

func (f *fleet) awaitSome(members []member, what string, met func(*rolloutsv1.Rollout) bool) {
	most, progressed := 0, time.Now()
	for ; ; time.Sleep(25 * time.Millisecond) {
		count := 0
		for _, m := range members {
			if ro, err := f.store.Rollouts(m.ns.Name).Get(m.name); err == nil && met(ro) {
				count++
			}
		}
		switch {
		case count == len(members):
			return
		case count > most:
			most, progressed = count, time.Now()
		case time.Since(progressed) > stall:
			f.Fatalf("only %d of %d Rollouts are %s, and none came in %s", count, len(members), what, stall)
		}
	}
}

// together runs do for each member, a few at a time, as a script around kubectl would.
func (f *fleet) together(members []member, do func(i int, m member) error) {
	errs := make([]error, len(members))
	workqueue.ParallelizeUntil(context.Background(), writers, len(members), func(i int) { errs[i] = do(i, members[i]) })
	f.must(errors.Join(errs...))
}

// patchStatuses merges the same fields into each member's status, and returns when each request was sent.
func (f *fleet) patchStatuses(members []member, fields string) []time.Time {
	sent := make([]time.Time, len(members))
	f.together(members, func(i int, m member) error {
		sent[i] = time.Now()
		return f.patchStatus(m, fields)
	})
	return sent
}

// patch sends a patch to a routed object of a member.
func (f *fleet) patch(m member, kind harness.Kind, name string, patchType types.PatchType, patch string) error {
	obj := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: m.ns.Name, Name: name}}
	obj.SetGroupVersionKind(kind)
	return f.cluster.Client.Patch(context.Background(), obj, client.RawPatch(patchType, []byte(patch)))
}

// update gives some members a new image.
func update(members []member, tag string) {
	for _, m := range members {
		m.ns.Rollout(m.name).Release(m.name + ":" + tag)
	}
}

func (f *fleet) patchStatus(m member, fields string) error {
	ro := &rolloutsv1.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: m.ns.Name, Name: m.name}}
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{`+fields+`}}`))
	return f.cluster.Client.Status().Patch(context.Background(), ro, patch)
}

func (f *fleet) settle() {
	for start := time.Now(); time.Since(start) < restless; {
		if len(f.writesDuring(func() { time.Sleep(quiet) })) == 0 {
			return
		}
	}
	f.Logf("there are still writes after %s", restless)
}

// writesDuring gives the controller's and the plugin's writes, from the API server's audit log.
func (f *fleet) writesDuring(do func()) (writes harness.Writes) {
	before := make([]int, len(f.namespaces))
	for i, ns := range f.namespaces {
		before[i] = len(ns.Writes())
	}
	do()
	for i, ns := range f.namespaces {
		writes = append(writes, ns.Writes()[before[i]:]...)
	}
	return writes
}

// peakRSS is the plugin's largest resident set over a time, in MiB, read each second.
func (f *fleet) peakRSS(window time.Duration) (peak float64) {
	pid := strconv.Itoa(f.controller.PluginPID())
	for start := time.Now(); time.Since(start) < window; time.Sleep(time.Second) {
		out, err := exec.CommandContext(context.Background(), "ps", "-o", "rss=", "-p", pid).Output()
		if err != nil {
			f.Fatalf("asking ps for the plugin's memory: %v", err)
		}
		kib, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
		f.must(err)
		peak = max(peak, kib/1024)
	}
	return peak
}
