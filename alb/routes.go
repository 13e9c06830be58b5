package alb

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/elb"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// maxName is what "conditions." leaves of an annotation's 63 characters.
const maxName = 52

var (
	annotationsPath = []string{"metadata", "annotations"}
	routeKinds      = []string{"actions", "conditions", "transforms"}
	notInName       = regexp.MustCompile(`^[^a-z]+|[^a-z0-9-]`)
)

func (*router) Refuses(in *traffic.Intent) map[string]string {
	mirrors := lists.Filter(in.Routes, func(route traffic.ManagedRoute) bool { return len(route.Mirror) > 0 })
	return traffic.Refuse(mirrors, "a load balancer cannot mirror")
}

// Routes gives each path of the action a copy that also requires the header and forwards to the canary. LBC sorts paths
// by type and length and keeps ties in order, so a copy right before its path wins over that path and no other.
func (r *router) Routes(
	ctx context.Context, in *traffic.Intent, routes []traffic.ManagedRoute, obj traffic.Object, read traffic.Reader,
) (traffic.Desired, error) {
	w := headerPlanner{router: r, in: in, obj: obj, read: read}
	if len(routes) == 0 {
		w.dropUnrecorded()
		return w.Desired, nil
	}
	actions, err := r.actions(in, obj.Ref, obj.Doc)
	if err != nil {
		return w.Desired, err
	}
	for _, route := range routes {
		if len(route.Headers) == 0 {
			continue
		}
		headers, err := headerConditions(route.Headers)
		if err != nil {
			return w.Desired, in.Rollout().Errorf("AWS would refuse %s: %w", route.Step(), err).WithHint("correct the step")
		}
		for _, a := range actions {
			claimAction(&w.Desired, in, a.name)
			if err := errors.Join(w.copyPaths(route, a, headers), w.addDefaultRule(ctx, route, a, headers)); err != nil {
				return w.Desired, err
			}
		}
		w.Routes = append(w.Routes, route.Name)
	}
	return w.Desired, nil
}

// headerPlanner plans one Ingress's header routes. A weighted.RouteList does not fit them, as its rules are whole items
// of one list. Here one is a path under each of several hosts, and up to three annotations.
type headerPlanner struct {
	traffic.Desired
	router *router
	in     *traffic.Intent
	obj    traffic.Object
	read   traffic.Reader
	names  []string
}

// pathsTo lists the paths that use an action.
func pathsTo(live resource.Object, action string) []ingress.Path {
	var paths []ingress.Path
	for path := range ingress.Paths(live) {
		if path.Backend == actionBackend(action) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (w *headerPlanner) copyPaths(route traffic.ManagedRoute, a action, headers []elb.Condition) error {
	paths := pathsTo(w.obj.Doc, a.name)
	if len(paths) == 0 {
		return nil
	}
	if _, err := w.router.conditions(w.obj.Ref, w.obj.Doc, a.name); err != nil {
		return err
	}
	name := w.backendName(route, a.name)
	for _, path := range paths {
		derived := ingress.WithService(path.Doc, name)
		list, keys := path.Siblings(w.obj.Doc)
		anchor := w.obj.Anchor(list, keys, path.Index)
		w.Want.In(list...).In(ingress.PathList.Identity(derived)).Set(derived).Own().Before(anchor)
	}
	// The base's conditions are copied as JSON, since they may be newer than this code.
	base, _ := merge.ParseEmbedded(resource.Annotation(w.obj.Doc, w.router.key("conditions", a.name)))
	w.annotate(name, a, resource.List(base), headers)
	if transforms := resource.Annotation(w.obj.Doc, w.router.key("transforms", a.name)); transforms != "" {
		w.setAnnotation("transforms", name, transforms)
	}
	return nil
}

// addDefaultRule covers a defaultBackend with a last rule, since that backend gets what no rule takes. In an Ingress
// group the rule would take later members' requests, so there it is a warning, or an error if no path has the action.
func (w *headerPlanner) addDefaultRule(
	ctx context.Context, route traffic.ManagedRoute, a action, headers []elb.Condition,
) error {
	if ingress.BackendOf(w.obj.Doc["spec"], "defaultBackend") != actionBackend(a.name) {
		return nil
	}
	if group := w.router.groupOf(ctx, w.read, w.in, w.obj); group != "" {
		err := w.obj.Errorf("%s cannot cover its defaultBackend, "+
			"as that rule would take requests from later members of group %s", route.Step(), group).
			WithHint("route to %s by a path", a.name)
		if len(pathsTo(w.obj.Doc, a.name)) == 0 {
			return err
		}
		w.Warnings = append(w.Warnings, err)
		return nil
	}
	name := w.backendName(route, a.name+" by default")
	service := resource.Object{"name": name, "port": resource.Object{"name": ingress.UseAnnotation}}
	path := resource.Object{"pathType": "ImplementationSpecific", "backend": resource.Object{"service": service}}
	rule := ingress.RuleList.Identity(resource.Object{"http": resource.Object{"paths": []any{path}}})
	w.Want.In(ingress.PathsOf(rule)...).In(ingress.PathList.Identity(path)).Set(path).Own()
	w.annotate(name, a, nil, headers)
	return nil
}

// annotate writes the action and the conditions of a header rule's backend.
func (w *headerPlanner) annotate(name string, a action, conditions []any, headers []elb.Condition) {
	canary, _ := a.groupFor(services(w.in).Canary)
	group := resource.Object{"serviceName": canary.service, "servicePort": canary.port, "weight": 100}
	forward := resource.Object{"targetGroups": []any{group}}
	if a.stickiness != nil {
		forward["targetGroupStickinessConfig"] = a.stickiness
	}
	for _, header := range headers {
		conditions = append(conditions, header)
	}
	w.setAnnotation("actions", name, resource.Text(resource.Object{"type": "forward", "forwardConfig": forward}))
	w.setAnnotation("conditions", name, resource.Text(conditions))
}

func (w *headerPlanner) setAnnotation(kind, name, value string) {
	w.Want.In(annotationsPath...).In(w.router.key(kind, name)).Set(value).Own()
}

// backendName names a header rule's backend after its route, with a suffix if that name is invalid or taken.
func (w *headerPlanner) backendName(route traffic.ManagedRoute, base string) string {
	name := route.Name
	taken := slices.Contains(w.names, name) ||
		slices.ContainsFunc(backends(w.obj.Doc), func(b ingress.Backend) bool { return b.Service == name }) ||
		slices.ContainsFunc(routeKinds, func(kind string) bool {
			return resource.Annotation(w.obj.Doc, w.router.key(kind, name)) != ""
		})
	if taken || len(name) > maxName || len(validation.IsDNS1035Label(name)) > 0 {
		name = w.suffixedName(route.Name, base)
	}
	w.names = append(w.names, name)
	return name
}

func (w *headerPlanner) suffixedName(route, base string) string {
	suffix := "-" + resource.Digest([]string{w.in.Name, route, base})
	stem := cmp.Or(notInName.ReplaceAllString(strings.ToLower(route), ""), "route")
	return stem[:min(len(stem), maxName-len(suffix))] + suffix
}

// namesOf lists the backend names that a header route may have.
func (w *headerPlanner) namesOf(route string) []string {
	names := []string{route}
	for _, base := range w.router.actionNames(w.in) {
		names = append(names, w.suffixedName(route, base), w.suffixedName(route, base+" by default"))
	}
	return names
}

func (r *router) HasRoute(in *traffic.Intent, obj traffic.Object, route string) bool {
	w := headerPlanner{router: r, in: in, obj: obj}
	return slices.ContainsFunc(w.namesOf(route), func(name string) bool {
		key := r.key("actions", name)
		recorded := obj.Entry.Routes.In(annotationsPath...).Owns(key)
		return recorded && resource.Annotation(obj.Doc, key) != "" && uses(obj.Doc, name)
	})
}

// dropUnrecorded removes header rules that the record lacks, such as those of the built-in router.
func (w *headerPlanner) dropUnrecorded() {
	bases := w.router.actionNames(w.in)
	for _, route := range w.in.ManagedRoutes {
		for _, name := range w.namesOf(route) {
			if slices.Contains(bases, name) || !w.isUnrecorded(name) {
				continue
			}
			w.Routes = append(w.Routes, route)
			for _, base := range bases {
				claimAction(&w.Desired, w.in, base)
			}
			for _, kind := range routeKinds {
				w.Want.In(annotationsPath...).In(w.router.key(kind, name)).Drop()
			}
			for _, path := range pathsTo(w.obj.Doc, name) {
				list, keys := path.Siblings(w.obj.Doc)
				w.Want.In(list...).In(keys[path.Index]).Drop()
			}
		}
	}
}

// isUnrecorded reports whether a backend with a managed route's name is a header rule of this Rollout: it forwards to
// the canary alone, or has no action and so answers 503.
func (w *headerPlanner) isUnrecorded(name string) bool {
	key, pair := w.router.key("actions", name), services(w.in)
	if _, theirs := w.obj.OtherOwner(annotationsPath, key); theirs {
		return false
	}
	if resource.Annotation(w.obj.Doc, key) == "" {
		return uses(w.obj.Doc, name)
	}
	a, err := parseAction(name, key, w.obj.Doc)
	if err != nil || len(a.groups) != 1 {
		return false
	}
	// Ping and pong swap roles at promotion.
	return a.groups[0].service == pair.Canary || pair == w.in.PingPong && a.groups[0].service == pair.Stable
}
