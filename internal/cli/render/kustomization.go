package render

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/cli/manifest"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/lists"
	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// maxIncludes stops symbolic links that form a cycle.
const maxIncludes = 1000

var remotePath = regexp.MustCompile(`(?i)^([a-z][a-z0-9+.-]*://|git::|[a-z][a-z0-9-]*@|github\.com[/:])`)

// kustomization is a copy of a kustomization and all that it includes. Each path in it has been
// checked, since kustomize has no flag that keeps it from the network, or inside a repository.
type kustomization struct {
	repo      *repository
	dir       string
	overrides overrides
	// files has the copy, by the paths that name the originals.
	files map[string][]byte
	// checked replaces each file that names other files with the fields as lint parsed them. kustomize then cannot find a
	// path in it that lint has not checked.
	checked map[string][]byte
	// inputs are the files that were read. edits are those among them that may change objects, outermost first.
	inputs, edits []*file
	// uses has the inputs and the included directories.
	uses        sets.Set[string]
	isComponent bool
	// inPlugins is set while the configs of plugins are read.
	inPlugins bool
	// err is the first error, and unsupported the first part that is remote or a plugin.
	// Reading goes on after them, so that no part is taken for a plain manifest.
	err, unsupported error
}

// inCopy is where the copy has a file: under its whole path, so that every relative path leads to the same file.
func inCopy(path string) string { return "." + path[len(filepath.VolumeName(path)):] }

func kustomizationFile(dir string) string {
	for _, name := range manifest.KustomizationNames {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return ""
}

// readKustomization copies the kustomization of a directory.
func (r *repository) readKustomization(dir string, o overrides) *kustomization {
	k := &kustomization{
		repo: r, dir: dir, overrides: o, files: map[string][]byte{}, checked: map[string][]byte{}, uses: sets.Set[string]{},
	}
	fields := resource.Object{}
	if o.resources == nil {
		fields = k.readFields(dir)
	}
	o.apply(fields, dir)
	k.isComponent = fields["kind"] == "Component"
	fields["buildMetadata"] = []any{"originAnnotations"}
	k.addFields(dir, fields)
	return k
}

func kustomizationPath(dir string) string {
	return cmp.Or(kustomizationFile(dir), filepath.Join(dir, manifest.KustomizationNames[0]))
}

func (k *kustomization) readFields(dir string) resource.Object {
	f := k.copyFile(kustomizationPath(dir))
	k.edits = append(k.edits, f)
	fields, err := f.mapping()
	k.err = cmp.Or(k.err, err)
	return fields
}

// addFields adds a kustomization's own files, and then its components and bases.
func (k *kustomization) addFields(dir string, fields resource.Object) {
	k.checked[kustomizationPath(dir)] = []byte(resource.Text(fields))
	for _, included := range k.visit(dir, "", fields) {
		target, _ := k.repo.resolve(included) // visit has checked it.
		k.uses.Insert(target)
		if len(k.checked) > maxIncludes {
			k.err = cmp.Or[error](k.err, hint("include fewer", "it has over %d bases and components", maxIncludes))
		} else if k.checked[kustomizationPath(included)] == nil { // kustomize reports a circle.
			k.addFields(included, k.readFields(included))
		}
	}
}

// visit copies the files that a value names, in a kustomization or the config of a built-in plugin.
// It returns the directories that the value includes.
func (k *kustomization) visit(dir, key string, value any) (included []string) {
	key = strings.ToLower(strings.ToUpper(key)) // kustomize reads keys whatever their case.
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			included = append(included, k.visit(dir, key, item)...)
		}
	case resource.Object:
		if key == "helmcharts" || key == "helmchartinflationgenerator" {
			k.refuse("it needs --enable-helm, with which kustomize may run any program")
		}
		if !slices.Contains(keysOfEntries, key) {
			return nil
		}
		for _, inner := range slices.Sorted(maps.Keys(value)) {
			as := inner
			if key == "openapi" && strings.EqualFold(inner, "path") {
				as = "crds" // It is no patch.
			}
			included = append(included, k.visit(dir, as, value[inner])...)
		}
	default:
		return k.visitText(dir, key, fmt.Sprint(value))
	}
	return included
}

// These are the keys whose entries may have paths, and those that may be paths.
var (
	keysOfEntries = []string{
		"", "<<", "items", "patches", "patchesjson6902", "replacements", "configmapgenerator", "secretgenerator",
		"openapi", "helmcharts",
	}
	keysOfBases   = []string{"resources", "bases", "components"}
	keysOfData    = []string{"files", "envs", "env", "crds", "configurations", "valuesfile", "additionalvaluesfiles"}
	keysOfPatches = []string{"path", "paths", "patches", "patchesstrategicmerge", "targetfilepath"}
	keysOfPlugins = []string{"generators", "transformers", "validators"}
)

func (k *kustomization) visitText(dir, key, text string) (included []string) {
	if _, name, hasKey := strings.Cut(text, "="); hasKey && key == "files" {
		text = name
	}
	path := join(dir, text)
	isInline := strings.ContainsAny(text, "\n{") && !exists(path) && k.repo.contains(path)
	switch {
	case text == "" || !slices.Contains(slices.Concat(keysOfBases, keysOfData, keysOfPatches, keysOfPlugins), key):
	case remotePath.MatchString(text):
		k.unsupported = cmp.Or[error](k.unsupported, hint("keep a copy of it in the repository", "%s is remote", text))
	case filepath.IsAbs(text) || !filepath.IsLocal(filepath.Join(inCopy(dir), text)):
		k.err = cmp.Or[error](k.err, hint("give a relative path", "%s leads out of the repository", text))
	case slices.Contains(keysOfPlugins, key) && (isInline || isDir(path) || manifest.IsKustomization(path)):
		k.refuse("one of its %s is not a plain file", key)
	case slices.Contains(keysOfPlugins, key):
		k.addPlugins(dir, path)
	case slices.Contains(keysOfBases, key) && isDir(path):
		if _, err := k.repo.resolve(path); err != nil {
			k.err = cmp.Or(k.err, err)
			return nil
		}
		return []string{path}
	case !slices.Contains(keysOfPatches, key):
		k.copyFile(path)
	case !isInline:
		k.edits = append(k.edits, k.copyFile(path))
	}
	return nil
}

// refuse records a part that needs a plugin or helm, for which the kustomization is not built.
func (k *kustomization) refuse(format string, args ...any) {
	const remedy = "build it yourself, and give the result in its place"
	k.unsupported = cmp.Or[error](k.unsupported, hint(remedy, format, args...))
}

// copyFile adds a file to the copy and returns it. After an error, which it records, it returns an empty file.
func (k *kustomization) copyFile(path string) *file {
	f, err := k.repo.read(path)
	if err != nil {
		k.err = cmp.Or(k.err, err)
		return &file{}
	}
	k.files[path], k.inputs = f.data, lists.AppendNew(k.inputs, f)
	k.uses.Insert(f.path)
	return f
}

// addPlugins adds a file of generators or transformers, and refuses those that are not built into kustomize.
func (k *kustomization) addPlugins(dir, path string) {
	if k.inPlugins {
		return // No built-in plugin names others, and a file that names itself would never end.
	}
	k.inPlugins = true
	defer func() { k.inPlugins = false }()
	f := k.copyFile(path)
	configs, err := f.documents()
	k.err, k.edits = cmp.Or(k.err, err), append(k.edits, f)
	var text []byte
	for _, config := range configs {
		if config["apiVersion"] != "builtin" || config["kind"] == "HelmChartInflationGenerator" {
			k.refuse("%s is a plugin", resource.String(config, "kind"))
			continue
		}
		k.visit(dir, "", config)
		text = fmt.Appendf(text, "---\n%s\n", resource.Text(config))
	}
	k.checked[path] = text
}
