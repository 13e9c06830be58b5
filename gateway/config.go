// Package gateway routes through the HTTPRoutes, GRPCRoutes, TCPRoutes and TLSRoutes of Gateway API.
package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// PluginName is the name of the Gateway API plugin, whose keys Config accepts.
const PluginName = "argoproj-labs/gatewayAPI"

const (
	defaultVerificationTimeout = 30 * time.Second
	maxVerificationTimeout     = 10 * time.Minute
)

// Config is the gatewayAPI block of a Rollout's plugin config.
type Config struct {
	Namespace string `json:"namespace" help:"The namespace of the routes. Default: the Rollout's."`

	HTTPRoute         string         `json:"httpRoute" help:"The route to weight. An HTTPRoute or GRPCRoute also gets header routes."`
	HTTPRoutes        []routeConfig  `json:"httpRoutes" help:"Several routes."`
	HTTPRouteSelector *labelSelector `json:"httpRouteSelector" help:"The labels of the routes to weight. They get no header routes."`
	HTTPRouteRuleName string         `json:"httpRouteRuleName" help:"The one rule to weight in the single route and in selected routes."`

	GRPCRoute         string         `json:"grpcRoute" help:"The route to weight. An HTTPRoute or GRPCRoute also gets header routes."`
	GRPCRoutes        []routeConfig  `json:"grpcRoutes" help:"Several routes."`
	GRPCRouteSelector *labelSelector `json:"grpcRouteSelector" help:"The labels of the routes to weight. They get no header routes."`
	GRPCRouteRuleName string         `json:"grpcRouteRuleName" help:"The one rule to weight in the single route and in selected routes."`

	TCPRoute         string         `json:"tcpRoute" help:"The route to weight. An HTTPRoute or GRPCRoute also gets header routes."`
	TCPRoutes        []routeConfig  `json:"tcpRoutes" help:"Several routes."`
	TCPRouteSelector *labelSelector `json:"tcpRouteSelector" help:"The labels of the routes to weight. They get no header routes."`
	TCPRouteRuleName string         `json:"tcpRouteRuleName" help:"The one rule to weight in the single route and in selected routes."`

	TLSRoute         string         `json:"tlsRoute" help:"The route to weight. An HTTPRoute or GRPCRoute also gets header routes."`
	TLSRoutes        []routeConfig  `json:"tlsRoutes" help:"Several routes."`
	TLSRouteSelector *labelSelector `json:"tlsRouteSelector" help:"The labels of the routes to weight. They get no header routes."`
	TLSRouteRuleName string         `json:"tlsRouteRuleName" help:"The one rule to weight in the single route and in selected routes."`

	DisableInProgressLabel bool   `json:"disableInProgressLabel" help:"Do not label routes during an update."`
	InProgressLabelKey     string `json:"inProgressLabelKey" help:"The key of that label. Default rollouts.argoproj.io/gatewayapi-canary."`
	InProgressLabelValue   string `json:"inProgressLabelValue" help:"The value of that label. Default in-progress."`

	DisableVerification bool          `json:"disableVerification" help:"Do not wait for the status of the routes."`
	VerificationTimeout time.Duration `json:"verificationTimeout" help:"How long a step waits for a status that does not come, at most 10m. Default 30s, and no limit for a Gateway that has answered before."`
}

type routeConfig struct {
	Name            string `json:"name" help:"The route's name."`
	UseHeaderRoutes bool   `json:"useHeaderRoutes" help:"Whether setHeaderRoute steps apply to it. Default false."`
	RuleName        string `json:"ruleName" help:"The one rule to weight. Default: each that holds both stable and canary."`
}

type labelSelector struct {
	MatchLabels      map[string]string  `json:"matchLabels" help:"Labels that a route must have."`
	MatchExpressions []labelRequirement `json:"matchExpressions" help:"Further conditions on its labels."`
}

type labelRequirement struct {
	Key      string   `json:"key" help:"The label's key."`
	Operator string   `json:"operator" help:"In, NotIn, Exists or DoesNotExist."`
	Values   []string `json:"values" help:"The values for In and NotIn."`
}

// kindConfig holds the config of one kind of route. key is the prefix of its keys, such as httpRoute.
type kindConfig struct {
	kind           *traffic.Kind
	key            string
	name, ruleName string
	routes         []routeConfig
	selector       *labelSelector
}

func (c Config) byKind() []kindConfig {
	return []kindConfig{
		{httpRouteKind, "httpRoute", c.HTTPRoute, c.HTTPRouteRuleName, c.HTTPRoutes, c.HTTPRouteSelector},
		{grpcRouteKind, "grpcRoute", c.GRPCRoute, c.GRPCRouteRuleName, c.GRPCRoutes, c.GRPCRouteSelector},
		{tcpRouteKind, "tcpRoute", c.TCPRoute, c.TCPRouteRuleName, c.TCPRoutes, c.TCPRouteSelector},
		{tlsRouteKind, "tlsRoute", c.TLSRoute, c.TLSRouteRuleName, c.TLSRoutes, c.TLSRouteSelector},
	}
}

// Definition describes the router.
func Definition() traffic.Definition {
	return traffic.Definition{
		Name: routerName, Help: "Route through Gateway API.", Replaces: PluginName,
		Writes: []*traffic.Kind{httpRouteKind, grpcRouteKind, tcpRouteKind, tlsRouteKind},
		Checks: new(router).Checks(), Constructor: traffic.Construct(newRouter),
	}
}

// newRouter returns the router for a config. With an error, the router still has the valid parts of the config, so that
// an abort can go on.
func newRouter(config Config) (traffic.Router, error) {
	r := &router{RouteFinder: managedRules, namespace: config.Namespace}
	if r.namespace != "" && len(validation.IsDNS1123Label(r.namespace)) > 0 {
		cause := fmt.Sprintf("namespace %q is not the name of a namespace", r.namespace)
		return r, traffic.Invalid(cause, "correct it or leave it out")
	}
	var errs []error
	for _, keys := range config.byKind() {
		errs = append(errs, r.addRoutes(keys), r.addSelector(keys))
	}
	if len(r.routes)+len(r.selectors) == 0 && errors.Join(errs...) == nil {
		errs = append(errs, traffic.Invalid("it names no route", "set httpRoute, grpcRoute, tcpRoute or tlsRoute"))
	}
	if !config.DisableInProgressLabel {
		r.label.key = cmp.Or(config.InProgressLabelKey, defaultLabelKey)
		r.label.value = cmp.Or(config.InProgressLabelValue, defaultLabelValue)
	}
	errs = append(errs, r.setVerification(config))
	return r, errors.Join(errs...)
}

func (r *router) addRoutes(keys kindConfig) error {
	var errs []error
	add := func(key string, route routeConfig) {
		_, err := traffic.Names(key, []string{route.Name})
		errs = append(errs, err)
		if err == nil {
			r.routes = append(r.routes, namedRoute{keys.kind, route})
		}
	}
	if keys.name != "" {
		add(keys.key, routeConfig{Name: keys.name, UseHeaderRoutes: true, RuleName: keys.ruleName})
	} else if keys.ruleName != "" && keys.selector == nil {
		errs = append(errs, traffic.Invalid(fmt.Sprintf("%[1]sRuleName is set without %[1]s or %[1]sSelector", keys.key),
			fmt.Sprintf("set one of them, or give each item of %ss a ruleName", keys.key)))
	}
	for _, route := range keys.routes {
		add(keys.key+"s.name", route)
	}
	return errors.Join(errs...)
}

func (r *router) addSelector(keys kindConfig) error {
	if keys.selector == nil {
		return nil
	}
	given := metav1.LabelSelector{MatchLabels: keys.selector.MatchLabels}
	for _, requirement := range keys.selector.MatchExpressions {
		given.MatchExpressions = append(given.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: requirement.Key, Operator: metav1.LabelSelectorOperator(requirement.Operator), Values: requirement.Values,
		})
	}
	parsed, err := metav1.LabelSelectorAsSelector(&given)
	if err != nil {
		return traffic.Invalid(fmt.Sprintf("%sSelector is not a label selector (%v)", keys.key, err), "correct it")
	}
	r.selectors = append(r.selectors, selector{traffic.Selector{Kind: keys.kind, Labels: parsed}, keys.ruleName})
	return nil
}

func (r *router) setVerification(config Config) error {
	if config.VerificationTimeout < 0 || config.VerificationTimeout > maxVerificationTimeout {
		return traffic.Invalid(fmt.Sprintf("verificationTimeout is %s", config.VerificationTimeout),
			fmt.Sprintf("give a time of up to %s", maxVerificationTimeout))
	}
	r.disableVerification, r.verificationTimeout = config.DisableVerification, config.VerificationTimeout
	return nil
}
