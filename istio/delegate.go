package istio

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/stringmatch"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/weighted"
)

func isDelegate(virtualService resource.Object) bool {
	return len(resource.List(virtualService, "spec", "hosts")) == 0
}

// root is a VirtualService with hosts, and its route that delegates. A VirtualService that is no delegate is its own
// root, with a nil route.
type root struct {
	traffic.Ref
	doc   resource.Object
	route any
}

// delegateOf names the VirtualService that a route of holder delegates to. The name is empty if there is none.
func delegateOf(holder resource.Object, route any) traffic.Ref {
	return traffic.Ref{
		Kind: virtualServiceKind, Name: resource.String(route, "delegate", "name"),
		Namespace: cmp.Or(resource.String(route, "delegate", "namespace"), resource.String(holder, "metadata", "namespace")),
	}
}

// roots returns each route that delegates to the VirtualService, or the VirtualService itself if it has hosts.
func (w planned) roots(ctx context.Context) ([]root, error) {
	if !isDelegate(w.Doc) {
		return []root{{Ref: w.Ref, doc: w.Doc}}, nil
	}
	all, err := traffic.ListWidely(ctx, w, virtualServiceKind, w.Namespace)
	var roots []root
	for _, other := range all {
		for _, route := range resource.List(other, httpPath...) {
			if delegateOf(other, route) == w.Ref {
				roots = append(roots, root{traffic.RefOf(virtualServiceKind, other), other, route})
			}
		}
	}
	return roots, err
}

// findMissingRoot finds a delegate that no VirtualService delegates to. It needs the list of the whole cluster, since a
// root is usually in another namespace.
func (w planned) findMissingRoot(ctx context.Context) error {
	roots, err := w.roots(ctx)
	if err != nil || len(roots) > 0 {
		return err
	}
	if _, err := w.Get(ctx, traffic.Every(virtualServiceKind, "")); err != nil {
		return err
	}
	return w.Errorf("it has no hosts, and %w VirtualService that delegates to it, so it gets no request",
		traffic.ErrNoMatch).
		WithHint("give it hosts, or name it and its namespace in the delegate of a root's route")
}

// merged returns a delegate's match blocks as Istio combines them with the root's. If one block conflicts with all of
// the root's, Istio drops the whole route, and merged returns only the name of the conflicting condition.
func (r root) merged(route any) (blocks []any, conflict string) {
	outer, inner := resource.List(r.route, "match"), resource.List(route, "match")
	switch {
	case len(outer) == 0:
		return blocksOf(route), ""
	case len(inner) == 0:
		return outer, ""
	}
	for _, own := range inner {
		before := len(blocks)
		for _, block := range outer {
			if key := r.conflictOf(block, own); key != "" {
				conflict = key
				continue
			}
			both := resource.Object{}
			maps.Copy(both, resource.Map(block))
			maps.Copy(both, resource.Map(own))
			blocks = append(blocks, both)
		}
		if len(blocks) == before {
			return nil, conflict
		}
	}
	return blocks, ""
}

// conflictOf names a condition in which a delegate's block conflicts with its root's, or returns "". It follows
// hasConflict in Istio's pilot/pkg/model/virtualservice.go.
func (r root) conflictOf(root, own any) string {
	conflicts := func(path ...string) bool {
		if resource.Get(root, path...) == nil || resource.Get(own, path...) == nil {
			return false
		}
		outer, inner := parseMatch(resource.Get(root, path...)), parseMatch(resource.Get(own, path...))
		return outer.Type == "" || outer.Type == stringmatch.Regex || !inner.Within(outer)
	}
	for _, key := range valueConditions {
		if conflicts(key) {
			return key
		}
	}
	for _, key := range []string{"headers", "withoutHeaders", "queryParams"} {
		for _, name := range slices.Sorted(maps.Keys(resource.Map(own, key))) {
			if conflicts(key, name) {
				return key + "." + name
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(resource.Map(own, "sourceLabels"))) {
		outer, inner := resource.Get(root, "sourceLabels", name), resource.Get(own, "sourceLabels", name)
		if outer != nil && !resource.Equal(outer, inner) {
			return "sourceLabels." + name
		}
	}
	outer, inner := resource.List(root, "gateways"), resource.List(own, "gateways")
	switch namespace := resource.String(root, "sourceNamespace"); {
	case len(outer) > 0 && len(inner) > 0 && !gatewayNames(outer, resource.String(r.doc, "metadata", "namespace")).
		IsSuperset(gatewayNames(inner, delegateOf(r.doc, r.route).Namespace)):
		return "gateways"
	case ignoresCase(root) != ignoresCase(own):
		return "ignoreUriCase"
	case namespace != "" && namespace != resource.String(own, "sourceNamespace"):
		return "sourceNamespace"
	case portsDiffer(root, own):
		return "port"
	}
	return ""
}

// findDroppedRoute finds a weighted route or a copy that Istio drops from a delegate. That is only a warning if another
// root serves the route, or if another weighted route is left.
func (w planned) findDroppedRoute(ctx context.Context) error {
	roots, err := w.roots(ctx)
	dropped := func(name string, route resource.Object) (byAll bool, found error) {
		byAll = len(roots) > 0
		for _, root := range roots {
			if _, conflict := root.merged(route); conflict == "" {
				byAll = false
			} else if found == nil {
				found = w.Errorf("Istio drops %s, as its %s does not fit the match of the root %s", name, conflict, root.Ref).
					WithHint("repeat the root's ignoreUriCase and sourceNamespace in the delegate's match, " +
						"and keep each other condition within the root's, with no regex on either side")
			}
		}
		return byAll, found
	}
	var bases []error
	served := map[string]bool{}
	for _, base := range onlyHTTP(w.routes) {
		byAll, found := dropped(base.String(), base.Doc)
		bases = append(bases, found)
		if !byAll {
			served[base.Name] = true
		}
	}
	return errors.Join(err, traffic.WarnUnless(len(served) == 0, bases...),
		w.eachCopy(func(step traffic.ManagedRoute, base weighted.Rule, copied resource.Object) error {
			if byAll, found := dropped(step.Step()+" on "+base.String(), copied); served[base.Name] {
				return traffic.WarnUnless(byAll, found)
			}
			return nil
		}))
}

// findReplacedMirror finds a mirror route whose base inherits a mirror. Only a route with none inherits the root's.
func (w planned) findReplacedMirror(ctx context.Context) error {
	return w.eachCopy(func(step traffic.ManagedRoute, base weighted.Rule, copied resource.Object) error {
		roots, err := w.roots(ctx)
		for _, root := range roots {
			for _, key := range []string{"mirror", "mirrors"} {
				if resource.Get(root.route, key) != nil && base.Doc[key] == nil && copied[key] != nil {
					return w.Errorf("%s would replace the %s that %s inherits from the root %s", step.Step(), key, base, root.Ref).
						WithHint("move the root's %s to the delegate's routes", key)
				}
			}
		}
		return err
	})
}
