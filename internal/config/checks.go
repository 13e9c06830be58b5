package config

import (
	"context"
	"fmt"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// CheckIDs lists the id of every check: those about a Rollout, those of each router, then those of lint.
func (l Loader) CheckIDs() []string {
	var ids []string
	for _, check := range checks.Refusals() {
		ids = append(ids, check.ID)
	}
	for _, check := range checks.OfRollout() {
		ids = append(ids, check.ID)
	}
	for _, definition := range l.Definitions() {
		for _, check := range definition.Checks {
			ids = append(ids, check.ID)
		}
	}
	for _, check := range checks.OfLint() {
		ids = append(ids, check.ID)
	}
	return ids
}

func (l Loader) checkIDs(ignored []string) (errs []error) {
	for _, id := range ignored {
		if known := l.CheckIDs(); !slices.Contains(known, id) && len(errs) < maxErrors {
			errs = append(errs, traffic.Invalid(fmt.Sprintf("ignoreChecks names the unknown check %.80q", id),
				fmt.Sprintf("remove it, or use the nearest known id, %q", Nearest(id, known))))
		}
	}
	return errs
}

// Warnings runs the checks that are about the Rollout itself. A caller that does not
// know the plugin's registered name gives the usual ones.
func (c Config) Warnings(ctx context.Context, read traffic.Reader, ro *v1alpha1.Rollout, usualNames ...string) []error {
	subject := checks.Subject{Rollout: ro, Routers: c.Routers, UsualNames: usualNames, Reader: read}
	return checks.Run(ctx, subject, c.IgnoreChecks)
}
