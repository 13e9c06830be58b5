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

// proxiesOf returns the proxies that serve a route, by its status or else by its GatewayClasses, and the error of any
// failed read. If nothing names a controller, a manifest gets the specification and a stored route the unknown proxy.
// So there is always at least one.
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

// supportOf returns whether a GatewayClass lists a feature in supportedFeatures. If it lists none, it returns known.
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

// spellingOf returns the spelling that all the proxies use, or else the usual one.
func spellingOf(proxies []proxy.Proxy) proxy.Spelling {
	if slices.ContainsFunc(proxies, func(p proxy.Proxy) bool { return p.Headers.Is != proxies[0].Headers.Is }) {
		return proxy.Anchored
	}
	return proxies[0].Headers.Is
}
