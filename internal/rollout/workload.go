package rollout

import (
	"context"
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// WorkloadKinds are those that a workloadRef can name.
var WorkloadKinds = map[string]*traffic.Kind{
	"Deployment":  {Name: "Deployment", APIVersion: "apps/v1", Resource: "deployments", Unwatched: true},
	"PodTemplate": {Name: "PodTemplate", APIVersion: "v1", Resource: "podtemplates", Unwatched: true},
	"ReplicaSet":  traffic.ReplicaSet,
}

// WithWorkload gives a stored Rollout the pod labels of its workloadRef, as the controller does before a call.
// If that cannot be read, it returns the Rollout as it is, and the error.
func WithWorkload(ctx context.Context, read traffic.Reader, ro *v1alpha1.Rollout) (*v1alpha1.Rollout, error) {
	named := ro.Spec.WorkloadRef
	if named == nil || WorkloadKinds[named.Kind] == nil {
		return ro, nil
	}
	ref := traffic.Ref{Kind: WorkloadKinds[named.Kind], Namespace: ro.Namespace, Name: named.Name}
	workload, err := read.Get(ctx, ref)
	if err != nil {
		return ro, err
	}
	if named.Kind != "PodTemplate" {
		workload = resource.Map(workload, "spec")
	}
	resolved := *ro
	resolved.Spec.TemplateResolvedFromRef = ro.Spec.Template.Labels == nil
	resolved.Spec.Template.Labels = templateLabels(workload)
	return &resolved, nil
}

// templateLabels returns the labels of the pod template in a spec, or nil.
func templateLabels(spec resource.Object) (labels map[string]string) {
	for key, value := range resource.Map(spec, "template", "metadata", "labels") {
		if labels == nil {
			labels = map[string]string{}
		}
		labels[key] = fmt.Sprint(value)
	}
	return labels
}
