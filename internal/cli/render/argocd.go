package render

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// argoSource has the fields of an Application's source that decide what is rendered.
type argoSource struct {
	RepoURL, Path, Chart, TargetRevision, Ref string

	Helm      *argoHelm
	Kustomize *overrides
	Directory *argoDirectory
	Plugin    resource.Object
}

type argoHelm struct {
	ReleaseName, Namespace, KubeVersion, Values string
	ValueFiles, APIVersions                     []string
	ValuesObject                                resource.Object
	IgnoreMissingValueFiles                     bool
	FileParameters                              []struct{ Name, Path string }
	Parameters                                  []struct {
		Name, Value string
		ForceString bool
	}
}

type argoDirectory struct {
	Recurse          bool
	Include, Exclude string
}

// application is one source of an Application, while it is planned.
type application struct {
	*job
	argoSource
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

func (l *loader) planApplication(j *job) {
	spec := j.owner.Object["spec"]
	j.namespace = resource.String(spec, "destination", "namespace")
	cluster := cmp.Or(resource.String(spec, "destination", "name"), resource.String(spec, "destination", "server"))
	cluster = strings.TrimSuffix(cluster, "/")
	if cluster != "" && cluster != "in-cluster" && cluster != "https://kubernetes.default.svc" {
		j.cluster = cluster
	}
	var refs []string
	for _, source := range sourcesOf(spec) {
		refs = append(refs, "$"+resource.String(source, "ref"))
	}
	for _, source := range sourcesOf(spec) {
		a := &application{job: j, loader: l, name: resource.String(j.owner.Object, "metadata", "name"), refs: refs}
		err := decode(source, &a.argoSource)
		if err == nil {
			err = a.plan()
		}
		j.fail(err)
	}
}

func (a *application) plan() (err error) {
	if a.Ref != "" && a.Path == "" && a.Chart == "" {
		return nil
	}
	if a.Chart == "" && strings.HasPrefix(a.RepoURL, "oci://") {
		a.Chart = path.Base(a.RepoURL)
	}
	var dir string
	if a.Chart != "" {
		dir = a.loader.publishedChart(a.Chart, a.TargetRevision)
	} else if dir, err = a.loader.repo.directory(a.RepoURL, a.Path); err != nil || a.loader.repo.excludes(dir) {
		return err
	}
	if dir == "" {
		a.reportRemote()
		return nil
	}
	// Image updaters write these files, and they seldom say more than an image.
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + a.name + ".yaml"} {
		if f, err := a.loader.repo.read(filepath.Join(dir, name)); err == nil && mayHoldRollout(f) {
			a.fail(hint("move that setting into the Application", "%s was not applied", f.name))
		}
	}
	switch {
	case a.Plugin != nil:
		a.report(hint(renderItYourself, "a config management plugin renders %s", a.Path),
			mayHoldRollout(a.spec()) || a.loader.mayHoldRolloutAt(dir))
	case a.Helm != nil || a.Kustomize == nil && a.Directory == nil && isChart(dir):
		return a.planChart(cmp.Or(a.Helm, &argoHelm{}), dir)
	case a.Kustomize != nil && kustomizationFile(dir) == "":
		return hint("correct the path", "%s has no kustomization.yaml", a.Path)
	case a.Kustomize != nil || a.Directory == nil && kustomizationFile(dir) != "":
		a.root.uses.Insert(dir)
		a.loader.planKustomization(a.job, a.loader.repo.readKustomization(dir, *cmp.Or(a.Kustomize, &overrides{})))
	default:
		return a.planDirectory(cmp.Or(a.Directory, &argoDirectory{}), dir)
	}
	return nil
}

func (a *application) reportRemote() {
	var values []*file
	for _, name := range cmp.Or(a.Helm, &argoHelm{}).ValueFiles {
		files, _ := a.readValues(name, filepath.Join(a.loader.repo.top, a.Path)) // They may be kept elsewhere too.
		values = append(values, files...)
	}
	if a.Chart != "" {
		a.loader.reportRemoteChart(a.job, a.Chart, values)
	} else {
		a.reportRemotePath(a.RepoURL, a.Path, values...)
	}
}

func (j *job) reportRemotePath(repository, name string, values ...*file) {
	j.report(hint("correct the path, or check it in its own repository and leave it out here with --exclude",
		"the path %s of %s is not in this repository", cmp.Or(name, "."), repository),
		mayHoldRollout(append(values, j.spec())...))
}

func (a *application) planChart(helm *argoHelm, dir string) error {
	r := &release{
		chart: a.loader.chart(dir), name: cmp.Or(helm.ReleaseName, a.name), namespace: cmp.Or(helm.Namespace, a.namespace),
	}
	a.root.uses.Insert(dir).Insert(r.chart.uses...)
	for _, name := range helm.ValueFiles {
		files, err := a.readValues(name, dir)
		if !helm.IgnoreMissingValueFiles || !errors.Is(err, fs.ErrNotExist) {
			a.fail(err)
		}
		r.values = append(r.values, files...)
	}
	if helm.ValuesObject != nil {
		r.values = append(r.values, asFile(helm.ValuesObject))
	} else if helm.Values != "" {
		r.values = append(r.values, &file{data: []byte(helm.Values)})
	}
	for _, p := range helm.Parameters {
		r.set(p.Name, escapeCommas(a.expand(p.Value)), p.ForceString)
	}
	for _, p := range helm.FileParameters {
		files, err := a.readValues(p.Path, dir)
		if err != nil {
			return err
		}
		r.flags = append(r.flags, "--set-literal="+p.Name+"="+string(files[0].data))
	}
	for _, version := range helm.APIVersions {
		r.flags = append(r.flags, "--api-versions="+version)
	}
	if helm.KubeVersion != "" {
		r.flags = append(r.flags, "--kube-version="+helm.KubeVersion)
	}
	if !slices.ContainsFunc(a.unchecked, Unchecked.isError) {
		a.loader.planRelease(a.job, r)
	}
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
func (a *application) expand(text string) string {
	return os.Expand(text, func(name string) string {
		if strings.HasPrefix(name, "ARGOCD_APP_REVISION") {
			return "abcdef0"
		}
		return map[string]string{
			"$": "$", "ARGOCD_APP_NAME": a.name, "ARGOCD_APP_NAMESPACE": a.namespace,
			"ARGOCD_APP_PROJECT_NAME": resource.String(a.owner.Object, "spec", "project"),
			"ARGOCD_APP_SOURCE_PATH":  a.Path, "ARGOCD_APP_SOURCE_REPO_URL": a.RepoURL,
			"ARGOCD_APP_SOURCE_TARGET_REVISION": a.TargetRevision,
		}[name]
	})
}

// readValues returns the files that an entry of valueFiles names, at least one. The entry is relative to the chart's
// directory, or to the top of the repository if it begins with a slash or a $ref.
func (a *application) readValues(name, dir string) ([]*file, error) {
	repo := a.loader.repo
	if ref, rest, _ := strings.Cut(name, "/"); slices.Contains(a.refs, ref) {
		name = "/" + rest
	}
	name = a.expand(name)
	if strings.Contains(name, "://") {
		return nil, hint("keep the file in the repository", "the values file %s is remote", name)
	}
	if strings.HasPrefix(name, "/") {
		dir = repo.top
	}
	paths := []string{filepath.Join(dir, name)}
	if matches, _ := filepath.Glob(paths[0]); len(matches) > 0 && repo.contains(paths[0]) {
		paths = matches
	}
	files, err := repo.readAll(paths)
	a.root.use(files...)
	return files, err
}

// planDirectory adds the step that reads plain manifests.
func (a *application) planDirectory(options *argoDirectory, dir string) error {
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
	files, err := a.loader.repo.readAll(slices.DeleteFunc(found.manifests, leftOut))
	a.root.use(files...)
	if mayHoldOwners(files...) {
		a.phase = withOwners
	}
	a.steps = append(a.steps, func(context.Context) error {
		a.add(a.loader.parseFiles(a.job, files), a.namespace)
		return nil
	})
	return err
}

// globPattern reads a pattern of Argo CD, in which a star also matches slashes. It returns nil for a wrong one.
func globPattern(glob string) *regexp.Regexp {
	text := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\{`, "(", `\}`, ")", ",", "|", `\[!`, "[^", `\[`, "[", `\]`, "]").
		Replace(regexp.QuoteMeta(glob))
	pattern, _ := regexp.Compile("^(" + text + ")$")
	return pattern
}
