package alb

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// otherMembers returns the other Ingresses of a group, as far as they may be listed.
func (r *router) otherMembers(ctx context.Context, s traffic.Subject) ([]resource.Object, error) {
	params, classErr := classParams(ctx, s, s.Doc)
	group := r.namedGroup(params, s.Doc)
	if group == "" {
		return nil, classErr
	}
	byClass := params["group"] != nil
	all, err := traffic.ListWidely(ctx, s, ingress.Kind, s.Namespace)
	return slices.DeleteFunc(all, func(other resource.Object) bool {
		return traffic.RefOf(ingress.Kind, other) == s.Ref || ingress.ClassName(other) != ingress.ClassName(s.Doc) ||
			!byClass && resource.Annotation(other, r.prefix+"group.name") != group
	}), errors.Join(classErr, err)
}

// precedes reports whether LBC puts the rules of one member of a group before those of another.
func (r *router) precedes(a, b resource.Object) bool {
	order := func(member resource.Object) int {
		n, _ := strconv.Atoi(resource.Annotation(member, r.prefix+"group.order"))
		return n
	}
	return cmp.Or(cmp.Compare(order(a), order(b)),
		cmp.Compare(traffic.RefOf(ingress.Kind, a).Path(), traffic.RefOf(ingress.Kind, b).Path())) < 0
}

// comesFirst reports whether LBC puts one path of an Ingress before another. Within a rule, Exact paths come first, and
// then Prefix paths by length.
func comesFirst(a, b ingress.Path) bool {
	rank := func(path ingress.Path) []int {
		switch path.Type {
		case "Exact":
			return []int{path.Rule, 0, path.Index}
		case "Prefix":
			return []int{path.Rule, 1, -len(path.Path), path.Index}
		}
		return []int{path.Rule, 2, path.Index}
	}
	return slices.Compare(rank(a), rank(b)) < 0
}

// covers reports whether it is certain that a path with no conditions matches every request of another.
func covers(outer, inner ingress.Path) bool {
	if !stringmatch.CoversHost(outer.Host, inner.Host) {
		return false
	}
	switch prefix, glob := strings.CutSuffix(outer.Path, "*"); {
	case outer.Path == "" || outer.Type == inner.Type && outer.Path == inner.Path:
		return true
	case outer.Type == "Prefix":
		return strings.HasPrefix(inner.Path+"/", strings.TrimSuffix(outer.Path, "/")+"/")
	default:
		return glob && strings.HasPrefix(cmp.Or(inner.Path, "/"), prefix)
	}
}

// findShadowedPath finds weighted paths whose requests an earlier path takes. It only warns if another path, or the
// defaultBackend, still reaches the action.
func (p planned) findShadowedPath(ctx context.Context) error {
	members, err := p.router.otherMembers(ctx, p.Subject)
	members = slices.DeleteFunc(members, func(member resource.Object) bool {
		return !p.router.precedes(member, p.Doc) || p.router.listenPorts(member) != p.router.listenPorts(p.Doc)
	})
	var found []error
	certain := ingress.BackendOf(p.Doc["spec"], "defaultBackend") != actionBackend(p.action.name)
	for _, path := range pathsTo(p.Doc, p.action.name) {
		shadow := p.findShadow(path, append(members, p.Doc))
		found, certain = append(found, shadow), certain && shadow != nil
	}
	return errors.Join(err, traffic.WarnUnless(certain, found...))
}

// listenPorts returns a text that is equal for Ingresses with the same listeners. Without the annotation, a certificate
// means HTTPS.
func (r *router) listenPorts(member resource.Object) string {
	return cmp.Or(resource.Annotation(member, r.prefix+"listen-ports"),
		strconv.FormatBool(resource.Annotation(member, r.prefix+"certificate-arn") != ""))
}

// findShadow returns a finding if an earlier path of the members takes all requests of a weighted one. A path whose
// action is missing takes them too, and answers 503.
func (p planned) findShadow(path ingress.Path, members []resource.Object) error {
	for _, member := range members {
		ref := traffic.RefOf(ingress.Kind, member)
		isOurs := ref.Namespace == p.Namespace && slices.Contains(p.router.ingresses, ref.Name)
		for other := range ingress.Paths(member) {
			if !covers(other, path) || ref == p.Ref && !comesFirst(other, path) {
				continue
			}
			isWeighted := isOurs && other.Port == ingress.UseAnnotation &&
				slices.Contains(p.router.actionNames(p.Intent), other.Service)
			if isWeighted || resource.Annotation(member, p.router.key("conditions", other.Service)) != "" {
				continue
			}
			action := resource.Annotation(member, p.router.key("actions", other.Service))
			if _, https := p.router.listeners(p.Doc); https && redirectsToHTTPS(other, action) {
				continue
			}
			return p.Errorf("its path %s gets no request, as the path %s of %s comes first", describePath(path),
				describePath(other), ref).
				WithHint("put the weighted path first, by the order of rules or by group.order")
		}
	}
	return nil
}

// redirectsToHTTPS reports whether an action is a redirect that changes only the protocol and port. The load
// balancer controller leaves it out of the listener on which it would loop.
func redirectsToHTTPS(path ingress.Path, action string) bool {
	parsed, _ := merge.ParseEmbedded(action)
	keeps := func(key string, same ...string) bool {
		value := resource.String(resource.Folded(parsed, "redirectConfig", key))
		return value == "" || slices.Contains(same, value)
	}
	return resource.Folded(parsed, "type") == "redirect" &&
		keeps("host", "#{host}", path.Host) && keeps("path", "/#{path}") && keeps("query", "#{query}")
}
