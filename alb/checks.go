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
			Summary: "The write would remove a login, since a Service's `auth-*` annotations count only for an action's sole " +
				"target group.",
		},
		{
			ID: "alb-target-stickiness", Severity: traffic.Refusal, Find: parsed.onActions(planned.findStickyTargets),
			Summary: "A target group has `stickiness.enabled=true` and the action has no group stickiness, which AWS rejects.",
		},
		{
			ID: "alb-instance-targets", Severity: traffic.Refusal, Find: parsed.onActions(planned.findInstanceWithoutNodePort),
			Summary: "A ClusterIP Service would be added with the target type `instance`, which fails the whole Ingress group.",
		},
		checks.RuleLimits.On("alb-rule-limits", r.findOversizedHeaderRule),
		checks.RuleLimits.On("alb-path-limits", parsed.onActions(planned.findOversizedPath)).
			Only(traffic.Subject.ServesCanary),
		{
			ID: "alb-rule-count", Severity: traffic.Warning, When: traffic.Subject.HasRoutes, Find: r.findTooManyRules,
			Summary: "With its header rules, the load balancer is past AWS's default quota of 100 rules.",
		},
		{
			ID: "alb-target-group-count", Severity: traffic.Refusal, Find: parsed.onActions(planned.findTooManyTargetGroups),
			Summary: "A new target group would take the load balancer past AWS's quota of 100.",
		},
		checks.Shadowed.On("alb-shadowed-path", parsed.onActions(planned.findShadowedPath)).
			Only(traffic.Subject.ServesCanary),
		{
			ID: "alb-service-auth-ignored", Severity: traffic.Warning, Find: parsed.onActions(planned.findIgnoredLogin),
			Summary: "A Service's `auth-*` annotations ask for a login that an action with several target groups does not " +
				"apply.",
		},
		{
			ID: "alb-services-differ", Severity: traffic.Warning, Find: parsed.onActions(planned.findDifferingServices),
			Summary: "The canary's or an experiment's Service differs from stable's in a target group annotation, such as " +
				"`healthcheck-path`.",
		},
		{
			ID: "alb-default-target-type", Severity: traffic.Warning, Find: parsed.onActions(planned.findUnknownTargetType),
			Summary: "A ClusterIP Service is added beside a NodePort one, and nothing shows that the target type is `ip`.",
		},
		checks.NotSticky.On("alb-not-sticky", parsed.onActions(planned.findMissingStickiness)),
		{
			ID: "alb-ping-pong-stickiness", Severity: traffic.Refusal, Find: parsed.onActions(planned.findStickyPingPong),
			Summary: "Group stickiness would keep clients on the target group that ping-pong empties, where they get 503.",
		},
		{
			ID: "alb-dynamic-stable-scale-stickiness", Severity: traffic.Refusal,
			Find:    parsed.onActions(planned.findStickyDynamicScale),
			Summary: "Group stickiness would keep clients on stable while `dynamicStableScale` removes its pods.",
		},
		{
			ID: "alb-long-stickiness", Severity: traffic.Warning, Find: parsed.onActions(planned.findLongStickiness),
			Summary: "Group stickiness lasts over an hour, so the last canary's clients may reach the next one before any step.",
		},
		service.ExperimentPortCheck("alb"),
	}
}

func (r *router) findOtherController(ctx context.Context, s traffic.Subject) error {
	return ingress.FindOtherController(ctx, s, s.Ref, s.Doc, r.Name(), "actions")
}

// planned is one action as it would be written, for the checks.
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

// onActions turns a check of one action into a check of all the subject's actions.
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

// annotation returns the value that applies to a target group. Its Service's annotation overrides the Ingress's.
func (p planned) annotation(stored resource.Object, name string) string {
	return cmp.Or(resource.Annotation(stored, p.router.prefix+name), resource.Annotation(p.Doc, p.router.prefix+name))
}
