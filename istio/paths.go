package istio

import (
	"cmp"
	"context"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func (r *router) Paths(ctx context.Context, in *traffic.Intent, read traffic.Reader) (paths []traffic.Path) {
	for _, target := range r.Targets(in.NamespacedName) {
		if target.Kind != virtualServiceKind {
			continue
		}
		doc, _ := read.Get(ctx, target.Ref)
		t := r.read(ctx, in, traffic.Object{Ref: target.Ref, Doc: doc}, read)
		t.everyRoute = true
		t.readRoutes()
		for _, route := range t.Rules {
			for _, b := range route.Backends {
				listed := traffic.Path{Ref: target.Ref, Name: route.Name, Labels: b.Labels}
				// Of a subset in a DestinationRule that the config does not name, nothing is known.
				known := b.Labels != nil || resource.String(b.Doc, "destination", "subset") == ""
				if known && b.Live > 0 && !b.Role.Ours() && b.Service.Namespace == in.Namespace {
					listed.Service = b.Service.Name
				}
				if b.Role == traffic.Stable && sectionOf(route) == "http" {
					listed.Access = accessOf(ctx, read, doc, route.Doc)
				}
				paths = append(paths, listed)
			}
		}
	}
	return paths
}

// accessOf returns the hosts and paths by which clients reach a route, or nil if no gateway serves it.
func accessOf(ctx context.Context, read traffic.Reader, doc, route resource.Object) *traffic.Access {
	if len(gatewaysOf(doc).Delete(meshGateway)) == 0 {
		return nil
	}
	access := &traffic.Access{Hosts: hostsOf(doc)}
	// A gateway's pods, which such a policy selects, can be in any namespace.
	access.MayRestrict = func() bool { return len(policy.Authorizations(ctx, read)) > 0 }
	for _, block := range blocksOf(route) {
		access.Prefixes = append(access.Prefixes,
			cmp.Or(resource.String(block, "uri", "prefix"), resource.String(block, "uri", "exact")))
	}
	return access
}
