package checks

import (
	"context"
	"errors"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// FindLackingLabel judges the selector of a Service or subset that stands for the pods of a role. what names it.
//
// Stable must fit the template too, whose pods it gets at the promotion. If only its present pods lack a label,
// the update is the cure, so that is a warning.
func FindLackingLabel(
	ctx context.Context, s traffic.Subject, role traffic.Role, holder traffic.Ref, what string, selector resource.Object,
) error {
	in := s.Intent
	if label, lacking := in.LackingLabel(role, selector); lacking {
		return holder.Errorf("%s selects no pod of Rollout %s, since they lack the label %s", what, in.Name, label).
			WithHint("take that label out of its selector, give it to the pod template, or ignore this check if a " +
				"webhook adds it")
	}
	if role != traffic.Stable || len(selector) == 0 {
		return nil
	}
	set, err := rollout.StableSet(ctx, s, in)
	if label, lacking := traffic.LackingLabel(rollout.PodLabels(set), selector); lacking {
		return traffic.WarnUnless(false, holder.
			Errorf("%s selects no pod of the stable revision %s, which lacks the label %s, so stable's share fails now",
				what, in.StableRevision, label).
			WithHint("take that label out of its selector until the update is promoted, and do not abort before that"))
	}
	return err
}

func findServiceWithoutPods(ctx context.Context, s traffic.Subject) error {
	in := s.Intent
	// The refusal of an object that selects pods would stop the decreases of the others.
	if in.Promoted || in.Aborting || s.Kind.SelectsPods {
		return nil
	}
	var errs []error
	for _, pair := range []traffic.Pair{in.Services, in.PingPong} {
		for _, role := range []traffic.Role{traffic.Stable, traffic.Canary} {
			if pair.Of(role) != "" {
				ref := in.Ref(service.Kind, pair.Of(role))
				stored, err := s.Get(ctx, ref)
				errs = append(errs, err, FindLackingLabel(ctx, s, role, ref, "it", resource.Map(stored, "spec", "selector")))
			}
		}
	}
	return errors.Join(errs...)
}

// findOtherRevision judges the Service that gets stable's weight. The controller pins ping or pong only while that
// is the canary, and adopts a stableService only once all of stable's pods are available.
func findOtherRevision(ctx context.Context, s traffic.Subject) error {
	in := s.Intent
	if len(s.Splits) == 0 || in.Aborting || s.Kind.SelectsPods {
		return nil
	}
	share, _ := lists.Find(s.Splits[0].Wanted, func(share traffic.Share) bool { return share.Role == traffic.Stable })
	isPingPong := share.Name == in.PingPong.Stable
	if share.Name == "" || !isPingPong && (share.Name != in.Services.Stable || in.Promoted) {
		return nil
	}
	ref := in.Ref(service.Kind, share.Name)
	stored, err := service.Stored(ctx, s, ref)
	hash := service.Revision(stored)
	if err != nil || hash == in.StableRevision || !isPingPong && hash != "" {
		return err
	}
	set, err := rollout.StableSet(ctx, s, in)
	adoptable := resource.Int(set, "status", "availableReplicas") >= resource.Int(set, "spec", "replicas")
	if err != nil || !isPingPong && adoptable {
		return err
	}
	selected := "the pods of every revision, the canary's too"
	if hash != "" {
		selected = "the revision " + hash
	}
	// A refusal would keep a fix from a stable that lacks pods, and a Rollout at rest from scaling.
	return traffic.WarnUnless(isPingPong && !in.Promoted, ref.
		Errorf("it gets stable's weight and selects %s", selected).
		WithHint(`run kubectl patch service %s -n %s -p '{"spec":{"selector":{"%s":"%s"}}}'`,
			ref.Name, ref.Namespace, v1alpha1.DefaultRolloutUniqueLabelKey, in.StableRevision))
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
