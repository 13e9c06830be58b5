package migrate

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// respellHeaders changes the header values of the steps, and returns the same change for the text.
// It is for a Rollout whose header steps only ALB has carried out, as other routers read a wildcard as text.
func (r *rollout) respellHeaders(respell func(value resource.Object)) change {
	have := runtime.DeepCopyJSON(resource.Object{"steps": r.canary["steps"]})
	for _, step := range r.steps("setHeaderRoute") {
		for _, match := range resource.List(step, "match") {
			if value := resource.Map(match, "headerValue"); len(value) == 1 {
				respell(value)
			}
		}
	}
	want := resource.Object{"steps": r.canary["steps"]}
	return func(s *source, routing entry) []edit { return s.amend(routing.parent, have, want) }
}

// wildcardToPrefix turns exact: qa-* into prefix: qa-. The built-in router hands the value to AWS as a pattern, and the
// plugin would take it literally.
func wildcardToPrefix(value resource.Object) {
	if prefix, ok := strings.CutSuffix(resource.String(value, "exact"), "*"); ok && prefix != "" && !hasWildcard(prefix) {
		delete(value, "exact")
		value["prefix"] = prefix
	}
}

func prefixToWildcard(value resource.Object) {
	if prefix := resource.String(value, "prefix"); prefix != "" && !hasWildcard(prefix) {
		delete(value, "prefix")
		value["exact"] = prefix + "*"
	}
}
