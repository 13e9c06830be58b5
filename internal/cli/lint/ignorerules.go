package lint

import (
	"context"
	"errors"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/ignorerules"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/render"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// checkIgnoreRules warns where an Argo CD Application would undo the updates of the objects that it applies.
// Those may belong to another Application's Rollout.
func checkIgnoreRules(ctx context.Context, files *preview.Files, groups render.Environment, all []*checkedRollout) {
	applications := slices.DeleteFunc(slices.Clone(groups), func(group render.Group) bool {
		return group.Owner == nil || resource.String(group.Owner.Object, "kind") != "Application"
	})
	if len(applications) == 0 {
		return
	}
	var updates []ignorerules.Update
	byRef := map[traffic.Ref]*checkedRollout{}
	for _, s := range all {
		if s.peak != nil {
			updates, byRef[s.ref] = append(updates, ignorerules.Update{Rollout: s.ro, Config: s.config}), s
		}
	}
	changed, _ := ignorerules.Find(ctx, files, updates) // A refused update has its finding already.

	type key struct{ kind, path string }
	byKey := map[key]*ignorerules.Object{}
	for _, o := range changed {
		byKey[key{o.Kind.Name, o.Path()}] = o
	}
	for _, group := range applications {
		var own []*ignorerules.Object
		about := map[traffic.Ref]*checkedRollout{}
		for _, found := range group.Objects {
			if o := byKey[key{resource.String(found.Object, "kind"), traffic.RefOf(nil, found.Object).Path()}]; o != nil {
				own, about[o.Ref] = append(own, o), byRef[o.Rollout]
			}
		}
		for _, err := range ignorerules.CheckApplication(ctx, group.Owner.Object, own) {
			if cause, ok := errors.AsType[*traffic.ObjectError](err); ok {
				about[cause.Ref].reportIgnoreRule(group, err)
			}
		}
	}
}

// reportIgnoreRule places a finding in the Application, unless the object itself needs the edit.
func (s *checkedRollout) reportIgnoreRule(group render.Group, err error) {
	known := len(s.findings)
	s.report(checks.MissingIgnoreRule, Warning, nil, err)
	if len(s.findings) > known && !errors.Is(err, ignorerules.ErrSelectorReplaced) {
		finding := &s.findings[known]
		finding.Application, finding.Environment = group.Application, group.Environment
		finding.File, finding.Line = group.Owner.Place("spec", "ignoreDifferences")
	}
}
