// Package traefik routes through Traefik's own CRDs: the weights of a TraefikService
// or of an IngressRoute's routes, and header routes in an IngressRoute.
//
// Traefik drops a whole service when one of its entries has no endpoint, even at weight 0. So a Service of the Rollout
// is listed only while it has both weight and a ready endpoint. Neither kind has a status, so nothing is verified.
package traefik

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Config is the traefik block of a Rollout's plugin config.
type Config struct {
	Service       string   `json:"weightedTraefikServiceName" help:"The TraefikService whose weighted services are split."`
	Services      []string `json:"weightedTraefikServiceNames" help:"Several such TraefikServices."`
	IngressRoute  string   `json:"ingressRoute" help:"The IngressRoute that gets header routes, or whose routes hold the weights."`
	IngressRoutes []string `json:"ingressRoutes" help:"Several such IngressRoutes."`
}

const installHint = "install the CRDs of Traefik 2.10 or later, which have the group traefik.io"

var (
	entryList = &merge.Shape{Identity: entryIdentity, Claim: merge.AnyList}
	routeList = &merge.Shape{Identity: routeIdentity, Item: entryList.At("services")}

	serviceKind = &traffic.Kind{
		Name: "TraefikService", APIVersion: "traefik.io/v1alpha1", Resource: "traefikservices", Install: installHint,
		Grant:  "grant get, watch and update on traefikservices.traefik.io, as Argo Rollouts' stock role does",
		Fields: entryList.At(entriesPath...), NeedsRole: true, NoListOrPatch: true, OmitsIdle: true,
		DropCookies: func(*merge.Want, resource.Object, func(string) bool) {}, // The record reverts the one field.
	}
	routeKind = &traffic.Kind{
		Name: "IngressRoute", APIVersion: "traefik.io/v1alpha1", Resource: "ingressroutes", Install: installHint,
		Grant:  "apply the role of deploy/kustomize/traefik, which grants get, list, watch and patch on ingressroutes",
		Fields: routeList.At(routesPath...), Routes: routeList.At(routesPath...), NeedsRole: true, OmitsIdle: true,
		ListedSpec: withoutEntries,
	}

	entriesPath = []string{"spec", "weighted", "services"}
	routesPath  = []string{"spec", "routes"}
)

// entryIdentity names an entry of a list of services, as in web, web.shop or web/TraefikService.
func entryIdentity(entry any) string {
	identity := strings.TrimSuffix(resource.String(entry, "name")+"."+resource.String(entry, "namespace"), ".")
	if !isService(entry) {
		identity += "/" + resource.String(entry, "kind")
	}
	return identity
}

func isService(entry any) bool { return cmp.Or(resource.String(entry, "kind"), "Service") == "Service" }

// routeIdentity returns a route's match, since it has no name. Unlike a digest, that lets an ignore rule select it.
func routeIdentity(route any) string { return resource.String(route, "match") }

// withoutEntries returns a spec without its routes' services, so that one Rollout's steps do not wake every other that
// watches the list.
func withoutEntries(spec resource.Object) resource.Object {
	without := func(route any) any { return resource.Without(resource.Map(route), "services") }
	return resource.With(spec, lists.Map(resource.List(spec, "routes"), without), "routes")
}

type router struct{ services, routes []string }

// Definition describes the router.
func Definition() traffic.Definition {
	return traffic.Definition{
		Name: "traefik", Help: "Route through a TraefikService or an IngressRoute.", BuiltIn: true,
		Writes: []*traffic.Kind{serviceKind, routeKind},
		Checks: new(router).Checks(), Constructor: traffic.Construct(newRouter),
	}
}

func newRouter(config Config) (traffic.Router, error) {
	var r router
	var serviceErr, routeErr error
	hasRoutes := config.IngressRoute != "" || len(config.IngressRoutes) > 0
	if hasRoutes {
		r.routes, routeErr = traffic.Names("ingressRoute", append([]string{config.IngressRoute}, config.IngressRoutes...))
	}
	if !hasRoutes || config.Service != "" || len(config.Services) > 0 {
		given := append([]string{config.Service}, config.Services...)
		r.services, serviceErr = traffic.Names("weightedTraefikServiceName", given)
	}
	return &r, errors.Join(serviceErr, routeErr)
}

func (*router) Name() string { return "traefik" }

func (r *router) Targets(key types.NamespacedName) []traffic.Target {
	of := func(kind *traffic.Kind, names []string) []traffic.Target {
		return lists.Map(names, func(name string) traffic.Target {
			return traffic.Target{Ref: traffic.Ref{Kind: kind, Namespace: key.Namespace, Name: name}}
		})
	}
	return slices.Concat(of(serviceKind, r.services), of(routeKind, r.routes))
}

// RegistrationTime is 0, so StableReady is asked right after a promotion. It costs only two reads.
func (*router) RegistrationTime(context.Context, *traffic.Intent, traffic.Reader) time.Duration {
	return 0
}

// StableReady waits for the stable Service's Endpoints, without which Traefik would drop the whole service.
func (*router) StableReady(ctx context.Context, in *traffic.Intent, env traffic.Env) traffic.Verification {
	return service.StableReady(ctx, in, env)
}
