package alb

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func (r *router) Checks() []traffic.Check {
	parsed := &plannedActions{router: r}
	return []traffic.Check{
		checks.OtherController.On("alb-other-controller", r.findOtherController).
			Only(func(s traffic.Subject) bool { return !s.Recorded || s.ServesCanary() }),
		{
			ID: "alb-service-auth", Severity: traffic.Refusal, Find: parsed.onActions(planned.findDroppedLogin),
			Summary: "The write would remove a login. A Service's `auth-*` annotations count only while it is an action's " +
				"only target group, and then they override the Ingress's.",
		},
		{
			ID: "alb-target-stickiness", Severity: traffic.Refusal, Find: parsed.onActions(planned.findStickyTargets),
			Summary: "A target group has `stickiness.enabled=true`, and the action has no group stickiness. " +
				"AWS would reject the rule, which stops every change to the Ingress group.",
		},
		{
			ID: "alb-instance-targets", Severity: traffic.Refusal, Find: parsed.onActions(planned.findInstanceWithoutNodePort),
			Summary: "The target type is `instance`, and a Service that is to be added is ClusterIP, as an experiment's " +
				"always is. The load balancer controller would fail the whole Ingress group.",
		},
		checks.RuleLimits.On("alb-rule-limits", r.findOversizedHeaderRule),
		checks.RuleLimits.On("alb-path-limits", parsed.onActions(planned.findOversizedPath)).
			Only(traffic.Subject.ServesCanary),
		{
			ID: "alb-rule-count", Severity: traffic.Warning, When: traffic.Subject.HasRoutes, Find: r.findTooManyRules,
			Summary: "With its header rules, the load balancer has more than 100 rules, which is AWS's default quota.",
		},
		{
			ID: "alb-target-group-count", Severity: traffic.Refusal, Find: parsed.onActions(planned.findTooManyTargetGroups),
			Summary: "With a target group that is to be added, the load balancer has more than 100. AWS rejects that, which " +
				"stops every change to the Ingress group.",
		},
		checks.Shadowed.On("alb-shadowed-path", parsed.onActions(planned.findShadowedPath)).
			Only(traffic.Subject.ServesCanary),
		{
			ID: "alb-service-auth-ignored", Severity: traffic.Warning, Find: parsed.onActions(planned.findIgnoredLogin),
			Summary: "A Service's `auth-*` annotations ask for a login, and the action has several target groups already, " +
				"so there is none.",
		},
		{
			ID: "alb-services-differ", Severity: traffic.Warning, Find: parsed.onActions(planned.findDifferingServices),
			Summary: "The stable Service has an annotation for its target group, such as `healthcheck-path`, " +
				"that the canary's or an experiment's lacks.",
		},
		{
			ID: "alb-default-target-type", Severity: traffic.Warning, Find: parsed.onActions(planned.findUnknownTargetType),
			Summary: "A ClusterIP Service is added beside a NodePort one, and nothing shows the target type. " +
				"With the usual default, `instance`, the load balancer controller fails the whole Ingress group.",
		},
		checks.NotSticky.On("alb-not-sticky", parsed.onActions(planned.findMissingStickiness)),
		{
			ID: "alb-ping-pong-stickiness", Severity: traffic.Refusal, Find: parsed.onActions(planned.findStickyPingPong),
			Summary: "The action has group stickiness, so clients stay on the target group that ping-pong empties, and get " +
				"503. It is a warning if `scaleDownDelaySeconds` is at least the stickiness's duration.",
		},
		{
			ID: "alb-dynamic-stable-scale-stickiness", Severity: traffic.Refusal,
			Find: parsed.onActions(planned.findStickyDynamicScale),
			Summary: "The action has group stickiness, so stable keeps its clients while `dynamicStableScale` removes its " +
				"pods. A step with the full weight leaves none, and they get 503. Without such a step it is a warning.",
		},
		{
			ID: "alb-long-stickiness", Severity: traffic.Warning, Find: parsed.onActions(planned.findLongStickiness),
			Summary: "The action has group stickiness for more than an hour. Clients that a promotion leaves on the " +
				"canary's target group reach the next update's pods before any step.",
		},
		service.ExperimentPortCheck("alb"),
	}
}

func (r *router) findOtherController(ctx context.Context, s traffic.Subject) error {
	return ingress.FindOtherController(ctx, s, s.Ref, s.Doc, r.Name(), "actions")
}

// planned is one action as it would be written.
type planned struct {
	traffic.Subject
	router *router
	// before is the action as it is stored.
	action, before action
}

// plannedActions parses a subject's actions once for a list of checks, which one goroutine runs.
type plannedActions struct {
	router  *router
	actions []planned
}

func (p *plannedActions) parse(s traffic.Subject) {
	for _, split := range s.Splits {
		name := strings.TrimPrefix(split.Route, "action ")
		key := p.router.key("actions", name)
		before, _ := parseAction(name, key, s.Live) // Planning has shown that it parses.
		if a, err := parseAction(name, key, s.Doc); err == nil {
			p.actions = append(p.actions, planned{Subject: s, router: p.router, action: a, before: before})
		}
	}
}

func (p *plannedActions) onActions(
	find func(planned, context.Context) error,
) func(context.Context, traffic.Subject) error {
	return func(ctx context.Context, s traffic.Subject) error {
		if p.actions == nil {
			p.parse(s)
		}
		var errs []error
		for _, action := range p.actions {
			errs = append(errs, find(action, ctx))
		}
		return errors.Join(errs...)
	}
}

// service returns a stored Service of the Ingress's namespace. It is nil for a target group that has none.
func (p planned) service(ctx context.Context, name string) (resource.Object, error) {
	if name == "" {
		return nil, nil
	}
	return service.Stored(ctx, p, p.Intent.Ref(service.Kind, name))
}

// annotation gives what counts for a target group: a Service's annotation overrides the Ingress's.
func (p planned) annotation(stored resource.Object, name string) string {
	return cmp.Or(resource.Annotation(stored, p.router.prefix+name), resource.Annotation(p.Doc, p.router.prefix+name))
}
