package model

import (
	"fmt"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Here the Rollouts' status and their ReplicaSets are stored, and stable loses pods. The test then makes no
// call, as the controller would not, so the engine has only its watches to go by.
func TestTheObjectsComeToWhatTheStoredRolloutCallsFor(t *testing.T) {
	seen := tally{}
	w := newWorld(t, *seed, seen)
	for _, a := range w.apps {
		_, err := w.api("Rollout").Patch(t.Context(), a.ro.Name, types.MergePatchType,
			[]byte(`{"spec": {"replicas": 10}}`), metav1.PatchOptions{})
		w.must(err)
		a.ro.Generation++
		w.follow(a, 10)
	}
	for range *actions / 2 {
		w.taken++
		a := pick(w, w.apps...)
		status := &a.ro.Status
		switch n := w.random.IntN(10); {
		case n == 0 && !a.promoted():
			w.abort(a)
		case n == 1 && !a.promoted():
			w.log("revert %s", a.role)
			seen["revert"]++
			status.CurrentPodHash, status.Abort, a.podless = status.StableRS, false, false
		case n == 2:
			w.revise(a)
		case n == 3:
			w.resetUnseen(a, pick(w, subsets, mesh, alb, a.canaryIngress()))
		default:
			a.routed = true
			w.advance(a)
		}
		// One pod is too few for any step. Traffic returns to stable only if it has half of its pods.
		available := pick(w, 5, 9, 10)
		if !a.resting() {
			available = pick(w, 1, 1, 5, 10)
		}
		w.follow(a, available)
		w.checkUsersPart()
	}
	for _, situation := range []string{"call", "no call", "revert", "promotion", "reset"} {
		if seen[situation] == 0 {
			t.Errorf("the run never met this: %s", situation)
		}
	}
}

// follow stores a Rollout's state, calls if the controller would, and waits until every router is in step.
func (w *world) follow(a *app, stableAvailable int) {
	weight, _, _ := a.wish()
	status := a.ro.Status
	if !a.promoted() {
		wanted := int(weight) / 10
		if a.podless {
			wanted = 0
		}
		w.storeReplicaSet(a, status.CurrentPodHash, wanted, wanted)
	}
	// The controller sees stable's pods as they are before it moves on, so the engine must never see more.
	w.storeReplicaSet(a, status.StableRS, 10, stableAvailable)
	w.storeStatus(a, object{
		"stableRS": status.StableRS, "currentPodHash": status.CurrentPodHash, "currentStepIndex": status.CurrentStepIndex,
		"abort": status.Abort, "observedGeneration": fmt.Sprint(a.ro.Generation),
	})
	calls := stableAvailable >= 10-int(weight)/10
	w.log("  %s at %d, with %d stable pods (call: %t)", a.ro.Name, weight, stableAvailable, calls)
	if calls {
		w.seen["call"]++
		w.await("a call that is not held", func() bool { return w.call(a) == nil })
		w.storeStatus(a, object{"canary": object{"weights": a.ro.Status.Canary.Weights}})
	} else {
		w.seen["no call"]++
	}
	for _, a := range w.apps {
		w.awaitInStep(a)
	}
}

func (w *world) awaitInStep(a *app) {
	if a.ro.Spec.Replicas == nil {
		return // Its status is not stored yet.
	}
	var difference string
	defer func() {
		if difference != "" {
			w.log("  %s", difference)
		}
	}()
	w.await("the objects to follow "+a.role, func() bool {
		w.observe()
		w.storeStatus(a, object{})
		difference = w.outOfStep(a)
		return difference == ""
	})
}

// outOfStep describes how the objects or the status differ from what the Rollout calls for. It is empty if they do not.
func (w *world) outOfStep(a *app) string {
	weight, header, mirror := a.wish()
	for _, name := range a.managedObjects() {
		got, want := exposureOf(w.live[name], a), exposure{Header: header, Mirror: mirror && name == mesh}
		want.Percent = map[string]float64{a.role: float64(weight), "both": float64(weight)}
		if name == a.canaryIngress() {
			want.Percent = map[string]float64{nginx: float64(weight)}
		}
		if !a.resting() && a.lastStepDone() { // Routes stay, but a wiped one need not return.
			want.Header, want.Mirror = want.Header && got.Header, want.Mirror && got.Mirror
		}
		if difference := cmp.Diff(want, got); difference != "" {
			return name + difference
		}
	}
	if a.role == "web" && !w.subsetsSelect(a) {
		return text(w.live[subsets]["spec"])
	}
	if stored := a.ro.Status.Canary.Weights; stored.Canary.Weight != weight || stored.Stable.PodTemplateHash != a.ro.Status.StableRS {
		return text(stored)
	}
	return ""
}

// storeStatus merges fields into the stored status, and takes the result as the controller's copy.
func (w *world) storeStatus(a *app, fields object) {
	stored, err := w.api("Rollout").Patch(w.t.Context(), a.ro.Name, types.MergePatchType,
		[]byte(text(object{"status": fields})), metav1.PatchOptions{}, "status")
	w.must(err)
	weights := a.ro.Status.Canary.Weights
	*a.ro = decode[v1alpha1.Rollout](w, stored.Object)
	if a.ro.Status.Canary.Weights == nil {
		a.ro.Status.Canary.Weights = weights
	}
}

func (w *world) storeReplicaSet(a *app, hash string, desired, available int) {
	set := parse(fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "ReplicaSet",
		"metadata": {"name": "%[1]s-%[2]s", "labels": {"fakepods": "off"}, "ownerReferences": [
			{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": %[1]q, "uid": %[3]q}]},
		"spec": {"replicas": %[4]d, "selector": {"matchLabels": {"app": %[6]q}}, "template": {
			"metadata": {"labels": {"app": %[6]q}}, "spec": {"containers": [{"name": "app", "image": "app"}]}}},
		"status": {"replicas": %[4]d, "readyReplicas": %[5]d, "availableReplicas": %[5]d}}`,
		a.ro.Name, hash, a.ro.UID, desired, available, a.role))
	for _, subresources := range [][]string{nil, {"status"}} {
		_, err := w.api("ReplicaSet").Patch(w.t.Context(), a.ro.Name+"-"+hash, types.ApplyPatchType, []byte(text(set)),
			metav1.PatchOptions{FieldManager: "controller"}, subresources...)
		w.must(err)
	}
}
