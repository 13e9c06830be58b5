package istio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

var httpPath = []string{"spec", "http"}

var managedRoutes = &weighted.RouteList{
	Path: httpPath, Shape: managedList, BackendsKey: "route", MatchesCookie: isCookieRoute, Cookies: cookieHeaders,
	IsNamedAfter: func(name, step string) bool { return name == step },
}

func (*router) Refuses(*traffic.Intent) map[string]string { return nil }

// Routes copies each weighted HTTP route for each step, narrows the copy's match and puts it directly before its base.
// The copy thus takes only requests that the base would have taken.
func (r *router) Routes(
	ctx context.Context, in *traffic.Intent, steps []traffic.ManagedRoute, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	if obj.Kind != virtualServiceKind || len(steps)+len(in.ManagedRoutes) == 0 && !managedRoutes.HasCookies(obj) {
		return traffic.Desired{}, nil
	}
	t := r.read(ctx, in, obj, read)
	if len(steps) == 0 {
		return managedRoutes.DropUnrecorded(t.Table, t.stepOf), nil
	}
	copies, bases := managedRoutes.NewCopies(obj), onlyHTTP(t.Chosen())
	for _, step := range steps {
		if step.IsAffinity() && len(bases) == 0 && len(r.services) > 1 {
			continue // It has only TLS and TCP routes, and another VirtualService may have the HTTP ones.
		}
		if err := t.addCopies(copies, step, traffic.AffinityOf(steps), bases); err != nil {
			return traffic.Desired{}, err
		}
	}
	return copies.Desired, nil
}

func onlyHTTP(routes []weighted.Rule) []weighted.Rule {
	return lists.Filter(routes, func(r weighted.Rule) bool { return sectionOf(r) == "http" })
}

// addCopies adds one step's copies of the bases to wanted, or a warning if the step matches none of their requests.
func (t *table) addCopies(
	wanted *weighted.Copies, step traffic.ManagedRoute, split *affinity.Split, bases []weighted.Rule,
) error {
	alternatives, err := stepMatches(step)
	if err == nil && (step.Percentage < 0 || step.Percentage > 100) {
		err = fmt.Errorf("percentage %d is not from 0 to 100", step.Percentage)
	}
	if err != nil {
		return t.Intent.Rollout().Errorf("Istio would refuse %s: %w", step.Step(), err).WithHint("correct the step")
	}
	for _, base := range bases {
		copies, err := t.copies(base, step, alternatives, split)
		if err != nil {
			return err
		}
		for _, copied := range copies {
			wanted.Add(step, base, copied, false)
		}
		if step.IsAffinity() {
			setCookies(wanted.In(base), base, split)
		}
	}
	if !slices.Contains(wanted.Routes, step.Name) {
		wanted.Warnings = append(wanted.Warnings, t.
			Errorf("%s adds no route, as it matches no request of a weighted HTTP route", step.Step()).
			WithHint("compare the step with those routes' matches"))
	}
	return nil
}

// copies returns the routes that a step makes of a base, in order. A mirror route
// serves its requests as the base does, so it gets cookie routes too.
func (t *table) copies(
	base weighted.Rule, step traffic.ManagedRoute, alternatives []stepMatch, split *affinity.Split,
) ([]resource.Object, error) {
	derived, name := base, base.Name
	var own []resource.Object
	if !step.IsAffinity() {
		var err error
		derived.Doc, err = t.stepRoute(base, step, alternatives)
		switch {
		case err != nil:
			return nil, t.Errorf("%s cannot be added to the match of %s (%w)", step.Step(), base, err).
				WithHint("use an exact value in the step, or leave that route out of routes")
		case derived.Doc == nil:
			return nil, nil
		case split == nil || len(step.Mirror) == 0:
			return []resource.Object{derived.Doc}, nil
		}
		own, name = []resource.Object{withCookies(derived, split)}, step.Step()+" on "+name
	}
	copies, err := cookieRoutes(derived, split)
	if err != nil {
		return nil, t.Errorf("%s cannot be added to %s: %w", traffic.AffinityRoute, name, err).
			WithHint("match on something else there, or leave that route out of routes")
	}
	if own != nil {
		for _, copied := range copies { // Those of the base can have the same matches.
			copied["name"] = resource.String(copied, "name") + "-" + step.Name
		}
	}
	return append(copies, own...), nil
}

// stepRoute returns the header or mirror route that a step makes of a base, or nil if the step matches none of the
// base's requests. It keeps the base's other fields, such as rewrite, timeout, retries and CORS.
func (t *table) stepRoute(
	base weighted.Rule, step traffic.ManagedRoute, alternatives []stepMatch,
) (resource.Object, error) {
	// A delegate's root may have a rewrite too, and Istio drops a route whose uri conflicts with the root's.
	keepURI := resource.String(base.Doc, "rewrite", "uri") != "" || isDelegate(t.Doc)
	var match []any
	for _, block := range blocksOf(base.Doc) {
		for _, alternative := range alternatives {
			narrowed, err := alternative.narrow(resource.Map(block), keepURI)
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
	derived, canary := maps.Clone(base.Doc), maps.Clone(base.Find(traffic.Canary).Doc)
	derived["name"], derived["match"] = step.Name, match
	if len(step.Mirror) > 0 {
		addMirror(derived, canary["destination"], step.Percentage)
	} else {
		canary["weight"] = int64(100)
		derived["route"] = []any{canary}
	}
	return derived, nil
}

// addMirror adds a mirror to a route, and keeps those that it has. Istio refuses mirror beside mirrors, so several all
// go into mirrors, which needs Istio 1.20.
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

// stepOf recognises a header or mirror route that the built-in router, or a lost record, has left. It returns the step,
// found by the route's name or else by its match, and the destination that may be the canary.
func (t *table) stepOf(route weighted.Rule) (step, claim string) {
	name := resource.String(route.Doc, "name")
	if name != "" && !slices.Contains(t.Intent.ManagedRoutes, name) {
		return "", ""
	}
	items := append([]any{resource.Object{"destination": route.Doc["mirror"]}}, resource.List(route.Doc, "mirrors")...)
	if len(route.Backends) == 1 {
		items = append(items, route.Backends[0].Doc)
	}
	for _, item := range items {
		if b := t.backend(destinationIdentity(item), resource.Map(item)); t.MayBeCanary(b) {
			return cmp.Or(name, t.stepByMatch(route)), b.Claim
		}
	}
	return "", ""
}

// stepByMatch names the step that would make exactly this route, but for its name.
func (t *table) stepByMatch(route weighted.Rule) string {
	for _, step := range t.Intent.StepRoutes {
		alternatives, _ := stepMatches(step) // A step that Istio refuses has made no route.
		for _, base := range t.Rules {
			if !base.HoldsBoth() || base.Is(route) {
				continue
			}
			derived, _ := t.stepRoute(base, step, alternatives)
			if resource.Text(resource.Without(derived, "name")) == resource.Text(route.Doc) {
				return step.Name
			}
		}
	}
	return ""
}

func (*router) SeveralHeaders() traffic.HeaderMeaning { return traffic.AnyHeader }
