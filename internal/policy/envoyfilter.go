package policy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// EnvoyFilter is listed in all namespaces, since those in the mesh's root namespace apply to every proxy.
var EnvoyFilter = &traffic.Kind{
	Name: "EnvoyFilter", APIVersion: "networking.istio.io/v1alpha3", Resource: "envoyfilters",
	InPrimaryCluster: true, Optional: true,
	ListedSpec: func(spec resource.Object) resource.Object {
		return resource.Object{"configPatches": lists.Filter(resource.List(spec, "configPatches"), namesRoute)}
	},
}

// RoutePatch is a patch of an EnvoyFilter that selects Envoy routes by name, as one that adds a login does.
type RoutePatch struct {
	traffic.Ref
	// Route is the name of the Envoy route.
	Route string
	// context is the kind of proxy, and host the virtual host without its port. Each is empty for any.
	context, host string
}

// RoutePatches returns the patches that a copy of the named route would escape. It fails only if a later read may
// succeed. EnvoyFilters that may not be listed count as none, since Argo's stock role must be enough for Istio.
func RoutePatches(ctx context.Context, read traffic.Reader, namespace string) ([]RoutePatch, error) {
	filters, err := traffic.ListWidely(ctx, read, EnvoyFilter, namespace)
	if errors.Is(err, traffic.ErrTransient) {
		return nil, err
	}
	var patches []RoutePatch
	for _, filter := range filters {
		for _, patch := range lists.Filter(resource.List(filter, "spec", "configPatches"), namesRoute) {
			vhost := resource.Get(patch, "match", "routeConfiguration", "vhost")
			host, _, _ := strings.Cut(cmp.Or(resource.String(vhost, "name"), resource.String(vhost, "domainName")), ":")
			patches = append(patches, RoutePatch{
				Ref: traffic.RefOf(EnvoyFilter, filter), Route: resource.String(vhost, "route", "name"),
				context: resource.String(patch, "match", "context"), host: host,
			})
		}
	}
	return patches, nil
}

// namesRoute reports whether a patch changes or removes a route by its name, or inserts another before it.
// A copy has another name and can stand directly before its base, so it escapes all three.
func namesRoute(patch any) bool {
	insertsElsewhere := []string{"ADD", "INSERT_FIRST", "INSERT_AFTER"}
	return resource.String(patch, "applyTo") == "HTTP_ROUTE" &&
		resource.String(patch, "match", "routeConfiguration", "vhost", "route", "name") != "" &&
		!slices.Contains(insertsElsewhere, resource.String(patch, "patch", "operation"))
}

// MayApply reports whether the patch can reach the routes that gateways or sidecars have for one of some hosts.
// It ignores which pods the filter selects, since a gateway's pods can be in any namespace.
func (p RoutePatch) MayApply(hosts []string, onGateways, onSidecars bool) bool {
	reaches := map[string]bool{"ANY": true, "GATEWAY": onGateways, "SIDECAR_OUTBOUND": onSidecars}
	return reaches[cmp.Or(p.context, "ANY")] && slices.ContainsFunc(hosts, func(host string) bool {
		isShortName := strings.HasPrefix(host, p.host+".") // A sidecar also knows a Service as web and web.shop.
		return isShortName || stringmatch.CoversHost(p.host, host) || stringmatch.CoversHost(host, p.host)
	})
}
