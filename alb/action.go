package alb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// action is a forward action as an Ingress has it. Its annotation may not exist yet.
type action struct {
	name, key  string
	groups     []targetGroup
	stickiness resource.Object
	// port is the one that the config gives for this Ingress, if any.
	port string
}

// targetGroup is one entry of an action's targetGroups. One that is named by ARN has no service.
type targetGroup struct {
	key, service, port string
	weight             int64
	// weighted is false if the entry has no weight that AWS accepts.
	weighted bool
	// fields are the entry as it is written.
	fields resource.Object
	// absent is true for an entry that the live action lacks.
	absent bool
}

func groupFields(service, port string) resource.Object {
	return resource.Object{"serviceName": service, "servicePort": port}
}

// actions reads those of the config's actions that this Ingress uses.
func (r *router) actions(in *traffic.Intent, ref traffic.Ref, live resource.Object) ([]action, error) {
	names := r.actionNames(in)
	if names[0] == "" || !services(in).Complete() {
		return nil, in.Rollout().Errorf("alb has no Services to weight, or no name for its action").
			WithHint("set stableService and canaryService, or pingPong and alb.rootService")
	}
	var actions []action
	for _, name := range names {
		if !uses(live, name) {
			continue
		}
		action, err := parseAction(name, r.key("actions", name), live)
		if err != nil {
			return nil, ref.Errorf("annotation %s %w", action.key, err).
				WithHint("make it a forward action with forwardConfig.targetGroups, or remove it so that Lanekeeper writes one")
		}
		action.port = cmp.Or(r.config.ServicePorts[ref.Name], r.config.ServicePort)
		actions = append(actions, action)
	}
	if len(actions) == 0 {
		return nil, unusedError(ref, live, names)
	}
	return actions, nil
}

// checkAllUsed fails for an entry of alb.actions that no Ingress uses, which is most likely misspelt.
func (r *router) checkAllUsed(ctx context.Context, in *traffic.Intent, obj traffic.Object, read traffic.Reader) error {
	for _, name := range r.config.Actions {
		if !uses(obj.Doc, name) && !r.usedAnywhere(ctx, in, name, read) {
			return unusedError(obj.Ref, obj.Doc, []string{name})
		}
	}
	return nil
}

func (r *router) usedAnywhere(ctx context.Context, in *traffic.Intent, name string, read traffic.Reader) bool {
	return slices.ContainsFunc(r.Targets(in.NamespacedName), func(target traffic.Target) bool {
		other, err := read.Get(ctx, target.Ref)
		return err != nil || uses(other, name) // That Ingress reports its own error.
	})
}

func backends(live resource.Object) []ingress.Backend {
	all := []ingress.Backend{ingress.BackendOf(live["spec"], "defaultBackend")}
	for path := range ingress.Paths(live) {
		all = append(all, path.Backend)
	}
	return all
}

func actionBackend(name string) ingress.Backend {
	return ingress.Backend{Service: name, Port: ingress.UseAnnotation}
}

func uses(live resource.Object, name string) bool {
	return ingress.BackendOf(live["spec"], "defaultBackend") == actionBackend(name) ||
		ingress.HasPath(live, func(path ingress.Path) bool { return path.Backend == actionBackend(name) })
}

// unusedError says why an Ingress uses none of the named actions.
func unusedError(ref traffic.Ref, live resource.Object, names []string) error {
	for _, backend := range backends(live) {
		if slices.Contains(names, backend.Service) {
			return ref.Errorf("backend %s has port %s, so the load balancer would ignore its weights",
				backend.Service, backend.Port).
				WithHint("give that backend port.name: %s", ingress.UseAnnotation)
		}
	}
	return ref.Errorf("no path or defaultBackend routes to %s", strings.Join(names, " or ")).
		WithHint("add a backend of that name with port.name: %s, or correct alb.rootService or alb.actions",
			ingress.UseAnnotation)
}

// parseAction reads the annotation key. A missing one is an action with no target groups. Any other kind than a
// forward, such as a maintenance page, is an error, so that it is never overwritten. Errors are worded to follow the
// annotation's name.
func parseAction(name, key string, live resource.Object) (action, error) {
	a := action{name: name, key: key}
	text := resource.Annotation(live, key)
	if strings.TrimSpace(text) == "" {
		return a, nil
	}
	value, err := merge.ParseEmbedded(text)
	if err != nil {
		return a, err
	}
	if resource.Map(value) == nil {
		return a, fmt.Errorf("is not a JSON object")
	}
	if kind := resource.Folded(value, "type"); kind != nil && kind != "forward" {
		return a, fmt.Errorf("is a %v action, which has no weights", kind)
	}
	if resource.Folded(value, "targetGroupARN") != nil || resource.Folded(value, "targetGroupName") != nil {
		return a, fmt.Errorf("forwards to one target group that is not this Rollout's")
	}
	a.stickiness = resource.Map(resource.Folded(value, "forwardConfig", "targetGroupStickinessConfig"))
	items := resource.List(resource.Folded(value, "forwardConfig", "targetGroups"))
	for i, key := range ingress.TargetGroups.Identities(items) {
		g := targetGroup{key: key, fields: resource.Map(items[i])}
		g.weight, g.weighted = resource.Folded(items[i], "weight").(int64)
		if g.weight < 0 || g.weight > maxWeight {
			g.weight, g.weighted = min(max(g.weight, 0), maxWeight), false
		}
		g.service = resource.String(resource.Folded(items[i], "serviceName"))
		if port := resource.Folded(items[i], "servicePort"); port != nil {
			g.port = fmt.Sprint(port)
		}
		a.groups = append(a.groups, g)
	}
	return a, nil
}

// find returns the action's entry for a Service: the one whose port onPort accepts, or else its first.
func (a action) find(service string, onPort func(port string) bool) (targetGroup, bool) {
	if g, ok := lists.Find(a.groups, func(g targetGroup) bool { return g.service == service && onPort(g.port) }); ok {
		return g, true
	}
	return lists.Find(a.groups, func(g targetGroup) bool { return g.service == service })
}

// groupFor returns the action's entry for a Service, and prefers the one on the configured port.
func (a action) groupFor(service string) (targetGroup, bool) {
	return a.find(service, func(port string) bool { return port == a.port })
}
