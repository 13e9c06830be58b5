package alb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/recovery"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const controllerHint = "if this lasts, read the Ingress's events and the load balancer controller's log"

// creationTime is how long a new Ingress may take to get a load balancer that AWS shows.
const creationTime = 30 * time.Second

// errNoLoadBalancer says that the load balancer controller has not yet answered.
var errNoLoadBalancer = errors.New("it has no load balancer yet")

// verifier is the router in the plugin, which may ask AWS.
type verifier struct{ *router }

func (r verifier) Verifies() bool { return r.aws.Available() }

// Verify reports whether AWS, asked after the write, shows the weights in every listener rule of every action.
func (r verifier) Verify(ctx context.Context, in *traffic.Intent, env traffic.Env) traffic.Verification {
	return verificationOf(r.eachAction(ctx, in, env, func(lb loadBalancer, a action) error { return r.verify(in, lb, a) }))
}

// verificationOf turns the errors of all load balancers into one answer. It is Unverified, so that steps go on, if each
// error says that AWS cannot be asked. Any other error, such as throttling, is pending.
func verificationOf(err error) traffic.Verification {
	pending := traffic.Without(err, traffic.ErrCannotAsk)
	if err != nil && pending == nil {
		return traffic.Verification{State: traffic.Unverified, Reason: err}
	}
	return traffic.Polled(pending)
}

// loadBalancer is an Ingress together with its load balancer.
type loadBalancer struct {
	ref      traffic.Ref
	ingress  resource.Object
	snapshot *elb.Snapshot
}

// id returns the tag by which LBC names a target group.
func (s loadBalancer) id(g targetGroup) string {
	return fmt.Sprintf("%s-%s:%s", s.ref.Path(), g.service, g.port)
}

// eachAction calls check for each action and its load balancer. The Ingresses are checked in parallel, each by itself.
func (r *router) eachAction(
	ctx context.Context, in *traffic.Intent, env traffic.Env, check func(loadBalancer, action) error,
) error {
	return traffic.Join(recovery.Each(r.Targets(in.NamespacedName), func(target traffic.Target) error {
		live, err := env.Get(ctx, target.Ref)
		if err != nil {
			return err
		}
		actions, err := r.actions(in, target.Ref, live)
		if err != nil {
			return err
		}
		lb, err := r.lookupLoadBalancer(ctx, target.Ref, live, env)
		for i := 0; err == nil && i < len(actions); i++ {
			err = check(lb, actions[i])
		}
		return err
	})...)
}

// lookupLoadBalancer finds the ALB among an Ingress's addresses, which may include a front NLB. If there is none after
// creationTime, the error is ErrCannotAsk, unless AWS has shown it before or verification is required.
func (r *router) lookupLoadBalancer(
	ctx context.Context, ref traffic.Ref, live resource.Object, env traffic.Env,
) (loadBalancer, error) {
	cause, hint, seenBefore := errNoLoadBalancer, controllerHint, false
	for _, address := range resource.List(live, "status", "loadBalancer", "ingress") {
		host := elb.Host(resource.String(address, "hostname"))
		if host == "" {
			continue
		}
		snapshot, err := r.aws.Snapshot(ctx, host, env.NotBefore, env.Priority)
		switch {
		case err == nil:
			return loadBalancer{ref: ref, ingress: live, snapshot: snapshot}, nil
		case !errors.Is(err, elb.ErrNotFound):
			return loadBalancer{}, awsError(ref, host, err)
		}
		cause, hint = fmt.Errorf("load balancer %s: %w", host, err), "check that the controller's AWS role is in that account"
		seenBefore = seenBefore || snapshot != nil
	}
	switch {
	case r.aws.Mode == elb.Always || seenBefore:
	case age(live) < creationTime:
		cause, hint = errNoLoadBalancer, controllerHint
	default:
		cause = fmt.Errorf("AWS %w (%w), so Lanekeeper goes on without it", traffic.ErrCannotAsk, cause)
	}
	return loadBalancer{}, ref.Errorf("%w", cause).WithHint("%s", hint)
}

func age(object resource.Object) time.Duration {
	created, _ := time.Parse(time.RFC3339, resource.String(object, "metadata", "creationTimestamp"))
	return time.Since(created)
}

func awsError(ref traffic.Ref, subject string, err error) error {
	if errors.Is(err, traffic.ErrCannotAsk) {
		return ref.Errorf("%w, so Lanekeeper goes on without it", err).WithHint("give the controller an AWS role with " +
			"deploy/iam-policy.json and a route to AWS, or give the plugin --aws-verify-target-group=false")
	}
	return ref.Errorf("AWS did not describe %s (%s)", subject, elb.Brief(err)).
		WithHint("if this lasts, check the controller's AWS credentials and IAM policy")
}

// verify checks every listener rule that was made of the action's paths.
func (r *router) verify(in *traffic.Intent, lb loadBalancer, a action) error {
	rules, err := r.rulesOf(in, lb, a)
	if err != nil {
		return err
	}
	if len(rules) == 0 {
		return lb.ref.Errorf("AWS shows no rule for action %s yet", a.name).WithHint(controllerHint)
	}
	for _, rule := range rules {
		if difference := weightDifference(lb, a, rule); difference != "" {
			return lb.ref.Errorf("AWS does not show the weights of action %s yet (%s)", a.name, difference).
				WithHint(controllerHint)
		}
	}
	return nil
}

// weightDifference describes how a listener rule's weights differ from an action's, or returns "".
func weightDifference(lb loadBalancer, a action, rule elb.Rule) string {
	var wanted, shown int64
	for _, weight := range rule.Weights {
		shown += weight
	}
	for _, g := range a.groups {
		wanted += g.weight
	}
	for _, g := range a.groups {
		weight, present := rule.Weights[lb.id(g)]
		if present && len(rule.Weights) == 1 { // A lone group gets everything, whatever its weight.
			weight, shown = wanted, wanted
		}
		if g.service != "" && weight != g.weight {
			return fmt.Sprintf("%s has %d, not %d", g.service, weight, g.weight)
		}
	}
	if shown != wanted {
		return fmt.Sprintf("they add up to %d, not %d", shown, wanted)
	}
	return ""
}
