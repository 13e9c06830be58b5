package istio

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func (r *router) Weights(
	ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	if obj.Kind == destinationRuleKind {
		return r.label(in, obj)
	}
	var desired traffic.Desired
	roles, err := r.roles(ctx, in, obj, read)
	if err != nil {
		return desired, err
	}
	routes, err := r.selected(obj, roles)
	if err == nil && in.Aborting {
		err = roles.checkStableKept(obj)
	}
	if err != nil {
		return desired, err
	}
	desired.Splits = make([]traffic.Split, 0, len(routes))
	for _, route := range routes {
		experiments, err := roles.experiments(ctx, &desired, obj, route, read)
		if err != nil {
			return desired, err
		}
		if err := roles.weigh(&desired, obj, route, experiments); err != nil {
			return desired, err
		}
	}
	return desired, nil
}

// destination reads an item of a route, and the name of its Service. An experiment's is left unmanaged.
func (r *roles) destination(key string, item any) (d traffic.Destination, service string) {
	target := resource.Get(item, "destination")
	service, _, _ = strings.Cut(resource.String(target, "host"), ".")
	return traffic.Destination{
		Key: key, Label: cmp.Or(resource.String(target, "subset"), service),
		Role: r.of(target), Live: max(0, resource.Int(item, "weight")),
	}, service
}

// destinations reads a route as it is, with the roles and shares of experiments.
func (r *roles) destinations(route resource.Object) []traffic.Destination {
	items := resource.List(route, "route")
	destinations := make([]traffic.Destination, len(items))
	for i, key := range destinationList.Identities(items) {
		d, service := r.destination(key, items[i])
		if d.Role == traffic.Unmanaged {
			d.Role, d.Share = r.in.ExperimentRole(service)
		}
		destinations[i] = d
	}
	return destinations
}

// weigh plans the destinations of one route.
func (r *roles) weigh(desired *traffic.Desired, obj traffic.Object, route route, experiments []experiment) error {
	items := resource.List(route.doc, "route")
	path := []string{"spec", route.section, route.key, "route"}
	want, base := desired.Want.In(path...), obj.Entry.Fields.In(path...)

	destinations := make([]traffic.Destination, len(items), len(items)+len(experiments))
	for i, key := range destinationList.Identities(items) {
		dest, name := r.destination(key, items[i])
		if _, whole := resource.Get(items[i], "weight").(int64); !whole && resource.Get(items[i], "weight") != nil {
			return obj.Errorf("%s gives %s the weight %s", route, dest.Label, resource.Text(resource.Get(items[i], "weight"))).
				WithHint("give a whole number, without quotes")
		}
		experimentRole, _ := r.in.ExperimentRole(name)
		if dest.Role == traffic.Unmanaged && (base.Owns(key) || experimentRole != traffic.Unmanaged) {
			dest.Role = traffic.Retired
		}
		if (dest.Role == traffic.Retired || dest.Role == traffic.Reserved) && obj.IsOffLimits(claim(nil, key)) {
			dest.Role = traffic.Unmanaged
		}
		if (dest.Role == traffic.Stable || dest.Role == traffic.Canary) &&
			slices.ContainsFunc(destinations[:i], func(s traffic.Destination) bool { return s.Role == dest.Role }) {
			return obj.Errorf("%s has two destinations for %s", route, r.describe(dest.Role)).
				WithHint("keep one, or give each a route")
		}
		destinations[i] = dest
	}
	for _, experiment := range experiments {
		key := destinationIdentity(resource.Object{"destination": experiment.destination})
		i := slices.IndexFunc(destinations, func(s traffic.Destination) bool { return s.Key == key })
		if i < 0 {
			i = len(destinations)
			added := traffic.Destination{Key: key, Label: experiment.Service, Role: traffic.Retired}
			destinations = append(destinations, added)
		}
		if destinations[i].Role == traffic.Retired {
			destinations[i].Role, destinations[i].Share = traffic.Experimental, experiment.Weight
			want.In(key).Own().In("destination").Set(experiment.destination)
		}
	}

	division, err := desired.Divide(r.in, obj, route.String(), destinations, math.MaxInt32)
	if err != nil {
		return obj.Errorf("%s: %w", route, err).WithHint("give stable more weight, or multiply all of the route's weights")
	}
	for i, dest := range destinations {
		weight, rest := division.Weights[i], int64(0)
		switch dest.Role {
		case traffic.Retired:
			want.In(dest.Key).Drop()
		case traffic.Experimental:
			want.In(dest.Key, "weight").Set(weight)
		case traffic.Stable:
			rest = division.Rest
			fallthrough
		case traffic.Canary:
			desired.Claim(claim(nil, dest.Key))
			// A weight that the user left out is left out again when it returns to 0.
			omitted := resource.Get(items[i], "weight") == nil || base.In(dest.Key).Owns("weight")
			if !omitted || rest > 0 {
				want.In(dest.Key, "weight").Set(weight).Restore(rest)
			} else if weight > 0 {
				want.In(dest.Key, "weight").Set(weight).Own()
			}
		default:
		}
	}
	return nil
}
