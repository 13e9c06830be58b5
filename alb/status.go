package alb

import (
	"context"
	"errors"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// ALBStatus returns status.albs, with an entry for each Ingress. A value that cannot be looked up stays as it is in
// last.
func (r *router) ALBStatus(
	ctx context.Context, in *traffic.Intent, env traffic.Env, last []v1alpha1.ALBStatus,
) ([]v1alpha1.ALBStatus, error) {
	statuses := make([]v1alpha1.ALBStatus, len(r.ingresses))
	each := make([]*v1alpha1.ALBStatus, len(statuses))
	for i, name := range r.ingresses {
		// Older controllers knew one Ingress, and left its name out.
		own := func(s v1alpha1.ALBStatus) bool { return s.Ingress == name || s.Ingress == "" && len(statuses) == 1 }
		if j := slices.IndexFunc(last, own); j >= 0 {
			statuses[i] = last[j]
		}
		statuses[i].Ingress, each[i] = name, &statuses[i]
	}
	errs := recovery.Each(each, func(status *v1alpha1.ALBStatus) error { return r.refreshStatus(ctx, in, env, status) })
	return statuses, traffic.Join(errs...)
}

// refreshStatus updates one Ingress's status from AWS. If that fails, the TargetGroupBindings still give the target
// groups, though not the load balancer.
func (r *router) refreshStatus(
	ctx context.Context, in *traffic.Intent, env traffic.Env, status *v1alpha1.ALBStatus,
) error {
	ref := r.ref(in.Namespace, status.Ingress)
	live, err := env.Get(ctx, ref)
	if err != nil {
		return err
	}
	actions, err := r.actions(in, ref, live)
	if err != nil {
		return err
	}
	stable, _ := actions[0].groupFor(services(in).Stable)
	canary, _ := actions[0].groupFor(services(in).Canary)

	var awsErr error
	if r.aws != nil && r.aws.Mode != elb.Never {
		var lb loadBalancer
		lb, awsErr = r.lookupLoadBalancer(ctx, ref, live, env)
		if awsErr == nil {
			status.LoadBalancer, _ = elb.Reference(lb.snapshot.ARN)
			setGroups(status, lb.snapshot.Groups[lb.id(stable)], lb.snapshot.Groups[lb.id(canary)])
			return nil
		}
		if errors.Is(awsErr, errNoLoadBalancer) {
			awsErr = nil
		}
	}
	bindings, err := r.listBindings(ctx, env, ref, live)
	stableARN, stableErr := bindings.arn(ref, stable, status)
	canaryARN, canaryErr := bindings.arn(ref, canary, status)
	setGroups(status, stableARN, canaryARN)
	if awsErr != nil && !errors.Is(awsErr, traffic.ErrCannotAsk) {
		return awsErr
	}
	return errors.Join(awsErr, err, stableErr, canaryErr)
}

// setGroups stores the two target groups. One that was not found keeps its last value, or takes the other's if the two
// have swapped roles, as ping and pong do.
func setGroups(status *v1alpha1.ALBStatus, stableARN, canaryARN string) {
	if stableARN != "" && stableARN == status.CanaryTargetGroup.ARN ||
		canaryARN != "" && canaryARN == status.StableTargetGroup.ARN {
		status.StableTargetGroup, status.CanaryTargetGroup = status.CanaryTargetGroup, status.StableTargetGroup
	}
	if group, ok := elb.Reference(stableARN); ok {
		status.StableTargetGroup = group
	}
	if group, ok := elb.Reference(canaryARN); ok {
		status.CanaryTargetGroup = group
	}
}
