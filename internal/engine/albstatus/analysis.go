package albstatus

import (
	"context"
	"errors"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/kube"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/merge"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

var (
	argsList  = &merge.Shape{Identity: nameOf}
	argsShape = merge.Fields(map[string]*merge.Shape{
		"args": argsList, "analyses": {Identity: nameOf, Item: argsList.At("args")},
	}).At("spec")
)

func nameOf(item any) string { return resource.String(item, "name") }

// updateRuns gives running analyses the present values of the arguments that
// came from status.alb. Their next measurement uses them.
func (s *Syncer) updateRuns(ctx context.Context, checks []rollout.AnalysisRef, albs []v1alpha1.ALBStatus) error {
	var errs []error
	for _, check := range checks {
		var children []any
		errs = append(errs, s.updateRun(ctx, check.Ref, func(run resource.Object, spec *merge.Want) {
			children = resource.List(run, "status", "analysisRuns")
			setArgs(spec, run["spec"], check.Paths[""], albs)
			for _, analysis := range resource.List(run, "spec", "analyses") {
				setArgs(spec.In("analyses", nameOf(analysis)), analysis, check.Paths[nameOf(analysis)], albs)
			}
		}))
		for _, child := range children {
			name := resource.String(child, "analysisRun")
			if name == "" {
				continue
			}
			ref := traffic.Ref{Kind: traffic.AnalysisRun, Namespace: check.Namespace, Name: name}
			errs = append(errs, s.updateRun(ctx, ref, func(run resource.Object, spec *merge.Want) {
				setArgs(spec, run["spec"], check.Paths[nameOf(child)], albs)
			}))
		}
	}
	return errors.Join(errs...)
}

// setArgs sets each of owner's arguments that comes from status.alb. paths has their field paths, by name.
func setArgs(want *merge.Want, owner any, paths map[string]string, albs []v1alpha1.ALBStatus) {
	for _, arg := range resource.List(owner, "args") {
		path, fromStatus := paths[nameOf(arg)]
		if value := rollout.ALBField(albs, path); fromStatus && value != "" {
			want.In("args", nameOf(arg), "value").Set(value)
		}
	}
}

// updateRun edits an AnalysisRun or Experiment that has not ended.
func (s *Syncer) updateRun(ctx context.Context, ref traffic.Ref, edit func(resource.Object, *merge.Want)) error {
	return s.client.Update(ctx, ref, kube.WriteOptions{}, func(run resource.Object) (resource.Object, error) {
		if rollout.Phase(run).Completed() {
			return run, nil
		}
		var want merge.Want
		edit(run, want.In("spec"))
		return merge.Merge(run, nil, &want, argsShape)
	})
}
