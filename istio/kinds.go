package istio

import (
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// apiVersion is served by every Istio since 1.5, whichever version a manifest uses.
const apiVersion = "networking.istio.io/v1beta1"

var (
	virtualServiceKind = &traffic.Kind{
		Name: "VirtualService", APIVersion: apiVersion, Resource: "virtualservices", InPrimaryCluster: true,
		Fields: merge.Fields(map[string]*merge.Shape{"http": routeList, "tls": routeList, "tcp": routeList}).At("spec"),
		Routes: managedList.At("spec", "http"), ListedSpec: withoutDestinations, DropCookies: managedRoutes.DropCookies,
		ClaimNamespace: claimNamespace,
	}
	serviceEntryKind = &traffic.Kind{
		Name: "ServiceEntry", APIVersion: apiVersion, Resource: "serviceentries", InPrimaryCluster: true, Optional: true,
		ListedSpec: func(spec resource.Object) resource.Object { return resource.Object{"hosts": spec["hosts"]} },
	}
	destinationRuleKind = &traffic.Kind{
		Name: "DestinationRule", APIVersion: apiVersion, Resource: "destinationrules", InPrimaryCluster: true,
		SelectsPods: true,
		Fields:      subsetList.At("spec", "subsets"),
	}

	subsetList = &merge.Shape{Claim: merge.AnyList, Identity: func(s any) string { return resource.String(s, "name") }}
	routeList  = &merge.Shape{Identity: routeIdentity, Item: destinationList.At("route")}
	// managedList identifies a copy by its name and match, since a step gives all of its copies one name.
	managedList = &merge.Shape{Item: destinationList.At("route"), Identity: func(route any) string {
		return resource.String(route, "name") + "@" + resource.Digest(resource.Get(route, "match"))
	}}
	destinationList = &merge.Shape{Claim: merge.AnyList, Identity: destinationIdentity}
)

// withoutDestinations keeps only what decides which requests a VirtualService takes, so that a change of weight does
// not requeue every Rollout that watches the list.
func withoutDestinations(spec resource.Object) resource.Object {
	var routes []any
	for _, route := range resource.List(spec, "http") {
		kept := resource.Object{}
		for _, key := range []string{"name", "match", "delegate", "mirror", "mirrors"} {
			if value := resource.Get(route, key); value != nil {
				kept[key] = value
			}
		}
		routes = append(routes, kept)
	}
	return resource.Object{"hosts": spec["hosts"], "gateways": spec["gateways"], "exportTo": spec["exportTo"],
		"http": routes}
}

func claimNamespace(claim, holder string) string {
	host, _, _ := strings.Cut(claim, "/")
	return parseHost(host, holder).namespace
}

// routeIdentity returns a route's name, or without one @ and a digest of its match. Records hold these identities.
func routeIdentity(route any) string {
	if name := resource.String(route, "name"); name != "" {
		return name
	}
	return "@" + resource.Digest(resource.Get(route, "match"))
}

func destinationIdentity(destination any) string {
	host := resource.String(destination, "destination", "host")
	if subset := resource.String(destination, "destination", "subset"); subset != "" {
		return host + "/" + subset
	}
	return host
}
