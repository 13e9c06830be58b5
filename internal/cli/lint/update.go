package lint

import (
	"context"
	"errors"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// playTime keeps a run's result the same from day to day.
var playTime = time.Unix(0, 0)

// check finds all that is wrong with the Rollout when it is alone.
func (s *checkedRollout) check(ctx context.Context) {
	var err error
	s.ro, err = rollout.Decode(s.source.Object)
	if err == nil {
		s.loader = config.LoaderFor(s.ro)
		s.usesPlugin = s.loader.Uses(s.ro)
	}
	unknown := s.unknownFields(resource.Without(s.source.Object, "status"), rolloutType)
	if !s.usesPlugin && !s.mayHaveLostBlock(unknown) {
		return
	}
	if _, err := s.files.Get(ctx, s.ref); err != nil {
		s.report(checks.DuplicateObject, Error, nil, err)
		return
	}
	s.report(checks.InvalidRollout, Error, []string{"spec"}, err)
	if s.usesPlugin {
		s.loader.CrossNamespace = s.options.CrossNamespace
		s.config, err = s.loader.Load(s.ro)
		s.report(checks.InvalidConfig, Error, s.blockPath(), err)
	}
	s.report(checks.UnknownField, Error, nil, unknown...)
	if !s.usesPlugin {
		return
	}
	var unread error
	s.ro, unread = rollout.WithWorkload(ctx, s.files, s.ro)
	s.report(checks.MissingObject, Warning, []string{"spec", "workloadRef"}, unread)
	invalid := preview.Validate(s.ro)
	s.report(checks.InvalidRollout, Error, nil, invalid)
	if err == nil && invalid == nil {
		s.report(checks.UnreadableFile, Error, preview.CanaryPath("steps"), s.playUpdate(ctx))
	}
}

// playUpdate plays every step, and an abort at the peak. It goes on after a refused step, so that one run shows all
// there is to correct. It fails only for an update that is too long to play.
func (s *checkedRollout) playUpdate(ctx context.Context) error {
	if err := preview.CheckSize(s.config, s.ro, 1); err != nil {
		return err
	}
	store := preview.NewStore(s.reader(s.files))
	warnings := s.config.Warnings(ctx, store, s.ro, config.DefaultName, config.GatewayPluginName)
	s.report(checks.PartlyRouted, Warning, s.blockPath(), warnings...)
	stages := preview.Update(s.ro)
	peak := preview.Peak(s.config, stages)
	for i, stage := range stages {
		outcome := s.play(ctx, store, stage)
		if err := preview.CheckSize(s.config, s.ro, outcome.Weighted); err != nil {
			return err
		}
		if i == 0 && s.ro.Status.StableRS == "" {
			s.checkRestingState(ctx, outcome)
		}
		if i == peak {
			s.play(ctx, store.Fork(), preview.Abort(stage))
		}
	}
	s.peak = &stages[peak]
	return nil
}

func (s *checkedRollout) play(ctx context.Context, store *preview.Store, stage preview.Stage) preview.Outcome {
	outcome := store.Play(ctx, s.config, stage, playTime)
	s.report(checks.CannotRoute, Error, s.pathOf(stage), outcome.Err)
	for _, warning := range outcome.Warnings {
		// The running plugin only warns, and writes fewer cookie rules. Before the update, the user can still make room.
		if errors.Is(warning, traffic.ErrNoRoom) {
			s.report(checks.CannotRoute, Error, s.pathOf(stage), warning)
		} else {
			s.report(checks.PartlyRouted, Warning, s.pathOf(stage), warning)
		}
	}
	return outcome
}

func (s *checkedRollout) pathOf(stage preview.Stage) []string {
	if stage.Step == nil {
		return s.blockPath()
	}
	return preview.StepPath(*stage.Step)
}

// reader returns a reader of files. With --ignore-missing and no ReferenceGrant in the input, it answers that the kind
// is not found, so the check of ReferenceGrants passes.
func (s *checkedRollout) reader(files *preview.Files) traffic.Reader {
	return traffic.ReaderFunc(func(ctx context.Context, ref traffic.Ref) (resource.Object, error) {
		if s.options.IgnoreMissing && ref.Kind.Name == "ReferenceGrant" && !files.Has(ref.Kind) {
			return nil, ref.NotFound()
		}
		return files.Get(ctx, ref)
	})
}

// checkRestingState finds what a manifest has kept of an update, as one exported from a cluster does.
func (s *checkedRollout) checkRestingState(ctx context.Context, atRest preview.Outcome) {
	const removeHash = "remove the label " + v1alpha1.DefaultRolloutUniqueLabelKey + ", which is set in the cluster"
	var errs []error
	for _, change := range atRest.Steps {
		remedy := "give stable all of the Rollout's weight, and the canary weight 0"
		if change.Kind.OmitsIdle {
			remedy = "list only the stable Service, since Lanekeeper adds the canary while it has weight"
			errs = append(errs, checkBothPingAndPong(change, rollout.Canary(s.ro).PingPong))
		}
		for _, split := range change.Splits {
			// A manifest does not say which of ping and pong is stable.
			if rollout.Canary(s.ro).PingPong == nil && split.Live.CanaryWeight(rollout.MaxWeight(s.ro)) > 0 {
				errs = append(errs, change.Errorf("%s gives the canary traffic between updates (%s)", split.Route, split.Live).
					WithHint("%s", remedy))
			}
			for _, share := range split.Live {
				if share.Hash != "" && share.Role != traffic.Unmanaged {
					errs = append(errs, change.Errorf("subset %s selects one revision", share.Name).WithHint(removeHash))
				}
			}
		}
	}
	for _, ref := range rollout.Services(s.ro) {
		service, _ := s.files.Get(ctx, ref)
		if resource.Get(service, "spec", "selector", v1alpha1.DefaultRolloutUniqueLabelKey) != nil {
			errs = append(errs, ref.Errorf("it selects one revision").WithHint(removeHash))
		}
	}
	s.report(checks.CanaryInManifest, Warning, s.blockPath(), errs...)
}
