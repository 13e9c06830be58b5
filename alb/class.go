package alb

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// classParamsKinds are the IngressClassParams of LBC and of EKS Auto Mode, by API group.
var classParamsKinds = map[string]*traffic.Kind{
	"elbv2.k8s.aws": {
		Name: "IngressClassParams", APIVersion: "elbv2.k8s.aws/v1beta1", Resource: "ingressclassparams", Optional: true,
	},
	"eks.amazonaws.com": {
		Name: "IngressClassParams", APIVersion: "eks.amazonaws.com/v1", Resource: "ingressclassparams", Optional: true,
	},
}

// classParams returns the spec of the IngressClassParams, which override an Ingress's annotations.
// It is nil if there are none.
func classParams(ctx context.Context, read traffic.Reader, live resource.Object) (resource.Object, error) {
	if resource.Annotation(live, ingress.ClassAnnotation) != "" { // The controller then looks at no IngressClass.
		return nil, nil
	}
	class, err := ingress.Class(ctx, read, live)
	parameters := resource.Map(class, "spec", "parameters")
	kind := classParamsKinds[resource.String(parameters, "apiGroup")]
	if kind == nil {
		return nil, err
	}
	params, err := read.Get(ctx, traffic.Ref{Kind: kind, Name: resource.String(parameters, "name")})
	return resource.Map(params, "spec"), err
}

// namedGroup is the group that an Ingress's class or annotation names, or empty.
func (r *router) namedGroup(params, live resource.Object) string {
	return cmp.Or(resource.String(params, "group", "name"), resource.Annotation(live, r.prefix+"group.name"))
}

// groupOf is namedGroup, but falls back on the TargetGroupBindings, which show the group of a class that may not be
// read.
func (r *router) groupOf(ctx context.Context, read traffic.Reader, in *traffic.Intent, obj traffic.Object) string {
	params, _ := classParams(ctx, read, obj.Doc) // The checks report the error.
	if group := r.namedGroup(params, obj.Doc); group != "" {
		return group
	}
	return stackOf(bindingOf(ctx, read, obj.Ref, services(in).Stable), "stack")
}

// listeners counts the listeners of an Ingress that get its rules, and says whether one may be HTTPS.
func (r *router) listeners(live resource.Object) (count int, https bool) {
	var ports []map[string]int
	if json.Unmarshal([]byte(resource.Annotation(live, r.prefix+"listen-ports")), &ports) != nil {
		return 1, true
	}
	redirects := resource.Annotation(live, r.prefix+"ssl-redirect") != ""
	for _, port := range ports {
		for protocol := range port {
			https = https || protocol == "HTTPS"
			if protocol == "HTTPS" || !redirects {
				count++
			}
		}
	}
	return count, https
}
