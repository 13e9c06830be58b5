package plan

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// verdict is what the checks say of a change.
type verdict struct {
	warnings, refusals []error
	// harmful are the refusals that taking some routes out would cure, and routes their names.
	harmful []error
	routes  []string
}

// check runs the checks of an object. A decrease does not wait for their reads, unless it also adds a route.
func (p Planner) check(ctx context.Context, router traffic.Router, d *draft, subject traffic.Subject) (v verdict) {
	checker, hasChecks := router.(traffic.Checker)
	writes := d.Live == nil || d.changed()
	urgent := d.Direction == traffic.Decrease || d.Direction == traffic.Prerequisite
	if !hasChecks || urgent && len(d.newRoutes()) == 0 || p.Intent.Aborting && !writes {
		return v
	}
	promotes := p.Intent.Routing == traffic.KeepRoutes && p.Intent.Weight == p.Intent.Max
	ofRollout := []traffic.Check{checks.ServiceSelectsNoPod, checks.ServiceSelectsOtherRevision, checks.WeightsOverTotal}
	for _, check := range append(checker.Checks(), ofRollout...) {
		ignored := slices.Contains(p.IgnoreChecks, check.ID) && (!d.restricted || !check.ProtectsOthers)
		if ignored || p.Intent.Aborting && check.Severity != traffic.Refusal || check.When != nil && !check.When(subject) {
			continue
		}
		findings, unread := traffic.Findings(check.ID, check.Find(ctx, subject))
		refuses := check.Severity == traffic.Refusal && (writes || promotes && check.StopsPromotion) && !urgent
		if unread != nil && refuses {
			v.refusals = append(v.refusals, unread)
		} else if unread != nil && check.Severity == traffic.Refusal && urgent {
			// The decrease goes without the new routes, which could not be checked.
			v.harmful, v.routes = append(v.harmful, unread), append(v.routes, d.newRoutes()...)
		}
		v.add(findings, p.Intent.Aborting, refuses, func(route string) bool {
			return check.Severity == traffic.Refusal && (urgent || d.keepsRoute(route))
		})
	}
	return v
}

// add sorts the findings of one check. takesOut says whether a finding about a route takes that route out.
func (v *verdict) add(findings []error, aborting, refuses bool, takesOut func(route string) bool) {
	for _, finding := range findings {
		_, uncertain := errors.AsType[*traffic.UncertainError](finding)
		about, isRoute := errors.AsType[*traffic.RouteError](finding)
		switch {
		case uncertain && aborting:
		case uncertain:
			v.warnings = append(v.warnings, finding)
		case isRoute && takesOut(about.Route):
			v.harmful, v.routes = append(v.harmful, finding), append(v.routes, about.Route)
		case refuses:
			v.refusals = append(v.refusals, finding)
		default:
			v.warnings = append(v.warnings, finding)
		}
	}
}

// checkRoutePods fails at a header or mirror step whose route would never exist.
func (p Planner) checkRoutePods() error {
	check := checks.RouteWithoutPods
	if slices.Contains(p.IgnoreChecks, check.ID) {
		return nil
	}
	findings, _ := traffic.Findings(check.ID, check.Find(context.Background(), traffic.Subject{Intent: p.Intent}))
	return errors.Join(findings...)
}

func (c Change) newRoutes() []string {
	return lists.Filter(c.Routes, func(name string) bool { return !slices.Contains(c.LiveRoutes, name) })
}

// keepsRoute is false for a step that gives a live route a new match. Refusing that step leaves the route as it is.
// Cookie rules are never left, since they would go on serving old weights.
func (d *draft) keepsRoute(name string) bool {
	return slices.Contains(d.LiveRoutes, name) && (!d.changesOnlyRoutes || name == traffic.AffinityRoute)
}

// onlyLower plans the routes that fall in an object whose other routes may not rise. The next plan is refused.
func (p Planner) onlyLower(
	ctx context.Context, target Target, refused *draft, read traffic.Reader, now time.Time,
) (change Change, lowers bool) {
	in := *p.Intent
	falls := slices.ContainsFunc(refused.Splits, func(split traffic.Split) bool {
		return split.Wanted.CanaryWeight(in.Max) < split.Live.CanaryWeight(in.Max)
	})
	if !falls || in.IncreaseLimit != nil && *in.IncreaseLimit == 0 {
		return change, false
	}
	in.IncreaseLimit = new(int64(0))
	if in.Routing == traffic.AllRoutes {
		in.Routing = traffic.KeepRoutes
	}
	p.Intent = &in
	change, err := p.route(ctx, target, refused.Live, read, now)
	return change, err == nil && change.Direction == traffic.Decrease
}

// withoutRoutes returns the planner for an intent that lacks some header and mirror routes.
func (p Planner) withoutRoutes(names []string) Planner {
	in := *p.Intent
	in.Routes = lists.Filter(in.Routes, func(r traffic.ManagedRoute) bool { return !slices.Contains(names, r.Name) })
	p.Intent = &in
	if slices.Contains(names, traffic.AffinityRoute) {
		p.Cookie = nil
	}
	return p
}
