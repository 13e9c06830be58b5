package alb

import (
	"context"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/ingress"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Needs asks for the Rollout's actions. Header rules need the whole Ingress, as they count towards its quota.
func (r *router) Needs(_ context.Context, in *traffic.Intent, _ traffic.Ref, _ traffic.Reader) ([]string, bool) {
	var names []string
	for _, action := range r.actionNames(in) {
		names = append(names, backendName(action), conditionsName(action))
	}
	return names, len(in.ManagedRoutes) == 0
}

// Layout puts each path with its action and conditions, and with the paths that may shadow it.
func (*router) Layout(obj traffic.Object) traffic.Layout {
	paths := slices.Collect(ingress.Paths(obj.Doc))
	layout := traffic.Layout{
		Path: []string{"spec", "rules"}, Nest: func(indexes []int) []any { return rulesOf(paths, indexes) },
		OfAnnotation: annotationName, OfClaim: func(claim string) []string { return []string{backendName(claim)} },
	}
	for _, path := range paths {
		host, needs := path.Host, append(traffic.PrefixNames("", path.Path), conditionsName(path.Service))
		needs = append(needs, backendName(path.Service))
		if strings.HasPrefix(host, "*") {
			host = ""
		} else if host != "" {
			needs = append(needs, traffic.PrefixNames(host, path.Path)...)
		}
		names := []string{backendName(path.Service), traffic.PrefixName(host, strings.TrimRight(path.Path, "/*"))}
		layout.Items = append(layout.Items, traffic.Item{Names: names, Needs: needs})
	}
	return layout
}

// backendName is also that of a claim in the backend's action.
func backendName(backend string) string {
	name, _, _ := strings.Cut(backend, "/")
	return "backend " + name
}

func conditionsName(backend string) string { return "conditions " + backend }

// annotationName holds for any annotationPrefix.
func annotationName(key string) string {
	_, name, _ := strings.Cut(key, "/")
	switch kind, backend, _ := strings.Cut(name, "."); kind {
	case "conditions":
		return conditionsName(backend)
	case "actions", "transforms":
		return backendName(backend)
	}
	return traffic.Everyone
}

// rulesOf returns rules that hold some of an Ingress's paths.
func rulesOf(paths []ingress.Path, indexes []int) []any {
	var rules []any
	var http resource.Object
	for n, i := range indexes {
		if n == 0 || paths[i].Rule != paths[indexes[n-1]].Rule {
			http = resource.Object{}
			rules = append(rules, resource.Object{"host": paths[i].Host, "http": http})
		}
		http["paths"] = append(resource.List(http, "paths"), paths[i].Doc)
	}
	return rules
}
