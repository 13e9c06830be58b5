// Package nginx routes through a canary Ingress, in the annotation dialect of
// ingress-nginx that Traefik also reads. The stable Ingress is never written.
package nginx

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/record"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Config is the nginx block of a Rollout's plugin config.
type Config struct {
	StableIngress                string            `json:"stableIngress" help:"The Ingress that routes to the stable Service."`
	StableIngresses              []string          `json:"stableIngresses" help:"Several such Ingresses."`
	AnnotationPrefix             string            `json:"annotationPrefix" help:"The controller's annotation prefix. Default nginx.ingress.kubernetes.io."`
	AdditionalIngressAnnotations map[string]string `json:"additionalIngressAnnotations" help:"Annotations for the canary Ingress. A key gets the prefix unless it has it."`
	CanaryIngressAnnotations     map[string]string `json:"canaryIngressAnnotations" help:"Annotations for the canary Ingress, with their keys as written."`
}

const defaultPrefix = "nginx.ingress.kubernetes.io"

type router struct {
	stables     []string
	prefix      string // ends in a slash
	annotations map[string]string
}

// Definition describes the router.
func Definition() traffic.Definition {
	return traffic.Definition{
		Name: "nginx", Help: "Route through an NGINX canary Ingress.", BuiltIn: true, Stickiness: stickinessRecipe,
		Writes: []*traffic.Kind{ingress.Kind}, Checks: new(router).Checks(), Constructor: traffic.Construct(newRouter),
	}
}

// newRouter returns the router for a config. With an error, the router still covers
// what the config says clearly, so that an abort can go on.
func newRouter(config Config) (traffic.Router, error) {
	prefix := cmp.Or(strings.TrimSuffix(config.AnnotationPrefix, "/"), defaultPrefix)
	r := &router{prefix: prefix + "/", annotations: map[string]string{}}
	for _, key := range slices.Sorted(maps.Keys(config.AdditionalIngressAnnotations)) {
		value := config.AdditionalIngressAnnotations[key]
		if !strings.HasPrefix(key, prefix) {
			key = r.prefix + key
		}
		r.annotations[key] = value
	}
	maps.Copy(r.annotations, config.CanaryIngressAnnotations)

	var errs []error
	if _, given := r.annotations[record.Annotation]; given {
		delete(r.annotations, record.Annotation)
		errs = append(errs, traffic.Invalid(record.Annotation+" cannot be an annotation of the canary Ingress",
			"remove it, since Lanekeeper keeps its record there"))
	}
	var err error
	r.stables, err = traffic.Names("stableIngress", append([]string{config.StableIngress}, config.StableIngresses...))
	return r, errors.Join(append(errs, err, traffic.CheckPrefix(prefix))...)
}

func (*router) Name() string { return "nginx" }

func (*router) NameRemedy() string {
	return "correct the key in additionalIngressAnnotations; " +
		"one with a prefix of its own belongs in canaryIngressAnnotations"
}

func (r *router) Targets(key types.NamespacedName) []traffic.Target {
	return lists.Map(r.stables, func(stable string) traffic.Target {
		ref := traffic.Ref{Kind: ingress.Kind, Namespace: key.Namespace, Name: canaryName(key.Name, stable)}
		return traffic.Target{Ref: ref, Creates: true}
	})
}

// canaryName returns the name that the built-in router gives a canary Ingress. It must be the same, because an older
// canary under another name would override the weight.
func canaryName(rollout, stable string) string {
	const suffix = "-canary"
	name := rollout + "-" + stable
	return name[:min(len(name), validation.DNS1123SubdomainMaxLength-len(suffix))] + suffix
}

// stableOf returns the stable Ingress of one of the router's canary Ingresses.
func (r *router) stableOf(in *traffic.Intent, canary string) traffic.Ref {
	i := slices.IndexFunc(r.stables, func(stable string) bool { return canaryName(in.Name, stable) == canary })
	return in.Ref(ingress.Kind, r.stables[i])
}

// isOn reads an annotation as the controllers read a boolean.
func (r *router) isOn(doc resource.Object, name string) bool {
	on, _ := strconv.ParseBool(resource.Annotation(doc, r.prefix+name))
	return on
}
