package nginx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// findTakenPath finds a more specific path that would lose requests to the canary's header or cookie rule. Traefik
// tries the longest rule first, and makes the canary's by adding the header or cookie to that of the stable path.
func (r *router) findTakenPath(ctx context.Context, s traffic.Subject) error {
	serving := r.proxyOf(ctx, s)
	if !serving.RanksByLength.Is {
		return nil
	}
	all, err := traffic.ListWidely(ctx, s, ingress.Kind, s.Namespace)
	all = lists.Filter(all, func(other resource.Object) bool {
		return ingress.ClassName(other) == ingress.ClassName(s.Doc) && !r.isOn(other, "canary")
	})
	for base := range ingress.Paths(s.Next) {
		sibling := r.takenPath(s, base, all)
		if sibling == "" {
			continue
		}
		finding := s.Errorf("on %s, its header or cookie rule for %s would also take requests from %s",
			serving.Name, base.Host+base.Path, sibling).
			WithHint("use weights alone, give that path another host, or route through an IngressRoute or HTTPRoute")
		if !s.HasRoutes() {
			return finding
		}
		return errors.Join(lists.Map(s.Routes, func(route traffic.ManagedRoute) error {
			return &traffic.RouteError{Route: route.Name, Err: finding}
		})...)
	}
	return err
}

// takenPath describes a path of the Ingresses that wins over base but not over its canary rule, or returns "".
func (r *router) takenPath(s traffic.Subject, base ingress.Path, all []resource.Object) string {
	regexHosts := r.regexHosts(all)
	length := func(path ingress.Path) int { return len(traefikRule(path, regexHosts[path.Host])) }
	canaryLength := length(base) + len("() && ()") + len(r.traefikCondition(s.Next))
	for _, other := range all {
		ref := traffic.RefOf(ingress.Kind, other)
		isStable := ref.Namespace == s.Namespace && slices.Contains(r.stables, ref.Name)
		for path := range ingress.Paths(other) {
			hasOwnCanary := isStable && path.Service == s.Intent.Services.Stable
			isOvertaken := length(base) < length(path) && length(path) <= canaryLength
			if !hasOwnCanary && isOvertaken && covers(base, path, regexHosts[base.Host]) {
				return fmt.Sprintf("the path %s of %s", path.Host+path.Path, ref)
			}
		}
	}
	return ""
}

// regexHosts returns the hosts whose paths are all regexes, because one of their Ingresses asks for that.
func (r *router) regexHosts(all []resource.Object) map[string]bool {
	hosts := map[string]bool{}
	for _, doc := range all {
		if r.isOn(doc, "use-regex") || resource.Annotation(doc, r.prefix+"rewrite-target") != "" {
			for path := range ingress.Paths(doc) {
				hosts[path.Host] = true
			}
		}
	}
	return hosts
}

// covers reports whether inner lies below outer. Of a regex, only the plain text at its start is compared.
func covers(outer, inner ingress.Path, isRegex bool) bool {
	switch {
	case !stringmatch.CoversHost(outer.Host, inner.Host):
		return false
	case outer.Type == "Exact":
		return inner.Path == outer.Path
	case isRegex:
		return strings.HasPrefix(inner.Path, outer.Path[:strings.IndexAny(outer.Path+"$", `.*+?([\$`)])
	}
	return strings.HasPrefix(inner.Path+"/", strings.TrimSuffix(outer.Path, "/")+"/")
}

// traefikRule returns the rule that Traefik's ingress-nginx provider makes of a path.
func traefikRule(path ingress.Path, isRegex bool) string {
	var parts []string
	if path.Host != "" {
		parts = append(parts, fmt.Sprintf("Host(%q)", path.Host))
	}
	switch prefix := strings.TrimSuffix(path.Path, "/"); {
	case path.Path == "":
	case path.Type == "Exact":
		parts = append(parts, fmt.Sprintf("Path(%q)", path.Path))
	case isRegex:
		parts = append(parts, fmt.Sprintf("PathRegexp(%q)", "(?i)^"+path.Path))
	case prefix == "":
		parts = append(parts, `PathPrefix("/")`)
	default:
		parts = append(parts, fmt.Sprintf("(Path(%q) || PathPrefix(%q))", prefix, prefix+"/"))
	}
	return strings.Join(parts, " && ")
}

// traefikCondition returns what that provider adds to a rule for a canary Ingress's header and cookie.
func (r *router) traefikCondition(canary resource.Object) string {
	get := func(name string) string { return annotationOf(canary, r.prefix+name) }
	var parts []string
	if get(byHeaderValue) == "" && get(byHeaderPattern) != "" {
		parts = append(parts, fmt.Sprintf("HeaderRegexp(%q, %q)", get(byHeader), get(byHeaderPattern)))
	} else if get(byHeader) != "" {
		parts = append(parts, fmt.Sprintf("Header(%q, %q)", get(byHeader), cmp.Or(get(byHeaderValue), "always")))
	}
	if get(byCookie) != "" {
		parts = append(parts, fmt.Sprintf(`HeaderRegexp("Cookie", %q)`, `(^|;\s*)`+get(byCookie)+"=always(;|$)"))
	}
	return strings.Join(parts, " || ")
}
