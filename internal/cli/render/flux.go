package render

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var routedKind = regexp.MustCompile(`\bkind: *["']?(Service|Ingress|VirtualService|DestinationRule|[A-Z]+Route)\b`)

// reference names a source, a ConfigMap or a Secret.
type reference struct {
	Kind, Name            string
	ValuesKey, TargetPath string
	Optional              bool
}

// fluxTarget has the fields that say where a HelmRelease or a Kustomization goes.
type fluxTarget struct {
	TargetNamespace string
	KubeConfig      struct{ SecretRef, ConfigMapRef struct{ Name string } }
}

type helmReleaseSpec struct {
	fluxTarget
	ReleaseName string
	ChartRef    reference
	Chart       struct {
		Spec struct {
			Chart, Version           string
			SourceRef                reference
			ValuesFiles              []string
			IgnoreMissingValuesFiles bool
		}
	}
	ValuesFrom    []reference
	PostRenderers []any
}

type fluxKustomizationSpec struct {
	fluxTarget
	overrides
	Path                    string
	SourceRef               reference
	IgnoreMissingComponents bool
	CommonMetadata          struct{ Labels, Annotations resource.Object }
	PostBuild               *postBuild
}

func (t fluxTarget) aim(j *job) {
	j.cluster = cmp.Or(t.KubeConfig.SecretRef.Name, t.KubeConfig.ConfigMapRef.Name, j.cluster)
	j.namespace = t.TargetNamespace
}

// holdsValues accepts the objects that Flux reads before it renders.
func holdsValues(object resource.Object) bool {
	kind := resource.String(object, "kind")
	return kind == "ConfigMap" || kind == "Secret" || kind == "GitRepository"
}

// urlOf returns the URL of a GitRepository that lies with the owner that names it, or else in any plain file.
func (l *loader) urlOf(j *job, source reference) string {
	jobs := []*job{j.parent}
	for _, r := range l.roots {
		jobs = append(jobs, r.jobs...)
	}
	return resource.String(findObject(jobs, source, ""), "spec", "url")
}

func findObject(jobs []*job, ref reference, namespace string) resource.Object {
	for _, j := range jobs {
		for _, o := range j.objects {
			if resource.String(o.Object, "metadata", "name") == ref.Name && o.Object["kind"] == ref.Kind &&
				sameNamespace(namespaceOf(o.Object), namespace) {
				return o.Object
			}
		}
	}
	return nil
}

// fluxDirectory returns the directory that a path of a source names, or "" if it is kept elsewhere.
func (l *loader) fluxDirectory(j *job, source reference, name string) (string, error) {
	if source.Kind != "GitRepository" {
		return "", nil
	}
	var url string
	if path.Clean("/"+name) == "/" {
		url = l.urlOf(j, source)
	}
	return l.repo.directory(url, name)
}

// dataOf returns the data of a ConfigMap or Secret. It is nil if the input lacks that, or has it encrypted.
func (j *job) dataOf(ref reference) map[string]string {
	object := findObject(j.neighbours, ref, namespaceOf(j.owner.Object))
	if object == nil || object["sops"] != nil {
		return nil
	}
	data := map[string]string{}
	for key, value := range resource.Map(object, "data") {
		data[key] = fmt.Sprint(value)
		if ref.Kind == "Secret" {
			decoded, _ := base64.StdEncoding.DecodeString(data[key])
			data[key] = string(decoded)
		}
	}
	for key, value := range resource.Map(object, "stringData") {
		data[key] = fmt.Sprint(value)
	}
	return data
}

func (l *loader) planHelmRelease(j *job) error {
	var spec helmReleaseSpec
	if err := decode(j.owner.Object["spec"], &spec); err != nil {
		return err
	}
	spec.aim(j)
	j.turn = helmReleases
	from := spec.Chart.Spec
	name := cmp.Or(from.Chart, spec.ChartRef.Name)
	dir, err := l.fluxDirectory(j, from.SourceRef, name)
	valuesDir := l.repo.top
	if from.SourceRef.Kind == "HelmRepository" {
		dir = l.publishedChart(name, from.Version)
		valuesDir = dir
	}
	if err != nil || name == "" || l.repo.excludes(dir) {
		return err
	}
	r := &release{
		name: fluxReleaseName(spec, j.owner.Object), namespace: cmp.Or(j.namespace, namespaceOf(j.owner.Object)),
		withoutDefaults: len(from.ValuesFiles) > 0,
	}
	if dir == "" {
		j.steps = append(j.steps, func(context.Context) error {
			_ = r.addFluxValues(j, spec) // Whatever they lack, the chart is not rendered.
			l.reportRemoteChart(j, name, r.inputs())
			return nil
		})
		return nil
	}
	r.chart = l.chart(dir)
	j.root.uses.Insert(dir).Insert(r.chart.uses()...)
	for _, name := range from.ValuesFiles {
		f, err := l.repo.read(filepath.Join(valuesDir, name))
		if err == nil {
			r.values = append(r.values, f)
		} else if !from.IgnoreMissingValuesFiles || !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	j.steps = append(j.steps, func(context.Context) error {
		for _, ref := range r.addFluxValues(j, spec) {
			// A Secret is seldom in the input, and seldom has a strategy.
			j.report(hint("give lint that object too, in the same environment",
				"the input lacks the values of %s %s", ref.Kind, ref.Name),
				ref.Kind != "Secret" && mayHoldRollout(append(r.inputs(), r.chart.all()...)...))
		}
		return nil
	})
	l.planRelease(j, r)
	if len(spec.PostRenderers) > 0 {
		j.steps = append(j.steps, func(context.Context) error {
			patches := asFile(spec.PostRenderers)
			j.report(hint("make that change in the chart or its values, or "+renderItYourself, "its postRenderers were not run"),
				mayHoldRollout(patches) || routedKind.Match(patches.data) && slices.ContainsFunc(j.objects, isRollout))
			return nil
		})
	}
	return nil
}

// fluxReleaseName shortens a long name with its hash, as helm-controller does.
func fluxReleaseName(spec helmReleaseSpec, owner resource.Object) string {
	name := resource.String(owner, "metadata", "name")
	if spec.TargetNamespace != "" {
		name = spec.TargetNamespace + "-" + name
	}
	name = cmp.Or(spec.ReleaseName, name)
	if len(name) > 53 {
		return fmt.Sprintf("%.40s-%.6x", name, sha256.Sum256([]byte(name)))
	}
	return name
}

// addFluxValues adds valuesFrom and then values. It returns the references that are needed and were not found.
func (r *release) addFluxValues(j *job, spec helmReleaseSpec) (missing []reference) {
	for _, ref := range spec.ValuesFrom {
		value, ok := j.dataOf(ref)[cmp.Or(ref.ValuesKey, valuesFile)]
		if !ok && !ref.Optional {
			missing = append(missing, ref)
		}
		switch {
		case ok && ref.TargetPath == "":
			r.values = append(r.values, &file{data: []byte(value)})
		case ok:
			unquoted := strings.Trim(value, `"'`)
			r.parameters = append(r.parameters, parameter{name: ref.TargetPath, value: unquoted, isString: unquoted != value})
		case !ref.Optional && ref.TargetPath != "": // A chart may insist on a password.
			r.parameters = append(r.parameters, parameter{name: ref.TargetPath, value: "unknown"})
		}
	}
	if values := resource.Map(j.owner.Object, "spec", "values"); values != nil {
		r.values = append(r.values, asFile(values))
	}
	return missing
}

func (l *loader) planFluxKustomization(j *job) error {
	var spec fluxKustomizationSpec
	if err := decode(j.owner.Object["spec"], &spec); err != nil {
		return err
	}
	spec.aim(j)
	dir, err := l.fluxDirectory(j, spec.SourceRef, spec.Path)
	switch {
	case err != nil || spec.SourceRef.Kind == "" || l.repo.excludes(dir):
		return err
	case dir == "":
		l.reportRemotePath(j, spec.SourceRef.Kind+" "+spec.SourceRef.Name, spec.Path, nil)
		return nil
	}
	if spec.PostBuild != nil && len(spec.PostBuild.SubstituteFrom) > 0 {
		j.turn = withVariables
	}
	if spec.IgnoreMissingComponents {
		spec.overrides = spec.withoutMissingComponents(dir)
	}
	if err := l.planFluxDirectory(j, spec, dir); err != nil {
		return err
	}
	j.steps = append(j.steps, func(context.Context) error {
		for i, o := range j.objects {
			j.objects[i].Object = spec.finish(o.Object)
		}
		return spec.PostBuild.substitute(j)
	})
	return nil
}

// planFluxDirectory needs no tool for plain files that the Kustomization leaves as they are.
func (l *loader) planFluxDirectory(j *job, spec fluxKustomizationSpec, dir string) error {
	var resources []any
	if kustomizationFile(dir) == "" {
		files, bases, err := l.fluxResources(dir)
		if err != nil {
			return err
		}
		if len(bases)+len(spec.Patches)+len(spec.Components) == 0 && spec.NamePrefix+spec.NameSuffix == "" {
			return l.planFiles(j, files)
		}
		for _, path := range append(files, bases...) {
			resources = append(resources, path)
		}
	}
	j.root.uses.Insert(dir)
	spec.Namespace = spec.TargetNamespace
	l.planKustomization(j, l.readKustomization(dir, func(fields resource.Object) {
		appendTo(fields, "resources", resources...)
		spec.apply(fields)
	}))
	return nil
}

// fluxResources returns what Flux lists in the kustomization that it writes for a directory with none.
func (l *loader) fluxResources(dir string) (files, bases []string, err error) {
	found, err := l.repo.list(dir)
	inBase := func(path string) bool {
		return slices.ContainsFunc(found.kustomizations, func(base string) bool { return base != path && within(base, path) })
	}
	bases = slices.DeleteFunc(slices.Clone(found.kustomizations), inBase)
	files = slices.DeleteFunc(found.manifests, func(path string) bool {
		return filepath.Ext(path) == ".json" || inBase(path) || l.isKindless(path)
	})
	return files, bases, err
}

func (l *loader) isKindless(path string) bool {
	f, err := l.repo.read(path)
	var objects []manifest.Object
	if err == nil {
		objects, err = f.objects(func(object resource.Object) bool { return object["apiVersion"] != nil })
	}
	return err == nil && len(objects) == 0
}

// finish gives an object the Kustomization's namespace, labels and annotations.
func (spec fluxKustomizationSpec) finish(object resource.Object) resource.Object {
	if spec.TargetNamespace != "" {
		object = resource.With(object, spec.TargetNamespace, "metadata", "namespace")
	}
	for key, value := range spec.CommonMetadata.Labels {
		object = resource.With(object, value, "metadata", "labels", key)
	}
	for key, value := range spec.CommonMetadata.Annotations {
		object = resource.With(object, value, "metadata", "annotations", key)
	}
	return object
}
