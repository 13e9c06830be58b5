package gateway

import (
	"cmp"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

const group = "gateway.networking.k8s.io"

var (
	httpRouteKind = withCookies(routeKind("HTTPRoute", "httproutes", "v1beta1"))
	grpcRouteKind = routeKind("GRPCRoute", "grpcroutes", "v1alpha2")
	tcpRouteKind  = routeKind("TCPRoute", "tcproutes", "v1alpha2")
	tlsRouteKind  = routeKind("TLSRoute", "tlsroutes", "v1alpha3", "v1alpha2")

	referenceGrantKind = &traffic.Kind{
		Name: "ReferenceGrant", APIVersion: group + "/v1", Resource: "referencegrants", OlderVersions: []string{"v1beta1"},
		Optional: true,
	}
	gatewayKind = &traffic.Kind{
		Name: "Gateway", APIVersion: group + "/v1", Resource: "gateways", Optional: true, Unwatched: true,
	}
	gatewayClassKind = &traffic.Kind{
		Name: "GatewayClass", APIVersion: group + "/v1", Resource: "gatewayclasses", Optional: true, Unwatched: true,
	}

	rulesPath = []string{"spec", "rules"}

	ruleList    = &merge.Shape{Identity: ruleIdentity, Item: backendList.At("backendRefs")}
	managedList = &merge.Shape{Identity: managedIdentity, Item: filteredList.At("backendRefs")}
	backendList = &merge.Shape{Claim: merge.AnyList, Identity: backendIdentity}
	// filteredList lets the merge reach the response headers that a backendRef adds.
	filteredList = &merge.Shape{Identity: backendIdentity, Item: listBy("type",
		listBy("name", nil).At("responseHeaderModifier", "add")).At("filters")}
)

func listBy(key string, item *merge.Shape) *merge.Shape {
	return &merge.Shape{Item: item, Identity: func(value any) string { return resource.String(value, key) }}
}

func routeKind(name, plural string, olderVersions ...string) *traffic.Kind {
	return &traffic.Kind{
		Name: name, APIVersion: group + "/v1", Resource: plural, OlderVersions: olderVersions,
		Install: "install the Gateway API CRD " + plural + "." + group,
		Grant: "apply the role of deploy/kustomize/gateway-api, which grants get, list, watch and patch on " + plural +
			", or see the admission policy named",
		ListedSpec: withoutWeights, Fields: ruleList.At(rulesPath...), Routes: managedList.At(rulesPath...),
		ClaimNamespace: claimNamespace, NeedsRole: true,
	}
}

func withCookies(kind *traffic.Kind) *traffic.Kind {
	kind.DropCookies = managedRules.DropCookies
	return kind
}

// hasMatches reports whether the rules of a kind have matches.
func hasMatches(kind *traffic.Kind) bool { return kind == httpRouteKind || kind == grpcRouteKind }

// withoutWeights returns a spec without its weights, so that a step does not requeue every Rollout that watches the
// list.
func withoutWeights(spec resource.Object) resource.Object {
	withoutWeight := func(backend any) any { return resource.Without(resource.Map(backend), "weight") }
	var rules []any
	for _, item := range resource.List(spec, "rules") {
		backends := lists.Map(resource.List(item, "backendRefs"), withoutWeight)
		rules = append(rules, resource.With(resource.Map(item), backends, "backendRefs"))
	}
	return resource.With(spec, rules, "rules")
}

// ruleIdentity returns a rule's name, or without one @ and a digest of its matches and mirrors. The mirrors count
// because another Rollout's mirror rule can have the matches of its base. Records hold these identities.
func ruleIdentity(rule any) string {
	if name := resource.String(rule, "name"); name != "" {
		return name
	}
	return "@" + resource.Digest([]any{resource.Get(rule, "matches"), identities(mirrorsOf(rule))})
}

// managedIdentity identifies a copy by its matches, and by its mirrors or else its backends. The name does not count,
// as older CRDs drop it. Nor do a mirror rule's backends, to which another Rollout's experiment may add.
func managedIdentity(rule any) string {
	backends := mirrorsOf(rule)
	if len(backends) == 0 {
		backends = resource.List(rule, "backendRefs")
	}
	return "@" + resource.Digest([]any{resource.Get(rule, "matches"), len(mirrorsOf(rule)), identities(backends)})
}

// mirrorsOf returns the backendRef of each RequestMirror filter.
func mirrorsOf(rule any) []any {
	var backends []any
	for _, filter := range resource.List(rule, "filters") {
		if backend := resource.Map(filter, "requestMirror", "backendRef"); backend != nil {
			backends = append(backends, backend)
		}
	}
	return backends
}

func identities(backends []any) []string { return backendList.Identities(backends) }

// backendIdentity returns a text such as web, web.shop or web/ServiceImport.multicluster.x-k8s.io.
func backendIdentity(backend any) string {
	identity := resource.String(backend, "name")
	if namespace := resource.String(backend, "namespace"); namespace != "" {
		identity += "." + namespace
	}
	if !isService(backend) || resource.String(backend, "group") != "" {
		identity += "/" + resource.String(backend, "kind") + "." + resource.String(backend, "group")
	}
	return identity
}

// isService reports whether a reference is to a Service. The group may be "core", as Linkerd's users write it.
func isService(backend any) bool {
	group := resource.String(backend, "group")
	return (group == "" || group == "core") && cmp.Or(resource.String(backend, "kind"), "Service") == "Service"
}

// claimNamespace returns the namespace in a backendIdentity, or else holder. The name of a Service has no dot.
func claimNamespace(claim, holder string) string {
	claim, _, _ = strings.Cut(claim, "/")
	_, namespace, _ := strings.Cut(claim, ".")
	return cmp.Or(namespace, holder)
}
