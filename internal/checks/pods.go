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

// FindLackingLabel returns a finding if the selector of a Service or subset asks for a label that the pods of a role
// lack. what names the Service or subset in the message.
//
// Stable's selector must match the pod template too, since it gets those pods at the promotion. If only stable's
// current pods lack a label, the update is the cure, so that is a warning.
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
	// Refusing a DestinationRule would stop the decreases of the VirtualServices that wait for it.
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

// findOtherRevision returns a finding if the Service that gets stable's weight does not select stable's hash, as when
// pingPong is turned on for a Rollout that already runs. The controller sets the hash of ping or pong only while that
// is the canary, so this refuses an update. It only warns between updates, and for a stableService, which the
// controller adopts once all of stable's pods are available.
func findOtherRevision(ctx context.Context, s traffic.Subject) error {
	in := s.Intent
	if len(s.Splits) == 0 || in.Aborting || s.Kind.SelectsPods {
		return nil
	}
	share, _ := lists.Find(s.Splits[0].Wanted, func(share traffic.Share) bool { return share.Role == traffic.Stable })
	isPingPong := share.Name == in.PingPong.Stable
	isStableServiceInUpdate := share.Name == in.Services.Stable && !in.Promoted
	if share.Name == "" || !isPingPong && !isStableServiceInUpdate {
		return nil
	}
	ref := in.Ref(service.Kind, share.Name)
	stored, err := service.Stored(ctx, s, ref)
	hash := service.Revision(stored)
	isPinned := hash == in.StableRevision || !isPingPong && hash != ""
	if err != nil || isPinned {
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

// findDifferingTargetPorts finds a port with different targetPorts in the stable and the canary Service. It skips a
// port where one is a name and the other a number, since those may be the same.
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
