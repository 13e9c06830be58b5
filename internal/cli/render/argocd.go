package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

var exactVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+\S*$`)

// argoSource has the fields of an Application's source that decide what is rendered.
type argoSource struct {
	RepoURL, Path, Chart, TargetRevision, Ref string

	Helm      *argoHelm
	Kustomize *argoKustomize
	Directory *argoDirectory
	Plugin    resource.Object
}

type argoHelm struct {
	ReleaseName, Namespace, KubeVersion, Values string
	ValueFiles, APIVersions                     []string
	ValuesObject                                json.RawMessage
	IgnoreMissingValueFiles                     bool
	FileParameters                              []struct{ Name, Path string }
	Parameters                                  []struct {
		Name, Value string
		ForceString bool
	}
}

type argoKustomize struct {
	overrides
	CommonLabels, CommonAnnotations                                      resource.Object
	LabelWithoutSelector, LabelIncludeTemplates, IgnoreMissingComponents bool
}

type argoDirectory struct {
	Recurse          bool
	Include, Exclude string
}

// application is an Application while it is planned.
type application struct {
	*job
	loader *loader
	name   string
	// refs has the names under which values files may refer to other sources.
	refs []string
}

// decode fills a struct from a part of an owner.
func decode(value, into any) error {
	if err := json.Unmarshal([]byte(resource.Text(value)), into); err != nil {
		return hint("correct that field", "it does not decode: %w", err)
	}
	return nil
}

// sourcesOf returns the sources in the spec of an Application.
func sourcesOf(spec any) []any {
	if sources := resource.List(spec, "sources"); len(sources) > 0 {
		return sources
	}
	for _, source := range []any{resource.Get(spec, "sourceHydrator", "drySource"), resource.Get(spec, "source")} {
		if source != nil {
			return []any{source}
		}
	}
	return nil
}

func (l *loader) planApplication(j *job) error {
	spec := j.owner.Object["spec"]
	j.namespace = resource.String(spec, "destination", "namespace")
	cluster := cmp.Or(resource.String(spec, "destination", "name"), resource.String(spec, "destination", "server"))
	cluster = strings.TrimSuffix(cluster, "/")
	if cluster != "" && cluster != "in-cluster" && cluster != "https://kubernetes.default.svc" {
		j.cluster = cluster
	}
	a := application{job: j, loader: l, name: resource.String(j.owner.Object, "metadata", "name")}
	for _, source := range sourcesOf(spec) {
		if ref := resource.String(source, "ref"); ref != "" {
			a.refs = append(a.refs, "$"+ref)
		}
	}
	for _, source := range sourcesOf(spec) {
		if err := a.planSource(source); err != nil {
			return err
		}
	}
	return nil
}

func (a application) planSource(fields any) error {
	var source argoSource
	if err := decode(fields, &source); err != nil {
		return err
	}
	dir, err := a.findSource(source)
	switch {
	case err != nil:
		return err
	case source.Ref != "" && source.Path == "" && source.Chart == "", a.loader.repo.excludes(dir):
		return nil
	case dir == "":
		a.reportRemote(source)
		return nil
	}
	source, err = a.withOverrideFiles(fields, dir)
	switch {
	case err != nil:
		return err
	case source.Plugin != nil:
		a.report(hint(renderItYourself, "a config management plugin renders %s", source.Path),
			mayHoldRollout(asFile(a.owner.Object["spec"])) || a.loader.mayHoldRolloutAt(dir))
		return nil
	case source.Helm != nil || source.Kustomize == nil && source.Directory == nil && isChart(dir):
		return a.planChart(source, dir)
	case source.Kustomize != nil || source.Directory == nil && kustomizationFile(dir) != "":
		a.root.uses.Insert(dir)
		options := cmp.Or(source.Kustomize, &argoKustomize{})
		k := a.loader.readKustomization(dir, func(fields resource.Object) { options.apply(fields, dir) })
		if kustomizationFile(dir) == "" {
			return hint("correct the path", "%s has no kustomization.yaml", source.Path)
		}
		a.loader.planKustomization(a.job, k)
		return nil
	}
	return a.planDirectory(cmp.Or(source.Directory, &argoDirectory{}), dir)
}

// findSource returns the directory of a source, or "" if it is kept elsewhere.
func (a application) findSource(source argoSource) (string, error) {
	if name := remoteChartName(source); name != "" {
		return a.loader.publishedChart(name, source.TargetRevision), nil
	}
	return a.loader.repo.directory(source.RepoURL, source.Path)
}

func remoteChartName(source argoSource) string {
	if source.Chart == "" && strings.HasPrefix(source.RepoURL, "oci://") {
		return path.Base(source.RepoURL)
	}
	return source.Chart
}

// publishedChart returns the directory of the input's chart that a chart repository has under a name and version,
// or "". A range of versions is taken to include the input's.
func (l *loader) publishedChart(name, version string) string {
	for _, c := range l.chartsNamed(name) {
		if resource.String(c.metadata, "version") == version || !exactVersion.MatchString(version) {
			return c.dir
		}
	}
	return ""
}

func (l *loader) chartsNamed(name string) (charts []*chart) {
	for _, c := range l.charts {
		if resource.String(c.metadata, "name") == path.Base(name) {
			charts = append(charts, c)
		}
	}
	slices.SortFunc(charts, func(a, b *chart) int { return cmp.Compare(a.dir, b.dir) })
	return charts
}

// reportRemoteChart says that a chart is kept elsewhere. Another version of it may lie in the input.
func (l *loader) reportRemoteChart(j *job, name string, values []*file) {
	inputs := append(slices.Clip(values), asFile(j.owner.Object["spec"]))
	for _, c := range l.chartsNamed(name) {
		inputs = append(inputs, c.all()...)
	}
	j.report(hint("unpack that version into a directory of the input, as with helm pull --untar, or "+renderItYourself,
		"the chart %s is not in the repository", name), mayHoldRollout(inputs...))
}

func (a application) reportRemote(source argoSource) {
	var values []*file
	for _, name := range cmp.Or(source.Helm, &argoHelm{}).ValueFiles {
		files, _ := a.readValues(name, source, a.loader.repo.top) // They may be kept elsewhere too.
		values = append(values, files...)
	}
	if name := remoteChartName(source); name != "" {
		a.loader.reportRemoteChart(a.job, name, values)
		return
	}
	a.loader.reportRemotePath(a.job, source.RepoURL, source.Path, values)
}

func (l *loader) reportRemotePath(j *job, repository, name string, values []*file) {
	j.report(hint("correct the path, or check it in its own repository and leave it out here with --exclude",
		"the path %s of %s is not in this repository", cmp.Or(name, "."), repository),
		mayHoldRollout(append(values, asFile(j.owner.Object["spec"]))...))
}

// withOverrideFiles merges the .argocd-source files of a directory into a source.
func (a application) withOverrideFiles(fields any, dir string) (source argoSource, err error) {
	merged := []byte(resource.Text(fields))
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + a.name + ".yaml"} {
		if !exists(filepath.Join(dir, name)) {
			continue
		}
		var patch resource.Object
		f, err := a.loader.repo.read(filepath.Join(dir, name))
		if err == nil {
			patch, err = f.mapping()
		}
		if err == nil {
			merged, err = jsonpatch.MergePatch(merged, []byte(resource.Text(patch)))
		}
		if err != nil {
			return source, err
		}
	}
	err = decode(json.RawMessage(merged), &source)
	return source, err
}

func (a application) planChart(source argoSource, dir string) error {
	helm := cmp.Or(source.Helm, &argoHelm{})
	a.root.uses.Insert(dir)
	r := &release{
		chart: a.loader.chart(dir), name: cmp.Or(helm.ReleaseName, a.name),
		namespace: cmp.Or(helm.Namespace, a.namespace), kubeVersion: helm.KubeVersion, apiVersions: helm.APIVersions,
	}
	a.root.uses.Insert(r.chart.uses()...)
	for _, name := range helm.ValueFiles {
		files, err := a.readValues(name, source, dir)
		if err != nil && (!helm.IgnoreMissingValueFiles || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
		r.values = append(r.values, files...)
	}
	if len(helm.ValuesObject) > 0 && string(helm.ValuesObject) != "null" {
		r.values = append(r.values, asFile(helm.ValuesObject))
	} else if helm.Values != "" {
		r.values = append(r.values, &file{data: []byte(helm.Values)})
	}
	for _, p := range helm.Parameters {
		value := escapeCommas(a.expand(p.Value, source))
		r.parameters = append(r.parameters, parameter{name: p.Name, value: value, isString: p.ForceString})
	}
	for _, p := range helm.FileParameters {
		files, err := a.readValues(p.Path, source, dir)
		if err != nil {
			return err
		}
		r.parameters = append(r.parameters, parameter{name: p.Name, file: files[0]})
	}
	a.loader.planRelease(a.job, r)
	return nil
}

// escapeCommas keeps a parameter's value in one piece, unless it is a list such as {a,b}.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
}

// expand fills in the variables of Argo CD's build environment. None comes from lint's own environment.
func (a application) expand(text string, source argoSource) string {
	return os.Expand(text, func(name string) string {
		if strings.HasPrefix(name, "ARGOCD_APP_REVISION") {
			return "abcdef0"
		}
		return map[string]string{
			"$": "$", "ARGOCD_APP_NAME": a.name, "ARGOCD_APP_NAMESPACE": a.namespace,
			"ARGOCD_APP_PROJECT_NAME": resource.String(a.owner.Object, "spec", "project"),
			"ARGOCD_APP_SOURCE_PATH":  source.Path, "ARGOCD_APP_SOURCE_REPO_URL": source.RepoURL,
			"ARGOCD_APP_SOURCE_TARGET_REVISION": source.TargetRevision,
		}[name]
	})
}

// readValues returns the files that an entry of valueFiles names, at least one. It counts from
// the chart's directory, or from the top of the repository if it begins with a slash or a $ref.
func (a application) readValues(name string, source argoSource, dir string) ([]*file, error) {
	repo := a.loader.repo
	if ref, rest, _ := strings.Cut(name, "/"); slices.Contains(a.refs, ref) {
		name = "/" + rest
	}
	name = a.expand(name, source)
	if strings.Contains(name, "://") {
		return nil, hint("keep the file in the repository", "the values file %s is remote", name)
	}
	if strings.HasPrefix(name, "/") {
		dir = repo.top
	}
	paths := []string{filepath.Join(dir, name)}
	if strings.ContainsAny(name, "*?[") && repo.holds(paths[0]) {
		if matches, _ := filepath.Glob(paths[0]); len(matches) > 0 {
			paths = matches
		}
	}
	files := make([]*file, len(paths))
	for i, path := range paths {
		var err error
		files[i], err = repo.read(path)
		if err != nil {
			return nil, err
		}
		a.root.uses.Insert(files[i].path)
	}
	return files, nil
}

func (k argoKustomize) apply(fields resource.Object, dir string) {
	if k.IgnoreMissingComponents {
		k.overrides = k.withoutMissingComponents(dir)
	}
	k.overrides.apply(fields)
	mergeInto(fields, "commonAnnotations", k.CommonAnnotations)
	if len(k.CommonLabels) > 0 {
		appendTo(fields, "labels", resource.Object{
			"pairs": k.CommonLabels, "includeSelectors": !k.LabelWithoutSelector,
			"includeTemplates": k.LabelIncludeTemplates,
		})
	}
}

func (a application) planDirectory(options *argoDirectory, dir string) error {
	found, err := a.loader.repo.list(dir)
	if err != nil {
		return err
	}
	include, exclude := globPattern(cmp.Or(options.Include, "*")), globPattern(options.Exclude)
	if include == nil || exclude == nil {
		return hint("correct the pattern", "directory.include or directory.exclude is not valid")
	}
	leftOut := func(path string) bool {
		rel, _ := filepath.Rel(dir, path) // Both are absolute.
		rel = filepath.ToSlash(rel)
		return !options.Recurse && strings.Contains(rel, "/") || !include.MatchString(rel) || exclude.MatchString(rel)
	}
	for _, path := range slices.DeleteFunc(found.templates, leftOut) {
		if filepath.Ext(path) == ".jsonnet" {
			a.root.uses.Insert(path)
			a.report(hint(renderItYourself, "%s is Jsonnet", a.loader.repo.name(path)), a.loader.mayHoldRolloutAt(dir))
		}
	}
	return a.loader.planFiles(a.job, slices.DeleteFunc(found.manifests, leftOut))
}

// globPattern reads a pattern of Argo CD, in which a star also matches slashes. It returns nil for a wrong one.
func globPattern(glob string) *regexp.Regexp {
	text := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\{`, "(", `\}`, ")", ",", "|", `\[!`, "[^", `\[`, "[", `\]`, "]").
		Replace(regexp.QuoteMeta(glob))
	pattern, _ := regexp.Compile("^(" + text + ")$")
	return pattern
}
