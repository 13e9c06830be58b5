package gateway

import (
	"cmp"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/proxy"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// parent is a parentRef with the API server's defaults.
type parent struct {
	group, kind, namespace, name, section string
	port                                  int64
}

func parseParent(ref any, routeNamespace string) parent {
	p := parent{
		group: group, kind: cmp.Or(resource.String(ref, "kind"), "Gateway"),
		namespace: cmp.Or(resource.String(ref, "namespace"), routeNamespace), name: resource.String(ref, "name"),
		section: resource.String(ref, "sectionName"), port: resource.Int(ref, "port"),
	}
	if given, ok := resource.Get(ref, "group").(string); ok {
		p.group = given
	}
	if p.isMesh() {
		p.group = "" // Linkerd spells it core.
	}
	return p
}

func parentsOf(route resource.Object) []parent {
	refs, namespace := resource.List(route, "spec", "parentRefs"), resource.String(route, "metadata", "namespace")
	return lists.Map(refs, func(ref any) parent { return parseParent(ref, namespace) })
}

func (p parent) isMesh() bool { return p.kind == "Service" }

// isSame reports whether two references name one object.
func (p parent) isSame(other parent) bool {
	return p.group == other.group && p.kind == other.kind && p.namespace == other.namespace && p.name == other.name
}

// overlaps reports whether two references can mean the same listener.
func (p parent) overlaps(other parent) bool {
	return p.isSame(other) && (p.section == other.section || p.section == "" || other.section == "") &&
		(p.port == other.port || p.port == 0 || other.port == 0)
}

func (p parent) String() string {
	name := p.kind + " " + p.namespace + "/" + p.name
	if p.section != "" {
		name += " (listener " + p.section + ")"
	}
	return name
}

// parentStatus is what one controller says of a route under one parent.
type parentStatus struct {
	parent     parent
	controller string
	conditions map[string]condition
}

// condition is one condition of a status. generation is 0 if it has no observedGeneration.
type condition struct {
	status, reason, message string
	generation              int64
}

// statusesOf returns the status of each parent, without stale ones for parents that the route no longer has.
func statusesOf(route resource.Object) []parentStatus {
	var statuses []parentStatus
	parents := parentsOf(route)
	for _, item := range resource.List(route, "status", "parents") {
		status := parentStatus{
			parent:     parseParent(resource.Get(item, "parentRef"), resource.String(route, "metadata", "namespace")),
			controller: resource.String(item, "controllerName"), conditions: map[string]condition{},
		}
		for _, c := range resource.List(item, "conditions") {
			status.conditions[resource.String(c, "type")] = condition{
				status: resource.String(c, "status"), generation: resource.Int(c, "observedGeneration"),
				reason: resource.String(c, "reason"), message: resource.String(c, "message"),
			}
		}
		if len(parents) == 0 || slices.ContainsFunc(parents, status.parent.overlaps) {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

// controllersOf returns the controllers that a route's status names.
func controllersOf(route resource.Object) []string {
	return lists.Map(statusesOf(route), func(status parentStatus) string { return status.controller })
}

// rejection returns an error for the first condition that refuses the route, or nil.
func (s parentStatus) rejection(route traffic.Ref, generation int64) error {
	refusing := proxy.ForGateway(s.controller).Status.Is.Refusing
	for _, name := range append([]string{"Accepted", "ResolvedRefs"}, refusing...) {
		if err := s.refusal(route, generation, name, "False"); err != nil {
			return err
		}
	}
	return s.refusal(route, generation, "PartiallyInvalid", "True")
}

// refusal returns an error if a condition has the status refusing, at this generation or at an unknown one.
func (s parentStatus) refusal(route traffic.Ref, generation int64, name, refusing string) error {
	c := s.conditions[name]
	if c.status != refusing || c.generation != 0 && c.generation < generation {
		return nil
	}
	remedy := "correct the route or the " + s.parent.kind + ", or abort the update"
	if c.reason == "RefNotPermitted" {
		remedy = "add a ReferenceGrant for this " + route.Kind.Name + " to the backend's namespace"
	}
	return route.Errorf("%s reports %s=%s, %.80s: %.300q", s.parent, name, c.status, c.reason, c.message).
		WithHint("%s", remedy)
}
