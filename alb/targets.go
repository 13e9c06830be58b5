package alb

import (
	"context"
	"net/netip"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const (
	// groupAge is how old a snapshot may be when it only has to name a target group.
	groupAge = 10 * time.Second
	// assumedRegistration is the time that new targets are given where AWS cannot say. It is one default health check.
	assumedRegistration = 15 * time.Second
)

// RegistrationTime is how long to wait after a promotion before StableReady is asked. AWS is never quicker, so asking
// earlier would waste calls.
func (r verifier) RegistrationTime(context.Context, *traffic.Intent, traffic.Reader) time.Duration {
	if !r.Verifies() {
		return assumedRegistration
	}
	return 3 * time.Second
}

// StableReady is verified once the stable Service's target groups hold the new pods, healthy, and no others.
// Without AWS, it waits for assumedRegistration to pass since the promotion, and for the Service's Endpoints.
func (r verifier) StableReady(ctx context.Context, in *traffic.Intent, env traffic.Env) traffic.Verification {
	if r.aws.Mode != elb.Never {
		result := verificationOf(r.checkStableTargets(ctx, in, env))
		if result.State != traffic.Unverified {
			return result
		}
		if time.Since(promotedAt(ctx, in, env)) < assumedRegistration {
			return traffic.Polled(result.Reason)
		}
	}
	return service.StableReady(ctx, in, env)
}

// promotedAt returns when the Rollout was completed. It is zero once another revision has come, or if the read fails.
func promotedAt(ctx context.Context, in *traffic.Intent, read traffic.Reader) (at time.Time) {
	stored, _ := read.Get(ctx, in.Rollout())
	for _, condition := range resource.List(stored, "status", "conditions") {
		if resource.String(condition, "type") == "Completed" && resource.String(condition, "status") == "True" {
			at, _ = time.Parse(time.RFC3339, resource.String(condition, "lastTransitionTime"))
		}
	}
	return at
}

// checkStableTargets fails unless stable's target groups hold just the new pods, healthy. It takes those from the
// canary Service's Endpoints, because the stable Service's may still be the old pods.
func (r *router) checkStableTargets(ctx context.Context, in *traffic.Intent, env traffic.Env) error {
	olderAllowed := env
	olderAllowed.NotBefore = env.NotBefore.Add(-groupAge)
	return r.eachAction(ctx, in, olderAllowed, func(lb loadBalancer, a action) error {
		stable, _ := a.groupFor(in.Services.Stable)
		group := lb.snapshot.Groups[lb.id(stable)]
		if group == "" {
			return lb.ref.Errorf("AWS shows no target group for Service %s", in.Services.Stable).WithHint(controllerHint)
		}
		targets, err := r.aws.Targets(ctx, group, env.NotBefore)
		if err != nil {
			return awsError(lb.ref, "the targets of Service "+in.Services.Stable, err)
		}
		endpoints, err := env.Get(ctx, in.Ref(service.EndpointsKind, in.Services.Canary))
		if err != nil {
			return err
		}
		lacking, old, ready := compareTargets(targets, endpoints)
		if old > 0 && r.isMultiCluster(ctx, env, lb, in.Ref(service.Kind, in.Services.Stable)) {
			old = 0 // They may be another cluster's. LBC removes this cluster's before it adds the new.
		}
		if lacking+old > 0 || !ready {
			return lb.ref.Errorf("the target group of Service %s lacks %d healthy new pods and still has %d old ones",
				in.Services.Stable, lacking, old).
				WithHint("if this lasts, check the pods and the target group's health checks")
		}
		return nil
	})
}

func (r *router) isMultiCluster(ctx context.Context, read traffic.Reader, lb loadBalancer, ref traffic.Ref) bool {
	const annotation = "multi-cluster-target-group"
	stored, _ := read.Get(ctx, ref)
	return r.isOn(lb.ingress, annotation) || r.isOn(stored, annotation)
}

// compareTargets counts the ready pods that are not healthy targets, and the
// healthy targets that are not the pods. A group of instances needs no check.
func compareTargets(targets elb.Targets, endpoints resource.Object) (lacking, old int, ready bool) {
	healthy := sets.New[netip.Addr]()
	for id, isHealthy := range targets {
		address, err := netip.ParseAddr(id)
		if err != nil {
			return 0, 0, true
		}
		if isHealthy {
			healthy.Insert(address)
		}
	}
	pods := service.Addresses(endpoints, "addresses")
	// Past 1000 pods the list is cut short, and the rest would all look old.
	if resource.Annotation(endpoints, "endpoints.kubernetes.io/over-capacity") == "" {
		old = len(healthy.Difference(pods).Difference(service.Addresses(endpoints, "notReadyAddresses")))
	}
	return len(pods.Difference(healthy)), old, len(pods) > 0
}
