// Package ingress describes the Ingress resource for the ALB and NGINX routers.
package ingress

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Kind is the Ingress resource.
var Kind = &traffic.Kind{
	Name: "Ingress", APIVersion: "networking.k8s.io/v1", Resource: "ingresses",
	Fields: merge.Fields(map[string]*merge.Shape{
		"annotations":     {Field: annotationShape},
		"ownerReferences": {Identity: OwnerIdentity},
	}).At("metadata"),
	Routes: RuleList.At("spec", "rules"), ListedAnnotation: listedAnnotation,
}

var actionWeight = regexp.MustCompile(`"[Ww]eight"\s*:\s*\d+`)

// listedAnnotation keeps the annotations that say who serves an Ingress, which requests it takes, and where it sends
// them. It zeroes the weights of ALB actions, or each step of one Rollout would wake all that watch the list.
func listedAnnotation(key, value string) (string, bool) {
	_, name, _ := strings.Cut(key, "/")
	if strings.HasPrefix(name, "actions.") {
		return actionWeight.ReplaceAllString(value, `"weight":0`), true
	}
	return value, strings.HasPrefix(name, "conditions.") || slices.Contains([]string{
		"ingress.class", "canary", "use-regex", "rewrite-target", "router.priority", "router.entrypoints",
		"group.name", "group.order", "listen-ports", "ssl-redirect", "certificate-arn",
	}, name)
}

// RuleList is the shape of spec.rules. A rule with no host is identified by the Service of its last path, which stays
// last when header routes are added.
var RuleList = &merge.Shape{Item: PathList.At("http", "paths"), Identity: func(rule any) string {
	host, paths := resource.String(rule, "host"), resource.List(rule, "http", "paths")
	if host == "" && len(paths) > 0 {
		return "any host to " + BackendOf(paths[len(paths)-1], "backend").Service
	}
	return host
}}

// PathList is the shape of a rule's paths.
var PathList = &merge.Shape{Identity: func(path any) string {
	service := BackendOf(path, "backend").Service
	return resource.String(path, "pathType") + " " + resource.String(path, "path") + " to " + service
}}

// UseAnnotation is the port name that makes a backend mean an ALB action.
const UseAnnotation = "use-annotation"

// TargetGroups is the list of destinations in an ALB action.
var TargetGroups = &merge.Shape{Claim: targetGroupClaim, Identity: func(group any) string {
	for _, key := range []string{"targetGroupARN", "targetGroupName"} {
		if name, ok := resource.Folded(group, key).(string); ok {
			return name
		}
	}
	return fmt.Sprintf("%v:%v", resource.Folded(group, "serviceName"), resource.Folded(group, "servicePort"))
}}

// ActionClaim returns the claim for a Service in an ALB action, on any port.
func ActionClaim(action, service string) string { return action + "/" + service }

// targetGroupClaim returns the claim for a target group. path begins with metadata, annotations and the action's key.
func targetGroupClaim(path []string, identity string) string {
	_, action, _ := strings.Cut(path[2], "/actions.")
	service, _, _ := strings.Cut(identity, ":")
	return ActionClaim(action, service)
}

var action = &merge.Shape{Embedded: TargetGroups.At("forwardConfig", "targetGroups")}

func annotationShape(key string) *merge.Shape {
	if strings.Contains(key, "/actions.") {
		return action
	}
	return nil
}

// OwnerIdentity identifies an owner reference by kind and name. It leaves out the UID, which a restore changes.
func OwnerIdentity(owner any) string {
	return resource.String(owner, "kind") + "/" + resource.String(owner, "name")
}

// Backend is where an Ingress sends requests. Port is a name or a number.
type Backend struct{ Service, Port string }

// BackendOf reads the backend under key: "backend" of a path, "defaultBackend" of a spec.
func BackendOf(parent any, key string) Backend {
	service := resource.Get(parent, key, "service")
	port := resource.String(service, "port", "name")
	if number := resource.Int(service, "port", "number"); number != 0 {
		port = strconv.FormatInt(number, 10)
	}
	return Backend{Service: resource.String(service, "name"), Port: port}
}

// Path is one path of one rule.
type Path struct {
	Backend
	Host, Path, Type string
	Doc              resource.Object
	// Rule is the index of its rule, and Index its own in that rule.
	Rule, Index int
}

// Paths gives every path of an Ingress, in order.
func Paths(ingress resource.Object) iter.Seq[Path] {
	return func(yield func(Path) bool) {
		for i, rule := range resource.List(ingress, "spec", "rules") {
			host := resource.String(rule, "host")
			for j, path := range readPaths.Map(resource.List(rule, "http", "paths"), readPath) {
				path.Host, path.Rule, path.Index = host, i, j
				if !yield(path) {
					return
				}
			}
		}
	}
}

var readPaths resource.Memo[Path]

func readPath(item any) Path {
	return Path{
		Backend: BackendOf(item, "backend"), Doc: resource.Map(item),
		Path: resource.String(item, "path"), Type: resource.String(item, "pathType"),
	}
}

// HasPath reports whether fits accepts some path of an Ingress.
func HasPath(ingress resource.Object, fits func(Path) bool) bool {
	for path := range Paths(ingress) {
		if fits(path) {
			return true
		}
	}
	return false
}

// Siblings returns the merge path of the list that holds p, and the identities of that list's items.
func (p Path) Siblings(ingress resource.Object) (list, keys []string) {
	rules := resource.List(ingress, "spec", "rules")
	return PathsOf(RuleList.Identities(rules)[p.Rule]), PathList.Identities(resource.List(rules[p.Rule], "http", "paths"))
}

// PathsOf returns the merge path of http.paths in the rule with this identity.
func PathsOf(rule string) []string { return []string{"spec", "rules", rule, "http", "paths"} }

// WithService returns a path that sends its requests to another Service, on the same port.
func WithService(path any, service string) resource.Object {
	return resource.With(resource.Map(path), service, "backend", "service", "name")
}
