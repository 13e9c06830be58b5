// Package istio routes through VirtualServices, by host or by subset, and keeps
// the pod template hashes of DestinationRules.
package istio

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Config is the istio block of a Rollout's plugin config.
type Config struct {
	VirtualService   *virtualService   `json:"virtualService" help:"The VirtualService to weight."`
	VirtualServices  []virtualService  `json:"virtualServices" help:"Several VirtualServices."`
	DestinationRule  *destinationRule  `json:"destinationRule" help:"The DestinationRule whose subsets stand for stable and canary."`
	DestinationRules []destinationRule `json:"destinationRules" help:"Several DestinationRules."`
}

type virtualService struct {
	Name      string     `json:"name" help:"Its name, or name.namespace."`
	Routes    []string   `json:"routes" help:"The HTTP routes to weight. Default: each that holds both stable and canary."`
	TLSRoutes []tlsRoute `json:"tlsRoutes" help:"The TLS routes to weight. Default: each that holds both."`
	TCPRoutes []tcpRoute `json:"tcpRoutes" help:"The TCP routes to weight. Default: each that holds both."`
}

type tlsRoute struct {
	Port     int64    `json:"port" help:"The one port that the route matches."`
	SNIHosts []string `json:"sniHosts" help:"All the SNI hosts that the route matches."`
}

type tcpRoute struct {
	Port int64 `json:"port" help:"The one port that the route matches."`
}

type destinationRule struct {
	Name                  string   `json:"name" help:"Its name, in the Rollout's namespace."`
	CanarySubsetName      string   `json:"canarySubsetName" help:"The subset that selects canary pods."`
	StableSubsetName      string   `json:"stableSubsetName" help:"The subset that selects stable pods."`
	AdditionalSubsetNames []string `json:"additionalSubsetNames" help:"Subsets that keep their weight, so that only stable gives way to the canary."`
}

type router struct {
	traffic.RouteFinder
	services []virtualService
	rules    []destinationRule
}

// Definition describes the router.
func Definition() traffic.Definition {
	return traffic.Definition{
		Name: "istio", Help: "Route through Istio.", BuiltIn: true,
		Writes: []*traffic.Kind{virtualServiceKind, destinationRuleKind},
		Checks: new(router).Checks(), Constructor: traffic.Construct(newRouter),
	}
}

// newRouter returns the router for a config. With an error, the router still has the valid parts of the config, so that
// an abort can go on.
func newRouter(config Config) (traffic.Router, error) {
	r := &router{RouteFinder: managedRoutes}
	var errs []error
	services := oneAndSeveral(config.VirtualService, config.VirtualServices)
	if len(services) == 0 {
		errs = append(errs, traffic.Invalid("virtualService is not set", "set it"))
	}
	for _, service := range services {
		_, err := traffic.Names("virtualService.name", []string{service.Name})
		errs = append(errs, err)
		if err == nil {
			r.services = append(r.services, service)
		}
	}
	for _, rule := range oneAndSeveral(config.DestinationRule, config.DestinationRules) {
		_, err := traffic.Names("destinationRule.name", []string{rule.Name})
		stable, canary := rule.StableSubsetName, rule.CanarySubsetName
		if err == nil && (stable == "" || canary == "" || stable == canary) {
			err = traffic.Invalid(fmt.Sprintf("destinationRule %s does not name two subsets", rule.Name),
				"set stableSubsetName and canarySubsetName to different names")
		}
		errs = append(errs, err)
		if err == nil {
			r.rules = append(r.rules, rule)
		}
	}
	return r, errors.Join(errs...)
}

func oneAndSeveral[T any](one *T, several []T) []T {
	if one == nil {
		return several
	}
	return append([]T{*one}, several...)
}

func (*router) Name() string { return "istio" }

func (r *router) Targets(key types.NamespacedName) (targets []traffic.Target) {
	for _, rule := range r.rules {
		ref := traffic.Ref{Kind: destinationRuleKind, Namespace: key.Namespace, Name: rule.Name}
		targets = lists.AppendNew(targets, traffic.Target{Ref: ref})
	}
	for _, service := range r.services {
		targets = lists.AppendNew(targets, traffic.Target{Ref: service.ref(key.Namespace)})
	}
	return targets
}

// ref parses name, name.namespace and name.namespace[.svc].cluster.local. The last segment is the namespace, so a name
// with a dot always needs one.
func (v virtualService) ref(namespace string) traffic.Ref {
	name, qualified := strings.CutSuffix(v.Name, ".cluster.local")
	if qualified && strings.Count(name, ".") > 1 {
		name = strings.TrimSuffix(name, ".svc")
	}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		name, namespace = name[:dot], name[dot+1:]
	}
	return traffic.Ref{Kind: virtualServiceKind, Namespace: namespace, Name: name}
}
