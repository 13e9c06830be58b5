package rollout

import (
	"cmp"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Intent returns the part of an Intent that follows from the Rollout and a weight. Its Routing assumes that the canary
// has a pod, and it has no Hashes. Use IntentFor to plan a write.
func Intent(ro *v1alpha1.Rollout, weight int32, destinations []v1alpha1.WeightDestination) *traffic.Intent {
	canary := Canary(ro)
	in := &traffic.Intent{
		NamespacedName: Key(ro), UID: string(ro.UID),
		Services: traffic.Pair{Stable: canary.StableService, Canary: canary.CanaryService},
		Max:      MaxWeight(ro),
		Promoted: Promoted(ro), Aborting: Aborting(ro),
		PodLabels: podLabels(ro), DynamicStableScale: canary.DynamicStableScale,
		EmptiesStable: emptiesStable(ro), ScaleDownDelay: int64(ScaleDownDelay(ro).Seconds()),
	}
	routing := Routing(ro)
	in.HasOtherRouters = routing.Istio != nil || routing.ALB != nil || routing.SMI != nil ||
		routing.Apisix != nil || len(routing.Plugins) > 1
	in.Weight = min(max(int64(weight), 0), in.Max)
	if services := canary.PingPong; services != nil {
		in.PingPong = traffic.Pair{Stable: services.PongService, Canary: services.PingService}
		if ro.Status.Canary.StablePingPong == v1alpha1.PPPing {
			in.PingPong = traffic.Pair{Stable: services.PingService, Canary: services.PongService}
		}
	}
	for _, destination := range destinations {
		if destination.ServiceName != "" && destination.Weight > 0 {
			in.Experiments = append(in.Experiments, traffic.ExperimentDestination{
				Service: destination.ServiceName, Weight: min(int64(destination.Weight), in.Max),
			})
		}
	}
	for _, destination := range Weights(ro).Additional {
		if destination.ServiceName != "" {
			in.FormerExperiments = append(in.FormerExperiments, destination.ServiceName)
		}
	}
	for _, route := range routing.ManagedRoutes {
		in.ManagedRoutes = append(in.ManagedRoutes, route.Name)
	}
	for _, step := range canary.Steps {
		if route, ok := routeOf(step); ok && len(route.Headers)+len(route.Mirror) > 0 {
			in.StepRoutes = append(in.StepRoutes, route)
		}
		if weight := int64(ptr.Deref(step.SetWeight, 0)); weight > 0 && weight < in.Max {
			in.SplitWeights = lists.AppendNew(in.SplitWeights, weight)
		}
	}
	in.Revision, in.StableRevision = ro.Status.CurrentPodHash, ro.Status.StableRS
	in.LastWeight = int64(Weights(ro).Canary.Weight)
	for _, step := range canary.Steps[:min(StepIndex(ro), len(canary.Steps))] {
		if weight := int64(ptr.Deref(step.SetWeight, 0)); weight > 0 && weight != in.Weight {
			in.EarlierWeights = append(in.EarlierWeights, weight)
		}
	}
	if in.Promoted || in.Aborting || ro.Status.PromoteFull {
		return in
	}
	in.Routes = routesAfter(canary.Steps[:min(StepIndex(ro)+1, len(canary.Steps))], in.ManagedRoutes)
	markRoutesWithoutPods(ro, in.Routes)
	in.Routing = traffic.AllRoutes
	if step := CurrentStep(ro); step == nil {
		in.Routing = traffic.KeepRoutes
	} else if step.Experiment != nil {
		in.Experiment = slices.ContainsFunc(step.Experiment.Templates, func(t v1alpha1.RolloutExperimentTemplate) bool {
			return ptr.Deref(t.Weight, 0) > 0
		})
	}
	return in
}

func routeOf(step v1alpha1.CanaryStep) (route traffic.ManagedRoute, ok bool) {
	if header := step.SetHeaderRoute; header != nil {
		return traffic.ManagedRoute{Name: header.Name, Headers: header.Match}, true
	}
	if mirror := step.SetMirrorRoute; mirror != nil {
		percentage := int64(ptr.Deref(mirror.Percentage, 100))
		return traffic.ManagedRoute{Name: mirror.Name, Mirror: mirror.Match, Percentage: percentage}, true
	}
	return route, false
}

// routesAfter returns the header and mirror routes that exist after these steps, in order of precedence. A later step
// replaces a route of the same name, and one with no match removes it. Replaying all the steps brings back a route
// whose call the controller skipped.
func routesAfter(steps []v1alpha1.CanaryStep, precedence []string) []traffic.ManagedRoute {
	var routes []traffic.ManagedRoute
	for _, step := range steps {
		route, ok := routeOf(step)
		if !ok {
			continue
		}
		routes = slices.DeleteFunc(routes, func(r traffic.ManagedRoute) bool { return r.Name == route.Name })
		if len(route.Headers)+len(route.Mirror) > 0 {
			routes = append(routes, route)
		}
	}
	slices.SortStableFunc(routes, func(a, b traffic.ManagedRoute) int {
		return slices.Index(precedence, a.Name) - slices.Index(precedence, b.Name)
	})
	return routes
}

// RestoreZeros gives a Rollout that came over RPC the zeros that it lost on the
// way. Otherwise "percentage: 0" would read as unset, which means 100. stored is
// the Rollout as the API server has it, and may be nil.
func RestoreZeros(ro, stored *v1alpha1.Rollout) *v1alpha1.Rollout {
	trimmed := *ro
	trimmed.ManagedFields, trimmed.Annotations, trimmed.Spec.Template = nil, nil, corev1.PodTemplateSpec{}
	trimmed.Spec.Template.Labels = ro.Spec.Template.Labels
	ro = trimmed.DeepCopy()
	ro.Spec.Replicas = cmp.Or(ro.Spec.Replicas, new(int32(0))) // The controller has filled in the default.
	if stored == nil || ro.Spec.Strategy.Canary == nil {
		return ro
	}
	canary, known := ro.Spec.Strategy.Canary, Canary(stored)
	canary.ScaleDownDelaySeconds = cmp.Or(canary.ScaleDownDelaySeconds, known.ScaleDownDelaySeconds)
	canary.AbortScaleDownDelaySeconds = cmp.Or(canary.AbortScaleDownDelaySeconds, known.AbortScaleDownDelaySeconds)
	for i := range min(len(canary.Steps), len(known.Steps)) {
		step, knownStep := canary.Steps[i], known.Steps[i]
		if mirror := step.SetMirrorRoute; mirror != nil && knownStep.SetMirrorRoute != nil {
			mirror.Percentage = cmp.Or(mirror.Percentage, knownStep.SetMirrorRoute.Percentage)
		}
		if scale := step.SetCanaryScale; scale != nil && knownStep.SetCanaryScale != nil {
			scale.Replicas = cmp.Or(scale.Replicas, knownStep.SetCanaryScale.Replicas)
			scale.Weight = cmp.Or(scale.Weight, knownStep.SetCanaryScale.Weight)
		}
	}
	return ro
}
