package alb

import (
	"context"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func (r *router) Paths(ctx context.Context, in *traffic.Intent, read traffic.Reader) (paths []traffic.Path) {
	restrictions := ingress.Restrictions{
		Prefix: r.prefix, Certain: []string{"auth-type", "inbound-cidrs", "security-group-prefix-lists", "jwt-validation"},
		Possible: []string{"security-groups", "mutual-authentication", "wafv2-acl-arn"},
	}
	actions := r.actionNames(in)
	divides := func(b ingress.Backend) bool {
		return b.Port == ingress.UseAnnotation && slices.Contains(actions, b.Service)
	}
	for _, name := range r.ingresses {
		paths = append(paths, ingress.ListPaths(ctx, read, in.Ref(ingress.Kind, name), restrictions, divides)...)
	}
	return paths
}
