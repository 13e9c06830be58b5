package checks

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// findServiceWithoutPods says nothing of a Rollout whose pod template is elsewhere.
func findServiceWithoutPods(ctx context.Context, s traffic.Subject) error {
	in := s.Intent
	// The refusal of an object that selects pods would stop the decreases of the others.
	if in.PodLabels == nil || in.Promoted || in.Aborting || s.Kind.SelectsPods {
		return nil
	}
	find := func(name string, role traffic.Role) error {
		if name == "" {
			return nil
		}
		ref := in.Ref(service.Kind, name)
		stored, err := s.Get(ctx, ref)
		if label, lacking := in.LackingLabel(role, resource.Map(stored, "spec", "selector")); lacking {
			return ref.Errorf("it selects no pod of Rollout %s, since they lack the label %s", in.Name, label).
				WithHint("correct its selector")
		}
		return err
	}
	return errors.Join(find(in.Services.Stable, traffic.Stable), find(in.Services.Canary, traffic.Canary),
		find(in.PingPong.Stable, traffic.Stable), find(in.PingPong.Canary, traffic.Canary))
}

func findRouteWithoutPods(_ context.Context, s traffic.Subject) error {
	var errs []error
	for _, route := range s.Intent.Routes {
		if route.WithoutPods && s.Intent.Routing == traffic.NoRoutes {
			errs = append(errs, s.Intent.Rollout().
				Errorf("%s adds no route, as no step gives the canary a pod meanwhile", route.Step()).
				WithHint("put a setCanaryScale step with replicas: 1 before it"))
		}
	}
	return errors.Join(errs...)
}

// findDifferingTargetPorts cannot compare a name with a number.
func findDifferingTargetPorts(ctx context.Context, s Subject) error {
	in := rollout.Intent(s.Rollout, 0, nil)
	var errs []error
	for _, pair := range []traffic.Pair{in.Services, in.PingPong} {
		if !pair.Complete() {
			continue
		}
		stable, stableErr := service.Read(ctx, s, in.Ref(service.Kind, pair.Stable))
		canary, canaryErr := service.Read(ctx, s, in.Ref(service.Kind, pair.Canary))
		errs = append(errs, stableErr, canaryErr)
		for _, port := range stable {
			other, found := canary.Find(port.String())
			if found && other.Target != port.Target && intstr.Parse(other.Target).Type == intstr.Parse(port.Target).Type {
				errs = append(errs, in.Ref(service.Kind, pair.Canary).
					Errorf("its port %s has targetPort %s, and that of Service %s has %s", port, other.Target, pair.Stable,
						port.Target).
					WithHint("give both the same, since each comes to select the same pods"))
			}
		}
	}
	return errors.Join(errs...)
}
