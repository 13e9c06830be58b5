package gateway

import (
	"context"
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// proxiesOf returns at least one proxy for a route, with the error of any read that would have told more.
// Where nothing names a controller, a manifest is held to the specification, and the cluster will tell the rest.
func proxiesOf(ctx context.Context, read traffic.Reader, route resource.Object) ([]proxy.Proxy, error) {
	controllers := controllersOf(route)
	var err error
	if len(controllers) == 0 {
		var classes []resource.Object
		classes, err = classesOf(ctx, read, route)
		controllers = lists.Map(classes, controllerOfClass)
	}
	switch {
	case len(controllers) > 0:
		return lists.Map(slices.Compact(controllers), proxy.ForGateway), err
	case createdAt(route) == inManifest:
		return []proxy.Proxy{proxy.Specification}, err
	}
	return []proxy.Proxy{proxy.ForGateway("")}, err
}

// classesOf returns those GatewayClasses of a route's parents that can be read.
func classesOf(
	ctx context.Context, read traffic.Reader, route resource.Object,
) (classes []resource.Object, errs error) {
	for _, p := range parentsOf(route) {
		gateway, err := p.gateway(ctx, read)
		if name := resource.String(gateway, "spec", "gatewayClassName"); name != "" {
			var class resource.Object
			if class, err = read.Get(ctx, traffic.Ref{Kind: gatewayClassKind, Name: name}); err == nil {
				classes = append(classes, class)
			}
		}
		errs = errors.Join(errs, err)
	}
	return classes, errs
}

func controllerOfClass(class resource.Object) string {
	return resource.String(class, "spec", "controllerName")
}

// gateway returns the parent if it is a Gateway.
func (p parent) gateway(ctx context.Context, read traffic.Reader) (resource.Object, error) {
	if p.kind != gatewayKind.Name {
		return nil, nil
	}
	return read.Get(ctx, traffic.Ref{Kind: gatewayKind, Namespace: p.namespace, Name: p.name})
}

// supportOf is what a GatewayClass lists among its supportedFeatures. One that lists none leaves it to the table.
func supportOf(class resource.Object, feature string, known proxy.Support) proxy.Support {
	features := resource.List(class, "status", "supportedFeatures")
	// Before v1.2 an item was the name itself.
	isFeature := func(item any) bool {
		return resource.String(item) == feature || resource.String(item, "name") == feature
	}
	switch {
	case len(features) == 0:
		return known
	case slices.ContainsFunc(features, isFeature):
		return proxy.Yes
	}
	return proxy.No
}

// spellingOf is the one on which the proxies agree, or else the usual one.
func spellingOf(proxies []proxy.Proxy) proxy.Spelling {
	if slices.ContainsFunc(proxies, func(p proxy.Proxy) bool { return p.Headers.Is != proxies[0].Headers.Is }) {
		return proxy.Anchored
	}
	return proxies[0].Headers.Is
}
