package traefik

import (
	"cmp"
	"strings"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/affinity"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// stickyCookie turns on a TraefikService's own cookie for sessionAffinity. That holds a visitor on a Service for as
// long as the Service has weight, so only one weight below the full one can be served. The cookie's name has the
// revision in it, so each update assigns all visitors afresh.
func stickyCookie(in *traffic.Intent, split *affinity.Split, obj traffic.Object) (desired traffic.Desired, err error) {
	switch {
	case split == nil:
		return desired, nil
	case len(in.SplitWeights) > 1:
		return desired, in.Rollout().
			Errorf("with %s, Traefik's cookie would keep visitors on stable from weight %d to %d, "+
				"so the second would not be served",
				traffic.AffinityRoute, in.SplitWeights[0], in.SplitWeights[1]).
			WithHint("use one weight below the full one, or route through an HTTPRoute")
	case len(obj.Others) > 0:
		return desired, obj.
			Errorf("it has one cookie, so %s would also hold the visitors of Rollout %s",
				traffic.AffinityRoute, obj.Others[0].Owner).
			WithHint("give each Rollout its own TraefikService")
	case split.Cookie.Partitioned:
		return desired, in.Rollout().Errorf("Traefik's cookie cannot be partitioned").
			WithHint("remove %s.partitioned, or route through an HTTPRoute", traffic.AffinityRoute)
	}
	given := split.Cookie
	cookie := resource.Object{
		"name": given.Name + "-" + split.Revision, "path": cmp.Or(given.Path, "/"),
		"secure": given.Secure, "httpOnly": given.HTTPOnly == nil || *given.HTTPOnly,
		"maxAge": int64(given.MaxAge / time.Second),
	}
	for key, value := range map[string]string{"domain": given.Domain, "sameSite": strings.ToLower(given.SameSite)} {
		if value != "" {
			cookie[key] = value
		}
	}
	path := []string{"spec", "weighted", "sticky"}
	desired.Want.In(path...).Set(resource.Object{"cookie": cookie}).Restore(resource.Get(obj.Doc, path...))
	desired.Routes = []string{traffic.AffinityRoute}
	return desired, nil
}
