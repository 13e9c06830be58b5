package harness

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	rolloutsv1 "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Rollout drives one Rollout with the requests that kubectl argo rollouts makes.
type Rollout struct {
	Name string
	ns   *Namespace
}

// Rollout returns a handle on the Rollout of that name.
func (ns *Namespace) Rollout(name string) *Rollout { return &Rollout{name, ns} }

// Install applies the objects and then the App, and waits until the App's first revision is healthy.
func (ns *Namespace) Install(app App, objects ...string) *Rollout {
	ns.t.Helper()
	ns.Apply(objects...)
	ns.Apply(app.YAML())
	r := ns.Rollout(app.name())
	r.AwaitHealthy()
	return r
}

// Get reads the Rollout from the API server.
func (r *Rollout) Get() *rolloutsv1.Rollout {
	r.ns.t.Helper()
	ro := &rolloutsv1.Rollout{}
	must(r.ns.t, r.ns.read(r.Name, ro))
	return ro
}

// Release sets the first container's image.
func (r *Rollout) Release(image string) {
	r.ns.t.Helper()
	r.ns.Patch(RolloutKind, r.Name,
		fmt.Sprintf(`[{op: replace, path: /spec/template/spec/containers/0/image, value: %q}]`, image))
}

// Configure merges YAML into the plugin's block. A null removes a key.
func (r *Rollout) Configure(patch string) {
	r.ns.t.Helper()
	r.ns.Patch(RolloutKind, r.Name,
		fmt.Sprintf(`spec: {strategy: {canary: {trafficRouting: {plugins: {%s: %s}}}}}`,
			r.ns.controller.pluginName(), flow(patch)))
}

// Promote waits for a pause, ends it, and waits until the Rollout has left that step.
func (r *Rollout) Promote() {
	r.ns.t.Helper()
	paused := r.Await("paused", func(ro *rolloutsv1.Rollout) bool { return len(ro.Status.PauseConditions) > 0 })
	r.patchStatus(`pauseConditions: null`)
	r.Await("past its pause", func(ro *rolloutsv1.Rollout) bool {
		return len(ro.Status.PauseConditions) == 0 || step(ro) != step(paused)
	})
}

// PromoteFull skips the remaining steps.
func (r *Rollout) PromoteFull() {
	r.ns.t.Helper()
	r.patchStatus(`promoteFull: true`)
}

// Abort aborts the update.
func (r *Rollout) Abort() {
	r.ns.t.Helper()
	r.patchStatus(`abort: true`)
}

// Retry starts an aborted update again.
func (r *Rollout) Retry() {
	r.ns.t.Helper()
	r.patchStatus(`abort: false`)
}

func (r *Rollout) patchStatus(fields string) {
	r.ns.t.Helper()
	must(r.ns.t,
		r.ns.client.Status().Patch(r.ns.ctx, r.ns.object(RolloutKind, r.Name), r.ns.parsePatch("status: {"+fields+"}")))
}

var reconciledVersion = regexp.MustCompile(`resourceVersion=(\d+) rollout=(\S+)`)

// Poke makes the controller run a reconcile that nothing else calls for, and waits until a reconcile
// that began after the call has ended, with or without an error.
func (r *Rollout) Poke() {
	r.ns.t.Helper()
	log := &r.ns.controller.log
	seen := len(log.lines())
	// Argo would copy an annotation to the ReplicaSet, but not a label.
	obj := r.ns.object(RolloutKind, r.Name)
	must(r.ns.t, r.ns.client.Patch(r.ns.ctx, obj,
		r.ns.parsePatch(fmt.Sprintf(`metadata: {labels: {poke: "%d"}}`, r.ns.cluster.serial.Add(1)))))
	poked, err := strconv.Atoi(obj.GetResourceVersion())
	must(r.ns.t, err)
	r.ns.Await("a reconcile of Rollout "+r.Name, func() error {
		for _, line := range linesWith(log.lines()[seen:], "Reconciliation completed", "namespace="+r.ns.Name) {
			if match := reconciledVersion.FindStringSubmatch(line); match != nil && match[2] == r.Name {
				if version, _ := strconv.Atoi(match[1]); version >= poked {
					return nil
				}
			}
		}
		return errors.New("the controller logged none")
	})
}

// Await waits until the controller has seen the latest spec and the Rollout meets a condition. It returns that Rollout.
func (r *Rollout) Await(what string, met func(*rolloutsv1.Rollout) bool) *rolloutsv1.Rollout {
	r.ns.t.Helper()
	var ro *rolloutsv1.Rollout
	poked := time.Now()
	r.ns.Await("Rollout "+r.Name+" to be "+what, func() error {
		ro = r.Get()
		if ro.Status.ObservedGeneration == strconv.FormatInt(ro.Generation, 10) && met(ro) {
			return nil
		}
		// Before v1.10 a reconcile writes its result into the controller's cache, over any
		// edit made meanwhile. Only another edit brings that one back.
		if r.ns.cluster.ControllerBefore("v1.10") && time.Since(poked) > 5*time.Second {
			r.Poke()
			poked = time.Now()
		}
		return fmt.Errorf("it is %s at step %d (%s), and generation %s of %d was observed",
			ro.Status.Phase, step(ro), ro.Status.Message, ro.Status.ObservedGeneration, ro.Generation)
	})
	return ro
}

// AwaitHealthy waits until the latest revision is promoted and available.
func (r *Rollout) AwaitHealthy() {
	r.ns.t.Helper()
	r.Await("healthy", func(ro *rolloutsv1.Rollout) bool {
		// The controller routes for a promoted Rollout one reconcile after it calls it healthy,
		// and the weights are not verified while the plugin keeps traffic on the canary's side.
		weights := ro.Status.Canary.Weights
		routed := weights != nil && weights.Stable.PodTemplateHash == ro.Status.StableRS
		canary := ro.Spec.Strategy.Canary
		if routed && canary != nil && canary.TrafficRouting != nil && len(canary.TrafficRouting.Plugins) > 0 {
			routed = ptr.Deref(weights.Verified, true)
		}
		return ro.Status.Phase == rolloutsv1.RolloutPhaseHealthy &&
			(routed || canary == nil || canary.TrafficRouting == nil)
	})
}

// AwaitPaused waits until the Rollout is paused at a step, counted from 0.
func (r *Rollout) AwaitPaused(index int) {
	r.ns.t.Helper()
	r.Await(fmt.Sprintf("paused at step %d", index), func(ro *rolloutsv1.Rollout) bool {
		return len(ro.Status.PauseConditions) > 0 && step(ro) == index
	})
}

// AwaitAborted waits until the controller has finished a reconcile of the abort.
func (r *Rollout) AwaitAborted() {
	r.ns.t.Helper()
	r.Await("aborted", func(ro *rolloutsv1.Rollout) bool {
		return ro.Status.AbortedAt != nil && ro.Status.Phase == rolloutsv1.RolloutPhaseDegraded
	})
}

// Step returns the index of the current step.
func (r *Rollout) Step() int {
	r.ns.t.Helper()
	return step(r.Get())
}

func step(ro *rolloutsv1.Rollout) int { return int(ptr.Deref(ro.Status.CurrentStepIndex, 0)) }

// Events returns the Rollout's events of one reason.
func (r *Rollout) Events(reason string) []corev1.Event {
	r.ns.t.Helper()
	return r.eventsWhere(func(event corev1.Event) bool { return event.Reason == reason })
}

// Warnings returns the reason and message of each of the Rollout's Warning events.
func (r *Rollout) Warnings() []string {
	r.ns.t.Helper()
	warnings := r.eventsWhere(func(event corev1.Event) bool { return event.Type == corev1.EventTypeWarning })
	return describe(warnings, func(event corev1.Event) string { return event.Reason + ": " + event.Message })
}

func (r *Rollout) eventsWhere(keep func(corev1.Event) bool) []corev1.Event {
	r.ns.t.Helper()
	all, err := r.ns.events()
	must(r.ns.t, err)
	var events []corev1.Event
	for _, event := range all {
		if on := event.InvolvedObject; on.Kind == RolloutKind.Kind && on.Name == r.Name && keep(event) {
			events = append(events, event)
		}
	}
	return events
}

// AwaitEvent waits for an event of that reason whose message holds all the parts, and returns it.
func (r *Rollout) AwaitEvent(reason string, parts ...string) corev1.Event {
	r.ns.t.Helper()
	var found corev1.Event
	r.ns.Await(fmt.Sprintf("a %s event with %q", reason, parts), func() error {
		var others []string
		for _, found = range r.Events(reason) {
			if containsAll(found.Message, parts...) {
				return nil
			}
			others = append(others, found.Message)
		}
		return fmt.Errorf("there are only [%s]", strings.Join(others, " | "))
	})
	return found
}

// AwaitRoutingError waits for a TrafficRoutingError whose message holds all the parts, and returns the
// message. It reads the controller's log, because a busy controller's events can come a minute late.
func (r *Rollout) AwaitRoutingError(parts ...string) (message string) {
	r.ns.t.Helper()
	r.ns.Await(fmt.Sprintf("a TrafficRoutingError with %q", parts), func() error {
		var others []string
		for _, line := range r.ns.Log("event_reason=TrafficRoutingError", "rollout="+r.Name) {
			_, rest, _ := strings.Cut(line, " msg=")
			quoted, _ := strconv.QuotedPrefix(rest)
			message, _ = strconv.Unquote(quoted)
			if containsAll(message, parts...) {
				return nil
			}
			others = append(others, message)
		}
		return fmt.Errorf("there are only [%s]", strings.Join(slices.Compact(others), " | "))
	})
	return message
}
