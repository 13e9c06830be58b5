package gateway

import (
	"context"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/policy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

func (r *router) Paths(ctx context.Context, in *traffic.Intent, read traffic.Reader) (paths []traffic.Path) {
	for _, target := range r.Targets(in.NamespacedName) {
		doc, _ := read.Get(ctx, target.Ref)
		gateways := slices.DeleteFunc(parentsOf(doc), parent.isMesh)
		for _, rule := range r.read(in, traffic.Object{Ref: target.Ref, Doc: doc}).Rules {
			for _, b := range rule.Backends {
				listed := traffic.Path{Ref: target.Ref, Name: rule.Name, Service: b.Service.Name}
				if b.Role == traffic.Stable && hasMatches(target.Kind) && len(gateways) > 0 {
					listed.Access = accessOf(ctx, read, target.Ref, doc, rule)
				}
				if b.Service.Namespace == in.Namespace && (b.Live > 0 || listed.Access != nil) {
					paths = append(paths, listed)
				}
			}
		}
	}
	return paths
}

func accessOf(
	ctx context.Context, read traffic.Reader, ref traffic.Ref, route resource.Object, rule weighted.Rule,
) *traffic.Access {
	access := &traffic.Access{Hosts: hostnamesOf(route)}
	for _, match := range resource.List(rule.Doc, "matches") {
		prefix := resource.String(match, "path", "value")
		if resource.String(match, "path", "type") == "RegularExpression" {
			prefix = ""
		}
		access.Prefixes = append(access.Prefixes, prefix)
	}
	if access.Prefixes == nil {
		access.Prefixes = []string{""}
	}
	if hasFilter(rule.Doc, "ExternalAuth") {
		access.Restriction = "an ExternalAuth filter"
	}
	access.MayRestrict = func() bool {
		targets := []traffic.Ref{ref}
		for _, p := range parentsOf(route) {
			targets = append(targets, traffic.Ref{Kind: gatewayKind, Namespace: p.namespace, Name: p.name})
		}
		// Another rule may take just the requests that are to be restricted.
		restricts := func(rule any) bool { return hasFilter(rule, "ExtensionRef") || hasFilter(rule, "ExternalAuth") }
		return slices.ContainsFunc(resource.List(route, rulesPath...), restricts) ||
			resource.Annotation(route, "konghq.com/plugins") != "" || policy.MayRestrict(ctx, read, targets)
	}
	return access
}

func hasFilter(rule any, kind string) bool {
	isKind := func(filter any) bool { return resource.String(filter, "type") == kind }
	return slices.ContainsFunc(resource.List(rule, "filters"), isKind)
}
