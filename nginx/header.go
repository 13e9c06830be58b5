package nginx

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// These are the header names and values that ingress-nginx accepts. It reads any other as empty, and so silently
// serves another rule.
var (
	safeName  = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	safeValue = regexp.MustCompile(`^[A-Za-z0-9._~/:-]([A-Za-z0-9._~/: -]*[A-Za-z0-9._~/:-])?$`)
)

// headerRule is the one header condition that a canary Ingress can have. Its values are alternatives.
type headerRule struct {
	header   string
	matches  []v1alpha1.StringMatch
	patterns []string
	routes   []string
}

// combineRoutes merges the routes into one rule, in order. It also returns, by step, why each other route does not fit.
func combineRoutes(routes []traffic.ManagedRoute) (headerRule, map[string]string) {
	var rule headerRule
	refused := map[string]string{}
	for _, route := range routes {
		if next, err := rule.with(route); err != nil {
			refused[route.Step()] = err.Error()
		} else {
			rule = next
		}
	}
	return rule, refused
}

// with returns the rule with a route's values added, or says why one rule cannot hold both.
func (h headerRule) with(route traffic.ManagedRoute) (headerRule, error) {
	if len(route.Mirror) > 0 {
		return h, errors.New("a canary Ingress cannot mirror")
	}
	for _, match := range route.Headers {
		name := strings.TrimSpace(match.HeaderName)
		switch {
		case !safeName.MatchString(name):
			return h, fmt.Errorf("header name %q may hold only letters, digits, - and _", name)
		case h.header == "":
			h.header = name
		case !strings.EqualFold(h.header, name):
			return h, fmt.Errorf("a canary Ingress can match one header, not both %s and %s", h.header, name)
		}
		pattern, err := patternOf(match.HeaderValue)
		if err != nil {
			return h, fmt.Errorf("the value of header %s %w", name, err)
		}
		h.matches, h.patterns = append(h.matches, *match.HeaderValue), append(h.patterns, pattern)
	}
	if len(strings.Join(h.patterns, "|")) > maxPattern {
		return h, fmt.Errorf("the values of header %s make a pattern longer than %d bytes", h.header, maxPattern)
	}
	h.routes = append(h.routes, route.Name)
	return h, nil
}

func (*router) Refuses(in *traffic.Intent) map[string]string {
	_, refused := combineRoutes(in.Routes)
	if in.Experiment || len(in.Experiments) > 0 {
		refused[traffic.ExperimentStep] = "a backend can have only one canary"
	}
	return refused
}

// Routes puts the header rule on the canary Ingress, beside the weight. It replaces a static rule, which returns when
// the route is removed.
func (r *router) Routes(
	_ context.Context, in *traffic.Intent, routes []traffic.ManagedRoute, obj traffic.Object, _ traffic.Reader,
) (traffic.Desired, error) {
	var desired traffic.Desired
	key := r.prefix + byHeader
	rule, _ := combineRoutes(routes)
	if rule.header == "" {
		r.dropUnrecorded(&desired, in, obj)
		return desired, nil
	}
	wanted := resource.Object{key: rule.header, key + "-value": nil, key + "-pattern": nil}
	if exact := rule.matches[0].Exact; len(rule.matches) == 1 && safeValue.MatchString(exact) {
		wanted[key+"-value"] = exact
	} else {
		wanted[key+"-pattern"] = strings.Join(rule.patterns, "|")
	}
	for key, value := range wanted {
		static := resource.Get(obj.Doc, "metadata", "annotations", key)
		desired.Want.In("metadata", "annotations", key).Set(value).Restore(static)
	}
	if static := resource.Annotation(obj.Doc, key); static != "" {
		desired.Warnings = append(desired.Warnings, obj.
			Errorf("header route %s replaces its rule for header %s while the route lasts", rule.routes[0], static).
			WithHint("a canary Ingress has one header rule, so drop the step or the annotation if you need the other"))
	}
	desired.Routes = rule.routes
	return desired, nil
}

// dropUnrecorded puts the config's own header rule, or none, in place of a step's that the record does not have.
func (r *router) dropUnrecorded(desired *traffic.Desired, in *traffic.Intent, obj traffic.Object) {
	header := r.prefix + byHeader
	keys := []string{header, r.prefix + byHeaderValue, r.prefix + byHeaderPattern}
	isStatic := !slices.ContainsFunc(keys, func(key string) bool {
		return resource.Annotation(obj.Doc, key) != r.annotations[key]
	})
	if isStatic || r.adopt(new(merge.Want), in, obj) != nil {
		return
	}
	for _, route := range in.StepRoutes {
		rule, err := headerRule{}.with(route)
		if err != nil || !strings.EqualFold(rule.header, resource.Annotation(obj.Doc, header)) {
			continue
		}
		value, pattern := resource.Annotation(obj.Doc, keys[1]), resource.Annotation(obj.Doc, keys[2])
		if value != "" && value == rule.matches[0].Exact || strings.Contains(pattern, rule.patterns[0]) {
			desired.Routes = append(desired.Routes, route.Name)
		}
	}
	if len(desired.Routes) == 0 {
		return
	}
	for _, key := range keys {
		annotation := desired.Want.In("metadata", "annotations", key).Drop()
		if value, static := r.annotations[key]; static {
			annotation.Set(value)
		}
	}
}
