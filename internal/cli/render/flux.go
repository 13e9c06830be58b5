package render

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// routedKind finds a patch's target that is a Service or a routed object.
var routedKind = regexp.MustCompile(
	`\bkind: *["']?((Virtual|Traefik)?Service|Ingress(Route)?|DestinationRule|[A-Z]+Route)\b`)

// reference names a source, a ConfigMap or a Secret.
type reference struct {
	Kind, Name            string
	ValuesKey, TargetPath string
	Optional              bool
}

// fluxSpec has the fields of a HelmRelease and of a Kustomization that decide what is rendered.
type fluxSpec struct {
	TargetNamespace string
	KubeConfig      struct{ SecretRef, ConfigMapRef reference }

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
	Values        resource.Object
	PostRenderers []any

	overrides
	Path           string
	SourceRef      reference
	CommonMetadata struct{ Labels, Annotations resource.Object }
	PostBuild      *postBuild
}

func (l *loader) planFlux(j *job, plan func(*job, fluxSpec) error) error {
	var spec fluxSpec
	if err := decode(j.owner.Object["spec"], &spec); err != nil {
		return err
	}
	j.cluster = cmp.Or(spec.KubeConfig.SecretRef.Name, spec.KubeConfig.ConfigMapRef.Name, j.cluster)
	return plan(j, spec)
}

// holdsValues reports whether an object is of a kind that Flux reads before it renders.
func holdsValues(object resource.Object) bool {
	kind := resource.String(object, "kind")
	return kind == "ConfigMap" || kind == "Secret" || kind == "GitRepository"
}

func findObject(jobs []*job, ref reference, namespace string) manifest.Object {
	for _, j := range jobs {
		for _, o := range j.objects {
			if o.Object["kind"] == ref.Kind && resource.String(o.Object, "metadata", "name") == ref.Name &&
				sameNamespace(namespaceOf(o.Object), namespace) {
				return o
			}
		}
	}
	return manifest.Object{}
}

// fluxDirectory returns the directory that a path of a source names, or "" if it is kept elsewhere.
func (l *loader) fluxDirectory(j *job, source reference, name string) (string, error) {
	if source.Kind != "GitRepository" {
		return "", nil
	}
	jobs := []*job{j.parent}
	for _, r := range l.roots {
		jobs = append(jobs, r.jobs...)
	}
	return l.repo.directory(resource.String(findObject(jobs, source, "").Object, "spec", "url"), name)
}

// dataOf returns the data of a ConfigMap or Secret. It is nil if the input lacks that, or has it encrypted.
func (j *job) dataOf(ref reference) (data map[string]string, holder manifest.Object) {
	holder = findObject(j.neighbours, ref, namespaceOf(j.owner.Object))
	if holder.Object == nil || holder.Object["sops"] != nil {
		return nil, holder
	}
	data = map[string]string{}
	for key, value := range resource.Map(holder.Object, "data") {
		data[key] = fmt.Sprint(value)
		if ref.Kind == "Secret" {
			decoded, _ := base64.StdEncoding.DecodeString(data[key])
			data[key] = string(decoded)
		}
	}
	for key, value := range resource.Map(holder.Object, "stringData") {
		data[key] = fmt.Sprint(value)
	}
	return data, holder
}

func (l *loader) planHelmRelease(j *job, spec fluxSpec) error {
	j.phase = helmReleases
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
		name: fluxReleaseName(spec, j.owner.Object), namespace: cmp.Or(spec.TargetNamespace, namespaceOf(j.owner.Object)),
		withoutDefaults: len(from.ValuesFiles) > 0,
	}
	if dir == "" {
		j.steps = append(j.steps, func(context.Context) error {
			_ = l.addFluxValues(j, r, spec) // Whatever they lack, the chart is not rendered.
			l.reportRemoteChart(j, name, r.inputs())
			return nil
		})
		return nil
	}
	r.chart = l.chart(dir)
	j.root.uses.Insert(dir).Insert(r.chart.uses...)
	for _, name := range from.ValuesFiles {
		f, err := l.repo.read(filepath.Join(valuesDir, name))
		if err == nil {
			r.values = append(r.values, f)
		} else if !from.IgnoreMissingValuesFiles || !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	j.steps = append(j.steps, func(context.Context) error {
		for _, ref := range l.addFluxValues(j, r, spec) {
			// A Secret is seldom in the input, and seldom has a strategy.
			j.report(hint("give lint that object too, in the same environment",
				"the input lacks the values of %s %s", ref.Kind, ref.Name),
				ref.Kind != "Secret" && mayHoldRollout(r.inputs()...))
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
func fluxReleaseName(spec fluxSpec, owner resource.Object) string {
	name := strings.TrimPrefix(spec.TargetNamespace+"-"+resource.String(owner, "metadata", "name"), "-")
	name = cmp.Or(spec.ReleaseName, name)
	if len(name) > 53 {
		return fmt.Sprintf("%.40s-%.6x", name, sha256.Sum256([]byte(name)))
	}
	return name
}

// addFluxValues adds valuesFrom and then values. It returns the references that are needed and were not found.
func (l *loader) addFluxValues(j *job, r *release, spec fluxSpec) (missing []reference) {
	for _, ref := range spec.ValuesFrom {
		data, holder := j.dataOf(ref)
		value, ok := data[cmp.Or(ref.ValuesKey, valuesFile)]
		if !ok && !ref.Optional {
			missing = append(missing, ref)
		}
		switch {
		case ok && ref.TargetPath == "":
			r.values = append(r.values, j.parent.fileWith(value))
			j.sources = append(j.sources, l.passageOf(holder)...)
		case ok:
			unquoted := strings.Trim(value, `"'`)
			r.set(ref.TargetPath, unquoted, unquoted != value)
		case !ref.Optional && ref.TargetPath != "": // A chart may insist on a password.
			r.set(ref.TargetPath, "unknown", false)
		}
	}
	if spec.Values != nil {
		r.values = append(r.values, asFile(spec.Values))
	}
	return missing
}

// fileWith returns the file from which a job's kustomization has generated a text, or else one with no name.
func (j *job) fileWith(text string) *file {
	for _, k := range j.kustomizations {
		for _, f := range k.inputs {
			if string(f.data) == text {
				return f
			}
		}
	}
	return &file{data: []byte(text)}
}

func (l *loader) planFluxKustomization(j *job, spec fluxSpec) error {
	dir, err := l.fluxDirectory(j, spec.SourceRef, spec.Path)
	switch {
	case err != nil || spec.SourceRef.Kind == "" || l.repo.excludes(dir):
		return err
	case dir == "":
		j.reportRemotePath(spec.SourceRef.Kind+" "+spec.SourceRef.Name, spec.Path)
		return nil
	}
	o := spec.overrides
	o.Namespace, o.CommonAnnotations = spec.TargetNamespace, spec.CommonMetadata.Annotations
	o.CommonLabels, o.LabelWithoutSelector = spec.CommonMetadata.Labels, true
	if kustomizationFile(dir) == "" {
		if o.resources, err = l.fluxResources(dir); len(o.resources) == 0 {
			return err
		}
	}
	j.root.uses.Insert(dir)
	l.planKustomization(j, l.repo.readKustomization(dir, o))
	if spec.PostBuild != nil {
		j.steps = append(j.steps, func(context.Context) error { return spec.PostBuild.substitute(j) })
		if len(spec.PostBuild.SubstituteFrom) > 0 {
			j.phase = withVariables
		}
	}
	return nil
}

// fluxResources returns what Flux lists in the kustomization that it writes for a directory with none.
func (l *loader) fluxResources(dir string) (resources []any, err error) {
	found, err := l.repo.list(dir)
	for _, path := range append(found.manifests, found.kustomizations...) {
		includes := func(base string) bool { return base != path && within(base, path) }
		isResource := isDir(path) || filepath.Ext(path) != ".json" && l.repo.fileMatches(path, objectSign)
		if isResource && !slices.ContainsFunc(found.kustomizations, includes) {
			resources = append(resources, "."+path[len(dir):])
		}
	}
	return resources, err
}
