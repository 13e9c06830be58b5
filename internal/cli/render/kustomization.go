package render

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// maxIncludes bounds the kustomizations inside each other.
const maxIncludes = 100

var remotePath = regexp.MustCompile(`(?i)^([a-z][a-z0-9+.-]*://|git::|[a-z][a-z0-9-]*@|github\.com[/:])`)

// kustomization is a copy of a kustomization and all that it includes. Each path in it has been checked, and written
// anew so that it leads into the copy. kustomize has no flag that keeps it from the network, or from running git.
type kustomization struct {
	loader *loader
	dir    string
	// files has the copy, by the paths of the originals.
	files map[string][]byte
	// inputs are the files that were read, and edits those among them that may change others' objects.
	inputs []*file
	edits  []edit
	// uses has the inputs and the included directories.
	uses        sets.Set[string]
	isComponent bool
	omitted     []omission
	// err is the first error. Reading goes on after it, so that no part is taken for a plain manifest.
	err error
}

// edit is a kustomization file or a patch, and how deep it is included.
type edit struct {
	*file
	depth int
}

// omission is something remote, or a plugin, that the copy lacks.
type omission struct {
	what string
	// changesOthers is set if it would do more than add objects, and hasSign if its own settings suggest a Rollout.
	changesOthers, hasSign bool
}

func kustomizationFile(dir string) string {
	for _, name := range manifest.KustomizationNames {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return ""
}

// readKustomization copies the kustomization of a directory. change, if set, edits it first, as Argo CD and
// Flux do. It begins with an empty one if the directory has none.
func (l *loader) readKustomization(dir string, change func(resource.Object)) *kustomization {
	k := &kustomization{loader: l, dir: dir, files: map[string][]byte{}, uses: sets.Set[string]{}}
	top := scope{k, dir, 0}
	fields := resource.Object{}
	if kustomizationFile(dir) != "" {
		fields = top.readFields()
	}
	if change != nil {
		change(fields)
	}
	k.isComponent = fields["kind"] == "Component"
	fields["buildMetadata"] = []any{"originAnnotations"}
	top.copyFields(fields)
	return k
}

// scope is one directory of a kustomization, from which its paths count.
type scope struct {
	*kustomization
	dir   string
	depth int
}

// read returns nil after an error.
func (s scope) read(path string) *file {
	f, err := s.loader.repo.read(path)
	s.err = cmp.Or(s.err, err)
	if f != nil && !s.uses.Has(f.path) {
		s.uses.Insert(f.path)
		s.inputs = append(s.inputs, f)
	}
	return f
}

func (s scope) readFields() resource.Object {
	f := s.read(cmp.Or(kustomizationFile(s.dir), filepath.Join(s.dir, manifest.KustomizationNames[0])))
	if f == nil {
		return resource.Object{}
	}
	s.edits = append(s.edits, edit{f, s.depth})
	fields, err := f.mapping()
	s.err = cmp.Or(s.err, err)
	return fields
}

func (s scope) copyFields(fields resource.Object) {
	path := filepath.Join(s.dir, manifest.KustomizationNames[0])
	s.files[path] = nil // It is being copied, so a circle ends here. kustomize reports it.
	s.files[path] = []byte(resource.Text(s.rewrite(fields)))
}

// rewrite returns a kustomization, a built-in plugin's config, or an entry of either, with its paths checked.
func (s scope) rewrite(fields resource.Object) resource.Object {
	rewritten := resource.Object{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		value := fields[key]
		// kustomize reads keys whatever their case.
		switch folded := strings.ToLower(strings.ToUpper(key)); folded {
		case "resources", "bases", "components":
			value = eachText(value, func(name string) string { return s.include(name, folded == "components") })
		case "path", "crds", "configurations", "envs", "env", "targetfilepath":
			value = eachText(value, s.copyEdit)
		case "patchesstrategicmerge", "paths":
			value = eachText(value, s.copyPatch)
		case "files":
			value = eachText(value, s.copyKeyedFile)
		case "generators", "transformers":
			value = eachText(value, func(entry string) string { return s.copyPlugins(entry, folded == "transformers") })
		case "patches", "patchesjson6902", "replacements", "configmapgenerator", "secretgenerator", "openapi", "items":
			value = s.rewriteEntries(value)
		case "helmcharts", "helmchartinflationgenerator":
			s.omitCharts(resource.List(value), cmp.Or(resource.String(fields, "helmGlobals", "chartHome"), "charts"))
			continue
		case "helmglobals", "validators", "<<":
			continue
		}
		if value != nil {
			rewritten[key] = value
		}
	}
	return rewritten
}

func (s scope) rewriteEntries(value any) any {
	switch value := value.(type) {
	case resource.Object:
		return s.rewrite(value)
	case []any:
		entries := make([]any, len(value))
		for i, entry := range value {
			entries[i] = s.rewriteEntries(entry)
		}
		return entries
	case string: // Old versions took a list of paths under patches.
		return s.copyPatch(value)
	}
	return value
}

// eachText replaces a text, or each in a list. It leaves out those that become empty.
func eachText(value any, replace func(string) string) any {
	list, isList := value.([]any)
	if !isList {
		if value == nil || value == "" {
			return nil
		}
		if text := replace(fmt.Sprint(value)); text != "" {
			return text
		}
		return nil
	}
	replaced := []any{}
	for _, item := range list {
		if item := eachText(item, replace); item != nil {
			replaced = append(replaced, item)
		}
	}
	return replaced
}

// relative spells a path so that kustomize cannot take it for a URL.
func (s scope) relative(path string) string {
	rel, _ := filepath.Rel(s.dir, path) // Both are absolute.
	return "./" + filepath.ToSlash(rel)
}

// resolve returns "" for what is remote or wrong, and records that.
func (s scope) resolve(name string, changesOthers bool) string {
	if remotePath.MatchString(name) {
		s.omitted = append(s.omitted, omission{what: name + " is remote", changesOthers: changesOthers})
		return ""
	}
	path, err := s.loader.repo.resolve(join(s.dir, name))
	s.err = cmp.Or(s.err, err)
	return path
}

// include copies a file of objects, a base or a component.
func (s scope) include(name string, isComponent bool) string {
	path := s.resolve(name, isComponent)
	if !isDir(path) {
		return s.copyFile(path)
	}
	s.uses.Insert(path)
	if s.depth > maxIncludes {
		s.err = cmp.Or[error](s.err, hint("include fewer", "it has over %d levels of bases", maxIncludes))
	} else if _, known := s.files[filepath.Join(path, manifest.KustomizationNames[0])]; !known {
		inner := scope{s.kustomization, path, s.depth + 1}
		inner.copyFields(inner.readFields())
	}
	return s.relative(path)
}

func (s scope) copyFile(path string) string {
	if path == "" {
		return ""
	}
	f := s.read(path)
	if f == nil {
		return ""
	}
	// Under its own name, an unchecked file would take the place of a checked kustomization.
	if slices.ContainsFunc(manifest.KustomizationNames, func(name string) bool {
		return strings.EqualFold(name, filepath.Base(path))
	}) {
		return s.addFile(f.data)
	}
	s.files[path] = f.data
	return s.relative(path)
}

// addFile puts text that has no file of its own into the copy.
func (s scope) addFile(data []byte) string {
	path := filepath.Join(s.dir, rand.Text()+".yaml") // No file of the input can have this name, and replace it.
	s.files[path] = data
	return s.relative(path)
}

func (s scope) copyEdit(name string) string {
	path := s.resolve(name, true)
	copied := s.copyFile(path)
	if copied != "" {
		s.edits = append(s.edits, edit{s.read(path), s.depth})
	}
	return copied
}

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

func (s scope) copyPatch(entry string) string {
	if isInline(entry) {
		return s.addFile([]byte(entry))
	}
	return s.copyEdit(entry)
}

// copyKeyedFile copies a generator's "key=path" or "path".
func (s scope) copyKeyedFile(entry string) string {
	key, name, hasKey := strings.Cut(entry, "=")
	if !hasKey {
		key, name = filepath.Base(entry), entry
	}
	if copied := s.copyFile(s.resolve(name, false)); copied != "" {
		return key + "=" + copied
	}
	return ""
}

// copyPlugins keeps the generators or transformers that are built into kustomize.
func (s scope) copyPlugins(entry string, changesOthers bool) string {
	var kept []string
	for _, config := range s.readPlugins(entry, changesOthers) {
		kind := resource.String(config, "kind")
		switch {
		case kind == "HelmChartInflationGenerator":
			s.omitCharts([]any{config}, cmp.Or(resource.String(config, "chartHome"), "charts"))
		case config["apiVersion"] == "builtin":
			kept = append(kept, resource.Text(s.rewrite(config)))
		default:
			s.omitted = append(s.omitted, omission{kind + " is a plugin", changesOthers, mayHoldRollout(asFile(config))})
		}
	}
	if len(kept) == 0 {
		return ""
	}
	return s.addFile([]byte("---\n" + strings.Join(kept, "\n---\n")))
}

// readPlugins returns the configs in a text, a file, or a directory whose kustomization only lists them.
func (s scope) readPlugins(entry string, changesOthers bool) (configs []resource.Object) {
	f := &file{data: []byte(entry)}
	if !isInline(entry) {
		path := s.resolve(entry, changesOthers)
		if isDir(path) {
			return scope{s.kustomization, path, s.depth + 1}.readPluginDirectory(changesOthers)
		}
		if path == "" {
			return nil
		}
		f = cmp.Or(s.read(path), &file{})
		s.edits = append(s.edits, edit{f, s.depth})
	}
	configs, err := f.documents()
	s.err = cmp.Or(s.err, err)
	return configs
}

func (s scope) readPluginDirectory(changesOthers bool) (configs []resource.Object) {
	s.uses.Insert(s.dir)
	fields := s.readFields()
	onlyLists := sets.New("apiVersion", "kind", "resources").IsSuperset(sets.KeySet(fields))
	if !onlyLists || s.depth > maxIncludes || len(s.edits) > maxChartEntries {
		what := s.loader.repo.name(s.dir) + " builds the configs of plugins"
		s.omitted = append(s.omitted, omission{what: what, changesOthers: changesOthers})
		return nil
	}
	for _, entry := range resource.List(fields, "resources") {
		configs = append(configs, s.readPlugins(resource.String(entry), changesOthers)...)
	}
	return configs
}

// omitCharts records the charts that kustomize would render with --enable-helm, which lets it run any program.
func (s scope) omitCharts(charts []any, home string) {
	for _, entry := range charts {
		name := cmp.Or(resource.String(entry, "name"), resource.String(entry, "chartName"))
		inputs := []*file{asFile(entry)}
		valueFiles := append([]any{resource.Get(entry, "valuesFile")}, resource.List(entry, "additionalValuesFiles")...)
		for _, values := range valueFiles {
			if f, err := s.loader.repo.read(join(s.dir, resource.String(values))); err == nil {
				inputs = append(inputs, f)
			}
		}
		dir, err := s.loader.repo.resolve(filepath.Join(join(s.dir, home), name))
		if err == nil && isChart(dir) {
			inputs = append(inputs, s.loader.chart(dir).all()...)
		}
		what := fmt.Sprintf("the chart %s needs --enable-helm", name)
		s.omitted = append(s.omitted, omission{what: what, hasSign: mayHoldRollout(inputs...)})
	}
}
