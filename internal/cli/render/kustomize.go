package render

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// addKustomizationRoot plans a kustomization that nothing may include.
func (l *loader) addKustomizationRoot(dir string) {
	k := l.readKustomization(dir, nil)
	j := l.addRoot(dir, l.repo.name(dir), l.repo.name(kustomizationFile(dir)))
	if !k.isComponent {
		l.planKustomization(j, k)
		return
	}
	for _, f := range k.inputs {
		j.root.uses.Insert(f.path)
	}
	j.done = true
	if slices.ContainsFunc(k.inputs, func(f *file) bool { return canarySign.Match(f.data) }) {
		j.report(hint("give an overlay that includes it", "it is a component that nothing includes"), false)
	}
}

func (l *loader) planKustomization(j *job, k *kustomization) {
	j.root.uses.Insert(k.uses.UnsortedList()...)
	if mayHoldOwners(k.inputs) && j.turn != withVariables {
		j.turn = withOwners
	}
	j.steps = append(j.steps, func(ctx context.Context) error {
		if k.err != nil {
			return k.err
		}
		objects, err := l.build(ctx, j, k)
		j.add(objects, j.namespace)
		if len(k.omitted) > 0 && !errors.Is(err, errNoTool) {
			k.reportOmitted(j, objects, err)
			return nil
		}
		return err
	})
}

// reportOmitted says that a kustomization was built, or failed, without some of its parts.
func (k *kustomization) reportOmitted(j *job, built []manifest.Object, failure error) {
	const remedy = "keep a copy of it in the repository as plain files, or " + renderItYourself
	inputs := k.inputs
	if j.owner != nil {
		inputs = append(slices.Clip(inputs), asFile(j.owner.Object["spec"]))
	}
	// Without a Rollout of its own, what a kustomization says about Rollouts is meant for one that it lacks.
	hasOwn := slices.ContainsFunc(built, isRollout)
	lacksOne := !hasOwn && (mayHoldRollout(inputs...) || failure != nil && mayHoldOwners(inputs))
	for i, omitted := range k.omitted {
		mayHold := omitted.hasSign || omitted.changesOthers && hasOwn
		if failure != nil && i == 0 {
			j.report(hint(remedy, "%s, and without it %s", omitted.what, unreadable(failure).Message), mayHold || lacksOne)
		} else {
			j.report(hint(remedy, "%s, so it was left out", omitted.what), mayHold || lacksOne && failure == nil)
		}
	}
}

func (l *loader) build(ctx context.Context, j *job, k *kustomization) ([]manifest.Object, error) {
	program, verb, err := findKustomize()
	if err != nil {
		return nil, err
	}
	// The copy has each file under its whole path, so that every relative path leads to the same file in it.
	inCopy := func(path string) string { return "." + path[len(filepath.VolumeName(path)):] }
	files := map[string][]byte{}
	for path, data := range k.files {
		files[inCopy(path)] = data
	}
	dir, err := l.writeFiles(files)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	top := filepath.Join(dir, inCopy(l.repo.top)) + string(filepath.Separator)
	names := strings.NewReplacer(top, "", dir, "")
	// Flux lets a kustomization name any file of the repository, and Argo CD can be set to.
	output, err := runTool(ctx, dir, names, program, verb, "--load-restrictor=LoadRestrictionsNone", inCopy(k.dir))
	if err != nil {
		return nil, hint("correct the kustomization", "%w", err)
	}
	objects, err := l.parseOutput(j, output)
	k.place(objects, j)
	return objects, err
}

func findKustomize() (program, verb string, err error) {
	if program, err := exec.LookPath("kustomize"); err == nil {
		return program, "build", nil
	}
	if program, err := exec.LookPath("kubectl"); err == nil {
		return program, "kustomize", nil
	}
	return "", "", hint("install kustomize or kubectl", "kustomize %w, so no kustomization was checked", errNoTool)
}

// overrides are the fields of a kustomization that an Application or a Flux Kustomization may set.
type overrides struct {
	NamePrefix, NameSuffix, Namespace string
	Patches, Components               []any
}

func (o overrides) apply(fields resource.Object) {
	for key, value := range map[string]string{
		"namePrefix": o.NamePrefix, "nameSuffix": o.NameSuffix, "namespace": o.Namespace,
	} {
		if value != "" {
			fields[key] = value
		}
	}
	appendTo(fields, "patches", o.Patches...)
	appendTo(fields, "components", o.Components...)
}

// withoutMissingComponents leaves out the components that dir lacks.
func (o overrides) withoutMissingComponents(dir string) overrides {
	o.Components = slices.DeleteFunc(o.Components, func(name any) bool {
		return !exists(filepath.Join(dir, resource.String(name)))
	})
	return o
}

func appendTo(fields resource.Object, key string, items ...any) {
	if len(items) > 0 {
		fields[key] = append(resource.List(fields, key), items...)
	}
}

func mergeInto(fields resource.Object, key string, pairs resource.Object) {
	for name, value := range pairs {
		fields[key] = resource.With(resource.Map(fields, key), value, name)
	}
}

// planFiles adds the step that reads plain manifests.
func (l *loader) planFiles(j *job, paths []string) error {
	var files []*file
	for _, path := range paths {
		f, err := l.repo.read(path)
		if err != nil {
			return err
		}
		files = append(files, f)
		j.root.uses.Insert(f.path)
	}
	if mayHoldOwners(files) && j.turn != withVariables {
		j.turn = withOwners
	}
	j.steps = append(j.steps, func(context.Context) error {
		var all []manifest.Object
		for _, f := range files {
			objects, err := f.objects(l.keeping(j))
			if err != nil && (mayHoldRollout(f) || mayHoldOwners([]*file{f})) {
				j.fail(err)
			}
			all = append(all, objects...)
		}
		j.add(all, j.namespace)
		return nil
	})
	return nil
}
