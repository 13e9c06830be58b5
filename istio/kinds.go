package istio

import (
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/doc"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Every Istio release since 1.5 serves v1beta1.
const apiVersion = "networking.istio.io/v1beta1"

var (
	virtualServiceKind = &traffic.Kind{
		Name: "VirtualService", APIVersion: apiVersion, Resource: "virtualservices", Mesh: true,
		Fields: merge.Fields(map[string]*merge.Shape{"http": routeList, "tls": routeList, "tcp": routeList}).At("spec"),
		Routes: managedList.At("spec", "http"),
	}
	destinationRuleKind = &traffic.Kind{
		Name: "DestinationRule", APIVersion: apiVersion, Resource: "destinationrules", Mesh: true, Directory: true,
		Fields: subsetList.At("spec", "subsets"),
	}

	subsetList = &merge.Shape{Identity: func(subset any) string { return doc.String(subset, "name") }}
	routeList  = &merge.Shape{Identity: routeIdentity, Item: destinationList.At("route")}
	// managedList adds the match, since a step makes a route of its name from each base route.
	managedList = &merge.Shape{Identity: func(route any) string {
		return doc.String(route, "name") + "@" + doc.Digest(doc.Get(route, "match"))
	}}
	destinationList = &merge.Shape{Identity: destinationIdentity}
)

// Kinds lists the kinds that the router writes.
func Kinds() []*traffic.Kind { return []*traffic.Kind{virtualServiceKind, destinationRuleKind} }

func routeIdentity(route any) string {
	if name := doc.String(route, "name"); name != "" {
		return name
	}
	return "@" + doc.Digest(doc.Get(route, "match"))
}

func destinationIdentity(destination any) string {
	host := doc.String(destination, "destination", "host")
	if subset := doc.String(destination, "destination", "subset"); subset != "" {
		return host + "/" + subset
	}
	return host
}
