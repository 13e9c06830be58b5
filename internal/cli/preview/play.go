package preview

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"strconv"
	"time"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/config"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/service"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Outcome is what the plugin would do at a stage.
type Outcome struct {
	// Steps are the changes of the objects that could be planned.
	Steps []plan.Change
	// ByRouter has them by their router's name. It is nil for a stage that asks the same as the one before.
	ByRouter map[string][]plan.Change
	// Weighted counts the routes that the stage weights, also in an object that is refused.
	Weighted int
	Warnings []error
	// Err is what the plugin would refuse with.
	Err error
}

// Play plans a stage, and keeps the results for the next one.
func (s *Store) Play(ctx context.Context, cfg config.Config, stage Stage, now time.Time) Outcome {
	ro := stage.Rollout
	asked := rollout.NewRequest(ro, stage.Weight, stage.Experiments)
	if stage.withoutPods {
		asked.Routing = traffic.NoRoutes
	}
	planner := cfg.Planner(rollout.IntentFor(ro, asked))
	if reflect.DeepEqual(planner.Intent, s.played) { // Most steps only wait.
		return Outcome{}
	}
	s.played = planner.Intent
	s.assumeExperimentServices(ctx, planner.Intent)

	outcome := Outcome{ByRouter: map[string][]plan.Change{}}
	planner.Routers, outcome.Err = traffic.Select(ctx, s, rollout.Key(ro), cfg.Routers)
	if outcome.Err != nil {
		return outcome
	}
	warnings, refusal := planner.Refusals()
	errs := []error{refusal}
	for _, ref := range rollout.Services(ro) { // Without one of these, the controller never calls the plugin.
		stored, err := s.Get(ctx, ref)
		errs = append(errs, err, validateService(ro, ref, stored))
	}
	for _, target := range planner.Targets() {
		change, err := planner.Plan(ctx, target, s, now)
		warnings = append(warnings, change.Warnings...)
		errs = append(errs, err)
		outcome.Weighted += len(change.Splits)
		if err == nil && change.Next != nil {
			outcome.Steps = append(outcome.Steps, change)
			outcome.ByRouter[target.Router.Name()] = append(outcome.ByRouter[target.Router.Name()], change)
		}
	}
	for _, change := range outcome.Steps {
		s.objects[change.Ref] = change.Next
	}
	outcome.Warnings = traffic.Flatten(warnings...)
	outcome.Err = traffic.Join(errs...)
	return outcome
}

// assumeExperimentServices makes up the Services of an experiment that has not started. They
// expose container ports, which are the stable Service's target ports.
func (s *Store) assumeExperimentServices(ctx context.Context, in *traffic.Intent) {
	for _, experiment := range in.Experiments {
		ref := in.Ref(service.Kind, experiment.Service)
		if _, err := s.Get(ctx, ref); !errors.Is(err, traffic.ErrNotFound) {
			continue
		}
		var ports []any
		if name := cmp.Or(in.Services.Stable, in.PingPong.Stable); name != "" {
			stable, _ := service.Read(ctx, s, in.Ref(service.Kind, name))
			for _, port := range stable {
				target, _ := strconv.ParseInt(port.Target, 10, 64)
				ports = append(ports, resource.Object{"name": port.Name, "port": cmp.Or(target, port.Number)})
			}
		}
		s.objects[ref] = service.Assume(ports)
	}
}
