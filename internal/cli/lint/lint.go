// Package lint checks the manifests of many Rollouts: each by playing its update, and all together.
package lint

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/checks"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/preview"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/plan"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/rollout"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/traffic"
)

// Options say what to check.
type Options struct {
	// Paths are files, directories, and "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Namespace is that of objects which name none.
	Namespace string
	// IgnoreMissing passes over objects that the input lacks.
	IgnoreMissing  bool
	CrossNamespace plan.CrossNamespace
}

// Run checks the manifests. Whatever goes wrong is a finding.
func Run(ctx context.Context, options Options) Report {
	report := Report{Findings: []Finding{}}
	loaded, err := manifest.Load(options.Paths, options.Stdin, preview.Reads)
	if err != nil {
		report.add(fileFinding(err))
		return report
	}
	for _, err := range loaded.Failed {
		report.add(fileFinding(err))
	}
	objects, patches := withoutPatches(loaded)
	report.add(patches...)
	files := preview.NewFiles(objects, options.Namespace)
	if options.IgnoreMissing {
		files.AssumeServices()
	}

	stored, _ := files.Rollouts() // Each reports its own duplicate.
	all := make([]*subject, len(stored))
	inParallel(ctx, len(all), func(i int) {
		all[i] = newSubject(files, traffic.RefOf(traffic.Rollout, stored[i]), options)
		all[i].check(ctx)
	})
	checkTogether(ctx, files, all)
	for _, s := range all {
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

func inParallel(ctx context.Context, n int, do func(i int)) {
	workqueue.ParallelizeUntil(ctx, runtime.GOMAXPROCS(0), n, do)
}

// withoutPatches leaves out kustomize's patches, which are only parts of objects.
// Those that concern routing are findings.
func withoutPatches(loaded manifest.Loaded) (objects []manifest.Object, findings []Finding) {
	const renderFirst = "pipe kustomize build to lanekeeper lint -f -"
	patches := sets.New(loaded.Patches...)
	objects = slices.DeleteFunc(loaded.Objects, func(found manifest.Object) bool {
		if !patches.Has(filepath.Clean(found.File)) {
			return false
		}
		kind := resource.String(found.Object, "kind")
		routes := kind != traffic.Rollout.Name || resource.Get(found.Object, "spec", "strategy") != nil
		if routes && rollout.WorkloadKinds[kind] == nil {
			findings = append(findings, Finding{
				File: found.File, Line: found.Line, Check: checks.NotRendered, Severity: Warning,
				Message: fmt.Sprintf("it is a kustomize patch of a %s, so it was not checked", kind),
				Remedy:  renderFirst,
			})
		}
		return true
	})
	for _, place := range loaded.JSONPatches {
		findings = append(findings, Finding{
			File: place.File, Line: place.Line, Check: checks.NotRendered, Severity: Warning,
			Message: fmt.Sprintf("%v, so it was not checked", place.Cause), Remedy: renderFirst,
		})
	}
	return objects, findings
}
