package render

import (
	"cmp"
	"context"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// overrides are the fields of a kustomization that an Application or a Flux Kustomization may set.
type overrides struct {
	NamePrefix, NameSuffix, Namespace           string
	Patches, Components                         []any
	CommonLabels, CommonAnnotations             resource.Object
	LabelWithoutSelector, LabelIncludeTemplates bool
	IgnoreMissingComponents                     bool
	// resources are those that Flux lists for a directory with no kustomization.
	resources []any
}

func (o overrides) apply(fields resource.Object, dir string) {
	for key, value := range map[string]string{
		"namePrefix": o.NamePrefix, "nameSuffix": o.NameSuffix, "namespace": o.Namespace,
	} {
		if value != "" {
			fields[key] = value
		}
	}
	for name, value := range o.CommonAnnotations {
		fields["commonAnnotations"] = resource.With(resource.Map(fields, "commonAnnotations"), value, name)
	}
	added := map[string][]any{"resources": o.resources, "patches": o.Patches}
	for _, name := range o.Components {
		if !o.IgnoreMissingComponents || exists(filepath.Join(dir, resource.String(name))) {
			added["components"] = append(added["components"], name)
		}
	}
	if len(o.CommonLabels) > 0 {
		added["labels"] = []any{resource.Object{
			"pairs": o.CommonLabels, "includeSelectors": !o.LabelWithoutSelector, "includeTemplates": o.LabelIncludeTemplates,
		}}
	}
	for key, items := range added {
		if len(items) > 0 {
			fields[key] = append(resource.List(fields, key), items...)
		}
	}
}

// addKustomizationRoot plans to build a kustomization by itself. That is dropped if another includes it or an owner
// names it. A component cannot be built alone.
func (l *loader) addKustomizationRoot(dir string) {
	k := l.repo.readKustomization(dir, overrides{})
	j := l.addRoot(dir, l.repo.name(dir), l.repo.name(kustomizationFile(dir)))
	if k.isComponent {
		j.root.use(k.inputs...)
	} else {
		l.planKustomization(j, k)
	}
}

func (l *loader) planKustomization(j *job, k *kustomization) {
	j.kustomizations = append(j.kustomizations, k)
	if k.unsupported != nil && !mayHoldRollout(append(slices.Clip(k.inputs), j.spec())...) {
		j.report(k.unsupported, false) // Its files are read by themselves, so that any Applications are still followed.
		return
	}
	j.root.uses.Insert(k.uses.UnsortedList()...)
	if mayHoldOwners(k.inputs...) {
		j.phase = withOwners
	}
	j.steps = append(j.steps, func(ctx context.Context) error {
		objects, err := l.build(ctx, j, k)
		l.placeInKustomization(j, k, objects)
		j.add(objects, j.namespace)
		return err
	})
}

func (l *loader) build(ctx context.Context, j *job, k *kustomization) ([]manifest.Object, error) {
	if err := cmp.Or(k.unsupported, k.err); err != nil {
		return nil, err
	}
	verb := "build"
	program, err := exec.LookPath("kustomize")
	if err != nil {
		verb = "kustomize"
		program, err = exec.LookPath("kubectl")
	}
	if err != nil {
		return nil, hint("install kustomize or kubectl", "kustomize %w, so no kustomization was checked", errNoTool)
	}
	run := toolRun{
		// Flux lets a kustomization name any file of the repository, and Argo CD can be set to.
		args:  []string{verb, "--load-restrictor=LoadRestrictionsNone", inCopy(k.dir)},
		files: map[string][]byte{},
		names: []string{inCopy(l.repo.top)[1:] + string(filepath.Separator), ""},
	}
	maps.Copy(k.files, k.checked)
	for path, data := range k.files {
		run.files[inCopy(path)] = data
	}
	output, err := run.output(ctx, program)
	if err != nil {
		failure := hint("correct the kustomization", "%w", err)
		if len(k.overrides.Patches)+len(k.overrides.resources) == 0 { // Otherwise the owner may be the one to correct.
			failure.File = l.repo.name(kustomizationFile(k.dir))
		}
		return nil, failure
	}
	return l.parseOutput(j, output)
}
