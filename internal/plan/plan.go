// Package plan works out what each object should become. It reads and never writes, so the plugin and
// the command line share it.
//
// A plan of one object takes the Rollout's header, mirror and cookie routes out, has the router plan the weights and
// then those routes afresh, runs the checks, and updates the record. If that fails in an abort, the object is drained:
// the canary's weight is lowered wherever it can be found.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Planner is an intent and the routers that carry it out.
type Planner struct {
	Intent  *traffic.Intent
	Routers []traffic.Router
	// CrossNamespace limits what the Rollout writes in other namespaces.
	CrossNamespace CrossNamespace
	// IgnoreChecks are the ids of the checks that the Rollout has turned off.
	IgnoreChecks []string
	// Cookie, if set, keeps each visitor on one version.
	Cookie *affinity.Cookie
}

// Target is one object that a planner writes.
type Target struct {
	traffic.Target
	Router traffic.Router
}

// Targets lists the objects to plan. Without hashes, those that select pods are left as they are.
func (p Planner) Targets() []Target {
	var targets []Target
	for _, router := range p.Routers {
		for _, target := range router.Targets(p.Intent.NamespacedName) {
			if !target.Kind.SelectsPods || p.Intent.Hashes != nil {
				targets = append(targets, Target{Target: target, Router: router})
			}
		}
	}
	return targets
}

// Plan reads an object and works out its next version.
//
// In an abort, the error is nil only if the object is known to send the canary no more than the intent's weight
// afterwards. An object that cannot be planned is drained instead, and the planning error is a warning.
//
// An error may come with a decrease that is safe to write. That happens in an abort if only some routes can be
// drained, and outside one if the object lists an idle backend that its kind must omit.
//
// A Rollout is refused with traffic.ErrClaimed where another one owns a destination or subset, and with
// traffic.ErrNoConsent where it lacks consent. If it has never routed on the object, an abort changes nothing there
// and has that as a warning.
func (p Planner) Plan(ctx context.Context, target Target, read traffic.Reader, now time.Time) (Change, error) {
	live, err := read.Get(ctx, target.Ref)
	switch missing := errors.Is(err, traffic.ErrNotFound); {
	case err == nil, missing && target.Creates:
	case p.Intent.Aborting && (missing || target.Kind.SelectsPods):
		return Change{Ref: target.Ref, Warnings: []error{err}}, nil
	default:
		return Change{Ref: target.Ref}, err
	}
	if refusal := p.requireConsentAnnotation(target.Ref, live); refusal != nil {
		return p.planWithoutConsent(ctx, target, live, read, now, refusal)
	}
	change, err := p.planAndCheck(ctx, target, live, read, now)
	// A Rollout that has routed here may still return to stable, and be scaled between updates.
	mayReturnToStable := errors.Is(err, traffic.ErrNoConsent) && p.Intent.AtRest() && len(p.Intent.Routes) == 0 &&
		p.newDraft(target.Ref, live).recorded
	if err == nil {
		return change, nil
	}
	if !p.Intent.Aborting && !mayReturnToStable {
		if safer, omits := p.onlyOmitIdle(target.Ref, live, now); omits {
			change.Next, change.Changed, change.Direction = safer.Next, true, traffic.Decrease
		}
		return change, err
	}
	change, drainErr := p.drain(ctx, target, live, read, now)
	change.Warnings = traffic.Flatten(append(change.Warnings, err)...)
	return change, drainErr
}

// setOwner writes the Rollout's UID into its entry, and on Istio's kinds its cluster.
func (p Planner) setOwner(d *draft) {
	d.entry.UID = p.Intent.UID
	if d.Kind.InPrimaryCluster {
		d.entry.Cluster = cmp.Or(p.Intent.Cluster, d.entry.Cluster)
	}
}

// planAndCheck plans an object and runs the checks on the result. If they refuse routes that must not stay, it plans
// again without those. If they refuse the change, it still returns any decrease that is part of it.
func (p Planner) planAndCheck(
	ctx context.Context, target Target, live resource.Object, read traffic.Reader, now time.Time,
) (Change, error) {
	d := p.newDraft(target.Ref, live)
	subject, err := p.applyIntent(ctx, target, d, read)
	if err == nil {
		err = d.checkMetadata(target.Router)
	}
	if err != nil {
		return d.Change, err
	}
	found := p.runChecks(ctx, target.Router, d, subject)
	d.checkConsent(&found)
	if len(found.routeRefusals) > 0 {
		change, err := p.withoutRoutes(found.refusedRoutes).planAndCheck(ctx, target, live, read, now)
		change.Warnings = append(change.Warnings, found.routeRefusals...)
		return change, err
	}
	if len(found.refusals) > 0 {
		if change, lowers := p.onlyLower(ctx, target, d, read, now); lowers {
			change.Warnings = append(change.Warnings, found.refusals...)
			return change, nil
		}
		return d.Change, errors.Join(found.refusals...)
	}
	d.releaseForeign(p.Intent)
	d.omitIdle()
	change, err := d.recordEntry(now)
	change.Warnings = append(change.Warnings, found.warnings...)
	return change, err
}

// applyIntent gives the draft its weights and routes, and returns the planned change as the checks see it.
func (p Planner) applyIntent(
	ctx context.Context, target Target, d *draft, read traffic.Reader,
) (traffic.Subject, error) {
	subject := traffic.Subject{Intent: p.Intent, Live: d.Live, Reader: read}
	subject.Sticky = p.wantsAffinity() && p.Intent.Weight < p.Intent.Max
	existing, err := p.removeRoutes(ctx, target, d, read)
	if err != nil {
		return subject, err
	}
	routes, hadRoutes := p.Intent.Allowed(existing), d.changed()

	weights, err := target.Router.Weights(ctx, p.Intent, d.object(), read)
	if p.takeOver(d, weights.Claims) {
		return p.applyIntent(ctx, target, d, read)
	}
	err = cmp.Or(d.checkClaims(weights.Claims), err) // Another owner may be the cause of the other error.
	if err == nil && p.Intent.Aborting {
		d.followUnwanted(&weights.Want)
	}
	if err == nil {
		err = d.merge(&d.entry.Fields, &weights, target.Kind.Fields)
	}
	if err != nil {
		return subject, err
	}
	p.setOwner(d)
	d.entry.Services, d.entry.Sums = weights.Services, weights.Sums
	d.entry.Claims = sortedClaims(weights.Claims)
	d.Direction, d.Splits = weights.Direction, weights.Splits

	subject.Object = d.object()
	subject.Doc = d.doc
	routes, err = p.addRoutesAndAffinity(ctx, target, d, subject.Object, routes, read)
	if err != nil && d.Direction == traffic.Decrease {
		d.Warnings = append(d.Warnings, err) // The decrease is written without the routes. The next plan fails on them.
	} else if err != nil {
		return subject, err
	}
	// A route sends requests to the canary too, so writing one is an increase and removing the last is a decrease.
	if d.Direction == traffic.NoWeightChange && d.entry.Routes != nil && d.changed() {
		d.Direction, d.changesOnlyRoutes = traffic.Increase, true
	} else if d.Direction == traffic.NoWeightChange && d.entry.Routes == nil && hadRoutes {
		d.Direction = traffic.Decrease
	}
	subject.Next, subject.Direction, subject.Splits = d.doc, d.Direction, d.Splits
	subject.Routes = slices.DeleteFunc(routes, func(route traffic.ManagedRoute) bool {
		return !slices.Contains(d.Routes, route.Name)
	})
	return subject, nil
}

// addRoutes has the router plan these routes, and merges them into the draft. With an error, the object is unchanged.
func (p Planner) addRoutes(
	ctx context.Context, target Target, d *draft, obj traffic.Object, routes []traffic.ManagedRoute, read traffic.Reader,
) error {
	if len(routes) == 0 {
		return nil
	}
	desired, err := target.Router.Routes(ctx, p.Intent, routes, obj, read)
	if err == nil {
		err = d.checkClaims(desired.Claims)
	}
	if err == nil {
		err = d.merge(&d.entry.Routes, &desired, target.Kind.Routes)
	}
	if err != nil {
		return err
	}
	d.entry.Steps, d.Routes, d.Confirm = desired.Routes, desired.Routes, desired.Confirm
	d.copies = desired.Copies
	return nil
}

// removeRoutes takes out the recorded routes, then any that only the config names, and returns their names. Those that
// are still wanted are added afresh later, so that they follow edits of their bases.
func (p Planner) removeRoutes(ctx context.Context, target Target, d *draft, read traffic.Reader) ([]string, error) {
	before := d.object()
	recorded := before.Entry.Steps
	if err := d.revertRoutes(); err != nil {
		return recorded, err
	}
	if finder, ok := target.Router.(traffic.RouteFinder); ok {
		d.LiveRoutes = slices.DeleteFunc(d.LiveRoutes, func(name string) bool {
			return !finder.HasRoute(p.Intent, before, name)
		})
	}
	if d.Live == nil || len(p.Intent.ManagedRoutes) == 0 && !target.Kind.HasSessionAffinity() {
		return recorded, nil
	}
	unrecorded, err := target.Router.Routes(ctx, p.Intent, nil, d.object(), read)
	if err != nil {
		return recorded, nil //nolint:nilerr // Weights meets the same error, and the recorded routes must stay removed.
	}
	if refusal := d.checkClaims(unrecorded.Claims); refusal != nil {
		d.Warnings = append(d.Warnings, refusal)
		return recorded, nil
	}
	d.LiveRoutes = lists.AppendNew(d.LiveRoutes, unrecorded.Routes...)
	return slices.Concat(recorded, unrecorded.Routes), d.merge(new(merge.Base), &unrecorded, target.Kind.Routes)
}

// checkSelectors fails for a router that is left with no object, where a weight would reach no proxy.
func (p Planner) checkSelectors() error {
	var errs []error
	for _, router := range p.Routers {
		if len(router.Targets(p.Intent.NamespacedName)) > 0 {
			continue
		}
		for _, selector := range traffic.Selectors(p.Intent.NamespacedName, router) {
			errs = append(errs, p.Intent.Rollout().
				Errorf("%w %s, so %s has nothing to route", traffic.ErrNoMatch, selector, router.Name()).
				WithHint("label the objects, or correct the selector"))
		}
	}
	return errors.Join(errs...)
}

// Refusals returns the problems that concern no single object. A step that no router can carry out is an error, as is
// a router whose selectors match nothing. A step that only some routers can carry out is a warning.
func (p Planner) Refusals() (warnings []error, err error) {
	reasons := map[string][]string{}
	for _, router := range p.Routers {
		for step, reason := range router.Refuses(p.Intent) {
			reasons[step] = append(reasons[step], fmt.Sprintf("on %s, %s", router.Name(), reason))
		}
	}
	errs := []error{p.checkSelectors(), p.checkAffinity(), p.checkRoutePods()}
	for _, step := range slices.Sorted(maps.Keys(reasons)) {
		why := strings.Join(reasons[step], ", and ")
		if len(reasons[step]) == len(p.Routers) && !p.Intent.HasOtherRouters {
			errs = append(errs, p.Intent.Rollout().Errorf("%s is not supported by any configured router (%s)", step, why).
				WithHint("change or remove the step, or abort the update"))
		} else {
			warnings = append(warnings, p.Intent.Rollout().Errorf("%s does not apply to all traffic (%s)", step, why).
				WithHint("do nothing if it is enough that another router carries it out"))
		}
	}
	return warnings, errors.Join(errs...)
}
