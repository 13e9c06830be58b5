// Package rollout reads what a Rollout and its ReplicaSets say about its traffic, and repeats the controller's own
// arithmetic on them. It writes nothing to a cluster.
//
// A Rollout that came over RPC has lost every pointer to zero: step index 0 is nil, and "setWeight: 0" is an empty
// step. These functions allow for that.
package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Key is the namespace and name of a Rollout.
func Key(ro *v1alpha1.Rollout) types.NamespacedName {
	return types.NamespacedName{Namespace: ro.Namespace, Name: ro.Name}
}

// Ref returns a reference to a Rollout.
func Ref(ro *v1alpha1.Rollout) traffic.Ref { return traffic.RolloutRef(Key(ro)) }

// Canary returns the canary strategy, which is empty for a blue-green Rollout.
func Canary(ro *v1alpha1.Rollout) v1alpha1.CanaryStrategy {
	return ptr.Deref(ro.Spec.Strategy.Canary, v1alpha1.CanaryStrategy{})
}

// Routing returns trafficRouting, which may be empty.
func Routing(ro *v1alpha1.Rollout) v1alpha1.RolloutTrafficRouting {
	return ptr.Deref(Canary(ro).TrafficRouting, v1alpha1.RolloutTrafficRouting{})
}

// Weights returns status.canary.weights, which is what the last successful reconcile asked for. It is one reconcile
// old, so do not take the wanted weight from it.
func Weights(ro *v1alpha1.Rollout) v1alpha1.TrafficWeights {
	return ptr.Deref(ro.Status.Canary.Weights, v1alpha1.TrafficWeights{})
}

// NewWeights is what the controller stores in status.canary.weights once it has routed a weight.
func NewWeights(ro *v1alpha1.Rollout, weight int32, experiments []v1alpha1.WeightDestination) *v1alpha1.TrafficWeights {
	weights := &v1alpha1.TrafficWeights{Additional: experiments}
	weights.Canary = v1alpha1.WeightDestination{
		Weight: weight, ServiceName: Canary(ro).CanaryService, PodTemplateHash: ro.Status.CurrentPodHash,
	}
	weights.Stable = v1alpha1.WeightDestination{
		Weight: int32(MaxWeight(ro)) - weight, ServiceName: Canary(ro).StableService, PodTemplateHash: ro.Status.StableRS,
	}
	for _, experiment := range experiments {
		weights.Stable.Weight -= experiment.Weight
	}
	return weights
}

// MaxWeight is the weight that means all traffic.
func MaxWeight(ro *v1alpha1.Rollout) int64 {
	if weight := ptr.Deref(Routing(ro).MaxTrafficWeight, 0); weight > 0 {
		return int64(weight)
	}
	return 100
}

// StepIndex is the index of the current step, which may be past the last.
func StepIndex(ro *v1alpha1.Rollout) int {
	return max(0, int(ptr.Deref(ro.Status.CurrentStepIndex, 0)))
}

// CurrentStep returns the current step, or nil past the last.
func CurrentStep(ro *v1alpha1.Rollout) *v1alpha1.CanaryStep {
	if steps := Canary(ro).Steps; StepIndex(ro) < len(steps) {
		return &steps[StepIndex(ro)]
	}
	return nil
}

// StepWeight returns the weight of a setWeight step, and false for any other step.
func StepWeight(step *v1alpha1.CanaryStep) (int64, bool) {
	if step == nil {
		return 0, false
	}
	return int64(ptr.Deref(step.SetWeight, 0)), step.SetWeight != nil || *step == v1alpha1.CanaryStep{}
}

// WeightAtStep returns the weight that the controller will ask for once the current step's pods are ready. In a call,
// use the weight that the controller has passed instead.
func WeightAtStep(ro *v1alpha1.Rollout) int32 {
	steps := Canary(ro).Steps
	if Promoted(ro) || ro.Status.Abort || len(steps) == 0 {
		return 0
	}
	weight := MaxWeight(ro)
	if CurrentStep(ro) != nil {
		weight = 0
		for _, step := range steps[:StepIndex(ro)+1] {
			if stepWeight, ok := StepWeight(&step); ok {
				weight = stepWeight
			}
		}
	}
	return int32(weight)
}

// Promoted reports whether the wanted revision is the stable one.
func Promoted(ro *v1alpha1.Rollout) bool { return ro.Status.StableRS == ro.Status.CurrentPodHash }

// Aborted reports whether a Rollout is aborted and has a stable revision to return to.
func Aborted(ro *v1alpha1.Rollout) bool {
	updating := ro.Status.StableRS != "" && !Promoted(ro)
	return ro.Status.Abort && updating && ro.DeletionTimestamp == nil
}

// SetAbort sets status.abort. It also clears promoteFull, during which the controller would erase the abort, and
// abortedAt, which the controller sets again once it has seen this.
func SetAbort(ro *v1alpha1.Rollout) {
	ro.Status.Abort, ro.Status.PromoteFull, ro.Status.AbortedAt = true, false, nil
}

// Aborting reports whether the Rollout is aborted, or is back at the stable revision while traffic has yet to follow.
func Aborting(ro *v1alpha1.Rollout) bool {
	last := Weights(ro)
	returning := Promoted(ro) && last.Stable.PodTemplateHash == ro.Status.StableRS &&
		last.Canary.PodTemplateHash != "" && last.Canary.PodTemplateHash != ro.Status.StableRS
	return ro.Status.Abort && !Promoted(ro) || returning
}

// StableMoved reports whether a revision was promoted since the last successful reconcile.
func StableMoved(ro *v1alpha1.Rollout) bool {
	routed := Weights(ro).Stable.PodTemplateHash
	return routed != "" && routed != ro.Status.StableRS
}

// Decode converts a stored Rollout to its Go type. Of the pod template it keeps only the labels: routing needs no
// more, and the controller tolerates mistakes in it.
func Decode(stored resource.Object) (*v1alpha1.Rollout, error) {
	trimmed := resource.Without(stored, "spec", "template")
	trimmed = resource.Without(trimmed, "metadata", "managedFields")
	trimmed = resource.Without(trimmed, "metadata", "annotations")
	ro := &v1alpha1.Rollout{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(trimmed, ro); err != nil {
		// Only the JSON decoder names the field.
		err = cmp.Or(json.Unmarshal([]byte(resource.Text(trimmed)), ro), err)
		ref := traffic.RefOf(traffic.Rollout, stored)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Value == "string" {
			if kind := wrong.Type.Kind(); kind == reflect.Bool || kind == reflect.Int32 || kind == reflect.Int64 {
				return nil, ref.Errorf("it does not decode, since %s is text", wrong.Field).
					WithHint("write a number, or true or false, with no quotes")
			}
		}
		return nil, ref.Errorf("it does not decode (%w)", err).WithHint("correct that field")
	}
	ro.Spec.Template.Labels = templateLabels(resource.Map(stored, "spec"))
	return ro, nil
}

// Get reads and decodes a Rollout.
func Get(ctx context.Context, read traffic.Reader, key types.NamespacedName) (*v1alpha1.Rollout, error) {
	stored, err := read.Get(ctx, traffic.RolloutRef(key))
	if err != nil {
		return nil, err
	}
	return Decode(stored)
}

// Newer reports whether a is a later version of the Rollout than b.
func Newer(a, b *v1alpha1.Rollout) bool {
	return resource.Version(a.ResourceVersion) > resource.Version(b.ResourceVersion)
}

// Owner returns a Rollout of this cluster as a record names it.
func Owner(ro *v1alpha1.Rollout, cluster string) record.Owner {
	return record.Owner{Namespace: ro.Namespace, Name: ro.Name, UID: string(ro.UID), Cluster: cluster}
}

// Verifiable reports whether VerifyWeight may answer "not verified". That answer would hold nothing between updates,
// would delay an abort, and crashes the controller at full weight for a Rollout with no steps.
func Verifiable(ro *v1alpha1.Rollout) bool {
	return !Promoted(ro) && !Aborting(ro) && len(Canary(ro).Steps) > 0
}
