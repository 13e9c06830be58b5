// Package alb routes through the action annotations of the AWS Load Balancer Controller (LBC) or EKS Auto Mode, and
// reads back from AWS what the load balancer serves.
//
// An action is the JSON in an annotation actions.NAME. A path uses it when its backend has that name and the port
// use-annotation. LBC reconciles the Ingresses of a group together, so one action that it or AWS rejects stops every
// change to that group. Many of the checks are there to prevent that.
package alb

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Config is the alb block of a Rollout's plugin config.
type Config struct {
	Ingress             string            `json:"ingress" help:"The Ingress whose action is weighted."`
	Ingresses           []string          `json:"ingresses" help:"Several Ingresses."`
	AdditionalIngresses []string          `json:"additionalIngresses" help:"More Ingresses beside ingress."`
	ServicePort         string            `json:"servicePort" help:"The Services' port, by number or name. Default: the action's own, or the Service's only port."`
	ServicePorts        map[string]string `json:"servicePorts" help:"A port for each Ingress, by its name, in place of servicePort."`
	RootService         string            `json:"rootService" help:"The name of the action. Default: the stable Service's."`
	Actions             []string          `json:"actions" help:"The actions to weight, in place of rootService."`
	AnnotationPrefix    string            `json:"annotationPrefix" help:"The controller's annotation prefix. Default alb.ingress.kubernetes.io."`
	StickinessConfig    *stickiness       `json:"stickinessConfig" help:"Keeps a client on the target group that it first reached."`
}

type stickiness struct {
	Enabled         bool  `json:"enabled" help:"Turns stickiness on or off."`
	DurationSeconds int64 `json:"durationSeconds" help:"From 1 to 604800."`
}

const maxStickiness = 7 * 24 * 60 * 60

type router struct {
	config    Config
	ingresses []string
	prefix    string      // ends in a slash
	aws       *elb.Client // nil outside the plugin
}

// Definition describes the router. aws may be nil, and then nothing is verified.
func Definition(aws *elb.Client) traffic.Definition {
	return traffic.Definition{
		Name: "alb", Help: "Route through the AWS Load Balancer Controller.",
		BuiltIn: true, Exclusive: "would erase status.alb", Stickiness: stickinessRecipe,
		Writes: []*traffic.Kind{ingress.Kind}, Lists: bindingKinds, Checks: new(router).Checks(),
		Constructor: traffic.Construct(func(config Config) (traffic.Router, error) { return newRouter(config, aws) }),
	}
}

// newRouter returns the router for a config. With an error, the router still covers
// what the config says clearly, so that an abort can go on. aws may be nil.
func newRouter(config Config, aws *elb.Client) (traffic.Router, error) {
	prefix := cmp.Or(strings.TrimSuffix(config.AnnotationPrefix, "/"), "alb.ingress.kubernetes.io")
	named := slices.Concat([]string{config.Ingress}, config.Ingresses, config.AdditionalIngresses)
	ingresses, err := traffic.Names("ingress", named)
	errs := []error{err, traffic.CheckPrefix(prefix)}

	config.ServicePort, err = cleanPort("servicePort", config.ServicePort)
	errs = append(errs, err)
	config.ServicePorts = maps.Clone(config.ServicePorts)
	for _, name := range slices.Sorted(maps.Keys(config.ServicePorts)) {
		config.ServicePorts[name], err = cleanPort("servicePorts."+name, strings.TrimSpace(config.ServicePorts[name]))
		if !slices.Contains(named, name) {
			err = traffic.Invalid(fmt.Sprintf("servicePorts names %q, which is none of its Ingresses", name),
				"correct the name, or add it to ingresses")
		}
		errs = append(errs, err)
	}
	s := config.StickinessConfig
	if s != nil && s.Enabled && (s.DurationSeconds < 1 || s.DurationSeconds > maxStickiness) {
		errs = append(errs, traffic.Invalid(fmt.Sprintf("stickinessConfig.durationSeconds is %d", s.DurationSeconds),
			fmt.Sprintf("give a number from 1 to %d", maxStickiness)))
		config.StickinessConfig = nil
	}
	r := &router{config: config, ingresses: ingresses, prefix: prefix + "/", aws: aws}
	if aws != nil {
		return verifier{r}, errors.Join(errs...)
	}
	return r, errors.Join(errs...)
}

// cleanPort validates a port and writes a number without a sign or leading zeros. With an error, the port is empty.
func cleanPort(key, port string) (string, error) {
	n, err := strconv.Atoi(port)
	switch {
	case err == nil && n >= 0 && n <= 65535:
		return strings.TrimLeft(strconv.Itoa(n), "0"), nil
	case port != "" && (err == nil || len(validation.IsDNS1123Label(port)) > 0):
		return "", traffic.Invalid(fmt.Sprintf("%s %q is no port", key, port),
			"give a number from 1 to 65535, or the port's name")
	}
	return port, nil
}

func (*router) Name() string { return "alb" }

func (*router) NameRemedy() string {
	return "give the action a name of up to 55 letters, digits and dashes, in alb.rootService and in the Ingress's backend"
}

func (r *router) Targets(key types.NamespacedName) []traffic.Target {
	target := func(name string) traffic.Target { return traffic.Target{Ref: r.ref(key.Namespace, name)} }
	return lists.Map(r.ingresses, target)
}

func (*router) ref(namespace, name string) traffic.Ref {
	return traffic.Ref{Kind: ingress.Kind, Namespace: namespace, Name: name}
}

// services returns the two Services to weight. Ping and pong win if both pairs are set, as with the built-in router.
func services(in *traffic.Intent) traffic.Pair {
	if in.PingPong.Complete() {
		return in.PingPong
	}
	return in.Services
}

// actionNames lists the actions that the config asks for, on any Ingress.
func (r *router) actionNames(in *traffic.Intent) []string {
	if len(r.config.Actions) > 0 {
		return r.config.Actions
	}
	return []string{cmp.Or(r.config.RootService, in.Services.Stable)}
}

// key names an annotation: kind is "actions", "conditions" or "transforms".
func (r *router) key(kind, name string) string { return r.prefix + kind + "." + name }

// isOn reads an annotation as LBC reads a boolean.
func (r *router) isOn(object resource.Object, name string) bool {
	on, _ := strconv.ParseBool(resource.Annotation(object, r.prefix+name))
	return on
}
