// Package policy finds the Gateway API policies of a route or of one of its rules, and Istio's EnvoyFilters that patch
// a route by name. Each Gateway has its own kinds of policy, so those are discovered.
package policy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Kinds is a pseudo-kind whose list has at least one item for each kind of policy that can name a section. An item has
// the apiVersion and the kind. From a cluster it also has the resource, and local, which is true if such a policy can
// name sections only in its own namespace.
var Kinds = &traffic.Kind{Name: "Policy", Unwatched: true, Grant: "grant the role system:discovery"}

// TargetKeys are the keys of a spec under which a policy has one target or several.
var TargetKeys = []string{"targetRef", "targetRefs", "targetSelectors"}

// IsKind reports whether the name of a kind is that of a policy which may be attached to a route.
// Gateway API's own BackendTLSPolicy is for Services.
func IsKind(name string) bool { return strings.HasSuffix(name, "Policy") && name != "BackendTLSPolicy" }

// Is reports whether an object is a policy that a check may need.
func Is(object resource.Object) bool {
	kind := resource.String(object, "kind")
	return kind == authorizationKind.Name || IsKind(kind) && len(targetsOf(resource.Map(object, "spec"))) > 0
}

func targetsOf(spec resource.Object) (targets []any) {
	for _, key := range TargetKeys {
		targets = append(append(targets, spec[key]), resource.List(spec, key)...)
	}
	return slices.DeleteFunc(targets, func(target any) bool { return resource.Map(target) == nil })
}

// Policy is one policy with its targets.
type Policy struct {
	traffic.Ref
	Targets []any
}

// CountsRules reports whether a kind names rules by position. Kuadrant's do: rule-2 is the second rule, named or not.
func CountsRules(kind *traffic.Kind) bool { return strings.HasPrefix(kind.APIVersion, "kuadrant.io/") }

// List returns the policies that can name a rule in a namespace. With an error, the list may be incomplete. Unless the
// rule is named, it reads only the kinds that name rules by position.
func List(ctx context.Context, read traffic.Reader, namespace string, named bool) (policies []Policy, unread error) {
	items, err := traffic.List(ctx, read, Kinds, "")
	if named || errors.Is(err, traffic.ErrTransient) { // A server that is too old to list its kinds has no Kuadrant.
		unread = err
	}
	seen := map[*traffic.Kind]bool{}
	for _, item := range items {
		kind := kindOf(item)
		if seen[kind] || !named && !CountsRules(kind) {
			continue
		}
		seen[kind] = true
		objects, err := traffic.List(ctx, read, kind, "")
		if errors.Is(err, traffic.ErrForbidden) && item["local"] == true {
			objects, err = traffic.List(ctx, read, kind, namespace)
		}
		if !errors.Is(err, traffic.ErrNotFound) {
			unread = cmp.Or(unread, err)
		}
		for _, object := range objects {
			policies = append(policies, Policy{traffic.RefOf(kind, object), targetsOf(resource.Map(object, "spec"))})
		}
	}
	return policies, unread
}

// known holds one *traffic.Kind for each discovered kind, since kinds compare by address.
var known sync.Map

func kindOf(item resource.Object) *traffic.Kind {
	kind := &traffic.Kind{
		Name: resource.String(item, "kind"), APIVersion: resource.String(item, "apiVersion"),
		Resource: resource.String(item, "resource"), Optional: true,
		ListedSpec: func(spec resource.Object) resource.Object { return resource.Object{"targetRefs": targetsOf(spec)} },
	}
	kind.Grant = kind.GrantToRead()
	stored, _ := known.LoadOrStore([3]string{kind.APIVersion, kind.Name, kind.Resource}, kind)
	kind, _ = stored.(*traffic.Kind)
	return kind
}
