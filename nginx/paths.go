package nginx

import (
	"context"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

func (r *router) Paths(ctx context.Context, in *traffic.Intent, read traffic.Reader) (paths []traffic.Path) {
	restrictions := ingress.Restrictions{
		Prefix: r.prefix,
		Certain: []string{
			"auth-url", "auth-type", "auth-tls-secret", "whitelist-source-range", "allowlist-source-range",
			"denylist-source-range",
		},
		Possible: []string{"configuration-snippet", "server-snippet"},
	}
	divides := func(b ingress.Backend) bool { return b.Service == in.Services.Stable }
	for _, name := range r.stables {
		paths = append(paths, ingress.ListPaths(ctx, read, in.Ref(ingress.Kind, name), restrictions, divides)...)
	}
	return paths
}
