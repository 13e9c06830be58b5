package lint

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// checkTogether finds the conflicts between Rollouts: what two of them claim, and limits that they pass only together.
func checkTogether(ctx context.Context, files *preview.Files, all []*checkedRollout) {
	checkSharedServices(all)
	playable := slices.DeleteFunc(slices.Clone(all), func(s *checkedRollout) bool { return s.peak == nil })
	if len(playable) < 2 {
		return
	}
	// Checks also look at objects that a Rollout does not write, such as the others of an Ingress group.
	busiest := files.With(playAll(ctx, files, playable))
	inParallel(ctx, len(playable), func(i int) {
		playable[i].playPeak(ctx, preview.NewStore(playable[i].reader(busiest)))
	})
}

// checkSharedServices finds a Service that two Rollouts name, even if only one uses the plugin. The controller gives a
// Service to only one Rollout.
func checkSharedServices(all []*checkedRollout) {
	owners := map[traffic.Ref]*checkedRollout{}
	for _, s := range all {
		if s.ro == nil {
			continue
		}
		for _, service := range rollout.Services(s.ro) {
			owner := owners[service]
			switch {
			case owner == nil:
				owners[service] = s
			case owner != s && s.usesPlugin:
				s.reportSharedService(service, owner)
			case owner != s && owner.usesPlugin:
				owner.reportSharedService(service, s)
			}
		}
	}
}

func (s *checkedRollout) reportSharedService(service traffic.Ref, other *checkedRollout) {
	s.report(checks.ClaimedTwice, Error, pathOfName(s.source.Object, preview.CanaryPath(), service.Name),
		s.ref.Errorf("%s is also named by %s, in %s", service, other.ref, cmp.Or(other.group.Application, other.source.File)).
			WithHint("give each Rollout its own Services"))
}

// playAll plays each Rollout at rest, so that it claims its destinations, and then each at its peak. It returns the
// objects as they are then.
func playAll(ctx context.Context, files *preview.Files, all []*checkedRollout) map[traffic.Ref]resource.Object {
	written := map[traffic.Ref]resource.Object{}
	keep := func(outcome preview.Outcome) {
		for _, change := range outcome.Steps {
			written[change.Ref] = change.Next
		}
	}
	store := preview.NewStore(all[0].reader(files))
	for _, s := range all {
		keep(s.play(ctx, store, preview.AtRest(s.ro)))
	}
	for _, s := range all {
		keep(s.playPeak(ctx, store))
	}
	return written
}

// playPeak plays the Rollout's peak on objects that other updates have changed, and reports what is new. A destination
// that is claimed twice is an error. The rest are warnings, since they last only until another update ends.
func (s *checkedRollout) playPeak(ctx context.Context, store *preview.Store) preview.Outcome {
	outcome := store.Play(ctx, s.config, *s.peak, playTime)
	before := len(s.findings)
	for _, err := range traffic.Flatten(append(outcome.Warnings, outcome.Err)...) {
		switch {
		case errors.Is(err, traffic.ErrClaimed):
			s.report(checks.ClaimedTwice, Error, s.pathOf(*s.peak), err)
		case !s.hasFinding(idOf(err, checks.CannotRoute), before):
			s.report(checks.SharedLimit, Warning, s.pathOf(*s.peak), err)
		}
	}
	for i, finding := range s.findings[before:] {
		if finding.Severity == Warning {
			s.findings[before+i].Message += ", when the other Rollouts are updated at the same time"
		}
	}
	return outcome
}

// hasFinding reports whether a check is among the first n findings. Its message may have other numbers this time, so
// report would not see it as a repeat.
func (s *checkedRollout) hasFinding(id string, n int) bool {
	return slices.ContainsFunc(s.findings[:n], func(finding Finding) bool {
		return finding.Check == id || id == checks.CannotRoute && finding.Check == checks.SharedLimit
	})
}
