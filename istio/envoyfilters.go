package istio

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

// findEscapedFilter finds a copy of a route that an EnvoyFilter patches by name. The copy has another name.
func (w planned) findEscapedFilter(ctx context.Context) error {
	return w.eachCopy(func(step traffic.ManagedRoute, base weighted.Rule, _ resource.Object) error {
		roots, err := w.roots(ctx)
		for _, root := range roots {
			name, hasNamedMatch := root.envoyName(base.Doc)
			if name == "" && !hasNamedMatch {
				continue
			}
			patches, err := policy.RoutePatches(ctx, w, w.Namespace)
			if err != nil {
				return err
			}
			patch, found := lists.Find(patches, func(p policy.RoutePatch) bool {
				return (p.Route == name || hasNamedMatch && strings.HasPrefix(p.Route, name+".")) && root.mayGet(p)
			})
			if found {
				return w.Errorf("%s patches the route %q by name, and would miss requests once %s copies %s",
					patch.Ref, patch.Route, step.Step(), base).
					WithHint("patch the whole virtual host, or repeat the patch for each copy and ignore this check")
			}
		}
		return err
	})
}

// envoyName returns the name that a route has in Envoy under this root. For each match block
// that has a name, Istio adds a dot and that name.
func (r root) envoyName(route any) (name string, hasNamedMatch bool) {
	names := []string{resource.String(r.route, "name"), resource.String(route, "name")}
	isNamed := func(block any) bool { return resource.String(block, "name") != "" }
	blocks, _ := r.merged(route)
	return strings.Join(lists.Filter(names, func(name string) bool { return name != "" }), "-"),
		slices.ContainsFunc(blocks, isNamed)
}

// mayGet reports whether a patch can reach the proxies and hosts that have the root's routes.
func (r root) mayGet(patch policy.RoutePatch) bool {
	gateways := gatewaysOf(r.doc)
	onSidecars := gateways.Has(meshGateway)
	return patch.MayApply(sets.List(qualifiedHosts(r.doc)), len(gateways.Delete(meshGateway)) > 0, onSidecars)
}
