package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

const editFirst = "give migrate all of its bases and patches, or write its patch for the moved Rollout by hand " +
	"and run migrate again"

// Input is a file, and what Rewrite has made of it.
type Input struct {
	Path string
	Result
	// Failed marks a file that may have routing, and could not be converted.
	Failed bool
	// Held marks a file that must stay as it is, for the sake of a kustomization.
	Held bool
}

// needsEdit reports a file that kustomize reads, and that is not right until it has been edited by hand.
// The routing in an object, such as a HelmRelease, is no part of the build.
func (i *Input) needsEdit() bool { return i.Failed || i.configuresKustomize && len(i.HandEdits) > 0 }

// RealPath is the same for all paths that lead to one file.
func RealPath(path string) string {
	absolute, _ := filepath.Abs(path)
	target, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(target, absolute)
}

// HoldOverlays finds each kustomization that would no longer build its Rollouts, moved and otherwise the same.
// It marks as held the inputs of that one and of all that share such an input, and returns the reasons.
func HoldOverlays(inputs []*Input, options Options) (reasons []string) {
	byPath := map[string]*Input{}
	for _, input := range inputs {
		byPath[RealPath(input.Path)] = input
	}
	before := builder{Options: options, inputs: byPath, done: map[string]build{}, open: map[string]bool{}}
	after := builder{Options: options, inputs: byPath, done: map[string]build{}, open: map[string]bool{}, moved: true}
	var builds []build
	for _, input := range inputs {
		if !manifest.IsKustomization(input.Path) {
			continue
		}
		old, _ := before.directory(filepath.Dir(input.Path))
		if old.isComponent || !slices.ContainsFunc(old.inputs, (*Input).Changed) {
			continue
		}
		builds = append(builds, old)
		moved, _ := after.directory(filepath.Dir(input.Path))
		if err := options.compareBuilds(old, moved); err != nil {
			reasons = append(reasons, input.Path+": "+err.Error())
			old.hold()
		}
		for _, used := range old.inputs { // Their base has been seen.
			used.Warnings = slices.DeleteFunc(used.Warnings, func(w string) bool { return strings.HasSuffix(w, baseToo) })
		}
	}
	for spreads := len(reasons) > 0; spreads; {
		spreads = slices.ContainsFunc(builds, func(b build) bool {
			return slices.ContainsFunc(b.inputs, func(input *Input) bool { return input.Held }) && b.hold()
		})
	}
	return reasons
}

// hold marks the inputs that would change, and reports whether any was not held yet.
func (made *build) hold() (added bool) {
	for _, input := range made.inputs {
		if input.Changed() && !input.Held {
			input.Held, added = true, true
		}
	}
	return added
}

// compareBuilds says why the second build is not the migration of the first. Their steps correspond one to one.
func (o Options) compareBuilds(old, moved build) error {
	for _, input := range old.inputs {
		if input.needsEdit() {
			return fmt.Errorf("it needs the edit of %s in this list; make that, and run migrate again", input.Path)
		}
	}
	if len(old.rollouts) != len(moved.rollouts) || len(old.blind) != len(moved.blind) {
		return errors.New("it could not be read after the move; " + editFirst)
	}
	for i, s := range old.blind {
		if s != moved.blind[i] {
			return fmt.Errorf("a patch in %s may be meant for a Rollout from %s, which migrate cannot move; "+
				"give its target the name of a local Rollout, or move both by hand", s.file, old.unread)
		}
	}
	for i, ro := range old.rollouts {
		if err := cmp.Or(o.compareRollouts(ro, moved.rollouts[i]), o.checkRenames(old, ro.object)); err != nil {
			return fmt.Errorf("%s: %w", newRollout(ro.object, o), err)
		}
	}
	return nil
}

func (o Options) compareRollouts(old, moved builtRollout) error {
	// A patch that has been moved already does not fit the old base. The new build then only has to need no move.
	halfMoved := false
	for i, s := range moved.steps[:min(len(old.steps), len(moved.steps))] {
		if s.failed && !old.steps[i].failed {
			return fmt.Errorf("after the move, %.200s in %s would not apply; %s", s.text, s.file, editFirst)
		}
		halfMoved = halfMoved || old.steps[i].failed && !s.failed
	}
	want, refusals := o.migrated(old.object)
	if halfMoved || len(refusals) > 0 && !o.Reverse {
		want, refusals = o.migrated(moved.object)
	}
	if len(refusals) > 0 {
		return errors.New(refusals[0])
	}
	path := firstDifference(want, moved.object, "spec", "strategy")
	if path == nil {
		return nil
	}
	show := func(object resource.Object) string {
		return strings.TrimPrefix(resource.Text(resource.Get(object, path...)), "null")
	}
	return fmt.Errorf("after the move, %s would be %.200s in place of %.200s; %s",
		strings.Join(path, "."), cmp.Or(show(moved.object), "nothing"), cmp.Or(show(want), "nothing"), editFirst)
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

// checkRenames fails if namePrefix or nameSuffix follows the names in a block only where that stands now.
func (o Options) checkRenames(old build, object resource.Object) error {
	follows := func(keys []string) bool {
		spec := fieldSpec(keys)
		return slices.ContainsFunc(old.configurations, func(text string) bool { return strings.Contains(text, spec) })
	}
	for _, m := range o.moves() {
		if !old.renames || resource.Get(resource.Map(object, routingPath...), m.from...) == nil ||
			!follows(m.from) || follows(m.to) {
			continue
		}
		remedy := "add Lanekeeper's deploy/kustomize/names to its components, keep Argo's rollout-transform.yaml as it is"
		if o.Reverse {
			remedy = "add Argo's rollout-transform.yaml to its configurations"
		}
		return fmt.Errorf("its namePrefix or nameSuffix would not follow the names in %s; %s, and run migrate again",
			strings.Join(m.to, "."), remedy)
	}
	return nil
}
