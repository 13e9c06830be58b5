// Package lint checks the manifests of many Rollouts: each by playing its update, and then those of one environment
// together. It asks no admission webhook, and checks neither pod templates nor AnalysisTemplates.
package lint

import (
	"context"
	"io"
	"runtime"
	"slices"

	"k8s.io/client-go/util/workqueue"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/render"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Options say what to check.
type Options struct {
	// Paths are files, directories, and "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Namespace is that of objects which name none.
	Namespace string
	// Values and Exclude are as in render.Options.
	Values, Exclude []string
	// IgnoreMissing passes over objects that the input lacks.
	IgnoreMissing  bool
	CrossNamespace plan.CrossNamespace
}

// Run checks the manifests. Whatever goes wrong is a finding.
func Run(ctx context.Context, options Options) Report {
	report := Report{Findings: []Finding{}}
	input := render.Load(ctx, render.Options{
		Paths: options.Paths, Stdin: options.Stdin, Namespace: options.Namespace,
		Values: options.Values, Exclude: options.Exclude, Keep: preview.Reads,
	})
	for _, unchecked := range input.Unchecked {
		report.addUnchecked(unchecked)
	}
	checked := make([][]*checkedRollout, len(input.Environments))
	inParallel(ctx, len(checked), func(i int) { checked[i] = checkEnvironment(ctx, input.Environments[i], options) })
	for _, s := range slices.Concat(checked...) {
		if s.usesPlugin || len(s.findings) > 0 {
			report.Rollouts++
		} else {
			report.Skipped++
		}
		report.add(s.findings...)
	}
	report.sort()
	return report
}

// checkEnvironment checks the Rollouts that go to one cluster, each alone and then together.
func checkEnvironment(ctx context.Context, groups render.Environment, options Options) []*checkedRollout {
	var objects []manifest.Object
	for _, group := range groups {
		objects = append(objects, group.Objects...)
	}
	guessed := options.Namespace == "" && !slices.ContainsFunc(objects, func(o manifest.Object) bool {
		return preview.IsRollout(o.Object) && resource.String(o.Object, "metadata", "namespace") != ""
	})
	files := preview.NewFiles(objects, options.Namespace)
	if options.IgnoreMissing {
		files.AssumeServices()
	}
	groupsOf := map[traffic.Ref][]render.Group{}
	for _, group := range groups {
		for _, o := range group.Objects {
			if preview.IsRollout(o.Object) {
				ref := traffic.RefOf(traffic.Rollout, o.Object)
				groupsOf[ref] = append(groupsOf[ref], group)
			}
		}
	}

	stored, _ := files.Rollouts() // Each reports its own duplicate.
	all := make([]*checkedRollout, len(stored))
	inParallel(ctx, len(all), func(i int) {
		ref := traffic.RefOf(traffic.Rollout, stored[i])
		all[i] = newCheckedRollout(files, ref, options)
		own := groupsOf[ref]
		all[i].group, all[i].namespaceGuessed = own[len(own)-1], guessed
		all[i].check(ctx)
		all[i].nameOtherOwner(ctx, own[0])
	})
	checkTogether(ctx, files, all)
	checkIgnoreRules(ctx, files, groups, all)
	return all
}

func inParallel(ctx context.Context, n int, do func(i int)) {
	workqueue.ParallelizeUntil(ctx, runtime.GOMAXPROCS(0), n, do)
}
