package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/health"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// update is the result of playing the rest of a Rollout's update, or all of its next one.
type update struct {
	err, warnings error
	// read lists every object that the plans and checks depend on.
	read []traffic.Ref
}

func (e *diagnosis) playUpdate(ctx context.Context, cfg config.Config) update {
	view := plan.NewView(e.Client)
	store := preview.NewStore(view)
	var errs, warnings []error
	for _, stage := range preview.Update(e.ro) {
		outcome := store.Play(ctx, cfg, stage, e.started)
		errs, warnings = append(errs, outcome.Err), append(warnings, outcome.Warnings...)
	}
	warnings = append(cfg.Warnings(ctx, e.Client, e.ro), warnings...)
	return update{err: traffic.Join(errs...), warnings: traffic.Join(warnings...), read: view.Refs()}
}

// checkRemainingSteps warns of what the checks find in the steps to come, or in the next update.
func (e *diagnosis) checkRemainingSteps(ahead update) {
	reported := slices.Clone(e.Findings)
	for _, err := range traffic.Flatten(ahead.err, ahead.warnings) {
		finding, ok := errors.AsType[*traffic.Finding](err)
		isReported := func(f health.Finding) bool {
			return f.Check == finding.ID && strings.HasPrefix(err.Error(), f.Message)
		}
		if ok && !slices.ContainsFunc(reported, isReported) {
			e.addErr(Warning, "", err)
		}
	}
}
