package istio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var httpPath = []string{"spec", "http"}

func (*router) Refuses(*traffic.Intent) map[string]string { return nil }

// Routes copies each weighted HTTP route for each step, narrows the copy's match
// and puts it right before its base. So it takes only what the base would have.
func (r *router) Routes(
	ctx context.Context, in *traffic.Intent, steps []traffic.Route, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	var desired traffic.Desired
	if obj.Kind != virtualServiceKind || len(steps)+len(in.ManagedRoutes) == 0 && !hasCookies(obj) {
		return desired, nil
	}
	roles, err := r.roles(ctx, in, obj, read)
	if err != nil && in.Aborting {
		roles, _ = r.inferRoles(ctx, in, obj, read) // Drain reports what stays unclear.
	} else if err != nil {
		return desired, err
	}
	if len(steps) == 0 {
		r.dropUnrecorded(&desired, obj, roles)
		roles.dropUnrecordedCookies(&desired, obj)
		return desired, nil
	}
	bases, err := r.selected(obj, roles)
	if err != nil {
		return desired, err
	}
	keys := managedList.Identities(resource.List(obj.Doc, httpPath...))
	bases = slices.DeleteFunc(bases, func(base route) bool {
		if base.section != "http" {
			return true
		}
		_, theirs := obj.OtherOwner(httpPath, keys[base.index])
		return theirs
	})
	for _, step := range steps {
		if step.IsAffinity() && len(bases) == 0 && len(r.services) > 1 {
			continue // It has only TLS and TCP routes, and another VirtualService may have the HTTP ones.
		}
		if err := roles.place(&desired, obj, step, traffic.AffinityOf(steps), bases, keys); err != nil {
			return desired, err
		}
	}
	return desired, nil
}

func (r *roles) place(
	desired *traffic.Desired, obj traffic.Object, step traffic.Route, split *affinity.Split,
	bases []route, keys []string,
) error {
	demands, err := demands(step)
	if err == nil && (step.Percentage < 0 || step.Percentage > 100) {
		err = fmt.Errorf("percentage %d is not from 0 to 100", step.Percentage)
	}
	if err != nil {
		return r.in.Rollout().Errorf("Istio would refuse %s: %w", step.Step(), err).WithHint("correct the step")
	}
	taken := sets.New(keys...)
	for _, base := range bases {
		copies, err := r.copies(obj, base, step, demands, split)
		if err != nil {
			return err
		}
		if len(copies) > 0 {
			desired.Copies = append(desired.Copies, traffic.Copy{Route: step, Base: base.String()})
		}
		for _, copied := range copies {
			if key := managedList.Identity(copied); !taken.Has(key) {
				taken.Insert(key)
				desired.Claim(destinationIdentity(r.find(base.doc, traffic.Canary)))
				desired.Want.In(httpPath...).In(key).Set(copied).Own().Before(obj.Anchor(httpPath, keys, base.index))
			}
		}
		if step.IsAffinity() {
			r.setCookies(desired.Want.In(httpPath...).In(keys[base.index]), base.doc, split)
		}
	}
	if len(taken) == len(keys) {
		desired.Warnings = append(desired.Warnings, obj.
			Errorf("%s adds no route, as it matches no request of a weighted HTTP route", step.Step()).
			WithHint("compare the step with those routes' matches"))
	} else {
		desired.Routes = append(desired.Routes, step.Name)
	}
	return nil
}

// copies returns the routes that a step makes of a base, in order. A mirror route
// serves its requests as the base does, so it gets cookie routes too.
func (r *roles) copies(
	obj traffic.Object, base route, step traffic.Route, demands []demand, split *affinity.Split,
) ([]resource.Object, error) {
	derived, name := base.doc, base.String()
	var own []resource.Object
	if !step.IsAffinity() {
		var err error
		derived, err = r.derive(obj, base, step, demands)
		switch {
		case err != nil:
			return nil, obj.Errorf("%s cannot be added to the match of %s (%w)", step.Step(), base, err).
				WithHint("use an exact value in the step, or leave that route out of routes")
		case derived == nil:
			return nil, nil
		case split == nil || len(step.Mirror) == 0:
			return []resource.Object{derived}, nil
		}
		own, name = []resource.Object{r.settingCookies(derived, split)}, step.Step()+" on "+name
	}
	copies, err := r.cookieRoutes(derived, split)
	if err != nil {
		return nil, obj.Errorf("%s cannot be added to %s: %w", traffic.AffinityRoute, name, err).
			WithHint("match on something else there, or leave that route out of routes")
	}
	if own != nil {
		for _, copied := range copies { // Those of the base can have the same matches.
			copied["name"] = resource.String(copied, "name") + "-" + step.Name
		}
	}
	return append(copies, own...), nil
}

// derive returns nil when the step matches none of the base's requests.
func (r *roles) derive(obj traffic.Object, base route, step traffic.Route, demands []demand) (resource.Object, error) {
	// A delegate's root may rewrite too, and drops a route whose uri does not suit its own.
	keepURI := resource.String(base.doc, "rewrite", "uri") != "" || isDelegate(obj.Doc)
	var match []any
	for _, block := range blocksOf(base.doc) {
		for _, demand := range demands {
			narrowed, err := demand.narrow(resource.Map(block), keepURI)
			if err == nil {
				match = append(match, narrowed)
			} else if !errors.Is(err, stringmatch.ErrDisjoint) {
				return nil, err
			}
		}
	}
	if len(match) == 0 {
		return nil, nil
	}
	derived, canary := maps.Clone(base.doc), maps.Clone(r.find(base.doc, traffic.Canary))
	derived["name"], derived["match"] = step.Name, match
	if len(step.Mirror) > 0 {
		addMirror(derived, canary["destination"], step.Percentage)
	} else {
		canary["weight"] = int64(100)
		derived["route"] = []any{canary}
	}
	return derived, nil
}

// addMirror keeps the mirrors that a route has. Istio refuses mirror beside mirrors.
func addMirror(route resource.Object, destination any, percentage int64) {
	mirrors, share := slices.Clone(resource.List(route, "mirrors")), resource.Object{"value": percentage}
	if route["mirror"] != nil {
		own := resource.Object{"destination": route["mirror"]}
		if route["mirrorPercentage"] != nil {
			own["percentage"] = route["mirrorPercentage"]
		} else if percent := cmp.Or(route["mirrorPercent"], route["mirror_percent"]); percent != nil {
			own["percentage"] = resource.Object{"value": percent}
		}
		mirrors = append(mirrors, own)
	}
	for _, key := range []string{"mirror", "mirrorPercentage", "mirrorPercent", "mirror_percent"} {
		delete(route, key)
	}
	if len(mirrors) == 0 {
		route["mirror"], route["mirrorPercentage"] = destination, share
	} else {
		route["mirrors"] = append(mirrors, resource.Object{"destination": destination, "percentage": share})
	}
}

// dropUnrecorded removes routes that bear a managed name and lead to our canary.
// The built-in router leaves such routes, and so does a lost record.
func (r *router) dropUnrecorded(desired *traffic.Desired, obj traffic.Object, roles *roles) {
	items := resource.List(obj.Doc, httpPath...)
	var keys []string
	for i, item := range items {
		name := resource.String(item, "name")
		if !slices.Contains(roles.in.ManagedRoutes, name) || roles.managedDestination(item) == nil ||
			slices.ContainsFunc(r.services, func(v virtualService) bool { return slices.Contains(v.Routes, name) }) {
			continue
		}
		if keys == nil {
			keys = managedList.Identities(items)
		}
		if _, theirs := obj.OtherOwner(httpPath, keys[i]); !theirs {
			desired.Want.In(httpPath...).In(keys[i]).Drop()
			desired.Routes = append(desired.Routes, name)
			desired.Claim(destinationIdentity(resource.Object{"destination": roles.managedDestination(item)}))
		}
	}
}

// managedDestination returns the destination by which a route looks like a header or mirror route of ours, or nil.
func (r *roles) managedDestination(route any) resource.Object {
	destinations := []any{resource.Get(route, "mirror")}
	for _, mirror := range resource.List(route, "mirrors") {
		destinations = append(destinations, resource.Get(mirror, "destination"))
	}
	if items := resource.List(route, "route"); len(items) == 1 {
		destinations = append(destinations, resource.Get(items[0], "destination"))
	}
	// Ping and pong swap roles at promotion.
	pingPong := r.services == r.in.PingPong && r.services.Complete()
	for _, destination := range destinations {
		if role := r.of(destination); role == traffic.Canary || role == traffic.Stable && pingPong {
			return resource.Map(destination)
		}
	}
	return nil
}

func (*router) HasRoute(_ *traffic.Intent, obj traffic.Object, name string) bool {
	recorded := obj.Entry.Routes.In(httpPath...)
	return slices.ContainsFunc(resource.List(obj.Doc, httpPath...), func(route any) bool {
		named := resource.String(route, "name") == name || name == traffic.AffinityRoute && isCookieRoute(route)
		return named && recorded.Owns(managedList.Identity(route))
	})
}

func (*router) SeveralHeaders() traffic.HeaderMeaning { return traffic.AnyHeader }
