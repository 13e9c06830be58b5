package traefik

import (
	"cmp"
	"context"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

var headerRoutes = &weighted.RouteList{Path: routesPath, Shape: routeList}

func (r *router) Refuses(in *traffic.Intent) map[string]string {
	reasons := map[string]string{}
	for _, step := range in.Routes {
		if len(step.Mirror) > 0 {
			reasons[step.Step()] = "a mirror has no match, so it would copy writes too, and it fails stable's " +
				"requests while the canary has no endpoint"
		} else if len(r.routes) == 0 {
			reasons[step.Step()] = "a TraefikService cannot match requests, and the block has no ingressRoute"
		}
	}
	return reasons
}

func (r *router) SeveralHeaders() traffic.HeaderMeaning {
	if len(r.routes) == 0 {
		return traffic.NoHeaderRoutes
	}
	return traffic.AllHeaders
}

// Routes copies each base for each header step, or sets a TraefikService's cookie. A copy keeps its base's middlewares.
// It gets the base's priority plus one, since by its length alone it would outrank more specific routes.
func (r *router) Routes(
	ctx context.Context, in *traffic.Intent, steps []traffic.ManagedRoute, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	if obj.Kind == serviceKind {
		return stickyCookie(in, traffic.AffinityOf(steps), obj)
	}
	t := r.readTable(ctx, in, obj, read)
	if len(steps) == 0 {
		return headerRoutes.DropUnrecorded(t, func(rule weighted.Rule) (step, claim string) {
			if len(rule.Backends) != 1 || !t.MayBeCanary(rule.Backends[0]) {
				return "", ""
			}
			return stepOf(in, rule.Doc, resource.List(obj.Doc, routesPath...)), rule.Backends[0].Claim
		}), nil
	}
	copies := headerRoutes.NewCopies(obj)
	for _, step := range lists.Filter(steps, isHeaderStep) {
		for _, base := range r.bases(t) {
			match, err := withHeaders(base.Doc, step.Headers)
			if err != nil {
				return traffic.Desired{}, obj.Errorf("%s cannot be added to %s: %w", step.Step(), base, err).
					WithHint("correct the step or the route's match")
			}
			canary, err := r.canaryOf(ctx, t, base, read)
			if err != nil {
				return traffic.Desired{}, err
			}
			doc := resource.With(resource.With(base.Doc, match, "match"), priorityAbove(base.Doc), "priority")
			copies.Add(step, base, resource.With(doc, []any{resource.Without(canary, "weight")}, "services"), true)
		}
	}
	return copies.Desired, nil
}

func isHeaderStep(step traffic.ManagedRoute) bool { return len(step.Headers) > 0 }

// priorityOf returns a route's priority, which by default is the length of its match.
func priorityOf(route any) int64 {
	if priority := resource.Int(route, "priority"); priority != 0 {
		return priority
	}
	return int64(len(resource.String(route, "match")))
}

// priorityAbove returns the priority of a route's copy. It skips 0, which would mean the copy's length.
func priorityAbove(route any) int64 { return cmp.Or(priorityOf(route)+1, 1) }

// stepOf returns the header step that makes route out of one of routes, or "" if route is no such copy.
func stepOf(in *traffic.Intent, route any, routes []any) string {
	step, _ := lists.Find(in.StepRoutes, func(step traffic.ManagedRoute) bool {
		return isHeaderStep(step) && slices.ContainsFunc(routes, func(base any) bool {
			match, err := withHeaders(base, step.Headers)
			return err == nil && match == resource.String(route, "match")
		})
	})
	return step.Name
}

// canaryOf returns the canary's entry in a base, or in the TraefikService that the base leads to.
func (r *router) canaryOf(
	ctx context.Context, t *weighted.Table, base weighted.Rule, read traffic.Reader,
) (resource.Object, error) {
	via, leads := r.traefikServiceEntry(t, base)
	if !leads {
		return base.Find(traffic.Canary).Doc, nil
	}
	obj := traffic.Object{Ref: t.Intent.Ref(serviceKind, via.Label)}
	live, err := read.Get(ctx, obj.Ref)
	if err != nil {
		return nil, err
	}
	stored, _ := record.Parse(resource.Annotation(live, record.Annotation), obj.Path()) // Its own plan reports an error.
	obj.Entry, obj.Recorded = stored.Entry(t.Intent.Owner())
	obj.Doc = plan.WithIdle(serviceKind, live, obj.Entry)
	canary := r.readTable(ctx, t.Intent, obj, read).Rules[0].Find(traffic.Canary).Doc
	if canary == nil {
		return nil, obj.Errorf("it has no service for %s", t.NameOf(traffic.Stable)).WithHint("%s", format.AddHint)
	}
	if middlewares := resource.List(via.Doc, "middlewares"); middlewares != nil {
		canary = resource.With(canary, slices.Concat(middlewares, resource.List(canary, "middlewares")), "middlewares")
	}
	return canary, nil
}
