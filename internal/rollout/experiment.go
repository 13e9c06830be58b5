package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// ExperimentDestinations returns the weighted templates of the Rollout's current Experiment while that is Running, as
// the controller's calculateWeightDestinationsFromExperiment does, but each with its Service's name.
//
// The controller notes that name in the Experiment's status only in the reconcile that creates the Service, and a
// patch from a stale copy can erase it for good. A template whose pods declare no port gets no Service at all. It is
// still returned with a name and no hash, so that the routers report the Service as missing.
func ExperimentDestinations(
	ctx context.Context, read traffic.Reader, ro *v1alpha1.Rollout,
) ([]v1alpha1.WeightDestination, error) {
	templates, name := weightedTemplates(ro), ro.Status.Canary.CurrentExperiment
	if len(templates) == 0 || name == "" {
		return nil, nil
	}
	ref := traffic.Ref{Kind: traffic.Experiment, Namespace: ro.Namespace, Name: name}
	experiment, err := read.Get(ctx, ref)
	if err != nil && !errors.Is(err, traffic.ErrNotFound) {
		return nil, err
	}
	if !resource.OwnedBy(experiment, string(ro.UID)) || Phase(experiment) != v1alpha1.AnalysisPhaseRunning {
		return nil, nil
	}
	var destinations []v1alpha1.WeightDestination
	for _, template := range templates {
		status := itemNamed(resource.List(experiment, "status", "templateStatuses"), template.Name)
		if status == nil {
			continue
		}
		destination := v1alpha1.WeightDestination{
			ServiceName: resource.String(status, "serviceName"), PodTemplateHash: resource.String(status, "podTemplateHash"),
			Weight: *template.Weight,
		}
		if destination.ServiceName == "" {
			spec := itemNamed(resource.List(experiment, "spec", "templates"), template.Name)
			destination.ServiceName = cmp.Or(resource.String(spec, "service", "name"), name+"-"+template.Name)
			stored, err := read.Get(ctx, traffic.Ref{Kind: service.Kind, Namespace: ro.Namespace, Name: destination.ServiceName})
			if err != nil && !errors.Is(err, traffic.ErrNotFound) {
				return nil, err
			}
			if err == nil && !resource.OwnedBy(stored, resource.String(experiment, "metadata", "uid")) {
				return nil, ref.Errorf("Service %s of its template %s belongs to something else",
					destination.ServiceName, template.Name).WithHint("give the template another service.name")
			}
			destination.PodTemplateHash = service.Revision(stored)
		}
		destinations = append(destinations, destination)
	}
	return destinations, nil
}

// weightedTemplates are those of the latest experiment step so far. Past the last step there are none.
func weightedTemplates(ro *v1alpha1.Rollout) []v1alpha1.RolloutExperimentTemplate {
	if CurrentStep(ro) == nil {
		return nil
	}
	for _, step := range slices.Backward(Canary(ro).Steps[:StepIndex(ro)+1]) {
		if step.Experiment != nil {
			return slices.DeleteFunc(slices.Clone(step.Experiment.Templates), func(t v1alpha1.RolloutExperimentTemplate) bool {
				return t.Weight == nil
			})
		}
	}
	return nil
}

func itemNamed(items []any, name string) resource.Object {
	for _, item := range items {
		if resource.String(item, "name") == name {
			return resource.Map(item)
		}
	}
	return nil
}
