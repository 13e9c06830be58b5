package render

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// Comparison is what a kustomization builds before and after an edit of its files.
type Comparison struct {
	// Name is the kustomization's file, or the Application or Flux Kustomization that builds it.
	Name string
	// Files are the real paths of all that it reads.
	Files         sets.Set[string]
	Before, After Build
}

// Build is the Rollouts of a kustomization, or the reason why it gave none.
type Build struct {
	Rollouts []manifest.Object
	Err      *manifest.FileError
}

// Compare builds each kustomization that reads an edited file. edited has the new texts, by their real paths.
// With wholeCheckout, it also looks for such kustomizations in the Git checkout around the paths.
func Compare(ctx context.Context, paths []string, wholeCheckout bool, edited map[string][]byte) ([]Comparison, error) {
	l, err := newLoader(Options{Paths: paths, Keep: func(o resource.Object) bool { return o["kind"] == "Rollout" }})
	if err != nil {
		return nil, err
	}
	if wholeCheckout && checkoutAround(l.repo.top) != "" {
		l.Paths = append(slices.Clip(paths), l.repo.name(l.repo.top))
	}
	if err := l.run(ctx, withOwners, withVariables); err != nil {
		return nil, err
	}
	after, err := newRepository(paths, nil)
	if err != nil {
		return nil, err
	}
	for path, data := range edited {
		after.files[path] = &file{path: path, name: l.repo.name(path), data: data}
	}
	var all []Comparison
	var pairs [][2]*kustomization
	for _, r := range outermost(l.roots) {
		for _, j := range r.jobs {
			for _, k := range j.kustomizations {
				if slices.ContainsFunc(k.inputs, func(f *file) bool { return edited[f.path] != nil }) {
					all = append(all, Comparison{Name: strings.TrimSuffix(j.file+": "+j.application, ": "), Files: k.uses})
					pairs = append(pairs, [2]*kustomization{k, after.readKustomization(k.dir, k.overrides)})
				}
			}
		}
	}
	workqueue.ParallelizeUntil(ctx, runtime.GOMAXPROCS(0), len(all), func(i int) {
		all[i].Before, all[i].After = l.rollouts(ctx, pairs[i][0]), l.rollouts(ctx, pairs[i][1])
	})
	return all, ctx.Err()
}

func (l *loader) rollouts(ctx context.Context, k *kustomization) Build {
	objects, err := l.build(ctx, &job{}, k)
	failure, _ := errors.AsType[*manifest.FileError](err) // Every failure of a build has a remedy.
	return Build{slices.DeleteFunc(objects, func(o manifest.Object) bool { return !isRollout(o) }), failure}
}
