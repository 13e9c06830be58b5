package checks

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func pathsOf(ctx context.Context, s Subject, in *traffic.Intent) (byRouter [][]traffic.Path) {
	routers, _ := traffic.Select(ctx, s, in.NamespacedName, s.Routers) // Planning reports the error.
	for _, router := range routers {
		if lister, ok := router.(traffic.PathLister); ok {
			byRouter = append(byRouter, lister.Paths(ctx, in, s))
		}
	}
	return byRouter
}

// findBypass finds paths to a Service or subset that selects the pods of every revision. One that reaches only stable
// or only the canary passes. It lists the Services in one read, since a shared object can name hundreds.
func findBypass(ctx context.Context, s Subject) error {
	in := rollout.Intent(s.Rollout, 0, nil)
	if in.PodLabels == nil {
		return nil
	}
	pinned := []string{"", in.Services.Stable, in.Services.Canary, in.PingPong.Stable, in.PingPong.Canary}
	paths := slices.DeleteFunc(slices.Concat(pathsOf(ctx, s, in)...), func(path traffic.Path) bool {
		return slices.Contains(pinned, path.Service) || !selectsBoth(in, path.Labels)
	})
	if len(paths) == 0 {
		return nil
	}
	services, err := traffic.List(ctx, s, service.Kind, in.Namespace)
	errs := []error{err}
	for _, stored := range services {
		name, selector := resource.String(stored, "metadata", "name"), resource.Map(stored, "spec", "selector")
		if len(selector) == 0 || !selectsBoth(in, selector) {
			continue
		}
		if path, found := lists.Find(paths, func(path traffic.Path) bool { return path.Service == name }); found {
			errs = append(errs, path.
				Errorf("%s bypasses the weights: through Service %s it reaches the canary's pods, at weight 0 too",
					path.Name, name).
				WithHint("weight it too, or lead it to stable alone"))
		}
	}
	return errors.Join(errs...)
}

// selectsBoth reports whether a selector matches the pods of stable and of the canary.
func selectsBoth(in *traffic.Intent, selector resource.Object) bool {
	if selector[v1alpha1.DefaultRolloutUniqueLabelKey] != nil {
		return false
	}
	_, stableLacks := in.LackingLabel(traffic.Stable, selector)
	_, canaryLacks := in.LackingLabel(traffic.Canary, selector)
	return !stableLacks && !canaryLacks
}

// findDifferingAccess finds a path that admits everyone, while another router restricts the same requests. It passes
// if an annotation, filter or policy could restrict it too. It compares only across routers: within one, an open path
// beside a closed one is usual.
func findDifferingAccess(ctx context.Context, s Subject) error {
	if len(s.Routers) < 2 {
		return nil
	}
	byRouter := pathsOf(ctx, s, rollout.Intent(s.Rollout, 0, nil))
	var errs []error
	for i, own := range byRouter {
		others := slices.Concat(slices.Concat(byRouter[:i]...), slices.Concat(byRouter[i+1:]...))
		restricted := lists.Filter(others, func(p traffic.Path) bool { return p.Access != nil && p.Access.Restriction != "" })
		compared := map[traffic.Ref]bool{}
		for _, open := range own {
			if open.Access == nil || open.Access.Restriction != "" || compared[open.Ref] {
				continue
			}
			closed, found := lists.Find(restricted, func(p traffic.Path) bool { return overlaps(p.Access, open.Access) })
			compared[open.Ref] = found
			if found && !open.Access.MayRestrict() {
				errs = append(errs, open.
					Errorf("%s admits everyone, while %s restricts the same requests with %s", open.Name, closed.Ref,
						closed.Access.Restriction).
					WithHint("restrict it in the same way, or ignore this check if something else does"))
			}
		}
	}
	return errors.Join(errs...)
}

func overlaps(a, b *traffic.Access) bool {
	return anyPair(a.Hosts, b.Hosts, stringmatch.CoversHost) && anyPair(a.Prefixes, b.Prefixes, strings.HasPrefix)
}

// anyPair reports whether an item of a and one of b fit, in either order.
func anyPair(a, b []string, fit func(x, y string) bool) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return fit(x, y) || fit(y, x) })
	})
}
