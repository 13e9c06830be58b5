package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/render"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const editFirst = "give migrate all of its bases and patches, or write its patch for the moved Rollout by hand; " +
	"with a namePrefix or nameSuffix, it needs both Argo's rollout-transform.yaml and Lanekeeper's deploy/kustomize/names"

// Input is a file, and what Rewrite has made of it.
type Input struct {
	Path string
	Result
	// Failed marks a file that may have routing, and could not be converted.
	Failed bool
	// Held marks a file that must stay as it is, for the sake of a kustomization.
	Held bool
}

// needsEdit reports whether kustomize reads a file that is not right until it has been edited by hand. Routing inside
// an object, such as a HelmRelease, does not count, since it does not affect the build.
func (i *Input) needsEdit() bool { return i.Failed || i.configuresKustomize && len(i.HandEdits) > 0 }

// RealPath is the same for all paths that lead to one file.
func RealPath(path string) string {
	absolute, _ := filepath.Abs(path)
	target, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(target, absolute)
}

// HoldOverlays builds each kustomization that reads an edited file, before and after the edit. If one would not build
// the same Rollouts with their blocks moved, its inputs are marked as Held. So are those of every kustomization that
// shares a held input, since a base and its overlays must move together. It returns the reasons.
//
// It looks for kustomizations below the paths, and with wholeCheckout in the whole Git checkout around them. It cannot
// see an overlay in another repository.
func HoldOverlays(
	ctx context.Context, paths []string, wholeCheckout bool, inputs []*Input, options Options,
) (reasons []string, err error) {
	edited, byPath := map[string][]byte{}, map[string]*Input{}
	for _, input := range inputs {
		byPath[RealPath(input.Path)] = input
		if input.Changed() && input.Path != "-" {
			edited[RealPath(input.Path)] = input.UTF8
		}
	}
	if len(edited) == 0 {
		return nil, nil
	}
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "-" })
	comparisons, err := render.Compare(ctx, paths, wholeCheckout, edited)
	var overlays []overlay
	for _, c := range comparisons {
		var used overlay
		for _, path := range slices.Sorted(maps.Keys(c.Files)) {
			if input := byPath[path]; input != nil {
				used = append(used, input)
				input.Warnings = slices.DeleteFunc(input.Warnings, func(w string) bool { return strings.HasSuffix(w, baseToo) })
			}
		}
		overlays = append(overlays, used)
		if err := options.compareBuilds(c.Before, c.After, used); err != nil {
			reasons = append(reasons, c.Name+": "+err.Error())
			used.hold()
		}
	}
	for spreads := len(reasons) > 0; spreads; {
		spreads = slices.ContainsFunc(overlays, func(o overlay) bool {
			return slices.ContainsFunc(o, func(input *Input) bool { return input.Held }) && o.hold()
		})
	}
	return reasons, err
}

// overlay is the inputs that one kustomization reads.
type overlay []*Input

// hold marks the inputs that would change, and reports whether any was not held yet.
func (o overlay) hold() (added bool) {
	for _, input := range o {
		if input.Changed() && !input.Held {
			input.Held, added = true, true
		}
	}
	return added
}

// compareBuilds says why the second build is not the migration of the first.
func (o Options) compareBuilds(old, moved render.Build, inputs overlay) error {
	if i := slices.IndexFunc(inputs, (*Input).needsEdit); i >= 0 {
		return fmt.Errorf("it needs the edit of %s in this list; make that, and run migrate again", inputs[i].Path)
	}
	switch {
	case moved.Err != nil && old.Err != nil:
		return fmt.Errorf("it cannot be built: %w; %s, or move its Rollouts by hand", old.Err.Cause, old.Err.Remedy)
	case moved.Err != nil:
		return fmt.Errorf("after the move, %w; %s", moved.Err.Cause, editFirst)
	case old.Err != nil:
		// A patch that has been moved already does not fit the old base. The new build then only has to need no move.
		old = moved
	case len(old.Rollouts) != len(moved.Rollouts):
		return errors.New("after the move, it would build other Rollouts; " + editFirst)
	}
	for i, ro := range old.Rollouts {
		if err := o.compareRollouts(ro.Object, moved.Rollouts[i].Object); err != nil {
			return fmt.Errorf("%s: %w", newRollout(ro.Object, o), err)
		}
	}
	return nil
}

func (o Options) compareRollouts(old, moved resource.Object) error {
	want, refusals := o.migrated(old)
	if len(refusals) > 0 && !o.Reverse { // A merge patch that has been moved already gives the old base both blocks.
		want, refusals = o.migrated(moved)
	}
	if len(refusals) > 0 {
		return errors.New(refusals[0])
	}
	path := firstDifference(want, moved, "spec", "strategy")
	if path == nil {
		return nil
	}
	show := func(object resource.Object) string {
		return strings.TrimPrefix(resource.Text(resource.Get(object, path...)), "null")
	}
	return fmt.Errorf("after the move, %s would be %.200s in place of %.200s; %s",
		strings.Join(path, "."), cmp.Or(show(moved), "nothing"), cmp.Or(show(want), "nothing"), editFirst)
}

func (o Options) migrated(object resource.Object) (moved resource.Object, refusals []string) {
	r := newRollout(runtime.DeepCopyJSON(object), o)
	r.patch = false
	r.plan()
	return r.object, r.refusals
}

// firstDifference returns the path of the first field in which two objects differ at or below a path, or nil.
func firstDifference(a, b resource.Object, path ...string) []string {
	if resource.Equal(resource.Get(a, path...), resource.Get(b, path...)) {
		return nil
	}
	if first, second := resource.Map(a, path...), resource.Map(b, path...); first != nil && second != nil {
		for _, key := range slices.Concat(slices.Sorted(maps.Keys(first)), slices.Sorted(maps.Keys(second))) {
			if below := firstDifference(a, b, append(slices.Clip(path), key)...); below != nil {
				return below
			}
		}
	}
	return path
}
