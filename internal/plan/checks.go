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

// checkResult is what the checks have found in a change.
type checkResult struct {
	warnings, refusals []error
	// routeRefusals are resolved by planning again without the routes that refusedRoutes names.
	routeRefusals []error
	refusedRoutes []string
}

// runChecks runs the router's checks, and those that every router has, on one planned object. A decrease skips them,
// so that it does not wait for their reads, unless it also adds a route. A refusal about an object that needs no write
// is only a warning, so that the controller can still scale a paused Rollout.
func (p Planner) runChecks(
	ctx context.Context, router traffic.Router, d *draft, subject traffic.Subject,
) (r checkResult) {
	checker, hasChecks := router.(traffic.Checker)
	writes := d.Live == nil || d.changed()
	isDecrease := d.Direction == traffic.Decrease || d.Direction == traffic.Prerequisite
	onlyDecreases := isDecrease && len(d.newRoutes()) == 0
	abortIsWritten := p.Intent.Aborting && !writes
	if !hasChecks || onlyDecreases || abortIsWritten {
		return r
	}
	promotes := p.Intent.Routing == traffic.KeepRoutes && p.Intent.Weight == p.Intent.Max
	common := []traffic.Check{checks.ServiceSelectsNoPod, checks.ServiceSelectsOtherRevision, checks.WeightsOverTotal}
	for _, check := range append(checker.Checks(), common...) {
		if !p.shouldRun(check, d, subject) {
			continue
		}
		findings, unread := traffic.Findings(check.ID, check.Find(ctx, subject))
		mayStop := writes || promotes && check.StopsPromotion
		refuses := check.Severity == traffic.Refusal && mayStop && !isDecrease
		if unread != nil && refuses {
			r.refusals = append(r.refusals, unread)
		} else if unread != nil && check.Severity == traffic.Refusal && isDecrease {
			// The decrease is written without the new routes, which could not be checked.
			r.routeRefusals, r.refusedRoutes = append(r.routeRefusals, unread), append(r.refusedRoutes, d.newRoutes()...)
		}
		r.add(findings, p.Intent.Aborting, refuses, func(route string) bool {
			return check.Severity == traffic.Refusal && (isDecrease || d.keepsRoute(route))
		})
	}
	return r
}

// shouldRun reports whether a check applies to a change. An abort runs no check that only warns.
func (p Planner) shouldRun(check traffic.Check, d *draft, subject traffic.Subject) bool {
	ignored := slices.Contains(p.IgnoreChecks, check.ID) && (!d.restricted || !check.ProtectsOthers)
	if ignored || p.Intent.Aborting && check.Severity != traffic.Refusal {
		return false
	}
	return check.When == nil || check.When(subject)
}

// add files each finding of one check as a warning or a refusal. removesRoute reports
// whether a finding about a route is to be resolved by removing that route.
func (r *checkResult) add(findings []error, aborting, refuses bool, removesRoute func(route string) bool) {
	for _, finding := range findings {
		_, uncertain := errors.AsType[*traffic.UncertainError](finding)
		about, isRoute := errors.AsType[*traffic.RouteError](finding)
		switch {
		case uncertain && aborting:
		case uncertain:
			r.warnings = append(r.warnings, finding)
		case isRoute && removesRoute(about.Route):
			r.routeRefusals, r.refusedRoutes = append(r.routeRefusals, finding), append(r.refusedRoutes, about.Route)
		case refuses:
			r.refusals = append(r.refusals, finding)
		default:
			r.warnings = append(r.warnings, finding)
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

// keepsRoute reports whether the change keeps a route that the object already has, so that a finding about it must
// remove it. It is false for a step that only gives a live route a new match, since refusing that step leaves the old
// route. Old cookie rules are never left, since they would go on serving old weights.
func (d *draft) keepsRoute(name string) bool {
	return slices.Contains(d.LiveRoutes, name) && (!d.changesOnlyRoutes || name == traffic.AffinityRoute)
}

// onlyLower plans a refused object again with no increase allowed, and reports whether that lowers any of its routes.
// The increases are refused by the next plan.
func (p Planner) onlyLower(
	ctx context.Context, target Target, refused *draft, read traffic.Reader, now time.Time,
) (change Change, lowers bool) {
	in := *p.Intent
	someRouteDecreases := slices.ContainsFunc(refused.Splits, func(split traffic.Split) bool {
		return split.Wanted.CanaryWeight(in.Max) < split.Live.CanaryWeight(in.Max)
	})
	if !someRouteDecreases || in.IncreaseLimit != nil && *in.IncreaseLimit == 0 {
		return change, false
	}
	in.IncreaseLimit = new(int64(0))
	if in.Routing == traffic.AllRoutes {
		in.Routing = traffic.KeepRoutes
	}
	p.Intent = &in
	change, err := p.planAndCheck(ctx, target, refused.Live, read, now)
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
